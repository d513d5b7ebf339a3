//! A note's body as a reader sees it: its words, without the Markdown around them.
//!
//! Marks that change what a text says are kept: `~~struck~~`, `[x]`, and what only looks like
//! markup, such as `Vec<String>` and `__init__.py`.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::markdown::DIALECT;
use crate::{one_line, within_nesting_limits};

/// The HTML that people write in Markdown. Any other name in angle brackets is a placeholder.
const HTML_TAGS: &str = "a abbr article aside audio b blockquote br center code dd del details div \
    dl dt em figcaption figure font g h1 h2 h3 h4 h5 h6 hr i iframe img ins kbd li mark ol p \
    picture pre s script section small span strong style sub summary sup svg table tbody td tfoot \
    th thead tr u ul video";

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
    let options = DIALECT | Options::ENABLE_HEADING_ATTRIBUTES;
    for (event, span) in Parser::new_ext(&body, options).into_offset_iter() {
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
            Event::End(TagEnd::Heading(level)) => self.close(Some(level as u8)),
            Event::End(TagEnd::CodeBlock) => self.close(None),
            Event::End(TagEnd::HtmlBlock) => {
                self.text = without_tags(&self.text);
                self.close(None);
            }
            Event::Start(_) | Event::End(_) => self.close_prose(),
            _ => {}
        }
    }

    /// Puts back the `width` marks of an emphasis that is more likely a name or a product.
    fn mark(&mut self, body: &str, span: Range<usize>, width: usize) {
        let (before, marked, after) = (&body[..span.start], &body[span.clone()], &body[span.end..]);
        let is_dunder = marked.starts_with("__") && !marked.contains(char::is_whitespace);
        let is_within_a_word = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
            && after.starts_with(|c: char| c.is_ascii_alphanumeric() || "/.".contains(c));
        if is_dunder || is_within_a_word {
            self.text += marked.get(..width).unwrap_or_default();
        }
    }

    /// The dialect has no tables, so their rows arrive as the lines of a paragraph.
    fn close_prose(&mut self) {
        let text = std::mem::take(&mut self.text);
        let is_rule = |line: &str| {
            line.contains('|') && line.contains('-') && line.chars().all(|c| "|-: ".contains(c))
        };
        let is_table = text.lines().any(is_rule);
        for line in text.lines().filter(|line| !is_rule(line)) {
            if is_table {
                let cells = line.split('|').map(str::trim).filter(|cell| !cell.is_empty());
                self.text = cells.collect::<Vec<_>>().join(", ");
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

/// `[!tip] Title` as `Title`.
fn without_callout_mark(line: &str) -> &str {
    let rest = line.strip_prefix("[!").and_then(|rest| rest.split_once(']'));
    rest.map_or(line, |(_, title)| title.trim_start_matches(['+', '-']))
}

/// The text of some HTML, without its tags, comments, scripts and styles.
fn without_tags(html: &str) -> String {
    let (mut text, mut rest) = (String::new(), html);
    while let Some((before, tag)) = rest.split_once('<') {
        text += before;
        let name = tag.trim_start_matches('/').split([' ', '\t', '\r', '\n', '/', '>', '<']).next();
        let end = match name.unwrap_or_default() {
            _ if tag.starts_with("!--") => "-->",
            "script" if !tag.starts_with('/') => "</script>",
            "style" if !tag.starts_with('/') => "</style>",
            name if HTML_TAGS.split(' ').any(|known| known == name) => ">",
            _ => "",
        };
        text.push(if end.is_empty() { '<' } else { ' ' });
        rest = tag.split_once(end).map_or("", |(_, after)| after);
    }
    text + rest
}
