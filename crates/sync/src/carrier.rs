//! Whether another machine can be counted on to carry this one's inbox.
//!
//! Whoever wins a race goes on pushing to the branch, and is the *carrier*. Whoever loses one only posts
//! from then on, for as long as its posts keep arriving there. So a crowd settles on one carrier with no
//! election, and finds another when that falls silent.

use std::time::{Duration, Instant};

use cairn_git::{Id, Repository};
use cairn_store::Clock;
use parking_lot::Mutex;

/// How long a post is waited for, in the time that it took to make: a slow remote or a busy machine slows
/// the carrier too. It is drawn at random, so that a crowd does not give up all at once.
const POSTS_WORTH: std::ops::Range<u32> = 5..12;

const SHORTEST_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Carrier {
    clock: Clock,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// The oldest head that was posted, and that the branch lacks.
    awaited: Option<Id>,
    /// When another machine last won a race, or carried a post.
    last_sign: Option<Instant>,
    patience: Duration,
}

impl Carrier {
    pub(crate) fn new(clock: Clock) -> Self {
        Self { clock, seen: Mutex::default() }
    }

    pub(crate) fn is_counted_on(&self) -> bool {
        let seen = self.seen.lock();
        seen.last_sign.is_some_and(|sign| self.clock.since(sign) < seen.patience)
    }

    /// Takes whoever has just won a race for the carrier.
    pub(crate) fn count_on(&self) {
        self.seen.lock().last_sign = Some(self.clock.now());
    }

    /// For a machine that has won a race, and so is the carrier itself.
    pub(crate) fn do_without(&self) {
        *self.seen.lock() = Seen::default();
    }

    /// `between_pushes` is the least time that a machine lets pass before its next.
    pub(crate) fn note_post(&self, head: Id, took: Duration, between_pushes: Duration) {
        let mut seen = self.seen.lock();
        seen.awaited.get_or_insert(head);
        seen.patience =
            (took * fastrand::u32(POSTS_WORTH)).max(SHORTEST_PATIENCE) + between_pushes * 2;
    }

    /// Sees whether the branch, which ends at `tip`, has the awaited post.
    pub(crate) fn look_at(&self, repo: &Repository, tip: Id) {
        let mut seen = self.seen.lock();
        // A post that a purge has taken out of this repository will not arrive either.
        if seen.awaited.take_if(|head| repo.history.contains(tip, *head).unwrap_or(false)).is_some()
        {
            seen.last_sign = Some(self.clock.now());
        }
    }
}
