//! Arguments as people type them.

use cairn_error::{Error, Result};
use cairn_note::{NotePath, parse_date};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, TimeDelta, Utc};

const PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// Each is tried on every note.
const MOST_VALUES: usize = 32;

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

/// The first and the last moment of what `text` names: a whole day in UTC, one time, or a span ago.
pub(crate) fn parse_time(text: &str) -> Result<(DateTime<Utc>, DateTime<Utc>)> {
    if let Some(then) = parse_span(text.trim().trim_end_matches("ago"))
        .and_then(|span| Utc::now().checked_sub_signed(span))
    {
        return Ok((then, then));
    }
    let days_ago =
        ["today", "yesterday"].iter().position(|word| word.eq_ignore_ascii_case(text.trim()));
    let named =
        days_ago.map(|days| (Utc::now() - TimeDelta::days(days as i64)).date_naive().to_string());
    let start = parse_date(named.as_deref().unwrap_or(text))
        .ok_or_else(|| unclear(text, "2026-03-01T09:30:00Z, or as a span such as 2h"))?;
    let is_day = start.time() == NaiveTime::MIN && !text.contains(':');
    let end = start.checked_add_signed(TimeDelta::days(1) - TimeDelta::nanoseconds(1));
    Ok((start, end.filter(|_| is_day).unwrap_or(start)))
}

/// As [`parse_time`], for an argument that may be absent or blank.
pub(crate) fn parse_bound(text: Option<&str>) -> Result<Option<(DateTime<Utc>, DateTime<Utc>)>> {
    text.filter(|text| !text.trim().is_empty()).map(parse_time).transpose()
}

/// The values of a filter: none, one, or those of a JSON list.
pub(crate) fn several(text: Option<&str>) -> Result<Vec<String>> {
    let text = text.unwrap_or_default();
    let mut values: Vec<String> = serde_json::from_str(text).unwrap_or_else(|_| vec![text.into()]);
    values.retain(|value| !value.trim().is_empty());
    if values.len() > MOST_VALUES {
        return Err(Error::invalid(
            format!("a filter has over {MOST_VALUES} values"),
            "give fewer",
        ));
    }
    Ok(values)
}

/// A day, or a span from now. Blank text gives none.
pub(crate) fn parse_review_date(text: Option<&str>) -> Result<Option<NaiveDate>> {
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let time = parse_span(text)
        .and_then(|span| Utc::now().checked_add_signed(span))
        .or_else(|| parse_date(text));
    let day = time.map(|time| time.date_naive()).filter(|day| day.year() <= 9999);
    day.map(Some).ok_or_else(|| unclear(text, "a span such as 90d"))
}

/// Such as `90s`, `1h30m` or `2 weeks`.
fn parse_span(text: &str) -> Option<TimeDelta> {
    let has_unit = text.contains(char::is_alphabetic);
    TimeDelta::from_std(humantime::parse_duration(text.trim()).ok().filter(|_| has_unit)?).ok()
}

fn unclear(text: &str, other_form: &str) -> Error {
    let message = format!("{:?} is not a clear date", format!("{text:.100}"));
    Error::invalid(message, format!("write it as 2026-03-01, or as {other_form}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_counts_back_for_a_time_and_forward_for_a_review() {
        let minutes_ago = |text| {
            let (then, _) = parse_time(text).unwrap();
            (Utc::now() - then).num_minutes()
        };
        assert_eq!(["1h", "90m", "1h 30m", "2 days ago"].map(minutes_ago), [60, 90, 90, 2880]);

        let review = parse_review_date(Some("2w")).unwrap().unwrap();
        assert!((13..=14).contains(&(review - Utc::now().date_naive()).num_days()));
    }

    #[test]
    fn what_is_neither_a_date_nor_a_span_is_refused() {
        for text in ["0", "5", "soon", "03/04/2026", "999999999999y"] {
            assert!(parse_time(text).is_err(), "{text}");
            assert!(parse_review_date(Some(text)).is_err(), "{text}");
        }
    }
}
