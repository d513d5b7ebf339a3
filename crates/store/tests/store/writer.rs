use std::path::Path;
use std::time::Duration;

use cairn_error::{Error, ErrorCode, Result};
use cairn_store::{Clock, Mirror, Place, Snapshot, Store};

use crate::head::{no_progress, put, text};
use crate::scratch::Scratch;

pub(crate) fn open<M: Mirror>(folder: &Path, mirror: M) -> Store<M> {
    Store::open(Place::find(folder).unwrap(), Clock::default(), &no_progress(), |_| Ok(mirror))
        .unwrap()
}

/// Records what is done to it, and cannot follow a head that has `broken.md`.
#[derive(Default)]
struct Recorder(Vec<&'static str>);

impl Mirror for Recorder {
    fn follow(&mut self, head: &Snapshot) -> Result<Snapshot> {
        self.0.push("followed");
        text(head, "broken.md").map_or(Ok(head.clone()), |_| Err(Error::internal("no room")))
    }
}

#[test]
fn an_acknowledged_write_is_there_after_a_crash() {
    let scratch = Scratch::new();
    let folder = scratch.notebook("a");

    open(&folder, ()).write(|head| put(head, "a.md", "Kept\n")).unwrap();

    assert_eq!(text(&open(&folder, ()).snapshot(), "a.md").unwrap(), "Kept\n");
}

#[test]
fn a_write_that_fails_or_panics_leaves_nothing_and_the_next_goes_through() {
    let scratch = Scratch::new();
    let store = open(&scratch.notebook("a"), ());

    let failed = store.write(|head| put(head, "a.md", "1").and(Err::<(), _>(Error::busy("no"))));
    let panicked =
        store.exclusive(|writer| put(&mut writer.tip, "a.md", "2").map(|()| panic!("a bug")));
    store.write(|head| put(head, "b.md", "3")).unwrap();

    assert_eq!(failed.unwrap_err().code, ErrorCode::Busy);
    assert_eq!(panicked.unwrap_err().code, ErrorCode::Internal);
    assert_eq!(text(&store.snapshot(), "a.md"), None);
    assert_eq!(text(&store.snapshot(), "b.md").unwrap(), "3");
}

#[test]
fn each_write_of_a_crowd_can_be_read_once_it_is_acknowledged() {
    let scratch = Scratch::new();
    let folder = scratch.notebook("a");
    let store = &open(&folder, ());

    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                for path in (0..10).map(|number| format!("{writer}/{number}.md")) {
                    store.write(|head| put(head, &path, &path)).unwrap();
                    assert_eq!(text(&store.snapshot(), &path), Some(path));
                }
            });
        }
    });

    assert_eq!(open(&folder, ()).snapshot().catalog.note_count(), 81);
}

#[test]
fn a_write_stands_though_the_mirror_cannot_follow() {
    let scratch = Scratch::new();
    let store = open(&scratch.notebook("a"), Recorder::default());

    store.write(|head| put(head, "broken.md", "Kept\n")).unwrap();

    assert_eq!(text(&store.snapshot(), "broken.md").unwrap(), "Kept\n");
}

#[test]
fn the_mirror_hears_that_a_commit_is_durable_before_it_follows() {
    let scratch = Scratch::new();
    let store = open(&scratch.notebook("a"), Recorder::default());

    let calls = store.exclusive(|writer| {
        writer.mirror.0.clear();
        put(&mut writer.tip, "a.md", "1")?;
        writer.make_durable_then(|mirror| mirror.0.push("durable"))?;
        Ok(writer.mirror.0.clone())
    });

    assert_eq!(calls.unwrap(), ["durable", "followed"]);
}

#[test]
fn a_follower_is_woken_by_a_commit_and_not_by_a_turn_that_changes_nothing() {
    let scratch = Scratch::new();
    let store = open(&scratch.notebook("a"), ());
    let follower = store.feed.follower();

    store.trial().unwrap();
    assert!(!follower.wait(Duration::ZERO));

    store.write(|head| put(head, "a.md", "1")).unwrap();
    assert!(follower.wait(Duration::ZERO));
}
