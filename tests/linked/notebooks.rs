//! Projects, and the personal notebook beside the team's.

use serde_json::json;

use super::{ABOUT_THE_VPN, NOTHING, VPN};
use crate::team::{Machine, Team, at_once, column, quoted, text, titles};

#[test]
fn a_private_note_is_read_with_the_teams_and_never_published() {
    let (team, ana, _) = Team::in_code();
    let mut agent = ana.agent(&["--linked"]);
    agent.remember("Deploys are announced in the channel");
    let private =
        agent.call("remember", json!({"title": "My deploy alias is shipit", "private": true}));

    let hits = agent.call("search_notes", json!({"query": "deploy alias"}))["hits"].take();
    assert_eq!(column(&hits, "notebook"), ["personal", "remote"]);
    let hits = agent.call("search_notes", json!({"query": "deploys announced"}))["hits"].take();
    assert_eq!(column(&hits, "notebook"), ["remote", "personal"]);

    // Whatever follows a private note is private too, without saying so again.
    let next = agent.call(
        "remember",
        json!({"title": "My alias is now launchit", "supersedes": [private["id"]]}),
    );
    agent.call("edit_note", json!({"ref": next["id"], "op": "append", "text": "In my zshrc"}));
    agent.call("retract_note", json!({"ref": next["id"], "reason": "I dropped launchit"}));
    assert!(agent.leave().success());
    ana.sync();

    assert!(team.remote.stores("announced"));
    assert!(["shipit", "launchit", "zshrc"].iter().all(|word| !team.remote.stores(word)));
}

#[test]
fn where_there_is_no_personal_notebook_to_write_to_private_is_refused() {
    let ana = Machine::alone();
    let (daemon, note) = (ana.serve(), json!({"title": "Mine", "private": true}));

    daemon.post("/v1/notes", note.clone()).error(400, "invalid_request");
    daemon.agent().refusal("remember", note.clone(), "invalid_request");
    ana.agent(&["--prefix", "work"]).refusal("remember", note, "forbidden");

    assert_eq!(ana.list("title"), NOTHING);
}

#[test]
fn an_agent_that_is_kept_to_a_folder_sees_no_personal_note() {
    let (_team, ana, _) = Team::in_code();
    ana.cairn(&["add", "Mine", "--private"]).ok();

    let listed = ana.agent(&["--prefix", "shop"]).call("list_notes", json!({}));

    assert_eq!(column(&listed["notes"], "title"), NOTHING);
}

#[test]
fn outside_a_linked_repository_there_are_only_personal_notes() {
    let (team, ana, _) = Team::in_code();
    ana.cairn(&["add", VPN, "--pin"]).ok();
    let outside = team.a.new_code("unlinked");
    let mut agent = outside.agent(&["--linked"]);

    assert!(
        text(&agent.refusal("remember", json!({"title": "Whose?"}), "not_found")["next"])
            .contains("private")
    );
    agent.call("remember", json!({"title": "I like short answers", "private": true, "pin": true}));

    assert_eq!(outside.list("title"), ["I like short answers"]);
    assert_eq!(
        column(&agent.call("get_context", json!({}))["pinned"], "title"),
        ["I like short answers"]
    );
    let conversation = outside.conversation("one");
    assert_eq!(titles(&conversation.start("startup")), ["I like short answers"]);
    assert_eq!(conversation.prompt(ABOUT_THE_VPN), "");
}

#[test]
fn the_personal_notebook_is_made_once_and_syncs_once_it_has_a_remote() {
    let (team, ana, _) = Team::in_code();
    let own = team.newcomer("own.git");
    own.git(&["init", "--bare", "--initial-branch=main"]);
    at_once(3, |n| ana.cairn(&["add", &format!("Mine {n}"), "--private"]).ok());
    assert_eq!(ana.cairn(&["status", "--notebook", "personal"]).ok()["remote"], json!(null));

    ana.cairn(&["init", "--notebook", "personal", "--remote", &own.location()]).ok();
    let later = ana.cairn(&["add", "Mine too", "--private"]).receipt();
    ana.sync();

    assert_eq!(ana.list("notebook"), ["personal"; 4]);
    assert!(own.has_committed(&later.path) && !team.remote.stores("Mine"));
}

#[test]
fn a_list_pages_through_both_notebooks_whatever_its_limit() {
    let (_team, ana, _) = Team::in_code();
    let mut agent = ana.agent(&["--linked"]);
    for (title, private) in [("a", false), ("b", false), ("c", true), ("d", true), ("e", true)] {
        agent.call("remember", json!({"title": title, "private": private}));
    }

    for limit in 1..=6 {
        let (mut all, mut cursor) = (Vec::new(), json!(null));
        while all.is_empty() || !cursor.is_null() {
            let mut page = agent.call("list_notes", json!({"limit": limit, "cursor": cursor}));
            assert!((1..=limit).contains(&column(&page["notes"], "title").len()), "{page}");
            all.extend(column(&page["notes"], "title"));
            cursor = page["next"].take();
        }
        assert_eq!(all, ["a", "b", "c", "d", "e"]);
    }
}

#[test]
fn a_name_that_both_notebooks_have_is_not_guessed_at() {
    let (_team, ana, _) = Team::in_code();
    ana.add("Plan");
    let private = ana.cairn(&["add", "Plan", "--private"]).receipt();

    ana.cairn(&["append", "Plan", "My own view"]).error(1, "ambiguous");
    ana.cairn(&["add", "Plan", "--private", "--notebook", "remote"]).error(1, "invalid_request");
    ana.cairn(&["list", "--notebook", "nobodys"]).error(1, "not_found");

    let receipt = ana.cairn(&["append", "Plan", "My own view", "--notebook", "personal"]).receipt();
    assert_eq!(receipt.id, private.id);
}

#[test]
fn reads_prefer_the_own_project_and_label_the_others() {
    let (team, shop, _) = Team::in_code();
    let web = team.a.new_code("web");
    web.link(&[&team.remote.url()]);
    shop.cairn(&["add", "The integration tests need Postgres running", "--kind", "decision"]).ok();
    web.cairn(&["add", "The integration tests need Chromium running", "--kind", "decision"]).ok();
    let question = "what do the integration tests need running?";

    for (code, projects) in [(&shop, ["shop", "web"]), (&web, ["web", "shop"])] {
        assert_eq!(column(&code.cairn(&["search", question]).ok()["hits"], "project"), projects);
        assert_eq!(column(&code.cairn(&["context"]).ok()["decisions"], "project"), projects);
        let told = quoted(&code.conversation(projects[0]).prompt(question));
        assert_eq!([&told[0]["project"], &told[1]["project"]], [&json!(null), &json!(projects[1])]);
    }
}
