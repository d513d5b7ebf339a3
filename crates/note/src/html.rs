//! The links in a note's HTML, such as `<img src="map.png">`.

use std::ops::Range;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use crate::Target;

/// Each element that shows or leads to a file, and the attribute that names the file.
const ATTRIBUTES: [(&str, &str); 10] = [
    ("a", "href"),
    ("audio", "src"),
    ("embed", "src"),
    ("iframe", "src"),
    ("img", "src"),
    ("object", "data"),
    ("source", "src"),
    ("track", "src"),
    ("video", "poster"),
    ("video", "src"),
];

/// The files named by the HTML at `span` of `body`, each with the place of its path in `body`.
pub(crate) fn links(body: &str, span: Range<usize>) -> Vec<(Target, Range<usize>)> {
    let (mut element, mut names_a_file) = (Vec::new(), false);
    let html = body.get(span.clone()).unwrap_or_default();
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, place: Span<usize>| {
        match event {
            CallbackEvent::OpenStartTag { name } => element = name.to_vec(),
            CallbackEvent::AttributeName { name } => {
                let is_listed = |(tag, key): &(&str, &str)| {
                    (tag.as_bytes(), key.as_bytes()) == (&element, name)
                };
                names_a_file = ATTRIBUTES.iter().any(is_listed);
            }
            CallbackEvent::AttributeValue { value } if names_a_file => {
                let target = Target::from_destination(str::from_utf8(value).ok()?.trim())?;
                let typed = html.get(place.start..place.end)?;
                let start = span.start + place.start;
                return Some((target, start..start + path_length(typed)));
            }
            _ => {}
        }
        None
    });
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten().collect()
}

/// How much of an address comes before its query or fragment. `&#39;` starts neither.
fn path_length(address: &str) -> usize {
    let mut ends = address.match_indices(['#', '?']).map(|(at, _)| at);
    ends.find(|at| !address[..*at].ends_with('&')).unwrap_or(address.len())
}
