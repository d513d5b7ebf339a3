//! Dates as people and their tools write them.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};

/// Splits a leading `YYYY-MM-DD` from what follows it.
pub(crate) fn strip_day(text: &str) -> Option<(NaiveDate, &str)> {
    let (day, rest) = text.split_at_checked("YYYY-MM-DD".len())?;
    let fits =
        |(at, b): (usize, u8)| if at == 4 || at == 7 { b == b'-' } else { b.is_ascii_digit() };
    if !day.bytes().enumerate().all(fits) {
        return None;
    }
    let (year, month, day) = (day[..4].parse(), day[5..7].parse(), day[8..].parse());
    Some((NaiveDate::from_ymd_opt(year.ok()?, month.ok()?, day.ok()?)?, rest))
}

pub(crate) fn midnight(day: NaiveDate) -> DateTime<Utc> {
    day.and_time(NaiveTime::MIN).and_utc()
}

/// Reads the spellings that have one meaning, which `03/04/2024` has not. A time without a zone
/// is UTC, so that every machine reads it alike.
pub fn parse(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim();
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return from_digits(text);
    }
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    let year_first = text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let days: &[&str] = if year_first {
        &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"]
    } else {
        &["%d %B %Y", "%B %d, %Y", "%B %d %Y"]
    };
    let (day, rest) = days.iter().find_map(|day| NaiveDate::parse_and_remainder(text, day).ok())?;
    let clock = rest.trim_start_matches(['T', 't', ' ', ',']);
    if clock.is_empty() {
        return Some(midnight(day));
    }
    let (time, zone) = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"]
        .iter()
        .find_map(|format| NaiveTime::parse_and_remainder(clock, format).ok())?;
    let zone = if zone.is_empty() { "Z" } else { zone };
    format!("{day}T{time}{zone}").parse().ok()
}

/// Unix time, or a date without separators; the length tells which.
fn from_digits(digits: &str) -> Option<DateTime<Utc>> {
    match digits.len() {
        10 => DateTime::from_timestamp(digits.parse().ok()?, 0),
        13 => DateTime::from_timestamp_millis(digits.parse().ok()?),
        8 | 12 | 14 => NaiveDateTime::parse_from_str(&format!("{digits:0<14}"), "%Y%m%d%H%M%S")
            .ok()
            .map(|time| time.and_utc()),
        _ => None,
    }
}
