//! The blocks of a guide, and which of them belong together.

use std::iter::Peekable;
use std::ops::Range;

use cairn_note::within_nesting_limits;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::elements::lone_tag;
use crate::words::{DIALECT, words};

/// Each item repeats what leads in to it. A list after more than this stays one note with it.
pub(crate) const LONGEST_LEAD_BYTES: usize = 600;

/// A paragraph in bold with more words than this is a statement, and not a label for what follows.
pub(crate) const LABEL_WORDS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sort {
    Heading(u8),
    Paragraph,
    /// Of a list whose order does not matter.
    Item,
    /// Code, a table, a quotation or numbered steps, which belong to the text before them.
    Detail,
    Rule,
}

pub(crate) struct Block {
    pub(crate) sort: Sort,
    pub(crate) span: Range<usize>,
}

/// Those that are still to come.
pub(crate) type Blocks<'b> = Peekable<std::slice::Iter<'b, Block>>;

impl Block {
    fn is_a_detail(&self, body: &str) -> bool {
        self.sort == Sort::Detail && lone_tag(&body[self.span.clone()]).is_none()
    }
}

/// The blocks of `body`, and how many comments stand between them.
pub(crate) fn blocks(body: &str) -> (Vec<Block>, usize) {
    let (mut blocks, mut comments, mut open) = (Vec::new(), 0, Vec::new());
    let shallow = within_nesting_limits(body);
    for (event, mut span) in
        Parser::new_ext(&shallow, DIALECT | Options::ENABLE_TABLES).into_offset_iter()
    {
        let typed = body[span.clone()].trim();
        let sort = match (&event, &open[..]) {
            // A rule right under a paragraph makes a heading of it, which was hardly meant.
            (Event::Start(Tag::Heading { .. }), [])
                if !typed.starts_with('#') && words(typed).count() > 2 * LABEL_WORDS =>
            {
                span.end = span.start + body[span.clone()].trim_end().rfind('\n').unwrap_or(0);
                Some(Sort::Paragraph)
            }
            (Event::Start(Tag::Heading { level, .. }), []) => Some(Sort::Heading(*level as u8)),
            (Event::Start(Tag::Paragraph), [])
                if lone_tag(typed).is_none() || typed.contains("://") =>
            {
                Some(Sort::Paragraph)
            }
            (Event::Start(Tag::Item), [Tag::List(None)]) => Some(Sort::Item),
            (Event::Start(Tag::List(None)), []) => None,
            (Event::Start(Tag::HtmlBlock), [])
                if typed.starts_with("<!--") && typed.find("-->") == Some(typed.len() - 3) =>
            {
                comments += 1;
                None
            }
            (Event::Start(_), []) => Some(Sort::Detail),
            (Event::Rule, []) => Some(Sort::Rule),
            _ => None,
        };
        // Indented code starts after its indentation.
        let start = body[..span.start].trim_end_matches([' ', '\t']).len();
        blocks.extend(sort.map(|sort| Block { sort, span: start..span.end }));
        match event {
            Event::Start(tag) => open.push(tag),
            Event::End(_) => _ = open.pop(),
            _ => {}
        }
    }
    (blocks, comments)
}

/// A list's `item`, and the code, tables and the like that follow it.
pub(crate) fn with_details(mut item: String, body: &str, rest: &mut Blocks) -> String {
    while let Some(detail) = rest.next_if(|next| next.is_a_detail(body)) {
        item.extend(["\n\n", body[detail.span.clone()].trim_end()]);
    }
    item
}

/// The block at `first` with all that belongs to it, and the last paragraph of that.
pub(crate) fn passage<'b>(
    body: &'b str,
    first: &Range<usize>,
    rest: &mut Blocks,
) -> (&'b str, &'b str) {
    let mut text = body[first.clone()].trim_end();
    let mut prose = text;
    while let Some(next) = rest.next_if(|next| match next.sort {
        Sort::Detail => next.is_a_detail(body),
        Sort::Paragraph => is_open_ended(text) && !is_label(&body[next.span.clone()]),
        Sort::Item => {
            text.len() > LONGEST_LEAD_BYTES
                && (is_open_ended(text) || text.lines().last().is_some_and(is_item))
        }
        Sort::Heading(_) | Sort::Rule => false,
    }) {
        text = body[first.start..next.span.end].trim_end();
        if next.sort == Sort::Paragraph {
            prose = body[next.span.clone()].trim_end();
        }
    }
    (text, prose)
}

pub(crate) fn is_at_an_item(rest: &mut Blocks) -> bool {
    rest.peek().is_some_and(|next| next.sort == Sort::Item)
}

pub(crate) fn is_open_ended(text: &str) -> bool {
    text.trim_end_matches(['*', '_', ' ']).ends_with([':', '：'])
}

fn is_item(line: &str) -> bool {
    line.starts_with(['-', '*', '+', ' ', '\t'])
}

/// Whether a paragraph is a few words in bold or italics, as people write a small heading.
pub(crate) fn is_label(paragraph: &str) -> bool {
    let text =
        paragraph.trim_start_matches(|c: char| !c.is_ascii()).trim().trim_end_matches([':', '：']);
    let inner = text.trim_matches(['*', '_']);
    text.starts_with(['*', '_'])
        && text.ends_with(['*', '_'])
        && !inner.contains("**")
        && !inner.contains(['\n', '['])
        && !inner.ends_with(['.', '!'])
        && words(inner).count() <= LABEL_WORDS
}

/// A list item without its bullet.
pub(crate) fn unindented(item: &str) -> String {
    let text = item.trim_start().get(1..).unwrap_or_default().trim_start_matches([' ', '\t']);
    let indent = " ".repeat(item.len() - text.len());
    let lines = text
        .lines()
        .map(|line| line.strip_prefix(&indent).or(line.strip_prefix('\t')).unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}
