//! Splitting a file such as `AGENTS.md` into its items and paragraphs, each with all that governs it.

use std::ops::Range;

use cairn_note::limits::TITLE_CHARS;
use cairn_note::{within_nesting_limits, without_anchor};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::elements::{lone_tag, set_apart};
use crate::item::Item;
use crate::words::{DIALECT, cut, is_in, sentences, title_part, visible, words};

/// Each item repeats what leads in to it. A list after more than this stays one note with it.
const LONGEST_LEAD_BYTES: usize = 600;

/// A paragraph in bold with more words than this is a statement, and not a label for what follows.
const LABEL_WORDS: usize = 8;

/// How many headings and elements may be open. Each fact goes through them all.
const DEEPEST: usize = 32;

/// A label stands below every heading.
const LABEL_LEVEL: u8 = 7;

/// The words with which a file's top heading says only what sort of file it is.
const OF_THE_FILE: &str = "a agent agents ai and assistant auto claude code coding context contributing conventions \
    copilot cursor cursorrules dev developer development file for gemini guidance guide guidelines index instructions \
    md memories memory notes project repo repository rules the this";

/// The words that turn the meaning of whatever stands under them.
const TURNING: &str = "anti antipatterns avoid bad banned deprecated disallowed don dont forbidden \
    legacy mistakes never no not obsolete only outdated pitfalls prohibited rejected wrong";

/// The words with which a sentence points to the list after it.
const POINTING: &str = "below following follows these";

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Heading(u8),
    Paragraph,
    /// Of a list whose order does not matter.
    Item,
    /// Code, a table, a quotation or numbered steps, which belong to the text before them.
    Detail,
    Rule,
}

struct Block {
    sort: Sort,
    span: Range<usize>,
}

/// A heading, a label or an element such as `<never>`, which governs all that follows within it.
struct Frame {
    /// 0 for an element, which only its end tag closes.
    level: u8,
    words: String,
    has_content: bool,
}

/// The paragraph that leads in to a list.
struct Lead {
    markdown: String,
    /// Empty if the items can be told without it.
    words: String,
}

struct Splitter<'a> {
    file: &'a str,
    /// The heading of the whole file, if it says something and is not among the frames.
    subject: Option<String>,
    frames: Vec<Frame>,
    lead: Option<Lead>,
    facts: Facts,
}

/// The facts of a file, and what it has besides.
#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) items: Vec<Item>,
    pub(crate) comments: usize,
    /// Those of one word that have nothing under them.
    pub(crate) empty_headings: Vec<String>,
}

/// Splits the body of `file`.
pub(crate) fn split(file: &str, body: &str) -> Facts {
    let body = &set_apart(body);
    let (blocks, comments) = blocks(body);
    let facts = Facts { comments, ..Facts::default() };
    let mut splitter = Splitter { file, subject: None, frames: Vec::new(), lead: None, facts };
    let mut blocks = splitter.past_the_top_heading(body, &blocks).iter().peekable();
    let mut last = None;
    while let Some(Block { sort, span }) = blocks.next() {
        let previous = last.replace(*sort);
        let mut text = body[span.clone()].trim_end();
        let is_open_ended =
            |text: &str| text.trim_end_matches(['*', '_', ' ']).ends_with([':', '：']);
        match sort {
            Sort::Heading(level) => splitter.open(*level, without_anchor(&visible(text)).into()),
            Sort::Rule => splitter.close(LABEL_LEVEL),
            Sort::Detail if let Some(tag) = lone_tag(text) => splitter.follow_tag(tag),
            Sort::Paragraph
                if let Some(level) = splitter.level_above(blocks.peek().copied())
                    && (is_label(text) || is_open_ended(text)) =>
            {
                let words = Lead::of(text, text, true).words;
                if words != visible(text) {
                    splitter.add(text);
                }
                splitter.close(LABEL_LEVEL);
                splitter.frames.push(Frame { level, words, has_content: false });
            }
            Sort::Paragraph if is_label(text) => splitter.open(LABEL_LEVEL, visible(text)),
            Sort::Item => {
                let mut item = unindented(text);
                let is_detail = |next: &&Block| {
                    next.sort == Sort::Detail && lone_tag(&body[next.span.clone()]).is_none()
                };
                while let Some(detail) = blocks.next_if(is_detail) {
                    item = format!("{item}\n\n{}", body[detail.span.clone()].trim_end());
                }
                splitter.add(&item);
            }
            Sort::Paragraph | Sort::Detail => {
                let is_an_aside = !is_open_ended(text)
                    && blocks.peek().is_some_and(|next| next.sort == Sort::Item);
                splitter.start_paragraph(text, previous == Some(Sort::Item) && !is_an_aside);
                let mut prose = text;
                while let Some(next) = blocks.next_if(|next| match next.sort {
                    Sort::Detail => lone_tag(&body[next.span.clone()]).is_none(),
                    Sort::Paragraph => is_open_ended(text) && !is_label(&body[next.span.clone()]),
                    Sort::Item => {
                        text.len() > LONGEST_LEAD_BYTES
                            && (is_open_ended(text) || text.lines().last().is_some_and(is_item))
                    }
                    Sort::Heading(_) | Sort::Rule => false,
                }) {
                    text = body[span.start..next.span.end].trim_end();
                    if next.sort == Sort::Paragraph {
                        prose = &body[next.span.clone()];
                    }
                }
                let leads_in = blocks.peek().is_some_and(|next| next.sort == Sort::Item);
                if !(leads_in && is_open_ended(text)) {
                    splitter.add(text);
                }
                splitter.lead =
                    leads_in.then(|| Lead::of(text, prose, is_open_ended(prose.trim_end())));
            }
        }
    }
    splitter.close(0);
    splitter.facts
}

impl Splitter<'_> {
    /// The top heading would be in every title, so it is there only if the rest may hang on it.
    fn past_the_top_heading<'b>(&mut self, body: &str, blocks: &'b [Block]) -> &'b [Block] {
        let Some((top @ Block { sort: Sort::Heading(1), .. }, rest)) = blocks.split_first() else {
            return blocks;
        };
        let heading = visible(&body[top.span.clone()]);
        let says_little = words(&heading).all(|word| is_in(OF_THE_FILE, &word));
        let has_sections = rest.iter().any(|block| matches!(block.sort, Sort::Heading(_)));
        let has_rivals = rest.iter().any(|block| block.sort == Sort::Heading(1));
        if rest.is_empty() || says_little {
            rest
        } else if has_sections && !has_rivals && !has_any(&heading, TURNING) {
            self.subject = Some(heading);
            rest
        } else {
            blocks
        }
    }

    /// The level at which words govern the `next` block and its like, if that is a deeper heading.
    fn level_above(&self, next: Option<&Block>) -> Option<u8> {
        let Sort::Heading(next) = next?.sort else { return None };
        let own = self.frames.iter().rfind(|frame| frame.level < LABEL_LEVEL);
        (next > own.map_or(0, |frame| frame.level).max(1)).then_some(next - 1)
    }

    fn open(&mut self, level: u8, words: String) {
        self.close(level);
        self.frames.push(Frame { level, words, has_content: false });
    }

    /// Ends the headings and labels at `level` or below, down to the nearest element.
    fn close(&mut self, level: u8) {
        self.lead = None;
        while self.frames.last().is_some_and(|frame| frame.level >= level) {
            self.end_frame();
        }
    }

    /// A label has no end of its own. It reaches to the end of its list, or to the next words in bold.
    fn start_paragraph(&mut self, text: &str, ends_a_list: bool) {
        self.lead = None;
        let is_apart = ends_a_list || text.starts_with("**");
        if is_apart && self.frames.last().is_some_and(|frame| frame.has_content) {
            self.close(LABEL_LEVEL);
        }
    }

    /// A heading with nothing under it may be the rule itself.
    fn end_frame(&mut self) {
        match self.frames.pop().filter(|frame| !frame.has_content && frame.level > 0) {
            Some(Frame { words: word, .. }) if is_a_mere_name(&word, &self.frames) => {
                self.facts.empty_headings.push(word)
            }
            Some(frame) => self.add(&cairn_note::escape_text(&frame.words)),
            None => {}
        }
    }

    fn follow_tag(&mut self, tag: &str) {
        self.lead = None;
        if !tag.starts_with("</") {
            if self.frames.len() > DEEPEST {
                return self.add(tag);
            }
            let name = tag.trim_matches(['<', '>']).replace('_', " ");
            let shown = if tag.starts_with("<details") { visible(tag) } else { name };
            let is_layout = shown
                .split(' ')
                .next()
                .is_some_and(|name| is_in("div p center br br/ hr hr/", name));
            self.frames.push(Frame {
                level: 0,
                words: if is_layout { String::new() } else { shown },
                has_content: false,
            });
        } else if let Some(element) = self.frames.iter().rposition(|frame| frame.level == 0) {
            (element..self.frames.len()).for_each(|_| self.end_frame());
        }
    }

    fn add(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let said = Some(visible(text)).filter(|said| !said.is_empty()).unwrap_or(text.into());
        let above = self
            .frames
            .iter()
            .map(|frame| &*frame.words)
            .chain(self.lead.as_ref().map(|lead| &*lead.words));
        let mut parts = Vec::from_iter(above.chain(sentences(&said).next()).map(title_part));
        parts.retain(|part| !part.is_empty());
        let title = parts.join(": ");

        let lead =
            self.lead.as_ref().map(|lead| format!("{}\n\n", lead.markdown)).unwrap_or_default();
        // The body has the headings too if the title has no room, or if it would mislead without them.
        let needs_headings = title.chars().count() > TITLE_CHARS
            || parts.iter().rev().skip(1).any(|part| part.ends_with('…'))
            || self.frames.iter().any(|frame| has_any(&frame.words, TURNING));
        let headings = self
            .frames
            .iter()
            .map(|frame| &frame.words)
            .filter(|words| needs_headings && !words.is_empty());
        let untold = Vec::from_iter(
            self.subject
                .iter()
                .chain(headings)
                .map(|words| cairn_note::escape_text(&cut(words, TITLE_CHARS))),
        );
        let place = if untold.is_empty() {
            String::new()
        } else {
            format!("\n\n(Under: {})", untold.join(" › "))
        };

        let heading = self.frames.iter().rfind(|frame| (1..LABEL_LEVEL).contains(&frame.level));
        self.facts.items.push(Item {
            section: heading.map(|heading| cut(&heading.words, TITLE_CHARS)),
            is_whole: false,
            text: text.trim().into(),
            ..Item::new(self.file, cut(&title, TITLE_CHARS), &format!("{lead}{text}{place}"))
        });
        self.frames.iter_mut().for_each(|frame| frame.has_content = true);
    }
}

impl Lead {
    /// `prose` is the last paragraph of `markdown`, which may have code or steps after it.
    fn of(markdown: &str, prose: &str, is_open_ended: bool) -> Self {
        let last = visible(prose);
        let mut all = sentences(&last);
        let is_brief = |sentence: &str| words(sentence).count() <= 2 * LABEL_WORDS;
        let governs = |sentence: &&str| {
            (is_brief(sentence) && has_any(sentence, TURNING))
                || has_any(sentence, POINTING)
                || !sentence.trim_end().ends_with(['.', '!', '?'])
        };
        let told = if is_open_ended { all.last() } else { all.find(governs) }.unwrap_or_default();
        let is_short = markdown.len() <= LONGEST_LEAD_BYTES;
        Self {
            markdown: if is_short {
                markdown.into()
            } else {
                cairn_note::escape_text(&cut(told, LONGEST_LEAD_BYTES))
            },
            words: told.into(),
        }
    }
}

/// Whether a heading with nothing under it is one word, such as "Decisions", that nothing above turns.
fn is_a_mere_name(heading: &str, above: &[Frame]) -> bool {
    heading.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !above.iter().any(|frame| has_any(&frame.words, TURNING))
}

fn has_any(text: &str, list: &str) -> bool {
    words(text).any(|word| is_in(list, &word))
}

fn is_item(line: &str) -> bool {
    line.starts_with(['-', '*', '+', ' ', '\t'])
}

/// Whether a paragraph is a few words in bold or italics, as people write a small heading.
fn is_label(paragraph: &str) -> bool {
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

/// The blocks of `body`, and how many comments stand between them.
fn blocks(body: &str) -> (Vec<Block>, usize) {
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

/// A list item without its bullet.
fn unindented(item: &str) -> String {
    let text = item.trim_start().get(1..).unwrap_or_default().trim_start_matches([' ', '\t']);
    let indent = " ".repeat(item.len() - text.len());
    let lines = text
        .lines()
        .map(|line| line.strip_prefix(&indent).or(line.strip_prefix('\t')).unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}
