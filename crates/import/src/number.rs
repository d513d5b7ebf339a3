//! The numbers of decision records, as file names, titles and people spell them.

use crate::words::is_in;

/// What may stand before a record's number.
pub(crate) const PREFIXES: &str = "adr adrs dr rfc rfd odr madr decision record";

/// Longer numbers are dates.
const MOST_DIGITS: usize = 5;

/// The alias of the record that `reference` numbers, as `7`, `0007` and `adr 7` do.
pub fn record_alias(reference: &str) -> Option<String> {
    split(reference)
        .filter(|(_, rest)| rest.is_empty())
        .map(|(digits, _)| alias(&value(digits).to_string()))
}

pub(crate) fn alias(digits: &str) -> String {
    format!("ADR-{digits}")
}

pub(crate) fn value(digits: &str) -> u32 {
    digits.parse().unwrap_or_default()
}

/// Splits `0007-use-x`, `ADR 7: Use X` or `ODH-ADR-0007 - Use X` into its digits and what follows.
pub(crate) fn split(name: &str) -> Option<(&str, &str)> {
    let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let is_a_date = dated(rest).is_some();
    let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let words = Vec::from_iter(crate::words::words(prefix));
    let is_prefix = match &words[..] {
        [] => true,
        // A project's own code may stand around the word, as long as all of it is one token.
        [.., last] if is_in(PREFIXES, last) => words.len() <= 6,
        _ => prefix
            .rsplit(' ')
            .next()
            .is_some_and(|token| token.to_lowercase().split('-').any(|part| part == "adr")),
    };
    let is_filler = |c: char| c.is_whitespace() || "-–—_.:)]|".contains(c);
    let is_whole = rest.is_empty() || rest.starts_with(is_filler);
    (is_prefix && is_whole && digits.len() <= MOST_DIGITS && !is_a_date)
        .then(|| (digits, rest.trim_start_matches(is_filler)))
}

/// Splits a name that starts with a date, as `2026-03-01-use-x` and `20260301-use-x` do.
pub(crate) fn dated(name: &str) -> Option<(chrono::DateTime<chrono::Utc>, &str)> {
    ["YYYY-MM-DD", "YYYYMMDD"].into_iter().find_map(|form| {
        let (day, rest) = name.split_at_checked(form.len())?;
        let fits = day
            .bytes()
            .zip(form.bytes())
            .all(|(typed, form)| typed.is_ascii_digit() == (form != b'-'));
        Some((
            cairn_note::parse_date(day).filter(|_| fits)?,
            rest.trim_start_matches(['-', '_', ' ']),
        ))
    })
}
