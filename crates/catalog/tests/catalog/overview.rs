//! What `NOTEBOOK.md` says of work and of projects.

use std::sync::Arc;

use cairn_catalog::{Catalog, Derive, Entry};

use crate::fixture::{atomic, entry, of, path};

fn in_project(project: &str, kind: &str, day: u32, header: &str) -> Arc<Entry> {
    let folder = if kind == "memory" { kind.to_owned() } else { format!("{kind}s") };
    let at = format!("{project}/{folder}/2026-01-{day:02}-note-{day:08}.md");
    entry(&at, &format!("---\nkind: {kind}\ntitle: {kind} {day}\n{header}\n---\n"))
}

/// Its headings, and the labels of its links.
fn outline(catalog: &Catalog) -> Vec<String> {
    let page = catalog.render(&path("NOTEBOOK.md"), Derive::All).expect("an overview");
    let label = |line: &str| {
        Some(line.strip_prefix("## ").or(line.strip_prefix("- ["))?.split(']').next()?.to_owned())
    };
    page.lines().filter_map(label).take_while(|line| line != "Folders").collect()
}

#[test]
fn each_project_has_its_work_its_decisions_and_its_current_facts_newest_first() {
    let notes = [
        in_project("shop", "memory", 1, ""),
        in_project("shop", "memory", 2, ""),
        in_project("shop", "memory", 3, "supersedes: 00000002"),
        in_project("shop", "decision", 4, ""),
        in_project("blog", "task", 5, ""),
        atomic("memory", 6, "Everywhere", ""),
    ];

    let expected = [
        "Recent facts",
        "Everywhere",
        "Active work in blog",
        "task 5",
        "Latest decisions in shop",
        "decision 4",
        "Recent facts in shop",
        "memory 3",
        "memory 1",
    ];
    assert_eq!(outline(&Catalog::from_iter(notes)), expected);
}

#[test]
fn of_many_projects_the_quiet_ones_are_only_named() {
    let notes = (1..=14).map(|day| in_project(&format!("p{day:02}"), "memory", day, ""));

    let outline = outline(&Catalog::from_iter(notes));

    assert_eq!(outline[0], "Recent facts in p03");
    assert_eq!(outline[24..], ["Other projects", "p01", "p02"]);
}

#[test]
fn the_usual_words_for_finished_and_abandoned_end_a_task_but_no_decision() {
    let is_listed = |kind, status: &str| {
        let catalog = of(&[&atomic(kind, 1, "Note", &format!("status: {status}"))]);
        catalog.active_work().chain(catalog.decisions()).count() == 1
    };

    for status in [
        "done",
        "Completed",
        "closed",
        "canceled",
        "CANCELLED",
        "abandoned",
        "won't fix",
        "wont-do",
        "not_planned",
    ] {
        assert!(!is_listed("task", status), "{status}");
    }
    for status in ["open", "in progress", "blocked", "not done", "incomplete"] {
        assert!(is_listed("task", status), "{status}");
    }
    assert!(is_listed("decision", "resolved"));
}
