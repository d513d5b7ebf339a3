//! Whole-file writes that meet a person in the same folder.

use super::{edit, etag, serving};
use crate::team::{Machine, column, eventually};

#[test]
fn a_save_of_a_moment_ago_is_what_a_precondition_meets() {
    let (ana, daemon) = serving("Monday\n");

    ana.save("plan.md", "Friday\n");
    let refusal = daemon.fs("PUT", "plan.md", &[("If-Match", &etag("Monday\n"))], "Sunday\n");

    refusal.is(412).has(&[("etag", &etag("Friday\n"))]);
    assert_eq!(daemon.status()["uncommitted"], 1, "a refused write committed the save");
    ana.save("new.md", "Draft\n");
    daemon.fs("PUT", "new.md", &[("If-None-Match", "*")], "Mine\n").is(412);
    ana.save("new.md", "Second draft\n");
    assert_eq!(daemon.text_of("new.md"), "Second draft\n");
}

#[test]
fn a_save_that_a_write_names_by_its_etag_is_committed_and_then_replaced() {
    let (ana, daemon) = serving("Monday\n");

    ana.save("plan.md", "Friday\n");
    daemon.fs("PUT", "plan.md", &[("If-Match", &etag("Friday\n"))], "Sunday\n").is(200);

    assert_eq!([ana.read("plan.md"), daemon.text_of("plan.md")], ["Sunday\n"; 2]);
    let history = daemon.get("/.revisions/plan.md").ok();
    assert_eq!(column(&history["revisions"], "author"), ["Ana", "External (Ana)", "Ana"]);
}

#[test]
fn any_other_write_leaves_a_fresh_save_alone_and_is_merged_with_it_later() {
    let (ana, daemon) = serving("Monday\n\nTea\n");

    ana.save("plan.md", "Friday\n\nTea\n");
    let answer = daemon.put("plan.md", "Monday\n\nCoffee\n").is(200);

    assert!(answer.header("x-cairn-warning").contains("once they are done"));
    assert!(ana.read("plan.md") == "Friday\n\nTea\n" && !ana.stores("Friday"));
    daemon.sync();
    assert_eq!(ana.read("plan.md"), "Friday\n\nCoffee\n");
}

#[test]
fn a_file_that_is_not_cairns_to_replace_is_refused_and_left_alone() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    ana.save(".git/info/exclude", "private.md\n").save("private.md", "Mine\n");
    ana.save("loose.txt", "Mine\n").save("plan.md", "Mine\n").git(&["add", "plan.md"]);
    let daemon = ana.serve();

    for (path, why) in [("plan.md", "staged"), ("private.md", "ignores"), ("loose.txt", "links")] {
        assert!(daemon.put(path, "Theirs\n").is(409).says(why));
        daemon.fs("PUT", path, &[("If-None-Match", "*")], "Theirs\n").is(412);
        daemon.fs("DELETE", path, &[], "").is(409);
        daemon.post(&format!("/.fs/{path}"), edit("Mine\n", "Theirs\n")).is(409);
        assert_eq!(ana.read(path), "Mine\n");
    }
}

#[test]
fn nothing_is_written_or_read_through_a_link() {
    let (ana, daemon) = serving("Soon\n");
    let outside = ana.cd("../outside");
    outside.save("other.md", "Outside\n");
    ana.run("ln", &["-s", "../outside", "link"]).is(0);
    ana.run("ln", &["-s", "../outside/other.md", "link.md"]).is(0);

    for path in ["link/other.md", "link.md"] {
        daemon.put(path, "Inside\n").is(409);
        daemon.fs("GET", path, &[], "").is(404);
    }
    assert_eq!(outside.read("other.md"), "Outside\n");
}

#[test]
fn while_a_person_is_away_a_write_is_taken_with_a_warning() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    let daemon = ana.serve();
    ana.git(&["switch", "--detach"]);

    let answer = daemon.put("plan.md", "Friday\n").is(200);

    assert!(answer.header("x-cairn-warning").contains("HEAD is detached"));
    assert_eq!([ana.read("plan.md"), daemon.text_of("plan.md")], ["Monday\n", "Friday\n"]);
    ana.git(&["switch", "main"]);
    eventually("the folder catches up", || ana.read("plan.md") == "Friday\n");
}

#[test]
fn a_persons_change_that_must_wait_makes_the_write_wait() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    let daemon = ana.serve();

    ana.save(".git/index.lock", "").save("plan.md", "Wednesday\n");
    daemon.fs("PUT", "plan.md", &[("If-Match", &etag("Monday\n"))], "Friday\n").is(412);
    daemon.put("plan.md", "Friday\n").is(503);
    assert_eq!(ana.read("plan.md"), "Wednesday\n");
}

#[test]
fn a_persons_commit_is_replaced_only_once_it_is_taken_in() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    let daemon = ana.serve();
    ana.commit("plan.md", "Tuesday\n");

    daemon.fs("PUT", "plan.md", &[("If-Match", &etag("Monday\n"))], "Friday\n").is(412);
    daemon.fs("PUT", "plan.md", &[("If-Match", &etag("Tuesday\n"))], "Friday\n").is(503);
    daemon.sync();
    daemon.fs("PUT", "plan.md", &[("If-Match", &etag("Tuesday\n"))], "Friday\n").is(200);

    assert_eq!([ana.read("plan.md"), daemon.text_of("plan.md")], ["Friday\n"; 2]);
    assert!(daemon.get("/.revisions/plan.md").says("Write plan.md by hand"));
}
