//! Ranked search, and the notes most like a new one.

use cairn_api::{Hit, Hits, NewNote, Receipt, SearchQuery, Summary};
use cairn_error::{Error, Result};
use cairn_note::{Note, NotePath};
use cairn_search::{Highlighter, Snippet};

use crate::arguments::{page_size, parse_time};
use crate::view::View;
use crate::view::filter::Filter;
use crate::view::ranking::{Match, Searches};

const HITS: usize = 10;

/// Two lines of a terminal.
const SNIPPET_CHARS: usize = 200;

/// Enough to find the note to supersede, and few enough for an agent to read each time.
const SIMILAR_NOTES: usize = 3;

/// Only its first passage is compared, so the rest need not be parsed.
const COMPARED_BYTES: usize = 4096;

pub(crate) fn search(present: &View, searches: Searches, query: &SearchQuery) -> Result<Hits> {
    let limit = page_size(query.limit.or(Some(HITS)))?;
    let as_of =
        query.as_of.as_deref().filter(|text| !text.is_empty()).map(parse_time).transpose()?;
    searches.at(present, as_of.map(|(_, end)| end), |view, searcher| {
        let filter = Filter::new(&query.among(), || Ok(searcher.clone()))?;
        let mut ranked = searches.rank(view, &searcher, &filter, &query.q, limit + 1)?;
        ranked.found.retain(|found| !query.relevant || found.hit.is_relevant());
        let hits =
            ranked.found.iter().take(limit).map(|found| hit(view, found, &ranked.highlighter));
        let hits = Hits::default().hits(hits.collect::<Result<Vec<_>>>()?);
        Ok(hits.more(ranked.found.len() > limit).warnings(ranked.warnings))
    })
}

/// The current notes that one which is about to be written might replace or repeat.
pub(super) fn similar(view: &View, searches: Searches, new: &NewNote) -> Result<Vec<NotePath>> {
    let mut note = Note::parse(&NotePath::new("new.md")?, b"");
    note.meta.title.clone_from(&new.title);
    note.body = new.body[..new.body.floor_char_boundary(COMPARED_BYTES)].into();
    crate::view::similar::similar(view, searches, &note)
}

/// The best of those that are still current once it is written.
pub(super) fn still_similar(view: &View, found: Vec<NotePath>, receipt: &Receipt) -> Vec<Summary> {
    let others =
        found.iter().filter(|path| path.as_str() != receipt.path).filter_map(|path| view.get(path));
    let current = others.filter(|entry| Filter::default().admits(view, entry));
    current.take(SIMILAR_NOTES).map(|entry| view.summary(entry)).collect()
}

fn hit(view: &View, found: &Match, highlighter: &Highlighter) -> Result<Hit> {
    let path = &found.hit.path;
    let entry =
        view.get(path).ok_or_else(|| Error::internal(format!("{path} was found but is gone")))?;
    let (summary, text) = (view.summary(entry), found.text(&view.note(entry)?));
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
