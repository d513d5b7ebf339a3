//! Folders that the two sides spell differently, and that macOS and Windows take for one.

use std::collections::{BTreeMap, HashMap};

use bstr::{BString, ByteSlice};
use cairn_note::fold;

use crate::moves::Sides;
use crate::overlay::Overlay;
use crate::{Content, Trees, Version};

/// Moves what the merge adds to the published spelling of its folders. Returns the new paths, by the
/// old. A file that meets a file stays, to be joined with it.
pub(crate) fn unify<T: Trees>(
    tree: &mut Overlay<T>,
    sides: &Sides<T::File>,
) -> Result<BTreeMap<BString, BString>, T::Error> {
    let mut published = HashMap::new();
    let present = sides.published.iter().filter(|(_, change)| change.after.is_some());
    for path in present.filter_map(|(path, _)| path.to_str().ok()) {
        // A known folder's own folders are known too.
        _ = starts(path).all(|start| published.insert(fold(start), start) != Some(start));
    }
    let mut moves = BTreeMap::new();
    let mut verdicts = HashMap::new();
    let added = tree.changes.iter().filter(|(_, content)| **content != Content::Removed);
    for path in added.filter_map(|(path, _)| path.to_str().ok()) {
        for own in starts(path) {
            let Some(&theirs) = published.get(&fold(own)).filter(|spelling| **spelling != own)
            else {
                continue;
            };
            if own == path && tree.is_file(theirs.into())? {
                break;
            }
            let are_rivals = match verdicts.get(own) {
                Some(&verdict) => verdict,
                None => are_rivals(tree, theirs, own)?,
            };
            verdicts.insert(own, are_rivals);
            let place = BString::from([theirs, &path[own.len()..]].concat());
            if are_rivals && !tree.is_file(place.as_ref())? {
                moves.insert(BString::from(path), place);
                break;
            }
        }
    }

    let mut conflicts = std::mem::take(&mut tree.conflicts);
    let mut made = BTreeMap::new();
    for (from, to) in moves {
        // Two spellings on the local side can lead to one place.
        if !tree.is_file(to.as_ref())? {
            let content = tree.take(from.as_ref())?;
            tree.set(to.as_ref(), content)?;
            made.insert(from, to);
        }
    }
    for path in conflicts.values_mut().flat_map(|conflict| conflict.paths_mut()) {
        if let Some(place) = made.get(path) {
            path.clone_from(place);
        }
    }
    tree.conflicts =
        conflicts.into_values().map(|conflict| (conflict.path.clone(), conflict)).collect();
    Ok(made)
}

/// The path itself, then each of its folders, the deepest first.
fn starts(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(path.rmatch_indices('/').map(|(end, _)| &path[..end]))
}

/// Whether the merge is what brings the two names together.
fn are_rivals<T: Trees>(tree: &Overlay<T>, published: &str, local: &str) -> Result<bool, T::Error> {
    let has = |version, path: &str| -> Result<bool, T::Error> {
        let is_file = tree.trees.file(version, path.into())?.is_some();
        Ok(is_file || !tree.trees.children(version, path.into())?.is_empty())
    };
    Ok(!has(Version::Local, published)?
        && !has(Version::Published, local)?
        && (tree.is_file(published.into())? || tree.file_under(published.into())?.is_some()))
}
