//! Replacing one passage of a note.

use unicode_normalization::UnicodeNormalization;

use super::{Candidates, EditError, within_limit};
use crate::spelling::excerpt;
use crate::{Document, fold, line, one_line};

/// Replaces the one occurrence of `old`, in the header or the body.
///
/// Line ends match whichever the file uses, and accents match whether or not they are composed.
pub fn replace(text: &str, old: &str, new: &str) -> Result<String, EditError> {
    if old.is_empty() {
        return Err(EditError::Empty("text to replace"));
    }
    let unix = line::with_ending(text, "\n");
    let old = line::with_ending(old, "\n");
    let spellings = [old.to_string(), old.nfc().collect(), old.nfd().collect()];
    let found = spellings.iter().find_map(|old| Some((old, unix.find(old.as_str())?)));
    let Some((old, start)) = found else {
        return Err(EditError::NoText(excerpt(&old), near_misses(&unix, &old)));
    };
    // Occurrences may overlap: "aa" is in "aaa" twice.
    let following = |&at: &usize| {
        let from = unix.ceil_char_boundary(at + 1);
        unix[from..].find(old.as_str()).map(|found| from + found)
    };
    if following(&start).is_some() {
        let places = std::iter::successors(Some(start), following).map(|at| {
            let line_start = unix[..at].rfind('\n').map_or(0, |end| end + 1);
            let line = unix[line_start..].lines().next().unwrap_or_default();
            (line::number(unix.as_bytes(), at), excerpt(line))
        });
        return Err(EditError::AmbiguousText(excerpt(old), Candidates::new(places)));
    }
    let (before, after) = (stored_offset(text, start), stored_offset(text, start + old.len()));
    let edited = [&text[..before], &line::with_ending(new, line::ending(text)), &text[after..]];
    let edited = within_limit(text, edited.concat())?;
    match Document::split(&edited).fields() {
        Err(problem) if Document::split(text).fields().is_ok() => {
            Err(EditError::BreaksHeader(problem))
        }
        _ => Ok(edited),
    }
}

/// Turns an offset that counts CRLF as one byte into an offset in `text`.
fn stored_offset(text: &str, offset: usize) -> usize {
    let line_ends = text.match_indices("\r\n").enumerate();
    offset + line_ends.take_while(|(earlier, (at, _))| at - earlier < offset).count()
}

/// The lines that hold the first line of `old`, but for letter case and spacing.
fn near_misses(text: &str, old: &str) -> Candidates {
    let loosely = |line: &str| fold(&one_line(line));
    let wanted = old.lines().map(loosely).find(|line| !line.is_empty());
    let is_near = |line: &str| {
        let line = loosely(line);
        wanted.as_ref().is_some_and(|wanted| line.len() >= wanted.len() && line.contains(wanted))
    };
    let lines = (1..).zip(text.lines());
    Candidates::new(lines.filter(|(_, line)| is_near(line)).map(|(n, line)| (n, excerpt(line))))
}
