//! Where each page is.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The `page` about a path or an id, such as `/history/plan.md`.
pub(crate) fn of(page: &str, name: &str) -> String {
    format!("/{page}/{}", utf8_percent_encode(name, ESCAPED))
}

/// A note's page, or an attachment itself.
pub(crate) fn file(path: &str) -> String {
    of(if is_note(path) { "notes" } else { "files" }, path)
}

pub(crate) fn is_note(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(".md")
}

/// `page` with those of the parameters that are not empty.
pub(crate) fn with(page: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    given.fold(page.to_owned(), |address, (name, value)| {
        let separator = if address.contains('?') { '&' } else { '?' };
        format!("{address}{separator}{name}={}", utf8_percent_encode(value, ESCAPED))
    })
}
