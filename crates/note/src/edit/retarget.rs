//! Pointing a note's links somewhere else.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Parser, Tag, TagEnd};
use serde_json::{Map, Value};

use super::set;
use crate::frontmatter::Frontmatter;
use crate::link::Wikilink;
use crate::markdown::DIALECT;
use crate::{Document, Target, html, property};

/// The part of a link to rewrite, and its new text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Retarget {
    /// The name of a wikilink.
    Name(String),
    /// The alternative of a wikilink.
    Alternative(String),
    /// The destination of a Markdown link, already percent-encoded.
    Destination(String),
}

/// Rewrites the links of a note for which `new_target` has an answer. Labels, fragments and code
/// stay as they are, as does a link that lacks the part named in the answer.
pub fn retarget(text: &str, mut new_target: impl FnMut(&Target) -> Option<Retarget>) -> String {
    let text = with_values(text, property::holds_links, |value| {
        property::rewritten(value, &mut |markdown| retarget_markdown(markdown, &mut new_target))
    });
    let (head, body) = text.split_at(Document::split(&text).body_start());
    [head, &retarget_markdown(body, &mut new_target)].concat()
}

/// Rewrites the names in `supersedes`, `superseded_by` and `retracts` for which `new_name` has one.
pub fn rename_claims(text: &str, new_name: impl Fn(&str) -> Option<String>) -> String {
    let is_claim = |key: &str| property::CLAIMS.iter().any(|claim| claim.eq_ignore_ascii_case(key));
    with_values(text, is_claim, |value| renamed(value, &new_name))
}

fn renamed(value: &Value, new_name: &dyn Fn(&str) -> Option<String>) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| renamed(item, new_name)).collect(),
        Value::String(links) if links.starts_with("[[") => {
            let mut rename = |target: &Target| match target {
                Target::Wiki { name, .. } => new_name(name).map(Retarget::Name),
                Target::Relative(_) => None,
            };
            retarget_markdown(links, &mut rename).into()
        }
        Value::String(name) if let Some(new) = new_name(name) => new.into(),
        _ => value.clone(),
    }
}

/// `text` with the value of each wanted key of its header put through `change`.
fn with_values(
    text: &str,
    is_wanted: impl Fn(&str) -> bool,
    mut change: impl FnMut(&Value) -> Value,
) -> String {
    fields(text).iter().filter(|(key, _)| is_wanted(key)).fold(text.into(), |text, (key, old)| {
        let new = change(old);
        if new == *old {
            return text;
        }
        in_place(&text, key, old, &new).or_else(|| set(&text, key, &new).ok()).unwrap_or(text)
    })
}

/// `text` with only those texts of a value replaced that differ, so that the rest stays as typed.
/// `None` if YAML would not read that as the `new` value.
fn in_place(text: &str, key: &str, old: &Value, new: &Value) -> Option<String> {
    let document = Document::split(text);
    let span = document.layout().0.into_iter().rfind(|entry| entry.key == key)?.span;
    let mut entry = document.header[span.clone()].to_owned();
    let mut copied = entry.find(':')?;
    for (old, new) in texts(old).into_iter().zip(texts(new)) {
        let Some(start) = entry[copied..].find(old).map(|at| copied + at) else { continue };
        entry.replace_range(start..start + old.len(), new);
        copied = start + new.len();
    }
    let start = document.bom.len() + document.open.len();
    let edited = [&text[..start + span.start], &entry, &text[start + span.end..]].concat();
    let mut wanted = fields(text);
    wanted.insert(key.into(), new.clone());
    (fields(&edited) == wanted).then_some(edited)
}

/// Those of a faulty header too, such as a template's with its `{{date}}`.
fn fields(text: &str) -> Map<String, Value> {
    Frontmatter::read(Document::split(text)).fields
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// As [`retarget`], for Markdown that has no header.
pub(crate) fn retarget_markdown(
    body: &str,
    new_target: &mut dyn FnMut(&Target) -> Option<Retarget>,
) -> String {
    let mut edited = String::new();
    let mut copied = 0;
    for link in links(body) {
        let (span, new) = match (new_target(&link.target), &link.target) {
            (Some(Retarget::Name(new)), Target::Wiki { .. })
            | (Some(Retarget::Destination(new)), Target::Relative(_)) => (Some(link.span), new),
            (Some(Retarget::Alternative(new)), _) => (link.alternative, new),
            _ => continue,
        };
        if let Some(span) = span.filter(|span| span.start >= copied) {
            edited.extend([&body[copied..span.start], &new]);
            copied = span.end;
        }
    }
    edited + &body[copied..]
}

struct Link {
    target: Target,
    /// The name or the destination.
    span: Range<usize>,
    alternative: Option<Range<usize>>,
}

/// The links and reference definitions of `body`, in order.
fn links(body: &str) -> Vec<Link> {
    let written = |destination: &str, within: Range<usize>, after: &str| {
        let target = Target::from_destination(destination)?;
        Some(Link { target, span: destination_span(body, within, after)?, alternative: None })
    };
    let shallow = crate::within_nesting_limits(body);
    let parser = Parser::new_ext(&shallow, DIALECT);
    let definitions = parser.reference_definitions().iter();
    let mut links: Vec<Link> =
        definitions.filter_map(|(_, link)| written(&link.dest, link.span.clone(), "]:")).collect();
    let mut open = Vec::new();
    // A label may hold `](` itself, so the destination is looked for after its last event.
    let mut label_end = 0;
    for (event, span) in parser.into_offset_iter() {
        match event {
            Event::Start(
                Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
            ) => {
                open.push((link_type, dest_url));
                label_end = span.start;
                continue;
            }
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                let found = html::links(body, span.clone()).into_iter();
                links.extend(found.map(|(target, span)| Link { target, span, alternative: None }));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => links.extend(match open.pop() {
                Some((LinkType::Inline, destination)) => {
                    written(&destination, label_end..span.end, "](")
                }
                Some((LinkType::WikiLink { .. }, _)) => {
                    Wikilink::at(body, span.clone()).map(|wiki| Link {
                        target: wiki.target(body),
                        span: wiki.name,
                        alternative: wiki.alternative,
                    })
                }
                _ => None,
            }),
            _ => {}
        }
        label_end = span.end;
    }
    links.sort_by_key(|link| link.span.start);
    links
}

/// The span of the path in the destination that follows `opener`, which the parser does not give.
fn destination_span(body: &str, within: Range<usize>, opener: &str) -> Option<Range<usize>> {
    let source = body.get(within.clone())?;
    let is_escaped =
        |at: usize| source[..at].bytes().rev().take_while(|&b| b == b'\\').count() % 2 == 1;
    let (at, _) = source.match_indices(opener).find(|&(at, _)| !is_escaped(at))?;
    let mut rest = source[at + opener.len()..].trim_start_matches([' ', '\t']);
    if rest.starts_with(['\r', '\n']) {
        // The next line of a quotation starts with its marks.
        rest = rest.trim_start_matches(['\r', '\n', ' ', '\t', '>']);
    }
    let is_angled = rest.starts_with('<');
    let rest = &rest[usize::from(is_angled)..];
    let start = within.end - rest.len();
    let (mut depth, mut escaped) = (0, false);
    let length = rest.bytes().position(|byte| {
        let literal = std::mem::replace(&mut escaped, false) && byte.is_ascii_punctuation();
        match byte {
            b'#' | b'?' => return true,
            _ if literal => {}
            b'\\' => escaped = true,
            _ if is_angled => return byte == b'>',
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            _ => return byte == b')' || byte.is_ascii_whitespace(),
        }
        false
    });
    Some(start..start + length.unwrap_or(rest.len()))
}
