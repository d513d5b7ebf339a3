//! Finding the notes that earlier imports made.

use std::collections::HashMap;

use cairn_api::{Import, SourceFile, State};
use cairn_error::Result;
use cairn_import::Earlier;
use cairn_note::{ETag, Kind, Note, NotePath, is_under};

use crate::view::View;

/// A note that came from a file.
struct Sourced {
    note: Note,
    file: String,
    section: Option<String>,
    /// The two halves of its `imported`. An import by release 0.1.0 left none.
    mark: Option<(String, String)>,
}

/// What a note's `imported` holds: which file it is from, and a digest of what that said.
pub(super) fn mark(file: &SourceFile, digest: &str) -> String {
    format!("{}-{digest}", origins(file, &file.name).next().unwrap_or_default())
}

/// What the file called `name` may be known by, if it lies where `beside` does. That tells apart two
/// files of one name, without giving away where they are.
fn origins(beside: &SourceFile, name: &str) -> impl Iterator<Item = String> {
    beside
        .tops
        .iter()
        .map(move |top| ETag::of(format!("{top}/{name}").as_bytes()).hex()[..8].into())
}

/// The latest note for each item that was imported into `folder`.
pub(super) fn find(view: &View, folder: &str, import: &Import) -> Result<Vec<(NotePath, Earlier)>> {
    let (mut order, mut notes) = (Vec::new(), HashMap::new());
    let facts = view.entries(folder, None).filter(|entry| {
        entry.scope() == folder && entry.meta().is_some_and(|meta| meta.kind.is_fact())
    });
    for entry in facts.filter(|entry| view.state(&entry.path) != State::Sibling) {
        if let Some(sourced) = Sourced::of(view.note(&entry)?) {
            order.push(entry.path.clone());
            notes.insert(entry.path.clone(), sourced);
        }
    }
    let by_origin = HashMap::<_, _>::from_iter(
        import
            .files
            .iter()
            .flat_map(|file| origins(file, &file.name).map(move |origin| (origin, file))),
    );
    let by_name = HashMap::<_, _>::from_iter(import.files.iter().map(|file| (&*file.name, file)));
    let read_from = |sourced: &Sourced| match &sourced.mark {
        Some((origin, _)) => by_origin.get(origin).copied(),
        None => by_name.get(&*sourced.file).copied(),
    };
    // A folder that was not entered is among the files.
    let has_vanished = |Sourced { file, mark, .. }: &Sourced| {
        let was_in = |read: &SourceFile| {
            is_under(file, &read.name)
                && mark
                    .as_ref()
                    .is_some_and(|(own, _)| origins(read, file).any(|origin| origin == *own))
        };
        let mut folders = file.match_indices('/').map(|(end, _)| &file[..end]);
        import.folders.iter().any(was_in) && !folders.any(|folder| by_name.contains_key(folder))
    };
    let is_covered = |sourced: &Sourced| {
        sourced.mark.is_some()
            && read_from(sourced).map_or_else(|| has_vanished(sourced), |file| file.text.is_some())
    };
    let describe = |path: NotePath| {
        let sourced = &notes[&path];
        let [before, after] = [view.earlier(&path), view.later(&path)]
            .map(|paths| Vec::from_iter(paths.iter().filter_map(|path| notes.get(path))));
        // A person's correction takes over the `sources` of what it corrects.
        let is_a_correction =
            sourced.mark.is_none() && before.iter().any(|old| old.file == sourced.file);
        if !sourced.note.meta.retracts.is_empty()
            || is_a_correction
            || after.iter().any(|new| new.renews(sourced))
        {
            return None;
        }
        let file = read_from(sourced);
        let earlier = Earlier {
            file: file.map_or(&sourced.file, |file| &file.name).clone(),
            section: sourced.section.clone(),
            digest: sourced.mark.as_ref().map(|(_, digest)| digest.clone()),
            is_covered: is_covered(sourced),
            is_record: sourced.note.meta.kind == Kind::Decision,
            title: sourced.note.meta.title.clone(),
            body: sourced.note.body.clone(),
            is_current: view.state(&path) == State::Current,
            is_replaced_by_record: after.iter().any(|new| {
                new.file != sourced.file && (read_from(new).is_some() || is_covered(new))
            }),
        };
        Some((path, earlier))
    };
    Ok(order.into_iter().filter_map(describe).collect())
}

impl Sourced {
    fn of(note: Note) -> Option<Self> {
        let (file, section) = cairn_import::split_source(note.sources.first()?);
        let mark = note.fields.get("imported").and_then(|mark| mark.as_str()?.split_once('-'));
        let mark: Option<(String, String)> =
            mark.map(|(origin, digest)| (origin.into(), digest.into()));
        // A decision that someone wrote may cite a record too, but it lacks a record's sections.
        let has_sections = note.body.lines().any(|line| line.starts_with('#'))
            || note.body.to_lowercase().contains("status");
        (mark.is_some() || note.meta.kind != Kind::Decision || has_sections).then_some(Self {
            file,
            section,
            mark,
            note,
        })
    }

    /// Whether an import wrote this note as the next version of `old`, or as its end. One record that
    /// supersedes another is neither.
    fn renews(&self, old: &Self) -> bool {
        let [own, others] = [self, old].map(|sourced| sourced.note.meta.aliases.first());
        self.mark.is_some()
            && (self.note.meta.kind != Kind::Decision
                || self.file == old.file
                || (own.is_some() && own == others))
    }
}
