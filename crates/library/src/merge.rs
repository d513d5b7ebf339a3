//! One answer out of several notebooks'. The first is the one whose warnings count.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use cairn_api::{
    Audit, Context, ContextItem, ContextQuery, Hit, Hits, NoteList, Recalled, Strengths, Tag, Tags,
    WeighedHits,
};
use cairn_error::Result;
use cairn_note::fold;
use cairn_notebook::budget::Budget;
use cairn_notebook::{MATCHES, Nearness, Order};

pub(crate) fn hits(answers: Vec<WeighedHits>, limit: usize) -> Hits {
    let more = answers.iter().any(|answer| answer.hits.more);
    let warnings =
        warnings(answers.iter().map(|answer| (&answer.hits.warnings, answer.hits.hits.is_empty())));
    let lists = answers
        .into_iter()
        .map(|answer| weigh(answer.hits.hits, &answer.strengths, |hit| &hit.summary.id));
    let mut hits: Vec<Hit> = interleave(lists.collect());
    // Each notebook has its own scale. The scores stay in order by changing places.
    let mut scores: Vec<_> = hits.iter().map(|hit| hit.score).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    hits.iter_mut().zip(scores).for_each(|(hit, score)| hit.score = score);
    let more = more || hits.len() > limit;
    hits.truncate(limit);
    Hits::default().hits(hits).more(more).warnings(warnings)
}

/// Each notebook has given its first `limit` notes from the same cursor on.
pub(crate) fn lists(answers: Vec<NoteList>, order: Order, limit: usize) -> NoteList {
    let warnings = warnings(answers.iter().map(|list| (&list.warnings, list.notes.is_empty())));
    // What a notebook has yet to give may come before the rest of another's.
    let cut_short = answers.iter().filter(|list| list.next.is_some());
    let known_until =
        cut_short.filter_map(|list| list.notes.last()).map(|last| order.place_of(last)).min();
    let mut notes = Vec::from_iter(answers.into_iter().flat_map(|list| list.notes));
    notes.sort_by_cached_key(|note| order.place_of(note));
    let has_more = known_until.is_some() || notes.len() > limit;
    notes.retain(|note| known_until.as_ref().is_none_or(|last| order.place_of(note) <= *last));
    notes.truncate(limit);
    let next = notes.last().filter(|_| has_more).map(|last| order.place_of(last).cursor());
    NoteList::default().notes(notes).next(next).warnings(warnings)
}

pub(crate) fn tags(answers: Vec<Tags>) -> Tags {
    let mut all = BTreeMap::new();
    for tag in answers.into_iter().flat_map(|answer| answer.tags) {
        all.entry(fold(&tag.name)).or_insert_with(|| Tag::default().name(&tag.name)).notes +=
            tag.notes;
    }
    Tags::default().tags(Vec::from_iter(all.into_values()))
}

pub(crate) fn recalled(mut answers: Vec<Recalled>, query: &ContextQuery) -> Result<Recalled> {
    let is_empty = |context: &Context| context.sections().iter().all(|(_, items)| items.is_empty());
    let contexts = || answers.iter().map(|answer| &answer.context);
    let empty = Context::default()
        .warnings(warnings(contexts().map(|context| (&context.warnings, is_empty(context)))))
        .fetched(contexts().find_map(|context| context.fetched.clone()))
        .more(contexts().any(|context| context.more));

    let mut all = Context::default();
    let is_ranked = answers.iter().any(|answer| !answer.strengths.is_empty());
    if is_ranked {
        let lists = answers.iter_mut().map(|answer| {
            weigh(std::mem::take(&mut answer.context.notes), &answer.strengths, |item| &item.id)
        });
        all.notes = interleave(lists.collect());
        all.notes.truncate(MATCHES);
        all.notes.sort_by_key(ContextItem::is_in_doubt);
    }
    for answer in &mut answers {
        all.sections_mut()
            .into_iter()
            .zip(answer.context.sections_mut())
            .for_each(|(all, own)| all.append(own));
    }
    let project = query.project.as_deref().unwrap_or_default();
    let order = |item: &ContextItem| {
        (
            Nearness::of(item.project.as_deref().unwrap_or_default(), project),
            item.is_in_doubt(),
            Reverse(item.created.clone()),
        )
    };
    let Context { pinned, work, decisions, notes, .. } = &mut all;
    for section in [pinned, work, decisions].into_iter().chain((!is_ranked).then_some(notes)) {
        section.sort_by_cached_key(order);
    }

    let sections = all.sections_mut().map(std::mem::take);
    let context = Budget::new(query.budget)?.fill(empty, sections, |item| Ok(Some(item)))?;
    let needs_sync = answers.iter().any(|answer| answer.needs_sync);
    let corrections = Vec::from_iter(answers.into_iter().flat_map(|answer| answer.corrections));
    Ok(Recalled::default().context(context).corrections(corrections).needs_sync(needs_sync))
}

pub(crate) fn audits(answers: Vec<Audit>) -> Audit {
    let warnings = warnings(answers.iter().map(|audit| (&audit.warnings, audit.checked == 0)));
    let checked: usize = answers.iter().map(|audit| audit.checked).sum();
    let mut findings = Vec::from_iter(answers.into_iter().flat_map(|audit| audit.findings));
    findings.sort_by_key(|finding| finding.kind as u8);
    Audit::default().findings(findings).checked(checked).warnings(warnings)
}

/// A notebook that found nothing may say that it lacks a folder or a tag, which another then has.
fn warnings<'a>(mut answers: impl Iterator<Item = (&'a Vec<String>, bool)>) -> Vec<String> {
    match answers.next() {
        Some((_, true)) if answers.any(|(_, is_empty)| !is_empty) => Vec::new(),
        first => first.map(|(warnings, _)| warnings.clone()).unwrap_or_default(),
    }
}

/// Each item with the greatest strength from there on, since a notebook does not rank by strength alone.
fn weigh<T>(
    items: Vec<T>,
    strengths: &Strengths,
    id: impl Fn(&T) -> &String,
) -> VecDeque<(f32, T)> {
    let (mut weighed, mut greatest) = (VecDeque::new(), f32::MIN);
    for item in items.into_iter().rev() {
        greatest = greatest.max(strengths.get(id(&item)).copied().unwrap_or(f32::MIN));
        weighed.push_front((greatest, item));
    }
    weighed
}

/// The strongest first, with each list's own order kept. The earlier list wins a tie.
fn interleave<T>(lists: Vec<VecDeque<(f32, T)>>) -> Vec<T> {
    let mut all: Vec<_> = lists.into_iter().flatten().collect();
    all.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    all.into_iter().map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use cairn_api::Summary;

    use super::*;

    fn found(hits: &[(&str, f32, f32)]) -> WeighedHits {
        let hit = |(id, score, _): &(&str, f32, f32)| {
            Hit::default().summary(Summary::default().id(*id)).score(*score)
        };
        let strengths =
            Strengths::from_iter(hits.iter().map(|(id, _, strength)| (id.to_string(), *strength)));
        WeighedHits::default()
            .hits(Hits::default().hits(Vec::from_iter(hits.iter().map(hit))))
            .strengths(strengths)
    }

    #[test]
    fn hits_are_joined_by_strength_whatever_their_scores() {
        let team = found(&[("a", 30.0, 1.0), ("b", 20.0, 2.0), ("c", 10.0, -5.0)]);
        let personal = found(&[("x", 0.4, 6.0), ("y", 0.2, -1.0)]);

        let joined = hits(vec![team, personal], 4);

        let ids = Vec::from_iter(joined.hits.iter().map(|hit| hit.summary.id.as_str()));
        assert_eq!(ids, ["x", "a", "b", "y"]);
        assert!(joined.hits.is_sorted_by(|a, b| a.score >= b.score));
        assert!(joined.more);
    }
}
