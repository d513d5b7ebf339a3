//! Lines and their ends.

use std::borrow::Cow;
use std::ops::Range;

/// Each line with its byte range; both include the line end.
pub(crate) fn spans(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        let start = *end;
        *end += line.len();
        Some((start..*end, line))
    })
}

/// The number, from 1, of the line that holds `offset`.
pub(crate) fn number(text: &[u8], offset: usize) -> usize {
    1 + text[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

/// The line end a file uses, going by its first line.
pub(crate) fn ending(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((first, _)) if first.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// `text` with every line ending in `ending`.
pub(crate) fn with_ending<'a>(text: &'a str, ending: &str) -> Cow<'a, str> {
    let unix =
        if text.contains('\r') { text.replace("\r\n", "\n").into() } else { Cow::from(text) };
    if ending == "\n" { unix } else { unix.replace('\n', ending).into() }
}

pub(crate) fn is_blank(line: &str) -> bool {
    line.trim_ascii().is_empty()
}
