//! Any order of changes gives the same answers, and the same derived bytes, as a rebuild.

use std::collections::{BTreeMap, BTreeSet};

use cairn_catalog::{Catalog, Derive, State};
use cairn_note::{Kind, NotePath};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::fixture::{entry, path, paths, rendered, saved};

/// Few and alike, so that names clash, notes are equal, and claims make chains, forks and cycles.
const FACTS: &[&str] = &[
    "memory/1/2026-01-01-p-00000001.md",
    "memory/2/2026-01-02-q-00000002.md",
    "memory/2/2026-01-03-r-00000003.md",
    "tasks/2026-01-04-s-00000004.md",
    "tasks/1/2026-01-05-t-00000005.md",
    "a/memory/2026-01-01-p-00000001.md",
    "a/x.md",
];
const PAGES: &[&str] = &[
    "x.md",
    "a/x.md",
    "a/X.md",
    "A/x.md",
    "a/y.md",
    "b/a/x.md",
    "c/b/a/x.md",
    "b/x.png",
    "a/index.md",
    "a/BACKLINKS.md",
    "b/Index.md/y.md",
    "notebook.md",
    "memory/3/y.md",
    "memory/INDEX.md",
    "a/x-conflict-0123abcd.md",
    ".trash/x.md",
];
const LINKS: &[&str] = &[
    "[[x]]",
    "[[X]]",
    "[[y]]",
    "[[a/x]]",
    "[[b/a/x]]",
    "[[../x]]",
    "[[One]]",
    "[[Two|y]]",
    "[[x|One]]",
    "[[index]]",
    "[[2026-01-01-p-00000001]]",
    "![[x.png]]",
    "[l](x.md)",
    "[l](/a/y.md)",
];
const CLAIMED: &[&str] = &[
    "2026-01-01-p-00000001",
    "2026-01-02-q-00000002",
    "memory/2/2026-01-03-r-00000003.md",
    "2026-01-04-s-00000004",
    "x",
];
const EXTRAS: &[&str] = &[
    "",
    "status: done",
    "status: superseded",
    "aliases: [y, One]",
    "superseded_by: 2026-01-03-r-00000003",
    "retracts: 2026-01-02-q-00000002",
    "retracts: 2026-01-05-t-00000005",
    "conflict: edit\nconflict_path: a/x.md",
    "conflict: edit\nconflict_path: b/x.md\nconflict_sides: b/x-conflict-0123abcd.md",
    "conflict: edit\nconflict_path: x.md\nconflict_sides: a/x-conflict-0123abcd.md\nstatus: done",
    "conflict: delete\nconflict_path: b/2026-01-01-p-00000001.md",
];

/// A path and its new text, or `None` to remove it.
type Change = (&'static str, Option<String>);

fn text(claims: usize, links: usize) -> impl Strategy<Value = String> {
    let kind = prop_oneof![4 => Just("memory"), 1 => select(&["task", "decision"][..])];
    let extra = prop_oneof![2 => Just(""), 1 => select(EXTRAS)];
    let (claims, links) = (subsequence(CLAIMED, 0..=claims), subsequence(LINKS, 0..=links));
    (kind, select(&["One", "Two"][..]), claims, extra, links).prop_map(
        |(kind, title, claims, extra, links)| {
            let (claims, links) = (claims.join(", "), links.join(" "));
            format!(
                "---\nkind: {kind}\ntitle: {title}\nsupersedes: [{claims}]\n{extra}\n---\n{links}"
            )
        },
    )
}

fn change() -> impl Strategy<Value = Change> {
    let twin = |header| format!("---\nkind: memory\ntitle: One\n{header}\n---\n[[x]]");
    let twins = select(&["", "status: done", "status: superseded"][..]).prop_map(twin);
    prop_oneof![
        3 => (select(FACTS), text(2, 0).prop_map(Some)),
        1 => (select(FACTS), twins.prop_map(Some)),
        3 => (select(PAGES), text(0, 3).prop_map(Some)),
        2 => (select([FACTS, PAGES].concat()), Just(None)),
    ]
}

/// All that the catalog says, apart from the derived files.
fn answers(catalog: &Catalog) -> Vec<String> {
    let files = paths(catalog.entries("", None).filter(|entry| entry.meta().is_some()));
    let each = files.iter().map(|path| {
        let lineage = (catalog.state(path), catalog.successors(path), catalog.is_contested(path));
        let around = (catalog.problems(path, &|_| true), catalog.entries_in(path.folder()));
        format!("{path}: {lineage:?} {around:?}")
    });
    let agenda =
        [paths(catalog.active_work()), paths(catalog.decisions()), paths(catalog.newest(None))];
    each.chain([format!("{agenda:?} {:?} {}", catalog.conflicts(), catalog.note_count())]).collect()
}

/// Checks the shortcuts that a rebuild takes too against their definitions.
fn check_definitions(catalog: &Catalog) {
    let files = paths(catalog.entries("", None));
    let forwards =
        files.iter().flat_map(|from| catalog.links(from).into_iter().map(|to| (from.clone(), to)));
    let backwards = files
        .iter()
        .flat_map(|to| catalog.backlinks(to).into_iter().map(|from| (from, to.clone())));
    assert_eq!(BTreeSet::from_iter(forwards), BTreeSet::from_iter(backwards));

    let forks: Vec<_> =
        catalog.conflicts().into_iter().filter(|conflict| conflict.task.is_none()).collect();
    for ends in files.iter().map(|file| catalog.successors(file)) {
        assert!(ends.iter().all(|end| catalog.state(end) == State::Current));
        assert!(ends.len() < 2 || ends.iter().all(|end| catalog.is_contested(end)), "{ends:?}");
    }
    let is_listed = |file: &&NotePath| {
        let is_decision = catalog
            .get(file.as_str())
            .is_some_and(|entry| entry.meta().is_some_and(|meta| meta.kind == Kind::Decision));
        is_decision
            && !file.is_hidden()
            && catalog.state(file) == State::Current
            && !catalog.is_shadowed(file)
    };
    assert_eq!(
        paths(catalog.decisions()).iter().collect::<BTreeSet<_>>(),
        files.iter().filter(is_listed).collect()
    );
    for file in &files {
        let entry = catalog.get(file.as_str()).expect("a file that is listed");
        let equals = entry.meta().map(|meta| catalog.equal_to(entry.scope(), meta.fingerprint));
        let mut twins = equals.into_iter().flatten().filter(|equal| !equal.is_finished());
        let is_later = twins.next().is_some_and(|first| first.path < *file)
            && twins.any(|twin| twin.path == *file);
        assert_eq!(catalog.is_shadowed(file), is_later && catalog.state(file) == State::Current);
    }
    for fork in forks {
        assert_eq!(fork.sides, catalog.successors(&fork.path));
    }
}

/// Plays the writer: applies each batch, then rewrites only the stale files. Its saves, and some of
/// its rendering, are of the catalog as it was a batch earlier.
fn check(batches: &[Vec<Change>], derive: Derive) {
    let mut catalog = Catalog::default();
    let mut files = BTreeMap::new();
    let mut derived: BTreeMap<NotePath, String> = rendered(&catalog, derive);
    for (number, batch) in batches.iter().enumerate() {
        let earlier = catalog.clone();
        let mut replacements = Vec::new();
        for (at, text) in batch {
            if let Some(text) = text {
                derived.remove(*at);
                files.insert(*at, entry(at, text));
                replacements.push((path(at), Some(entry(at, text))));
            } else if files.remove(at).is_some() {
                replacements.push((path(at), None));
            }
        }
        if number % 2 == 0 {
            catalog.replace_all(replacements);
        } else {
            replacements.into_iter().for_each(|(at, new)| drop(catalog.replace(&at, new)));
        }
        let changed = catalog.changes_since(&earlier);
        if number % 3 == 0 {
            let kept = earlier.layers().len().saturating_sub(number % 4 / 3 * 2);
            catalog.rebase(&earlier, &saved(&earlier, kept));
        }
        assert_eq!(catalog.changes_since(&earlier), changed);
        if number % 5 == 1 && number + 1 < batches.len() {
            continue;
        }
        write_derived(&earlier, &mut catalog, &mut derived, derive);
        catalog.mark_rendered_as(&earlier);
        write_derived(&catalog.clone(), &mut catalog, &mut derived, derive);
        catalog.mark_rendered();
        let rebuilt: Catalog = files.values().cloned().collect();
        assert_eq!(derived, rendered(&rebuilt, derive));
    }
    let rebuilt: Catalog = catalog.entries("", None).collect();
    assert_eq!(answers(&catalog), answers(&rebuilt));
    assert_eq!(answers(&saved(&catalog, catalog.layers().len())), answers(&rebuilt));
    check_definitions(&catalog);
}

/// Renders what is stale in `from`, into the places that no page has taken in `catalog`.
fn write_derived(
    from: &Catalog,
    catalog: &mut Catalog,
    derived: &mut BTreeMap<NotePath, String>,
    derive: Derive,
) {
    for stale in from.stale() {
        if catalog.get(stale.as_str()).is_some_and(|entry| entry.meta().is_some()) {
            continue;
        }
        if let Some(text) = from.render(&stale, derive) {
            catalog.insert(entry(stale.as_str(), &text));
            derived.insert(stale, text);
        } else {
            catalog.remove(&stale);
            derived.remove(&stale);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_of_changes_gives_the_bytes_of_a_rebuild(
        batches in vec(vec(change(), 1..4), 1..40),
        derive in prop_oneof![4 => Just(Derive::All), 3 => Just(Derive::Kinds), 1 => Just(Derive::None)],
    ) {
        check(&batches, derive);
    }
}

#[test]
fn a_page_that_comes_and_goes_within_a_batch_gives_the_derived_file_back() {
    let page = |at| (at, Some(String::new()));
    check(&[vec![page("a/x.md")], vec![page("a/INDEX.md"), ("a/INDEX.md", None)]], Derive::All);
}
