//! Reads for a person who is looking around. Each is cut to what a screen holds, so none costs more
//! in a large notebook.

use std::sync::Arc;

use cairn_api::{FolderPage, NotePage};
use cairn_catalog::{Content, Entry};
use cairn_error::Result;
use cairn_note::{ETag, Note, Target};

use crate::arguments::parse_folder;
use crate::view::View;

const BACKLINKS: usize = 50;
const FOLDER_ROWS: usize = 60;

pub(crate) fn note_page(view: &View, reference: &str) -> Result<NotePage> {
    let entry = view.find_note(reference)?;
    let (path, bytes, summary) = (&entry.path, view.bytes(entry)?, view.summary(entry));
    let note = Note::parse(path, &bytes);
    let link =
        |target: &Target| Some((target.to_string(), view.summary_of(&view.follow(path, target)?)?));
    // A note that links here twice counts twice.
    let backlinks = view.some_backlinks(path, 4 * BACKLINKS);
    let mut conflicts = summary.contested.then(|| view.conflicts()).into_iter().flatten();
    let conflict =
        conflicts.find(|conflict| conflict.path == *path || conflict.sides.contains(path));
    let summaries = |paths: &[_]| paths.iter().filter_map(|path| view.summary_of(path)).collect();
    Ok(NotePage {
        body: note.body,
        fields: note.fields,
        etag: ETag::of(&bytes).to_string(),
        problems: view.flaws(path),
        links: note.meta.links.iter().filter_map(link).collect(),
        backlinks: summaries(&backlinks[..backlinks.len().min(BACKLINKS)]),
        has_more_backlinks: backlinks.len() > BACKLINKS,
        chain: summaries(&view.chain(path)),
        conflict: conflict.map(|conflict| conflict.id),
        summary,
    })
}

pub(crate) fn folder_page(
    view: &View,
    path: &str,
    mut after: Option<String>,
) -> Result<FolderPage> {
    let (under, mut page) = (parse_folder(path)?, FolderPage::default());
    let start = if under.is_empty() { 0 } else { under.len() + 1 };
    let is_listed =
        |entry: &&Arc<Entry>| entry.content != Content::Derived && entry.path.as_str() != under;
    loop {
        let Some(entry) = view.entries(&under, after.as_deref()).find(is_listed).cloned() else {
            return Ok(page);
        };
        if page.folders.len() + page.files.len() == FOLDER_ROWS {
            return Ok(FolderPage { next: after, ..page });
        }
        let path = entry.path.as_str();
        after = Some(match path[start..].find('/') {
            Some(end) => {
                page.folders.push(path[..start + end].into());
                // Past all that the folder holds.
                format!("{}/{}", &path[..start + end], char::MAX)
            }
            None => {
                page.files.push(view.summary(&entry));
                path.into()
            }
        });
    }
}
