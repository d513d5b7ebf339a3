//! Where each page is.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The `page` about a path or an id, such as `/history/plan.md`.
pub(crate) fn of(page: &str, name: &str) -> String {
    format!("/{page}/{}", encoded(name))
}

pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// The page of what this author has written.
pub(crate) fn author(name: &str) -> String {
    with("/author", &[("name", name)])
}

/// A note's page, or an attachment itself.
pub(crate) fn file(path: &str) -> String {
    of(if is_note(path) { "notes" } else { "files" }, path)
}

pub(crate) fn is_note(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(".md")
}

pub(crate) fn is_picture(path: &str) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    ["png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "bmp"].contains(&extension.as_str())
}

/// `address` if it is a page of this site, and else the overview.
pub(crate) fn on_this_site(address: &str) -> &str {
    // To a browser, `//host` and `/\host` are other sites, and blanks in between count for nothing.
    let is_here = address.starts_with('/')
        && !address.starts_with("//")
        && address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_here { address } else { "/" }
}

/// `page` with those of the parameters that are not empty.
pub(crate) fn with(page: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    given.fold(page.to_owned(), |address, (name, value)| {
        let separator = if address.contains('?') { '&' } else { '?' };
        format!("{address}{separator}{name}={}", encoded(value))
    })
}
