//! A header's keys as data, and which of them pass from one version of a fact to the next.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};

use crate::limits::FRONTMATTER_BYTES;
use crate::{Document, HeaderEntry, Problem, date, yaml};

/// Keys and their values, in the header's order.
pub type Fields = Map<String, Value>;

/// These say which note it is and what it replaces, so only Cairn writes them into a new one.
const RESERVED: [&str; 11] = [
    "kind",
    "title",
    "created",
    "author",
    "supersedes",
    "superseded_by",
    "retracts",
    "conflict",
    "conflict_path",
    "conflict_sides",
    "conflict_choice",
];

/// These are true of one version's words, and not of the next one's.
const OF_ONE_VERSION: [&str; 6] =
    ["id", "imported", "verified", "cites", "cited_before", "code_changed"];

/// Whether Cairn alone gives a new note this key.
pub fn is_reserved(key: &str) -> bool {
    RESERVED.contains(&key)
}

/// The part of their headers that a note keeps which takes the place of others. It gets the items of
/// all their lists, and for any other key the first value. A review date that is past stays behind,
/// since the correction is that review.
pub fn lasting<'a>(headers: impl IntoIterator<Item = &'a Fields>, now: DateTime<Utc>) -> Fields {
    let is_over = |key: &str, value: &Value| match (key, value.as_str()) {
        ("status", Some(status)) => status.eq_ignore_ascii_case("superseded"),
        ("stale_after", Some(day)) => {
            date::parse(day).is_some_and(|day| day.date_naive() < now.date_naive())
        }
        _ => is_reserved(key) || OF_ONE_VERSION.contains(&key) || is_empty(value),
    };
    let mut kept = Fields::new();
    for (key, value) in headers.into_iter().flatten().filter(|(key, value)| !is_over(key, value)) {
        match (kept.entry(key).or_insert_with(|| value.clone()), value) {
            (Value::Array(all), Value::Array(own)) if all != own => {
                own.iter().for_each(|item| all.extend((!all.contains(item)).then(|| item.clone())));
            }
            _ => {}
        }
    }
    kept
}

/// A new note leaves such a key out.
pub(crate) fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

/// The lines of `note`'s header that give just these values, by key. `1.10` is then not written as `1.1`.
pub fn spellings(note: &str, fields: &Fields) -> BTreeMap<String, String> {
    let document = Document::split(note);
    let lines = |entry: HeaderEntry| {
        let lines = document.header[entry.span].replace("\r\n", "\n");
        let is_same = read(&lines).ok()?.get(&entry.key)? == fields.get(&entry.key)?;
        is_same.then_some((entry.key, lines))
    };
    document.entries().into_iter().flatten().filter_map(lines).collect()
}

/// A value that is one text, or a list of nothing else.
pub fn texts(value: &Value) -> Option<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| item.as_str().map(Into::into)).collect()
}

/// One `key: value` line for each.
pub fn write(fields: &Fields) -> String {
    fields.iter().map(|(key, value)| line(key, value)).collect()
}

pub(crate) fn line(key: &str, value: &Value) -> String {
    format!("{}: {}\n", yaml::write_word(key), yaml::write(value))
}

/// Reads YAML without fences.
pub fn read(text: &str) -> Result<Fields, Problem> {
    if text.len() > FRONTMATTER_BYTES {
        let message = format!("it is over the limit of {} KiB", FRONTMATTER_BYTES >> 10);
        return Err(Problem::new(1, message));
    }
    yaml::read(text, yaml::Mode::Strict).map_err(|fault| fault.in_file(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(headers: &[&str]) -> String {
        let headers = Vec::from_iter(headers.iter().map(|header| read(header).unwrap()));
        write(&lasting(&headers, "2030-01-01T12:00:00Z".parse().unwrap()))
    }

    #[test]
    fn a_correction_keeps_a_persons_keys_and_none_that_are_about_the_old_note() {
        let header = "title: Old\nowner: Ana\nstatus: done\nverified: 2026-01-01\nsupersedes: [a]";

        assert_eq!(kept(&[header]), "owner: Ana\nstatus: done\n");
        assert_eq!(kept(&["status: Superseded\nstale_after: 2029-12-31\nempty:"]), "");
        assert_eq!(kept(&["stale_after: 2030-01-01"]), "stale_after: 2030-01-01\n");
    }

    #[test]
    fn a_merge_keeps_the_items_of_every_list() {
        assert_eq!(
            kept(&["tags: [a, b]\nsize: 1", "tags: [b, c]\nsize: 2"]),
            "tags: [a, b, c]\nsize: 1\n"
        );
    }

    #[test]
    fn a_value_that_stays_keeps_its_spelling_unless_that_needs_another_key() {
        let note = "---\r\nversion: 1.10\r\nn: &n 1\r\nsame: *n\r\n---\r\n";

        let kept = spellings(note, &read("version: 1.1\nn: 2\nsame: 1").unwrap());

        assert_eq!(Vec::from_iter(kept.into_values()), ["version: 1.10\n"]);
    }

    #[test]
    fn what_is_written_is_read_back_whatever_it_holds() {
        let fields = serde_json::json!({"a: b": "yes", "n": [1, {"x": "\n---\n"}], "no": null});
        let fields = fields.as_object().unwrap();

        assert_eq!(&read(&write(fields)).unwrap(), fields);
    }
}
