//! The merge of frontmatter, key by key.

use std::collections::BTreeMap;

use cairn_note::{Document, edit};
use serde_json::{Map, Value};

use crate::line::{self, Line};
use crate::text::{self, Union};
use crate::{Side, list};

/// Begins the line that stands for an entry in an outline. No text that gets here holds it.
const PLACEHOLDER: char = '\0';

/// The lines between the fences, merged from base, published and local. What clashes is the
/// `favoured` side's; without one it makes the result `None`.
pub(crate) fn merge(documents: &[Document; 3], favoured: Option<Side>) -> Option<String> {
    merge_parts(documents, favoured).or_else(|| ended(documents[1 + favoured?.index()].header))
}

fn merge_parts(documents: &[Document; 3], favoured: Option<Side>) -> Option<String> {
    let headers = documents.each_ref().map(|document| document.header);
    let [base, published, local] = headers.map(lines);
    if let Some(changed) = line::pick(base, published, local) {
        return String::from_utf8(line::join(&changed)).ok();
    }
    let (merged, must_parse) = match documents.each_ref().map(Outline::of) {
        [Some(base), Some(published), Some(local)] => {
            let one_parses = headers[1..].iter().any(|header| parse(header).is_some());
            (merge_by_key([base, published, local], favoured)?, one_parses)
        }
        // Without the keys, only parsing the result can show that none is repeated.
        _ => (merge_lines(headers, Union::Never, favoured)?, true),
    };
    (!must_parse || parse(&merged).is_some()).then_some(merged)
}

/// A header taken apart, so that its order and comments merge separately from its values.
#[derive(Default)]
struct Outline<'a> {
    /// The header with each entry cut down to one line that names it.
    text: String,
    /// The key and the text of each entry, by that line.
    entries: BTreeMap<String, (String, &'a str)>,
}

impl<'a> Outline<'a> {
    /// `None` if the keys cannot be told apart, or one repeats.
    fn of(document: &Document<'a>) -> Option<Self> {
        let mut outline = Outline::default();
        if document.header.is_empty() {
            return Some(outline);
        }
        let mut done = 0;
        for entry in document.entries()? {
            let name = format!("{PLACEHOLDER}{}\n", entry.key.escape_default());
            outline.text += document.header.get(done..entry.span.start)?;
            outline.text += &name;
            done = entry.span.end;
            let text = document.header.get(entry.span)?;
            if outline.entries.insert(name, (entry.key, text)).is_some() {
                return None;
            }
        }
        outline.text += document.header.get(done..)?;
        Some(outline)
    }
}

fn merge_by_key(outlines: [Outline; 3], favoured: Option<Side>) -> Option<String> {
    let mut entries = BTreeMap::new();
    for (name, (key, _)) in outlines[1..].iter().flat_map(|outline| &outline.entries) {
        if !entries.contains_key(name.as_str()) {
            let found = outlines.each_ref().map(|outline| outline.entries.get(name));
            let texts = found.map(|entry| entry.map_or("", |(_, text)| *text));
            let merged = merge_entry(key, texts, None)
                .or_else(|| merge_entry(key, texts, Some(favoured?)))
                .or_else(|| ended(texts[1 + favoured?.index()]));
            entries.insert(name.as_str(), merged?);
        }
    }
    let mut merged = String::new();
    let order =
        merge_lines(outlines.each_ref().map(|outline| outline.text.as_str()), Union::Always, None)?;
    for line in order.split_inclusive('\n') {
        if line.starts_with(PLACEHOLDER) {
            // Both sides may have placed the key. It goes where it comes first.
            merged.extend(entries.remove(line));
        } else {
            merged += line;
        }
    }
    merged.extend(entries.into_values());
    Some(merged)
}

/// Merges the text of one entry, which is empty in a version that lacks the key.
fn merge_entry(key: &str, texts: [&str; 3], favoured: Option<Side>) -> Option<String> {
    let [base, published, local] = texts.map(lines);
    if let Some(changed) = line::pick(base, published, local) {
        return String::from_utf8(line::join(&changed)).ok();
    }
    let value = |entry: &str| parse(entry)?.remove(key);
    let base = if texts[0].is_empty() { Value::Null } else { value(texts[0])? };
    let values = [base, value(texts[1])?, value(texts[2])?];
    // Where merging the lines is right it is also best, for it keeps quoting and comments.
    let by_line = merge_lines(texts, Union::OfInsertions, favoured);
    let by_line = by_line.and_then(|entry| Some((value(&entry)?, entry)));

    let spellings = if list::is_list(key, &values) {
        let items = list::merge(key, &values, favoured)?;
        match by_line {
            Some((found, entry)) if list::holds_exactly(&found, &items) => return Some(entry),
            _ => {
                let list = Value::Array(items);
                [texts[1], texts[2]].map(|entry| with_value(entry, key, &list))
            }
        }
    } else if let Some((_, entry)) = by_line {
        return Some(entry);
    } else if values[1] == values[2] {
        [texts[1], texts[2]].map(|entry| Some(entry.to_owned()))
    } else {
        return None;
    };
    // The published spelling, unless only the local one keeps every comment that was added.
    spellings.into_iter().flatten().find(|merged| {
        let mut comments = texts[1..].iter().flat_map(|text| comments(text));
        comments.all(|comment| merged.contains(comment) || texts[0].contains(comment))
    })
}

/// The comments in an entry. A `#` with a quote after it is taken to be inside a string.
fn comments(entry: &str) -> impl Iterator<Item = &str> {
    entry.lines().filter_map(|line| {
        let start = if line.starts_with('#') { 0 } else { line.find(" #")? + 1 };
        let (before, comment) = line.split_at(start);
        let is_quoted =
            ['"', '\''].iter().any(|&quote| before.contains(quote) && comment.contains(quote));
        (!is_quoted).then_some(comment)
    })
}

fn with_value(entry: &str, key: &str, value: &Value) -> Option<String> {
    let note = edit::set(&fenced(entry), key, value).ok()?;
    Some(Document::split(&note).header.to_owned())
}

fn parse(header: &str) -> Option<Map<String, Value>> {
    Document::split(&fenced(header)).fields().ok()
}

fn fenced(header: &str) -> String {
    let end = if header.ends_with("\r\n") { "\r\n" } else { "\n" };
    format!("---{end}{header}---{end}")
}

fn lines(text: &str) -> Vec<Line<'_>> {
    line::split(text.as_bytes())
}

fn ended(text: &str) -> Option<String> {
    String::from_utf8(line::join(&lines(text))).ok()
}

fn merge_lines(texts: [&str; 3], rule: Union, favoured: Option<Side>) -> Option<String> {
    String::from_utf8(text::merge(texts.map(str::as_bytes), rule, favoured)?).ok()
}
