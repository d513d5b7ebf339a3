//! Reading whole files.

use cairn_api::{FILES_AT_ONCE, FileContent, FileMeta};
use cairn_catalog::{Content, Entry};
use cairn_error::{Error, ErrorCode, Result};
use cairn_note::{ETag, NotePath};
use cairn_rules::{Caller, Scope};
use cairn_store::Shown;
use cairn_worktree::look_at;

use crate::arguments::{file_path, parse_folder};
use crate::notebook::Notebook;
use crate::view::View;

pub(crate) fn list(
    notebook: &Notebook,
    caller: &Caller,
    under: Option<String>,
    after: Option<String>,
) -> Result<Vec<FileMeta>> {
    let (under, shown) = (parse_folder(under.as_deref().unwrap_or_default())?, notebook.look()?);
    let view = View::new(&shown.snapshot, caller);
    Ok(view
        .entries(&under, after.as_deref())
        .take(FILES_AT_ONCE)
        .map(|entry| file_meta(&shown, caller, &entry))
        .collect())
}

pub(crate) fn read(notebook: &Notebook, caller: &Caller, path: &str) -> Result<FileContent> {
    let (path, store) = (file_path(path)?, notebook.store());
    let mut shown = store.feed.shown();
    // The watcher takes a moment, and whoever has just saved a file expects to read it back.
    if store.repo.dirs.root().is_some()
        && View::new(&shown.snapshot, caller).sees(&path)
        && !path.is_hidden()
        && !shown.matches_disk(&path)
    {
        store.exclusive(|writer| look_at(writer, &path))?;
        shown = store.feed.shown();
    }
    let view = View::new(&shown.snapshot, caller);
    let entry = view.get(&path).ok_or_else(|| no_such_file(&path))?;
    Ok(content(file_meta(&shown, caller, &entry), view.bytes(&entry)?))
}

pub(super) fn content(meta: FileMeta, bytes: Vec<u8>) -> FileContent {
    let content = FileContent::default().meta(meta.size(bytes.len() as u64));
    content.etag(ETag::of(&bytes).to_string()).bytes(bytes)
}

/// What is known of a file from its name alone.
pub(super) fn bare_meta(path: &NotePath) -> FileMeta {
    FileMeta::default().name(path.as_str()).content_type(content_type(path))
}

pub(super) fn file_meta(shown: &Shown, caller: &Caller, entry: &Entry) -> FileMeta {
    let modified = shown.last_modified(&entry.path);
    let created = entry.meta().and_then(|meta| meta.created?.timestamp_millis().try_into().ok());
    let may_write = caller.grant.allows(Scope::Write, &entry.path);
    bare_meta(&entry.path)
        .created(created.unwrap_or(modified))
        .last_modified(modified)
        .size(entry.size)
        .writable(may_write && entry.content != Content::Derived)
}

pub(super) fn no_such_file(path: &NotePath) -> Error {
    let next = "list the files, and give the whole path with its extension";
    Error::new(ErrorCode::NotFound, format!("there is no file {path}"), next)
}

pub(super) fn content_type(path: &NotePath) -> &'static str {
    match path.name()[path.stem().len()..].trim_start_matches('.').to_ascii_lowercase().as_str() {
        // The usual table takes it for a video stream.
        "ts" => "text/typescript",
        other => mime_guess::from_ext(other).first_raw().unwrap_or("application/octet-stream"),
    }
}
