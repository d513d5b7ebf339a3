//! Who has written what, and taking it back.

use serde_json::json;

use super::{assert_lacks, assert_shows};
use crate::team::{Daemon, Machine};

fn write_as(daemon: &mut Daemon, token: &str, titles: impl IntoIterator<Item = String>) {
    let own = daemon.token.replace(token.into());
    titles.into_iter().for_each(|title| drop(daemon.add(&title)));
    daemon.token = own;
}

#[test]
fn a_busy_author_hides_nobody_and_an_undo_covers_only_the_writes_that_it_showed() {
    let ana = Machine::alone();
    let mut daemon = ana.serve();
    let tokens = ["one", "two", "three", "flood"].map(|name| (name, ana.token(name, &[])));
    for (name, token) in &tokens {
        write_as(&mut daemon, token, [format!("By {name}")]);
    }
    assert_shows(&daemon.page("/"), &["By flood"]);
    write_as(&mut daemon, &tokens[3].1, (0..55).map(|n| format!("Junk {n}")));

    let overview = daemon.page("/");
    assert_shows(&overview, &["By one", "By two", "By three", "Junk 54", "56 recent writes"]);
    let floods = daemon.follow(&overview, "flood");
    assert_shows(&daemon.follow(&floods, "Next page"), &["51–56 of 56", "By flood"]);

    let one = daemon.follow(&floods, "Undo…");
    drop(daemon.press(&one, "Undo 1 write", &[]).is(303));
    assert_eq!(ana.list("title").len(), 58);

    let all = daemon.page("/undo?author=flood&since=1h");
    write_as(&mut daemon, &tokens[3].1, ["Written later".into()]);
    drop(daemon.press(&all, "Undo 56 writes", &[]).is(303));
    assert_eq!(ana.list("title"), ["By one", "By three", "By two", "Written later"]);
}

#[test]
fn a_folders_token_sees_its_writes_behind_any_number_elsewhere() {
    let ana = Machine::with_note("a.md", "First\n");
    for name in ["b", "c", "d", "mine/plan"] {
        ana.save(&format!("{name}.md"), format!("# In {name}\n"));
    }
    ana.sync();
    let commit = |n| {
        format!(
            "commit refs/heads/main\ncommitter Ben <ben@example.com> now\ndata 0\n{}M 644 inline other.md\ndata <<.\n{n}\n.\n",
            if n == 0 { "from refs/heads/main^0\n" } else { "" }
        )
    };
    let script = ana.home.join("commits");
    std::fs::write(&script, String::from_iter((0..1100).map(commit))).unwrap();
    let import = r#"git fast-import --quiet --date-format=now < "$0" && git reset --quiet --hard"#;
    drop(ana.run("sh", &["-c", import, script.to_str().unwrap()]).is(0));
    ana.sync();
    let mut daemon = ana.serve();
    assert_shows(&daemon.page("/"), &["1100 recent writes"]);

    daemon.token = Some(ana.token("guest", &["--prefix", "mine"]));
    let overview = daemon.page("/");

    assert_shows(&overview, &["In mine/plan"]);
    assert_lacks(&overview, &["Ben", "In b"]);
}

#[test]
fn no_list_is_cut_without_a_count_and_a_way_on() {
    let ana = Machine::with_note("hub.md", "# Hub\n");
    let daemon = ana.serve();
    let notes =
        |verb: &str, count| {
            Vec::from_iter((0..count).map(
                |n| json!({"title": format!("{verb} {n}"), "kind": "task", "body": "[[hub]]"}),
            ))
        };
    daemon.post("/v1/batch", json!({"notes": notes("Renew", 60)})).ok();
    let long = String::from_iter((1..=451).map(|n| format!("Line {n}\n")));
    let edit =
        daemon.edit("hub.md", json!({"op": "append", "text": long, "propose": true})).receipt();
    let many =
        daemon.post("/v1/batch", json!({"notes": notes("Check", 101), "propose": true})).ok();
    let proposal = |id: &str| daemon.page(&format!("/proposals/{id}"));

    for (page, rest) in [
        (daemon.follow(&daemon.page("/"), "See all 60"), "51–60 of 60"),
        (daemon.follow(&daemon.page("/notes/hub.md"), "See all 60"), "51–60 of 60"),
        (daemon.page("/search?q=renew&kind=task"), "21–40 of 60"),
        (proposal(many["receipts"][0]["proposal"].as_str().unwrap()), "101–101 of 101"),
    ] {
        assert_shows(&daemon.follow(&page, "Next page"), &[rest]);
    }
    assert_shows(&proposal(edit.waits_in()), &["<ins>Line 451</ins>"]);
}
