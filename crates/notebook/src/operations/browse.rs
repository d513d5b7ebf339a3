//! Reads for a person who is looking around. Each gives what a screen holds, and counts the rest.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_api::{Facets, Followed, NotePage, NoteSet, Part, Summary, Window};
use cairn_catalog::Entry;
use cairn_error::Result;
use cairn_note::{ETag, Note, NotePath, Target};

use crate::arguments::file_path;
use crate::view::View;
use crate::view::evidence::cited;
use crate::view::filter::Filter;

const LINKS: usize = 10;
const BACKLINKS: usize = 50;

/// In each direction from a note.
const VERSIONS: usize = 10;

/// Of each kind. Any other value can still be typed.
const FACETS: usize = 200;

/// Of a larger notebook, an even sample of this many notes tells which values are common.
const SAMPLED: usize = 2000;

pub(crate) fn note_page(view: &View, reference: &str) -> Result<NotePage> {
    let entry = view.find_note(reference)?;
    let (path, bytes, summary) = (&entry.path, view.bytes(&entry)?, view.summary(&entry));
    let note = Note::parse(path, &bytes);
    let is_in_one = summary.contested || note.meta.conflict.is_some();
    let conflict = is_in_one.then(|| view.conflicts()).into_iter().flatten().find(|conflict| {
        conflict.path == *path
            || conflict.sides.contains(path)
            || conflict.task.as_ref() == Some(path)
    });
    let mut linked = view.links(path);
    linked.retain(NotePath::is_markdown);
    let chain = view.chain(path, usize::MAX);
    let at = chain.iter().position(|version| version == path).unwrap_or_default();
    let nearest = Window { skip: at.saturating_sub(VERSIONS), take: 2 * VERSIONS + 1 };
    Ok(NotePage {
        body: note.body,
        fields: note.fields,
        etag: ETag::of(&bytes).to_string(),
        problems: view.flaws(path),
        cites: view.verdicts(&entry).iter().map(cited).collect(),
        links: at_paths(view, &linked, Window::first(LINKS)).items,
        backlinks: at_paths(view, &view.backlinks(path), Window::first(BACKLINKS)),
        chain: at_paths(view, &chain, nearest),
        earlier: at_paths(view, &view.earlier(path), Window::first(VERSIONS)).items,
        fate: view.fate(path)?,
        conflict: conflict.map(|conflict| conflict.id),
        summary,
    })
}

pub(crate) fn notes_in(view: &View, set: &NoteSet, window: Window) -> Result<Part<Summary>> {
    let holds = |entry: &Arc<Entry>| !view.is_unmerged(entry);
    let summary = |entry: Arc<Entry>| view.summary(&entry);
    Ok(match set {
        // A conflict's task is not finished by hand, and is listed as a conflict.
        NoteSet::Work => {
            let is_work =
                |entry: &Arc<Entry>| entry.meta().is_some_and(|meta| meta.conflict.is_none());
            window.on(view.active_work().filter(is_work).filter(holds)).map(summary)
        }
        NoteSet::Decisions => window.on(view.decisions().filter(holds)).map(summary),
        NoteSet::Backlinks(note) => {
            at_paths(view, &view.backlinks(&view.find_file(note)?.path), window)
        }
        NoteSet::Versions(note) => {
            at_paths(view, &view.chain(&view.find_note(note)?.path, usize::MAX), window)
        }
    })
}

fn at_paths(view: &View, paths: &[NotePath], window: Window) -> Part<Summary> {
    window.on(paths.iter().filter_map(|path| view.get(path))).map(|entry| view.summary(&entry))
}

pub(crate) fn follow_links(
    view: &View,
    from: &str,
    links: &[String],
) -> Result<Vec<Option<Followed>>> {
    let from = file_path(from)?;
    let follow = |link: &String| {
        let (path, by_alternative) = view.follow(&from, &Target::as_typed(link)?)?;
        Some(Followed { file: view.summary_of(&path)?, by_alternative })
    };
    Ok(links.iter().map(follow).collect())
}

pub(crate) fn facets(view: &View) -> Facets {
    let filter = Filter::default();
    let current = Vec::from_iter(view.sample(SAMPLED).filter(|entry| filter.admits(view, entry)));
    let metas = || current.iter().filter_map(|entry| entry.meta());
    Facets {
        authors: commonest(metas().filter_map(|meta| meta.author.as_deref())),
        tags: commonest(metas().flat_map(|meta| &meta.tags).map(String::as_str)),
        projects: commonest(current.iter().map(|entry| entry.scope())),
    }
}

/// In the order of the alphabet.
fn commonest<'a>(values: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut counts = HashMap::<_, usize>::new();
    values
        .filter(|value| !value.is_empty())
        .for_each(|value| *counts.entry(value).or_default() += 1);
    let mut counted = Vec::from_iter(counts);
    counted.sort_unstable_by_key(|&(value, count)| (std::cmp::Reverse(count), value));
    let mut kept =
        Vec::from_iter(counted.into_iter().take(FACETS).map(|(value, _)| value.to_owned()));
    kept.sort_unstable();
    kept
}
