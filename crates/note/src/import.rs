//! Reading the files in which teams keep facts before they have a notebook.
//!
//! ```
//! use cairn_note::import::facts;
//!
//! let found = facts("# Memory\n\n## Deploys\n\n- Use the VPN\n- Never on Fridays\n");
//! assert_eq!(found[1].title, "Deploys: Never on Fridays");
//! ```

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, LinkType, Parser, Tag};

use crate::markdown::{DIALECT, visible_text};
use crate::spelling::truncate;
use crate::{Document, Note, NotePath, Target, escape_text, one_line, within_nesting_limits};

/// The most that a title takes from a heading, and again from the text.
const TITLE_PART_CHARS: usize = 100;

/// One item or paragraph of a file such as `MEMORY.md` or `AGENTS.md`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    /// What it stands under, then its first sentence.
    pub title: String,
    /// Its Markdown.
    pub body: String,
    /// The heading above it, unless that is the file's own.
    pub section: Option<String>,
}

/// An architecture decision record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The number in its file's name.
    pub number: u64,
    /// Its heading, without that number.
    pub title: String,
    /// Its Markdown after the heading.
    pub body: String,
    /// The first word of its status, in lower case.
    pub status: Option<String>,
    /// The number of the record that it says it replaces.
    pub supersedes: Option<u64>,
    /// The number of the record that it says replaces it.
    pub superseded_by: Option<u64>,
}

#[derive(PartialEq)]
enum Sort {
    Heading(HeadingLevel),
    Paragraph,
    /// Of a list whose order does not matter.
    Item,
    /// Code, a quotation or numbered steps, which belong to the paragraph before them.
    Detail,
}

struct Block {
    sort: Sort,
    span: Range<usize>,
    /// What a reader sees of its first paragraph.
    words: String,
}

fn blocks(body: &str) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::<Block>::new(), Vec::new());
    let mut is_gathering = false;
    for (event, span) in Parser::new_ext(&within_nesting_limits(body), DIALECT).into_offset_iter() {
        let sort = match (&event, &open[..]) {
            (Event::Start(Tag::Heading { level, .. }), []) => Some(Sort::Heading(*level)),
            (Event::Start(Tag::Paragraph), []) => Some(Sort::Paragraph),
            (Event::Start(Tag::Item), [Tag::List(None)]) => Some(Sort::Item),
            (Event::Start(Tag::List(None)), []) => None,
            (Event::Start(_), []) if !body[span.clone()].starts_with("<!--") => Some(Sort::Detail),
            _ => None,
        };
        if let Some(sort) = sort {
            blocks.push(Block { sort, span, words: String::new() });
            is_gathering = true;
        }
        match (event, blocks.last_mut()) {
            (Event::Start(tag), block) => {
                let is_block =
                    matches!(tag, Tag::Paragraph | Tag::List(_) | Tag::Item | Tag::CodeBlock(_));
                is_gathering &= !is_block || block.is_none_or(|block| block.words.is_empty());
                open.push(tag);
            }
            (Event::End(_), _) => _ = open.pop(),
            (event, Some(block)) if is_gathering => block.words += visible_text(&event),
            _ => {}
        }
    }
    blocks
}

/// Splits a file into its facts. Its header and its comments are left out.
pub fn facts(text: &str) -> Vec<Fact> {
    let body = self_contained(&Document::split(text).body.replace("\r\n", "\n"));
    let mut blocks = blocks(&body).into_iter().peekable();
    let (mut facts, mut section, mut lead, mut is_first) = (Vec::new(), None, None, true);
    while let Some(Block { sort, mut span, words }) = blocks.next() {
        let is_files_own = std::mem::take(&mut is_first) && sort == Sort::Heading(HeadingLevel::H1);
        let text = match sort {
            Sort::Heading(_) => {
                (section, lead) = ((!is_files_own).then(|| one_line(&words)), None);
                continue;
            }
            Sort::Item => unindented(&body[span]),
            Sort::Paragraph | Sort::Detail => {
                lead = None;
                while let Some(detail) = blocks.next_if(|next| next.sort == Sort::Detail) {
                    span.end = detail.span.end;
                }
                // "Never do these:" is part of what each item after it says.
                let ends_in_colon =
                    body[span.clone()].trim_end().trim_end_matches(['*', '_']).ends_with(':');
                if ends_in_colon && blocks.peek().is_some_and(|next| next.sort == Sort::Item) {
                    lead = Some((body[span].trim_end().to_owned(), words));
                    continue;
                }
                body[span].trim_end().to_owned()
            }
        };
        let context = lead.as_ref().map(|(_, words)| words).or(section.as_ref());
        let parts = context.into_iter().chain([&words]).map(|words| opening(words));
        let title = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
        if !text.trim().is_empty() {
            let title = if title.is_empty() { opening(&text) } else { title };
            let lead = lead.as_ref().map(|(text, _)| format!("{text}\n\n")).unwrap_or_default();
            facts.push(Fact { title, body: format!("{lead}{text}\n"), section: section.clone() });
        }
    }
    facts
}

/// The text with no link that needs the rest of its file, or of its folder.
fn self_contained(body: &str) -> String {
    let (mut text, mut done) = (String::new(), 0);
    let shallow = within_nesting_limits(body);
    let mut events = Parser::new_ext(&shallow, DIALECT).into_offset_iter();
    while let Some((event, span)) = events.next() {
        let Event::Start(
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
        ) = event
        else {
            continue;
        };
        let target = Target::of_link(body, span.clone(), link_type, &dest_url);
        let is_path = matches!(target, Some(Target::Relative(_)));
        let is_reference =
            matches!(link_type, LinkType::Reference | LinkType::Collapsed | LinkType::Shortcut);
        if !(is_path || is_reference) || span.start < done {
            continue;
        }
        let inner = events.by_ref().take_while(|(_, inner)| *inner != span);
        let label = inner.fold(String::new(), |label, (event, _)| label + visible_text(&event));
        let label = escape_text(&label);
        text += &body[done..span.start];
        text += &if is_path {
            format!("{label} (`{dest_url}`)")
        } else {
            format!("[{label}](<{dest_url}>)")
        };
        done = span.end;
    }
    text + &body[done..]
}

/// A list item without its bullet.
fn unindented(item: &str) -> String {
    let text = item.trim_start().get(1..).unwrap_or_default().trim_start_matches([' ', '\t']);
    let indent = " ".repeat(item.len() - text.len());
    let lines = text.trim_end().lines().map(|line| line.strip_prefix(&indent).unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}

/// The first sentence, or the start of it.
fn opening(words: &str) -> String {
    let words = one_line(words);
    let mut ends = words.match_indices(". ").map(|(at, _)| at);
    let end = ends.find(|at| words[at + 2..].starts_with(char::is_uppercase));
    let sentence = words[..end.unwrap_or(words.len())].trim_end_matches(['.', ':']);
    match truncate(sentence, TITLE_PART_CHARS) {
        whole if whole == sentence => whole.into(),
        start => format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words)),
    }
}

/// Reads a decision record, if the file is named as one, such as `0007-use-postgres.md` or
/// `ADR-7.md`, and has a status or a decision.
pub fn record(name: &NotePath, text: &str) -> Option<Record> {
    let stem = name.stem().to_lowercase();
    let numbered = stem.trim_start_matches("adr").trim_start_matches(['-', '_', ' ']);
    if !numbered.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let number = first_number(numbered)?;
    let note = Note::parse(name, text.replace("\r\n", "\n").as_bytes());
    let lower = note.body.to_lowercase();
    let status = note.meta.status.or_else(|| labelled(&lower, "status"));
    status.as_ref().or(labelled(&lower, "decision").as_ref())?;

    let first = blocks(&note.body).into_iter().next();
    let heading = first.filter(|block| block.sort == Sort::Heading(HeadingLevel::H1));
    let body = self_contained(&note.body[heading.map_or(0, |heading| heading.span.end)..]);
    let status = status.unwrap_or_default();
    let after = |words: &str| first_number(status.split_once(words)?.1);
    let first_word = status.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    Some(Record {
        number,
        title: without_number(&note.meta.title, number).into(),
        body: format!("{}\n", body.trim()),
        supersedes: after("supersedes").or_else(|| first_number(&labelled(&lower, "supersedes")?)),
        superseded_by: after("superseded by"),
        status: first_word.map(Into::into),
    })
}

/// What follows `label:` on a line, or else stands under a heading that starts with the label.
fn labelled(text: &str, label: &str) -> Option<String> {
    let mut lines = text.lines();
    loop {
        let line = lines.next()?;
        let words = line.trim_start_matches(['#', '*', '-', '_', ' ']);
        let Some(rest) = words.strip_prefix(label) else { continue };
        let value = rest.trim_start_matches(['*', '_']).strip_prefix(':').unwrap_or_default();
        match value.trim_matches(['*', '_', ' ']) {
            "" if line.starts_with('#') => {
                let below: Vec<_> = lines.take_while(|line| !line.starts_with('#')).collect();
                return Some(below.join(" "));
            }
            "" => {}
            value => return Some(value.into()),
        }
    }
}

fn first_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// "7. Use Postgres" and "ADR-0007: Use Postgres" are both "Use Postgres".
fn without_number(title: &str, number: u64) -> &str {
    let is_filler = |c: char| c.is_whitespace() || "-–—_.:#".contains(c);
    let rest = title.trim_start_matches("ADR").trim_start_matches(is_filler);
    let words = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered =
        rest[..rest.len() - words.len()].parse() == Ok(number) && words.starts_with(is_filler);
    let words = words.trim_start_matches(is_filler);
    if is_numbered && !words.is_empty() { words } else { title }
}
