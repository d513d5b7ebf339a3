//! A proposal from its making to its end.

use serde_json::json;

use crate::team::{Bucket, Machine, Mode, Team, at_once, column, text};

#[test]
fn a_proposal_is_a_branch_of_notes_that_nobody_finds_until_it_is_accepted() {
    let team = Team::new();
    let note = team.a.propose("Deploys need the VPN");
    let id = note.waits_in();

    assert!(note.published);
    assert_eq!(team.paths_in(id), [note.path.as_str()]);
    team.settle();
    for machine in [&team.a, &team.b] {
        for read in [&["search", "VPN"][..], &["context", "VPN"], &["list", "--all"], &["log"]] {
            assert!(!machine.cairn(read).is(0).says("Deploys"), "{read:?}");
        }
        assert!(
            machine.files().values().all(|bytes| !String::from_utf8_lossy(bytes).contains("VPN"))
        );
    }
    let listed = team.b.cairn(&["proposals"]).ok()["proposals"][0].take();
    assert_eq!(
        [&listed["id"], &listed["author"], &listed["paths"]],
        [&json!(id), &json!("Ana"), &json!([note.path])]
    );
    assert_eq!(
        (text(&listed["title"]), &team.b.status()["proposals"]),
        ("Add memory: Deploys need the VPN", &json!(1))
    );

    assert_eq!(team.b.cairn(&["accept", id]).ok()["accepted"], true);

    assert!(team.remote.has(&note.path) && team.remote.proposals().is_empty());
    assert_eq!(team.remote.authors(&note.path), ["Ana"]);
    assert_eq!(team.remote.git(&["log", "--merges", "--format=%an"]), "Ben");
    team.settle();
    assert!(team.a.proposals().is_empty() && team.a.cairn(&["search", "VPN"]).says("Deploys"));
    assert_eq!(
        team.a.git(&["for-each-ref", "refs/cairn/propos*/", "refs/remotes/origin/cairn"]),
        ""
    );
}

#[test]
fn writes_from_two_machines_join_one_proposal_and_build_on_each_other() {
    let team = Team::with_note("plan.md", "Ship on Monday\n");
    let old = team.a.add("The port is 80");
    let first = team.a.cairn(&["supersede", &old.id, "The port is 443", "--propose"]).receipt();
    let id = first.waits_in();
    let join = |machine: &Machine, write: &[&str]| {
        assert_eq!(machine.cairn(&[write, &["--proposal", id]].concat()).receipt().waits_in(), id);
    };
    join(&team.b, &["append", &first.id, "Since March."]);
    team.remote.offline(|| join(&team.a, &["append", "plan.md", "Tell Ben"]));
    team.a.sync();

    let shown = team.b.cairn(&["proposals", id]).ok();
    assert_eq!(column(&shown["changes"], "action"), ["supersede", "edit"]);
    assert_eq!(shown["changes"][0]["replaces"][0]["title"], "The port is 80");
    assert!(text(&shown["changes"][1]["diff"]).contains("+Tell Ben"));
    team.b.cairn(&["accept", id]).ok();
    assert_eq!(team.b.show(&old.id)["state"], "superseded");
    assert!(
        team.b.read(&first.path).ends_with("Since March.\n")
            && team.b.read("plan.md").ends_with("Tell Ben\n")
    );
}

#[test]
fn a_crowd_joins_one_proposal_and_every_write_is_in_it() {
    let team = Team::new();
    let id = team.a.propose("First").proposal.unwrap();
    let daemons = [team.a.serve(), team.b.serve()];
    at_once(8, |n| {
        daemons[n % 2]
            .post(
                "/v1/notes",
                json!({"title": format!("Fact {n}"), "proposal": id, "publish": true}),
            )
            .receipt()
    });
    assert_eq!((team.remote.proposals(), team.paths_in(&id).len()), (vec![id], 9));
}

#[test]
fn any_kind_of_merge_on_the_forge_is_acceptance_though_the_note_is_gone_again() {
    let team = Team::with_note("plan.md", "One\n\nTwo\n\nThree\n");
    for style in ["merge", "squash", "rebase"] {
        let note = team.a.propose(&format!("By {style}"));
        let id = note.waits_in();
        team.a.cairn(&["append", "plan.md", style, "--proposal", id]).ok();
        team.b.add(&format!("Beside {style}"));
        team.b
            .cairn(&["edit", "plan.md", "--replace", "One", "--with", &format!("One {style}")])
            .ok();

        let forge = team.merge_on_the_forge(id, style);
        forge.git(&["rm", &note.path]);
        forge.git(&["commit", "-m", "Remove it again"]);
        forge.push_by_hand();
        team.b.sync();

        assert!(team.remote.proposals().is_empty() && team.a.proposals().is_empty(), "{style}");
        team.settle();
    }
}

#[test]
fn a_rejected_proposal_is_gone_everywhere_and_kept_where_it_was_rejected() {
    let team = Team::new();
    let note = team.a.propose("The moon is cheese");
    let id = note.waits_in();

    team.remote.offline(|| team.a.cairn(&["reject", id]).error(75, "offline"));
    assert_eq!(team.b.cairn(&["reject", id]).ok()["accepted"], false);

    team.settle();
    assert!(
        team.remote.proposals().is_empty()
            && team.a.proposals().is_empty()
            && !team.a.has(&note.path)
    );
    assert!(team.b.git(&["show", &format!("refs/cairn/rejected/{id}")]).contains("cheese"));
    team.a.cairn(&["accept", id]).error(1, "not_found");
}

#[test]
fn a_proposal_survives_a_kill_and_an_outage() {
    let team = Team::new();
    let daemon = team.a.serve();
    let (note, refusal) = team.remote.offline(|| {
        let note = daemon.post("/v1/notes", json!({"title": "Kept", "propose": true})).receipt();
        let insisted = json!({"title": "Also kept", "propose": true, "publish": true});
        (note, daemon.post("/v1/notes", insisted).error(503, "unpublished"))
    });
    daemon.kill();
    team.a.git(&["gc", "--prune=now", "--quiet"]);

    assert!(!note.published && team.a.warning("unsent_proposals").is_some());
    team.a.sync();
    assert_eq!(team.paths_in(note.waits_in()), [note.path]);
    assert_eq!(team.paths_in(text(&refusal["receipt"]["proposal"])).len(), 1);
    assert_eq!(team.a.warning("unsent_proposals"), None);
}

#[test]
fn a_lost_reply_and_every_kind_of_retry_make_one_proposal() {
    let team = Team::with_note("plan.md", "Ship\n");
    let server = team.over_http();
    server.set(Mode::CuttingNextPush);
    let note = team.a.propose("Once");
    let keyed = ["append", "plan.md", "Once", "--propose", "--idempotency-key", "k"];
    let edit = team.a.cairn(&keyed).receipt();

    team.b.sync();
    for machine in [&team.a, &team.b] {
        let again = [
            machine.propose("Once"),
            machine.cairn(&keyed).receipt(),
            machine.cairn(&keyed[..4]).receipt(),
        ];
        assert!(again.iter().all(|receipt| receipt.duplicate), "{again:?}");
        assert_eq!(
            again.map(|receipt| receipt.proposal),
            [&note, &edit, &edit].map(|receipt| receipt.proposal.clone())
        );
    }
    assert_eq!(team.remote.proposals().len(), 2);

    team.a.cairn(&["accept", edit.waits_in()]).ok();
    let late = team.b.cairn(&keyed).receipt();
    assert!(late.duplicate && late.proposal.is_none());
    assert_eq!(team.b.read("plan.md").matches("Once").count(), 1);
}

#[test]
fn accepting_is_all_or_nothing_and_only_of_what_was_seen() {
    let team = Team::new();
    let note = team.a.propose("Seen");
    let id = note.waits_in();
    let seen = team.b.cairn(&["proposals", id]).ok();

    team.remote.offline(|| team.b.cairn(&["accept", id]).error(75, "offline"));
    team.a.cairn(&["add", "Slipped in", "--proposal", id]).ok();
    team.b
        .cairn(&["accept", id, "--commit", text(&seen["commit"])])
        .error(1, "precondition_failed");

    team.settle();
    assert!(team.b.list("title").is_empty() && team.b.proposals() == [id]);
}

#[test]
fn a_proposal_that_clashes_with_a_later_change_keeps_both() {
    let team = Team::with_note("plan.md", "Ship on Monday\n");
    let edit = team
        .a
        .cairn(&["edit", "plan.md", "--replace", "Monday", "--with", "Friday", "--propose"])
        .receipt();
    team.b.save("plan.md", "Ship on Tuesday\n").sync();

    assert!(team.b.cairn(&["accept", edit.waits_in()]).is(0).says("clashed"));

    assert_eq!(team.b.conflict_sides("plan.md"), ["Ship on Tuesday\n", "Ship on Friday\n"]);
    assert_eq!(team.b.conflict()["authors"], json!(["External (Ben)", "Ana"]));
    assert!(team.remote.proposals().is_empty());
}

#[test]
fn review_needs_no_remote() {
    let ana = Machine::alone();
    let [kept, dropped] = ["Kept", "Dropped"].map(|title| ana.propose(title));
    ana.cairn(&["reject", dropped.waits_in()]).ok();
    ana.cairn(&["accept", kept.waits_in()]).ok();
    assert!(ana.list("title") == ["Kept"] && ana.proposals().is_empty() && ana.is_clean());
}

#[test]
fn a_proposal_brings_no_purged_history_back() {
    let team = Team::new();
    let clean = team.remote.tip();
    team.a.save("leak.md", "the combination is 1234\n").sync();
    let note = team.remote.offline(|| team.a.propose("Harmless"));
    team.remote.git(&["update-ref", "refs/heads/main", &clean]);

    team.a.cairn(&["sync", "--accept-rewrite"]).ok();

    assert_eq!(team.paths_in(note.waits_in()), [note.path]);
    assert!(!team.remote.ever_held("combination"));
}

#[test]
fn a_bucket_carries_proposals_too() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let [ana, ben] = ["Ana", "Ben"].map(|name| bucket.worker(name));
    ana.cairn(&["init", "--remote", Bucket::URL]).ok();
    ben.cairn(&["clone", Bucket::URL, "."]).ok();
    let [kept, dropped] = ["Kept", "Dropped"].map(|title| ana.propose(title));
    ben.cairn(&["add", "Joined", "--proposal", kept.waits_in()]).ok();

    ben.cairn(&["reject", dropped.waits_in()]).ok();
    ben.cairn(&["accept", kept.waits_in()]).ok();

    ana.sync();
    assert!(ana.list("title") == ["Joined", "Kept"] && ana.proposals().is_empty());
}

#[test]
fn a_write_from_another_branch_points_to_proposing() {
    let team = Team::new();
    team.a.git(&["switch", "--quiet", "--create", "topic"]);
    assert!(team.a.cairn(&["add", "Direct"]).is(0).says("--propose"));
    assert!(!team.a.cairn(&["add", "Proposed", "--propose"]).is(0).says("--propose"));
}

#[test]
fn going_back_to_what_an_earlier_commit_had_is_not_taken_for_accepted() {
    let team = Team::new();
    let cara = team.git_clone("Cara");
    cara.commit("other.md", "Other\n").commit("plan.md", "Ship\n").push_by_hand();

    let deletion = team.a.cairn(&["delete", "plan.md", "--propose"]).receipt();
    team.b.sync();

    assert_eq!(team.remote.proposals(), [deletion.waits_in()]);
}

#[test]
fn a_reviewer_is_told_what_is_not_shown_and_given_a_command_that_is_safe_to_paste() {
    let team = Team::new();
    let cara = team.git_clone("Cara");
    cara.git(&["switch", "--quiet", "--create", "cairn/proposals/a;b"]);
    for n in 0..201 {
        cara.save(&format!("page-{n}.md"), "Text\n");
    }
    cara.git(&["add", "."]);
    cara.git(&["commit", "-m", "Add many"]);
    cara.git(&["push", "origin", "HEAD"]);

    let shown = team.a.cairn_plain(&["proposals", "a;b"]).is(0);
    assert!(shown.says("1 more file") && shown.says("cairn accept 'a;b' --commit"));
}
