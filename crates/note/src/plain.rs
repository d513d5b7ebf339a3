//! A note's body as a reader sees it: its words, without the Markdown around them.
//!
//! Marks that change what a text says are kept: `~~struck~~`, `[x]`, and what only looks like
//! markup, such as `Vec<String>` and `__init__.py`.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Parser, Tag, TagEnd};

use crate::markdown::{DIALECT, without_anchor};
use crate::{one_line, within_nesting_limits};

/// The HTML that people write in Markdown. Any other name in angle brackets is a placeholder.
const HTML_TAGS: &str = "a abbr article aside audio b blockquote br center code dd del details div \
    dl dt em figcaption figure font g h1 h2 h3 h4 h5 h6 hr i iframe img ins kbd li mark ol p \
    picture pre s script section small span strong style sub summary sup svg table tbody td tfoot \
    th thead tr u ul video";

/// Stands between the lines of a piece of code, which would mean something else run together.
pub const LINE_END: char = '↵';

/// A heading, a paragraph, a list's item, a table's row or a piece of code, on one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Never empty.
    pub text: String,
    /// From 1 to 6, if it is a heading.
    pub level: Option<u8>,
}

/// What becomes of the address of a link to the web.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addresses {
    /// Only its label is left.
    Dropped,
    /// It follows its label, in brackets.
    Kept,
}

/// The blocks of `body`, in order.
pub fn blocks(body: &str, addresses: Addresses) -> Vec<Block> {
    let body = within_nesting_limits(body);
    let mut reader = Reader::default();
    for (event, span) in Parser::new_ext(&body, DIALECT).into_offset_iter() {
        reader.read(&body, event, span, addresses);
    }
    reader.blocks
}

/// The blocks on one line, with a stop wherever two would run together.
pub fn joined<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> String {
    let (mut line, mut stop) = (String::new(), "");
    for block in blocks {
        line.extend([stop, &block.text]);
        stop = match block.level {
            _ if block.text.ends_with(|c| ".,:;!?…。".contains(c)) => " ",
            Some(_) => ": ",
            None => "; ",
        };
    }
    line
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    /// Of the block in hand.
    text: String,
    /// What to write at the end of each open link.
    after_links: Vec<String>,
}

impl Reader {
    fn read(&mut self, body: &str, event: Event, span: Range<usize>, addresses: Addresses) {
        match event {
            // As in `C:\Users\ana\.ssh`, where Markdown takes the backslash for an escape.
            Event::Text(text)
                if text.starts_with('.')
                    && self.text.ends_with(char::is_alphabetic)
                    && body[..span.start].ends_with('\\') =>
            {
                self.text.extend(["\\", &text]);
            }
            Event::Text(text) | Event::Code(text) | Event::Html(text) => self.text += &text,
            Event::InlineHtml(html) => self.text += &without_tags(&html),
            Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => self.mark(body, span, 1),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.mark(body, span, 2),
            Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                let is_kept = addresses == Addresses::Kept
                    && link_type != LinkType::Autolink
                    && dest_url.contains("://");
                self.after_links.push(if is_kept { format!(" ({dest_url})") } else { "".into() });
            }
            Event::End(TagEnd::Link) => self.text.extend(self.after_links.pop()),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            Event::End(TagEnd::Heading(level)) => {
                self.text = without_anchor(&self.text).into();
                self.close(Some(level as u8));
            }
            Event::End(TagEnd::CodeBlock) => {
                let lines = self.text.lines().filter(|line| !line.trim().is_empty());
                self.text = lines.collect::<Vec<_>>().join(&format!(" {LINE_END} "));
                self.close(None);
            }
            Event::End(TagEnd::HtmlBlock) => {
                self.text = without_tags(&self.text);
                self.close(None);
            }
            Event::Start(_) | Event::End(_) => self.close_prose(),
            _ => {}
        }
    }

    /// Puts back the `width` marks of an emphasis that is more likely a name, a product or a glob.
    fn mark(&mut self, body: &str, span: Range<usize>, width: usize) {
        let (before, marked, after) = (&body[..span.start], &body[span.clone()], &body[span.end..]);
        let is_dunder = marked.starts_with("__") && !marked.contains(char::is_whitespace);
        let is_within_a_word = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
            && after.starts_with(|c: char| c.is_ascii_alphanumeric() || "/.".contains(c));
        let inner = marked.trim_matches('*');
        let is_glob = inner.starts_with('.')
            && !inner.starts_with("..")
            && after.starts_with(['.', '/', '*'])
            || inner.ends_with('/');
        if is_dunder || is_within_a_word || is_glob {
            self.text += marked.get(..width).unwrap_or_default();
        }
    }

    /// The dialect has no tables, so their rows arrive as the lines of a paragraph.
    fn close_prose(&mut self) {
        let text = std::mem::take(&mut self.text);
        let is_rule = |line: &str| {
            line.contains(['|', '+'])
                && line.contains(['-', '='])
                && line.chars().all(|c| "|+-=: ".contains(c))
        };
        let is_table = text.lines().any(is_rule);
        for line in text.lines().filter(|line| !is_rule(line) && !line.starts_with(":::")) {
            if is_table {
                self.text = cells(line).join(", ");
                self.close(None);
            } else {
                self.text.extend([without_callout_mark(line), " "]);
            }
        }
        self.close(None);
    }

    fn close(&mut self, level: Option<u8>) {
        let text = one_line(&std::mem::take(&mut self.text));
        self.blocks.extend((!text.is_empty()).then_some(Block { text, level }));
    }
}

/// An empty cell gets a dash, or the next would seem to stand in its column.
fn cells(row: &str) -> Vec<String> {
    let row = row.trim().replace("\\|", "¦");
    let cells = row.strip_prefix('|').unwrap_or(&row).trim_end_matches(['|', ' ']).split('|');
    let shown = |cell: &str| {
        if cell.trim().is_empty() { "–".into() } else { cell.trim().replace('¦', "|") }
    };
    cells.map(shown).collect()
}

/// `[!tip] Title` as `Title`.
fn without_callout_mark(line: &str) -> &str {
    let rest = line.strip_prefix("[!").and_then(|rest| rest.split_once(']'));
    rest.map_or(line, |(_, title)| title.trim_start_matches(['+', '-']))
}

/// The text of some HTML, without its tags, comments, scripts and styles.
fn without_tags(html: &str) -> String {
    // Once an end is missing from the rest, it is not looked for again.
    let (mut text, mut rest, mut missing) = (String::new(), html, Vec::new());
    while let Some((before, after)) = rest.split_once('<') {
        text += before;
        let (stand_in, end) =
            markup(after).filter(|(_, end)| !missing.contains(end)).unwrap_or(("<", ""));
        let past = after.split_once(end).map(|(_, past)| (stand_in, past));
        missing.extend(past.is_none().then_some(end));
        let (stand_in, past) = past.unwrap_or(("<", after));
        text += stand_in;
        rest = past;
    }
    text + rest
}

/// If `after` a `<` comes markup: what takes its place, and what ends it.
fn markup(after: &str) -> Option<(&'static str, &'static str)> {
    if after.starts_with("!--") {
        return Some((" ", "-->"));
    }
    let (is_closing, tag) =
        (after.starts_with('/'), after.split(['<', '>']).next()?.trim_matches('/'));
    let (name, attributes) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
    // `<a number>` is a placeholder.
    let has_attributes = ["", "open"].contains(&attributes.trim()) || attributes.contains('=');
    (has_attributes && HTML_TAGS.split(' ').any(|known| known == name)).then_some(match name {
        "script" if !is_closing => (" ", "</script>"),
        "style" if !is_closing => (" ", "</style>"),
        "del" | "s" => ("~~", ">"),
        "sup" if !is_closing => ("^", ">"),
        _ => (" ", ">"),
    })
}
