//! Keeping replies small. One that leaves something out says how to get it, in `hint`.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Result, invalid};

/// The JSON of one result. A popular client refuses more than 25,000 tokens, and base64 or CJK
/// text can take a token for every two bytes or fewer.
const REPLY_BYTES: usize = 30_000;

/// What a page of text or of a list may take. The rest is for the fields around it.
pub(crate) const PAGE_BYTES: usize = REPLY_BYTES * 4 / 5;

pub(crate) fn size(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.len())
}

/// How many of the first `items` fit on a page. One always does, so that paging moves on.
pub(crate) fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>) -> usize {
    let mut total = 0;
    let fits = |item: &T| {
        let is_first = total == 0;
        total += size(item) + 1;
        is_first || total <= PAGE_BYTES
    };
    items.into_iter().take_while(fits).count()
}

/// The file as text, unless it is binary.
pub(crate) fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// The bytes of `text`, from `offset` on, that fit on a page once escaped as JSON.
pub(crate) fn passage(text: &str, offset: usize) -> Result<Range<usize>> {
    let start = text.floor_char_boundary(within(offset, text.len())?);
    let mut total = 0;
    let overflow = text[start..].char_indices().find(|(_, character)| {
        total += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            _ => character.len_utf8(),
        };
        total > PAGE_BYTES
    });
    Ok(start..overflow.map_or(text.len(), |(length, _)| start + length))
}

pub(crate) fn within(offset: usize, length: usize) -> Result<usize> {
    if offset > length {
        let message = format!("offset {offset} is past the end, which is at {length}");
        return Err(invalid(message, "read it again from offset 0"));
    }
    Ok(offset)
}

/// Adds a sentence to the reply's `hint`.
pub(crate) fn tell(reply: &mut Value, sentence: impl std::fmt::Display) {
    reply["hint"] = match reply["hint"].as_str() {
        Some(earlier) => format!("{earlier} {sentence}"),
        None => sentence.to_string(),
    }
    .into();
}

/// A reply, with a hint if there is one.
pub(crate) fn hinted(result: impl Serialize, hint: Option<impl std::fmt::Display>) -> Value {
    let mut reply = json!(result);
    if let Some(hint) = hint {
        tell(&mut reply, hint);
    }
    reply
}

/// The hint for a page of a list, if there is a `next` one.
pub(crate) fn by_cursor(next: Option<&str>) -> Option<&'static str> {
    next.map(|_| "Cut short: call again with `next` as `cursor` for more.")
}

/// The hint for a part that stops at `end`, if that is short of the `total`.
pub(crate) fn by_offset(end: usize, total: usize, unit: &str) -> Option<String> {
    (end < total)
        .then(|| format!("Cut at {end} of {total} {unit}: call again with offset {end} for more."))
}

/// Shortens the longest fields of a reply until it fits, such as a note's ten thousand backlinks.
/// A page of text is spared, since the next one starts where it ends.
pub(crate) fn abridge(reply: &mut Value) {
    const PAGES: [&str; 2] = ["body", "content"];
    const NOTICE_BYTES: usize = 300;
    if size(reply) <= REPLY_BYTES {
        return;
    }
    let mut shortened = std::collections::BTreeSet::new();
    while size(reply) > REPLY_BYTES - NOTICE_BYTES {
        let fields = reply.as_object_mut().into_iter().flatten();
        let fields = fields.filter(|(name, _)| !PAGES.contains(&name.as_str()));
        let Some((name, longest)) = fields.max_by_key(|(_, field)| size(field)) else { break };
        if !halve(longest) {
            break;
        }
        shortened.insert(format!("`{name}`"));
    }
    let names = Vec::from_iter(shortened).join(", ");
    tell(reply, format!("Cut to fit: {names}. Ask for less at a time, or read the file itself."));
}

/// Halves `value`, or the one part that makes up most of it. Returns whether it could.
fn halve(value: &mut Value) -> bool {
    let whole = size(value);
    let is_most = |part: &&mut Value| size(part) * 2 > whole;
    let most = match value {
        Value::Array(items) => items.iter_mut().find(is_most),
        Value::Object(fields) => fields.values_mut().find(is_most),
        _ => None,
    };
    if !most.is_some_and(halve) {
        match value {
            Value::String(text) => text.truncate(text.floor_char_boundary(text.len() / 2)),
            Value::Array(items) => items.truncate(items.len() / 2),
            Value::Object(fields) => {
                let kept = fields.len() / 2;
                *fields = std::mem::take(fields).into_iter().take(kept).collect();
            }
            _ => {}
        }
    }
    size(value) < whole
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_fit_however_much_escaping_they_need_and_leave_nothing_out() {
        let text = "語\u{1}\"a\n".repeat(20_000);
        let mut joined = String::new();
        while joined.len() < text.len() {
            let page = &text[passage(&text, joined.len()).unwrap()];
            assert!(size(&page) <= PAGE_BYTES + 2);
            joined += page;
        }
        assert_eq!(joined, text);
    }

    #[test]
    fn an_oversize_reply_loses_the_end_of_its_longest_fields_and_says_so() {
        let body = "b".repeat(PAGE_BYTES);
        let backlinks: Vec<_> = (0..10_000).map(|n| format!("page-{n}.md")).collect();
        let fields = json!({"owner": "Ana", "blob": "語".repeat(20_000)});
        let mut reply = json!({"id": "a", "body": body, "backlinks": backlinks, "fields": fields});
        abridge(&mut reply);

        assert!(size(&reply) <= REPLY_BYTES);
        assert_eq!((&reply["id"], &reply["body"]), (&json!("a"), &json!(body)));
        assert_eq!(reply["backlinks"][0], "page-0.md");
        assert_eq!(reply["fields"]["owner"], "Ana");
        assert!(reply["hint"].as_str().unwrap().contains("`backlinks`, `fields`"));
    }
}
