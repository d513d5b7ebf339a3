//! Dates as people and their tools write them.

use chrono::{DateTime, Month, NaiveDate, NaiveDateTime, NaiveTime, Utc, Weekday};

/// The words that a date may have beside its month and its weekday.
const FILLERS: [&str; 14] =
    ["st", "nd", "rd", "th", "of", "the", "at", "t", "年", "月", "日", "년", "월", "일"];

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

/// Reads the spellings that have one meaning, which `25/12/2024` has and `03/04/2024` has not. A time
/// without a zone is UTC, so that every machine reads it alike.
pub fn parse(text: &str) -> Option<DateTime<Utc>> {
    // A daily note's name is a date, and is often linked.
    let text = text.trim().trim_matches(['[', ']']);
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return from_digits(text);
    }
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    let Some(colon) = text.find(':') else { return Some(midnight(day(text)?)) };
    let (before, clock) =
        text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (time, zone) = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"]
        .iter()
        .find_map(|format| NaiveTime::parse_and_remainder(clock, format).ok())?;
    // As in JavaScript's `GMT+0100 (Central European Time)`.
    let zone =
        zone.split('(').map(|part| part.trim_matches([' ', ')'])).find(|part| !part.is_empty());
    let zone = zone.unwrap_or_default().trim_start_matches("GMT").trim_start_matches("UTC");
    format!("{}T{time}{}", day(before)?, if zone.is_empty() { "Z" } else { zone }).parse().ok()
}

/// The one day that a year, a month and a day of the month can mean, in whatever order they stand.
fn day(text: &str) -> Option<NaiveDate> {
    let runs =
        |is_part: fn(char) -> bool| text.split(move |c| !is_part(c)).filter(|run| !run.is_empty());
    let is_filler =
        |word: &str| FILLERS.contains(&&*word.to_lowercase()) || word.parse::<Weekday>().is_ok();
    let words = Vec::from_iter(runs(char::is_alphabetic).filter(|word| !is_filler(word)).take(2));
    let numbers = Vec::from_iter(runs(|c| c.is_ascii_digit()).take(4));
    let month = match words[..] {
        [] => None,
        [name] if name.eq_ignore_ascii_case("sept") => Some("9".into()),
        [name] => Some(name.parse::<Month>().ok()?.number_from_month().to_string()),
        _ => return None,
    };
    let readings = match (month.as_deref(), &numbers[..]) {
        (Some(month), &[a, b]) => vec![[a, month, b], [b, month, a]],
        (None, &[a, b, c]) => vec![[a, b, c], [c, b, a], [c, a, b]],
        _ => return None,
    };
    let read = |[year, month, day]: [&str; 3]| {
        let century = match year.len() {
            4 => 0,
            // POSIX draws the line here.
            2 if year >= "69" => 1900,
            2 => 2000,
            _ => return None,
        };
        NaiveDate::from_ymd_opt(
            century + year.parse::<i32>().ok()?,
            month.parse().ok()?,
            day.parse().ok()?,
        )
    };
    let mut days = readings.into_iter().filter_map(read);
    days.next().filter(|first| days.all(|other| other == *first))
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
