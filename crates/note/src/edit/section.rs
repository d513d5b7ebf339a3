//! Adding lines to a note or to one of its sections.

use super::outline::{Outline, Sort};
use super::{EditError, seam, within_limit};
use crate::{Document, line};

/// Adds lines at the end of the note, or after what `section` and its subsections say. A rule or
/// footnotes that end the section stay last.
///
/// The lines join a list or a table only if they are items or rows. Otherwise they are set apart as
/// far as it takes for the text around them to read as before.
///
/// A section is named by its heading, with or without `#`s, in any letter case, or as
/// `Parent > Child`.
pub fn append(text: &str, addition: &str, section: Option<&str>) -> Result<String, EditError> {
    let outline = Outline::of(text);
    let at = match section {
        Some(section) => {
            let content = outline.content(section)?;
            let mut within =
                outline.blocks.iter().filter(|block| content.contains(&block.span.start));
            within
                .rfind(|block| block.sort != Sort::Trailer)
                .map_or(content.start, |last| last.span.end)
        }
        None => match outline.blocks.last() {
            Some(last) if matches!(last.sort, Sort::List | Sort::Table) => last.span.end,
            _ => text.len(),
        },
    };
    add_lines(text, &outline, at, addition)
}

/// Adds lines before the first that `section` has, as [`append`] adds them after the last. Rows go
/// under the head of a table that opens the section.
pub fn insert(text: &str, addition: &str, section: &str) -> Result<String, EditError> {
    let outline = Outline::of(text);
    let content = outline.content(section)?;
    let at = match outline.blocks.iter().find(|block| content.contains(&block.span.start)) {
        Some(first) => {
            let head = Vec::from_iter(text[first.span.clone()].split_inclusive('\n').take(2));
            let is_rows = first.sort == Sort::Table
                && line::spans(addition).all(|(_, row)| seam::is_row_of(head[0], row))
                && seam::is_row_of(head[0], addition);
            first.span.start + if is_rows { head.concat().len() } else { 0 }
        }
        None => content.start,
    };
    add_lines(text, &outline, at, addition)
}

fn add_lines(
    text: &str,
    outline: &Outline,
    at: usize,
    addition: &str,
) -> Result<String, EditError> {
    if addition.is_empty() {
        return Err(EditError::Empty("text to add"));
    }
    let document = Document::split(text);
    let is_mid_line = at > document.bom.len() && !text[..at].ends_with('\n');
    let (earlier, later) =
        outline.blocks.split_at(outline.blocks.partition_point(|block| block.span.start < at));
    let start = earlier.last().map_or(document.body_start().min(at), |block| block.span.start);
    let end = later.first().map_or(text.len(), |block| block.span.end);
    let [above, mut added, below] = [&text[start..at], addition, &text[at..end]].map(as_lines);

    if seam::is_row_for(&above, &added) {
        added = seam::with_rows_ended(&above, &added);
    } else if !seam::is_nested_item_for(&above, &added) {
        added.insert_str(0, &seam::between(&above, &added).ok_or(EditError::LeftOpen)?);
    }
    let is_within_a_table = earlier.last().is_some_and(|block| block.span.end > at);
    if !line::is_blank(&below) && !is_within_a_table {
        added += &seam::between(&(above + &added), &below).ok_or(EditError::LeftOpen)?;
    }
    added.insert_str(0, if is_mid_line { "\n" } else { "" });
    within_limit(
        text,
        [&text[..at], &line::with_ending(&added, line::ending(text)), &text[at..]].concat(),
    )
}

/// `text` with each of its lines ending in LF.
fn as_lines(text: &str) -> String {
    let unix = line::with_ending(text, "\n");
    [&*unix, if unix.is_empty() || unix.ends_with('\n') { "" } else { "\n" }].concat()
}
