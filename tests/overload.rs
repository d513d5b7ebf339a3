//! Past its limits a daemon refuses, and clients that stall shut nobody out.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::team::{Daemon, Machine, eventually};

/// Sends the start of a request, and leaves the connection open.
fn begin(daemon: &Daemon, line: &str, length: usize, body: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
    let token = daemon.token.as_ref().unwrap();
    let head = format!(
        "{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    );
    let _it_may_be_dropped_for_a_newer_one = stream.write_all(&[head.as_bytes(), body].concat());
    stream
}

fn status_of(mut stream: &TcpStream) -> String {
    let mut line = [0; 12];
    let _a_reset_gives_no_status = stream.read_exact(&mut line);
    String::from_utf8_lossy(&line[9..]).into()
}

#[test]
fn more_stalled_clients_than_the_daemon_has_files_shut_nobody_out() {
    let daemon = Machine::alone().serve_with_files(128);

    let stalled: Vec<_> = (0..300).map(|_| begin(&daemon, "POST /v1/notes", 100, b"{")).collect();

    let added = daemon.add("Still served");
    assert_eq!(daemon.note(&added.id).ok()["title"], "Still served");
    assert_eq!(status_of(&stalled[0]), "\0\0\0", "the longest wait is the one that is ended");
}

#[test]
fn large_uploads_are_refused_while_others_fill_the_budget_and_small_notes_are_not() {
    let daemon = Machine::alone().serve();
    let most = vec![0; 45 << 20];
    let upload = || status_of(&begin(&daemon, "PUT /.fs/whole.bin", most.len(), &most));

    let stalled = [1, 2].map(|n| begin(&daemon, &format!("PUT /.fs/{n}.bin"), 50 << 20, &most));

    assert_eq!(upload(), "503");
    daemon.add("Still served");
    drop(stalled);
    eventually("an upload is taken", || upload() == "200");
    assert_eq!(daemon.get("/.fs/1.bin").status, 404);
}

#[test]
fn large_downloads_are_refused_while_others_go_unread_and_small_ones_are_not() {
    let daemon = Machine::with_note("plan.md", "Plan\n").serve();
    let large = vec![0; 45 << 20];
    assert_eq!(status_of(&begin(&daemon, "PUT /.fs/large.bin", large.len(), &large)), "200");
    let download = || begin(&daemon, "GET /.fs/large.bin", 0, b"");

    let unread = [download(), download()];

    assert_eq!(unread.each_ref().map(status_of), ["200", "200"]);
    daemon.get("/.fs/large.bin").is(503).header("retry-after");
    assert_eq!(daemon.get("/.fs/plan.md").is(200).output, "Plan\n");
    drop(unread);
    eventually("a download is served", || status_of(&download()) == "200");
}
