//! The edit queue: edits are applied to the newest text, exactly once.

use std::thread;

use serde_json::json;

use crate::team::{Mode, Team, at_once, eventually, note_url, text};

const LOG: &str = "# Agents\n\n- start\n\n# People\n\n- start\n";

#[test]
fn an_edit_is_applied_to_the_newest_text_and_published_without_a_merge() {
    let team = Team::with_note("plan.md", "Ship on Monday\n");
    team.b.save("plan.md", "Ship to staging on Monday\n").sync();

    let edit = team.a.cairn(&["edit", "plan.md", "--replace", "Monday", "--with", "Friday"]);

    assert!(edit.receipt().published);
    assert_eq!(team.remote.read("plan.md"), "Ship to staging on Friday\n");
    assert_eq!(team.remote.git(&["rev-list", "--merges", "main"]), "");
}

#[test]
fn an_edit_that_loses_the_race_to_push_is_applied_again() {
    let team = Team::with_note("plan.md", "Ship on Monday\n");
    let server = team.over_http();
    server.set(Mode::HoldingPushes);

    thread::scope(|scope| {
        let command = ["edit", "plan.md", "--replace", "Monday", "--with", "Friday"];
        let team = &team;
        let edit = scope.spawn(move || team.a.cairn(&command));
        server.wait_until_holding();
        team.b.save("plan.md", "Ship to staging on Monday\n").sync();
        server.set(Mode::Working);
        assert!(edit.join().unwrap().receipt().published);
    });

    assert_eq!(team.remote.read("plan.md"), "Ship to staging on Friday\n");
    assert!(team.a.conflicts().is_empty());
}

#[test]
fn an_edit_comes_after_a_finished_save_in_its_own_commit() {
    let team = Team::with_note("log.md", LOG);
    let saved = format!("{LOG}- by hand\n");
    team.a.configure("cairn.quietSeconds", "0");

    team.a.save("log.md", &saved).cairn(&["append", "log.md", "- by agent"]).ok();

    assert_eq!(team.remote.read("log.md"), saved + "- by agent\n");
    assert_eq!(team.remote.authors("log.md"), ["Ana", "External (Ana)", "External (Ana)"]);
}

#[test]
fn one_etag_lets_one_write_through_across_the_queue_and_the_file_api() {
    let team = Team::with_note("job.md", "owner: nobody\n");
    let server = team.over_http();
    let daemon = team.a.serve();
    let etag = daemon.note("job.md").header("etag").to_owned();
    let guard = [("If-Match", etag.as_str())];
    let edit = json!({"op": "replace", "old": "nobody", "new": "Ana"}).to_string();
    let put = || daemon.request("PUT", "/.fs/job.md", &guard, "owner: Ben\n").status;
    server.set(Mode::HoldingPushes);

    let statuses = thread::scope(|scope| {
        let edit = scope.spawn(|| daemon.request("POST", "/v1/notes/job.md/edits", &guard, &edit));
        server.wait_until_holding();

        // A write that gives up during the push shows that the file API waits for the edit.
        team.a.git(&["config", "cairn.publishSeconds", "0.05"]);
        assert_eq!(put(), 503);
        team.a.git(&["config", "--unset", "cairn.publishSeconds"]);

        let patient = scope.spawn(put);
        let sentinel =
            daemon.request("PUT", "/.fs/sentinel.md", &[("If-None-Match", "*")], "Later\n");
        assert_eq!(sentinel.status, 200);
        assert!(!patient.is_finished(), "the write did not wait for the edit");
        server.set(Mode::Working);
        [edit.join().unwrap().status, patient.join().unwrap()]
    });

    assert_eq!(statuses, [200, 412]);
    assert_eq!(team.a.read("job.md"), "owner: Ana\n");
}

#[test]
fn the_etag_of_a_save_lets_one_edit_through() {
    let team = Team::with_note("log.md", "- one\n");
    let daemon = team.a.serve();
    team.a.save("log.md", "- zero\n- one\n");
    daemon.comes_to_read("log.md", "- zero\n- one\n");
    let etag = daemon.note("log.md").header("etag").to_owned();

    let statuses = at_once(8, |n| {
        let append = json!({"op": "append", "text": format!("- line {n}")}).to_string();
        daemon.request("POST", "/v1/notes/log.md/edits", &[("If-Match", &etag)], &append).status
    });

    assert_eq!(statuses.iter().filter(|status| **status == 200).count(), 1, "{statuses:?}");
}

#[test]
fn if_match_lets_one_of_two_edits_through() {
    let team = Team::with_note("log.md", LOG);
    let daemon = team.a.serve();
    let etag = daemon.note("log.md").header("etag").to_owned();
    let (url, guard) = (note_url("log.md"), [("If-Match", etag.as_str())]);

    let mut statuses = at_once(2, |n| {
        let append = json!({"op": "append", "text": format!("- line {n}")});
        daemon.request("POST", &format!("{url}/edits"), &guard, &append.to_string()).status
    });

    statuses.sort_unstable();
    assert_eq!(statuses, [200, 412]);
    daemon.request("DELETE", &url, &guard, "").error(412, "precondition_failed");
    assert_eq!(team.remote.read("log.md").matches("- line").count(), 1);
}

#[test]
fn if_match_sees_a_change_made_on_another_machine() {
    let team = Team::with_note("log.md", LOG);
    let stale = team.a.show("log.md")["etag"].take();
    let fresh = team.b.cairn(&["append", "log.md", "- Ben"]).receipt().etag.unwrap();
    let append = |etag| team.a.cairn(&["append", "log.md", "- Ana", "--if-match", etag]);

    append(text(&stale)).error(1, "precondition_failed");
    append(&fresh).ok();

    assert_eq!(team.remote.read("log.md"), format!("{LOG}- Ben\n- Ana\n"));
}

#[test]
fn an_idempotency_key_works_across_machines_and_for_one_request_only() {
    let team = Team::with_note("log.md", LOG);
    let append = |text| ["append", "log.md", text, "--idempotency-key", "job-7"];

    team.a.cairn(&append("- once")).ok();
    let retry = team.b.cairn(&append("- once")).receipt();
    team.b.cairn(&append("- something else")).error(1, "key_reused");

    assert!(retry.duplicate && retry.published);
    assert_eq!(team.remote.read("log.md"), format!("{LOG}- once\n"));
}

#[test]
fn one_key_sent_to_two_machines_at_once_is_applied_once() {
    let team = Team::with_note("log.md", LOG);

    at_once(2, |n| {
        [&team.a, &team.b][n].cairn(&["append", "log.md", "- once", "--idempotency-key", "k"]).ok()
    });

    team.settle();
    assert_eq!(team.remote.read("log.md"), format!("{LOG}- once\n"));
}

#[test]
fn an_offline_edit_is_accepted_and_merged_later() {
    let team = Team::with_note("log.md", LOG);
    team.a.configure("cairn.publishSeconds", "1");
    let edit = team.remote.offline(|| team.a.cairn(&["append", "log.md", "- Ana"]).receipt());
    assert!(!edit.published && team.a.read("log.md").ends_with("- Ana\n"));

    team.b.cairn(&["append", "log.md", "- Ben"]).ok();
    team.settle();

    assert_eq!(team.remote.read("log.md"), format!("{LOG}- Ben\n- Ana\n"));
}

#[test]
fn publish_past_the_deadline_keeps_the_write_and_gives_a_key_to_retry_with() {
    let team = Team::with_note("log.md", LOG);
    team.a.configure("cairn.publishSeconds", "1");
    let append = ["append", "log.md", "- once", "--publish"];

    let error = team.remote.offline(|| team.a.cairn(&append).error(75, "unpublished"));
    assert_eq!(error["receipt"]["published"], false);
    assert_eq!(team.a.read("log.md"), format!("{LOG}- once\n"));

    let key = ["--idempotency-key", text(&error["idempotency_key"])];
    team.a.configure("cairn.publishSeconds", "30");
    assert!(team.a.cairn(&[&append[..], &key].concat()).receipt().published);
    assert_eq!(team.remote.read("log.md"), format!("{LOG}- once\n"));
}

#[test]
fn waiting_edits_share_a_push() {
    let team = Team::with_note("log.md", LOG);
    let server = team.over_http();
    let daemon = team.a.serve();
    let append = |n: usize| daemon.append("log.md", &format!("- line {n}")).receipt();
    server.set(Mode::HoldingPushes);

    let edits: Vec<_> = thread::scope(|scope| {
        let mut edits = vec![scope.spawn(move || append(0))];
        server.wait_until_holding();
        edits.extend((1..12).map(|n| scope.spawn(move || append(n))));
        eventually("the other edits wait", || daemon.metric("edit_queue_depth") == 11.0);
        server.set(Mode::Working);
        edits.into_iter().map(|edit| edit.join().unwrap()).collect()
    });

    assert!(edits.iter().all(|edit| edit.published));
    assert_eq!(server.pushes(), 2);
    assert_eq!(team.remote.authors("log.md").len(), 1 + 12);
}

#[test]
fn a_refused_edit_does_not_spoil_those_that_wait_with_it() {
    let team = Team::with_note("log.md", LOG);
    let daemon = team.a.serve();

    let statuses = at_once(6, |n| {
        let section = ["Agents", "Nowhere"][n % 2];
        daemon.edit("log.md", json!({"op": "append", "text": "- line", "section": section})).status
    });

    assert_eq!(statuses, [200, 422, 200, 422, 200, 422]);
    assert_eq!(team.remote.read("log.md").matches("- line").count(), 3);
}

#[test]
fn a_waiting_edit_holds_up_neither_new_notes_nor_reads() {
    let team = Team::with_note("log.md", LOG);
    let server = team.over_http();
    let daemon = team.a.serve();
    server.set(Mode::HoldingPushes);

    let added = thread::scope(|scope| {
        let edit = scope.spawn(|| daemon.append("log.md", "- slow"));
        server.wait_until_holding();
        let added = daemon.add("Quick");
        daemon.note(&added.id).ok();
        assert!(!edit.is_finished());
        server.set(Mode::Working);
        assert!(edit.join().unwrap().receipt().published);
        added
    });

    team.settle();
    assert!(team.b.has(&added.path));
    assert_eq!(team.b.read("log.md"), format!("{LOG}- slow\n"));
}

#[test]
fn a_full_queue_says_when_to_try_again_and_drops_nothing_that_it_took() {
    let team = Team::with_note("log.md", LOG);
    let server = team.over_http();
    let daemon = team.a.configure("cairn.editQueue", "2").serve();
    let append = |n| daemon.append("log.md", &format!("- line {n}"));
    server.set(Mode::Silent);

    let answers: Vec<_> = thread::scope(|scope| {
        let mut edits = vec![scope.spawn(move || append(0))];
        server.wait_until_holding();
        edits.extend((1..6).map(|n| scope.spawn(move || append(n))));
        eventually("an edit is turned away", || edits.iter().any(|edit| edit.is_finished()));
        team.a.cairn(&["append", "log.md", "- by command"]).error(75, "busy");
        server.set(Mode::Working);
        edits.into_iter().map(|edit| edit.join().unwrap()).collect()
    });

    let log = team.remote.read("log.md");
    assert!(!log.contains("- by command") && log.contains("- line 0"), "{log}");
    for (n, answer) in answers.into_iter().enumerate() {
        assert_eq!(log.matches(&format!("- line {n}")).count(), usize::from(answer.succeeded()));
        if !answer.succeeded() {
            assert!(answer.header("retry-after").parse::<u32>().unwrap() > 0);
            answer.error(503, "busy");
        }
    }
}

#[test]
fn four_daemons_and_a_person_write_one_note_and_every_line_is_there_once() {
    let team = Team::with_note("log.md", LOG);
    let [carl, dora, person] = ["Carl", "Dora", "Pat"].map(|name| team.git_clone(name));
    let daemons = [&team.a, &team.b, &carl, &dora].map(|machine| machine.serve_with(&[]));
    let line = |writer, n| format!("- writer {writer} line {n}.");

    at_once(5, |writer| match daemons.get(writer) {
        Some(daemon) => (0..15).for_each(|n| {
            let append = json!({"op": "append", "text": line(writer, n), "section": "Agents"});
            daemon.edit("log.md", append).ok();
        }),
        None => (0..5).for_each(|n| {
            person.commit("log.md", &format!("{}{}\n", person.read("log.md"), line(writer, n)));
            person.push_by_hand();
        }),
    });

    assert!(daemons.iter().all(|daemon| daemon.sync()["conflicts"] == 0));
    let log = team.remote.read("log.md");
    let (agents, people) = log.split_once("# People").unwrap();
    assert!((0..4 * 15).all(|n| agents.matches(&line(n % 4, n / 4)).count() == 1), "{log}");
    assert!((0..5).all(|n| people.matches(&line(4, n)).count() == 1), "{log}");
    assert_eq!(log.matches("- writer").count(), 4 * 15 + 5);
}
