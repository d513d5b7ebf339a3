//! When the conflict in a task is open, and where its files are.

use std::sync::Arc;

use cairn_catalog::{Catalog, Entry};

use crate::fixture::{atomic, entry, of, path};

const SIDES: [&str; 2] = ["d/p-conflict-0123abcd.md", "d/p-conflict-4567abcd.md"];

fn edit_task(number: u8, more: &str) -> Arc<Entry> {
    let record = format!("conflict: edit\nconflict_path: d/p.md\nconflict_sides: {SIDES:?}");
    atomic("task", number.into(), &format!("Choose {number}"), &format!("{record}\n{more}"))
}

fn delete_task(file: &str, more: &str) -> Arc<Entry> {
    let record = format!("conflict: delete\nconflict_path: {file}\nconflict_sides: [{file}]");
    atomic("task", 1, "Choose", &format!("{record}\n{more}"))
}

fn with(task: &Arc<Entry>, files: &[&str]) -> Catalog {
    let mut catalog = of(&[task]);
    files.iter().for_each(|file| catalog.insert(entry(file, "")));
    catalog
}

#[test]
fn only_a_choice_closes_a_conflict_whose_sides_are_there() {
    for (more, is_open) in [
        ("conflict_choice: pending\nstatus: done", [true, true]),
        ("conflict_choice: side 1\nstatus: open", [false, false]),
        // As release 0.1.0 wrote them: it removed the siblings of what it resolved.
        ("status: open", [true, true]),
        ("status: done", [true, false]),
    ] {
        for (task, is_open) in [edit_task(1, more), delete_task("d/p.md", more)].iter().zip(is_open)
        {
            let catalog = with(task, &["d/p.md", SIDES[0], SIDES[1]]);
            assert_eq!(catalog.conflicts().len(), usize::from(is_open), "{more}");
            assert_eq!(catalog.is_contested(&path("d/p.md")), is_open, "{more}");
        }
    }
}

#[test]
fn a_task_that_is_done_and_has_no_siblings_of_its_own_stays_closed() {
    for more in ["conflict_choice: pending\nstatus: done", "status: done"] {
        assert_eq!(with(&edit_task(1, more), &["d/p.md"]).conflicts(), []);
    }
    let mut catalog = with(&edit_task(1, "status: done"), &["d/p.md", SIDES[0], SIDES[1]]);
    let again = edit_task(2, "conflict_choice: pending");
    catalog.insert(again.clone());
    let tasks: Vec<_> =
        catalog.conflicts().into_iter().filter_map(|conflict| conflict.task).collect();
    assert_eq!(tasks, std::slice::from_ref(&again.path));
}

#[test]
fn a_conflict_goes_with_its_folder() {
    let sides = SIDES.map(|side| side.replace("d/", "e/"));
    let catalog = with(&edit_task(1, "status: done"), &["e/p.md", "f/p.md", &sides[0], &sides[1]]);
    let [conflict] = &catalog.conflicts()[..] else { panic!("{:?}", catalog.conflicts()) };
    assert_eq!(conflict.path, path("e/p.md"));
    assert_eq!(conflict.sides, sides.map(|side| path(&side)));
    assert!(catalog.is_contested(&path("e/p.md")) && !catalog.is_contested(&path("f/p.md")));
}

#[test]
fn a_conflict_goes_with_its_atomic_note() {
    let moved = "e/2026-12-01-port-0123abcd.md";
    let catalog = with(&delete_task("d/2026-12-01-port-0123abcd.md", ""), &[moved]);
    assert_eq!(catalog.conflicts()[0].sides, [path(moved)]);
    assert!(catalog.is_contested(&path(moved)));
}
