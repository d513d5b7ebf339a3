//! Setting one field of the frontmatter.

use std::collections::HashMap;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser};

use super::{EditError, within_limit};
use crate::document::split_key;
use crate::limits::FRONTMATTER_BYTES;
use crate::spelling::excerpt;
use crate::{Document, line, yaml};

/// Sets a top-level key, or removes it if `value` is null. A note without a header gets one.
///
/// Comments, the order of keys and the old value's style of quoting or listing are kept.
pub fn set(text: &str, key: &str, value: &Value) -> Result<String, EditError> {
    if line::is_blank(key) {
        return Err(EditError::Empty("key"));
    }
    let document = Document::split(text);
    let mut fields = document.fields().map_err(EditError::BrokenHeader)?;
    let old = match value {
        Value::Null => fields.shift_remove(key),
        value => fields.insert(key.into(), value.clone()),
    };
    if old.as_ref() == Some(value).filter(|value| !value.is_null()) {
        return Ok(text.into());
    }

    let entangled = || EditError::Entangled(excerpt(key));
    let Document { bom, open, header, close, body } = document;
    let entries = document.entries().ok_or_else(entangled)?;
    let (span, lines) = match entries.into_iter().find(|entry| entry.key == key) {
        Some(entry) => {
            let lines = rewrite(&header[entry.span.clone()], &old.unwrap_or_default(), value);
            (entry.span, lines.ok_or_else(entangled)?)
        }
        None => {
            let line = format!("{}: {}\n", yaml::write_word(key), yaml::write(value));
            (header.len()..header.len(), line)
        }
    };
    let ending = line::ending(text);
    let header = [&header[..span.start], &line::with_ending(&lines, ending), &header[span.end..]];
    let header = header.concat();
    if header.len() > FRONTMATTER_BYTES {
        return Err(EditError::FrontmatterTooLarge);
    }
    let fence = format!("---{ending}");
    let (open, close) = if open.is_empty() { (&*fence, &*fence) } else { (open, close) };
    let edited = within_limit(text, [bom, open, &header, close, body].concat())?;

    // Lines were spliced without knowing all of YAML (anchors, say), so the parser has the last word.
    let result = Document::split(&edited);
    if result.body == body && result.fields().map_err(EditError::BreaksHeader)? == fields {
        Ok(edited)
    } else {
        Err(entangled())
    }
}

/// The value that `text` spells: a JSON list, object, flag, number or null, and otherwise that text.
/// A number that would be written back otherwise than typed, such as version 1.10, stays text.
pub fn typed(text: String) -> Value {
    match serde_json::from_str(&text) {
        Ok(Value::Number(number)) if number.to_string() == text => number.into(),
        Ok(value @ (Value::Array(_) | Value::Object(_) | Value::Bool(_) | Value::Null))
            if !text.starts_with("[[") =>
        {
            value
        }
        _ => text.into(),
    }
}

/// As [`set`], for each key in turn.
pub fn set_all(text: &str, fields: &[(&str, Value)]) -> Result<String, EditError> {
    fields.iter().try_fold(text.into(), |text: String, (key, value)| set(&text, key, value))
}

/// One line of an entry: its YAML, and its comment with the space before it.
#[derive(Clone, Copy)]
struct Line<'a> {
    yaml: &'a str,
    comment: &'a str,
}

/// The lines that take the place of `entry`.
fn rewrite(entry: &str, old: &Value, new: &Value) -> Option<String> {
    let lines = split_comments(entry);
    let (first, rest) = lines.split_first()?;
    if new.is_null() {
        return Some(comments_alone(&lines));
    }
    let (_, typed) = split_key(first.yaml)?;
    let key = &first.yaml[..first.yaml.len() - typed.len()];
    if let (Value::Array(old), Value::Array(new)) = (old, new)
        && typed.is_empty()
        && let Some(items) = block_list(rest, old, new)
    {
        return Some(format!("{key}{}\n{items}", first.comment));
    }
    let gap = &typed[..typed.len() - typed.trim_start().len()];
    let gap = if gap.is_empty() { " " } else { gap };
    let value = in_style_of(typed.trim_start(), new);
    Some(format!("{key}{gap}{value}{}\n{}", first.comment, comments_alone(rest)))
}

/// A list of `- item` lines in which the items that stay keep their lines, and the comments above
/// them. `None` unless there was one line to an item and there still are items.
fn block_list(lines: &[Line<'_>], old: &[Value], new: &[Value]) -> Option<String> {
    let groups: Vec<_> = lines.split_inclusive(|line| !line.yaml.is_empty()).collect();
    let (items, trailing) = groups.split_at_checked(old.len())?;
    let example = items.first()?.last()?.yaml;
    let (indent, typed) = example.split_once("- ").filter(|(indent, _)| line::is_blank(indent))?;
    if new.is_empty() || trailing.iter().copied().flatten().any(|line| !line.yaml.is_empty()) {
        return None;
    }
    let mut unused = HashMap::<String, Vec<usize>>::new();
    for (at, item) in old.iter().enumerate().rev() {
        unused.entry(item.to_string()).or_default().push(at);
    }
    let mut left: Vec<&[Line<'_>]> = items.to_vec();
    let mut list = String::new();
    for item in new {
        match unused.get_mut(&item.to_string()).and_then(Vec::pop) {
            Some(at) => list.extend(
                std::mem::take(&mut left[at]).iter().flat_map(|l| [l.yaml, l.comment, "\n"]),
            ),
            None => list += &format!("{indent}- {}\n", in_style_of(typed, item)),
        }
    }
    Some(list + &comments_alone(&[left.concat(), trailing.concat()].concat()))
}

fn in_style_of(typed: &str, value: &Value) -> String {
    match (typed.chars().next(), value) {
        (Some('"'), Value::String(text)) => yaml::double_quoted(text),
        (Some('\''), Value::String(text)) if let Some(quoted) = yaml::single_quoted(text) => quoted,
        _ => yaml::write(value),
    }
}

/// The comments of lines whose YAML is going, each on a line of its own.
fn comments_alone(lines: &[Line<'_>]) -> String {
    let comments = lines.iter().map(|line| line.comment.trim_start());
    comments.filter(|comment| !comment.is_empty()).flat_map(|comment| [comment, "\n"]).collect()
}

/// Only the parser can tell a comment from a `#` in quotes or in a block of text.
fn split_comments(entry: &str) -> Vec<Line<'_>> {
    // Without its anchor an alias does not parse; as plain text it takes the same space.
    let standalone = entry.replace('*', "x");
    let mut comments: Vec<usize> = Parser::new_from_str(&standalone)
        .map_while(Result::ok)
        .filter(|(event, _)| matches!(event, Event::Comment { .. }))
        .filter_map(|(_, span)| span.start.byte_offset())
        .collect();
    comments.sort_unstable();
    line::spans(entry)
        .map(|(span, line)| {
            let line = line.trim_end_matches(['\r', '\n']);
            let next = comments.get(comments.partition_point(|&at| at < span.start));
            let yaml = next.and_then(|at| line.get(..at - span.start)).unwrap_or(line);
            let (yaml, comment) = line.split_at(yaml.trim_ascii_end().len());
            Line { yaml, comment }
        })
        .collect()
}
