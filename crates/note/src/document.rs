//! Where a note's frontmatter, and each entry of it, begins and ends.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::limits::FRONTMATTER_BYTES;
use crate::{Problem, line, yaml};

pub(crate) const BOM: &str = "\u{feff}";

/// A note's text in five parts, which put together are the text again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Document<'a> {
    /// The byte order mark, if there is one.
    pub bom: &'a str,
    /// The line that opens the header; empty if there is no header.
    pub open: &'a str,
    /// The YAML between the two fences.
    pub header: &'a str,
    /// The line that closes the header.
    pub close: &'a str,
    /// The Markdown after it.
    pub body: &'a str,
}

/// One top-level key of a header, with its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeaderEntry {
    /// The key, without quotes.
    pub key: String,
    /// Its whole lines within the header. Comments and blank lines between entries are in none.
    pub span: Range<usize>,
}

impl<'a> Document<'a> {
    /// Finds the header. Prose between two thematic breaks is not one.
    pub fn split(text: &'a str) -> Self {
        let (bom, text) = text.split_at(if text.starts_with(BOM) { BOM.len() } else { 0 });
        let fenced = opening(text).and_then(|(open, rest)| {
            let (span, close) = line::spans(rest)
                .find(|(_, line)| matches!(line.trim_ascii_end(), "---" | "..."))?;
            Some(Self { bom, open, header: &rest[..span.start], close, body: &rest[span.end..] })
        });
        let headless = Self { bom, open: "", header: "", close: "", body: text };
        fenced.filter(|document| is_header(document.header)).unwrap_or(headless)
    }

    /// The entries in order, or `None` unless the header is laid out as `key: value` lines.
    pub fn entries(&self) -> Option<Vec<HeaderEntry>> {
        let (entries, strays) = self.layout();
        strays.is_empty().then_some(entries)
    }

    /// The header's fields; an error if it is broken, is over a limit or repeats a key.
    pub fn fields(&self) -> Result<Map<String, Value>, Problem> {
        if self.header.len() > FRONTMATTER_BYTES {
            let limit = FRONTMATTER_BYTES >> 10;
            let message = format!("the frontmatter is over the limit of {limit} KiB");
            return Err(Problem::new(1, message));
        }
        if self.open.is_empty() && self.body.starts_with("---\r") && !self.body.contains('\n') {
            let message = "lines end in CR alone, which hides the frontmatter; save it with LF";
            return Err(Problem::new(1, message));
        }
        let first_line = || opening(self.body)?.1.lines().next();
        if self.open.is_empty() && first_line().is_some_and(is_field) {
            return Err(Problem::new(1, "the frontmatter is not closed; end it with a `---` line"));
        }
        yaml::read(self.header, yaml::Mode::Strict).map_err(|fault| fault.in_file(1))
    }

    /// The offset of the body in the text.
    pub(crate) fn body_start(&self) -> usize {
        self.bom.len() + self.open.len() + self.header.len() + self.close.len()
    }

    /// The entries, and the offsets of the lines that belong to none.
    pub(crate) fn layout(&self) -> (Vec<HeaderEntry>, Vec<usize>) {
        let (mut entries, mut strays) = (Vec::<HeaderEntry>::new(), Vec::new());
        let mut in_entry = false;
        for (span, line) in line::spans(self.header) {
            if line::is_blank(line) || line.starts_with('#') {
                continue;
            }
            if let Some((key, _)) = split_key(line) {
                entries.push(HeaderEntry { key: key.into(), span });
                in_entry = true;
            } else if in_entry
                && continues(line)
                && let Some(entry) = entries.last_mut()
            {
                entry.span.end = span.end;
            } else if !line.trim_start().starts_with('#') {
                strays.push(span.start);
                in_entry = false;
            }
        }
        (entries, strays)
    }
}

fn opening(text: &str) -> Option<(&str, &str)> {
    let (padding, rest) = text.strip_prefix("---")?.split_once('\n')?;
    line::is_blank(padding).then(|| text.split_at(text.len() - rest.len()))
}

/// Splits an unindented `key: value` line into the key and all that follows its colon.
pub(crate) fn split_key(line: &str) -> Option<(&str, &str)> {
    let ends_key = |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']);
    if let Some(quote) = line.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let (key, rest) = line[1..].split_once(quote)?;
        return Some((key, rest.trim_start().strip_prefix(':').filter(|rest| ends_key(rest))?));
    }
    if continues(line) || line.starts_with(['#', '[', '{', '>', '|', '*', '!', '`', '?', ':']) {
        return None;
    }
    let (colon, _) = line.match_indices(':').find(|(at, _)| ends_key(&line[at + 1..]))?;
    Some((line[..colon].trim_ascii_end(), &line[colon + 1..]))
}

/// Whether the line carries on the value of the key above it.
fn continues(line: &str) -> bool {
    line.starts_with([' ', '\t', ']', '}']) || line.starts_with("- ") || line.trim_end() == "-"
}

/// Whether the line is a key that no sentence would start with, as "Note: …" is not.
fn is_field(line: &str) -> bool {
    split_key(line).is_some_and(|(key, _)| !key.starts_with(char::is_uppercase))
}

/// Tells YAML, even broken YAML, from Markdown. It goes by the shape of the lines, because a
/// header with a typing mistake must stay a header and "Intro" is valid YAML.
fn is_header(block: &str) -> bool {
    let is_content = |line: &&str| !line::is_blank(line) && !line.trim_start().starts_with('#');
    let Some(first) = block.lines().find(is_content) else {
        // With space around it, `# text` is a heading and not a comment.
        return !(block.contains('#') && block.lines().any(line::is_blank));
    };
    if first.starts_with('{') && block.trim_end().ends_with('}') {
        return true;
    }
    let (mut has_field, mut has_prose, mut after_blank) = (false, false, false);
    for line in block.lines() {
        let is_prose = is_content(&line) && !continues(line) && split_key(line).is_none();
        if is_prose && after_blank {
            return false;
        }
        has_prose |= is_prose;
        has_field |= is_field(line);
        after_blank = line::is_blank(line);
    }
    let is_padded = after_blank && block.lines().next().is_some_and(line::is_blank);
    has_field || (split_key(first.trim_start()).is_some() && !has_prose && !is_padded)
}
