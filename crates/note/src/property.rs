//! The links in a header's values, such as `up: "[[Plan]]"`.

use serde_json::{Map, Value};

use crate::{Target, markdown};

/// The keys that name other notes in order to replace them.
pub(crate) const CLAIMS: [&str; 3] = ["supersedes", "superseded_by", "retracts"];

/// The keys whose values are the note's own names, or patterns for the code.
const OWN: [&str; 7] = ["title", "alias", "aliases", "tag", "tags", "applies_to", "cites"];

/// Whether the value of `key` can hold links.
pub(crate) fn holds_links(key: &str) -> bool {
    !CLAIMS.iter().chain(&OWN).any(|other| other.eq_ignore_ascii_case(key))
}

pub(crate) fn links(fields: &Map<String, Value>) -> Vec<Target> {
    let mut found = Vec::new();
    for (_, value) in fields.iter().filter(|(key, _)| holds_links(key)) {
        rewritten(value, &mut |markdown| {
            found.extend(markdown::scan(markdown, false).links);
            markdown.into()
        });
    }
    found
}

/// `value` after `rewrite` has been given the Markdown of each part of it that looks like links.
pub(crate) fn rewritten(value: &Value, rewrite: &mut dyn FnMut(&str) -> String) -> Value {
    match value {
        // Brackets within a sentence or a command are seldom meant as a link.
        Value::String(text)
            if text.trim_start_matches([' ', '!']).starts_with('[')
                && text.trim_end().ends_with([']', ')']) =>
        {
            rewrite(text).into()
        }
        // Without quotes, YAML takes `[[name]]` for a list in a list.
        Value::Array(outer)
            if let [Value::Array(inner)] = &outer[..]
                && let [Value::String(name)] = &inner[..] =>
        {
            let link = rewrite(&format!("[[{name}]]"));
            let name = link.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]"));
            name.map_or(value.clone(), |name| vec![vec![name]].into())
        }
        Value::Array(items) => items.iter().map(|item| rewritten(item, rewrite)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key, rewritten(field, rewrite))).collect()
        }
        _ => value.clone(),
    }
}
