//! Paths that are each fine on their own side but cannot be checked out together.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};
use cairn_note::fold;

use crate::conflict::{Cause, Kept};
use crate::moves::Sides;
use crate::overlay::Overlay;
use crate::{Content, Side, Trees, Version, spelling};

/// Moves the local side out of the way wherever it collides with the published one. Each new file
/// goes with its source, which is the path that the local side has for it.
pub(crate) fn separate<T: Trees>(
    tree: &mut Overlay<T>,
    sides: &Sides<T::File>,
) -> Result<(), T::Error> {
    let respelled = spelling::unify(tree, sides)?;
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
