//! Taking over from Commonwealth, whose notes Cairn reads as they are.

use bstr::ByteSlice;
use cairn_error::Result;
use cairn_git::Edits;
use cairn_store::Transaction;
use cairn_store::author::cairn;

const SIGN: &str = ".commonwealth/schema-version";
const OVERVIEW: &str = "COMMONWEALTH.md";

pub(crate) const NOTICE: &str = "NOTEBOOK.md and Cairn's indexes replace those of Commonwealth, so \
    stop its sync on every machine; notes in staging/ are not taken in";

/// Removes Commonwealth's generated files, which would pass for people's pages and so keep
/// Cairn's own out. Returns whether this is one of its repositories.
pub(crate) fn take_over(head: &mut Transaction) -> Result<bool> {
    let on_disk = head.now.repo.dirs.root().is_some_and(|root| root.join(SIGN).exists());
    if !on_disk && head.file(SIGN.into())?.is_none() {
        return Ok(false);
    }
    let mut edits = Edits::new();
    for entry in head.now.catalog.entries("", None).filter(|entry| entry.meta().is_some()) {
        let has_the_name = entry.path.name() == "INDEX.md" || entry.path.as_str() == OVERVIEW;
        if has_the_name && says_it_is_generated(&head.now.bytes(&entry)?) {
            edits.insert(entry.path.as_str().into(), None);
        }
    }
    if !edits.is_empty() {
        head.commit(&edits, cairn(), "Remove Commonwealth's generated files\n".into())?;
    }
    Ok(true)
}

/// It does so in the line after its heading.
fn says_it_is_generated(text: &[u8]) -> bool {
    let second = text.lines().filter(|line| !line.trim().is_empty()).nth(1).unwrap_or_default();
    let words = second.to_ascii_lowercase().replace("-", " ");
    (second.first().is_some_and(|byte| b">_".contains(byte)) && words.contains_str("generated"))
        || words.contains_str("do not edit")
}
