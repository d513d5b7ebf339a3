//! A header as people type it: whatever can be read, in the spelling they used.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::document::split_key;
use crate::limits::FRONTMATTER_BYTES;
use crate::spelling::excerpt;
use crate::yaml::{self, Mode};
use crate::{Document, HeaderEntry, Problem, line, split_tags, tag};

/// Problems stay in memory with the note, and the first few are enough to go on.
const PROBLEMS: usize = 10;

pub(crate) struct Frontmatter<'a> {
    document: Document<'a>,
    pub(crate) fields: Map<String, Value>,
    pub(crate) problems: Vec<Problem>,
}

impl<'a> Frontmatter<'a> {
    pub(crate) fn read(document: Document<'a>) -> Self {
        let mut header = Self { document, fields: Map::new(), problems: Vec::new() };
        match document.fields() {
            Ok(fields) => header.fields = fields,
            Err(problem) => {
                if document.header.len() <= FRONTMATTER_BYTES {
                    header.salvage();
                }
                if header.problems.is_empty() {
                    header.problems.push(problem);
                }
            }
        }
        header
    }

    /// Reads what it can of a header that does not parse, so that one slip costs one key at most.
    fn salvage(&mut self) {
        let header = self.document.header;
        let (entries, strays) = self.document.layout();
        let mut seen = HashSet::new();
        for entry in entries.iter().filter(|entry| !seen.insert(&entry.key)) {
            let key = excerpt(&entry.key);
            self.report_at(entry.span.start, format!("`{key}` is repeated; the last one counts"));
        }
        match yaml::read(header, Mode::LastWins) {
            Ok(fields) => self.fields = fields,
            Err(fault) => {
                if fault.is_over_budget {
                    self.problems.push(fault.in_file(1));
                }
                for stray in strays {
                    self.report_at(stray, "this line of the frontmatter is not `key: value`");
                }
                for entry in entries {
                    self.salvage_entry(entry, fault.is_over_budget);
                }
            }
        }
    }

    fn salvage_entry(&mut self, entry: HeaderEntry, is_over_budget: bool) {
        let source = &self.document.header[entry.span.clone()];
        match yaml::read::<Map<_, _>>(source, Mode::Entry) {
            Ok(fields) => self.fields.extend(fields),
            // The budget is the one cause, and is reported already.
            Err(fault) if is_over_budget || fault.is_over_budget => {}
            Err(fault) => match typed_line(source) {
                Some(typed) => {
                    let key = excerpt(&entry.key);
                    let advice = "is not valid YAML and is read as text; put it in quotes";
                    self.report_at(entry.span.start, format!("the value of `{key}` {advice}"));
                    self.fields.insert(entry.key, typed.into());
                }
                None if self.problems.len() < PROBLEMS => {
                    self.problems.push(fault.in_file(self.line_at(entry.span.start) - 1));
                }
                None => {}
            },
        }
    }

    /// Records a problem with the value of `key`.
    pub(crate) fn report(&mut self, key: &str, problem: impl Display) {
        let offset = self.entry(key).map_or(0, |entry| entry.span.start);
        self.report_at(offset, format!("`{key}`: {problem}"));
    }

    fn report_at(&mut self, offset: usize, message: impl Into<String>) {
        if self.problems.len() < PROBLEMS {
            self.problems.push(Problem::new(self.line_at(offset), message));
        }
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + line::number(self.document.header.as_bytes(), offset)
    }

    /// A single value, trimmed; `None` if it is absent or blank.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        let text = match self.get(key)? {
            Value::Null => return None,
            // `title: [draft]` is a list to YAML only.
            Value::Array(_) | Value::Object(_)
                if let Some(typed) = self.source(key).and_then(typed_line) =>
            {
                typed.into()
            }
            _ => self.list(key).join(", "),
        };
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The items of a list; a single value is a list of one. Numbers keep their spelling.
    pub(crate) fn list(&self, key: &str) -> Vec<String> {
        let is_typed = |value: &Value| value.is_number() || value.is_boolean();
        let Some(value) = self.get(key) else { return Vec::new() };
        let as_typed = match value {
            Value::Array(items) if items.iter().any(is_typed) => self
                .reread::<Vec<Option<String>>>(key)
                .map(|items| items.into_iter().flatten().collect()),
            value if is_typed(value) => self.reread(key).map(|text| vec![text]),
            _ => None,
        };
        as_typed.unwrap_or_else(|| flatten(value))
    }

    /// Like [`Self::list`], but a single text is split at commas.
    pub(crate) fn names(&self, key: &str) -> Vec<String> {
        let items = match self.get(key) {
            Some(Value::String(text)) => text.split(',').map(String::from).collect(),
            _ => self.list(key),
        };
        items.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
    }

    /// Ids or paths, bare or as wikilinks.
    pub(crate) fn references(&self, key: &str) -> Vec<String> {
        let mut references = Vec::new();
        for item in self.list(key) {
            if item.starts_with("[[") && item.ends_with("]]") {
                let links = item.split("[[").filter_map(|link| link.split_once("]]"));
                let targets = links.filter_map(|(link, _)| link.split(['|', '#']).next());
                references.extend(targets.map(|target| target.trim().to_owned()));
            } else {
                references.push(item);
            }
        }
        references.retain(|reference| !line::is_blank(reference));
        references
    }

    pub(crate) fn tags(&self, key: &str) -> Vec<String> {
        match self.get(key) {
            Some(Value::String(text)) => split_tags(text),
            // `tags: #ops #db` is a comment to YAML only.
            Some(Value::Null) => (self.source(key).and_then(typed_line))
                .filter(|typed| typed.split_whitespace().all(|w| w.len() > 1 && w.starts_with('#')))
                .map_or_else(Vec::new, split_tags),
            _ => tag::distinct(self.list(key).iter().map(String::as_str)),
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.spelling(key).and_then(|key| self.fields.get(key))
    }

    /// The key as this header spells it: `Title` serves for `title`.
    fn spelling(&self, key: &str) -> Option<&String> {
        let candidates = self.fields.keys().filter(|name| name.eq_ignore_ascii_case(key));
        candidates.min_by_key(|name| *name != key)
    }

    fn entry(&self, key: &str) -> Option<HeaderEntry> {
        let key = self.spelling(key)?;
        self.document.layout().0.into_iter().rfind(|entry| entry.key == *key)
    }

    fn source(&self, key: &str) -> Option<&'a str> {
        self.entry(key).map(|entry| &self.document.header[entry.span])
    }

    /// Reads one entry again as text, since `1.10` as a number has lost its last digit.
    fn reread<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let entry: BTreeMap<String, T> = yaml::read(self.source(key)?, Mode::Entry).ok()?;
        entry.into_values().next()
    }
}

/// What follows the colon of an entry that takes one line.
fn typed_line(entry: &str) -> Option<&str> {
    let (_, value) = split_key(entry)?;
    (!value.trim_end().contains('\n')).then(|| value.trim())
}

fn flatten(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        // An unquoted `[[name]]` is a list in a list.
        Value::Array(items) => items.iter().flat_map(flatten).collect(),
        other => vec![other.to_string()],
    }
}
