//! The orders in which notes are listed, and the cursor that marks a place in one.

use cairn_api::{ListQuery, Summary};
use cairn_error::{Error, Result};
use cairn_note::{fold, parse_date};
use chrono::{DateTime, Utc};

use crate::arguments::bad_cursor;

/// The order of a list. Notes that it does not tell apart go by path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// By path.
    Path,
    /// By title, in any letter case.
    Title,
    /// By `created`, with the undated last.
    Newest,
    /// The reverse, again with the undated last.
    Oldest,
}

/// Where a note stands in an order. It means the same in every notebook.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    key: String,
    path: String,
}

impl Order {
    /// The one that `query` asks for.
    pub fn of(query: &ListQuery) -> Result<Self> {
        match &*query.sort.as_deref().unwrap_or_default().trim().to_lowercase() {
            "" | "path" => Ok(Self::Path),
            "title" => Ok(Self::Title),
            "newest" | "created" | "date" => Ok(Self::Newest),
            "oldest" => Ok(Self::Oldest),
            other => {
                let message = format!("notes cannot be sorted by {:?}", format!("{other:.80}"));
                Err(Error::invalid(message, "sort by path, title, newest or oldest"))
            }
        }
    }

    /// The place of a listed note.
    pub fn place_of(self, note: &Summary) -> Place {
        self.place(&note.path, &note.title, note.created.as_deref().and_then(parse_date))
    }

    pub(crate) fn place(self, path: &str, title: &str, created: Option<DateTime<Utc>>) -> Place {
        let by_time = |sign: i64| match created {
            Some(time) => format!("{:016x}", (sign * time.timestamp_millis()).abs_diff(i64::MIN)),
            None => "undated".into(),
        };
        let key = match self {
            Self::Path => String::new(),
            Self::Title => fold(title),
            Self::Newest => by_time(-1),
            Self::Oldest => by_time(1),
        };
        Place { key, path: path.into() }
    }
}

impl Place {
    /// In hex, so that it needs no escaping wherever a client puts it.
    pub fn cursor(&self) -> String {
        hex::encode(format!("{}\n{}", self.key, self.path).trim_start_matches('\n'))
    }

    pub(crate) fn from_cursor(cursor: &str) -> Result<Self> {
        let text = hex::decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let text = text.ok_or_else(bad_cursor)?;
        let (key, path) = text.rsplit_once('\n').unwrap_or(("", &text));
        Ok(Self { key: key.into(), path: path.into() })
    }

    /// The date of its note, if it is a place in [`Order::Newest`].
    pub(crate) fn newest_time(&self) -> Option<DateTime<Utc>> {
        let negated = i64::MIN.wrapping_add_unsigned(u64::from_str_radix(&self.key, 16).ok()?);
        DateTime::from_timestamp_millis(negated.checked_neg()?)
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }
}
