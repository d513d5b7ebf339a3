//! What is indexed of a note. Its text is not stored: the notebook has it.

use cairn_note::{Note, NotePath, fold, nfc};
use serde_json::Value;
use tantivy::TantivyDocument;
use tantivy::schema::{
    FAST, Field, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions,
};

pub(crate) const ANALYZER: &str = "cairn";
pub(crate) const PATH_NAME: &str = "path";
pub(crate) const CREATED_NAME: &str = "created";

// In the order in which `schema` adds them.
pub(crate) const PATH: Field = Field::from_field_id(0);
pub(crate) const HEADER: Field = Field::from_field_id(1);
pub(crate) const TITLE: Field = Field::from_field_id(2);
pub(crate) const TAGS: Field = Field::from_field_id(3);
pub(crate) const OUTLINE: Field = Field::from_field_id(4);
pub(crate) const BODY: Field = Field::from_field_id(5);
const CREATED: Field = Field::from_field_id(6);

/// A field of text, and what a word in it counts for.
pub(crate) struct Zone {
    name: &'static str,
    pub(crate) field: Field,
    pub(crate) weight: f32,
    /// BM25's `b`: how far length dilutes a word.
    pub(crate) dilution: f32,
    /// The length, in words, that counts as neither short nor long. BM25 would take the notebook's
    /// mean, and beside a few long pages a fact would then seem no shorter than a whole section.
    pub(crate) usual: f32,
    /// Being shorter than this gains nothing, or a stub would beat the fact that it mentions.
    pub(crate) shortest: f32,
}

pub(crate) const ZONES: [Zone; 4] = [
    Zone { name: "title", field: TITLE, weight: 3.0, dilution: 0.4, usual: 6.0, shortest: 0.0 },
    Zone { name: "tags", field: TAGS, weight: 2.0, dilution: 0.0, usual: 1.0, shortest: 0.0 },
    // A heading is in the body as well, so it counts twice.
    Zone { name: "outline", field: OUTLINE, weight: 1.0, dilution: 0.0, usual: 1.0, shortest: 0.0 },
    Zone { name: "body", field: BODY, weight: 1.0, dilution: 0.75, usual: 70.0, shortest: 40.0 },
];

/// Keys whose values are indexed already, say nothing of the subject, or spell out the title of
/// an outdated note.
const BOOKKEEPING: [&str; 12] = [
    "alias",
    "aliases",
    "author",
    "created",
    "kind",
    "retracts",
    "status",
    "superseded_by",
    "supersedes",
    "tag",
    "tags",
    "title",
];

pub(crate) fn schema() -> Schema {
    let mut schema = Schema::builder();
    schema.add_text_field(PATH_NAME, STRING | FAST);
    schema.add_text_field("header", STRING);
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(ANALYZER)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let text = TextOptions::default().set_indexing_options(indexing);
    for zone in &ZONES {
        schema.add_text_field(zone.name, text.clone());
    }
    schema.add_i64_field(CREATED_NAME, FAST);
    schema.build()
}

pub(crate) fn document(path: &NotePath, note: &Note) -> TantivyDocument {
    let mut document = TantivyDocument::new();
    let mut add = |field, text: &str| document.add_text(field, nfc(text));
    add(TITLE, &note.meta.title);
    note.meta.aliases.iter().for_each(|alias| add(TITLE, alias));
    note.meta.tags.iter().for_each(|tag| add(TAGS, tag));
    add(OUTLINE, path.id().shortid().unwrap_or_else(|| path.stem()));
    headings(&note.body).for_each(|heading| add(OUTLINE, heading));
    add(BODY, &note.body);
    for (key, value) in &note.fields {
        add(HEADER, &header_term(key, None));
        scalars(key, value, &mut |name, text| {
            add(HEADER, &header_term(name, Some(text)));
            if !BOOKKEEPING.contains(&key.as_str()) {
                add(OUTLINE, text);
            }
        });
    }
    document.add_text(PATH, path.as_str());
    if let Some(created) = note.meta.created {
        document.add_i64(CREATED, created.timestamp_millis());
    }
    document
}

/// Stands for a header that has `key`, or has it with `value`.
pub(crate) fn header_term(key: &str, value: Option<&str>) -> String {
    let key = fold(key.trim());
    match value {
        Some(value) => format!("{key}\n{}", fold(value.trim())),
        None => key,
    }
}

/// Each plain value within `value`, with its dotted key. The items of a list share the list's key.
fn scalars(key: &str, value: &Value, found: &mut dyn FnMut(&str, &str)) {
    match value {
        Value::Null => {}
        Value::String(text) => found(key, text),
        Value::Bool(_) | Value::Number(_) => found(key, &value.to_string()),
        Value::Array(items) => items.iter().for_each(|item| scalars(key, item, found)),
        Value::Object(map) => {
            map.iter().for_each(|(inner, value)| scalars(&format!("{key}.{inner}"), value, found));
        }
    }
}

/// The `#` headings outside fenced code. A full parse would double the cost of reading a note,
/// and a heading missed here is still found as text.
fn headings(body: &str) -> impl Iterator<Item = &str> {
    let mut in_code = false;
    body.lines().filter_map(move |line| {
        in_code ^= line.starts_with("```") || line.starts_with("~~~");
        line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ').filter(|_| !in_code)
    })
}
