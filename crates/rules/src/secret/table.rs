//! Markdown tables whose header makes a label for a whole column.

use std::ops::Range;

use bstr::ByteSlice;

use super::label::{Kind, Label};
use super::value::{self, Accept};
use super::walk::names_a_fact;

/// A longer cell is a sentence, and names no column.
const LONGEST_HEADING: usize = 40;

/// The credentials in the columns that one of `labels` heads.
pub(super) fn values(text: &[u8], labels: &[Label]) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    if labels.is_empty() || !text.contains(&b'|') {
        return values;
    }
    let (mut previous, mut columns) = (0..0, Vec::new());
    for line in split(text, 0..text.len(), b'\n') {
        let row = &text[line.clone()];
        if !row.contains(&b'|') {
            columns.clear();
        } else if row.contains(&b'-') && row.find_not_byteset(b"|-:> \t\r").is_none() {
            columns = cells(text, previous).map(|cell| heading(text, cell, labels)).collect();
        } else {
            for (accept, cell) in columns.iter().zip(cells(text, line.clone())) {
                values.extend(accept.and_then(|accept| in_cell(text, cell, accept)));
            }
        }
        previous = line;
    }
    values
}

/// What the column under `cell` accepts, if it holds credentials.
fn heading(text: &[u8], cell: Range<usize>, labels: &[Label]) -> Option<Accept> {
    let label = labels[..labels.partition_point(|label| label.word.end <= cell.end)].last()?;
    let is_heading = label.word.start >= cell.start
        && label.kind != Kind::Harmless
        && text[cell.clone()].trim().len() <= LONGEST_HEADING
        && !names_a_fact(&text[label.word.end..cell.end]);
    is_heading.then(|| label.kind.accepts())
}

fn in_cell(text: &[u8], cell: Range<usize>, accept: Accept) -> Option<Range<usize>> {
    let content = &text[cell.clone()];
    let mut start = content.find_not_byteset(b" \t*_=`\"'")?;
    if content[start..].starts_with(b"<code>") {
        start += "<code>".len();
    }
    value::at(&text[..cell.end], cell.start + start, accept)
}

/// A row may leave out its first `|`, or stand in a quotation or a list item.
fn cells(text: &[u8], line: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let margin = text[line.clone()].find_not_byteset(b" \t>-").unwrap_or(0);
    let has_edge = text.get(line.start + margin) == Some(&b'|');
    split(text, line, b'|').skip(usize::from(has_edge))
}

/// The parts of `text[range]` between the separators. An escaped `|` separates nothing.
fn split(text: &[u8], range: Range<usize>, separator: u8) -> impl Iterator<Item = Range<usize>> {
    let ends = range.clone().filter(move |at| {
        text[*at] == separator && (separator != b'|' || !text[..*at].ends_with(b"\\"))
    });
    ends.chain([range.end]).scan(range.start, |start, end| {
        let part = *start..end;
        *start = end + 1;
        Some(part)
    })
}
