//! Ranked search, and the notes most like a new one.

use std::sync::Arc;

use cairn_api::{
    Hit, Hits, HitsPage, NewNote, Receipt, SearchQuery, Strengths, WeighedHits, Window,
};
use cairn_catalog::Entry;
use cairn_error::{Error, Result};
use cairn_note::{Note, NotePath, one_line, truncate};
use cairn_search::{Highlighter, Record, Searcher, Snippet};

use crate::arguments::{page_size, parse_bound};
use crate::view::View;
use crate::view::filter::Filter;
use crate::view::ranking::{Match, Searches, Wanted};
use crate::view::similar::Similar;

/// How many hits a search gives, unless it is told.
pub const HITS: usize = 10;

/// How many hits past the limit are looked through for relevant ones.
const FURTHER: usize = 50;

/// How many hits are counted for a person: on the first pages, and once they have gone past those.
const COUNTED: [usize; 2] = [200, 1000];

/// Two lines of a terminal.
const SNIPPET_CHARS: usize = 200;

/// Enough to find the note to supersede, and few enough for an agent to read each time.
const SIMILAR_NOTES: usize = 3;

/// Only its first passage is compared, so the rest need not be parsed.
const COMPARED_BYTES: usize = 4096;

pub(crate) fn search(
    present: &View,
    searches: Searches,
    query: &SearchQuery,
) -> Result<WeighedHits> {
    let limit = page_size(query.limit.or(Some(HITS)))?;
    among(present, searches, query, |view, searcher, filter| {
        let wanted = limit + if query.relevant { FURTHER } else { 1 };
        let mut ranked = searches.rank(view, searcher, filter, &query.q, Wanted::Best(wanted))?;
        ranked.found.retain(|found| !query.relevant || found.hit.is_relevant());
        let hits =
            ranked.found.iter().take(limit).map(|found| hit(view, found, &ranked.highlighter));
        let hits = Hits::default().hits(hits.collect::<Result<Vec<_>>>()?);
        let hits = hits.more(ranked.found.len() > limit).warnings(ranked.warnings);
        Ok(WeighedHits::default().hits(hits).strengths(strengths(ranked.found.iter().take(limit))))
    })
}

/// Neighbouring pages rank the same number of notes, so that no hit moves from one to another.
pub(crate) fn hits_page(
    present: &View,
    searches: Searches,
    query: &SearchQuery,
    window: Window,
) -> Result<HitsPage> {
    among(present, searches, query, |view, searcher, filter| {
        if query.q.trim().is_empty() {
            return newest(view, filter, window);
        }
        let counted = COUNTED[usize::from(window.skip + window.take >= COUNTED[0])];
        let mut ranked =
            searches.rank(view, searcher, filter, &query.q, Wanted::Best(counted + 1))?;
        ranked.found.retain(|found| !query.relevant || found.hit.is_relevant());
        let part = window.on(ranked.found.iter().take(counted));
        let hits = part.try_map(|found| hit(view, found, &ranked.highlighter))?;
        Ok(HitsPage { hits, is_cut: ranked.found.len() > counted, warnings: ranked.warnings })
    })
}

fn newest(view: &View, filter: &Filter, window: Window) -> Result<HitsPage> {
    // With no ranking to keep steady, the count goes on for as far as somebody pages.
    let counted = COUNTED[1].max(2 * (window.skip + window.take));
    let notes = Vec::from_iter(
        view.newest(None).filter(|entry| filter.admits(view, entry)).take(counted + 1),
    );
    let warnings = if notes.is_empty() { filter.unknown(view) } else { Vec::new() };
    let hits = window.on(notes.iter().take(counted)).try_map(|entry| {
        let text = one_line(&Record::of(&view.note(entry)?).substance());
        let start = truncate(&text, SNIPPET_CHARS);
        let snippet = format!("{start}{}", if start.len() < text.len() { "…" } else { "" });
        Ok::<_, Error>(Hit::default().summary(view.summary(entry)).relevant(true).snippet(snippet))
    })?;
    Ok(HitsPage { hits, is_cut: notes.len() > counted, warnings })
}

/// Runs `look` on the notebook as of the query's time, with the query's filter.
fn among<T>(
    present: &View,
    searches: Searches,
    query: &SearchQuery,
    look: impl Fn(&View, &Searcher, &Filter) -> Result<T>,
) -> Result<T> {
    let as_of = parse_bound(query.as_of.as_deref())?;
    searches.at(present, as_of.map(|(_, end)| end), |view, searcher| {
        let filter = Filter::new(&query.among(), || Ok(searcher.clone()))?;
        look(view, &searcher, &filter.preferring(query.project.as_deref())?)
    })
}

pub(super) fn strengths<'a>(found: impl Iterator<Item = &'a Match>) -> Strengths {
    found.map(|found| (found.hit.path.id().to_string(), found.strength())).collect()
}

/// The current notes that one which is about to be written might replace or repeat.
pub(super) fn similar(view: &View, searches: Searches, new: &NewNote) -> Result<Similar> {
    let mut note = Note::parse(&NotePath::new("new.md")?, b"");
    note.meta.title.clone_from(&new.title);
    note.body = new.body[..new.body.floor_char_boundary(COMPARED_BYTES)].into();
    Similar::find(view, searches, &note)
}

/// Names in `receipt` the best of those that are still current once it is written.
pub(super) fn name_similar(view: &View, found: Similar, mut receipt: Receipt) -> Receipt {
    let others = found.notes.iter().filter(|path| path.as_str() != receipt.path);
    let current = others
        .filter_map(|path| view.get(path))
        .filter(|entry| Filter::default().admits(view, entry));
    receipt.similar = current.take(SIMILAR_NOTES).map(|entry| view.summary(&entry)).collect();
    // How far behind the index is would tell a guest of notes that they cannot see.
    if found.is_partial && view.sees_everything() {
        let warning =
            "some notes are not indexed yet, so a similar one may be missed; a search indexes them";
        receipt.warnings.push(warning.into());
    }
    receipt
}

fn entry_at(view: &View, path: &NotePath) -> Result<Arc<Entry>> {
    view.get(path).ok_or_else(|| Error::internal(format!("{path} was found but is gone")))
}

fn hit(view: &View, found: &Match, highlighter: &Highlighter) -> Result<Hit> {
    let entry = entry_at(view, &found.hit.path)?;
    let (summary, note) = (view.summary(&entry), view.note(&entry)?);
    let text = found.closest_passage(&note).unwrap_or_else(|| Record::of(&note).substance());
    let Snippet { text, highlights } =
        highlighter.snippet(if text.is_empty() { &summary.title } else { &text }, SNIPPET_CHARS);
    let characters = |bytes: usize| text[..bytes].chars().count();
    let highlights: Vec<_> =
        highlights.iter().map(|range| [range.start, range.end].map(characters)).collect();
    Ok(Hit::default()
        .summary(summary)
        .score(found.hit.score)
        .relevant(found.hit.is_relevant())
        .highlights(highlights)
        .snippet(text)
        .replaces(found.replaces.as_ref().map(|old| old.id().to_string())))
}
