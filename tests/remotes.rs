//! Remotes that are offline, empty, protected, choosy or rewritten.

use serde_json::json;

use crate::team::{Receipt, Team, eventually, text, warning};

const PROTECT_MAIN: &str =
    r#"[ "$ref" != refs/heads/main ] || { echo "main takes pull requests only" >&2; exit 1; }"#;

#[test]
fn offline_writes_are_kept_explained_and_published_on_return() {
    let team = Team::new();
    let daemon = team.a.serve_and_sync();

    let added = team.remote.offline(|| {
        let added = daemon.add("Written on a train");
        daemon.post("/v1/sync", json!({})).error(503, "offline");
        let status = daemon.status();
        assert!(status["unpublished"] != 0 && warning(&status, "offline").is_some(), "{status}");
        assert!(!added.published && team.a.has_committed(&added.path));
        added
    });

    eventually("the note is published unasked", || team.remote.has(&added.path));
    eventually("the warning is gone", || team.a.warning("offline").is_none());
}

#[test]
fn status_remembers_why_the_last_sync_failed() {
    let team = Team::new();
    team.a.add("Stranded");

    team.remote.offline(|| team.a.cairn(&["sync"]).error(75, "offline"));

    assert!(team.a.warning("offline").is_some());
    assert_eq!(warning(&team.a.sync(), "offline"), None);
}

#[test]
fn the_first_note_of_an_empty_repository_reaches_an_empty_remote_and_sets_upstream() {
    let team = Team::before_init();
    team.a.git(&["init", "--initial-branch=main"]);
    team.a.git(&["remote", "add", "origin", &team.remote.url()]);
    team.a.cairn(&["init"]).ok();

    let added = team.a.cairn(&["add", "First", "--body", "x", "--publish"]).receipt();

    assert!(team.remote.has(&added.path));
    assert_eq!(team.a.git(&["rev-parse", "--abbrev-ref", "@{upstream}"]), "origin/main");
    assert_eq!(team.a.git(&["rev-parse", "@{upstream}"]), team.remote.tip());
}

#[test]
fn an_empty_remote_can_be_cloned() {
    let team = Team::before_init();
    team.a.cairn(&["clone", &team.remote.url(), &team.a.location()]).ok();

    let added = team.a.cairn(&["add", "First", "--body", "x", "--publish"]).receipt();

    assert!(team.remote.has(&added.path));
}

#[test]
fn a_protected_branch_keeps_the_commits_and_shows_the_remotes_words() {
    let team = Team::new();
    team.remote.guard(PROTECT_MAIN);
    team.a.configure("cairn.publishSeconds", "2");

    let error = team.a.cairn(&["add", "Kept", "--body", "x", "--publish"]).error(75, "unpublished");
    let refusal = team.a.cairn(&["sync"]).error(1, "refused");

    let path = text(&error["receipt"]["path"]);
    assert!(text(&refusal["message"]).contains("main takes pull requests only"));
    assert!(team.a.warning("refused").unwrap().contains("main takes pull requests only"));
    team.a.git(&["push", "origin", "main:for-review"]);
    team.remote.git(&["cat-file", "-e", &format!("for-review:{path}")]);

    team.remote.drop_guard();
    team.a.sync();
    assert!(team.remote.has(path));
}

#[test]
fn a_refused_daemon_still_takes_in_what_others_publish() {
    let team = Team::new();
    team.remote.guard(PROTECT_MAIN);
    let daemon = team.a.serve_with(&["--sync-every", "0.1"]);
    daemon.add("Kept");
    eventually("a push is refused", || team.remote.guarded_pushes() > 0);

    team.b.commit("reviewed.md", "Merged on the forge\n").git(&["push", "origin", "main:pr"]);
    team.remote.git(&["update-ref", "refs/heads/main", "pr"]);
    daemon.post("/v1/sync", json!({})).error(409, "refused");
    daemon.comes_to_read("reviewed.md", "Merged on the forge\n");
}

#[test]
fn squash_gets_past_a_refused_file_that_has_since_been_removed() {
    let team = Team::new();
    team.remote.guard(
        r#"! git log -p "$old..$new" | grep -q hunter2 || { echo "a password" >&2; exit 1; }"#,
    );
    let added = team.a.add("Innocent");
    team.a.save("keys.md", "hunter2\n").cairn(&["sync"]).error(1, "refused");
    team.a.remove("keys.md").cairn(&["sync"]).error(1, "refused");
    assert!(team.a.warning("refused").unwrap().contains("--squash"));

    team.a.cairn(&["sync", "--squash"]).ok();

    team.a.add("Afterwards");
    team.settle();
    assert!(team.remote.has(&added.path) && !team.remote.ever_held("hunter2"));
}

/// Someone force-pushes `leak.md` away. Ana then writes a note, which is returned.
fn rewritten() -> (Team, Receipt) {
    let team = Team::with_note("plan.md", "Plan\n");
    team.a.save("leak.md", "hunter2\n").sync();
    team.b.commit("after.md", "After the purge\n").git(&["push", "--force"]);
    let added = team.a.add("Written meanwhile");
    team.a.cairn(&["sync"]).error(1, "rewritten");
    (team, added)
}

#[test]
fn after_a_rewrite_writes_are_taken_and_nothing_is_pushed() {
    let (team, added) = rewritten();
    let tip = team.remote.tip();
    let daemon = team.a.configure("cairn.publishSeconds", "1").serve_and_sync();

    assert!(!daemon.append("plan.md", "More").receipt().published);
    daemon.post("/v1/sync", json!({})).error(409, "rewritten");

    let words = team.a.warning("rewritten").unwrap();
    assert!(words.contains("--restore") && words.contains("--accept-rewrite"), "{words}");
    assert_eq!(team.remote.tip(), tip);
    assert!(team.a.has(&added.path) && team.a.has("leak.md"));
}

#[test]
fn accepting_a_rewrite_publishes_local_writes_but_not_what_was_purged() {
    let (team, added) = rewritten();
    let tip = team.remote.tip();

    team.a.cairn(&["sync", "--accept-rewrite"]).ok();

    team.a.add("Afterwards");
    team.settle();
    assert!(team.remote.has(&added.path) && team.remote.has_commit(&tip));
    assert!(!team.remote.ever_held("hunter2") && !team.a.has("leak.md"));
}

#[test]
fn restoring_brings_back_what_an_accident_removed_without_forcing() {
    let (team, added) = rewritten();
    let tip = team.remote.tip();

    team.a.serve().post("/v1/sync", json!({"restore": true})).ok();

    assert!(["leak.md", "after.md", &added.path].iter().all(|path| team.remote.has(path)));
    assert!(team.remote.has_commit(&tip));
    assert_eq!(team.a.warning("rewritten"), None);
}

#[test]
fn a_rewound_or_deleted_branch_counts_as_a_rewrite() {
    for change in
        [["update-ref", "refs/heads/main", "main~1"], ["update-ref", "-d", "refs/heads/main"]]
    {
        let team = Team::with_note("leak.md", "hunter2\n");
        team.remote.git(&change);
        let refs = team.remote.git(&["for-each-ref"]);

        team.a.cairn(&["sync"]).error(1, "rewritten");

        assert_eq!(team.remote.git(&["for-each-ref"]), refs);
    }
}
