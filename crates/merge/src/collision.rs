//! Paths that are each fine on their own side but cannot be checked out together.

use std::collections::{BTreeMap, HashMap};

use bstr::{BStr, BString, ByteSlice};
use cairn_note::fold;

use crate::conflict::{Cause, Kept};
use crate::moves::{Moves, Sides};
use crate::overlay::Overlay;
use crate::{Content, Side, Trees, Version};

/// Moves the local side out of the way wherever it collides with the published one. Each new file
/// goes with its source, which is the path that the local side has for it.
pub(crate) fn separate<T: Trees>(tree: &mut Overlay<T>, sides: &Sides<T>) -> Result<(), T::Error> {
    let respelled = respell(tree, sides)?;
    let mut newcomers = Vec::new();
    for (source, change) in &sides.local {
        let path = respelled.get(source).unwrap_or(source);
        if change.after.is_some()
            && tree.is_file(path.as_ref())?
            && tree.trees.file(Version::Published, path.as_ref())?.is_none()
        {
            newcomers.push((path.as_bstr(), source.as_bstr()));
        }
    }
    if newcomers.is_empty() {
        return Ok(());
    }
    let present = sides.published.iter().filter(|(_, change)| change.after.is_some());
    let by_folded_name: BTreeMap<_, _> =
        present.filter_map(|(path, _)| Some((fold(path.to_str().ok()?), path.as_bstr()))).collect();

    let mut folders: BTreeMap<BString, Vec<(&BStr, &BStr)>> = BTreeMap::new();
    for (path, source) in newcomers {
        if let Some(file) = tree.file_above(path)? {
            folders.entry(file).or_default().push((path, source));
        } else if let Some(inside) = tree.file_under(path)? {
            move_file(tree, (path, source), inside.as_ref())?;
        } else if let Some(&twin) = path.to_str().ok().and_then(|name| by_folded_name.get(&fold(name)))
            && tree.is_file(twin)?
            // Names that the local side already had together are not this merge's doing.
            && tree.trees.file(Version::Local, twin)?.is_none()
        {
            join_twins(tree, twin, (path, source))?;
        }
    }
    folders.iter().try_for_each(|(folder, files)| move_folder(tree, folder.as_ref(), files))
}

/// Leaves one of two files whose names differ only by case or normalisation.
fn join_twins<T: Trees>(
    tree: &mut Overlay<T>,
    published: &BStr,
    (local, source): (&BStr, &BStr),
) -> Result<(), T::Error> {
    let (first, second) = (tree.get(published)?, tree.get(local)?);
    if tree.is_derived(local, &second)? || tree.are_equal(&first, &second)? {
        return tree.take(local).map(drop);
    }
    if tree.is_derived(published, &first)? {
        return tree.take(published).map(drop);
    }
    tree.take(local)?;
    let sides = [
        tree.keep(published, first, (Side::Published, published))?,
        tree.keep(published, second, (Side::Local, source))?,
    ];
    let cause = Cause::Names { sides, other_name: source.to_owned() };
    tree.report(published, cause, (Side::Local, source))
}

/// Renames the local file at `path`, where the published side has a folder holding `inside`.
fn move_file<T: Trees>(
    tree: &mut Overlay<T>,
    (path, source): (&BStr, &BStr),
    inside: &BStr,
) -> Result<(), T::Error> {
    let content = tree.take(path)?;
    let file = tree.keep(path, content, (Side::Local, source))?;
    let author = tree.trees.origin(Side::Published, inside)?.author;
    let folder = Kept { path: path.to_owned(), author };
    let cause = Cause::FileMoved { author: file.author, folder };
    tree.report(file.path.as_ref(), cause, (Side::Local, source))
}

/// Renames the local folder at `path`, where the published side has a file. Its `files` keep
/// their own names, so they stay ordinary notes and their links to each other hold.
fn move_folder<T: Trees>(
    tree: &mut Overlay<T>,
    path: &BStr,
    files: &[(&BStr, &BStr)],
) -> Result<(), T::Error> {
    let Some(&(_, first)) = files.first() else { return Ok(()) };
    let files: Vec<_> = files.iter().map(|&(path, _)| path).collect();
    let file = tree.keep(path, tree.get(path)?, (Side::Published, path))?;
    let renamed = tree.free_sibling(path, bstr::join("\0", &files), &Content::Removed)?;
    for inside in files {
        let content = tree.take(inside)?;
        tree.set([&renamed[..], &inside[path.len()..]].concat().as_bstr(), content)?;
    }
    let folder = Kept { path: renamed, author: tree.trees.origin(Side::Local, first)?.author };
    tree.report(path, Cause::FolderMoved { file, folder }, (Side::Local, first))
}

/// Moves what the merge adds to the published spelling of its folders, since macOS and Windows take
/// both spellings for one. A file that meets a file stays, to be joined with it.
fn respell<T: Trees>(tree: &mut Overlay<T>, sides: &Sides<T>) -> Result<Moves, T::Error> {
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
            let other_spelling = published.get(&fold(own)).filter(|spelling| **spelling != own);
            let Some(&theirs) = other_spelling else { continue };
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
