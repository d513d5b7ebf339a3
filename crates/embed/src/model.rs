//! A sentence-embedding model: text in, a direction out.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokenizers::{Tokenizer, TruncationParams};

use crate::bert::{Bert, Config};
use crate::{Error, Result};

/// The model that `embeddings = true` stands for.
pub const DEFAULT_MODEL: &str = "intfloat/e5-small-v2";

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const POOLING: &str = "1_Pooling/config.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";

/// Attention is quadratic, and passages are cut to fit well within this.
const MOST_TOKENS: usize = 256;

/// Keeps a pasted page from being tokenized only to be cut.
const QUERY_BYTES: usize = 4096;

/// A BERT model in the layout of sentence-transformers.
pub struct Model {
    bert: Bert,
    tokenizer: Tokenizer,
    /// How many tokens stand for a text: the first, or all.
    pooled: usize,
    /// What the model was trained to see before a query, and before a passage.
    prompts: [&'static str; 2],
    /// Half of the cores, so that embedding a whole notebook leaves room for its writers.
    background: rayon::ThreadPool,
    /// Differs between models whose vectors cannot be compared.
    pub(crate) checksum: u32,
}

/// A direction, in a byte per dimension: a quarter of the memory, at no measurable cost in recall.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embedding {
    values: Box<[i8]>,
    length: f32,
}

impl Model {
    /// Loads the model in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let bad = |file: &str, cause: &dyn Display| {
            Error::Model(format!("cannot use {}: {cause}", folder.join(file).display()))
        };
        let read = |file| fs::read(folder.join(file)).map_err(|error| bad(file, &error));
        let json =
            |file| serde_json::from_slice::<Value>(&read(file)?).map_err(|error| bad(file, &error));

        let config = json(CONFIG)?;
        if config["model_type"] != "bert" {
            let cause = format!("its model_type is {}, not \"bert\"", config["model_type"]);
            return Err(bad(CONFIG, &cause));
        }
        let config: Config = serde_json::from_value(config).map_err(|error| bad(CONFIG, &error))?;
        let mut tokenizer =
            Tokenizer::from_bytes(read(TOKENIZER)?).map_err(|error| bad(TOKENIZER, &error))?;
        let max_length = MOST_TOKENS.min(config.max_position_embeddings);
        let truncation = TruncationParams { max_length, ..Default::default() };
        tokenizer.with_padding(None);
        tokenizer.with_truncation(Some(truncation)).map_err(|error| bad(TOKENIZER, &error))?;

        let weights = read(WEIGHTS)?;
        let pools_first =
            folder.join(POOLING).exists() && json(POOLING)?["pooling_mode_cls_token"] == true;
        // The E5 family says only in its model cards that it needs these.
        let is_e5 = folder.to_string_lossy().split(['/', '\\', '-', '_']).any(|part| part == "e5");
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let background = rayon::ThreadPoolBuilder::new().num_threads(cores.div_ceil(2)).build();
        Ok(Self {
            background: background.map_err(std::io::Error::other)?,
            bert: Bert::load(config, &weights).map_err(|error| bad(WEIGHTS, &error))?,
            tokenizer,
            pooled: if pools_first { 1 } else { max_length },
            prompts: if is_e5 { ["query: ", "passage: "] } else { ["", ""] },
            checksum: crc32fast::hash(&weights) ^ u32::from(is_e5),
        })
    }

    /// What a query means, for [`crate::Vectors::closeness`].
    pub fn embed_query(&self, query: &str) -> Result<Embedding> {
        let query = &query[..query.floor_char_boundary(QUERY_BYTES)];
        let embedding = self.embed(self.prompts[0], &[query])?.pop();
        embedding.ok_or_else(|| Error::Model("the model gave no answer".into()))
    }

    pub(crate) fn embed_passages(&self, passages: &[&str]) -> Result<Vec<Embedding>> {
        self.background.install(|| self.embed(self.prompts[1], passages))
    }

    fn embed(&self, prompt: &str, texts: &[&str]) -> Result<Vec<Embedding>> {
        let encodings =
            texts.iter().map(|text| self.tokenizer.encode_fast(format!("{prompt}{text}"), true));
        let failed = |error: tokenizers::Error| Error::Model(error.to_string());
        let encodings: Vec<_> = encodings.collect::<Result<_, _>>().map_err(failed)?;
        let tokens: Vec<_> = encodings.iter().map(|encoding| encoding.get_ids()).collect();
        let sums = self.bert.encode(&tokens, self.pooled).map_err(failed)?;
        Ok(sums.iter().map(|sum| Embedding::new(sum)).collect())
    }
}

impl Embedding {
    fn new(exact: &[f32]) -> Self {
        let largest =
            exact.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let values: Box<[_]> =
            exact.iter().map(|value| (value / largest * 127.0).round() as i8).collect();
        Self { length: dot(&values, &values).sqrt().max(1.0), values }
    }

    pub(crate) fn cosine(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) / (self.length * other.length)
    }
}

fn dot(a: &[i8], b: &[i8]) -> f32 {
    a.iter().zip(b).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>() as f32
}
