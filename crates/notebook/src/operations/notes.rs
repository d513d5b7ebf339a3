//! Reading notes.

use cairn_api::{Links, ListQuery, Note, NoteList, State};
use cairn_error::Result;
use cairn_note::{ETag, NotePath};

use crate::arguments::{bad_cursor, page_size};
use crate::view::View;
use crate::view::evidence::cited;
use crate::view::filter::Filter;
use crate::view::ranking::Searches;

pub(crate) fn read(view: &View, reference: &str) -> Result<Note> {
    let entry = view.find_note(reference)?;
    let bytes = view.bytes(entry)?;
    let parsed = cairn_note::Note::parse(&entry.path, &bytes);
    let successors =
        Vec::from_iter(view.superseded_by(&entry.path).iter().map(|path| path.id().to_string()));
    let (here, elsewhere) = match view.state(&entry.path) {
        State::Current => (Vec::new(), successors),
        _ => (successors, Vec::new()),
    };
    let Links { links, backlinks, problems, .. } = links_of(view, &entry.path);
    Ok(Note::default()
        .summary(view.summary(entry))
        .body(parsed.body)
        .fields(parsed.fields)
        .etag(ETag::of(&bytes).to_string())
        .superseded_by(here)
        .superseded_elsewhere_by(elsewhere)
        .cites(Vec::from_iter(view.verdicts(entry).iter().map(cited)))
        .links(links)
        .backlinks(backlinks)
        .problems(problems))
}

pub(crate) fn links(view: &View, reference: &str) -> Result<Links> {
    Ok(links_of(view, &view.find_file(reference)?.path))
}

pub(crate) fn list(view: &View, searches: Searches, query: &ListQuery) -> Result<NoteList> {
    let limit = page_size(query.limit)?;
    // Hex, so that it needs no escaping wherever a client puts it.
    let after =
        query.cursor.as_ref().map(|cursor| String::from_utf8(hex::decode(cursor).ok()?).ok());
    let after = after.map(|path| path.ok_or_else(bad_cursor)).transpose()?;
    let filter = Filter::new(query, || searches.searcher(view))?;
    let entries = view.entries(&filter.under, after.as_deref());
    let mut found = entries.filter(|entry| filter.admits(view, entry));
    let notes: Vec<_> = found.by_ref().take(limit).map(|entry| view.summary(entry)).collect();
    let next = found.next().and(notes.last()).map(|last| hex::encode(&last.path));
    let warnings = if notes.is_empty() { filter.unknown(view) } else { Vec::new() };
    Ok(NoteList::default().notes(notes).next(next).warnings(warnings))
}

fn links_of(view: &View, path: &NotePath) -> Links {
    let (links, backlinks) = (view.visible(view.links(path)), view.visible(view.backlinks(path)));
    Links::default().links(links).backlinks(backlinks).problems(view.problems(path))
}
