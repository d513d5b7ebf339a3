//! Telling code that has changed from code that has yet to arrive.

use cairn_evidence::Evidence::{Changed, Gone, Holds, Unknown, Unmerged};
use cairn_note::Meta;

use crate::code::{Code, OPEN, POOL, TEN};

const TWENTY: &str = "The pool has at most 20 connections";

fn pool_of(size: &str) -> String {
    POOL.replace("(10)", &format!("({size})"))
}

/// A note on the branch `feature`, with `main` checked out again.
fn on_a_branch(code: &Code) -> Meta {
    let note = code
        .git(&["switch", "--quiet", "-c", "feature"])
        .commit("src/db.rs", &pool_of("20"))
        .cite(TWENTY, OPEN);
    code.git(&["switch", "--quiet", "main"]).commit("README", "Main goes on");
    note
}

#[test]
fn a_branch_arrives_by_merge_squash_or_rebase_and_can_then_change() {
    for way in [
        &["merge", "--no-edit", "feature"][..],
        &["merge", "--squash", "feature"],
        &["cherry-pick", "feature"],
    ] {
        let code = Code::new();
        let note = on_a_branch(&code);
        assert_eq!(code.evidence(&note), Unmerged);

        assert_eq!(code.git(way).commit("README", "Merged").evidence(&note), Holds, "{way:?}");
        assert_eq!(code.commit("src/db.rs", &pool_of("30")).evidence(&note), Changed, "{way:?}");
        assert_eq!(code.commit("src/db.rs", POOL).evidence(&note), Changed, "{way:?}");
    }
}

#[test]
fn a_clone_that_never_had_the_branch_gives_the_same_answers() {
    let code = Code::new();
    let (note, clone) = (on_a_branch(&code), code.clone_main(&[]));

    assert_eq!(clone.evidence(&note), Unmerged);
    assert_eq!(clone.commit("src/db.rs", &pool_of("20")).evidence(&note), Holds);
    assert_eq!(clone.commit("src/db.rs", &pool_of("30")).evidence(&note), Changed);
}

#[test]
fn another_change_to_the_same_line_is_no_arrival() {
    let code = Code::new();
    let note = on_a_branch(&code);

    assert_eq!(code.commit("src/db.rs", &pool_of("15")).evidence(&note), Unmerged);
    assert_eq!(code.clone_main(&[]).evidence(&note), Unmerged);
}

#[test]
fn a_line_that_was_changed_again_before_its_squash_is_not_awaited_for_ever() {
    let code = Code::new();
    let note = on_a_branch(&code);
    code.git(&["switch", "--quiet", "feature"])
        .commit("src/db.rs", &pool_of("25"))
        .git(&["switch", "--quiet", "main"]);
    assert_eq!(code.evidence(&note), Unmerged);

    assert_eq!(
        code.git(&["merge", "--squash", "feature"]).commit("README", "Merged").evidence(&note),
        Changed
    );
}

#[test]
fn what_main_does_to_the_other_cited_lines_neither_brings_a_branch_nor_holds_it_back() {
    for is_committed in [true, false] {
        let code = Code::new();
        code.git(&["switch", "--quiet", "-c", "feature"]).save("src/db.rs", pool_of("20"));
        let early = code.cite(TWENTY, OPEN);
        let late = code.commit("README", "With the pool").cite(TWENTY, OPEN);
        let note = if is_committed { late } else { early };

        code.git(&["switch", "--quiet", "main"])
            .commit("src/db.rs", &POOL.replace("opening the database", "starting"));

        assert_eq!(code.evidence(&note), Unmerged);
        assert_eq!(code.clone_main(&[]).evidence(&note), Unmerged);
        assert_eq!(code.git(&["cherry-pick", "feature"]).evidence(&note), Holds);
    }
}

#[test]
fn a_branch_arrives_in_a_file_that_main_has_renamed() {
    let code = Code::new();
    let note = on_a_branch(&code);

    assert_eq!(
        code.git(&["mv", "src/db.rs", "src/pool.rs"]).commit("README", "Renamed").evidence(&note),
        Unmerged
    );
    assert_eq!(code.git(&["cherry-pick", "feature"]).evidence(&note), Holds);
    assert_eq!(code.commit("src/pool.rs", &pool_of("30")).evidence(&note), Changed);
}

#[test]
fn a_file_that_a_sparse_checkout_leaves_out_is_not_gone() {
    let code = Code::new();
    let note = code.commit("docs/guide.md", "Read me").cite(TEN, OPEN);

    assert_eq!(code.git(&["sparse-checkout", "set", "docs"]).evidence(&note), Holds);
}

#[test]
fn a_branch_that_a_review_changed_has_arrived_all_the_same() {
    let (code, added) = (
        Code::new(),
        "fn ping(pool: &Pool) {\n    let one = pool.take();\n    one.send(\"select 1\");\n    one.wait(seconds(2));\n}\n",
    );
    code.git(&["switch", "--quiet", "-c", "feature"]).commit("src/ping.rs", added);
    let note = code.cite("A ping waits 2 seconds", "src/ping.rs:1-5");

    code.git(&["switch", "--quiet", "main"]).commit("src/ping.rs", &added.replace("(2)", "(3)"));

    assert_eq!(code.evidence(&note), Changed);
}

#[test]
fn lines_that_a_branch_only_cites_belong_to_every_branch() {
    let code = Code::new();
    let note = code
        .git(&["switch", "--quiet", "-c", "feature"])
        .commit("other.rs", "fn other() {}")
        .cite(TEN, OPEN);

    assert_eq!(code.git(&["switch", "--quiet", "main"]).evidence(&note), Holds);
    assert_eq!(code.commit("src/db.rs", &pool_of("30")).evidence(&note), Changed);
    assert_eq!(code.clone_main(&[]).evidence(&note), Changed);
}

#[test]
fn an_old_release_lacks_later_lines_but_has_those_that_were_only_renamed() {
    let code = Code::new();
    code.git(&["tag", "v1"])
        .git(&["mv", "src/db.rs", "src/pool.rs"])
        .commit("new.rs", "fn new() {}");
    let notes =
        [code.cite(TEN, "src/pool.rs:6-13"), code.cite("There is a new function", "new.rs")];

    code.git(&["switch", "--quiet", "--detach", "v1"]);

    assert_eq!(notes.map(|note| code.evidence(&note)), [Holds, Unmerged]);
}

#[test]
fn lines_that_are_not_committed_yet_hold_only_where_they_are() {
    let code = Code::new();
    let note = code.save("src/db.rs", pool_of("20")).cite(TWENTY, OPEN);

    assert_eq!(code.evidence(&note), Holds);
    assert_eq!(code.clone_main(&[]).evidence(&note), Unmerged);
    assert_eq!(code.save("src/db.rs", pool_of("25")).evidence(&note), Changed);
    assert_eq!(
        code.commit("src/db.rs", &pool_of("20")).commit("src/db.rs", "").evidence(&note),
        Gone
    );
}

#[test]
fn a_shallow_clone_and_another_repository_cannot_tell() {
    let code = Code::new();
    let note = code.cite(TEN, OPEN);
    code.commit("src/db.rs", &pool_of("20"));
    let other = Code::new();
    other.git(&["commit", "--quiet", "--amend", "--message", "Another project"]);
    other.git(&["reflog", "expire", "--expire=now", "--all"]).git(&[
        "gc",
        "--quiet",
        "--prune=now",
    ]);

    assert_eq!(code.clone_main(&["--depth=1"]).evidence(&note), Unknown);
    assert_eq!(other.evidence(&note), Unknown);
}

#[test]
fn any_kind_of_repository_can_be_judged() {
    let partial = Code::new();
    partial.git(&["config", "uploadpack.allowFilter", "true"]);
    let kinds = [
        partial.clone_main(&["--filter=blob:none"]),
        Code::made_by(&["--object-format=sha256"]),
        Code::made_by(&["--ref-format=reftable"]),
    ];
    for (kind, code) in kinds.iter().enumerate() {
        let note = on_a_branch(code);

        assert_eq!(code.evidence(&note), Unmerged, "{kind}");
        assert_eq!(
            code.git(&["merge", "--no-edit", "feature"]).commit("src/db.rs", POOL).evidence(&note),
            Changed,
            "{kind}"
        );
    }
}

#[test]
fn a_change_puts_in_doubt_only_what_held_before_it() {
    let code = Code::new();
    let notes = [
        code.cite(TEN, OPEN),
        code.cite("It is tried 3 times", "src/db.rs:3"),
        code.cite("Closing drains", "src/db.rs:15-17"),
    ];
    let before = POOL.replace("= 3", "= 4");
    code.git(&["mv", "src/db.rs", "src/pool.rs"]).commit("src/pool.rs", &before);

    code.git(&["switch", "--quiet", "-c", "feature"])
        .commit("src/pool.rs", &before.replace("10", "20"));

    assert_eq!(notes.map(|note| code.doubts_since("main", &note)), [vec![Changed], vec![], vec![]]);
}

#[test]
fn a_change_is_judged_in_a_shallow_clone_too() {
    let code = Code::new();
    let note = code.cite(TEN, OPEN);
    code.commit("README", "One").git(&["branch", "release"]).commit("src/db.rs", &pool_of("20"));

    assert_eq!(code.clone_main(&["--depth=1"]).doubts_since("origin/release", &note), [Changed]);
}
