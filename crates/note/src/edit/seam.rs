//! What must stand between two pieces of Markdown for each to read as it does alone.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::markdown::DIALECT;
use crate::{line, within_nesting_limits};

/// Without tables, a `---` under one would turn its rows into a heading.
pub(super) const WITH_TABLES: Options = DIALECT.union(Options::ENABLE_TABLES);

/// Ends a list or a footnote, which would take in indented text even after a blank line.
const DIVIDER: &str = "\n<!-- -->\n\n";

/// A step in the structure of some Markdown, whatever its words.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Open(TagEnd),
    Close,
    /// A rule, or a further line of a paragraph, of code or of HTML.
    Line,
}

/// The least that keeps `below` from running into `above`. Items may still join a list.
/// Both are whole lines. `None` if `above` leaves something open that cannot be closed.
pub(super) fn between(above: &str, below: &str) -> Option<String> {
    let (upper, lower) = (shape(above), shape(below));
    let closer = closer(above).unwrap_or_default();
    let closed = if closer.is_empty() { upper } else { shape(&[above, &closer].concat()) };
    ["", "\n", DIVIDER].into_iter().find_map(|gap| {
        let apart = [&closed[..], &shape(gap), &lower].concat();
        (shape(&[above, &closer, gap, below].concat()) == apart).then(|| [&closer, gap].concat())
    })
}

/// Whether `addition` starts with an item that is indented to go under the last item of `above`.
pub(super) fn is_nested_item_for(above: &str, addition: &str) -> bool {
    let items =
        |text: &str| shape(text).iter().filter(|mark| **mark == Mark::Open(TagEnd::Item)).count();
    let first = first_line(addition);
    first.starts_with([' ', '\t']) && {
        let before = items(above);
        before > 0 && items(&[above, first].concat()) == before + 1
    }
}

/// Whether `addition` starts with a row of the table that `above` is.
pub(super) fn is_row_for(above: &str, addition: &str) -> bool {
    is_row_of(first_line(above), addition)
        && shape(above).first() == Some(&Mark::Open(TagEnd::Table))
        && shape(&[above, first_line(addition)].concat()).last_chunk() == Some(&[Mark::Close; 3])
}

/// `addition` with a blank line after its rows for `table`, if other text follows them.
pub(super) fn with_rows_ended(table: &str, addition: &str) -> String {
    let other = line::spans(addition).find(|(_, row)| !is_row_of(first_line(table), row));
    match other.filter(|(_, row)| !line::is_blank(row)) {
        Some((span, _)) => [&addition[..span.start], "\n", &addition[span.start..]].concat(),
        None => addition.into(),
    }
}

fn first_line(text: &str) -> &str {
    text.split_inclusive('\n').next().unwrap_or_default()
}

/// Whether `text` starts with a row for the table with this `head`, and not with a table of its
/// own. To Markdown any line under a table is a row, so this goes by its pipes.
pub(super) fn is_row_of(head: &str, text: &str) -> bool {
    let pipes = |line: &str| line.matches('|').count() - line.matches("\\|").count();
    let first = text.lines().next().unwrap_or_default().trim_start();
    let has_its_pipes = match head.trim_start().starts_with('|') {
        true => first.starts_with('|'),
        false => pipes(first) > 0 && pipes(first) == pipes(head),
    };
    has_its_pipes && shape(text).first() == Some(&Mark::Open(TagEnd::Paragraph))
}

/// The line that ends the code or the comment which `text` leaves open.
fn closer(text: &str) -> Option<String> {
    if !(text.contains("```") || text.contains("~~~") || text.contains("<!--")) {
        return None;
    }
    // What is still open would take in this paragraph.
    let followed = format!("{}\nx\n", within_nesting_limits(text));
    let mut events = Parser::new_ext(&followed, WITH_TABLES).into_offset_iter();
    let (event, span) =
        events.find(|(_, span)| span.start < text.len() && span.end == followed.len())?;
    let opening = followed[span].trim_start();
    match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
            let mark = opening.chars().next()?;
            Some(opening.chars().take_while(|c| *c == mark).chain(['\n']).collect())
        }
        Event::Start(Tag::HtmlBlock) if opening.starts_with("<!--") => Some("-->\n".into()),
        _ => None,
    }
}

/// Where one list ends and the next begins is left out, as is whether their items are spaced.
fn shape(text: &str) -> Vec<Mark> {
    let (mut marks, mut open) = (Vec::new(), Vec::new());
    let is_shown = |tag: TagEnd, within: &[TagEnd]| match tag {
        TagEnd::Paragraph => within.last() != Some(&TagEnd::Item),
        TagEnd::Heading(_) | TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock => true,
        TagEnd::Item | TagEnd::FootnoteDefinition => true,
        TagEnd::Table | TagEnd::TableRow | TagEnd::TableCell => true,
        _ => false,
    };
    for event in Parser::new_ext(&within_nesting_limits(text), WITH_TABLES) {
        match event {
            Event::Start(tag) => {
                marks.extend(is_shown(tag.to_end(), &open).then_some(Mark::Open(tag.to_end())));
                open.push(tag.to_end());
            }
            Event::End(tag) => {
                open.pop();
                marks.extend(is_shown(tag, &open).then_some(Mark::Close));
            }
            Event::Text(code) if open.last() == Some(&TagEnd::CodeBlock) => {
                marks.extend(code.lines().filter(|line| !line::is_blank(line)).map(|_| Mark::Line));
            }
            Event::Html(html) if line::is_blank(&html) => {}
            Event::Rule | Event::SoftBreak | Event::HardBreak | Event::Html(_) => {
                marks.push(Mark::Line)
            }
            _ => {}
        }
    }
    marks
}
