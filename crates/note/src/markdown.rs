//! One pass over a note's body for its links, tags and title.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::{Target, html, one_line, tag, within_nesting_limits};

/// Footnotes are on so that `[^1]: word` is no link to `word`. Tables are off so that the pipe
/// in `| [[a|b]] |`, which many people leave unescaped, does not cut the link in two.
pub(crate) const DIALECT: Options = Options::ENABLE_WIKILINKS.union(Options::ENABLE_FOOTNOTES);

/// In characters, as far as a title's place goes.
const LONGEST_TAG: usize = 100;

#[derive(Default)]
pub(crate) struct Findings<'a> {
    /// The text of the level-one heading that opens the body, if it was asked for.
    pub(crate) heading: Option<String>,
    pub(crate) tags: Vec<&'a str>,
    pub(crate) links: Vec<Target>,
}

pub(crate) fn scan(body: &str, wants_heading: bool) -> Findings<'_> {
    let mut found = Findings::default();
    // Most atomic notes are a titled sentence or two, and need no parser.
    if !wants_heading && !body.contains(['[', '#', '<']) {
        return found;
    }
    let mut seen = HashSet::new();
    let mut prose = Prose::default();
    let mut heading: Option<String> = None;
    // Pictures, tags and HTML may come before the title.
    let (mut is_at_top, mut pictures) = (wants_heading, 0);
    for (event, span) in Parser::new_ext(&within_nesting_limits(body), DIALECT).into_offset_iter() {
        prose.follow(body, &event, span.clone(), &mut found.tags);
        match &event {
            Event::Start(Tag::Image { .. }) => pictures += 1,
            Event::End(TagEnd::Image) => pictures -= 1,
            Event::Text(text) | Event::Code(text)
                if is_at_top && heading.is_none() && pictures == 0 =>
            {
                is_at_top = !says_something(text, &body[..span.start]);
            }
            _ => {}
        }
        match event {
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                let targets = html::links(body, span).into_iter().map(|(target, _)| target);
                found.links.extend(targets.filter(|target| seen.insert(target.clone())));
            }
            Event::Start(
                Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
            ) => {
                let target = Target::of_link(body, span, link_type, &dest_url);
                found.links.extend(target.filter(|target| seen.insert(target.clone())));
            }
            Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) => {
                heading = (is_at_top && found.heading.is_none()).then(String::new);
            }
            Event::End(TagEnd::Heading(_)) if let Some(text) = heading.take() => {
                let title = one_line(without_anchor(&text));
                found.heading = Some(title).filter(|title| !title.is_empty());
            }
            event if let Some(text) = &mut heading => text.push_str(visible_text(&event)),
            _ => {}
        }
    }
    found
}

/// Whether `text` has a word that is no tag. The parser cuts `#a_b` in parts, so its first word may
/// have begun in what comes `before`.
fn says_something(text: &str, before: &str) -> bool {
    let start_of_word =
        before.chars().rev().take(LONGEST_TAG).take_while(|c| !c.is_whitespace()).last();
    let is_in_tag = start_of_word == Some('#');
    let mut words = text.split(char::is_whitespace).skip(is_in_tag.into());
    words.any(|word| !word.starts_with('#') && word.contains(char::is_alphanumeric))
}

/// `Title {#anchor}` as `Title`.
pub fn without_anchor(heading: &str) -> &str {
    heading
        .strip_suffix('}')
        .and_then(|rest| rest.rsplit_once(" {#"))
        .map_or(heading, |(title, _)| title)
}

/// What a reader sees of an inline event.
pub(crate) fn visible_text<'a>(event: &'a Event<'_>) -> &'a str {
    match event {
        Event::Text(text) | Event::Code(text) => text,
        Event::SoftBreak | Event::HardBreak => " ",
        _ => "",
    }
}

/// Gathers adjacent text outside code and links, since the parser cuts `#a_b` at the underscore.
#[derive(Default)]
struct Prose {
    run: Range<usize>,
    opens_word: bool,
    after_start: bool,
    /// How many code blocks, links and images are open.
    hidden: usize,
}

impl Prose {
    fn follow<'a>(
        &mut self,
        body: &'a str,
        event: &Event<'_>,
        span: Range<usize>,
        tags: &mut Vec<&'a str>,
    ) {
        let is_prose = self.hidden == 0 && matches!(event, Event::Text(_));
        if is_prose && !self.run.is_empty() && self.run.end == span.start {
            self.run.end = span.end;
            return;
        }
        let run = body.get(std::mem::take(&mut self.run)).unwrap_or_default();
        tags.extend(tag::inline(run, self.opens_word));
        match event {
            Event::Text(_) if is_prose => {
                let before = body.get(..span.start).unwrap_or_default();
                self.opens_word = !before.ends_with('\\')
                    && (self.after_start || before.ends_with(char::is_whitespace));
                self.run = span;
            }
            Event::Start(Tag::CodeBlock(_) | Tag::Link { .. } | Tag::Image { .. }) => {
                self.hidden += 1;
            }
            Event::End(TagEnd::CodeBlock | TagEnd::Link | TagEnd::Image) => self.hidden -= 1,
            _ => {}
        }
        self.after_start = matches!(event, Event::Start(_));
    }
}
