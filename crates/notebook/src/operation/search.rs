//! Ranked search, and the notes most like a new one.

use std::collections::{HashMap, HashSet};

use cairn_api::{Hit, Hits, NewNote, Receipt, SearchQuery, Summary};
use cairn_note::NotePath;
use cairn_search::{FUSION_DEPTH, Highlighter, Query, Searcher, Snippet, fuse};

use super::{Session, page_size};
use crate::error::{Error, Result};
use crate::search::{Filter, Successors, parse_time};
use crate::view::View;

const HITS: usize = 10;

/// Many pages of text. Whatever is longer was not meant as a query.
const QUERY_BYTES: usize = 64 << 10;

/// What a match on an outdated note is worth to its successor, which may be about something else.
const INHERITED: f32 = 0.8;

/// Enough to find the note to supersede, and few enough for an agent to read each time.
const SIMILAR_NOTES: usize = 3;

/// A note to show.
pub(super) struct Found {
    pub(super) path: NotePath,
    score: f32,
    /// The note that matched: this one, or one that it replaces.
    matched: NotePath,
}

#[derive(Default)]
pub(super) struct Ranked {
    pub(super) found: Vec<Found>,
    pub(super) highlighter: Highlighter,
    pub(super) warnings: Vec<String>,
}

impl Session<'_> {
    pub(crate) fn search(&self, query: SearchQuery) -> Result<Hits> {
        let limit = page_size(query.limit.or(Some(HITS)))?;
        let as_of =
            query.as_of.as_deref().filter(|text| !text.is_empty()).map(parse_time).transpose()?;
        self.read(|present| {
            let past = as_of.map(|(_, time)| present.snapshot.as_of(time)).transpose()?;
            let view = past.as_ref().map_or(*present, |past| View::new(past, self.caller));
            let searcher = match past {
                Some(_) => self.engine.searcher_of_past(&view, present)?,
                None => self.engine.searcher(present)?,
            };
            let filter = Filter::new(&query.among(), || Ok(searcher.clone()))?;
            let ranked = self.rank(&view, &searcher, &filter, &query.q, limit + 1)?;
            let hits =
                ranked.found.iter().take(limit).map(|it| hit(&view, it, &ranked.highlighter));
            let hits = Hits::default().hits(hits.collect::<Result<Vec<_>>>()?);
            Ok(hits.more(ranked.found.len() > limit).warnings(ranked.warnings))
        })
    }

    /// The best `limit` notes that pass the filter, with successors in place of outdated ones.
    pub(super) fn rank(
        &self,
        view: &View,
        searcher: &Searcher,
        filter: &Filter,
        text: &str,
        limit: usize,
    ) -> Result<Ranked> {
        if text.len() > QUERY_BYTES {
            let message = format!("the query is over the limit of {} KiB", QUERY_BYTES >> 10);
            return Err(Error::invalid(message, "search for its main words"));
        }
        let mut warnings = Vec::new();
        let query = Query::parse(text);
        let by_meaning =
            query.is_loose().then(|| self.engine.by_meaning(view, text, &mut warnings)).flatten();

        let (mut successors, mut reached) = (Successors::new(view, filter), HashSet::new());
        // Of the many versions of one fact only the best counts, or they would crowd out the rest.
        let mut admits = |path: &NotePath| {
            let shown = successors.shown_for(path);
            let known = reached.len();
            shown.contains(path) || {
                reached.extend(shown);
                reached.len() > known
            }
        };
        // A note can come twice: for itself, and for what it replaces.
        let depth = (2 * limit).max(if by_meaning.is_some() { FUSION_DEPTH } else { 0 });
        let ranking = searcher.search(&query, depth, &mut admits)?;
        let hits = match by_meaning {
            Some(by_meaning) => fuse(ranking.hits, by_meaning, admits),
            None => ranking.hits,
        };

        let mut best: HashMap<NotePath, Found> = HashMap::new();
        for hit in hits {
            for path in successors.shown_for(&hit.path) {
                let score = hit.score * if path == hit.path { 1.0 } else { INHERITED };
                if best.get(&path).is_none_or(|known| known.score < score) {
                    best.insert(path.clone(), Found { path, score, matched: hit.path.clone() });
                }
            }
        }
        let mut found: Vec<_> = best.into_values().collect();
        found.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.path.cmp(&b.path)));
        found.truncate(limit);
        Ok(Ranked { found, highlighter: ranking.highlighter, warnings })
    }

    /// Adds the current notes most like `note` to its receipt. The write stands whatever happens.
    pub(super) fn with_similar(&self, note: &NewNote, mut receipt: Receipt) -> Receipt {
        // No look at the folder first: a hint is not worth a scan.
        let snapshot = self.engine.desk.snapshot();
        let view = View::new(&snapshot, self.caller);
        match self.similar(&view, &format!("{}\n{}", note.title, note.body), &receipt.path) {
            Ok(similar) => receipt.similar = similar,
            Err(error) => tracing::warn!(%error, "cannot look for similar notes"),
        }
        receipt
    }

    fn similar(&self, view: &View, text: &str, itself: &str) -> Result<Vec<Summary>> {
        let (filter, entry) =
            (Filter::default(), |path: &NotePath| view.catalog.get(path.as_str()));
        let admits = |path: &NotePath| {
            path.as_str() != itself && entry(path).is_some_and(|entry| filter.admits(view, entry))
        };
        let hits = self.engine.searcher(view)?.similar(text, SIMILAR_NOTES, admits)?;
        Ok(hits
            .iter()
            .filter_map(|hit| entry(&hit.path))
            .map(|entry| view.summary(entry))
            .collect())
    }
}

fn hit(view: &View, found: &Found, highlighter: &Highlighter) -> Result<Hit> {
    let entry = view.catalog.get(found.path.as_str());
    let entry =
        entry.ok_or_else(|| Error::internal(format!("{} was found but is gone", found.path)))?;
    let (summary, body) = (view.summary(entry), view.snapshot.note(entry)?.body);
    let Snippet { text, highlights } =
        highlighter.snippet(if body.trim().is_empty() { &summary.title } else { &body });
    let characters = |bytes: usize| text[..bytes].chars().count();
    let highlights: Vec<_> =
        highlights.iter().map(|it| [it.start, it.end].map(characters)).collect();
    Ok(Hit::default()
        .summary(summary)
        .score(found.score)
        .highlights(highlights)
        .snippet(text)
        .replaces((found.matched != found.path).then(|| found.matched.id().to_string())))
}
