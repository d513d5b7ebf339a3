//! A note's blocks and sections, and finding a section by its name.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::seam::WITH_TABLES;
use super::{Candidates, EditError};
use crate::markdown::visible_text;
use crate::spelling::excerpt;
use crate::{Document, fold, line, one_line};

/// Markdown has six levels of heading, so no longer `Parent > Child` path can match.
const LEVELS: usize = 6;

/// A part of the body that is in no other.
pub(super) struct Block {
    pub(super) sort: Sort,
    /// Its whole lines, without blank ones after them.
    pub(super) span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    List,
    Table,
    /// A rule or a footnote, which comes after what a section says.
    Trailer,
    Other,
}

struct Heading {
    level: usize,
    /// What a reader sees, without emphasis or link syntax.
    text: String,
    span: Range<usize>,
    parent: Option<usize>,
}

pub(super) struct Outline<'a> {
    text: &'a str,
    pub(super) blocks: Vec<Block>,
    /// Those in quotations and lists are left out.
    headings: Vec<Heading>,
}

impl<'a> Outline<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        let start = Document::split(text).body_start();
        let (mut blocks, mut headings) = (Vec::new(), Vec::<Heading>::new());
        let (mut depth, mut in_heading) = (0, false);
        let shallow = crate::within_nesting_limits(&text[start..]);
        for (event, span) in Parser::new_ext(&shallow, WITH_TABLES).into_offset_iter() {
            if depth == 0 {
                let sort = match event {
                    Event::Start(Tag::List(_)) => Sort::List,
                    Event::Start(Tag::Table(_)) => Sort::Table,
                    Event::Rule | Event::Start(Tag::FootnoteDefinition(_)) => Sort::Trailer,
                    _ => Sort::Other,
                };
                let lines = whole_lines(&text[start..], span.clone());
                blocks.push(Block { sort, span: start + lines.start..start + lines.end });
            }
            match event {
                Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                    let level = level as usize;
                    let last = headings.len().checked_sub(1);
                    let mut above = std::iter::successors(last, |&h| headings[h].parent);
                    let parent = above.find(|&h| headings[h].level < level);
                    let span = start + span.start..start + span.end;
                    headings.push(Heading { level, text: String::new(), span, parent });
                    (depth, in_heading) = (1, true);
                }
                Event::Start(_) => depth += 1,
                Event::End(_) => {
                    depth -= 1;
                    in_heading &= depth > 0;
                }
                event if in_heading && let Some(heading) = headings.last_mut() => {
                    heading.text.push_str(visible_text(&event));
                }
                _ => {}
            }
        }
        Self { text, blocks, headings }
    }

    /// The whole lines under the heading that `name` picks.
    pub(super) fn content(&self, name: &str) -> Result<Range<usize>, EditError> {
        let index = self.find(name)?;
        let heading = &self.headings[index];
        let next = self.headings[index + 1..].iter().find(|next| next.level <= heading.level);
        let start = heading.span.end;
        let end = next.map_or(self.text.len(), |next| self.line_start(next));
        Ok(start..end.max(start))
    }

    fn find(&self, name: &str) -> Result<usize, EditError> {
        if line::is_blank(name) {
            return Err(EditError::Empty("section's heading"));
        }
        let all = || 0..self.headings.len();
        let spellings: Vec<_> = self.headings.iter().map(|h| self.spellings(h)).collect();
        let is_named = |h: usize, step: &Step| spellings[h].contains(&step.folded);
        // A heading may itself hold a `>`, so the whole name is tried first.
        let paths = [vec![Step::new(name)], name.splitn(LEVELS, '>').map(Step::new).collect()];
        for path in &paths {
            let Some((last, parents)) = path.split_last() else { continue };
            let mut matches: Vec<usize> = all().filter(|&h| is_named(h, last)).collect();
            matches.retain(|&h| {
                let mut above = self.lineage(h).skip(1);
                parents.iter().rev().all(|step| above.any(|h| is_named(h, step)))
            });
            prefer(&mut matches, |h| Some(self.headings[h].level) == last.level);
            prefer(&mut matches, |h| self.headings[h].text == last.text);
            if let Some(step) = parents.last() {
                prefer(&mut matches, |h| {
                    self.headings[h].parent.is_some_and(|p| is_named(p, step))
                });
            }
            match matches[..] {
                [] => {}
                [only] => return Ok(only),
                _ => return Err(EditError::AmbiguousSection(excerpt(name), self.list(matches))),
            }
        }
        Err(EditError::NoSection(excerpt(name), self.list(all())))
    }

    /// The heading as it is seen and as it is typed, folded.
    fn spellings(&self, heading: &Heading) -> [String; 2] {
        let typed = self.text[heading.span.clone()].lines().next().unwrap_or_default();
        [fold(&one_line(&heading.text)), Step::new(typed).folded]
    }

    /// A heading, then each heading that it lies under.
    fn lineage(&self, heading: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(heading), |&h| self.headings[h].parent)
    }

    fn list(&self, headings: impl IntoIterator<Item = usize>) -> Candidates {
        Candidates::new(headings.into_iter().map(|h| {
            let mut path: Vec<_> =
                self.lineage(h).map(|h| excerpt(&self.headings[h].text)).collect();
            path.reverse();
            (line::number(self.text.as_bytes(), self.headings[h].span.start), path.join(" > "))
        }))
    }

    fn line_start(&self, heading: &Heading) -> usize {
        self.text[..heading.span.start].trim_end_matches([' ', '\t']).len()
    }
}

fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let last = span.start + text[span.clone()].trim_ascii_end().len();
    let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    start..text[last..].find('\n').map_or(text.len(), |end| last + end + 1)
}

/// One heading as a caller names it.
struct Step {
    level: Option<usize>,
    text: String,
    folded: String,
}

impl Step {
    fn new(name: &str) -> Self {
        let name = one_line(name);
        let (level, text) = match name.split_once(' ') {
            Some((marks, text)) if marks.bytes().all(|b| b == b'#') => (Some(marks.len()), text),
            _ => (None, name.as_str()),
        };
        Self { level, text: text.into(), folded: fold(text) }
    }
}

/// Narrows the matches to the preferred ones, if there are any.
fn prefer(matches: &mut Vec<usize>, is_preferred: impl Fn(usize) -> bool) {
    if matches.iter().any(|&h| is_preferred(h)) {
        matches.retain(|&h| is_preferred(h));
    }
}
