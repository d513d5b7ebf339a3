//! Keeping Markdown cheap to parse.
//!
//! The parser goes through every open list, quote and footnote at each line, and fills each short row
//! of a table up to the table's width. A few kilobytes of either would cost their square.

use std::borrow::Cow;

use crate::limits::{LIST_DEPTH, MISSING_CELLS, QUOTE_DEPTH};

/// The least that one list's items are indented within another's.
const INDENT: usize = 2;

/// `body` with a letter in place of each marker that would open a list or a footnote past
/// [`LIST_DEPTH`], a quote past [`QUOTE_DEPTH`], or a table past [`MISSING_CELLS`]. Every byte keeps
/// its offset, so what a parser finds in one text holds for the other.
pub fn within_nesting_limits(body: &str) -> Cow<'_, str> {
    let (mut text, mut start, mut tables) = (Cow::Borrowed(body), 0, Tables::default());
    let lines = body.split_inclusive('\n').flat_map(|line| line.split_inclusive('\r'));
    for line in lines {
        let mut markers = Vec::from_iter(marker_too_deep(line.as_bytes()).map(|at| start + at));
        // Unless it is only the rest of a CRLF.
        if !(line == "\n" && body[..start].ends_with('\r')) {
            markers.extend(tables.follow(line, start));
        }
        for at in markers {
            text.to_mut().replace_range(at..=at, "x");
        }
        start += line.len();
    }
    text
}

#[derive(Default)]
struct Tables {
    /// Where a dash is in each line since the last blank one that could end a table's head.
    dashes: Vec<usize>,
    /// Of the widest of those.
    columns: usize,
    missing_cells: usize,
}

impl Tables {
    /// Takes the line at `start`, and returns the places of the dashes that must go.
    fn follow(&mut self, line: &str, start: usize) -> Vec<usize> {
        let row = line.trim_start_matches(['>', ' ', '\t']).trim_ascii_end();
        let cells = || {
            let inside = row.strip_prefix('|').unwrap_or(row);
            let inside = inside.strip_suffix('|').unwrap_or(inside);
            1 + inside.matches('|').count() - inside.matches("\\|").count()
        };
        if line.trim_matches([' ', '\t', '\r', '\n']).is_empty() {
            (self.dashes, self.columns) = (Vec::new(), 0);
        }
        let missing = if self.columns > 0 { self.columns.saturating_sub(cells()) } else { 0 };
        self.missing_cells += missing;
        if row.bytes().all(|byte| b"|-: \t".contains(&byte))
            && let Some(dash) = line.find('-')
            && row.contains('|')
        {
            self.dashes.push(start + dash);
            self.columns = self.columns.max(cells());
        }
        let is_over = missing > 0 && self.missing_cells > MISSING_CELLS;
        if is_over { std::mem::take(&mut self.dashes) } else { Vec::new() }
    }
}

fn marker_too_deep(line: &[u8]) -> Option<usize> {
    // Indentation may stand for lists that earlier lines opened.
    let (mut at, mut columns, mut quotes) = (0, 0, 0);
    loop {
        let (length, width) = match &line[at..] {
            [b'>', ..] if quotes == QUOTE_DEPTH => return Some(at),
            [b'>', rest @ ..] => {
                quotes += 1;
                (1 + usize::from(rest.starts_with(b" ")), 0)
            }
            [b' ', ..] => (1, 1),
            [b'\t', ..] => (1, 4),
            rest => match marker_length(rest)? {
                _ if columns >= LIST_DEPTH * INDENT => return Some(at),
                length => (length + usize::from(rest.get(length) == Some(&b' ')), INDENT),
            },
        };
        (at, columns) = (at + length, columns + width);
    }
}

/// Of the list marker or the footnote's label that `text` starts with.
fn marker_length(text: &[u8]) -> Option<usize> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let length = match (digits, &text[digits..]) {
        (0, [b'[', b'^', ..]) => return Some(text.windows(2).position(|pair| pair == b"]:")? + 2),
        (0, [b'-' | b'+' | b'*', ..]) | (1.., [b'.' | b')', ..]) => digits + 1,
        _ => return None,
    };
    text.get(length).is_none_or(u8::is_ascii_whitespace).then_some(length)
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;
    use crate::markdown::DIALECT;

    fn levels(body: &str) -> usize {
        let opens = |event: &Event| {
            matches!(event, Event::Start(Tag::List(_) | Tag::FootnoteDefinition(_)))
        };
        Parser::new_ext(&within_nesting_limits(body), DIALECT).filter(opens).count()
    }

    #[test]
    fn lists_stop_at_the_limit_however_they_are_opened() {
        for marker in ["- ", "1. ", "> * ", "+ 2) "] {
            assert_eq!(levels(&(marker.repeat(500) + "x")), LIST_DEPTH, "{marker}");
        }
        let stairs: String = (0..500).map(|level| "  ".repeat(level) + "- x\n").collect();
        assert_eq!(levels(&stairs), LIST_DEPTH);
        assert!(levels(&("[^a]: ".repeat(500) + "x")) <= LIST_DEPTH);
    }

    #[test]
    fn quotes_stop_at_the_limit() {
        assert_eq!(within_nesting_limits(&">".repeat(500)).find('x'), Some(QUOTE_DEPTH));
    }

    #[test]
    fn tables_stop_where_too_many_cells_are_left_out() {
        for (quote, end) in [("", "\n"), ("> ", "\r\n")] {
            let row = |cells: &str| format!("{quote}{cells}{end}");
            let table =
                [row(&"|a".repeat(101)), row(&"|-".repeat(101)), row("x").repeat(150), end.into()];
            let body = table.concat().repeat(3);
            let text = within_nesting_limits(&body);
            let events = Parser::new_ext(&text, pulldown_cmark::Options::ENABLE_TABLES);
            assert_eq!(
                events.filter(|event| matches!(event, Event::Start(Tag::Table(_)))).count(),
                1
            );
        }
    }

    #[test]
    fn other_text_is_left_as_it_is() {
        let body = [
            "- ".repeat(LIST_DEPTH) + "x",
            "-".repeat(500),
            ">".repeat(QUOTE_DEPTH),
            " ".repeat(500) + "é",
        ];
        assert!(matches!(within_nesting_limits(&body.join("\n")), Cow::Borrowed(_)));
    }
}
