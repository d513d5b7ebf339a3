//! Adding lines to a note or to one of its sections.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Candidates, EditError, within_limit};
use crate::markdown::{DIALECT, visible_text};
use crate::spelling::excerpt;
use crate::{Document, fold, line, one_line};

/// Markdown has six levels of heading, so no longer `Parent > Child` path can match.
const LEVELS: usize = 6;

/// Adds lines at the end of the note, or after the last non-blank line of `section`, which
/// includes its subsections.
///
/// A section is named by its heading, with or without `#`s, in any letter case, or as
/// `Parent > Child`.
pub fn append(text: &str, addition: &str, section: Option<&str>) -> Result<String, EditError> {
    let Some(section) = section else { return add_lines(text, text.len(), addition, false) };
    let outline = Outline::of(text);
    let content = outline.content(section)?;
    let last = filled_lines(text, &content).last();
    outline.add(last.map_or(content.start, |line| line.end), addition)
}

/// Adds lines before the first non-blank line of `section`, named as for [`append`].
pub fn insert(text: &str, addition: &str, section: &str) -> Result<String, EditError> {
    let outline = Outline::of(text);
    let content = outline.content(section)?;
    let first = filled_lines(text, &content).next();
    outline.add(first.map_or(content.start, |line| line.start), addition)
}

fn filled_lines(text: &str, within: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    line::spans(&text[within.clone()])
        .filter(|(_, line)| !line::is_blank(line))
        .map(|(span, _)| within.start + span.start..within.start + span.end)
}

fn add_lines(text: &str, at: usize, addition: &str, then_blank: bool) -> Result<String, EditError> {
    if addition.is_empty() {
        return Err(EditError::Empty("text to add"));
    }
    let ending = line::ending(text);
    let (before, after) = text.split_at(at);
    let mid_line = at > Document::split(text).bom.len() && !before.ends_with('\n');
    let end_if = |needed| if needed { ending } else { "" };
    let parts = [
        before,
        end_if(mid_line),
        &line::with_ending(addition, ending),
        end_if(!addition.ends_with('\n')),
        end_if(then_blank),
        after,
    ];
    within_limit(text, parts.concat())
}

struct Heading {
    level: usize,
    /// What a reader sees, without emphasis or link syntax.
    text: String,
    span: Range<usize>,
    parent: Option<usize>,
}

/// The headings of a note, leaving out those in quotations and lists.
struct Outline<'a> {
    text: &'a str,
    headings: Vec<Heading>,
}

impl<'a> Outline<'a> {
    fn of(text: &'a str) -> Self {
        let start = Document::split(text).body_start();
        let mut headings = Vec::<Heading>::new();
        let (mut depth, mut in_heading) = (0, false);
        let shallow = crate::within_nesting_limits(&text[start..]);
        // Without tables, a `---` under one would turn its rows into a heading.
        let parser = Parser::new_ext(&shallow, DIALECT | Options::ENABLE_TABLES);
        for (event, span) in parser.into_offset_iter() {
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
        Self { text, headings }
    }

    /// The whole lines under the heading that `name` picks.
    fn content(&self, name: &str) -> Result<Range<usize>, EditError> {
        let index = self.find(name)?;
        let heading = &self.headings[index];
        let next = self.headings[index + 1..].iter().find(|next| next.level <= heading.level);
        let start = heading.span.end;
        let end = next.map_or(self.text.len(), |next| self.line_start(next));
        Ok(start..end.max(start))
    }

    fn add(&self, at: usize, addition: &str) -> Result<String, EditError> {
        // An underlined heading takes in the lines right above it, so it needs a blank one.
        let next = self.headings.iter().find(|heading| heading.span.start >= at);
        let before_underlined =
            next.is_some_and(|next| self.line_start(next) == at && self.is_underlined(next));
        add_lines(self.text, at, addition, before_underlined && !addition.ends_with("\n\n"))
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

    fn is_underlined(&self, heading: &Heading) -> bool {
        self.text[heading.span.clone()].trim_end().contains('\n')
    }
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
