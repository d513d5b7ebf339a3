//! People's own commits.

use serde_json::json;

use super::credential;
use crate::team::{Team, eventually, warning};

fn team() -> Team {
    Team::with_notes(&[("plan.md", "port: 1\n"), ("log.md", "- one\n")])
}

#[test]
fn a_commit_of_other_files_waits_for_its_author() {
    let team = team();
    team.a.save("plan.md", "port: 2\n").save("deploy.py", "half done\n").commit_all("WIP");

    team.a.pass_after_the_quiet_period();

    assert!(!team.remote.stores("half done") && !team.remote.stores("port: 2"));
    let waiting = team.a.warning("commits_waiting").unwrap();
    assert!(waiting.contains("deploy.py") && waiting.contains("cairn sync"), "{waiting}");
    team.a.sync();
    assert!(team.remote.has("deploy.py"));
}

#[test]
fn a_commit_of_notes_and_their_pictures_is_taken_in_unasked() {
    let team = team();
    team.a
        .save("plan.md", "![](map.png) ![](later.png)\n")
        .save("map.png", "\0PNG")
        .commit_all("Map");
    team.a.pass_after_the_quiet_period();
    assert!(team.remote.has("map.png"));

    team.a.save("later.png", "\0Later").sync();
    assert!(team.remote.has("later.png"));
}

#[test]
fn a_file_that_a_later_commit_removes_still_holds_both_back() {
    let team = team();
    team.a.commit("dump.sql", "half done\n").remove("dump.sql").commit_all("Tidy up");
    team.a.pass_after_the_quiet_period();
    assert!(!team.remote.stores("half done"));
}

#[test]
fn commits_from_before_cairn_first_ran_in_a_clone_wait_too() {
    let team = team();
    let cara = team.git_clone("Cara");
    cara.commit("deploy.py", "half done\n").pass_after_the_quiet_period();
    assert!(!team.remote.stores("half done"));
    assert_eq!(cara.read("deploy.py"), "half done\n");
}

#[test]
fn adopting_a_repository_does_not_push_its_unfinished_commits() {
    let team = Team::before_init();
    let ana = team.git_clone("Cara");
    ana.git(&["switch", "-C", "main"]);
    ana.commit("a.md", "A\n").commit("b.md", "B\n").git(&["push", "origin", "main"]);
    ana.commit("build.sh", "half done\n").cairn(&["init"]).ok();

    ana.pass_after_the_quiet_period();

    assert!(team.remote.has(super::CONFIG) && !team.remote.stores("half done"));
    ana.sync();
    assert!(team.remote.has("build.sh") && ana.is_clean());
}

#[test]
fn not_even_sync_pushes_a_credential_in_a_file_a_name_or_a_message() {
    let (team, secret) = (team(), credential());
    for (path, text, message) in
        [(".env", &*secret, "Env"), (&secret, "A", "Name"), ("a.md", "A", &secret)]
    {
        team.a.save(path, text).commit_all(message);
        let added = team.a.add(&format!("Beside {}", message.len()));

        let report = team.a.sync();

        assert!(warning(&report, "commits_waiting").unwrap().contains("github-token"));
        assert!(team.remote.has(&added.path) && !team.remote.stores(&secret));
        team.a.git(&["reset", "--hard", "HEAD~1"]);
        assert_eq!(warning(&team.a.sync(), "commits_waiting"), None);
    }
}

#[test]
fn the_advice_takes_a_credential_out_of_every_commit_that_has_it() {
    let (team, secret) = (team(), credential());
    team.a.commit("a.md", &secret).commit("b.md", &secret).commit("c.md", "Later\n");

    team.a.follow_reset_in(&team.a.warning("commits_waiting").unwrap());
    team.a.save("a.md", "Gone\n").remove("b.md").commit_all("Again").sync();

    assert!(team.remote.has("c.md") && !team.remote.stores(&secret));
}

#[test]
fn a_credential_in_adopted_history_stops_the_push_until_it_is_squashed_away() {
    let (team, secret) = (Team::before_init(), credential());
    team.a.git(&["init", "--initial-branch=main"]);
    team.a.commit("keys.md", &secret).cairn(&["init", "--remote", &team.remote.url()]).ok();

    assert!(team.a.warning("secret").unwrap().contains("keys.md"));
    team.a.cairn(&["sync"]).error(1, "secret");
    team.a.cairn(&["sync", "--squash"]).error(1, "secret");
    team.a.save("keys.md", "In the vault\n").cairn(&["sync", "--squash"]).ok();

    assert!(team.remote.has("keys.md") && !team.remote.stores(&secret));
}

#[test]
fn nothing_that_an_agent_does_shortens_the_time_to_amend() {
    let team = team();
    let (token, mut daemon) = (team.a.token("bot", &[]), team.a.serve_and_sync());
    team.a.commit("log.md", "- tpyo\n- one\n").commit("plan.md", "port: tpyo\n");
    team.a.save("plan.md", "port: tpyo\nand more\n");
    daemon.comes_to_read("plan.md", "port: tpyo\nand more\n");
    daemon.token = Some(token);

    assert!(daemon.append("log.md", "- two").receipt().published);
    daemon.append("plan.md", "From the agent").ok();
    drop(daemon.request("PUT", "/.fs/log.md", &[], "- mine").is(503));
    daemon
        .post("/v1/notes", json!({"title": "Log", "supersedes": ["log.md"], "publish": true}))
        .ok();
    daemon.request("POST", "/v1/index", &[], "").ok();
    daemon.request("POST", "/.revisions/", &[], "").ok();
    daemon.sync();

    assert!(!team.remote.stores("tpyo"));
    assert_eq!(team.a.read("log.md"), "- tpyo\n- one\n");
}

#[test]
fn an_agents_edit_is_merged_with_the_commit_once_that_is_due() {
    let team = team();
    let daemon = team.a.serve_and_sync();
    team.a.commit("log.md", "- zero\n- one\n");
    daemon.append("log.md", "- two").ok();

    team.a.git(&["config", "cairn.quietSeconds", "0"]);

    eventually("both are published", || team.remote.read("log.md") == "- zero\n- one\n- two\n");
    eventually("the folder has both", || team.a.read("log.md") == "- zero\n- one\n- two\n");
}

#[test]
fn an_edit_of_text_that_only_a_waiting_commit_has_says_so() {
    let team = team();
    team.a.save("plan.md", "port: 2\n").save("deploy.py", "half done\n").commit_all("WIP");
    let edit = json!({"op": "replace", "old": "port: 2", "new": "port: 3"});
    assert!(team.a.serve().post("/v1/notes/plan.md/edits", edit).says("not taken in yet"));
}
