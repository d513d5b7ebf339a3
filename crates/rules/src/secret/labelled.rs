//! Credentials that are known only by their label, which may stand before them, after them, above
//! them in a table or in an address.

use std::ops::Range;

use bstr::ByteSlice;

use super::address::Queries;
use super::label::{self, Kind, Label, is_one_of};
use super::spot::Spot;
use super::table;
use super::value::{self, Accept};
use super::walk::{PREPOSITIONS, REACH, Walk, rest_of_name};

pub(super) const RULE: &str = "assigned-secret";

/// The values that the labels of `text` stand for.
pub(super) fn spots(text: &[u8], queries: &Queries<'_>) -> Vec<Spot> {
    let labels = label::all(text);
    let mut values = table::values(text, &labels);
    // From the end, so that `the token, and its public key: …` stops at the harmless label.
    let mut limit = text.len();
    for (index, label) in labels.iter().enumerate().rev() {
        if label.kind == Kind::Harmless {
            limit = label.word.start;
            continue;
        }
        let end = label.word.end;
        let name_end = end + rest_of_name(&text[end..]).len();
        let sign = ["=", "%3D"].into_iter().find(|sign| text[name_end..].starts_with_str(sign));
        match sign.and_then(|sign| Some((sign, queries.parameter_ending(name_end)?))) {
            Some((sign, parameter)) if parameter.is_credential() => {
                values.extend(in_query(text, name_end + sign.len(), label.kind));
            }
            Some(_) => {}
            None => {
                // A label may reach past one other, as in `the password for the key store is X`.
                let next_but_one = labels.get(index + 2).map_or(limit, |next| next.word.start);
                let limit = limit.min(next_but_one).min(end + REACH);
                values
                    .extend(Walk::after(text, label).value(limit).or_else(|| before(text, label)));
            }
        }
    }
    values.sort_by_key(|value| value.start);
    // A value is judged by its start, but a long one is fingerprinted whole. Skipping the values
    // inside it means that no byte is read twice.
    let (mut spots, mut read) = (Vec::new(), 0);
    for value in values {
        if value.start >= read {
            read = value.end.max(value.start + value::run(&text[value.start..]).len());
            spots.push(Spot { rule: RULE, span: value.start..read, value: value.start..read });
        }
    }
    spots
}

fn in_query(text: &[u8], start: usize, kind: Kind) -> Option<Range<usize>> {
    let rest = &text[start..text.len().min(start + REACH)];
    let end = start + rest.find_byteset(b"&#)\"<>").unwrap_or(rest.len());
    value::at(&text[..end], start, kind.accepts().max(Accept::Key))
}

/// The value of `use X as the API key` and `X is my password`.
fn before(text: &[u8], label: &Label) -> Option<Range<usize>> {
    let from = label.word.start.saturating_sub(REACH);
    let line = &text[from..label.word.start];
    let line = &line[line.rfind_byte(b'\n').map_or(0, |end| end + 1)..];
    let mut words = line.rsplit(|byte| *byte == b' ').scan(label.word.start + 1, |start, word| {
        *start -= word.len() + 1;
        Some((*start, word))
    });
    words.by_ref().take(5).find(|(_, word)| is_one_of(word, &["the", "my", "our", "your"]))?;
    words.next().filter(|(_, word)| is_one_of(word, &["is", "as"]))?;
    let (start, word) = words.next()?;
    // In `X is the token fix`, the label only describes another noun.
    let after = text[label.word.end..].iter().take(16).copied().skip_while(|byte| *byte == b' ');
    let next: Vec<_> = after.take_while(u8::is_ascii_alphabetic).collect();
    let is_connective = is_one_of(&next, PREPOSITIONS) || is_one_of(&next, &["and", "to", "when"]);
    if !next.is_empty() && !is_connective {
        return None;
    }
    value::at(text, start + word.find_not_byteset(b"`\"'*(")?, label.kind.accepts())
}
