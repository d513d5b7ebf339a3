use std::collections::BTreeSet;

use super::{etag, hash, serving};
use crate::team::{Machine, at_once};

#[test]
fn each_write_is_a_commit_by_the_tokens_owner() {
    let (ana, daemon) = serving("Soon\n");
    let ignored = [("X-Created", "1"), ("X-Permission", "ro"), ("X-Content-Length", "99")];

    let created = daemon.fs("PUT", "a/b/new.md", &ignored, "One\n").reads(200, "OK").has(&[
        ("etag", &etag("One\n")),
        ("x-content-length", "4"),
        ("x-permission", "rw"),
        ("cache-control", "no-store"),
    ]);
    let listed = daemon.listed("a/b/new.md").unwrap()["lastModified"].to_string();
    created.has(&[("x-last-modified", &listed)]).lacks("x-cairn-warning");
    daemon.put("a/b/new.md", "").reads(200, "OK");
    assert_eq!(ana.read("a/b/new.md"), "");
    daemon.fs("DELETE", "a/b/new.md", &[("If-None-Match", "*")], "").reads(200, "OK");
    daemon.fs("DELETE", "a/b/new.md", &[], "").reads(404, "404 page not found\n");

    daemon.stop();
    assert_eq!(ana.authors("a/b/new.md"), ["Ana"; 3]);
    assert!(!ana.has("a") && ana.is_clean());
}

#[test]
fn bytes_come_back_as_they_went_in() {
    let (ana, daemon) = serving("Soon\n");
    let bytes: Vec<u8> = (0..=255).cycle().take(3 << 20).collect();

    daemon.raw("PUT", "/.fs/photo.png", &[], &bytes);

    assert!(daemon.raw("GET", "/.fs/photo.png", &[], &[]).read_to_vec().unwrap() == bytes);
    assert!(ana.bytes("photo.png") == bytes);
}

#[test]
fn last_modified_changes_on_every_write_whatever_the_client_says() {
    let (_ana, daemon) = serving("Soon\n");
    let put = |n: usize| {
        let answer = daemon.fs("PUT", "plan.md", &[("X-Last-Modified", "1000")], &n.to_string());
        answer.header("x-last-modified").to_owned()
    };
    assert_eq!(BTreeSet::from_iter(at_once(32, put)).len(), 32);
}

#[test]
fn preconditions_fail_closed() {
    let (ana, daemon) = serving("Soon\n");
    let (current, other) = (etag("Soon\n"), etag("Other\n"));
    let (weak, list) = (format!("W/{current}"), format!("{current}, {other}"));
    let refusals: [(&[(&str, &str)], bool); 9] = [
        (&[("If-None-Match", "*")], true),
        (&[("If-None-Match", &other)], false),
        (&[("If-None-Match", "*"), ("If-Match", &current)], true),
        (&[("If-Match", &other)], true),
        (&[("If-Match", &weak)], false),
        (&[("If-Match", "\"md5:00\"")], false),
        (&[("If-Match", "")], false),
        (&[("If-Match", &list)], true),
        (&[("If-Match", &current), ("If-Match", &other)], true),
    ];
    for (headers, tells_version) in refusals {
        let answer =
            daemon.fs("PUT", "plan.md", headers, "Lost\n").reads(412, "Precondition Failed");
        match tells_version {
            true => answer.has(&[("etag", &current), ("x-content-length", "5")]),
            false => answer.lacks("etag"),
        }
        .has(&[("cache-control", "no-store")]);
    }
    daemon.fs("DELETE", "plan.md", &[("If-Match", &other)], "").is(412);
    assert_eq!(ana.read("plan.md"), "Soon\n");
    for (method, tag) in [("PUT", "*"), ("PUT", &current), ("DELETE", &current)] {
        daemon.fs(method, "absent.md", &[("If-Match", tag)], "").is(412).lacks("etag");
    }

    for tag in ["*", &current, &format!("sha256:{}", hash("Soon\n").to_uppercase())] {
        daemon.fs("PUT", "plan.md", &[("If-Match", tag)], "Soon\n").is(200);
    }
    daemon.fs("PUT", "absent.md", &[("If-None-Match", "*")], "New\n").is(200);
    daemon.fs("DELETE", "plan.md", &[("If-Match", &current)], "").is(200);
}

#[test]
fn of_sixteen_racing_writes_exactly_one_wins() {
    let (ana, daemon) = serving("Start\n");
    for round in 0..20 {
        let tag = etag(&daemon.text_of("plan.md"));
        let text = |writer| format!("Round {round}, writer {writer}\n");

        let statuses =
            at_once(16, |n| daemon.fs("PUT", "plan.md", &[("If-Match", &tag)], &text(n)).status);

        assert_eq!(statuses.iter().filter(|status| **status == 412).count(), 15, "{statuses:?}");
        assert_eq!(
            ana.read("plan.md"),
            text(statuses.iter().position(|status| *status == 200).unwrap())
        );
    }
}

#[test]
fn a_repeat_with_its_key_is_answered_as_the_first_was() {
    let (_ana, daemon) = serving("Soon\n");
    let headers = [("If-Match", &*etag("Soon\n")), ("Idempotency-Key", "once")];
    for _ in 0..2 {
        daemon.fs("PUT", "plan.md", &headers, "Now\n").is(200).has(&[("etag", &etag("Now\n"))]);
    }
}

#[test]
fn a_stale_buffer_takes_the_path_and_what_it_undid_is_kept() {
    let (ana, daemon) = serving("Monday\nTea\n");
    daemon.append("plan.md", "Tell Ben").ok();

    let answer = daemon.put("plan.md", "Friday\nTea\n").is(200);

    assert!(answer.header("x-cairn-warning").contains("cairn conflicts"));
    assert_eq!(ana.conflict_sides("plan.md"), ["Friday\nTea\n", "Friday\nTea\n\nTell Ben\n"]);
    daemon.put("plan.md", "Friday\nCoffee\n").lacks("x-cairn-warning");
    assert_eq!(ana.conflicts().len(), 1);
}

#[test]
fn undoing_ones_own_change_or_a_change_one_has_read_is_no_conflict() {
    let (ana, daemon) = serving("Monday\n");
    daemon.put("plan.md", "Monday\nTell Ben\n").is(200);
    daemon.put("plan.md", "Friday\n").is(200);
    daemon.append("plan.md", "Tell Cy").ok();
    daemon.fs("PUT", "plan.md", &[("If-Match", &etag(&ana.read("plan.md")))], "Sunday\n").is(200);
    assert!(ana.conflicts().is_empty());
}

#[test]
fn a_fact_can_be_rewritten_with_a_warning_and_a_derived_file_cannot() {
    let ana = Machine::alone();
    let daemon = ana.serve();
    let fact = daemon.add("Deploys need the VPN").path;

    let answer = daemon.put(&fact, &ana.read(&fact).replace("Worth", "Not worth")).is(200);

    assert!(answer.header("x-cairn-warning").contains("cairn supersede"));
    daemon.put("NOTEBOOK.md", "Mine\n").is(403);
    daemon.put("new/INDEX.md", &ana.read("NOTEBOOK.md")).is(403);
}

#[test]
fn what_could_not_be_checked_out_everywhere_is_refused() {
    let (_ana, daemon) = serving("Soon\n");
    assert!(daemon.put("Plan.md", "x").is(409).says("plan.md"));
    daemon.put("plan.md/inside.md", "x").is(409);
    daemon.put("why%3F.md", "x").is(400);
    daemon.put("big.md", &"x".repeat((4 << 20) + 1)).is(413);
}
