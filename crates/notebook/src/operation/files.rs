//! Reading whole files.

use cairn_api::{ErrorCode, FileContent, FileMeta};
use cairn_catalog::{Content, Entry};
use cairn_note::{ETag, NotePath};

use super::{Session, parse_folder};
use crate::Scope;
use crate::error::{Error, Result};
use crate::feed::Shown;
use crate::view::View;

impl Session<'_> {
    pub(crate) fn list_files(&self, under: Option<String>) -> Result<Vec<FileMeta>> {
        let under = parse_folder(under.as_deref().unwrap_or_default())?;
        self.engine.refresh()?;
        let shown = self.engine.desk.feed.shown();
        let view = View::new(&shown.snapshot, self.caller);
        let entries = view.catalog.entries(&under, None).filter(|entry| view.sees(&entry.path));
        Ok(entries.map(|entry| self.file_meta(&shown, entry)).collect())
    }

    pub(crate) fn read_file(&self, path: String) -> Result<FileContent> {
        let path = file_path(&path)?;
        let desk = &self.engine.desk;
        let mut shown = desk.feed.shown();
        // The watcher takes a moment, and whoever has just saved a file expects to read it back.
        if self.engine.repo.root().is_some()
            && View::new(&shown.snapshot, self.caller).sees(&path)
            && !path.is_hidden()
            && !shown.matches_disk(&path)
        {
            desk.alone(|writer| match writer.on_disk() {
                Some((disk, mut peers)) => disk.examine(&mut peers, vec![path.as_str().into()]),
                None => Ok(true),
            })?;
            shown = desk.feed.shown();
        }
        let view = View::new(&shown.snapshot, self.caller);
        let entry = view.catalog.get(path.as_str()).filter(|_| view.sees(&path));
        let entry = entry.ok_or_else(|| no_such_file(&path))?;
        let bytes = shown.snapshot.bytes(entry)?;
        let content =
            FileContent::default().meta(self.file_meta(&shown, entry).size(bytes.len() as u64));
        Ok(content.etag(ETag::of(&bytes).to_string()).bytes(bytes))
    }

    pub(super) fn file_meta(&self, shown: &Shown, entry: &Entry) -> FileMeta {
        let modified = shown.last_modified(&entry.path);
        let created = entry.meta().and_then(|it| it.created?.timestamp_millis().try_into().ok());
        let may_write = self.caller.grant.allows(Scope::Write, &entry.path);
        FileMeta::default()
            .name(entry.path.as_str())
            .created(created.unwrap_or(modified))
            .last_modified(modified)
            .content_type(content_type(&entry.path))
            .size(entry.size)
            .writable(may_write && entry.content != Content::Derived)
    }
}

/// A path as people type it.
pub(super) fn file_path(text: &str) -> Result<NotePath> {
    Ok(NotePath::new(text.strip_prefix("./").unwrap_or(text))?)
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
