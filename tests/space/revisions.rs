use serde_json::{Value, json};

use super::serving;
use crate::team::{Daemon, Machine, column, text};

#[track_caller]
fn revs(daemon: &Daemon, path: &str) -> Vec<String> {
    column(&daemon.get(&format!("/.revisions/{path}")).ok()["revisions"], "rev")
}

#[track_caller]
fn log(daemon: &Daemon, query: &str) -> Value {
    daemon.get(&format!("/.revisions/?{query}")).ok()
}

#[test]
fn the_log_lists_commits_and_saves_that_wait() {
    let (ana, daemon) = serving("a\nb\n");
    daemon.put("plan.md", "a\nc\nd\n").is(200);
    ana.save("draft.md", "Soon\n");
    daemon.text_of("draft.md");

    let mut page = log(&daemon, "limit=0");

    let (rev, time) = (page["commits"][0]["rev"].take(), page["commits"][0]["timestamp"].take());
    let commit = json!({
        "rev": null, "timestamp": null, "author": "Ana", "message": "Write plan.md",
        "added": 2, "removed": 1, "files": [{"path": "plan.md", "status": "modified"}],
    });
    let waiting = json!([{"path": "draft.md", "status": "added"}]);
    assert_eq!(
        page,
        json!({"mode": "managed", "commits": [commit], "more": true, "uncommitted": waiting})
    );
    assert_eq!(daemon.get("/.revisions/draft.md").ok()["uncommitted"], true);
    for committed in [true, false] {
        assert_eq!(daemon.post("/.revisions/", json!({})).ok(), json!({"committed": committed}));
    }
    assert_eq!(column(&log(&daemon, "q=EXTERNAL")["commits"], "message"), ["Save draft.md"]);
    assert_eq!(column(&log(&daemon, "q=create")["commits"], "message"), ["Create plan.md"]);
    assert_eq!(log(&daemon, "q=.*")["commits"], json!([]));
    daemon.stop();
    assert_eq!(ana.git(&["show", "-s", "--format=%ct000", text(&rev)]), time.to_string());
}

#[test]
fn pages_follow_one_another_without_a_gap() {
    let (_ana, daemon) = serving("0");
    (1..12).for_each(|n| _ = daemon.put("plan.md", &n.to_string()).is(200));
    let all = revs(&daemon, "plan.md");
    assert_eq!(all.len(), 12);

    for (route, field) in [("plan.md?", "revisions"), ("?q=plan&", "commits")] {
        let (mut found, mut before) = (Vec::new(), String::new());
        for more in [true, true, false] {
            let page = daemon.get(&format!("/.revisions/{route}limit=4{before}")).ok();
            assert_eq!(page["more"], more);
            found.extend(column(&page[field], "rev"));
            before = format!("&before={}", found.last().unwrap());
        }
        assert_eq!(found, all);
    }
}

#[test]
fn a_files_history_follows_a_move_and_recovers_a_deletion() {
    let (_ana, daemon) = serving("Monday\n");
    daemon.edit("plan.md", json!({"op": "move", "path": "moved.md"})).ok();
    let renamed = json!([{"path": "moved.md", "status": "renamed"}]);
    assert_eq!(log(&daemon, "")["commits"][0]["files"], renamed);
    daemon.fs("DELETE", "moved.md", &[], "").is(200);

    let [deleted, moved, created] = <[String; 3]>::try_from(revs(&daemon, "moved.md")).unwrap();

    let at = |query: String| daemon.get(&format!("/.revisions/moved.md?rev={query}"));
    let headers = [("content-type", "text/markdown"), ("content-security-policy", "sandbox")];
    at(moved.clone()).reads(200, "Monday\n").has(&headers);
    at(deleted.clone()).is(404);
    at(format!("{deleted}&parent=1")).reads(200, "Monday\n");
    let range = log(&daemon, &format!("rev={created}&to={moved}"));
    assert!(column(&range["files"], "status").contains(&"R100".into()), "{range}");
    assert!(revs(&daemon, "unknown.md").is_empty());
}

#[test]
fn diffs_are_gits() {
    let old = String::from_iter((1..=30).map(|n| format!("{n}\n")));
    let new = old.replace("\n2\n", "\n2.5\n").replace("\n9\n", "\n").replace("30\n", "30");
    let (ana, daemon) = serving(&old);
    daemon.put("plan.md", &new).is(200);
    daemon.sync();
    let [second, first] = <[String; 2]>::try_from(revs(&daemon, "plan.md")).unwrap();
    let diff = |query: &str| daemon.get(&format!("/.revisions/plan.md?{query}"));
    let gits = |range: &[&str]| {
        let diff = ana.git(&[&["diff"], range, &["--", "plan.md"]].concat());
        let lines = diff.lines().filter(|line| !line.starts_with("index "));
        lines.flat_map(|line| [line, "\n"]).collect::<String>()
    };

    let plain = [("content-type", "text/plain; charset=utf-8")];
    diff(&format!("rev={second}&format=diff")).reads(200, &gits(&[&first, &second])).has(&plain);
    diff(&format!("rev={first}&format=diff")).reads(200, &gits(&[&format!("{first}^"), &first]));
    diff(&format!("rev={first}&to=HEAD")).reads(200, &gits(&[&first, &second]));
    diff(&format!("rev={second}&to=WORKING")).is(404);
    diff("format=diff").is(404);

    ana.save("plan.md", &old).save("draft.md", "Soon\n");
    _ = ["plan.md", "draft.md"].map(|path| daemon.text_of(path));
    diff("format=diff").reads(200, &gits(&[&second, &first]));
    assert!(daemon.get("/.revisions/draft.md?format=diff").says("@@ -0,0 +1 @@\n+Soon\n"));
    let changed = json!({"path": "plan.md", "status": "M", "added": 2, "removed": 3});
    let expected = json!({"from": first, "to": second, "files": [changed], "authors": ["Ana"]});
    let mut found = log(&daemon, &format!("rev={first}&to={second}"));
    found["files"].as_array_mut().unwrap().retain(|file| file["path"] == "plan.md");
    assert_eq!(found, expected);
    assert_eq!(log(&daemon, &format!("rev={first}&to=WORKING"))["authors"], json!([]));
}

#[test]
fn only_whole_ids_in_the_notebooks_history_are_revisions() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    let (tip, stash) = (ana.tip(), ana.save("plan.md", "Private\n").git(&["stash", "create"]));
    let daemon = ana.serve();

    for bad in [&stash, "HEAD", &tip[..12], "--all"] {
        daemon.get(&format!("/.revisions/plan.md?rev={bad}")).is(404);
        daemon.get(&format!("/.revisions/?before={bad}")).is(404);
    }
    daemon.get(&format!("/.revisions/.gitattributes?rev={tip}")).is(404);
    let bad_to = format!("rev={tip}&to=main");
    for bad in [&format!("?{bad_to}"), &format!("plan.md?{bad_to}"), "?rev=x&to=HEAD", "a//b.md"] {
        daemon.get(&format!("/.revisions/{bad}")).is(400);
    }
}
