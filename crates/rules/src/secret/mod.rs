//! Finding credentials before they reach git, which would keep them for ever. Nothing here does
//! I/O, and no value leaves this module.
//!
//! A text is first made `plain`. A credential is then known either by its own shape (`issuers`),
//! or by its `label` (`labelled`), from which a `walk` or a `table`'s column leads to the `value`.
//! `random` tells values from words, and `address` tells them from the parts of a share link.

mod address;
mod issuers;
mod label;
mod labelled;
mod plain;
mod random;
mod sieve;
mod spot;
mod table;
#[cfg(test)]
mod tests;
mod value;
mod walk;

use std::collections::BTreeMap;
use std::fmt;

use bstr::ByteSlice;
use cairn_note::ETag;
use encoding_rs::UTF_8;

use self::address::Queries;
use self::plain::Plain;
use self::spot::Spot;

/// As in git, this much of a file decides whether it is binary.
const BINARY_WITHIN: usize = 8000;

/// Files that are searched whatever they hold.
const TEXT_EXTENSIONS: [&str; 3] = ["md", "markdown", "txt"];

/// A credential, without its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The name of the most specific rule that found it.
    pub rule: &'static str,
    /// The line where it starts, counting from 1.
    pub line: usize,
    /// The start of the value's SHA-256, by which an allow list names it.
    pub fingerprint: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a secret (rule {})", self.rule)
    }
}

/// The credentials in a text such as a commit message, each once and in order.
pub fn in_text(text: &str) -> Vec<Finding> {
    let plain = Plain::of(text.as_bytes());
    let text = plain.text();
    let queries = Queries::of(text);
    let spots = apart(issuers::spots(text, &queries), labelled::spots(text, &queries));
    let (mut line, mut counted) = (1, 0);
    let findings = spots.map(|spot| {
        line += text[counted..spot.span.start].find_iter("\n").count();
        counted = spot.span.start;
        Finding { rule: spot.rule, line, fingerprint: spot.fingerprint(&plain) }
    });
    findings.collect()
}

/// The credentials in the content of the file at `path`, in UTF-8 or UTF-16. A binary file has
/// none.
pub fn in_file(path: &str, bytes: &[u8]) -> Vec<Finding> {
    let (_, extension) = split_extension(path);
    let is_text = TEXT_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension));
    if !is_text && is_binary(bytes) {
        return Vec::new();
    }
    let (text, ..) = UTF_8.decode(bytes);
    // Without its NULs, UTF-16 that has no byte order mark reads as the ASCII that it holds.
    if text.contains('\0') { in_text(&text.replace('\0', "")) } else { in_text(&text) }
}

/// The credentials in a file's path.
pub fn in_name(path: &str) -> Vec<Finding> {
    let (stem, _) = split_extension(path);
    in_text(&stem.split('/').map(without_page_id).collect::<Vec<_>>().join("/"))
}

fn split_extension(path: &str) -> (&str, &str) {
    path.rsplit_once('.')
        .filter(|(_, end)| value::is_extension(end.as_bytes()))
        .unwrap_or((path, ""))
}

/// Notion's export ends each name with the page's id, which would make a key of `API key <id>`.
fn without_page_id(name: &str) -> &str {
    let is_id = |id: &str| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    match name.rsplit_once(' ') {
        Some((title, id)) if is_id(id) && !title.ends_with([':', '=']) => title,
        _ => name,
    }
}

/// A NUL alone does not make a file binary: one character in sixteen must be unreadable too.
fn is_binary(bytes: &[u8]) -> bool {
    let (head, ..) = UTF_8.decode(&bytes[..bytes.len().min(BINARY_WITHIN)]);
    let is_unreadable = |character: &char| {
        *character == char::REPLACEMENT_CHARACTER
            || (character.is_control() && !character.is_whitespace())
    };
    let characters = || head.chars().filter(|character| *character != '\0');
    head.contains('\0') && characters().filter(is_unreadable).count() * 16 >= characters().count()
}

impl Spot {
    /// Fingerprints stand in people's allow lists, so what is hashed here must never change.
    fn fingerprint(&self, plain: &Plain<'_>) -> String {
        let written = plain.as_written(&self.value);
        let run = value::run(written);
        let is_token = ![issuers::PRIVATE_KEY, issuers::PASSWORD_IN_URL].contains(&self.rule);
        let is_named_by_run = is_token && run.len() >= 20 && run.iter().any(u8::is_ascii_digit);
        let mut hashed = if is_named_by_run { run } else { written }.to_vec();
        // A private key is the same however its lines end.
        hashed.retain(|byte| !byte.is_ascii_whitespace());
        ETag::of(&hashed).hex()[..12].to_owned()
    }
}

/// The spots in the order of the text. Of two that overlap, the one given first stays.
fn apart(issued: Vec<Spot>, labelled: Vec<Spot>) -> impl Iterator<Item = Spot> {
    let mut taken = BTreeMap::<usize, Spot>::new();
    for spot in issued.into_iter().chain(labelled) {
        match taken.range_mut(..spot.span.end).next_back() {
            Some((_, first)) if first.span.end > spot.span.start => {
                // A rule for a new issuer must not change the fingerprint of a labelled key.
                let is_whole = first.value == first.span && first.rule != labelled::RULE;
                if is_whole && spot.rule == labelled::RULE {
                    first.value = spot.value;
                }
            }
            _ => drop(taken.insert(spot.span.start, spot)),
        }
    }
    taken.into_values()
}
