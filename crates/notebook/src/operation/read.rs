//! Reading notes.

use cairn_api::{Links, ListQuery, Note, NoteList, State};
use cairn_catalog::Entry;
use cairn_note::{ETag, Kind, fold, split_tags};

use super::{Session, bad_cursor, page_size, parse_folder};
use crate::error::{Error, Result};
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
        let filter = Filter::new(&query)?;
        let under = parse_folder(query.under.as_deref().unwrap_or_default())?;
        // Hex, so that it needs no escaping wherever a client puts it.
        let after = query.cursor.map(|cursor| String::from_utf8(hex::decode(cursor).ok()?).ok());
        let after = after.map(|path| path.ok_or_else(bad_cursor)).transpose()?;
        self.read(|view| {
            let entries = view.catalog.entries(&under, after.as_deref());
            let mut found = entries.filter(|entry| filter.admits(view, entry));
            let notes: Vec<_> =
                found.by_ref().take(limit).map(|entry| view.summary(entry)).collect();
            let next = found.next().and(notes.last()).map(|last| hex::encode(&last.path));
            Ok(NoteList::default().notes(notes).next(next))
        })
    }
}

fn links_of(view: &View, entry: &Entry) -> Links {
    Links::default()
        .links(view.visible(view.catalog.links(&entry.path)))
        .backlinks(view.visible(view.catalog.backlinks(&entry.path)))
        .problems(view.catalog.problems(&entry.path, &|path| view.sees(path)))
}

/// Which notes a list shows.
struct Filter {
    kind: Option<Kind>,
    tags: Vec<String>,
    all: bool,
}

impl Filter {
    fn new(query: &ListQuery) -> Result<Self> {
        let kind =
            query.kind.as_deref().filter(|kind| !kind.is_empty()).map(str::parse).transpose();
        let tags = split_tags(query.tag.as_deref().unwrap_or_default());
        Ok(Self {
            kind: kind.map_err(|error| Error::invalid(error, "use one of those, or no kind"))?,
            tags: tags.iter().map(|tag| fold(tag)).collect(),
            all: query.all,
        })
    }

    fn admits(&self, view: &View, entry: &Entry) -> bool {
        let Some(meta) = entry.meta() else { return false };
        let path = &entry.path;
        self.kind.is_none_or(|kind| kind == meta.kind)
            && self.tags.iter().all(|wanted| meta.tags.iter().any(|tag| fold(tag) == *wanted))
            && view.sees(path)
            && (self.all || (view.state(path) == State::Current && !view.catalog.is_shadowed(path)))
    }
}
