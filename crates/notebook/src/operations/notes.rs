//! Reading notes.

use cairn_api::{Links, Note, State};
use cairn_error::Result;
use cairn_note::{ETag, NotePath};

use crate::view::View;
use crate::view::evidence::cited;

pub(crate) fn read(view: &View, reference: &str) -> Result<Note> {
    let entry = view.find_note(reference)?;
    let bytes = view.bytes(&entry)?;
    let parsed = cairn_note::Note::parse(&entry.path, &bytes);
    let successors =
        Vec::from_iter(view.superseded_by(&entry.path).iter().map(|path| path.id().to_string()));
    let (here, elsewhere) = match view.state(&entry.path) {
        State::Current => (Vec::new(), successors),
        _ => (successors, Vec::new()),
    };
    let Links { links, backlinks, problems, .. } = links_of(view, &entry.path);
    Ok(Note::default()
        .summary(view.summary(&entry))
        .body(parsed.body)
        .fields(parsed.fields)
        .etag(ETag::of(&bytes).to_string())
        .superseded_by(here)
        .superseded_elsewhere_by(elsewhere)
        .cites(Vec::from_iter(view.verdicts(&entry).iter().map(cited)))
        .links(links)
        .backlinks(backlinks)
        .problems(problems))
}

pub(crate) fn links(view: &View, reference: &str) -> Result<Links> {
    Ok(links_of(view, &view.find_file(reference)?.path))
}

fn links_of(view: &View, path: &NotePath) -> Links {
    let (links, backlinks) = (view.visible(view.links(path)), view.visible(view.backlinks(path)));
    Links::default().links(links).backlinks(backlinks).problems(view.problems(path))
}
