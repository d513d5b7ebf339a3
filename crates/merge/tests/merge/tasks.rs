//! What a conflict's task says, where it goes, and how two machines agree on it.

use bstr::{BStr, BString, ByteSlice};
use cairn_note::limits::{FOLDER_ENTRIES, TITLE_CHARS};
use cairn_note::{Target, sibling};
use insta::assert_snapshot;

use crate::notebook::{Merged, Tree, merge, tree};

const PLAN: &str = "Q3 (draft)/plan.md";

/// Base, published and local: `others`, and a file at `path` whose one line both sides changed.
fn rivals(path: impl Into<BString> + Copy, others: &Tree) -> [Tree; 3] {
    ["port: 1\n", "port: 2\n", "port: 3\n"].map(|text| {
        let mut files = others.clone();
        files.insert(path.into(), text.into());
        files
    })
}

fn conflict(path: impl Into<BString> + Copy, others: &Tree) -> Merged {
    let [base, published, local] = rivals(path, others);
    merge(&base, &published, &local)
}

/// The texts of the files that the task links to.
fn linked(merged: &Merged) -> Vec<&BString> {
    let task = &merged.tasks[0];
    let links = merged.task(task).meta.links.into_iter().map(|link| match link {
        Target::Relative(link) => Target::resolve_relative(task, &link).expect("a path"),
        Target::Wiki { name, .. } => panic!("[[{name}]] does not work on a forge"),
    });
    links.map(|path| &merged.files[BStr::new(path.as_str())]).collect()
}

#[test]
fn a_task_names_each_side_and_the_way_out() {
    let merged = conflict(PLAN, &Tree::new());
    let task = &merged.tasks[0];
    assert_snapshot!(format!("{task}\n{}", merged.files[BStr::new(task.as_str())]), @r#"
    tasks/2026-12/2026-12-25-conflict-plan-203df6ce.md
    ---
    kind: task
    title: "conflict: plan"
    created: 2026-12-25T09:00:00Z
    author: Cairn
    status: open
    conflict: edit
    conflict_path: Q3 (draft)/plan.md
    conflict_sides: [Q3 (draft)/plan-conflict-cbb70da2.md, Q3 (draft)/plan-conflict-5a29d0af.md]
    conflict_choice: pending
    ---
    Two changes to [Q3 (draft)/plan.md](../../Q3%20%28draft%29/plan.md) could not be merged. It holds the first of these versions:

    - [Q3 (draft)/plan-conflict-cbb70da2.md](../../Q3%20%28draft%29/plan-conflict-cbb70da2.md), by Ana
    - [Q3 (draft)/plan-conflict-5a29d0af.md](../../Q3%20%28draft%29/plan-conflict-5a29d0af.md), by Bo

    `cairn conflicts` shows this conflict's ID. Choose a version with `cairn resolve ID --keep SIDE`, where SIDE is its path, or give a text of your own with `cairn resolve ID --file FILE`.
    "#);
    assert_eq!(linked(&merged), ["port: 2\n", "port: 2\n", "port: 3\n"]);
}

#[test]
fn a_task_tells_who_edited_and_who_removed() {
    let (base, edited) = (tree(&[(PLAN, "1")]), tree(&[(PLAN, "2")]));
    let superseded = tree(&[(PLAN, "1"), ("new.md", "---\nsupersedes: plan\n---\n")]);
    for published in [Tree::new(), superseded] {
        let merged = merge(&base, &published, &edited);
        let task = merged.task(&merged.tasks[0]).body;
        assert_eq!(cairn_merge::author_in_task(&task, PLAN).as_deref(), Some("Bo"));
        assert_eq!(cairn_merge::remover_in_task(&task).as_deref(), Some("Ana"));
    }
}

#[test]
fn links_hold_when_the_month_is_full() {
    let full = (0..FOLDER_ENTRIES).map(|n| (format!("tasks/2026-12/{n}.md").into(), "".into()));
    let merged = conflict(PLAN, &full.collect());
    assert_eq!(merged.tasks[0].folder(), "tasks/2026-12/25");
    assert_eq!(linked(&merged), ["port: 2\n", "port: 2\n", "port: 3\n"]);
}

#[test]
fn a_file_named_tasks_is_left_alone() {
    let merged = conflict(PLAN, &tree(&[("tasks", "a script")]));
    assert_eq!(merged.tasks[0].folder(), "conflicts-1/tasks/2026-12");
    assert_eq!(linked(&merged), ["port: 2\n", "port: 2\n", "port: 3\n"]);
}

#[test]
fn an_edited_sibling_is_not_overwritten() {
    let taken = BString::from(sibling::name(PLAN.as_bytes(), b"port: 3\n"));
    let merged = conflict(PLAN, &Tree::from([(taken.clone(), "edited".into())]));
    assert_eq!(merged.files[&taken], "edited");
    assert_eq!(linked(&merged), ["port: 2\n", "port: 2\n", "port: 3\n"]);
}

#[test]
fn a_long_title_is_cut() {
    let note = |body| tree(&[("a.md", &format!("# {}\n{body}", "語".repeat(TITLE_CHARS)))]);
    let merged = merge(&note("1"), &note("2"), &note("3"));
    assert_eq!(merged.task(&merged.tasks[0]).meta.title.chars().count(), TITLE_CHARS);
}

#[test]
fn a_path_that_is_not_utf8_keeps_both_sides() {
    let merged = conflict(b"caf\xE9.md".as_slice(), &Tree::new());
    assert_snapshot!(merged.listing(), @r#"
    caf�-conflict-5a29d0af.md: "port: 3\n"
    caf�-conflict-cbb70da2.md: "port: 2\n"
    caf�.md: "port: 2\n"
    TASK conflict: caf�.md (no record)
    "#);
    assert!(merged.task(&merged.tasks[0]).body.contains("(../../caf%E9.md)"));
}

#[test]
fn two_machines_that_handle_one_conflict_alike_agree() {
    let [base, ..] = rivals(PLAN, &Tree::new());
    let filed = conflict(PLAN, &Tree::new());
    let task = BString::from(filed.tasks[0].as_str());
    let mut resolved = tree(&[(PLAN, "port: 2\n")]);
    let closed = filed.files[&task].replace("status: open", "status: done");
    resolved.insert(task.clone(), closed.replace("choice: pending", "choice: side 1").into());
    let mut annotated = resolved.clone();
    annotated.get_mut(&task).unwrap().extend(b"Ana agreed.\n");
    let deleted = tree(&[(PLAN, "port: 2\n")]);

    for (base, first, second, expected) in [
        (&base, &filed.files, &filed.files, &filed.files),
        (&base, &filed.files, &resolved, &resolved),
        (&base, &resolved, &annotated, &annotated),
        (&filed.files, &resolved, &resolved, &resolved),
        (&filed.files, &resolved, &deleted, &resolved),
    ] {
        let expected = Merged { files: expected.clone(), tasks: Vec::new() };
        assert_eq!(merge(base, first, second), expected);
        assert_eq!(merge(base, second, first), expected);
    }
}
