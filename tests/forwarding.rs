//! One writer per notebook, however many processes there are.

use rustix::process::Signal;

use crate::team::{Machine, at_once, text};

#[test]
fn a_command_beside_a_daemon_goes_through_it() {
    let ana = Machine::alone();
    let daemon = ana.serve();

    let (by_command, by_request) = (ana.add("By command"), daemon.add("By request"));

    assert_eq!(daemon.note(&by_command.id).ok()["author"], "Ana");
    assert_eq!(ana.show(&by_request.id)["title"], "By request");
    assert_eq!(ana.status()["daemon"], true);
    ana.cairn(&["show", "nowhere.md"]).error(1, "not_found");
}

#[test]
fn forwarding_works_where_the_path_is_too_long_for_a_socket() {
    let ana = Machine::before_init().cd(&"a rather long folder name/".repeat(6));
    let daemon = ana.serve_with(&["--init"]);

    assert_eq!(daemon.note(&ana.add("Deep down").id).ok()["title"], "Deep down");
}

#[test]
fn many_commands_at_once_each_write_exactly_once() {
    let ana = Machine::alone();

    let added = at_once(12, |n| ana.add(&format!("Fact {n}")));

    assert_eq!(ana.list("id").len(), 12);
    assert!(added.iter().all(|note| !note.duplicate && ana.authors(&note.path) == ["Ana"]));
    assert!(ana.is_clean());
    ana.cairn(&["index", "--check"]).ok();
}

#[test]
fn two_clients_append_to_one_note_and_all_lines_are_there() {
    let ana = Machine::with_note("log.md", "# Log\n");
    let line = |client, n| format!("- client {client} line {n}.");

    at_once(2, |client| {
        for n in 0..10 {
            ana.cairn(&["append", "log.md", &line(client, n)]).ok();
        }
    });

    let log = ana.read("log.md");
    assert!((0..20).all(|n| log.matches(&line(n % 2, n / 2)).count() == 1), "{log}");
}

#[test]
fn a_daemon_takes_over_from_commands_and_hands_back_without_a_failed_write() {
    let ana = Machine::alone();

    at_once(4, |worker| {
        for n in 0..6 {
            if worker == 0 {
                ana.serve().stop();
            } else {
                ana.add(&format!("Fact {worker} {n}"));
            }
        }
    });

    assert_eq!(ana.list("id").len(), 18);
    assert!(ana.is_clean());
}

#[test]
fn a_second_daemon_is_refused_and_the_first_carries_on() {
    let ana = Machine::alone();
    let first = ana.serve();

    let second = ana.cairn_plain(&["serve", "--listen", "127.0.0.1:0"]).is(1);

    assert!(second.says("already") && !second.says("listening on http"));
    assert_eq!(first.note(&ana.add("Still here").id).ok()["title"], "Still here");
}

#[test]
fn a_suspended_writer_is_named_and_a_write_to_it_can_be_repeated() {
    let ana = Machine::with_note("log.md", "# Log\n");
    let daemon = ana.serve();
    let append = ["append", "log.md", "- once"];
    let commands: [&[&str]; 5] =
        [&append, &["add", "A fact"], &["status"], &["doctor"], &["serve", "--listen=127.0.0.1:0"]];

    daemon.signal(Signal::STOP);
    let answers = at_once(commands.len(), |n| ana.cairn(commands[n]));
    daemon.signal(Signal::CONT);

    let remedy = format!("kill -CONT {}", daemon.id());
    assert!(answers.iter().all(|answer| !answer.succeeded() && answer.says(&remedy)));
    assert!(answers[..2].iter().all(|answer| answer.says("may yet be made")));
    let error = answers[0].json();
    let key = ["--idempotency-key", text(&error["error"]["idempotency_key"])];
    ana.cairn(&[&append[..], &key].concat()).ok();
    ana.cairn(commands[1]).ok();
    daemon.stop();
    assert_eq!((ana.read("log.md").matches("- once").count(), ana.list("id").len()), (1, 2));
}
