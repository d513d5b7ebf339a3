//! Waiting for conditions, and doing things at the same time.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

/// Below Cairn's own 30 s periods, so that a test cannot pass by outlasting one of them.
const PATIENCE: Duration = Duration::from_secs(25);

/// Many conditions start a process, and polling should leave the cores to Cairn.
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

#[track_caller]
pub(crate) fn eventually(what: &str, holds: impl FnMut() -> bool) {
    eventually_within(PATIENCE, what, holds);
}

#[track_caller]
pub(crate) fn eventually_within(limit: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < limit, "waited {limit:?} in vain until {what}");
        thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(5), LONGEST_PAUSE));
    }
}

/// Runs `work(0)` to `work(count - 1)` on threads that start together.
pub(crate) fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(count);
    let work = |n| {
        start.wait();
        work(n)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|n| scope.spawn(move || work(n))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
