//! Supersession, retraction, duplicates and conflicts.

use std::sync::Arc;

use cairn_catalog::State::{Current, Retracted, Sibling, Superseded};
use cairn_catalog::{Catalog, ConflictKind, Entry, State};
use insta::assert_snapshot;

use crate::fixture::{atomic, catalog, entry, names, naming, of, path, paths, problems};

fn fact(day: u32, title: &str, supersedes: &[&Arc<Entry>]) -> Arc<Entry> {
    atomic("decision", day, title, &naming("supersedes", supersedes))
}

fn states(catalog: &Catalog) -> Vec<State> {
    catalog.entries("", None).map(|entry| catalog.state(&entry.path)).collect()
}

#[test]
fn only_the_end_of_a_chain_is_current() {
    let a = fact(1, "A", &[]);
    let b = fact(2, "B", &[&a]);
    let c = fact(3, "C", &[&b]);
    let catalog = of(&[&a, &b, &c]);
    assert_eq!(states(&catalog), [Superseded, Superseded, Current]);
    assert_eq!(catalog.superseded_by(&a.path), paths([&b]));
    assert_eq!(catalog.successors(&a.path), paths([&c]));
    assert_eq!(catalog.successors(&c.path), []);
    assert_eq!(paths(catalog.decisions()), paths([&c]));
}

#[test]
fn an_old_notes_own_header_counts() {
    let catalog = catalog(
        "== a.md\n---\nstatus: Superseded\n---
         == b.md\n---\nsuperseded_by: '[[d]]'\n---
         == c.md\n---\nsuperseded_by: gone\n---
         == d.md",
    );
    assert_eq!(states(&catalog), [Superseded, Superseded, Superseded, Current]);
    assert_eq!(names(&catalog.successors(&path("b.md"))), ["d.md"]);
    assert_snapshot!(
        problems(&catalog, "c.md"),
        @r#"c.md: `superseded_by` names "gone", which is no note's id or path"#
    );
}

#[test]
fn a_retracted_fact_can_be_reasserted() {
    let a = fact(1, "A", &[]);
    let tombstone = atomic("decision", 2, "Wrong", &naming("retracts", &[&a]));
    let catalog = of(&[&a, &tombstone, &fact(3, "A", &[&a])]);
    assert_eq!(states(&catalog), [Retracted, Retracted, Current]);
}

#[test]
fn equal_notes_are_shown_as_one_and_superseded_together() {
    let (first, second) = (fact(1, "A", &[]), fact(2, "A", &[]));
    let mut catalog = of(&[&first, &second]);
    assert_eq!(
        paths(catalog.equal_to("", first.meta().unwrap().fingerprint)),
        paths([&first, &second])
    );
    assert!(catalog.is_shadowed(&second.path) && !catalog.is_shadowed(&first.path));
    assert_eq!(paths(catalog.decisions()), paths([&first]));

    catalog.insert(fact(3, "B", &[&second]));
    assert_eq!(states(&catalog), [Superseded, Superseded, Current]);
}

#[test]
fn a_finished_task_does_not_hide_its_repeat() {
    let (done, open) = (atomic("task", 1, "Water", "status: done"), atomic("task", 2, "Water", ""));
    let newer = atomic("task", 3, "Weed", "");
    let catalog = of(&[&done, &open, &newer]);
    assert_eq!(
        paths(catalog.equal_to("", open.meta().unwrap().fingerprint)),
        paths([&done, &open])
    );
    assert_eq!(paths(catalog.active_work()), paths([&newer, &open]));
}

#[test]
fn an_id_in_two_scopes_means_the_claimants_own() {
    let catalog = catalog(
        "== a/memory/1/2026-01-01-x-00000001.md\n---\nkind: memory\n---
         == b/memory/1/2026-01-01-x-00000001.md\n---\nkind: memory\n---
         == b/memory/2/2026-02-01-y-00000002.md\n---\nkind: memory
         supersedes: [2026-01-01-x-00000001]\n---",
    );
    assert_eq!(states(&catalog), [Current, Superseded, Current]);
}

#[test]
fn a_fork_is_listed_once_until_a_note_supersedes_every_end() {
    let a = fact(1, "A", &[]);
    let (b, c) = (fact(2, "B", &[&a]), fact(3, "C", &[&a]));
    let (d, e) = (fact(4, "D", &[&c]), fact(5, "E", &[&c]));
    let mut catalog = of(&[&a, &b, &c, &d, &e]);
    let [fork] = &catalog.conflicts()[..] else { panic!("{:?}", catalog.conflicts()) };
    assert_eq!((fork.kind, &fork.path, &fork.task), (ConflictKind::Fork, &a.path, &None));
    assert_eq!(fork.sides, paths([&b, &d, &e]));
    assert!(fork.id.starts_with("fork-") && fork.id.len() == 13);
    assert!(catalog.is_contested(&b.path) && !catalog.is_contested(&a.path));

    catalog.insert(fact(6, "F", &[&b, &d, &e]));
    assert_eq!(catalog.conflicts(), []);
}

#[test]
fn equal_successors_and_retracted_ends_make_no_fork() {
    let a = fact(1, "A", &[]);
    let (b, wrong) = (fact(2, "B", &[&a]), fact(4, "C", &[&a]));
    let tombstone = atomic("decision", 5, "No", &naming("retracts", &[&wrong]));
    let catalog = of(&[&a, &b, &fact(3, "B", &[&a]), &wrong, &tombstone]);
    assert_eq!(catalog.conflicts(), []);
    assert_eq!(catalog.successors(&a.path), paths([&b]));
}

#[test]
fn a_cycle_is_ignored_and_reported() {
    let mut catalog = catalog(
        "== a.md\n---\nsupersedes: b\n---
         == b.md\n---\nsupersedes: [a, c]\n---
         == c.md
         == d.md\n---\nsupersedes: d\n---",
    );
    assert_eq!(states(&catalog), [Current, Current, Superseded, Current]);
    let is_reported = |at| problems(&catalog, at).contains("cycle");
    assert_eq!(["a.md", "b.md", "c.md", "d.md"].map(is_reported), [true, true, false, true]);

    catalog.insert(entry("a.md", ""));
    assert_eq!(states(&catalog), [Superseded, Current, Superseded, Current]);
}

#[test]
fn a_conflict_task_contests_its_file_until_it_is_resolved() {
    let record = "conflict: edit\nconflict_path: p.md\nconflict_sides: [p-conflict-0123abcd.md]";
    let task = atomic("task", 1, "Choose", record);
    let sibling = entry("p-conflict-0123abcd.md", "---\nsupersedes: p.md\n---");
    let mut catalog = of(&[&sibling, &entry("p.md", ""), &task]);
    assert_eq!(states(&catalog), [Sibling, Current, Current]);
    let [conflict] = &catalog.conflicts()[..] else { panic!("{:?}", catalog.conflicts()) };
    assert_eq!((conflict.id.as_str(), conflict.kind), (task.path.stem(), ConflictKind::Edit));
    assert_eq!(conflict.sides, paths([&sibling]));
    assert!(catalog.is_contested(&path("p.md")));

    catalog.insert(atomic("task", 1, "Choose", &format!("{record}\nconflict_choice: side 1")));
    assert!(catalog.conflicts().is_empty() && !catalog.is_contested(&path("p.md")));
}
