//! Arguments as people type them.

use cairn_error::{Error, Result};
use cairn_note::{NotePath, parse_date};
use chrono::{DateTime, NaiveTime, TimeDelta, Utc};

const PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// How many items a page has at this `limit`.
pub fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit {
        Some(0) => {
            Err(Error::invalid("a limit of 0 would list nothing", "give a limit of 1 or more"))
        }
        _ => Ok(limit.unwrap_or(PAGE).min(LARGEST_PAGE)),
    }
}

/// A folder as people type it; empty for the top of the notebook.
pub(crate) fn parse_folder(text: &str) -> Result<String> {
    match text.strip_prefix("./").unwrap_or(text).trim_end_matches('/') {
        "" | "." => Ok(String::new()),
        folder => Ok(NotePath::new(folder)?.to_string()),
    }
}

pub(crate) fn bad_cursor() -> Error {
    Error::invalid("this cursor did not come from Cairn", "pass the `next` of the page before")
}

/// A path as people type it.
pub(crate) fn file_path(text: &str) -> Result<NotePath> {
    Ok(NotePath::new(text.strip_prefix("./").unwrap_or(text))?)
}

/// The first and the last moment of what `text` names: a whole day in UTC, or one time.
pub(crate) fn parse_time(text: &str) -> Result<(DateTime<Utc>, DateTime<Utc>)> {
    let start = parse_date(text).ok_or_else(|| {
        let shown: String = text.chars().take(100).collect();
        let next = "write it as 2026-03-01, or as 2026-03-01T09:30:00Z";
        Error::invalid(format!("{shown:?} is not a clear date"), next)
    })?;
    let is_day = start.time() == NaiveTime::MIN && !text.contains(':');
    let end = start.checked_add_signed(TimeDelta::days(1) - TimeDelta::nanoseconds(1));
    Ok((start, end.filter(|_| is_day).unwrap_or(start)))
}
