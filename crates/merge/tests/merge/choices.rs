//! Two machines that resolve at once.

use bstr::{BStr, BString, ByteSlice};
use cairn_merge::{Side, merge_file};
use cairn_note::{ConflictChoice, ConflictKind, ConflictRecord, NotePath};

use crate::notebook::{Merged, Tree, merge, merge_with, tree};

fn page(text: &str) -> Tree {
    tree(&[("p.md", text)])
}

fn filed(versions: [&str; 3]) -> Merged {
    let [base, published, local] = versions.map(page);
    merge(&base, &published, &local)
}

fn record(merged: &Merged, task: &NotePath) -> ConflictRecord {
    merged.task(task).meta.conflict.expect("a record")
}

fn sides(merged: &Merged, task: &NotePath) -> Vec<String> {
    let sides = record(merged, task).sides;
    sides.iter().map(|side| merged.files[BStr::new(side.as_str())].to_string()).collect()
}

/// The files once the conflict of `task` is resolved by keeping a side, or with `None` by deleting.
fn resolved(filed: &Merged, task: &NotePath, side: Option<usize>) -> Tree {
    let (mut files, texts) = (filed.files.clone(), sides(filed, task));
    let choice = Some(side.map_or(ConflictChoice::Deleted, ConflictChoice::Side));
    let record = ConflictRecord { choice, ..record(filed, task) };
    let now = files.remove(BStr::new("p.md")).expect("the page");
    files.retain(|path, _| !record.sides.iter().any(|side| path == side.as_str()));
    if let Some(side) = side {
        let kept = merge_file("p.md".into(), texts[0].as_bytes(), &now, texts[side].as_bytes());
        files.insert("p.md".into(), kept.expect("no clash").into());
    }
    let text = files.get_mut(BStr::new(task.as_str())).expect("the task");
    *text = record.write_into(&text.to_string()).expect("a header").into();
    files
}

fn both_resolve(filed: &Merged, choices: [Option<usize>; 2]) -> Merged {
    let [published, local] = choices.map(|side| resolved(filed, &filed.tasks[0], side));
    merge(&filed.files, &published, &local)
}

const CLASHES: &[[&str; 3]] = &[
    ["a\nMon\nz\n", "a\nFri\nz\n", "a\nTue\nz\n"],
    ["a\nMon\nz\n", "a\nz\n", "a\nTue\nz\n"],
    ["a\nMon\nz\n", "a\nFri\nz\n", "a\nz\n"],
    ["Mon", "Fri", "Tue"],
    ["---\nday: Mon\n---\n", "---\nday: Fri\n---\n", "---\nday: Tue\n---\n"],
    ["---\ntags: [a, b]\n---\n", "---\ntags: [a, c]\n---\n", "---\ntags: [a, d]\n---\n"],
    ["\0Mon", "\0Fri", "\0Tue"],
];

#[test]
fn opposite_choices_are_a_new_conflict_and_equal_ones_are_none() {
    for &versions in CLASHES {
        let filed = filed(versions);
        for [first, second] in [[0, 1], [1, 0]] {
            let merged = both_resolve(&filed, [Some(first), Some(second)]);
            let [task] = &merged.tasks[..] else { panic!("{versions:?}: {}", merged.listing()) };
            assert_eq!(sides(&merged, task), [versions[1 + first], versions[1 + second]]);
            assert!(record(&merged, &filed.tasks[0]).is_chosen());

            let alike = both_resolve(&filed, [Some(first); 2]);
            assert_eq!(alike.files, resolved(&filed, &filed.tasks[0], Some(first)));
        }
    }
}

#[test]
fn what_came_with_an_opposite_choice_is_merged() {
    let filed = filed(["- day: Mon\n", "- day: Fri\n", "- day: Tue\n"]);
    let [mut published, mut local] =
        [0, 1].map(|side| resolved(&filed, &filed.tasks[0], Some(side)));
    published.extend(page("- day: Fri\n- ana\n"));
    local.extend(page("- day: Tue\n- bo\n"));
    let merged = merge(&filed.files, &published, &local);
    let expected = ["Fri", "Tue"].map(|day| format!("- day: {day}\n- ana\n- bo\n"));
    assert_eq!(sides(&merged, &merged.tasks[0]), expected);
}

#[test]
fn keeping_against_deleting_is_a_new_conflict() {
    let deleted = merge(&page("Mon\n"), &page("Fri\n"), &Tree::new());
    for filed in [filed(CLASHES[0]), deleted] {
        for choices in [[Some(0), None], [None, Some(0)]] {
            let merged = both_resolve(&filed, choices);
            assert_eq!(record(&merged, &merged.tasks[0]).kind, ConflictKind::Delete);
            assert!(merged.files[BStr::new("p.md")].contains_str("Fri"));
        }
        assert_eq!(both_resolve(&filed, [None, None]).tasks, []);
    }
}

#[test]
fn machines_that_each_filed_the_conflict_and_chose_differently_get_one_new_task() {
    let filed = filed(CLASHES[0]);
    let [published, local] = [0, 1].map(|side| resolved(&filed, &filed.tasks[0], Some(side)));
    let merged = merge(&page(CLASHES[0][0]), &published, &local);
    let [task] = &merged.tasks[..] else { panic!("{}", merged.listing()) };
    assert_eq!(sides(&merged, task), CLASHES[0][1..]);
}

#[test]
fn a_line_that_two_conflicts_put_back_is_there_once() {
    let mut both = filed(["top\nMon\n", "top\n", "top\nTue\n"]);
    let other = filed(["Top\nMon\n", "Top\n", "Top\nTue\n"]);
    both.files.extend(other.files);
    let [mut published, mut local] =
        [&both.tasks[0], &other.tasks[0]].map(|task| resolved(&both, task, Some(1)));
    published.extend(page("Top\na1\nTue\na2\n"));
    local.extend(page("Top\nb1\nTue\nb2\n"));
    let merged = merge(&both.files, &published, &local);
    assert_eq!(merged.files[BStr::new("p.md")], "Top\na1\nb1\nTue\na2\nb2\n");
    assert_eq!(merged.tasks, []);
}

#[test]
fn a_choice_follows_a_file_that_was_moved_with_its_siblings() {
    let filed = filed(CLASHES[0]);
    let is_moving = |path: &BString| path.starts_with(b"p");
    let moving = filed.files.keys().filter(|path| is_moving(path));
    let names: Vec<_> = moving.map(|path| (path.to_string(), format!("d/{path}"))).collect();
    let moves: Vec<_> = names.iter().map(|(from, to)| (Side::Published, &**from, &**to)).collect();
    let moved = |files: &Tree| -> Tree {
        let place = |path: &BString| {
            if is_moving(path) { format!("d/{path}").into() } else { path.clone() }
        };
        files.iter().map(|(path, text)| (place(path), text.clone())).collect()
    };
    let local = resolved(&filed, &filed.tasks[0], Some(1));
    assert_eq!(merge_with(&filed.files, &moved(&filed.files), &local, &moves).files, moved(&local));
}
