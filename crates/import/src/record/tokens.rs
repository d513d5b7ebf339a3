//! A record's sentences as words, marks and the names of other records.

use cairn_note::{Target, parse_date, within_nesting_limits};
use chrono::{DateTime, Utc};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::number;
use crate::words::{DIALECT, is_in, words};

/// As in "Friday the 27th of June, 2024".
const DATE_WORDS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// In lower case.
    Word(String),
    /// A number that nothing marks as a record's.
    Number(String),
    Name(Name),
    Date(DateTime<Utc>),
    /// Punctuation. A new paragraph is `¶`, a new item `•`, and a line that starts a sentence `↵`.
    Mark(char),
}

/// A link, or a record's number.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Name {
    pub(super) number: Option<u32>,
    pub(super) target: Option<Target>,
    /// Of a link to the web.
    pub(super) address: Option<String>,
    pub(super) shown: String,
}

impl Name {
    pub(super) fn numbered(digits: &str, shown: &str) -> Self {
        Self { number: Some(number::value(digits)), shown: shown.into(), ..Self::default() }
    }
}

/// Code, comments, what is struck out and what is not ticked say nothing.
pub(super) fn of(markdown: &str) -> Vec<Token> {
    let options = DIALECT | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let shallow = within_nesting_limits(markdown);
    let mut events = Parser::new_ext(&shallow, options).into_offset_iter();
    let (mut tokens, mut text) = (Vec::new(), String::new());
    while let Some((event, span)) = events.next() {
        let mut words_until = |end: TagEnd| {
            let inner = events.by_ref().take_while(|(event, _)| *event != Event::End(end));
            String::from_iter(inner.filter_map(|(event, _)| match event {
                Event::Text(text) | Event::Code(text) => Some(text.into_string()),
                _ => None,
            }))
        };
        match event {
            Event::Text(said) | Event::Code(said) => text += &said,
            Event::SoftBreak | Event::HardBreak => text += " \n",
            Event::TaskListMarker(false) => _ = words_until(TagEnd::Item),
            Event::Start(tag @ (Tag::CodeBlock(_) | Tag::Strikethrough)) => {
                _ = words_until(tag.to_end())
            }
            Event::Start(
                ref tag @ (Tag::Link { link_type, ref dest_url, .. }
                | Tag::Image { link_type, ref dest_url, .. }),
            ) => {
                let (shown, target) = (
                    words_until(tag.to_end()),
                    Target::of_link(markdown, span, link_type, dest_url),
                );
                let number = number::split(&shown).map(|(digits, _)| number::value(digits));
                let address = target.is_none().then(|| dest_url.to_string());
                add_prose(&std::mem::take(&mut text), &mut tokens);
                tokens.push(Token::Name(Name { number, target, address, shown }));
            }
            Event::Start(Tag::Item) => text += " • ",
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::List(_)) => text += " ¶ ",
            _ => {}
        }
    }
    add_prose(&text, &mut tokens);
    tokens
}

fn add_prose(text: &str, tokens: &mut Vec<Token>) {
    let is_edge = |c: char| !c.is_alphanumeric() && c != '#';
    for chunk in text.replace("->", " → ").split([' ', '\t', '\u{a0}']) {
        if chunk
            .strip_prefix('\n')
            .is_some_and(|rest| !rest.starts_with(char::is_lowercase) && !rest.is_empty())
        {
            tokens.push(Token::Mark('↵'));
        }
        let chunk = chunk.trim_start_matches('\n');
        let core = chunk.trim_matches(is_edge);
        let (before, after) =
            if core.is_empty() { (chunk, "") } else { chunk.split_once(core).unwrap_or_default() };
        tokens.extend(before.chars().map(Token::Mark));
        add_core(core, tokens);
        tokens.extend(after.chars().map(Token::Mark));
    }
}

/// Adds what stands between blanks, less the punctuation around it.
fn add_core(core: &str, tokens: &mut Vec<Token>) {
    let is_bare = core.bytes().all(|byte| byte.is_ascii_digit());
    let follows_prefix =
        matches!(tokens.last(), Some(Token::Word(word)) if is_in(number::PREFIXES, word));
    let is_owned = core.ends_with("'s") || core.ends_with("’s");
    match (number::split(core), parse_date(core).filter(|_| !is_bare)) {
        (_, Some(day)) => tokens.push(Token::Date(day)),
        (Some((digits, _)), _) if is_bare && !follows_prefix => {
            tokens.push(Token::Number(digits.into()))
        }
        (Some((digits, rest)), _) if !is_owned => {
            tokens.truncate(tokens.len() - usize::from(follows_prefix));
            let target =
                (!rest.is_empty()).then(|| Target::Wiki { name: core.into(), alternative: None });
            tokens.push(Token::Name(Name { target, ..Name::numbered(digits, core) }));
        }
        _ if core.ends_with(".md") || number::dated(core).is_some() => {
            let target = Some(Target::Wiki { name: core.into(), alternative: None });
            tokens.push(Token::Name(Name { target, shown: core.into(), ..Name::default() }));
        }
        _ => {
            for (at, part) in core.split(['/', '|']).enumerate() {
                tokens.extend((at > 0).then_some(Token::Mark('|')));
                tokens.extend(words(part).map(Token::Word));
            }
        }
    }
}

/// The first date in `text` that has one possible reading.
pub(super) fn first_date(text: &str) -> Option<DateTime<Utc>> {
    let chunks = Vec::from_iter(text.split_whitespace().take(200));
    (0..chunks.len()).find_map(|start| {
        (1..=DATE_WORDS.min(chunks.len() - start)).find_map(|length| {
            let words = chunks[start..start + length].join(" ");
            let words = words.trim_matches(|c: char| !c.is_alphanumeric());
            // A long number alone is more likely a ticket's than a time.
            parse_date(words)
                .filter(|_| chunks.len() == 1 || !words.bytes().all(|byte| byte.is_ascii_digit()))
        })
    })
}
