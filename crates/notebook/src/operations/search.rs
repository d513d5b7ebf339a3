//! Ranked search, and the notes most like a new one.

use cairn_api::{Hit, Hits, NewNote, Receipt, SearchQuery, Summary};
use cairn_error::{Error, Result};
use cairn_note::NotePath;
use cairn_search::{Highlighter, Snippet};

use crate::arguments::{page_size, parse_time};
use crate::view::View;
use crate::view::filter::Filter;
use crate::view::ranking::{Match, Searches};

const HITS: usize = 10;

/// Enough to find the note to supersede, and few enough for an agent to read each time.
const SIMILAR_NOTES: usize = 3;

pub(crate) fn search(present: &View, searches: Searches, query: &SearchQuery) -> Result<Hits> {
    let limit = page_size(query.limit.or(Some(HITS)))?;
    let as_of =
        query.as_of.as_deref().filter(|text| !text.is_empty()).map(parse_time).transpose()?;
    searches.at(present, as_of.map(|(_, end)| end), |view, searcher| {
        let filter = Filter::new(&query.among(), || Ok(searcher.clone()))?;
        let ranked = searches.rank(view, &searcher, &filter, &query.q, limit + 1)?;
        let hits =
            ranked.found.iter().take(limit).map(|found| hit(view, found, &ranked.highlighter));
        let hits = Hits::default().hits(hits.collect::<Result<Vec<_>>>()?);
        Ok(hits.more(ranked.found.len() > limit).warnings(ranked.warnings))
    })
}

/// The current notes most like one that is about to be written, with room for those that it replaces,
/// and for itself if it is a repeat.
pub(super) fn similar(view: &View, searches: Searches, note: &NewNote) -> Result<Vec<NotePath>> {
    let filter = Filter::default();
    let admits = |path: &NotePath| view.get(path).is_some_and(|entry| filter.admits(view, entry));
    let (text, limit) =
        (format!("{}\n{}", note.title, note.body), SIMILAR_NOTES + note.supersedes.len() + 1);
    let hits = searches.searcher(view)?.similar(&text, limit, admits)?;
    Ok(hits.into_iter().map(|hit| hit.path).collect())
}

/// The best of those that are still current once it is written.
pub(super) fn still_similar(view: &View, found: Vec<NotePath>, receipt: &Receipt) -> Vec<Summary> {
    let others =
        found.iter().filter(|path| path.as_str() != receipt.path).filter_map(|path| view.get(path));
    let current = others.filter(|entry| Filter::default().admits(view, entry));
    current.take(SIMILAR_NOTES).map(|entry| view.summary(entry)).collect()
}

fn hit(view: &View, found: &Match, highlighter: &Highlighter) -> Result<Hit> {
    let entry = view.get(&found.path);
    let entry =
        entry.ok_or_else(|| Error::internal(format!("{} was found but is gone", found.path)))?;
    let (summary, body) = (view.summary(entry), view.note(entry)?.body);
    let Snippet { text, highlights } =
        highlighter.snippet(if body.trim().is_empty() { &summary.title } else { &body });
    let characters = |bytes: usize| text[..bytes].chars().count();
    let highlights: Vec<_> =
        highlights.iter().map(|range| [range.start, range.end].map(characters)).collect();
    Ok(Hit::default()
        .summary(summary)
        .score(found.score)
        .highlights(highlights)
        .snippet(text)
        .replaces((found.matched != found.path).then(|| found.matched.id().to_string())))
}
