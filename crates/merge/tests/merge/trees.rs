//! The conflict table, row by row.

use cairn_merge::Side;
use cairn_note::DERIVED_MARKER;
use insta::assert_snapshot;

use crate::notebook::{merge, merge_with, tree};

const FACT: &str = "m/2026-12-01-vpn-0123abcd.md";
const MOVED: &str = "n/2026-12-01-vpn-0123abcd.md";
const CONFIG: &str = ".cairn/config.toml";

type Files<'a> = &'a [(&'a str, &'a str)];

/// `DERIVED` in a text stands for the marker of a derived file.
fn check(base: Files, published: Files, local: Files) -> String {
    let [base, published, local] = [base, published, local].map(|files| {
        let mut tree = tree(files);
        for text in tree.values_mut() {
            *text = text.to_string().replace("DERIVED", DERIVED_MARKER).into();
        }
        tree
    });
    merge(&base, &published, &local).listing().replace(DERIVED_MARKER, "DERIVED")
}

#[test]
fn changes_to_different_files_combine() {
    assert_snapshot!(check(&[("a.md", "a"), ("b.md", "b")], &[("a.md", "A"), ("b.md", "b")], &[("a.md", "a"), ("c.md", "c")]), @r#"
    a.md: "A"
    c.md: "c"
    "#);
}

#[test]
fn a_same_line_edit_keeps_both_sides() {
    assert_snapshot!(check(&[("a.md", "port: 1")], &[("a.md", "port: 2")], &[("a.md", "port: 3")]), @r#"
    a-conflict-13a73827.md: "port: 2"
    a-conflict-deb49e39.md: "port: 3"
    a.md: "port: 2"
    TASK conflict: a (Edit of a.md: a-conflict-13a73827.md, a-conflict-deb49e39.md)
    "#);
}

#[test]
fn two_new_files_conflict() {
    assert_snapshot!(check(&[], &[("a.md", "p")], &[("a.md", "l")]), @r#"
    a-conflict-148de9c5.md: "p"
    a-conflict-acac86c0.md: "l"
    a.md: "p"
    TASK conflict: a (Edit of a.md: a-conflict-148de9c5.md, a-conflict-acac86c0.md)
    "#);
}

#[test]
fn symlinks_are_never_merged_as_text() {
    assert_snapshot!(check(&[("a", "-> x")], &[("a", "-> p")], &[("a", "-> l")]), @r#"
    a: "-> p"
    a-conflict-6e340b9c: "-> l"
    a-conflict-e3b0c442: "-> p"
    TASK conflict: a (Edit of a: a-conflict-e3b0c442, a-conflict-6e340b9c)
    "#);
}

#[test]
fn an_edit_outlives_a_deletion() {
    assert_snapshot!(check(&[("a.md", "a"), ("b.md", "b")], &[("a.md", "A")], &[("b.md", "B")]), @r#"
    a.md: "A"
    b.md: "B"
    TASK conflict: a (Delete of a.md: a.md)
    TASK conflict: b (Delete of b.md: b.md)
    "#);
}

#[test]
fn an_edit_follows_the_same_blob() {
    assert_snapshot!(check(&[("a.md", "a")], &[("b.md", "a")], &[("a.md", "A")]), @r#"b.md: "A""#);
    assert_snapshot!(check(&[("a.md", "a")], &[("a.md", "A")], &[("b.md", "a")]), @r#"b.md: "A""#);
}

#[test]
fn an_edit_follows_the_same_id() {
    assert_snapshot!(check(&[(FACT, "a\n")], &[(FACT, "a\np\n")], &[(MOVED, "a\nl\n")]), @r#"n/2026-12-01-vpn-0123abcd.md: "a\np\nl\n""#);
}

#[test]
fn an_edit_follows_a_recorded_move_though_a_new_file_took_its_place() {
    let (base, edited) = (tree(&[("a.md", "1\n")]), tree(&[("a.md", "1\n2\n")]));
    for left in [&[][..], &[("a.md", "new\n")]] {
        let with = |text| tree(&[left, &[("b.md", text)]].concat());
        let (moved, expected) = (with("one\n"), with("one\n2\n"));
        let by = |side| [(side, "a.md", "b.md")];
        assert_eq!(merge_with(&base, &moved, &edited, &by(Side::Published)).files, expected);
        assert_eq!(merge_with(&base, &edited, &moved, &by(Side::Local)).files, expected);
    }
}

#[test]
fn an_edit_follows_a_move_that_the_base_has_too() {
    let base = tree(&[("a.md", "1\n"), ("b.md", "one\n")]);
    let saved = tree(&[("a.md", "1\n2\n"), ("b.md", "one\n")]);
    let moves = [(Side::Published, "a.md", "b.md")];
    let merged = merge_with(&base, &tree(&[("b.md", "one\n")]), &saved, &moves);
    assert_eq!(merged.files, tree(&[("b.md", "one\n2\n")]));
}

#[test]
fn an_edit_follows_no_doubtful_move() {
    assert_snapshot!(check(&[("a.md", "1\n2\n3\n")], &[("b.md", "1\n2\n3\n4\n")], &[("a.md", "0\n1\n2\n3\n")]), @r#"
    a.md: "0\n1\n2\n3\n"
    b.md: "1\n2\n3\n4\n"
    TASK conflict: a (Delete of a.md: a.md)
    "#);
    assert_snapshot!(check(&[("a.md", "a")], &[("b.md", "a"), ("c.md", "a")], &[("a.md", "A")]), @r#"
    a.md: "A"
    b.md: "a"
    c.md: "a"
    TASK conflict: a (Delete of a.md: a.md)
    "#);
    assert_snapshot!(check(&[("a.md", "")], &[("b.md", "")], &[("a.md", "A")]), @r#"
    a.md: "A"
    b.md: ""
    TASK conflict: a (Delete of a.md: a.md)
    "#);
}

#[test]
fn two_moves_lose_nothing() {
    assert_snapshot!(check(&[("a.md", "a")], &[("p.md", "a")], &[("l.md", "a")]), @r#"
    l.md: "a"
    p.md: "a"
    "#);
    assert_snapshot!(check(&[(FACT, "a\n")], &[(MOVED, "a\np\n")], &[(MOVED, "a\nl\n")]), @r#"n/2026-12-01-vpn-0123abcd.md: "a\np\nl\n""#);
    assert_snapshot!(check(&[(FACT, "a\n")], &[(MOVED, "a\np\n")], &[("2026-12-01-vpn-0123abcd.md", "a\nl\n")]), @r#"n/2026-12-01-vpn-0123abcd.md: "a\np\nl\n""#);
}

#[test]
fn an_edit_to_a_superseded_note_is_reported() {
    assert_snapshot!(check(&[(FACT, "a")], &[(FACT, "a"), ("new.md", "---\nsupersedes: [2026-12-01-vpn-0123abcd]\n---\n")], &[(FACT, "A")]), @r#"
    m/2026-12-01-vpn-0123abcd.md: "A"
    new.md: "---\nsupersedes: [2026-12-01-vpn-0123abcd]\n---\n"
    TASK conflict: 2026-12-01-vpn-0123abcd (Delete of m/2026-12-01-vpn-0123abcd.md: m/2026-12-01-vpn-0123abcd.md)
    "#);
    assert_snapshot!(check(&[("a.md", "a")], &[("a.md", "A")], &[("a.md", "a"), ("no.md", "---\nretracts: a.md\n---\n")]), @r#"
    a.md: "A"
    no.md: "---\nretracts: a.md\n---\n"
    TASK conflict: a (Delete of a.md: a.md)
    "#);
}

#[test]
fn an_edit_to_a_superseded_page_is_reported_though_a_derived_file_has_taken_its_name() {
    let (base, edited) = (tree(&[("INDEX.md", "a")]), tree(&[("INDEX.md", "A")]));
    let successor = ("new.md", "---\nsupersedes: start\n---\n");
    let moved = tree(&[("INDEX.md", DERIVED_MARKER), ("start.md", "a"), successor]);

    let merged = merge_with(&base, &moved, &edited, &[(Side::Published, "INDEX.md", "start.md")]);

    assert!(merged.listing().contains("(Delete of start.md"), "{}", merged.listing());
}

#[test]
fn an_edit_that_the_successor_knew_is_not_reported() {
    assert_snapshot!(check(&[("a.md", "a")], &[("a.md", "A"), ("b.md", "---\nsupersedes: a\n---\n")], &[("a.md", "A")]), @r#"
    a.md: "A"
    b.md: "---\nsupersedes: a\n---\n"
    "#);
}

#[test]
fn derived_files_never_conflict() {
    assert_snapshot!(check(&[("INDEX.md", "DERIVED\na")], &[("INDEX.md", "DERIVED\np")], &[("INDEX.md", "DERIVED\nl")]), @r#"INDEX.md: "DERIVED\np""#);
    assert_snapshot!(check(&[("x/INDEX.md", "DERIVED\na"), ("a.md", "a")], &[("a.md", "a")], &[("x/INDEX.md", "DERIVED\nl"), ("a.md", "a")]), @r#"a.md: "a""#);
}

#[test]
fn a_page_beats_a_derived_file() {
    assert_snapshot!(check(&[], &[("INDEX.md", "DERIVED\np")], &[("INDEX.md", "mine")]), @r#"INDEX.md: "mine""#);
    assert_snapshot!(check(&[], &[("INDEX.md", "DERIVED\np")], &[("index.md", "mine")]), @r#"index.md: "mine""#);
    assert_snapshot!(check(&[], &[("index.md", "mine")], &[("INDEX.md", "DERIVED\nl")]), @r#"index.md: "mine""#);
}

#[test]
fn the_published_config_wins_without_a_task() {
    assert_snapshot!(check(&[], &[(CONFIG, "a = 1")], &[(CONFIG, "a = 2")]), @r#".cairn/config.toml: "a = 1""#);
    assert_snapshot!(check(&[(CONFIG, "a = 1\n")], &[(CONFIG, "b = 1\na = 1\n")], &[(CONFIG, "a = 1\nb = 2\n")]), @r#".cairn/config.toml: "b = 1\na = 1\n""#);
    assert_snapshot!(check(&[(CONFIG, "a = 1\n")], &[(CONFIG, "b = 1\na = 1\n")], &[(CONFIG, "a = 2\n")]), @r#".cairn/config.toml: "b = 1\na = 2\n""#);
}

#[test]
fn unrelated_histories_keep_both_lists_of_rules() {
    assert_snapshot!(check(&[], &[(".gitattributes", "p\nboth\n")], &[(".gitattributes", "both\nl\n")]), @r#".gitattributes: "p\nboth\nl\n""#);
}

#[test]
fn names_that_differ_by_case_or_normalisation_conflict() {
    assert_snapshot!(check(&[], &[("plan.md", "p")], &[("Plan.md", "l")]), @r#"
    plan-conflict-148de9c5.md: "p"
    plan-conflict-acac86c0.md: "l"
    plan.md: "p"
    TASK conflict: plan (Edit of plan.md: plan-conflict-148de9c5.md, plan-conflict-acac86c0.md)
    "#);
    assert_snapshot!(check(&[], &[("café.md", "same")], &[("cafe\u{301}.md", "same")]), @r#"café.md: "same""#);
}

#[test]
fn folders_that_differ_by_case_or_normalisation_become_the_published_one() {
    assert_snapshot!(check(&[], &[("Work/a.md", "a"), ("Work/Café/c.md", "c")], &[("work/b.md", "b"), ("work/cafe\u{301}/d.md", "d"), ("work/x/e.md", "e")]), @r#"
    Work/Café/c.md: "c"
    Work/Café/d.md: "d"
    Work/a.md: "a"
    Work/b.md: "b"
    Work/x/e.md: "e"
    "#);
    assert_snapshot!(check(&[], &[("Work/a.md", "p")], &[("work/a.md", "l"), ("work/b.md", "b")]), @r#"
    Work/a-conflict-148de9c5.md: "p"
    Work/a-conflict-acac86c0.md: "l"
    Work/a.md: "p"
    Work/b.md: "b"
    TASK conflict: a (Edit of Work/a.md: Work/a-conflict-148de9c5.md, Work/a-conflict-acac86c0.md)
    "#);
}

#[test]
fn a_folder_renamed_by_case_takes_edits_and_new_files_along() {
    assert_snapshot!(check(&[("Work/a.md", "a")], &[("work/a.md", "a")], &[("Work/a.md", "A"), ("Work/b.md", "b")]), @r#"
    work/a.md: "A"
    work/b.md: "b"
    "#);
    assert_snapshot!(check(&[("Work/a.md", "a")], &[("Work/a.md", "A")], &[("work/a.md", "a")]), @r#"work/a.md: "A""#);
}

#[test]
fn a_file_and_a_folder_that_differ_by_case_collide() {
    assert_snapshot!(check(&[], &[("X/a.md", "a")], &[("x", "l")]), @r#"
    X-conflict-acac86c0: "l"
    X/a.md: "a"
    TASK conflict: X-conflict-acac86c0 (Delete of X-conflict-acac86c0: X-conflict-acac86c0)
    "#);
    assert!(check(&[], &[("X", "p")], &[("x/a.md", "a")]).contains("TASK conflict: X (Edit of X"));
}

#[test]
fn names_that_one_side_had_together_are_left_alone() {
    assert_snapshot!(check(&[("plan.md", "a")], &[("plan.md", "A")], &[("plan.md", "a"), ("Plan.md", "l")]), @r#"
    Plan.md: "l"
    plan.md: "A"
    "#);
}

#[test]
fn a_local_folder_makes_way_for_a_file() {
    assert_snapshot!(check(&[], &[("x", "p")], &[("x/a.md", "a"), ("x/y/b.md", "b")]), @r#"
    x: "p"
    x-conflict-148de9c5: "p"
    x-conflict-54b04a5f/a.md: "a"
    x-conflict-54b04a5f/y/b.md: "b"
    TASK conflict: x (Edit of x: x-conflict-148de9c5)
    "#);
}

#[test]
fn a_local_file_makes_way_for_a_folder() {
    assert_snapshot!(check(&[], &[("x/a.md", "a")], &[("x", "l")]), @r#"
    x-conflict-acac86c0: "l"
    x/a.md: "a"
    TASK conflict: x-conflict-acac86c0 (Delete of x-conflict-acac86c0: x-conflict-acac86c0)
    "#);
}

#[test]
fn a_file_may_replace_a_folder() {
    assert_snapshot!(check(&[("x/a.md", "a")], &[("x/a.md", "a"), ("b.md", "b")], &[("x", "l")]), @r#"
    b.md: "b"
    x: "l"
    "#);
}

#[test]
fn a_note_that_outlived_its_deletion_in_two_places_is_one_note_but_two_new_ones_stay_two() {
    let task =
        format!("---\nconflict: delete\nconflict_path: {MOVED}\nconflict_sides: [{MOVED}]\n---\n");
    let revived = check(&[], &[(FACT, "VPN")], &[(MOVED, "VPN"), ("task.md", &task)]);
    assert!(
        revived.contains(&format!("{FACT}: ")) && !revived.contains(&format!("{MOVED}: ")),
        "{revived}"
    );
    assert_eq!(check(&[], &[(FACT, "VPN")], &[(MOVED, "VPN")]).lines().count(), 2);
}
