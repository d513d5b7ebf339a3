//! Ranked search, and the notes most like a new one.

use std::collections::HashMap;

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

        let mut successors = Successors::new(view, filter);
        // Of the many versions of one fact only the best counts, or they would crowd out the rest.
        let mut admits = |path: &NotePath| successors.shows_more(path);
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

    /// Runs the `write` of a note, and adds the current notes most like it to the receipt. They are
    /// looked for while the write waits for the disk, and it stands whatever becomes of that.
    pub(super) fn with_similar(
        &self,
        note: &NewNote,
        write: impl FnOnce() -> Result<Receipt> + Send,
    ) -> Result<Receipt> {
        // No look at the folder first: a hint is not worth a scan.
        let before = self.engine.desk.snapshot();
        let (found, receipt) = std::thread::scope(|scope| {
            let write = scope.spawn(write);
            (self.similar(&View::new(&before, self.caller), note), write.join())
        });
        let receipt = receipt.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let found =
            found.inspect_err(|error| tracing::warn!(%error, "cannot look for similar notes"));

        let after = self.engine.desk.snapshot();
        let view = View::new(&after, self.caller);
        let others = found.iter().flatten().filter(|hit| hit.path.as_str() != receipt.path);
        let entries = others.filter_map(|hit| view.catalog.get(hit.path.as_str()));
        let current = entries.filter(|entry| Filter::default().admits(&view, entry));
        let similar: Vec<Summary> =
            current.take(SIMILAR_NOTES).map(|it| view.summary(it)).collect();
        Ok(receipt.similar(similar))
    }

    fn similar(&self, view: &View, note: &NewNote) -> Result<Vec<cairn_search::Hit>> {
        let filter = Filter::default();
        let admits = |path: &NotePath| {
            view.catalog.get(path.as_str()).is_some_and(|it| filter.admits(view, it))
        };
        // With room for those that the write replaces, and for the note itself if it is a repeat.
        let limit = SIMILAR_NOTES + note.supersedes.len() + 1;
        let text = format!("{}\n{}", note.title, note.body);
        Ok(self.engine.searcher(view)?.similar(&text, limit, admits)?)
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
