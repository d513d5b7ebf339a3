//! Reading notes.

use cairn_api::{Links, ListQuery, Note, NoteList};
use cairn_catalog::Entry;
use cairn_note::{ETag, NotePath};

use super::{Session, bad_cursor, page_size};
use crate::error::Result;
use crate::search::Filter;
use crate::view::View;

impl Session<'_> {
    pub(crate) fn read_note(&self, reference: String) -> Result<Note> {
        self.read(|view| {
            let entry = view.find_note(&reference)?;
            let bytes = view.snapshot.bytes(entry)?;
            let parsed = cairn_note::Note::parse(&entry.path, &bytes);
            let mut successors = view.catalog.superseded_by(&entry.path);
            successors.retain(|path| view.sees(path));
            let Links { links, backlinks, problems, .. } = links_of(view, entry);
            Ok(Note::default()
                .summary(view.summary(entry))
                .body(parsed.body)
                .fields(parsed.fields)
                .etag(ETag::of(&bytes).to_string())
                .superseded_by(
                    successors.iter().map(|path| path.id().to_string()).collect::<Vec<_>>(),
                )
                .links(links)
                .backlinks(backlinks)
                .problems(problems))
        })
    }

    pub(crate) fn links(&self, reference: String) -> Result<Links> {
        self.read(|view| Ok(links_of(view, view.find_file(&reference)?)))
    }

    pub(crate) fn list_notes(&self, query: ListQuery) -> Result<NoteList> {
        let limit = page_size(query.limit)?;
        // Hex, so that it needs no escaping wherever a client puts it.
        let after =
            query.cursor.as_ref().map(|cursor| String::from_utf8(hex::decode(cursor).ok()?).ok());
        let after = after.map(|path| path.ok_or_else(bad_cursor)).transpose()?;
        self.read(|view| {
            let filter = Filter::new(&query, || self.engine.searcher(view))?;
            let entries = view.catalog.entries(&filter.under, after.as_deref());
            let mut found = entries.filter(|entry| filter.admits(view, entry));
            let notes: Vec<_> =
                found.by_ref().take(limit).map(|entry| view.summary(entry)).collect();
            let next = found.next().and(notes.last()).map(|last| hex::encode(&last.path));
            Ok(NoteList::default().notes(notes).next(next))
        })
    }
}

fn links_of(view: &View, entry: &Entry) -> Links {
    let sees = |path: &NotePath| view.sees(path);
    Links::default()
        .links(view.visible(view.catalog.links_among(&entry.path, &sees)))
        .backlinks(view.visible(view.catalog.backlinks_among(&entry.path, &sees)))
        .problems(view.catalog.problems(&entry.path, &sees))
}
