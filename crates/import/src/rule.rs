//! Files that hold one thing each, and say in their header what: an agent's memories, and the rules
//! of Cursor and its like.

use cairn_note::limits::TITLE_CHARS;
use cairn_note::{Note, escape_text, one_line};
use serde_json::Value;

use crate::item::{File, Item, Reach};
use crate::words::{cut, from_slug, is_in, stem, visible};

/// The keys under which Cursor, Claude Code, Copilot and Windsurf give the files that a rule is for.
const GLOBS: [&str; 3] = ["globs", "paths", "applyTo"];

/// The keys that the note's own header takes over.
const TAKEN: &str = "alwaysapply applyto description globs name paths tag tags trigger type";

/// `None` for any other file.
pub(crate) fn read(&File { name: file, text: whole, .. }: &File, note: &Note) -> Option<Item> {
    let text = |key: &str| {
        note.fields.get(key).and_then(Value::as_str).map(one_line).filter(|text| !text.is_empty())
    };
    let is_rule = file.ends_with(".mdc")
        || GLOBS
            .iter()
            .chain(&["alwaysApply", "trigger"])
            .any(|key| note.fields.contains_key(*key));
    let (name, description) = (text("name"), text("description").map(|read| as_typed(whole, read)));
    if !is_rule && (name.is_none() || description.is_none()) {
        return None;
    }
    let heading =
        note.body.trim_start().lines().next().filter(|line| line.starts_with('#')).map(visible);
    let title = description.or(heading).unwrap_or_else(|| from_slug(stem(file)));
    let short = cut(&title, TITLE_CHARS);
    let untold =
        if short == title { String::new() } else { format!("{}\n\n", escape_text(&title)) };
    let body = format!(
        "{untold}{}{}",
        note.body.trim_start_matches('\n').trim_end(),
        other_keys(note, |key| is_in(TAKEN, key))
    );

    let is_always =
        note.fields.get("alwaysApply").is_some_and(|always| *always == true || *always == "true")
            || text("trigger").is_some_and(|trigger| trigger == "always_on");
    let globs = GLOBS.iter().filter_map(|key| note.fields.get(*key)).flat_map(texts);
    let sort =
        text("type").or_else(|| Some(note.fields.get("metadata")?.get("type")?.as_str()?.into()));
    Some(Item {
        aliases: Vec::from_iter(name),
        tags: header_tags(note).into_iter().chain(sort).collect(),
        reach: is_rule.then(|| Reach { globs: globs.collect(), is_always }),
        created: note.meta.created,
        ..Item::new(file, short, &body)
    })
}

/// To YAML, the ` #` in `description: See PR #12` starts a comment.
fn as_typed(file: &str, description: String) -> String {
    let typed = file.split(['\r', '\n']).find_map(|line| line.strip_prefix("description:"));
    typed.map(one_line).filter(|typed| typed.starts_with(&description)).unwrap_or(description)
}

/// The tags of the header. Those of the body come along with it.
pub(crate) fn header_tags(note: &Note) -> Vec<String> {
    let given = note.fields.iter().filter(|(key, _)| is_in("tag tags", &key.to_lowercase()));
    given
        .flat_map(|(_, value)| texts(value))
        .flat_map(|text| cairn_note::split_tags(&text))
        .collect()
}

/// The keys of the header that are not `taken`, as a list for the end of the body.
pub(crate) fn other_keys(note: &Note, is_taken: impl Fn(&str) -> bool) -> String {
    let others = note.fields.iter().filter(|(key, _)| !is_taken(&key.to_lowercase()));
    let others = others
        .map(|(key, value)| (key, texts(value).join(", ")))
        .filter(|(_, text)| !text.is_empty());
    let list = String::from_iter(
        others.map(|(key, text)| format!("\n- {}: {}", escape_text(key), escape_text(&text))),
    );
    if list.is_empty() { list } else { format!("\n\n---\n{list}") }
}

/// A value as the texts that it holds.
pub(crate) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => Vec::from_iter(Some(one_line(text)).filter(|text| !text.is_empty())),
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{key}: {}", texts(value).join(", ")))
            .collect(),
        other => vec![other.to_string()],
    }
}
