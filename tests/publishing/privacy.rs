//! Ignored and private files.

use cairn_note::ETag;

use crate::team::{Team, column, eventually};

const MINE: &str = "My walrus plan\n";
const MARKED: &str = "---\nprivate: true\n---\nMy walrus plan\n";

/// Ana keeps `todo.md` to herself, in each of the two ways.
fn teams() -> [(Team, &'static str); 2] {
    [("todo.md\n", MINE), ("", MARKED)].map(|(exclude, text)| {
        let team = Team::with_note("old.md", "Old\n");
        team.a.save(".git/info/exclude", exclude).save("todo.md", text);
        (team, text)
    })
}

#[test]
fn a_private_file_stays_private_whatever_a_teammate_does_at_its_path() {
    for (team, mine) in teams() {
        let daemon = team.a.serve();
        let bens_moves: [&dyn Fn(); 4] = [
            &|| drop(team.b.cairn(&["move", "old.md", "todo.md"]).ok()),
            &|| drop(team.b.cairn(&["append", "todo.md", "More"]).ok()),
            &|| drop(team.b.commit("todo.md", "---\nprivate: true\n---\nBen's\n").sync()),
            &|| drop(team.b.cairn(&["delete", "todo.md"]).ok()),
        ];
        for bens_move in bens_moves {
            bens_move();
            let replies = [
                daemon.post("/v1/sync", serde_json::json!({})),
                daemon.get("/.fs/todo.md"),
                daemon.get("/v1/search?q=plan"),
                daemon.get("/.revisions/todo.md?format=diff"),
                daemon.append("todo.md", "From an agent"),
            ];
            assert!(replies.iter().all(|reply| !reply.says("walrus")));
            assert_eq!(team.a.read("todo.md"), mine);
            team.b.sync();
        }
        daemon.stop();
        team.settle();
        assert!(!team.a.stores("walrus") && team.a.conflicts().is_empty());
    }
}

#[test]
fn the_branch_waits_for_a_private_file_that_is_in_the_way() {
    for (team, mine) in teams() {
        team.b.save("todo.md", "The team's\n").sync();
        team.a.sync();

        assert!(team.a.warning("branch_behind").unwrap().contains("private"));
        assert!(!team.a.has_committed("todo.md"), "`git commit -a` would publish hers");
        assert_eq!(team.a.show("todo.md")["body"], "The team's\n");

        team.a.rename("todo.md", "../todo.md").sync();
        assert_eq!([team.a.read("todo.md"), team.a.read("../todo.md")], ["The team's\n", mine]);
    }
}

#[test]
fn no_write_lands_on_a_private_file_or_tells_its_digest() {
    for (team, mine) in teams() {
        let (daemon, guess) = (team.a.serve(), ETag::of(mine.as_bytes()).to_string());
        let put = |etag: &str| {
            daemon.request("PUT", "/.fs/todo.md", &[("If-Match", etag)], "Agent's").status
        };

        assert_eq!(put(&guess), put(&ETag::of(b"wrong").to_string()));
        drop(daemon.request("PUT", "/.fs/todo.md", &[], "Agent's").is(409));
        drop(team.a.cairn(&["move", "old.md", "todo.md"]).is(1));
        assert_eq!(team.a.read("todo.md"), mine);
    }
}

#[test]
fn status_names_a_marked_file_and_keeps_silent_about_an_ignored_one() {
    let [(ignoring, _), (marking, _)] = teams();
    assert_eq!(ignoring.a.why_left_out("todo.md"), None);
    assert!(marking.a.why_left_out("todo.md").unwrap().contains("private: true"));

    marking.a.git(&["add", "todo.md"]);
    assert_eq!(marking.a.list("path"), ["old.md"]);
    marking.a.git(&["reset"]);
    let observer = marking.a.serve_with(&["--read-only"]);
    assert_eq!(column(&observer.get("/v1/notes").ok()["notes"], "path"), ["old.md"]);

    marking.a.save("todo.md", MINE).sync();
    assert_eq!(marking.remote.read("todo.md"), MINE);
}

#[test]
fn a_write_into_an_ignored_place_is_refused_also_where_there_is_no_folder() {
    let team = Team::new();
    team.a.commit(".gitignore", "drafts/\n").sync();
    let worker = team.newcomer("Worker");
    worker.pull_from(&team.remote.url()).ok();

    assert!(team.a.cairn(&["add", "Walrus", "--in", "drafts"]).is(1).says("git ignores"));
    assert!(worker.save("drafts/a.md", MINE).publish("Draft").is(1).says("git ignores"));
    assert!(!team.a.has("drafts") && !team.remote.stores("walrus"));
}

#[test]
fn a_teammates_change_to_the_ignore_rules_exposes_nothing() {
    let team = Team::new();
    team.b.commit(".gitignore", "drafts/\n").sync();
    team.a.sync();
    let daemon = team.a.save("drafts/mine.md", MINE).serve_and_sync();

    team.b.commit(".gitignore", "# Nothing\n").sync();
    eventually("Ana has the new rules", || team.a.read(".gitignore") == "# Nothing\n");
    daemon.sync();
    daemon.stop();
    team.a.rename("drafts/mine.md", "drafts/renamed.md").save("drafts/new.md", MINE).sync();

    assert!(!team.a.stores("walrus"));
    assert!(team.a.why_left_out("drafts/renamed.md").unwrap().contains(".gitignore"));

    team.a.commit("drafts/new.md", MINE).sync();
    team.a.save("drafts/later.md", "For everyone\n").sync();
    assert!(team.remote.has("drafts/new.md") && team.remote.has("drafts/later.md"));
    assert!(!team.remote.has("drafts/renamed.md"));
}

/// `drafts/` is ignored by a shared rule, and Ana has a draft there that Cairn has never seen.
fn with_draft() -> Team {
    let team = Team::new();
    team.b.commit(".gitignore", "drafts/\n").sync();
    team.a.sync();
    team.a.save("drafts/mine.md", MINE);
    team
}

#[test]
fn a_rule_that_goes_with_a_plain_pull_exposes_nothing() {
    let bens_changes: [&dyn Fn(&Team); 3] = [
        &|team| _ = team.b.save(".gitignore", "# Nothing\n"),
        &|team| _ = team.b.remove(".gitignore"),
        &|team| _ = team.b.save(".gitignore", "drafts/\n!drafts/\n"),
    ];
    for change in bens_changes {
        let team = with_draft();
        change(&team);
        team.b.commit_all("Rules").sync();

        team.a.git(&["pull"]);
        team.a.sync();

        assert!(team.a.why_left_out("drafts/mine.md").is_some() && !team.a.stores("walrus"));
    }
}

#[test]
fn a_rule_that_a_git_command_puts_aside_exposes_nothing() {
    for (rules, command) in [
        (".gitignore", &["reset", "--hard"][..]),
        (".gitignore", &["stash"]),
        ("own/.gitignore", &["clean", "--force", "own/.gitignore"]),
    ] {
        let team = with_draft();
        team.a.save(rules, "drafts/\ntodo.md\n").save("own/todo.md", MINE).sync();

        team.a.git(command);
        team.a.sync();

        assert!(team.a.why_left_out("own/todo.md").is_some(), "{command:?}");
        assert!(!team.remote.stores("walrus"), "{command:?}");
    }
}

#[test]
fn a_rule_that_goes_with_older_history_exposes_nothing() {
    for command in [
        &["revert", "--no-edit", "rule"][..],
        &["checkout", "rule^", "--", "."],
        &["merge", "--no-edit", "without"],
    ] {
        let team = Team::new();
        team.a.commit(".gitignore", "# Nothing\n").commit(".gitignore", "drafts/\n");
        team.a.git(&["tag", "rule"]);
        team.a.git(&["switch", "--create", "without"]);
        team.a.commit(".gitignore", "# Nothing\n").git(&["switch", "main"]);
        team.a.save("drafts/mine.md", MINE).sync();

        team.a.git(command);
        team.a.sync();

        assert!(team.a.why_left_out("drafts/mine.md").is_some(), "{command:?}");
        assert!(!team.a.stores("walrus"), "{command:?}");
    }
}

#[test]
fn whoever_edits_a_rule_away_offers_the_files() {
    for is_committed in [false, true] {
        let team = with_draft();
        team.a.save(".gitignore", "# Nothing\n");
        if is_committed {
            team.a.git(&["commit", "--all", "-m", "Share the drafts"]);
        }
        team.a.sync();
        assert_eq!(team.remote.read("drafts/mine.md"), MINE);
    }
}

#[test]
fn import_passes_over_a_marked_file() {
    let team = Team::new();
    team.a.save("../memory/open.md", "- Deploys need the VPN\n").save("../memory/own.md", MARKED);
    assert!(team.a.cairn(&["import", "../memory"]).is(1).says("private: true"));
    assert_eq!(team.a.list("title"), ["Deploys need the VPN"]);
}

#[test]
fn a_marked_file_does_not_become_the_body_of_a_note() {
    let team = Team::new();
    team.a.save("../own.md", MARKED);
    team.a.cairn(&["add", "A plan", "--file", "../own.md"]).error(1, "invalid_request");
    assert!(!team.a.stores("walrus"));
}
