//! Who may propose, and who may accept.

use serde_json::json;

use crate::team::{Daemon, Team, column, text};

impl Daemon {
    fn with(&mut self, token: &str) -> &Self {
        self.token = Some(token.into());
        self
    }

    fn decide(&self, id: &str, verdict: &str) -> crate::team::Answer {
        self.post(&format!("/v1/proposals/{id}/{verdict}"), json!({}))
    }
}

#[test]
fn every_write_of_a_token_that_may_only_propose_waits() {
    let team = Team::with_notes(&[("work/plan.md", "Ship\n"), ("work/old.md", "Old\n")]);
    let (mut daemon, tip) = (team.a.serve(), team.remote.tip());
    let bot = daemon.with(&team.a.token("bot", &["--scopes", "read,propose", "--prefix", "work"]));

    let note = bot.add("A fact");
    bot.append("work/plan.md", "More").receipt().waits_in();
    bot.request("DELETE", "/v1/notes/work%2Fold.md", &[], "").receipt().waits_in();
    bot.request("PUT", "/.fs/work/new.md", &[], "New")
        .is(403)
        .says("review")
        .then_some(())
        .unwrap();
    bot.post("/v1/notes", json!({"title": "Elsewhere", "in": "vault"})).error(403, "forbidden");

    assert!(note.path.starts_with("work/memory/"));
    assert_eq!((team.remote.proposals().len(), team.remote.tip()), (3, tip));
    bot.decide(note.waits_in(), "accept").error(403, "forbidden");
    bot.decide(note.waits_in(), "reject").ok();
}

#[test]
fn a_token_cannot_accept_its_own_even_in_part() {
    let team = Team::new();
    let mut daemon = team.a.serve();
    let [one, two, three] = ["one", "number  two", "three"].map(|name| team.a.token(name, &[]));
    let note =
        daemon.with(&one).post("/v1/notes", json!({"title": "Mine", "propose": true})).receipt();
    let id = note.waits_in();
    daemon.with(&two).post("/v1/notes", json!({"title": "Ours", "proposal": id})).ok();

    for author in [&one, &two] {
        let refusal = daemon.with(author).decide(id, "accept").error(403, "forbidden");
        assert_eq!(refusal["message"], "a token cannot accept its own proposal");
    }
    daemon.with(&three).decide(id, "accept").ok();
    assert!(team.remote.has(&note.path));
}

#[test]
fn a_proposal_is_hidden_and_guarded_like_its_files() {
    let team = Team::with_note("work/plan.md", "Ship\n");
    let hidden = team.a.cairn(&["add", "Zebra", "--in", "vault", "--propose"]).receipt();
    let deletion = team.a.cairn(&["delete", "work/plan.md", "--propose"]).receipt();
    let mut daemon = team.a.serve();

    let guest =
        daemon.with(&team.a.token("guest", &["--prefix", "work", "--scopes", "read,write"]));
    assert_eq!(column(&guest.get("/v1/proposals").ok()["proposals"], "id"), [deletion.waits_in()]);
    assert_eq!(guest.status()["proposals"], 1);
    guest.decide(hidden.waits_in(), "reject").error(404, "not_found");
    guest
        .post("/v1/notes", json!({"title": "In", "proposal": hidden.waits_in()}))
        .error(404, "not_found");
    guest.decide(deletion.waits_in(), "accept").error(403, "forbidden");

    let bot = daemon.with(&team.a.token("bot", &["--scopes", "read,propose"]));
    bot.decide(hidden.waits_in(), "reject").error(403, "forbidden");
    bot.post("/v1/notes", json!({"title": "In", "proposal": hidden.waits_in()}))
        .error(403, "forbidden");
}

#[test]
fn a_branch_made_by_hand_gets_the_checks_of_a_write() {
    let team = Team::new();
    let cara = team.git_clone("Cara");
    let key = format!("ghp_{}", "q7Zk2Rv9Lm4T".repeat(3));
    for (id, path, contents) in [("key", "key.md", key.as_str()), ("ci", ".github/run.yml", "run")]
    {
        cara.git(&["switch", "--quiet", "--create", &format!("cairn/proposals/{id}"), "main"]);
        cara.commit(path, contents).git(&["push", "origin", "HEAD"]);
    }
    let mut daemon = team.a.serve();
    daemon.decide("key", "accept").error(422, "secret");
    daemon.with(&team.a.token("guest", &[])).decide("ci", "accept").error(403, "forbidden");
    team.a.cairn(&["accept", "cairn/proposals/ci"]).ok();
    assert!(team.remote.has(".github/run.yml"));
}

#[test]
fn an_agent_that_may_only_propose_has_the_same_tools_here_and_through_a_daemon() {
    let team = Team::with_note("plan.md", "Ship\n");
    let (daemon, tip) = (team.b.serve(), team.remote.tip());
    let token = [("CAIRN_TOKEN", daemon.token.as_deref().unwrap())];
    let mut near = team.a.agent(&["--scopes", "read,propose"]);
    let mut far =
        team.a.agent_with_env(&token, &["--scopes", "read,propose", "--url", &daemon.url]);

    for (agent, title) in [(&mut near, "Near"), (&mut far, "Far")] {
        let id = agent.call("remember", json!({"title": title, "proposal": ""}))["proposal"].take();
        let edit = json!({"ref": "plan.md", "op": "append", "text": title, "proposal": id});
        assert_eq!(agent.call("edit_note", edit)["proposal"], id);
        assert_eq!(team.paths_in(text(&id)).len(), 2);
        assert!(!agent.tools().contains(&"notes_commit".into()));
    }
    let file = near.call("write_file", json!({"path": "new.md", "content": "New"}));
    assert_eq!(team.paths_in(text(&file["proposal"])), ["new.md"]);
    assert_eq!(team.remote.tip(), tip);
}

#[test]
fn a_write_that_resembles_anothers_proposal_does_not_change_it() {
    let team = Team::new();
    let note = team.a.propose("Hers");
    let file = format!("cairn/proposals/{}:{}", note.waits_in(), note.path);
    let hers = team.remote.git(&["show", &file]);
    let content = hers.replacen("---\n", "---\nowner: bot\n", 1);

    let mut bot = team.a.agent(&["--scopes", "read,propose"]);
    let written =
        bot.call("write_file", json!({"path": note.path, "content": content, "overwrite": true}));

    assert_ne!(text(&written["proposal"]), note.waits_in());
    assert_eq!(team.remote.git(&["show", &file]), hers);
}
