//! Saves from a stale editor buffer.

use cairn_merge::{Rival, Side, keep_both, only_takes_back, undoes};
use insta::assert_snapshot;

use crate::notebook::origin;

fn check(before: &str, after: &str, saved: &str) -> bool {
    let [before, after, saved] = [before, after, saved].map(str::as_bytes);
    undoes(before, after, saved) && !only_takes_back(before, after, saved)
}

#[test]
fn a_save_without_the_change_but_with_another_is_stale() {
    assert!(check("a\nb\n", "a\nb\nnew\n", "A\nb\n"));
    assert!(check("a\nb\n", "a\nB\n", "A\r\nb\r\n"));
    assert!(check("a\nb\n", "a\n", "A\nb\n"));
    assert!(check("is: draft\nb\n", "is: review\nb\nnew\n", "is: final\nb\n"));
    assert!(check("log\n", "log\n- item 1\n", "log\n- item 2\n"));
}

#[test]
fn a_plain_undo_is_meant() {
    assert!(!check("a\n", "a\nnew\n", "a\n"));
    assert!(!check("a\n", "a\nnew\n", "\u{feff}a"));
    assert!(!check("a\n", "a\n\nnew\n", "a\n\n"));
    assert!(!check("a\nb\n", "b\nnew\n", "a\nb\n"));
}

#[test]
fn taking_back_some_of_several_changes_is_meant_but_not_along_with_anything_else() {
    let (first, now) = (b"a\nb\n", b"a\nb\nx\ny\nz\n");
    assert!(only_takes_back(first, now, b"a\nb\ny\n"));
    assert!(!only_takes_back(first, now, b"a\ny\n"));
    assert!(!only_takes_back(first, now, b"b\na\n"));
}

#[test]
fn a_save_that_shows_any_of_the_change_is_not_stale() {
    assert!(!check("a\n", "a\nx\ny\n", "A\nx\n"));
    assert!(!check("a\nport: 1\n", "a\nport: 2\n", "A\nport: 3\n"));
    assert!(!check("a\n", "a\n- call Ana\n", "a\n- call Ana today\n"));
    assert!(!check("a\n", "a\n- [ ] call\n", "a\n- [x] call\n"));
    assert!(!check("a\n", "a\n", "A\n"));
}

#[test]
fn the_displaced_text_gets_a_sibling_and_a_task() {
    let kept = Rival { bytes: b"saved\n", origin: origin(Side::Local) };
    let displaced = Rival { bytes: b"replaced\n", origin: origin(Side::Published) };
    let files = keep_both("plan.md".into(), kept, displaced);
    let listing = files.iter().map(|(path, text)| format!("{path}:\n{}", bstr::BStr::new(text)));
    assert_snapshot!(listing.collect::<String>(), @r#"
    plan-conflict-2f0bc36d.md:
    saved
    plan-conflict-e2208f01.md:
    replaced
    tasks/2026-12/2026-12-24-conflict-plan-f17ebac5.md:
    ---
    kind: task
    title: "conflict: plan"
    created: 2026-12-24T09:00:00Z
    author: Cairn
    status: open
    conflict: edit
    conflict_path: plan.md
    conflict_sides: [plan-conflict-2f0bc36d.md, plan-conflict-e2208f01.md]
    conflict_choice: pending
    ---
    [plan.md](../../plan.md) was saved from an editor that had not seen a recent change. It holds the first of these versions:

    - [plan-conflict-2f0bc36d.md](../../plan-conflict-2f0bc36d.md), by Bo
    - [plan-conflict-e2208f01.md](../../plan-conflict-e2208f01.md), by Ana

    `cairn conflicts` shows this conflict's ID. Choose a version with `cairn resolve ID --keep SIDE`, where SIDE is its path, or give a text of your own with `cairn resolve ID --file FILE`.
    "#);
}

#[test]
fn lines_that_an_earlier_save_brought_are_not_merged_again_from_too_old_a_base() {
    let [base, saved, head] =
        ["Log\n\n", "Log\n\n- one\n- two\n- three\n", "Log\n\n- one\n- agent\n- two\n- later\n"]
            .map(str::as_bytes);

    let base = cairn_merge::with_merged_lines(base, saved, head);

    let merged = cairn_merge::merge_file("log.md".into(), &base, head, saved).unwrap();
    assert_eq!(merged, b"Log\n\n- one\n- agent\n- two\n- later\n- three\n");
}
