//! Notes that one side edited while the other superseded or retracted them.
//!
//! Superseding touches only the new note, so no path shows this conflict.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BStr, BString, ByteSlice};
use cairn_note::{Meta, NotePath, fold, has_derived_name};

use crate::conflict::{Cause, Kept};
use crate::moves::Sides;
use crate::overlay::Overlay;
use crate::trees::note_path;
use crate::{Side, Trees};

/// Reports each such note. `destinations` says where the edits to moved notes went.
pub(crate) fn report<T: Trees>(
    tree: &mut Overlay<T>,
    sides: &Sides<T>,
    destinations: &BTreeMap<&BString, &BString>,
) -> Result<(), T::Error> {
    for editor in Side::BOTH {
        let mut edited: BTreeMap<String, Vec<&BString>> = BTreeMap::new();
        for (path, change) in sides.of(editor) {
            let moved = destinations.get(path).copied();
            let now_at = moved.unwrap_or(path).as_bstr();
            // Nearly every merge has derived files on both sides, and need not parse its new notes for those.
            if change.before.zip(change.after).is_some_and(|(before, after)| before != after)
                && !(has_derived_name(&now_at.to_str_lossy())
                    && tree.is_derived(now_at, &tree.get(now_at)?)?)
            {
                for name in [path].into_iter().chain(moved).flat_map(|path| names(path)) {
                    edited.entry(name).or_default().push(path);
                }
            }
        }
        if edited.is_empty() {
            continue;
        }
        for (successor, change) in sides.of(editor.other()) {
            let known = sides.of(editor).get(successor).map_or(change.before, |own| own.after);
            let replaced = replaced_by(tree.meta(successor.as_ref(), change.after)?);
            if replaced.is_empty() {
                continue;
            }
            for name in replaced.difference(&replaced_by(tree.meta(successor.as_ref(), known)?)) {
                for &source in edited.get(name).into_iter().flatten() {
                    let path: &BStr = destinations.get(source).unwrap_or(&source).as_ref();
                    if source != successor && is_unseen(tree, path, editor)? {
                        let origin = tree.trees.origin(editor.other(), successor.as_ref())?;
                        let cause = Cause::Superseded {
                            editor: tree.trees.origin(editor, source.as_ref())?.author,
                            successor: Kept { path: successor.clone(), author: origin.author },
                        };
                        tree.report(path, cause, (editor.other(), successor.as_ref()))?;
                    }
                }
            }
        }
    }
    Ok(())
}

/// Whether the merged note at `path` holds something that the superseding side had not seen, and
/// that no other task covers. Marking the note as superseded is agreement, not an edit.
fn is_unseen<T: Trees>(tree: &Overlay<T>, path: &BStr, editor: Side) -> Result<bool, T::Error> {
    let merged = tree.get(path)?;
    let seen = tree.trees.file(editor.other().into(), path)?.into();
    if tree.conflicts.contains_key(path) || tree.are_equal(&merged, &seen)? {
        return Ok(false);
    }
    let edit = tree.meta(path, tree.trees.file(editor.into(), path)?)?;
    let agrees =
        |edit: Meta| edit.status.as_deref() == Some("superseded") || !edit.superseded_by.is_empty();
    Ok(!tree.is_derived(path, &merged)? && !edit.is_some_and(agrees))
}

/// The folded names of the notes that a header supersedes or retracts.
fn replaced_by(meta: Option<Meta>) -> BTreeSet<String> {
    let references = meta.iter().flat_map(|meta| meta.supersedes.iter().chain(&meta.retracts));
    references.map(|reference| fold(reference)).collect()
}

/// The folded names by which a header can refer to the note at `path`.
fn names(path: &[u8]) -> Vec<String> {
    let Some(path) = note_path(path).filter(NotePath::is_markdown) else { return Vec::new() };
    let id = path.id();
    let without_extension = path.as_str().rsplit_once('.').map(|(start, _)| start);
    let names = [Some(path.as_str()), without_extension, Some(path.stem()), id.shortid()];
    names.into_iter().flatten().map(fold).collect()
}
