//! What an agent should know now, within a budget.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use cairn_api::{Context, ContextItem, ContextQuery, ListQuery};
use cairn_catalog::{Conflict, Entry};
use cairn_error::{Error, Result};
use cairn_note::{NotePath, one_line};
use cairn_search::Highlighter;
use cairn_sync::RemoteState;
use chrono::{DateTime, SubsecRound};
use serde::Serialize;

use crate::operations::brief::brief;
use crate::view::filter::Filter;
use crate::view::ranking::{Match, Ranked, Searches};
use crate::view::successors::Successors;
use crate::view::{View, timestamp};

const BUDGET: usize = 2000;

/// Under what the clients with the tightest limit accept from a tool.
const LARGEST_BUDGET: usize = 20_000;

/// Room for the empty answer and one title.
const SMALLEST_BUDGET: usize = 50;

/// English prose has about four, but ids have fewer and a Chinese character is three.
const BYTES_PER_TOKEN: usize = 3;

/// No item is smaller, so a section needs no more candidates than the budget has of these.
const SMALLEST_ITEM: usize = 10;

/// Beyond these, notes add little that the better ones have not said, however large the budget.
const MATCHES: usize = 5;
const LINKED: usize = 3;

/// How many hits are looked through for relevant ones.
const LOOKED_AT: usize = 20;

/// Beside a note that answers well, one with less of its score than this is only on the same topic.
const WORTH_ADDING: f32 = 0.5;

/// A daemon fetches several times a minute, so after this long something is amiss or none runs.
const LONG_AGO: Duration = Duration::from_secs(3600);

enum Candidate {
    Conflict(Box<ContextItem>),
    Match(Match),
    Note(NotePath),
}

/// The conflicts, the matches, the work, the decisions and the linked notes.
type Sections = [Vec<Candidate>; 5];

pub(crate) fn context(
    view: &View,
    searches: Searches,
    remote: &RemoteState,
    query: &ContextQuery,
) -> Result<Context> {
    let budget = query.budget.unwrap_or(BUDGET).min(LARGEST_BUDGET);
    if budget < SMALLEST_BUDGET {
        let next = format!("give a budget of {SMALLEST_BUDGET} or more");
        return Err(Error::invalid(format!("nothing fits in {budget} tokens"), next));
    }
    let searcher = || searches.searcher(view);
    let filter = Filter::new(&ListQuery::default().under(query.under.clone()), searcher)?;
    let (sections, highlighter, warnings) = match query.q.as_deref().map(str::trim) {
        None | Some("") => {
            (overview(view, &filter, budget), Highlighter::default(), filter.unknown(view))
        }
        Some(text) => {
            let Ranked { found, highlighter, warnings } =
                searches.rank(view, &searcher()?, &filter, text, LOOKED_AT)?;
            (answer(view, &filter, found), highlighter, warnings)
        }
    };
    let fetched = remote.fetched_before(LONG_AGO);
    let fetched = fetched.map(|time| timestamp(DateTime::from(time).trunc_subsecs(0)));
    let empty = Context::default().warnings(warnings).fetched(fetched);
    fill(empty, sections, budget, |candidate| item(view, candidate, &highlighter))
}

fn overview(view: &View, filter: &Filter, budget: usize) -> Sections {
    let listed = |entries: &mut dyn Iterator<Item = &Arc<Entry>>| {
        let entries = entries.filter(|entry| filter.admits(view, entry));
        let notes = entries.map(|entry| Candidate::Note(entry.path.clone()));
        notes.take(budget / SMALLEST_ITEM).collect()
    };
    let conflicts = conflicts(view, |open| open.path.is_under(&filter.under));
    let (work, decisions) = (listed(&mut view.active_work()), listed(&mut view.decisions()));
    [conflicts, Vec::new(), work, decisions, Vec::new()]
}

/// Only what bears on the query, which is often nothing.
fn answer(view: &View, filter: &Filter, mut found: Vec<Match>) -> Sections {
    found.retain(|found| found.hit.is_relevant());
    let best = found.first().map_or(0.0, |first| first.hit.score);
    found.retain(|found| found.hit.score >= WORTH_ADDING * best);
    found.truncate(MATCHES);
    let paths: Vec<_> = found.iter().map(|found| found.hit.path.clone()).collect();
    let conflicts = conflicts(view, |open| {
        open.sides.iter().chain([&open.path]).chain(&open.task).any(|path| paths.contains(path))
    });
    let matches = found.into_iter().map(Candidate::Match).collect();
    [conflicts, matches, Vec::new(), Vec::new(), linked(view, filter, &paths)]
}

fn conflicts(view: &View, is_wanted: impl Fn(&Conflict) -> bool) -> Vec<Candidate> {
    let item = |open: Conflict| ContextItem::default().id(open.id).title(one_line(&open.title));
    let conflicts = view.conflicts().into_iter().filter(is_wanted);
    conflicts.map(|open| Candidate::Conflict(item(open).into())).collect()
}

/// The current notes that the matching facts cite. A fact's link is part of what it says, whereas a
/// page links to whatever it mentions.
fn linked(view: &View, filter: &Filter, matches: &[NotePath]) -> Vec<Candidate> {
    let is_fact = |path: &&NotePath| path.id().shortid().is_some();
    let cited = matches.iter().filter(is_fact).flat_map(|path| view.links(path));
    let mut successors = Successors::new(view, filter);
    let mut seen: HashSet<_> = matches.iter().cloned().collect();
    let current = cited.flat_map(|path| successors.shown_for(&path));
    current.filter(|path| seen.insert(path.clone())).take(LINKED).map(Candidate::Note).collect()
}

fn item(
    view: &View,
    candidate: Candidate,
    highlighter: &Highlighter,
) -> Result<Option<ContextItem>> {
    let (path, found) = match &candidate {
        Candidate::Conflict(item) => return Ok(Some(ContextItem::clone(item))),
        Candidate::Match(found) => (&found.hit.path, Some(found)),
        Candidate::Note(path) => (path, None),
    };
    // A conflict's task is there as the conflict.
    let is_no_task = |entry: &&Arc<Entry>| entry.meta().is_some_and(|meta| meta.conflict.is_none());
    let Some(entry) = view.get(path).filter(is_no_task) else { return Ok(None) };
    let note = view.note(entry)?;
    Ok(Some(brief(view.summary(entry), path, &note, found.map(|found| (found, highlighter)))))
}

/// Takes one item from each section in turn, so that a long list starves no other. A section ends
/// at its first item that does not fit even as a bare title.
fn fill(
    mut context: Context,
    sections: Sections,
    budget: usize,
    item: impl Fn(Candidate) -> Result<Option<ContextItem>>,
) -> Result<Context> {
    context.tokens = budget;
    // Warnings may take half of the room from the items.
    let shares = if sections.iter().all(Vec::is_empty) { 1 } else { 2 };
    if size(&context) > budget * BYTES_PER_TOKEN / shares {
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
            let bare =
                ContextItem::default().id(&item.id).title(&item.title).contested(item.contested);
            match [item.clone(), item.text(""), bare].into_iter().find(fits) {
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
