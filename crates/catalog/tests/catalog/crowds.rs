//! Many notes that concern each other. The `limits` benchmark times the same shapes.

use std::sync::Arc;

use cairn_catalog::{Catalog, Derive, Entry, State, Walked};

use crate::fixture::{entry, path, rendered};

const MANY: usize = 120;

fn id(number: usize) -> String {
    format!("2026-01-01-v-{number:08x}")
}

fn note(number: usize, title: &str, header: &str) -> Arc<Entry> {
    let text = format!("---\nkind: memory\ntitle: {title}\n{header}\n---\n");
    entry(&format!("memory/{}/{}.md", number / 100, id(number)), &text)
}

/// Adds them at once, which must restate each once and give what a rebuild does.
fn arrived(notes: &[Arc<Entry>]) -> Catalog {
    let mut catalog = Catalog::default();
    let restated =
        catalog.replace_all(notes.iter().map(|note| (note.path.clone(), Some(note.clone()))));
    assert_eq!(restated.len(), notes.len());
    let rebuilt: Catalog = notes.iter().cloned().collect();
    assert_eq!(rendered(&catalog, Derive::All), rendered(&rebuilt, Derive::All));
    catalog
}

#[test]
fn a_link_to_many_twins_leads_to_the_first_that_the_reader_sees() {
    let mut notes: Vec<_> = (0..MANY).map(|n| note(n, "Status", "")).collect();
    notes.push(entry("page.md", "[[Status]]"));
    let (mut catalog, page) = (arrived(&notes), path("page.md"));

    assert_eq!(catalog.links(&page), [notes[0].path.clone()]);
    assert_eq!(catalog.links_among(&page, &|path| *path != notes[0].path), [notes[1].path.clone()]);
    catalog.insert(entry("rival.md", "# Status"));
    assert_eq!(catalog.links(&page), []);
}

#[test]
fn retracting_one_of_many_twins_retracts_them_all() {
    let notes: Vec<_> = (0..MANY).map(|n| note(n, "Status", "")).collect();
    let (mut catalog, tombstone) =
        (arrived(&notes), note(MANY, "No", &format!("retracts: {}", id(7))));

    catalog.insert(tombstone.clone());
    assert!(notes.iter().all(|note| catalog.state(&note.path) == State::Retracted));
    catalog.remove(&tombstone.path);
    assert!(notes.iter().all(|note| catalog.state(&note.path) == State::Current));
}

#[test]
fn a_chain_that_forks_at_every_step_is_one_conflict_and_is_walked_once() {
    let follows = |n: usize| format!("supersedes: {}", id((n - 1) / 2 * 2));
    let later = (1..=MANY).map(|n| note(n, &format!("Version {n}"), &follows(n)));
    let notes: Vec<_> = [note(0, "First", "")].into_iter().chain(later).collect();
    let (catalog, mut walked) = (arrived(&notes), Walked::default());

    let [fork] = &catalog.conflicts()[..] else { panic!("not one conflict") };
    assert_eq!((&fork.path, fork.sides.len()), (&notes[0].path, MANY / 2 + 1));
    let ends =
        notes.iter().rev().flat_map(|note| catalog.further_successors(&note.path, &mut walked));
    let mut ends: Vec<_> = ends.collect();
    ends.sort();
    assert_eq!(ends, fork.sides);
}
