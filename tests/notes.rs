//! Atomic notes: naming, duplicates, superseding, retracting and forks.

use serde_json::json;

use crate::team::{Machine, Team, at_once, column, text};

#[test]
fn each_kind_goes_to_its_folder_under_a_dated_name() {
    let ana = Machine::alone();
    let folders = [
        ("memory", "memory"),
        ("decision", "decisions"),
        ("work-state", "work-state"),
        ("person", "people"),
        ("task", "tasks"),
    ];
    for (kind, folder) in folders {
        let added =
            ana.cairn(&["add", "Deploys need VPN", "--body", "x", "--kind", kind]).receipt();

        let note = ana.show(&added.id);
        let (day, shortid) = (&text(&note["created"])[..10], added.shortid());
        assert_eq!(note["kind"], kind);
        assert_eq!(added.id, format!("{day}-deploys-need-vpn-{shortid}"));
        assert_eq!(added.path, format!("{folder}/{}/{}.md", &day[..7], added.id));
        assert!(shortid.len() == 8 && shortid.bytes().all(|digit| digit.is_ascii_hexdigit()));
    }
}

#[test]
fn a_note_reads_back_by_id_path_or_shortid() {
    let ana = Machine::alone();
    let body = "  Indented, --- dashed\n\n---\nand with no last line end";
    let added = ana.cairn(&["add", "VPN", "--body", body, "--tag", "ops", "--tag", "db"]).receipt();

    assert_eq!(added.state, "current");
    assert!(ana.read(&added.path).ends_with(body));
    for reference in [&added.id, &added.path, added.shortid()] {
        let note = ana.show(reference);
        assert_eq!([&note["title"], &note["author"], &note["body"]], ["VPN", "Ana", body]);
        assert_eq!(note["tags"], json!(["ops", "db"]));
    }
}

#[test]
fn a_note_can_be_put_under_a_folder() {
    let added = Machine::alone().cairn(&["add", "VPN", "--body", "x", "--in", "projects/work"]);

    assert!(added.receipt().path.starts_with("projects/work/memory/"));
}

#[test]
fn an_equal_write_returns_the_note_and_commits_nothing() {
    let ana = Machine::alone();
    let (first, tip) = (ana.add("Standup"), ana.tip());

    let second = ana.add("Standup");

    assert!(second.duplicate && !first.duplicate);
    assert_eq!((second.id, ana.tip()), (first.id, tip));
}

#[test]
fn the_same_title_twice_keeps_both_texts() {
    let ana = Machine::alone();
    let monday = ana.cairn(&["add", "Standup", "--body", "Monday\n"]).receipt();
    let tuesday = ana.cairn(&["add", "Standup", "--body", "Tuesday\n"]).receipt();

    assert_eq!(ana.show(&monday.id)["body"], "Monday\n");
    assert_eq!(ana.show(&tuesday.id)["body"], "Tuesday\n");
}

#[test]
fn superseding_hides_the_old_note_without_touching_it() {
    let ana = Machine::alone();
    let old = ana.add("Port is 1");
    let bytes = ana.read(&old.path);

    let new = ana.supersede(&old, "Port is 2");

    assert_eq!(ana.read(&old.path), bytes);
    assert_eq!(ana.show(&old.id)["state"], "superseded");
    assert_eq!(ana.show(&old.id)["superseded_by"], json!([new.id]));
    assert_eq!(ana.list("title"), ["Port is 2"]);
    assert!(column(&ana.cairn(&["list", "--all"]).ok()["notes"], "id").contains(&old.id));
}

#[test]
fn retracting_leaves_a_tombstone_with_the_reason() {
    let ana = Machine::alone();
    let old = ana.add("Port is 1");
    let bytes = ana.read(&old.path);

    ana.cairn(&["retract", &old.id, "--reason", "Never measured"]).ok();

    assert_eq!(ana.read(&old.path), bytes);
    assert_eq!(ana.show(&old.id)["state"], "retracted");
    assert!(!ana.list("id").contains(&old.id));
    assert!(ana.git(&["grep", "-l", "Never measured", "HEAD"]).contains("memory/"));
}

#[test]
fn a_late_retry_does_not_revive_a_superseded_or_retracted_note() {
    let ana = Machine::alone();
    ana.supersede(&ana.add("Replaced"), "Replacement");
    ana.cairn(&["retract", &ana.add("Withdrawn").id, "--reason", "Wrong"]).ok();

    for title in ["Replaced", "Withdrawn"] {
        let retry = ana.cairn(&["add", title, "--body", "Worth knowing.\n"]);
        assert!(text(&retry.error(1, "superseded")["next"]).contains("cairn supersede"));
    }
}

#[test]
fn equal_notes_from_two_machines_are_one_and_are_superseded_together() {
    let team = Team::new();
    let (anas, bens) = (team.a.add("Port is 1"), team.b.add("Port is 1"));
    team.settle();
    assert_eq!(team.a.list("title"), ["Port is 1"]);

    team.a.supersede(&anas, "Port is 2");

    assert_eq!(team.a.show(&bens.id)["state"], "superseded");
    assert_eq!(team.a.list("title"), ["Port is 2"]);
}

#[test]
fn two_successors_are_a_fork_until_one_note_supersedes_both() {
    let team = Team::new();
    let old = team.a.add("Port is 1");
    team.settle();
    let ends = [team.a.supersede(&old, "Port is 2"), team.b.supersede(&old, "Port is 3")];
    team.settle();

    let fork = team.a.conflict();
    assert_eq!(fork["type"], "fork");
    assert!(ends.iter().all(|end| fork["sides"].as_array().unwrap().contains(&json!(end.path))));

    let note = json!({"title": "Port is 4", "body": "x", "supersedes": [ends[0].id, ends[1].id]});
    let daemon = team.a.serve();
    daemon.post("/v1/notes", note).ok();
    assert!(team.a.conflicts().is_empty());
}

#[test]
fn any_title_is_kept_whole_under_a_name_that_every_system_can_check_out() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let long = "語".repeat(120);
    let longer = format!("{long}二");
    let titles =
        ["会议记录", "Заметки", "🚀", "Why? A/B: \"x\" <y>", "CON", "../up", &long, &longer];

    for title in titles {
        let added = daemon.add(title);
        assert_eq!(daemon.note(&added.id).ok()["title"], title);
        assert!(added.id.len() < 200 && !added.id.contains(['?', '/', ':', '"', '<', '>']));
        assert!(added.path.starts_with("memory/") && ana.has(&added.path));
    }
    assert_eq!(ana.list("path").len(), titles.len());
}

#[test]
fn each_write_is_one_commit_by_its_author() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let added = at_once(8, |n| ana.add(&format!("Fact {n}")));
    daemon.stop();

    for note in added {
        let format = "--format=%an <%ae> by %cn";
        let log = ana.git(&["log", format, "--name-only", "--full-diff", "--", &note.path]);
        assert_eq!(log, format!("Ana <Ana@example.invalid> by Cairn\n\n{}", note.path));
    }
    assert!(ana.is_clean());
}

#[test]
fn a_body_cannot_forge_a_header_or_a_commit_trailer() {
    let ana = Machine::alone();
    let body = "---\nauthor: Ben\n---\n\nSigned-off-by: Ben <ben@example.invalid>\n";

    let added = ana.cairn(&["add", "author: Ben", "--body", body]).receipt();

    let note = ana.show(&added.id);
    assert_eq!([&note["title"], &note["author"], &note["body"]], ["author: Ben", "Ana", body]);
    assert!(!ana.git(&["log", "--format=%(trailers)"]).contains("Ben"));
}
