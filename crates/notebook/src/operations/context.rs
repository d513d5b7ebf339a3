//! What an agent should know now, within a budget.

use std::collections::HashSet;
use std::sync::Arc;

use cairn_api::{Context, ContextItem, ContextQuery, ListQuery};
use cairn_catalog::{Conflict, Entry};
use cairn_error::{Error, Result};
use cairn_note::{NotePath, one_line};
use cairn_search::Highlighter;
use serde::Serialize;

use crate::view::View;
use crate::view::filter::Filter;
use crate::view::ranking::{Ranked, Searches};
use crate::view::successors::Successors;

const BUDGET: usize = 2000;

/// Under what the clients with the tightest limit accept from a tool.
const LARGEST_BUDGET: usize = 20_000;

/// Room for the empty answer and one title.
const SMALLEST_BUDGET: usize = 50;

/// English prose has about four, but ids have fewer and a Chinese character is three.
const BYTES_PER_TOKEN: usize = 3;

/// No item is smaller, so a section needs no more candidates than the budget has of these.
const SMALLEST_ITEM: usize = 10;

/// Beyond these, matches and their neighbours are mostly noise, however large the budget.
const MATCHES: usize = 10;
const LINKED: usize = 10;

/// Only the best matches are sure enough to have their links followed.
const FOLLOWED: usize = 3;

/// A match up to this long is given whole, which covers most facts.
const WHOLE_BYTES: usize = 600;

enum Candidate {
    Conflict(ContextItem),
    Match(NotePath),
    Note(NotePath),
}

pub(crate) fn context(view: &View, searches: Searches, query: &ContextQuery) -> Result<Context> {
    let budget = query.budget.unwrap_or(BUDGET).min(LARGEST_BUDGET);
    if budget < SMALLEST_BUDGET {
        let next = format!("give a budget of {SMALLEST_BUDGET} or more");
        return Err(Error::invalid(format!("nothing fits in {budget} tokens"), next));
    }
    let searcher = || searches.searcher(view);
    let filter = Filter::new(&ListQuery::default().under(query.under.clone()), searcher)?;
    let ranked = match query.q.as_deref().filter(|text| !text.trim().is_empty()) {
        Some(text) => searches.rank(view, &searcher()?, &filter, text, MATCHES)?,
        None => Ranked::default(),
    };
    let matches: Vec<_> = ranked.found.into_iter().map(|found| found.path).collect();
    let listed = |entries: &mut dyn Iterator<Item = &Arc<Entry>>| {
        let entries =
            entries.filter(|entry| filter.admits(view, entry) && !matches.contains(&entry.path));
        let notes = entries.map(|entry| Candidate::Note(entry.path.clone()));
        notes.take(budget / SMALLEST_ITEM).collect()
    };
    let sections = [
        conflicts(view, &filter),
        matches.iter().cloned().map(Candidate::Match).collect(),
        listed(&mut view.active_work()),
        listed(&mut view.decisions()),
        linked(view, &filter, &matches),
    ];
    let empty = Context::default().warnings(ranked.warnings);
    fill(empty, sections, budget, |candidate| item(view, candidate, &ranked.highlighter))
}

fn conflicts(view: &View, filter: &Filter) -> Vec<Candidate> {
    let conflicts = view.conflicts().into_iter();
    let conflicts = conflicts.filter(|open| open.path.is_under(&filter.under));
    let item = |open: Conflict| ContextItem::default().id(open.id).title(one_line(&open.title));
    conflicts.map(item).map(Candidate::Conflict).collect()
}

/// The current notes one link from the best matches: first those they cite, then those citing them.
fn linked(view: &View, filter: &Filter, matches: &[NotePath]) -> Vec<Candidate> {
    let followed = || matches.iter().take(FOLLOWED);
    let cited = followed().flat_map(|path| view.links(path));
    let citing = followed().flat_map(|path| view.backlinks(path).into_iter().rev());
    let mut successors = Successors::new(view, filter);
    let mut seen: HashSet<_> = matches.iter().cloned().collect();
    let current = cited.chain(citing).flat_map(|path| successors.shown_for(&path));
    current.filter(|path| seen.insert(path.clone())).take(LINKED).map(Candidate::Note).collect()
}

fn item(
    view: &View,
    candidate: Candidate,
    highlighter: &Highlighter,
) -> Result<Option<ContextItem>> {
    let (path, is_match) = match candidate {
        Candidate::Conflict(item) => return Ok(Some(item)),
        Candidate::Match(path) => (path, true),
        Candidate::Note(path) => (path, false),
    };
    // A conflict's task is there as the conflict.
    let is_no_task = |entry: &&Arc<Entry>| entry.meta().is_some_and(|meta| meta.conflict.is_none());
    let Some(entry) = view.get(&path).filter(is_no_task) else { return Ok(None) };
    let (summary, body) = (view.summary(entry), view.note(entry)?.body);
    let text = if is_match && body.len() <= WHOLE_BYTES {
        one_line(&body)
    } else {
        highlighter.snippet(&body).text
    };
    let item = ContextItem::default().id(summary.id).title(one_line(&summary.title));
    Ok(Some(item.text(text).contested(summary.contested)))
}

/// Takes one item from each section in turn, so that a long list starves no other. A section ends
/// at its first item that does not fit even as a bare title.
fn fill(
    mut context: Context,
    sections: [Vec<Candidate>; 5],
    budget: usize,
    item: impl Fn(Candidate) -> Result<Option<ContextItem>>,
) -> Result<Context> {
    context.tokens = budget;
    if size(&context) > budget * BYTES_PER_TOKEN / 2 {
        context.warnings.clear();
    }
    let mut used = size(&context);
    let mut waiting = sections.map(Vec::into_iter);
    let mut taken: [Vec<ContextItem>; 5] = Default::default();
    let mut seen = HashSet::new();
    while waiting.iter().any(|section| section.len() > 0) {
        for (section, taken) in waiting.iter_mut().zip(&mut taken) {
            let Some(item) = section.next().map(&item).transpose()?.flatten() else { continue };
            if !seen.insert((item.id.clone(), item.title.clone())) {
                continue;
            }
            let fits = |item: &ContextItem| used + size(item) <= budget * BYTES_PER_TOKEN;
            context.more |= !fits(&item);
            match [item.clone(), item.text("")].into_iter().find(fits) {
                Some(item) => {
                    used += size(&item);
                    taken.push(item);
                }
                None => *section = Vec::new().into_iter(),
            }
        }
    }
    [context.conflicts, context.notes, context.work, context.decisions, context.linked] = taken;
    Ok(context.tokens(used.div_ceil(BYTES_PER_TOKEN)))
}

/// As JSON, with the comma or the line end after it.
fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len() + 1)
}
