//! The links in a note's HTML, such as `<img src="map.png">`.

use std::ops::Range;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use crate::Target;

/// Each element that shows or leads to a file, and the attribute that names the file.
const ATTRIBUTES: [(&str, &str); 12] = [
    ("a", "href"),
    ("audio", "src"),
    ("embed", "src"),
    ("iframe", "src"),
    ("img", "src"),
    ("img", "srcset"),
    ("object", "data"),
    ("source", "src"),
    ("source", "srcset"),
    ("track", "src"),
    ("video", "poster"),
    ("video", "src"),
];

/// The files named by the HTML at `span` of `body`, each with the place of its path in `body`.
pub fn links(body: &str, span: Range<usize>) -> Vec<(Target, Range<usize>)> {
    let (mut element, mut names_a_file, mut is_a_set) = (Vec::new(), false, false);
    let html = body.get(span.clone()).unwrap_or_default();
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, place: Span<usize>| {
        match event {
            CallbackEvent::OpenStartTag { name } => element = name.to_vec(),
            CallbackEvent::AttributeName { name } => {
                let is_listed = |(tag, key): &(&str, &str)| {
                    (tag.as_bytes(), key.as_bytes()) == (&element, name)
                };
                names_a_file = ATTRIBUTES.iter().any(is_listed);
                is_a_set = name == b"srcset";
            }
            CallbackEvent::AttributeValue { .. } if names_a_file && is_a_set => {
                return Some(in_set(html.get(place.start..place.end)?, span.start + place.start));
            }
            CallbackEvent::AttributeValue { value } if names_a_file => {
                let target = Target::from_destination(str::from_utf8(value).ok()?.trim())?;
                let typed = html.get(place.start..place.end)?;
                let start = span.start + place.start;
                return Some(vec![(target, start..start + path_length(typed))]);
            }
            _ => {}
        }
        None
    });
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten().flatten().collect()
}

/// The files of a `srcset` that starts at `start`, such as `a.png 1x, b.png 2x`.
fn in_set(set: &str, mut start: usize) -> Vec<(Target, Range<usize>)> {
    let mut found = Vec::new();
    // The commas of a `data:` address part nothing.
    for candidate in set.split_inclusive(',').filter(|_| !set.contains("data:")) {
        let at = start + candidate.len() - candidate.trim_start().len();
        let address = candidate.trim_end_matches(',').split_whitespace().next().unwrap_or_default();
        found.extend(
            Target::from_destination(address).map(|target| (target, at..at + path_length(address))),
        );
        start += candidate.len();
    }
    found
}

/// How much of an address comes before its query or fragment. `&#39;` starts neither.
fn path_length(address: &str) -> usize {
    let mut ends = address.match_indices(['#', '?']).map(|(at, _)| at);
    ends.find(|at| !address[..*at].ends_with('&')).unwrap_or(address.len())
}
