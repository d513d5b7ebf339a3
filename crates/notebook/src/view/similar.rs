//! The notes that a caller sees and that a new one might replace or repeat.

use cairn_catalog::Entry;
use cairn_error::Result;
use cairn_note::{Kind, Note, NotePath};

use crate::search::embeddings::texts;
use crate::view::View;
use crate::view::filter::Filter;
use crate::view::ranking::Searches;

/// A longer page says many things, and one new fact replaces none of them.
const SHORT_PAGE_BYTES: u64 = 400;

#[derive(Default)]
pub(crate) struct Similar {
    /// The likeliest first.
    pub(crate) notes: Vec<NotePath>,
    /// Not all notes were looked at.
    pub(crate) is_partial: bool,
}

impl Similar {
    /// It builds no index and loads no model, and goes by what there is.
    pub(crate) fn find(view: &View, searches: Searches, new: &Note) -> Result<Self> {
        let current = Filter::default();
        let is_atomic = |entry: &Entry| entry.meta().is_some_and(|meta| meta.kind != Kind::Page);
        let is_fact = |entry: &Entry| {
            (is_atomic(entry) || entry.size <= SHORT_PAGE_BYTES) && current.admits(view, entry)
        };
        let text = texts(new).into_iter().next().unwrap_or_default();
        let sees = |path: &NotePath| view.sees(path);
        let whole = searches.index.searcher_at_hand(view.snapshot, &view.caller.grant, sees)?;
        let is_partial = whole.is_none();
        let searcher =
            whole.map_or_else(|| searches.index.partial_searcher(view.snapshot, sees), Ok)?;
        let by_words =
            searcher.alike(&text, |path| view.get(path).is_some_and(|entry| is_fact(&entry)))?;
        // A short page is often a stub, which is close to every fact on its subject.
        let is_near_fact = |path: &NotePath| {
            view.get(path).is_some_and(|entry| is_atomic(&entry) && is_fact(&entry))
        };
        let by_meaning = searches.embeddings.likeness(view.snapshot, &text, sees);
        let by_meaning = cairn_search::nearest(by_meaning, &by_words, is_near_fact);
        let title_of = |path: &NotePath| {
            view.get(path).and_then(|entry| Some(entry.meta()?.title.clone())).unwrap_or_default()
        };
        let notes = cairn_search::similar(&new.meta.title, by_words, by_meaning, title_of);
        Ok(Self { notes, is_partial })
    }
}
