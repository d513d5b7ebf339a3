//! How a model is meant to be used: what goes before a text, and which tokens stand for it.
//!
//! Any other use gives vectors that look right and rank badly, so what is not understood is refused.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Result;
use crate::files::{Folder, INPUT, MODULES, POOLING, PROMPTS};

/// The steps that Cairn takes. Normalising changes no cosine.
const KNOWN_MODULES: [&str; 3] = ["Transformer", "Pooling", "Normalize"];

#[derive(Serialize)]
pub(crate) struct Usage {
    pub(crate) query_prompt: String,
    pub(crate) passage_prompt: String,
    pub(crate) pooling: Pooling,
    /// Whether the tokens of the prompt are pooled too.
    pub(crate) pools_prompt: bool,
    pub(crate) lowers_case: bool,
    pub(crate) most_tokens: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub(crate) enum Pooling {
    First,
    Last,
    Mean,
    Max,
}

#[derive(Deserialize)]
struct Module {
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

impl Usage {
    pub(crate) fn read(folder: Folder) -> Result<Self> {
        for module in folder.json_or_default::<Vec<Module>>(MODULES)? {
            let name = module.r#type.rsplit('.').next().unwrap_or_default();
            if !KNOWN_MODULES.contains(&name) {
                return Err(folder.fault(MODULES, format!("a {name} module is not supported")));
            }
        }
        let pooling: Map<String, Value> = folder.json_or_default(POOLING)?;
        let input: Input = folder.json_or_default(INPUT)?;
        let [query_prompt, passage_prompt] = prompts(folder)?;
        Ok(Self {
            query_prompt,
            passage_prompt,
            pooling: Pooling::read(&pooling).map_err(|cause| folder.fault(POOLING, cause))?,
            pools_prompt: pooling.get("include_prompt").is_none_or(|includes| includes != false),
            lowers_case: input.do_lower_case,
            most_tokens: input.max_seq_length,
        })
    }
}

/// For a query, and for a passage.
fn prompts(folder: Folder) -> Result<[String; 2]> {
    let config: Value = folder.json_or_default(PROMPTS)?;
    let default = config["default_prompt_name"].as_str();
    let named = |names: &[&str]| {
        let mut texts = names.iter().copied().chain(default).map(|name| &config["prompts"][name]);
        texts.find_map(|text| text.as_str().filter(|text| !text.is_empty()))
    };
    // The E5 family says only in its model cards that it needs prompts.
    let is_e5 = folder.0.to_string_lossy().split(['/', '\\', '-', '_']).any(|part| part == "e5");
    Ok(match [named(&["query"]), named(&["document", "passage", "corpus"])] {
        [None, None] if is_e5 => ["query: ".into(), "passage: ".into()],
        prompts => prompts.map(|prompt| prompt.unwrap_or_default().into()),
    })
}

impl Pooling {
    /// sentence-transformers names the mode since 5.4, and had a flag for each before.
    fn read(config: &Map<String, Value>) -> Result<Self, String> {
        let flags = config.iter().filter(|(_, is_on)| **is_on == true);
        let modes: Vec<&str> = match config.get("pooling_mode") {
            Some(Value::String(mode)) => vec![mode],
            Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
            _ => flags.filter_map(|(flag, _)| flag.strip_prefix("pooling_mode_")).collect(),
        };
        match modes[..] {
            ["cls" | "cls_token"] => Ok(Self::First),
            ["lasttoken"] => Ok(Self::Last),
            [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Self::Mean),
            ["max" | "max_tokens"] => Ok(Self::Max),
            _ => Err(format!("pooling by {} is not supported", modes.join(" and "))),
        }
    }

    /// One direction for a text's `rows`. Its length does not matter, so a mean is only summed.
    pub(crate) fn apply(self, rows: &[f32], width: usize) -> Vec<f32> {
        let join: fn(f32, f32) -> f32 = match self {
            Self::First => |first, _| first,
            Self::Last => |_, last| last,
            Self::Mean => |sum, value| sum + value,
            Self::Max => f32::max,
        };
        let column = |at: usize| rows.iter().copied().skip(at).step_by(width).reduce(join);
        (0..width).map(|at| column(at).unwrap_or_default()).collect()
    }
}
