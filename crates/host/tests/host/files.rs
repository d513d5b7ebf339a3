//! Files and events as a library's caller meets them: within a grant, and between processes.

use std::path::Path;
use std::time::Duration;

use cairn_api::{ErrorCode, FileWrite, Moment, Operations, RevisionQuery};
use cairn_host::{Handle, Host, Options, Role};
use cairn_rules::{Caller, Grant, Scope};

use crate::scratch::{Scratch, commit};

/// Far longer than any test may take, so that a poll which runs to its end hangs the test.
const FOR_EVER: Duration = Duration::from_secs(3600);

fn open(folder: &Path, role: Role) -> (Host, Handle) {
    let notebook = Host::open(folder, Options { role, ..Options::default() }).unwrap();
    let owner = notebook.handle(notebook.owner());
    (notebook, owner)
}

fn write(handle: &Handle, path: &str) -> Result<(), ErrorCode> {
    let written = handle.write_file(path.into(), path.into(), FileWrite::default());
    written.map(drop).map_err(|error| error.code)
}

#[test]
fn nothing_outside_a_grant_shows_in_files_events_or_revisions() {
    let scratch = Scratch::new();
    let folder = scratch.notebook("a");
    commit(&folder, ".cairn/config.toml", "format = 1\nderived = \"all\"\n");
    let (notebook, owner) = open(&folder, Role::Command);
    let grant = Grant::new(&["work".into()], &[Scope::Read, Scope::Write], &[]).unwrap();
    let guest = notebook.handle(Caller { grant, ..notebook.owner() });
    let start = guest.events(None, Duration::ZERO).unwrap().cursor;
    write(&owner, "work/plan.md").unwrap();
    write(&owner, "diary.md").unwrap();
    owner.rebuild_index().unwrap();
    owner.read_file("work/INDEX.md".into()).unwrap();

    let listed = guest.list_files(None, None).unwrap();
    assert_eq!(Vec::from_iter(listed.iter().map(|file| &file.name)), ["work/plan.md"]);
    let events = guest.events(Some(start), Duration::ZERO).unwrap().events;
    assert_eq!(Vec::from_iter(events.iter().map(|event| &event.path)), ["work/plan.md"]);
    let history = guest.revisions(RevisionQuery::default()).unwrap().revisions;
    assert_eq!(
        Vec::from_iter(history.iter().map(|revision| &revision.message)),
        ["Create work/plan.md"]
    );
    let first = Moment::Before(history[0].rev.clone());
    assert_eq!(guest.compare(first.clone(), Moment::Working).unwrap().files.len(), 1);
    for path in ["diary.md", "work/INDEX.md"].map(String::from) {
        assert_eq!(guest.read_file(path.clone()).unwrap_err().code, ErrorCode::NotFound);
        assert!(guest.read_revision(path.clone(), Moment::Head).is_err());
        assert_eq!(guest.diff_file(path.clone(), first.clone(), Moment::Head).unwrap(), "");
        assert_eq!(write(&guest, &path), Err(ErrorCode::Forbidden));
    }
    let deleted = guest.delete_file("work/plan.md".into(), FileWrite::default());
    assert_eq!(deleted.unwrap_err().code, ErrorCode::Forbidden);
    notebook.close().unwrap();
}

#[test]
fn a_long_poll_holds_up_neither_a_daemon_nor_a_shutdown() {
    let scratch = Scratch::new();
    let folder = scratch.notebook("a");
    let (resident, agent) = open(&folder, Role::Resident);
    let start = agent.events(None, Duration::ZERO).unwrap().cursor;
    std::thread::scope(|scope| {
        let poll = scope.spawn(|| agent.events(Some(start), FOR_EVER));
        let (daemon, _) = open(&folder, Role::Daemon);
        let page = poll.join().unwrap().unwrap();
        assert!(page.resync, "the daemon cannot know what came before it");

        // On a slow machine the resident may have written once more before the daemon got the lock.
        let cursor = agent.events(None, Duration::ZERO).unwrap().cursor;
        let poll = scope.spawn(|| agent.events(Some(cursor), FOR_EVER));
        write(&agent, "forwarded.txt").unwrap();
        assert_eq!(poll.join().unwrap().unwrap().events[0].path, "forwarded.txt");
        assert_eq!(agent.read_file("forwarded.txt".into()).unwrap().bytes, b"forwarded.txt");

        let poll = scope.spawn(|| agent.events(None, FOR_EVER));
        resident.close().unwrap();
        assert_eq!(poll.join().unwrap().unwrap_err().code, ErrorCode::Busy);
        daemon.close().unwrap();
    });
}
