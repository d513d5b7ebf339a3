//! Races and failures of the remote, each made to happen at an exact moment.

#![allow(clippy::unwrap_used, reason = "a panic in the fixture is a failed test")]

#[path = "../../../../tests/crates/head.rs"]
mod head;
#[path = "../../../../tests/crates/scratch.rs"]
mod scratch;

mod inboxes;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use cairn_error::ErrorCode;
use cairn_git::{Id, Patience, RefUpdates, Remote, RemoteError, WithInboxes};
use cairn_store::{Clock, Place, Store, Transaction};
use cairn_sync::{Background, Edit, Queue, Syncer, Transport, Urgency};
use parking_lot::Mutex;

use crate::head::{no_progress, put, text};
use crate::scratch::{Scratch, commit, git};

const PERIOD: Duration = Duration::from_secs(100);

/// What happens to one push.
enum Mishap {
    /// This runs just before it.
    Before(Box<dyn FnOnce() + Send>),
    /// It lands, and its answer is lost.
    LostAnswer,
    Unreachable,
    Refused,
}

#[derive(Default)]
struct Network {
    mishaps: Mutex<VecDeque<Mishap>>,
    fetches: AtomicUsize,
    pushes: AtomicUsize,
}

impl Transport for Network {
    fn fetch(
        &self,
        remote: &Remote,
        branch: &str,
        inboxes: WithInboxes,
        patience: &Patience,
    ) -> Result<Option<Id>, RemoteError> {
        self.fetches.fetch_add(1, Ordering::SeqCst);
        remote.fetch(branch, inboxes, patience)
    }

    fn push(
        &self,
        remote: &Remote,
        branch: &str,
        commit: Id,
        other: &RefUpdates,
        patience: &Patience,
    ) -> Result<(), RemoteError> {
        self.pushes.fetch_add(1, Ordering::SeqCst);
        let (mishap, push) =
            (self.mishaps.lock().pop_front(), || remote.push(branch, commit, other, patience));
        match mishap {
            None => push(),
            Some(Mishap::Before(meanwhile)) => {
                meanwhile();
                push()
            }
            Some(Mishap::LostAnswer) => push().and(Err(RemoteError::Unreachable("reset".into()))),
            Some(Mishap::Unreachable) => Err(RemoteError::Unreachable("no route".into())),
            Some(Mishap::Refused) => Err(RemoteError::Refused("protected".into())),
        }
    }
}

/// Adds a line to `plan.md`.
struct Append(&'static str);

impl Edit<()> for Append {
    fn apply(&mut self, _: &Transaction, trial: &mut Transaction) {
        let old = text(&trial.now, "plan.md").unwrap();
        put(trial, "plan.md", &format!("{old}{}\n", self.0)).unwrap();
    }
}

struct Machine {
    store: Arc<Store<()>>,
    syncer: Arc<Syncer<Store<()>>>,
    queue: Queue<Append>,
    network: Arc<Network>,
}

impl Machine {
    fn new(folder: &Path, mishaps: impl IntoIterator<Item = Mishap>) -> Self {
        let store =
            Store::open(Place::find(folder).unwrap(), Clock::default(), &no_progress(), |_| Ok(()));
        let store = Arc::new(store.unwrap());
        let network = Arc::new(Network {
            mishaps: Mutex::new(mishaps.into_iter().collect()),
            ..Network::default()
        });
        let syncer =
            Syncer::new(store.clone(), network.clone(), Box::new(()), Patience::new(PERIOD, false));
        Self { store, syncer: syncer.unwrap().into(), queue: Queue::default(), network }
    }

    /// Returns how the push went.
    fn append(&self, line: &'static str) -> Result<(), ErrorCode> {
        let answer = self.queue.submit(&self.syncer, Some(Append(line)), Urgency::Usual).unwrap();
        answer.edit.unwrap();
        answer.published.map_err(|error| error.code)
    }

    fn add(&self, path: &str) {
        self.store.write(|head| put(head, path, "New\n")).unwrap();
    }

    fn plan(&self) -> String {
        text(&self.store.snapshot(), "plan.md").unwrap()
    }

    fn pushes(&self) -> usize {
        self.network.pushes.load(Ordering::SeqCst)
    }
}

#[test]
fn an_edit_that_loses_a_race_is_made_again_on_the_winners_text() {
    let scratch = Scratch::new();
    let [a, b] = scratch.clones(["a", "b"]);
    let winner = Mishap::Before(Box::new(move || Machine::new(&b, []).append("Theirs").unwrap()));

    Machine::new(&a, [winner]).append("Mine").unwrap();

    assert_eq!(scratch.published("plan.md"), "Plan\nTheirs\nMine\n");
}

#[test]
fn an_edit_whose_answer_is_lost_is_made_once() {
    let scratch = Scratch::new();
    let [a] = scratch.clones(["a"]);
    let machine = Machine::new(&a, [Mishap::LostAnswer]);

    machine.append("Mine").unwrap();

    assert_eq!(scratch.published("plan.md"), "Plan\nMine\n");
    assert_eq!(machine.plan(), "Plan\nMine\n");
}

#[test]
fn an_edit_that_cannot_be_pushed_is_kept_for_the_next_pass() {
    let scratch = Scratch::new();
    let [a] = scratch.clones(["a"]);
    let machine = Machine::new(&a, [Mishap::Unreachable]);

    assert_eq!(machine.append("Mine"), Err(ErrorCode::Offline));
    assert_eq!(machine.syncer.pass().unwrap().pushed, 1);

    assert_eq!(scratch.published("plan.md"), "Plan\nMine\n");
}

#[test]
fn an_edit_that_must_be_published_is_dropped_if_the_remote_refuses() {
    let scratch = Scratch::new();
    let [a] = scratch.clones(["a"]);
    let machine = Machine::new(&a, [Mishap::Refused]);

    let outcome = machine.syncer.publish_or_drop(&mut Append("Mine"));

    assert_eq!(outcome.unwrap_err().code, ErrorCode::Refused);
    assert_eq!(machine.plan(), "Plan\n");
}

#[test]
fn edits_that_arrive_during_a_push_share_the_next() {
    let (scratch, (began, has_begun), (release, is_released)) =
        (Scratch::new(), mpsc::channel(), mpsc::channel());
    let [a] = scratch.clones(["a"]);
    let held = Mishap::Before(Box::new(move || {
        began.send(()).map(|()| is_released.recv().unwrap()).unwrap()
    }));
    let machine = &Machine::new(&a, [held]);

    std::thread::scope(|scope| {
        scope.spawn(|| machine.append("First").unwrap());
        has_begun.recv().unwrap();
        for line in ["Second", "Third", "Fourth"] {
            scope.spawn(move || machine.append(line).unwrap());
        }
        while machine.queue.depth() < 3 {
            std::thread::yield_now();
        }
        release.send(()).unwrap();
    });

    assert_eq!(scratch.published("plan.md").lines().count(), 5);
    assert_eq!(machine.pushes(), 2);
}

#[test]
fn nothing_is_pushed_to_a_remote_that_has_lost_commits() {
    let scratch = Scratch::new();
    let [a, b] = scratch.clones(["a", "b"]);
    let machine = Machine::new(&a, []);
    machine.append("Published").unwrap();
    commit(&b, "other.md", "Other\n");
    git(&b, &["push", "-q", "--force"]);

    assert_eq!(machine.append("Kept"), Err(ErrorCode::Rewritten));

    assert_eq!(machine.pushes(), 1);
    assert_eq!(machine.plan(), "Plan\nPublished\nKept\n");
}

#[test]
fn the_background_fetches_once_a_period_and_pushes_news_at_once() {
    let scratch = Scratch::new();
    let [a] = scratch.clones(["a"]);
    let machine = Machine::new(&a, []);
    let mut background = Background::new(machine.syncer.clone(), Some(PERIOD));

    for _ in 0..4 {
        background.step();
        machine.store.clock.advance(PERIOD / 2);
    }
    background.step();
    assert_eq!(machine.network.fetches.load(Ordering::SeqCst), 3);

    machine.add("new.md");
    background.step();
    assert_eq!(scratch.published("new.md"), "New\n");
}

#[test]
fn the_background_leaves_ten_seconds_between_its_pushes_to_a_hosted_forge() {
    let scratch = Scratch::new();
    let [a] = scratch.clones(["a"]);
    let (hosted, folder) =
        ("https://github.com/acme/notes", git(&a, &["remote", "get-url", "origin"]));
    // git never goes there.
    git(&a, &["config", &format!("url.{}.insteadOf", folder.trim()), hosted]);
    git(&a, &["remote", "set-url", "origin", hosted]);
    let machine = Machine::new(&a, []);
    let mut background = Background::new(machine.syncer.clone(), Some(PERIOD));

    for write in 0..10 {
        machine.add(&format!("{write}.md"));
        background.step();
        machine.store.clock.advance(Duration::from_secs(6));
    }

    // On a slow machine, the time that a step takes counts too.
    assert!((5..10).contains(&machine.pushes()), "{} pushes", machine.pushes());
}

#[test]
fn after_each_refusal_the_background_waits_twice_as_long_up_to_five_minutes() {
    let scratch = Scratch::new();
    let [a] = scratch.clones(["a"]);
    let machine = Machine::new(&a, std::iter::repeat_with(|| Mishap::Refused).take(9));
    let mut background = Background::new(machine.syncer.clone(), Some(PERIOD / 2));
    machine.add("new.md");

    let pushed_in = (0..20).filter(|_| {
        let before = machine.pushes();
        background.step();
        machine.store.clock.advance(PERIOD / 2);
        machine.pushes() > before
    });

    assert_eq!(Vec::from_iter(pushed_in), [0, 2, 6, 12, 18]);
}

#[test]
fn a_background_without_a_period_never_talks_to_the_remote() {
    let scratch = Scratch::new();
    let [a] = scratch.clones(["a"]);
    let machine = Machine::new(&a, []);
    let mut background = Background::new(machine.syncer.clone(), None);
    machine.add("new.md");

    machine.store.clock.advance(100 * PERIOD);
    background.step();

    assert_eq!(machine.network.fetches.load(Ordering::SeqCst) + machine.pushes(), 0);
}
