//! What an agent should know now: in general, about a task, or about a file of the code.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use cairn_api::{Context, ContextItem, ContextQuery, ListQuery, Publishing, Recall, Recalled};
use cairn_catalog::{Conflict, Entry};
use cairn_error::{Error, Result};
use cairn_note::{NotePath, nfc, one_line};
use cairn_search::{Highlighter, Query};
use chrono::{DateTime, SubsecRound};

use crate::budget::Budget;
use crate::nearness::Nearness;
use crate::notebook::Notebook;
use crate::operations::brief::{Extent, brief};
use crate::operations::corrections::corrections;
use crate::operations::search::strengths;
use crate::view::filter::Filter;
use crate::view::ranking::{Match, Ranked, Searches, Wanted};
use crate::view::successors::Successors;
use crate::view::{View, timestamp};

/// The most notes that a context gives for a query, however large its budget. Further ones add
/// little that the better ones have not said.
pub const MATCHES: usize = 5;
const LINKED: usize = 3;

/// How many hits are looked through for relevant ones.
const LOOKED_AT: usize = 20;

/// Beside a note that answers well, one with less of its score than this is only on the same topic.
const WORTH_ADDING: f32 = 0.5;

/// More than one step of an agent touches.
const MOST_FILES: usize = 100;

/// A daemon fetches several times a minute, so after this long something is amiss or none runs.
const LONG_AGO: Duration = Duration::from_secs(3600);

enum Candidate<'a> {
    Conflict(Box<ContextItem>),
    Note(NotePath, Extent<'a>),
}

/// The candidates for each list of a [`Context`].
#[derive(Default)]
struct Sections<'a> {
    pinned: Vec<Candidate<'a>>,
    conflicts: Vec<Candidate<'a>>,
    notes: Vec<Candidate<'a>>,
    linked: Vec<Candidate<'a>>,
    work: Vec<Candidate<'a>>,
    decisions: Vec<Candidate<'a>>,
}

pub(crate) fn recall(
    view: &View,
    searches: Searches,
    notebook: &Notebook,
    recall: &Recall,
) -> Result<Recalled> {
    let remote = &notebook.syncer.remote;
    let fetched = remote.fetched_before(LONG_AGO);
    let fetched = fetched.map(|time| timestamp(DateTime::from(time).trunc_subsecs(0)));
    let empty = Context::default().fetched(fetched);
    let recalled = match &recall.query {
        Some(query) => context(view, searches, recall, query, empty)?,
        None => Recalled::default().context(empty),
    };
    let needs_sync = match notebook.publishing() {
        Publishing::NoRemote => false,
        Publishing::OnRequest => true,
        Publishing::InBackground => remote.failure().is_some(),
    };
    Ok(recalled.corrections(corrections(view, recall)?).needs_sync(needs_sync))
}

fn context(
    view: &View,
    searches: Searches,
    recall: &Recall,
    query: &ContextQuery,
    empty: Context,
) -> Result<Recalled> {
    let budget = Budget::new(query.budget)?;
    let searcher = || searches.searcher(view);
    let filter = Filter::new(&ListQuery::default().under(query.under.clone()), searcher)?;
    let filter = filter.preferring(query.project.as_deref())?;
    let mut ranked = Ranked::default();
    let sections = match (query.q.as_deref().unwrap_or_default().trim(), &query.file[..]) {
        ("", []) => {
            ranked.warnings = filter.unknown(view);
            let farthest = if recall.is_unasked { Nearness::Shared } else { Nearness::Other };
            overview(view, &filter, farthest, budget)
        }
        ("", files) => about_files(view, &filter, files)?,
        (text, []) if recall.is_unasked && Query::is_small_talk(text) => Sections::default(),
        (text, []) => {
            ranked =
                searches.rank(view, &searcher()?, &filter, text, Wanted::RelevantOf(LOOKED_AT))?;
            keep_the_relevant(&mut ranked.found);
            answer(view, &filter, &ranked.found, &ranked.highlighter)
        }
        _ => {
            return Err(Error::invalid(
                "there is both a query and a file",
                "ask about one at a time",
            ));
        }
    };

    let shown: HashSet<_> = recall.shown.iter().map(String::as_str).collect();
    let Sections { pinned, conflicts, notes, linked, work, decisions } = sections;
    let mut sections = [pinned, conflicts, notes, linked, work, decisions];
    for section in &mut sections {
        section.retain(|candidate| match candidate {
            Candidate::Conflict(item) => !shown.contains(&*item.id),
            Candidate::Note(path, _) => !shown.contains(path.id().as_str()),
        });
    }
    let empty = empty.warnings(ranked.warnings.clone());
    let context = budget.fill(empty, sections, |candidate| item(view, candidate))?;
    Ok(Recalled::default().context(context).strengths(strengths(ranked.found.iter())))
}

fn overview<'a>(view: &View, filter: &Filter, farthest: Nearness, budget: Budget) -> Sections<'a> {
    let listed = |entries: &mut dyn Iterator<Item = Arc<Entry>>, farthest, extent| {
        let mut groups: [Vec<_>; 3] = Default::default();
        for entry in entries {
            let nearness = filter.nearness(&entry);
            let has_room = groups[nearness as usize].len() < budget.most_items();
            if nearness <= farthest && has_room && filter.admits(view, &entry) {
                groups[nearness as usize].push((view.is_in_doubt(&entry), entry.path.clone()));
            } else if nearness == Nearness::Own && !has_room {
                break;
            }
        }
        groups.iter_mut().for_each(|group| group.sort_by_key(|(is_in_doubt, _)| *is_in_doubt));
        groups.into_iter().flatten().map(|(_, path)| Candidate::Note(path, extent)).collect()
    };
    Sections {
        pinned: listed(
            &mut newest_first(view.pinned()).into_iter(),
            Nearness::Other,
            Extent::Whole,
        ),
        conflicts: conflicts(view, |open| open.path.is_under(&filter.under)),
        work: listed(&mut view.active_work(), farthest, Extent::Summary),
        decisions: listed(&mut view.decisions(), farthest, Extent::Summary),
        ..Sections::default()
    }
}

/// Another project has files of the same names, so its notes are never about these.
fn about_files<'a>(view: &View, filter: &Filter, files: &[String]) -> Result<Sections<'a>> {
    if files.len() > MOST_FILES {
        return Err(Error::invalid(format!("there are over {MOST_FILES} files"), "give fewer"));
    }
    let covering = files.iter().flat_map(|file| view.covering(&nfc(file.trim_start_matches("./"))));
    let mut found =
        newest_first(covering.filter(|entry| filter.nearness(entry) != Nearness::Other));
    found.dedup_by(|one, other| one.path == other.path);
    found.retain(|entry| filter.admits(view, entry));
    found.sort_by_key(|entry| (view.is_in_doubt(entry), filter.nearness(entry)));
    let notes = found.into_iter().map(|entry| Candidate::Note(entry.path.clone(), Extent::Whole));
    Ok(Sections { notes: notes.collect(), ..Sections::default() })
}

/// Leaves out what is finished.
fn newest_first(entries: impl Iterator<Item = Arc<Entry>>) -> Vec<Arc<Entry>> {
    let mut entries: Vec<_> = entries.filter(|entry| !entry.is_finished()).collect();
    entries.sort_by_key(|entry| {
        (Reverse(entry.meta().and_then(|meta| meta.created)), entry.path.clone())
    });
    entries
}

fn keep_the_relevant(found: &mut Vec<Match>) {
    found.retain(|found| found.hit.is_relevant());
    let best = found.iter().map(Match::fit).fold(0.0, f32::max);
    found.retain(|found| found.fit() >= WORTH_ADDING * best);
    found.truncate(MATCHES);
    found.sort_by_key(|found| found.is_in_doubt);
}

/// Only what bears on the query, which is often nothing.
fn answer<'a>(
    view: &View,
    filter: &Filter,
    found: &'a [Match],
    highlighter: &'a Highlighter,
) -> Sections<'a> {
    let paths: Vec<_> = found.iter().map(|found| found.hit.path.clone()).collect();
    let conflicts = conflicts(view, |open| {
        open.sides.iter().chain([&open.path]).chain(&open.task).any(|path| paths.contains(path))
    });
    let note = |found: &'a Match| {
        Candidate::Note(found.hit.path.clone(), Extent::Answer(found, highlighter))
    };
    let (notes, linked) = (found.iter().map(note).collect(), linked(view, filter, &paths));
    Sections { conflicts, notes, linked, ..Sections::default() }
}

fn conflicts<'a>(view: &View, is_wanted: impl Fn(&Conflict) -> bool) -> Vec<Candidate<'a>> {
    let item = |open: Conflict| ContextItem::default().id(open.id).title(one_line(&open.title));
    let conflicts = view.conflicts().into_iter().filter(is_wanted);
    conflicts.map(|open| Candidate::Conflict(item(open).into())).collect()
}

/// The current notes that the matching facts cite. A fact's link is part of what it says, whereas a
/// page links to whatever it mentions.
fn linked<'a>(view: &View, filter: &Filter, matches: &[NotePath]) -> Vec<Candidate<'a>> {
    let is_fact = |path: &&NotePath| path.id().shortid().is_some();
    let cited = matches.iter().filter(is_fact).flat_map(|path| view.links(path));
    let mut successors = Successors::new(view, filter);
    let mut seen: HashSet<_> = matches.iter().cloned().collect();
    let current = cited.flat_map(|path| successors.shown_for(&path));
    let new = current.filter(|path| seen.insert(path.clone())).take(LINKED);
    new.map(|path| Candidate::Note(path, Extent::Summary)).collect()
}

fn item(view: &View, candidate: Candidate) -> Result<Option<ContextItem>> {
    let (path, extent) = match candidate {
        Candidate::Conflict(item) => return Ok(Some(*item)),
        Candidate::Note(path, extent) => (path, extent),
    };
    // A conflict's task is there as the conflict.
    let is_no_task = |entry: &Arc<Entry>| entry.meta().is_some_and(|meta| meta.conflict.is_none());
    view.get(&path).filter(is_no_task).map(|entry| brief(view, &entry, extent)).transpose()
}
