//! Reading YAML within a budget, and writing values that every YAML reader takes alike.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{
    DuplicateKeyPolicy, Error, MessageFormatter, NonFiniteFloatPolicy, UserMessageFormatter,
};

use crate::limits::FRONTMATTER_BYTES;
use crate::spelling::excerpt;
use crate::{Problem, date};

/// Deeper than any header that people write, and shallow enough for any stack.
const DEPTH: usize = 16;

/// Aliases multiply: without these bounds a few lines expand to gigabytes.
const ALIASES: usize = 100;
const REPLAYED_EVENTS: usize = 10_000;
const EXPANDED_BYTES: usize = 4 * FRONTMATTER_BYTES;

/// Words that some version of YAML, or some reader, takes for something other than text.
const KEYWORDS: [&str; 12] =
    ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Strict,
    /// A repeated key takes its last value.
    LastWins,
    /// One entry on its own. No aliases, or each entry would get a whole header's budget.
    Entry,
}

/// Why some YAML cannot be read.
pub(crate) struct Fault {
    line: usize,
    reason: String,
    pub(crate) is_over_budget: bool,
}

impl Fault {
    /// The fault as a problem of a file in which `lines_before` lines precede the YAML.
    pub(crate) fn in_file(&self, lines_before: usize) -> Problem {
        Problem::new(lines_before + self.line, self.reason.as_str())
    }
}

/// Reads a mapping; nothing but comments is an empty one.
pub(crate) fn read<T: DeserializeOwned + Default>(yaml: &str, mode: Mode) -> Result<T, Fault> {
    if yaml.is_empty() {
        return Ok(T::default());
    }
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEPTH,
            max_aliases: if mode == Mode::Entry { 0 } else { ALIASES },
            max_total_scalar_bytes: EXPANDED_BYTES,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: REPLAYED_EVENTS },
        duplicate_keys: match mode {
            Mode::Strict => DuplicateKeyPolicy::Error,
            Mode::LastWins | Mode::Entry => DuplicateKeyPolicy::LastWins,
        },
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        emit_comments: false,
        with_snippet: false,
    };
    let read = serde_saphyr::from_str_with_options::<Option<T>>(yaml, options);
    read.map(Option::unwrap_or_default).map_err(|error| {
        let is_over_budget = error.budget_breach().is_some()
            || matches!(error.original_error(), Error::AliasReplayLimitExceeded { .. });
        let reason = if is_over_budget {
            format!("the frontmatter is over the limits on nesting ({DEPTH} levels) or aliases")
        } else {
            let detail = excerpt(&UserMessageFormatter.format_message(&error));
            format!("the frontmatter is not valid YAML: {detail}")
        };
        // An unclosed quote is noticed only past the last line.
        let line = error.location().map_or(1, |at| at.line() as usize);
        Fault { line: line.min(yaml.trim_end().lines().count()).max(1), reason, is_over_budget }
    })
}

/// `value` on one line, to follow `key: ` or `- `.
pub(crate) fn write(value: &Value) -> String {
    match value {
        Value::String(text) if is_plain(text, ",:?") => text.clone(),
        _ => write_flow(value),
    }
}

/// `text` as a key, or as an item between brackets.
pub(crate) fn write_word(text: &str) -> String {
    if is_plain(text, "") { text.into() } else { double_quoted(text) }
}

fn write_flow(value: &Value) -> String {
    match value {
        Value::String(text) => write_word(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(write_flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let pair = |(key, value): (&String, _)| write_word(key) + ": " + &write_flow(value);
            format!("{{{}}}", fields.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// Whether `text` needs no quotes where the punctuation in `also` has no meaning.
fn is_plain(text: &str, also: &str) -> bool {
    let is_safe = |c: char| c.is_alphanumeric() || " _-./@+()'!".contains(c) || also.contains(c);
    (text.starts_with(char::is_alphabetic) || date::strip_day(text).is_some())
        && text.chars().all(is_safe)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text))
}

pub(crate) fn double_quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            c if needs_escape(c) => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

/// `None` if the text needs escapes, which single quotes lack.
pub(crate) fn single_quoted(text: &str) -> Option<String> {
    (!text.contains(needs_escape)).then(|| format!("'{}'", text.replace('\'', "''")))
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
