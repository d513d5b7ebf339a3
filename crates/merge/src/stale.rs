//! Saves from an editor that had not seen another writer's change.

use std::collections::{BTreeMap, HashMap};

use bstr::{BStr, BString, ByteSlice};
use cairn_note::sibling;

use crate::conflict::{self, Cause, Conflict, Kept};
use crate::line::{self, Line};
use crate::{Origin, hunk, task};

/// Whether `saved` lacks the whole change from `before` to `after` and changes other lines too.
///
/// That is the mark of a buffer opened at `before`. Someone who meant to take the change back
/// would more likely do only that, and someone who kept or built on part of it has seen it.
pub fn undoes(before: &[u8], after: &[u8], saved: &[u8]) -> bool {
    let versions = [before, after, saved].map(|text| line::split(line::without_bom(text)));
    let mut counts: HashMap<&[u8], [usize; 3]> = HashMap::new();
    for (version, lines) in versions.iter().enumerate() {
        for line in lines.iter().filter(|line| !line.is_blank()) {
            counts.entry(line.text).or_default()[version] += 1;
        }
    }
    let mut changed = counts.values().filter(|[before, after, _]| before != after).peekable();
    let lacks_change = changed.peek().is_some()
        && changed.all(|[before, after, saved]| saved.cmp(before) != after.cmp(before));

    let [before, after, saved] = &versions;
    let is_new = |line: &Line| counts.get(line.text).is_some_and(|[before, ..]| *before == 0);
    lacks_change
        && saved != before
        && !hunk::changes(after, saved).into_iter().any(|hunk| {
            let mut rewritten = after[hunk.old].iter().zip(&saved[hunk.new]);
            rewritten.any(|(old, new)| is_new(old) && is_new(new) && builds_on(new, old))
        })
}

/// Whether `new` is `old` with words added or its box ticked. A looser likeness would take two
/// entries of one log for the same line, and one of them would vanish unnoticed.
fn builds_on(new: &Line, old: &Line) -> bool {
    new.likeness(old) == old.text.len() || old.text.replacen("[ ]", "[x]", 1) == new.text
}

/// One of two versions of a file, with who wrote it.
#[derive(Clone, Debug)]
pub struct Rival<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// Its author and time.
    pub origin: Origin,
}

/// The two siblings and the task to write when a stale save, `kept`, replaces `displaced` at
/// `path`. The file at `path` itself is not among them.
pub fn keep_both(path: &BStr, kept: Rival, displaced: Rival) -> BTreeMap<BString, Vec<u8>> {
    let title = conflict::title(path, kept.bytes);
    let time = displaced.origin.time;
    let mut files = BTreeMap::new();
    let sides = [kept, displaced].map(|rival| {
        let path = BString::from(sibling::name(path, rival.bytes));
        files.insert(path.clone(), rival.bytes.to_vec());
        Kept { path, author: rival.origin.author }
    });
    let conflict = Conflict { path: path.to_owned(), title, time, cause: Cause::StaleSave(sides) };
    files
        .extend(task::compose(&conflict, "", 0).map(|(path, bytes)| (path.as_str().into(), bytes)));
    files
}
