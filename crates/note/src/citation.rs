//! The code that a note rests on, and when the note was or should be looked at again.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::frontmatter::Frontmatter;
use crate::limits::{CITATIONS, CODE_PATH_BYTES};

/// How many earlier sets of citations a note keeps.
const EARLIER_SETS: usize = 3;

/// What a header says about whether its note is still true.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grounds {
    /// The header's `cites`.
    pub cites: Vec<Citation>,
    /// Its `cited_before`: what the note cited until each renewal, the latest first.
    pub cited_before: Vec<Vec<Citation>>,
    /// Its `code_changed`: the code behind what it supersedes had changed when it was written.
    pub code_changed: bool,
    /// Its `stale_after`.
    pub stale_after: Option<DateTime<Utc>>,
    /// Its `verified`.
    pub verified: Option<DateTime<Utc>>,
}

/// Lines or a file of some code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Citation {
    /// From the top of the repository, with `/`. Anybody may have typed it.
    pub path: String,
    /// `None` for the whole file.
    pub lines: Option<Lines>,
    /// The first commit of the repository, which all its clones share. This and the next two are
    /// empty in a citation that was typed by hand.
    pub repository: String,
    /// What was checked out.
    pub commit: String,
    /// Digests by which the lines are known again.
    pub fingerprint: String,
    /// `commit` did not have the lines yet.
    pub is_uncommitted: bool,
}

/// A range of lines, counted from 1, with both ends in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines {
    /// The first.
    pub start: usize,
    /// The last.
    pub end: usize,
}

impl Grounds {
    /// `None` for most notes, which say nothing of it. A vault may use these keys for purposes of its
    /// own, so only what is plainly a damaged record of Cairn's is reported.
    pub(crate) fn read(header: &mut Frontmatter) -> Option<Self> {
        let set = |value| items(value).iter().filter_map(Citation::read).take(CITATIONS).collect();
        let list = |key| header.get(key).map_or(&[][..], items);
        let time = |key| crate::date::parse(&header.text(key)?);
        let grounds = Self {
            cites: header.get("cites").map(set).unwrap_or_default(),
            cited_before: list("cited_before").iter().take(EARLIER_SETS).map(set).collect(),
            code_changed: header.get("code_changed") == Some(&Value::Bool(true)),
            stale_after: time("stale_after"),
            verified: time("verified"),
        };
        let is_damaged =
            |item: &Value| item.get("fingerprint").is_some() && Citation::read(item).is_none();
        if list("cites").iter().any(is_damaged) {
            header.report("cites", "a citation has no `path`; `cairn confirm --cite` writes one");
        }
        Some(grounds).filter(|grounds| *grounds != Self::default())
    }

    /// Whether the day of `stale_after` is over, and nobody has confirmed the note since it began.
    pub fn is_overdue(&self, now: DateTime<Utc>) -> bool {
        self.stale_after.is_some_and(|due| {
            due.date_naive() < now.date_naive() && self.verified.is_none_or(|time| time < due)
        })
    }

    /// The header's keys and values once `cites` have taken the place of the present ones. The first
    /// set is kept for good, since it is the likeliest to be on every branch.
    pub fn renewed(&self, cites: &[Citation]) -> [(&'static str, Value); 2] {
        let mut earlier = self.cited_before.clone();
        earlier.insert(0, self.cites.clone());
        if earlier.len() > EARLIER_SETS {
            earlier.remove(EARLIER_SETS - 1);
        }
        let earlier = earlier.iter().map(|set| Citation::values(set));
        [("cites", Citation::values(cites)), ("cited_before", earlier.collect())]
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl Citation {
    /// Parts `PATH:START-END`, `PATH:LINE` or `PATH#L1-L2` into the path and what names the lines.
    pub fn split(typed: &str) -> (&str, Option<&str>) {
        let names_lines = |(_, lines): &(&str, &str)| {
            lines.trim_start_matches([' ', 'L', '-']).starts_with(|c: char| c.is_ascii_digit())
                && !lines.contains(['/', '\\'])
        };
        let typed = typed.trim();
        let parts = typed.rsplit_once([':', '#']).filter(names_lines);
        parts.map_or((typed, None), |(path, lines)| (path, Some(lines)))
    }

    fn read(item: &Value) -> Option<Self> {
        let text = |key| match &item[key] {
            Value::Number(number) => number.to_string(),
            value => value.as_str().unwrap_or_default().to_owned(),
        };
        let (path, lines) = match item.as_str().map(Self::split) {
            // Not a key of a bibliography, nor a link.
            Some((path, _)) if !path.contains(['.', '/']) || path.contains(['[', ' ', ':']) => {
                return None;
            }
            Some((path, lines)) => (path.to_owned(), lines.unwrap_or_default().to_owned()),
            None => (text("path"), text("lines")),
        };
        (1..=CODE_PATH_BYTES).contains(&path.len()).then(|| Self {
            path,
            lines: lines.parse().ok(),
            repository: text("repository"),
            commit: text("commit"),
            fingerprint: text("fingerprint"),
            is_uncommitted: item["uncommitted"] == true,
        })
    }

    /// As a header holds them.
    pub(crate) fn values(cites: &[Self]) -> Value {
        let value = |citation: &Self| {
            let fields = [
                ("path", json!(citation.path)),
                ("lines", json!(citation.lines.map(|lines| lines.to_string()))),
                ("commit", json!(citation.commit)),
                ("uncommitted", json!(citation.is_uncommitted.then_some(true))),
                ("repository", json!(citation.repository)),
                ("fingerprint", json!(citation.fingerprint)),
            ];
            let given = fields.into_iter().filter(|(_, value)| !value.is_null() && value != "");
            Value::Object(Map::from_iter(given.map(|(key, value)| (key.into(), value))))
        };
        cites.iter().map(value).collect()
    }
}

impl FromStr for Lines {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (start, end) = text.split_once(['-', '–']).unwrap_or((text, text));
        let number = |text: &str| text.trim().trim_start_matches('L').parse().map_err(drop);
        let (start, end) = (number(start)?, number(end)?);
        (1..=end).contains(&start).then_some(Self { start, end }).ok_or(())
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, text: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, end } = self;
        if start == end { write!(text, "{start}") } else { write!(text, "{start}-{end}") }
    }
}
