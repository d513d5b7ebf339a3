//! Ranking the notes that a caller sees.

use std::collections::HashMap;

use cairn_error::Result;
use cairn_note::{Note, NotePath};
use cairn_search::text::{Passage, passages};
use cairn_search::{FUSION_DEPTH, Highlighter, Hit, Near, Query, Searcher, best_first, fuse};
use cairn_store::past;
use chrono::{DateTime, Utc};

use crate::nearness::Nearness;
use crate::search::embeddings::{Embeddings, created};
use crate::search::index::{SearchIndex, layer};
use crate::view::View;
use crate::view::filter::Filter;
use crate::view::successors::Successors;

/// Many pages of text. Whatever is longer has made its point by then.
const QUERY_BYTES: usize = 64 << 10;

/// What a match on an outdated note is worth to its successor, which may be about something else.
const INHERITED: f32 = 0.8;

/// What a match is worth once the code that it cites has changed, and what is taken off its strength.
/// It then comes after any that answers about as well, and is still told if none does.
const IN_DOUBT: f32 = 0.6;
const IN_DOUBT_HANDICAP: f32 = 2.0;

/// In place of minus infinity, which JSON cannot carry.
const NO_EVIDENCE: f32 = -100.0;

/// A note to show.
pub(crate) struct Match {
    pub(crate) hit: Hit,
    /// The note that matched, if that is not this one but one that it replaces.
    pub(crate) replaces: Option<NotePath>,
    nearness: Nearness,
    pub(crate) is_in_doubt: bool,
}

impl Match {
    /// How it compares with another notebook's matches.
    pub(crate) fn strength(&self) -> f32 {
        let doubt = if self.is_in_doubt { IN_DOUBT_HANDICAP } else { 0.0 };
        self.hit.evidence.max(NO_EVIDENCE) - self.nearness.handicap() - doubt
    }

    /// How well it answers, whether or not it is still true.
    pub(crate) fn fit(&self) -> f32 {
        if self.is_in_doubt { self.hit.score / IN_DOUBT } else { self.hit.score }
    }

    /// Where to look for the answer, if the note was found more by its meaning than by its words.
    pub(crate) fn closest_passage(&self, note: &Note) -> Option<String> {
        let Passage { heading, text } =
            self.hit.passage.and_then(|number| passages(note).into_iter().nth(number))?;
        Some(if heading.is_empty() { text } else { format!("{heading}: {text}") })
    }
}

/// How many notes a ranking is to have, if there are as many.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Best(usize),
    /// Those of so many that are relevant, and perhaps a few others. The code of the rest is not read.
    RelevantOf(usize),
}

#[derive(Default)]
pub(crate) struct Ranked {
    pub(crate) found: Vec<Match>,
    pub(crate) highlighter: Highlighter,
    pub(crate) warnings: Vec<String>,
}

/// The ways to search, each narrowed to a view before it answers.
#[derive(Clone, Copy)]
pub(crate) struct Searches<'a> {
    pub(crate) index: &'a SearchIndex,
    pub(crate) embeddings: &'a Embeddings,
}

impl Searches<'_> {
    /// Exactly the notes of a view of the present.
    pub(crate) fn searcher(self, view: &View) -> Result<Searcher> {
        self.index.searcher(view.snapshot, &view.caller.grant, |path| view.sees(path))
    }

    /// Lets `search` use the notebook as it was at `time`, or without one as it is.
    pub(crate) fn at<T>(
        self,
        present: &View,
        time: Option<DateTime<Utc>>,
        search: impl FnOnce(&View, Searcher) -> Result<T>,
    ) -> Result<T> {
        let Some(time) = time else { return search(present, self.searcher(present)?) };
        let snapshot = past::as_of(present.snapshot, time)?;
        let (past, changed) =
            (View::new(&snapshot, present.caller), snapshot.catalog.changes_since(present.catalog));
        let searcher = layer(&self.searcher(present)?, &snapshot, changed)?;
        let sees = |path: &NotePath| past.sees(path);
        search(&past, if past.sees_everything() { searcher } else { searcher.within(sees) })
    }

    /// The best notes that pass the filter, with successors in place of outdated ones.
    pub(crate) fn rank(
        self,
        view: &View,
        searcher: &Searcher,
        filter: &Filter,
        text: &str,
        wanted: Wanted,
    ) -> Result<Ranked> {
        let mut warnings = Vec::new();
        if text.len() > QUERY_BYTES {
            warnings.push(format!("only the first {} KiB of the query count", QUERY_BYTES >> 10));
        }
        let text = &text[..text.floor_char_boundary(QUERY_BYTES)];
        let query = Query::parse(text);
        let by_meaning =
            query.is_loose().then(|| self.by_meaning(view, text, &mut warnings)).flatten();

        let (Wanted::Best(limit) | Wanted::RelevantOf(limit)) = wanted;
        // A note can come twice: for itself, and for what it replaces.
        let depth = (2 * limit).max(if by_meaning.is_some() { FUSION_DEPTH } else { 0 });
        let without_code = View::new(view.snapshot, view.caller);
        let has_no_versions = |path: &NotePath| {
            view.catalog.around_in_chain(path).iter().all(|others| others.is_empty())
        };
        let search = |takes_on_trust: bool| -> Result<_> {
            let mut successors = Successors::new(view, filter);
            // Of the many versions of one fact only the best counts, or they would crowd out the rest.
            let mut admits = |path: &NotePath| match takes_on_trust && has_no_versions(path) {
                true => Successors::new(&without_code, filter).shows_more(path),
                false => successors.shows_more(path),
            };
            let ranking = searcher.search(&query, depth, &mut admits)?;
            let mut hits = match by_meaning.clone() {
                Some(by_meaning) => fuse(ranking.hits, by_meaning, admits),
                None => ranking.hits,
            };
            hits.retain(|hit| !takes_on_trust || hit.is_relevant() || !has_no_versions(&hit.path));
            Ok((hits, ranking.highlighter))
        };
        let takes_on_trust = view.code.is_some() && matches!(wanted, Wanted::RelevantOf(_));
        let (mut hits, highlighter) = search(takes_on_trust)?;
        // On an old release, notes of later code could have taken every place.
        let is_unmerged = |hit: &Hit| view.get(&hit.path).is_some_and(|hit| view.is_unmerged(&hit));
        if takes_on_trust && hits.iter().any(is_unmerged) {
            (hits, _) = search(false)?;
        }

        let mut successors = Successors::new(view, filter);
        let mut best: HashMap<NotePath, Match> = HashMap::new();
        for hit in hits {
            for path in successors.shown_for(&hit.path) {
                let nearness =
                    view.get(&path).map_or(Nearness::Own, |entry| filter.nearness(&entry));
                let is_in_doubt = view.get(&path).is_some_and(|entry| view.is_in_doubt(&entry));
                let mut found = Match { hit: hit.clone(), replaces: None, nearness, is_in_doubt };
                if path != hit.path {
                    found.hit.created = view.get(&path).and_then(|entry| created(&entry));
                    (found.hit.score, found.hit.passage) = (hit.score * INHERITED, None);
                    found.replaces = Some(std::mem::replace(&mut found.hit.path, path.clone()));
                }
                found.hit.score *= nearness.weight() * if is_in_doubt { IN_DOUBT } else { 1.0 };
                if let Some(known) = best.remove(&path) {
                    let evidence = known.hit.evidence.max(found.hit.evidence);
                    found = if known.hit.score < found.hit.score { found } else { known };
                    found.hit.evidence = evidence;
                }
                best.insert(path, found);
            }
        }
        let hits = best_first(best.values().map(|found| found.hit.clone()).collect());
        let found = hits
            .into_iter()
            .filter_map(|hit| best.remove(&hit.path).map(|found| Match { hit, ..found }));
        let found: Vec<_> = found.collect();
        if found.is_empty() {
            warnings.extend(filter.unknown(view));
        }
        Ok(Ranked { found, highlighter, warnings })
    }

    /// `None` if embeddings are off or, as `warnings` then says, not to be had.
    fn by_meaning(self, view: &View, query: &str, warnings: &mut Vec<String>) -> Option<Vec<Near>> {
        let closeness = self.embeddings.closeness(view.snapshot, query, |path| view.sees(path))?;
        let warn = |cause: &String| {
            // It may name files of this machine.
            let cause = if view.sees_everything() { cause } else { "the model is not ready" };
            warnings.push(format!("searched by words only: {cause}"));
        };
        let (hits, waiting) = closeness.inspect_err(warn).ok()?;
        if waiting > 0 {
            let all = waiting + hits.len();
            warnings.push(format!(
                "not embedded yet, and searched by words only: {waiting} of {all} notes"
            ));
        }
        Some(hits)
    }
}
