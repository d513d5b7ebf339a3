use serde_json::{Value, json};

use super::{edit, etag, hash, serving};
use crate::team::{Answer, Daemon, at_once, eventually, text};

const MARKED: &str = "```\n<<<<<<< SB sha256:\n```\n";

#[track_caller]
fn reconcile(daemon: &Daemon, base: &str, proposed: &str) -> Answer {
    daemon.post("/.fs/plan.md", edit(base, proposed))
}

#[test]
fn an_edit_is_applied_to_its_base_to_itself_and_to_nothing() {
    let (ana, daemon) = serving("Monday\n");
    let (body, ignored) = (edit("Monday\n", "Friday\n").to_string(), [("If-None-Match", "*")]);

    let answer = daemon.fs("POST", "plan.md", &ignored, &body).lacks("x-last-modified");

    let revision = json!({
        "algorithm": "sha256", "hash": hash("Friday\n"), "size": 7,
        "lastModified": daemon.listed("plan.md").unwrap()["lastModified"],
    });
    let applied = json!({"status": "applied", "revision": revision, "text": "Friday\n"});
    let headers = [("etag", &*etag("Friday\n")), ("cache-control", "no-store")];
    assert_eq!(answer.has(&headers).ok(), applied);
    assert_eq!(reconcile(&daemon, "Older\n", "Friday\n").ok(), applied);
    ana.remove("plan.md");
    assert_eq!(reconcile(&daemon, "Friday\n", "Back\n").ok()["status"], "applied");
    assert_eq!(ana.read("plan.md"), "Back\n");
}

#[test]
fn an_edit_is_merged_with_a_save_of_a_moment_ago() {
    let (ana, daemon) = serving("Ship on Monday\n");

    ana.save("plan.md", "Sail on Monday\n");
    let answer = reconcile(&daemon, "Ship on Monday\n", "Ship on Friday\n").ok();

    assert_eq!([&answer["status"], &answer["text"]], ["merged", "Sail on Friday\n"]);
    assert_eq!(ana.read("plan.md"), "Sail on Friday\n");
}

#[test]
fn a_page_with_markers_is_a_conflict_until_it_is_resolved() {
    let (ana, daemon) = serving("Top\nTuesday\n");

    let answer = reconcile(&daemon, "Top\nMonday\n", "Top\nFriday\n").ok();

    let mut sides = ["Tuesday\n", "Friday\n"].map(|day| (hash(&format!("Top\n{day}")), day));
    sides.sort();
    let ([(low, first), (high, second)], base) = (sides, hash("Top\nMonday\n"));
    let marked = format!(
        "Top\n<<<<<<< SB sha256:{low}\n{first}||||||| SB BASE sha256:{base}\nMonday\n\
         =======\n{second}>>>>>>> SB sha256:{high}\n"
    );
    assert_eq!([&answer["status"], &answer["text"]], ["conflicted", &marked]);
    assert_eq!(ana.read("plan.md"), marked);
    let conflict = ana.conflict();
    assert_eq!([&conflict["type"], &conflict["path"]], ["markers", "plan.md"]);
    assert_eq!(ana.show("plan.md")["contested"], true);
    eventually("the overview says so", || ana.read("NOTEBOOK.md").contains("conflict markers"));

    let id = text(&conflict["id"]);
    let resolve = |choice: Value| daemon.post(&format!("/v1/conflicts/{id}/resolve"), choice);
    resolve(json!({"text": marked})).error(422, "edit_failed");
    resolve(json!({"keep": "plan.md"})).error(400, "invalid_request");
    ana.cairn(&["resolve", id, "--keep", text(&conflict["sides"][1])]).ok();
    assert_eq!(ana.read("plan.md"), format!("Top\n{second}"));
    assert!(ana.conflicts().is_empty());
    ana.cairn(&["index", "--check"]).ok();
}

#[test]
fn a_bad_request_is_refused_in_the_contracts_words() {
    let (ana, daemon) = serving("Monday\n");
    let with = |field: &str| {
        let mut edit = edit("Monday\n", "Friday\n");
        edit[field] = format!("sha256:{}", text(&edit[field])).into();
        daemon.post("/.fs/plan.md", edit)
    };

    for body in ["{", "{\"baseText\": \"\"}"] {
        let answer = daemon.fs("POST", "plan.md", &[], body).reads(400, "Malformed JSON body");
        answer.has(&[("cache-control", "no-store"), ("content-type", "text/plain; charset=utf-8")]);
    }
    let asking_first = [("Expect", "100-continue")];
    daemon.fs("POST", "plan.md", &asking_first, &" ".repeat((8 << 20) + 1)).is(413);
    with("baseHash").reads(400, "baseHash does not match sha256(baseText)");
    with("proposedHash").reads(400, "proposedHash does not match sha256(proposedText)");
    reconcile(&daemon, "Monday\n", &"x".repeat((1 << 20) + 1))
        .reads(413, "Text exceeds the reconciliation size limit");
    daemon.post("/.fs/a.png", edit("", "x")).reads(409, "Path is not eligible for reconciliation");
    for (base, proposed) in [(MARKED, "Friday\n"), ("Monday\n", MARKED)] {
        reconcile(&daemon, base, proposed).reads(409, "Input already contains SB conflict markers");
    }
    assert!(ana.read("plan.md") == "Monday\n" && !ana.has("a.png"));
    for eligible in ["a.json", "a.lua", "a.yml", "a.toml", "a.txt"] {
        daemon.post(&format!("/.fs/{eligible}"), edit("", "<<<<<<< HEAD\n")).ok();
    }
}

#[test]
fn a_file_that_cannot_be_merged_is_left_as_it_is() {
    let (ana, daemon) = serving("Monday\n");
    let large = "x".repeat((1 << 20) + 1);
    let files: [(&[u8], _); 3] = [
        (b"\xFF", "Current file is not valid UTF-8"),
        (large.as_bytes(), "Current file exceeds the reconciliation size limit"),
        (MARKED.as_bytes(), "Current file already contains SB conflict markers"),
    ];
    for (bytes, refusal) in files {
        daemon.raw("PUT", "/.fs/plan.md", &[], bytes);
        reconcile(&daemon, "Monday\n", "Friday\n").reads(409, refusal);
        assert!(ana.bytes("plan.md") == bytes);
    }

    let page =
        |hunks, word| String::from_iter((0..hunks).map(|n| format!("{word}{n}\nkept {n}\n")));
    let collide = |hunks| {
        daemon.put("plan.md", &page(hunks, "theirs")).is(200);
        reconcile(&daemon, &page(hunks, "base"), &page(hunks, "ours"))
    };
    collide(101).reads(409, "Too many conflicting hunks");
    assert_eq!(ana.read("plan.md"), page(101, "theirs"));
    assert_eq!(collide(100).ok()["status"], "conflicted");
}

#[test]
fn racing_edits_all_land_if_each_retries_when_told_to() {
    let base = String::from_iter((0..16).map(|n| format!("open{n}.\n")));
    let (ana, daemon) = serving(&base);

    at_once(16, |n| {
        let proposed = base.replace(&format!("open{n}."), &format!("done{n}."));
        eventually("the edit lands", || {
            let answer = reconcile(&daemon, &base, &proposed).ok();
            assert_eq!(answer["status"] == "retry", answer.get("text").is_none());
            answer["status"] != "retry"
        });
    });

    assert_eq!(ana.read("plan.md"), base.replace("open", "done"));
}
