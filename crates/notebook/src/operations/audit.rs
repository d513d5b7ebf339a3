//! What needs a look.

use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_api::{Audit, AuditQuery, Finding, FindingType, ListQuery, State};
use cairn_catalog::Entry;
use cairn_error::{Error, Result};
use cairn_evidence::{Change, Evidence, Verdict};
use cairn_note::{Kind, Meta};
use chrono::Utc;

use crate::nearness::Nearness;
use crate::view::View;
use crate::view::evidence::cited;
use crate::view::filter::Filter;
use crate::view::ranking::Searches;

/// More notes than this in one finding are a template that many facts follow, or a flood of copies.
/// Either is better read in parts.
const MOST_ALIKE: usize = 10;

pub(crate) fn audit(view: &View, searches: Searches, query: &AuditQuery) -> Result<Audit> {
    let filter =
        Filter::new(&ListQuery::default().under(query.under.clone()), || searches.searcher(view))?;
    view.judge_all(view.entries(&filter.under, None));
    let is_open = |entry: &Arc<Entry>| !entry.is_finished() && filter.admits(view, entry);
    let notes = Vec::from_iter(view.entries(&filter.under, None).filter(is_open));
    let mut warnings = if notes.is_empty() { filter.unknown(view) } else { Vec::new() };
    let mut findings = Vec::new();
    match query.base.as_deref().map(str::trim).filter(|base| !base.is_empty()) {
        Some(base) => {
            let code = view.code.ok_or_else(|| {
                Error::invalid(
                    "there is no linked code here to compare with a base",
                    "run it in the code, after `cairn link`",
                )
            })?;
            let change = Change::since(&code.judge, base)?;
            let doubts =
                |entry: &Entry| entry.meta().map(|meta| change.doubts(meta)).unwrap_or_default();
            findings.extend(notes.iter().filter_map(|entry| doubt(view, entry, &doubts(entry))));
        }
        None => {
            findings
                .extend(notes.iter().filter_map(|entry| doubt(view, entry, &view.verdicts(entry))));
            findings.extend(notes.iter().filter_map(|entry| overdue(view, entry)));
            findings.extend(alike(view, &notes)?);
            let is_awaited = |entry: &Arc<Entry>| {
                view.state(&entry.path) == State::Current && view.is_unmerged(entry)
            };
            warnings.extend(match view.entries(&filter.under, None).filter(is_awaited).count() {
                0 => None,
                count => Some(format!(
                    "notes that are left out, since their code is only on other branches: {count}"
                )),
            });
            let unknown =
                notes.iter().filter(|entry| view.evidence(entry) == Some(Evidence::Unknown));
            warnings.extend(match unknown.count() {
                0 => None,
                count => Some(format!(
                    "notes whose evidence is unknown, since their code or its history is not at hand: {count}"
                )),
            });
        }
    }
    findings.sort_by_key(|finding| finding.kind as u8);
    Ok(Audit::default().findings(findings).checked(notes.len()).warnings(warnings))
}

fn doubt(view: &View, entry: &Entry, verdicts: &[Verdict]) -> Option<Finding> {
    let kind = match Evidence::of_all(verdicts) {
        Evidence::Changed => FindingType::Changed,
        Evidence::Gone => FindingType::Gone,
        _ => return None,
    };
    let doubted = verdicts.iter().filter(|verdict| verdict.evidence.is_in_doubt());
    Some(Finding::of(kind, [view.summary(entry)]).cites(Vec::from_iter(doubted.map(cited))))
}

fn overdue(view: &View, entry: &Entry) -> Option<Finding> {
    let due = entry.grounds().filter(|grounds| grounds.is_overdue(Utc::now()))?.stale_after?;
    Some(
        Finding::of(FindingType::Overdue, [view.summary(entry)])
            .stale_after(due.date_naive().to_string()),
    )
}

fn alike(view: &View, notes: &[Arc<Entry>]) -> Result<Vec<Finding>> {
    let is_compared = |meta: &&Meta| meta.kind != Kind::Page && meta.conflict.is_none();
    let atomic =
        notes.iter().filter_map(|entry| Some((&**entry, entry.meta().filter(is_compared)?)));
    let atomic = Vec::from_iter(atomic);
    let bodies = atomic
        .iter()
        .map(|(entry, _)| view.start_of_body(entry, cairn_search::COMPARED_BODY_BYTES));
    let bodies = bodies.collect::<Result<Vec<_>>>()?;
    let texts =
        Vec::from_iter(atomic.iter().zip(&bodies).map(|((_, meta), body)| (&*meta.title, &**body)));

    // Each note joins the group of the first note that it is like.
    let (mut firsts, mut groups) = (BTreeMap::new(), BTreeMap::<usize, Vec<usize>>::new());
    for [one, other] in cairn_search::alike_pairs(&texts) {
        if firsts.contains_key(&other) || !may_clash(view, [atomic[one], atomic[other]]) {
            continue;
        }
        let first = *firsts.entry(one).or_insert(one);
        firsts.insert(other, first);
        groups.entry(first).or_insert_with(|| vec![first]).push(other);
    }
    let finding = |group: &[usize]| {
        Finding::of(FindingType::Alike, group.iter().map(|note| view.summary(atomic[*note].0)))
    };
    let parts = groups
        .values()
        .flat_map(|group| group.chunks(group.len().div_ceil(group.len().div_ceil(MOST_ALIKE))));
    Ok(parts.map(finding).collect())
}

/// Two projects may each have their own answer, and a task may be about a fact. Notes that have both
/// been confirmed since the later one was written are meant to stand side by side.
fn may_clash(view: &View, [(one, first), (other, second)]: [(&Entry, &Meta); 2]) -> bool {
    let is_confirmed = |entry: &Entry| {
        let later = first.created.max(second.created).map(|time| time.timestamp());
        entry
            .grounds()
            .and_then(|grounds| grounds.verified)
            .is_some_and(|time| Some(time.timestamp()) >= later)
    };
    let are_versions = [[one, other], [other, one]]
        .iter()
        .any(|[old, new]| view.superseded_by(&old.path).contains(&new.path));
    Nearness::of(one.scope(), other.scope()) != Nearness::Other
        && first.kind.is_work() == second.kind.is_work()
        && !(is_confirmed(one) && is_confirmed(other))
        && !are_versions
}
