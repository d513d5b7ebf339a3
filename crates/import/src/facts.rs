//! Splitting a file such as `AGENTS.md` into its items and paragraphs, each with all that governs it.

use cairn_note::limits::TITLE_CHARS;
use cairn_note::without_anchor;

use crate::blocks::{
    Block, LABEL_WORDS, LONGEST_LEAD_BYTES, Sort, blocks, is_at_an_item, is_label, is_open_ended,
    passage, unindented, with_details,
};
use crate::elements::{lone_tag, set_apart};
use crate::item::Item;
use crate::words::{cut, is_in, sentences, title_part, visible, words};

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
        let text = body[span.clone()].trim_end();
        match sort {
            Sort::Heading(level) => splitter.open(*level, without_anchor(&visible(text)).into()),
            Sort::Rule => splitter.close(LABEL_LEVEL),
            Sort::Detail if let Some(tag) = lone_tag(text) => splitter.follow_tag(tag),
            Sort::Paragraph
                if let Some(level) = splitter.level_above(blocks.peek().copied())
                    && (is_label(text) || is_open_ended(text)) =>
            {
                splitter.lead_into_headings(level, text)
            }
            Sort::Paragraph if is_label(text) => splitter.open(LABEL_LEVEL, visible(text)),
            Sort::Item => splitter.add(&with_details(unindented(text), body, &mut blocks)),
            Sort::Paragraph | Sort::Detail => {
                let is_an_aside = !is_open_ended(text) && is_at_an_item(&mut blocks);
                splitter.start_paragraph(text, previous == Some(Sort::Item) && !is_an_aside);
                let (text, prose) = passage(body, span, &mut blocks);
                let leads_in = is_at_an_item(&mut blocks);
                if !(leads_in && is_open_ended(text)) {
                    splitter.add(text);
                }
                splitter.lead = leads_in.then(|| Lead::of(text, prose, is_open_ended(prose)));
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

    /// `text` governs the headings below `level` that follow it, as "Never:" does.
    fn lead_into_headings(&mut self, level: u8, text: &str) {
        let words = Lead::of(text, text, true).words;
        if words != visible(text) {
            self.add(text);
        }
        self.close(LABEL_LEVEL);
        self.frames.push(Frame { level, words, has_content: false });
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
