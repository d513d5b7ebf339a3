//! Listing a folder, with Dendron's dotted names as the tree that they stand for.

use std::sync::Arc;

use cairn_api::{FolderRow, Part, Window};
use cairn_catalog::{Content, Entry};
use cairn_error::Result;

use crate::arguments::parse_folder;
use crate::view::View;

enum Row<'a> {
    Folder(String),
    Family(&'a str, &'a [Arc<Entry>]),
    File(&'a Arc<Entry>),
}

/// Folders come first, then families, then the other files. A family's own note leads its list.
pub(crate) fn folder_page(
    view: &View,
    path: &str,
    family: &str,
    window: Window,
) -> Result<Part<FolderRow>> {
    let (mut folders, files) = children(view, &parse_folder(path)?);
    let (mut notes, mut others): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| branch(file, family).is_some());
    if !family.is_empty() {
        folders.clear();
        others.retain(|file| is_head(file, family));
    }
    notes.sort_by(|a, b| branch(a, family).cmp(&branch(b, family)));

    let (mut rows, mut lone) = (Vec::from_iter(folders.into_iter().map(Row::Folder)), Vec::new());
    for group in notes.chunk_by(|a, b| branch(a, family) == branch(b, family)) {
        match group {
            [note] => lone.push(note),
            _ => rows.push(Row::Family(branch(&group[0], family).unwrap_or_default(), group)),
        }
    }
    lone.extend(&others);
    lone.sort_by_key(|&file| &file.path);
    rows.extend(lone.into_iter().map(Row::File));
    rows.sort_by_key(|row| !matches!(row, Row::File(file) if is_head(file, family)));
    Ok(window.on(rows).map(|row| match row {
        Row::Folder(path) => FolderRow::Folder(path),
        Row::Family(name, notes) => FolderRow::Family {
            name: name.into(),
            notes: notes.len(),
            head: notes.iter().find(|note| is_head(note, name)).map(|note| view.summary(note)),
        },
        Row::File(file) => FolderRow::File(view.summary(file)),
    }))
}

/// The folders and the files that are directly in `under`.
fn children(view: &View, under: &str) -> (Vec<String>, Vec<Arc<Entry>>) {
    let start = if under.is_empty() { 0 } else { under.len() + 1 };
    let (mut folders, mut files, mut after) = (Vec::new(), Vec::new(), None::<String>);
    loop {
        let listed = view.entries(under, after.as_deref());
        let folder = listed.filter(|entry| entry.content != Content::Derived).find_map(|entry| {
            let path = entry.path.as_str();
            let end = path.get(start..)?.find('/');
            files.extend(end.is_none().then(|| entry.clone()));
            Some(path[..start + end?].to_owned())
        });
        let Some(folder) = folder else { return (folders, files) };
        // Past all that the folder holds.
        after = Some(format!("{folder}/{}", char::MAX));
        folders.push(folder);
    }
}

fn is_head(file: &Entry, family: &str) -> bool {
    file.path.is_markdown() && file.path.stem() == family
}

/// A note's name up to its first level below `family`. A name with spaces is a phrase, not a tree.
fn branch<'a>(file: &'a Entry, family: &str) -> Option<&'a str> {
    let stem =
        Some(file.path.stem()).filter(|stem| file.path.is_markdown() && !stem.contains(' '))?;
    let rest = match family {
        "" => stem,
        _ => stem.strip_prefix(family)?.strip_prefix('.')?,
    };
    let level = rest.split('.').next().filter(|level| !level.is_empty())?;
    Some(&stem[..stem.len() - rest.len() + level.len()])
}
