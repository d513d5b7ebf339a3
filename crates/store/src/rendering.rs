//! Bringing the derived files up to the notes: outside the commit lock, and less often under load.
//!
//! Each time costs a commit that says nothing new, and work that grows with the notebook. So a burst
//! of changes is followed at once, and a steady stream only now and then, or when it pauses.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use cairn_error::{Error, Result};
use cairn_git::{Id, Repository};
use parking_lot::Mutex;

use crate::store::{Mirror, Store};

/// Each rendering is paid for with this much time, and with a second for so many bytes that it writes.
const PRICE: Duration = Duration::from_secs(30);
const BYTES_A_SECOND: usize = 10_000;

/// How much may be owed before the next one has to wait: some twenty small ones.
const CREDIT: Duration = Duration::from_secs(600);

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A head that stands still for this long is rendered whatever is owed.
const PAUSE: Duration = Duration::from_secs(3);

/// How long somebody who can do without waits for a rendering that is under way.
const PATIENCE: Duration = Duration::from_secs(2);

/// How soon the derived files are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    /// Somebody has asked for the notebook to be in order.
    Now,
    /// Unless they have been rendered too often of late.
    InTurn,
}

/// When the derived files may next be rendered.
#[derive(Default)]
pub(crate) struct Pace {
    /// Held for the whole of a rendering.
    turn: Mutex<()>,
    account: Mutex<Account>,
}

#[derive(Default)]
struct Account {
    paid_at: Option<Instant>,
    /// The head whose rendering was last put off, and since when it has been the head.
    put_off: Option<(Id, Instant)>,
}

impl Account {
    fn allows(&mut self, head: Id, now: Instant) -> bool {
        if self.paid_at.is_none_or(|paid_at| paid_at <= now + CREDIT) {
            return true;
        }
        self.put_off.take_if(|(earlier, _)| *earlier != head);
        now >= self.put_off.get_or_insert((head, now)).1 + PAUSE
    }

    fn charge(&mut self, bytes: usize, now: Instant) {
        let paid_at = self.paid_at.map_or(now, |paid_at| paid_at.max(now))
            + PRICE
            + Duration::from_secs((bytes / BYTES_A_SECOND) as u64);
        self.paid_at = Some(paid_at.min(now + CREDIT + LONGEST_WAIT));
    }
}

/// Commits the derived files of the head as it is now. Returns false if it has put that off.
pub fn render<M: Mirror>(store: &Store<M>, when: When) -> Result<bool> {
    let Pace { turn, account } = &store.pace;
    let turn = match when {
        When::Now => Some(turn.lock()),
        When::InTurn => may_render(store).then(|| turn.try_lock_for(PATIENCE)).flatten(),
    };
    if turn.is_none() {
        return Ok(false);
    }
    let head = store.trial()?;
    if head.now.config.review.protected {
        store.exclusive(|writer| writer.tip.regenerate())?;
    } else if head.derived_lag_since().is_some() {
        let files = head.render()?;
        let bytes = files.iter().flat_map(|(_, text)| text).map(Vec::len).sum();
        store.exclusive(|writer| writer.tip.commit_rendered(&head, files))?;
        account.lock().charge(bytes, store.clock.now());
    }
    account.lock().put_off = None;
    Ok(true)
}

/// Leaves the derived files to another machine for a while, or until the head stands still.
pub fn put_off<M: Mirror>(store: &Store<M>) {
    store.pace.account.lock().paid_at = Some(store.clock.now() + CREDIT + LONGEST_WAIT);
}

/// Whether it is the turn of the derived files, should any be due.
pub fn may_render<M: Mirror>(store: &Store<M>) -> bool {
    store.pace.account.lock().allows(store.snapshot().commit, store.clock.now())
}

/// Whether derived files are due that have been put off.
pub fn is_put_off<M: Mirror>(store: &Store<M>) -> Result<bool> {
    let has_waited = store.pace.account.lock().put_off.is_some();
    Ok(has_waited && store.trial()?.derived_lag_since().is_some())
}

/// The commit that [`record_lag`] was last told of.
pub(crate) fn recorded_lag(repo: &Repository) -> Option<Id> {
    Id::from_hex(&std::fs::read(lag_file(repo)).ok()?).ok()
}

/// Records the last commit whose notes the derived files were made from, or that they are exact, for a
/// start after a crash. Record a lag before the head's ref moves, and its end after.
pub fn record_lag(repo: &Repository, since: Option<Id>) -> Result<()> {
    match since {
        _ if since == recorded_lag(repo) => Ok(()),
        Some(commit) => {
            Ok(cairn_git::write_durably(&lag_file(repo), commit.to_string().as_bytes())?)
        }
        None => std::fs::remove_file(lag_file(repo)).map_err(Error::internal),
    }
}

fn lag_file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("state/derived-lag")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which a head that moves every second is rendered, if each time writes so many `bytes`.
    fn renderings(bytes: usize, seconds: u8) -> Vec<u8> {
        let (mut account, start) = (Account::default(), Instant::now());
        let is_rendered = |second: &u8| {
            let now = start + Duration::from_secs((*second).into());
            account
                .allows(Id::from([*second; 20]), now)
                .then(|| account.charge(bytes, now))
                .is_some()
        };
        (0..seconds).filter(is_rendered).collect()
    }

    #[test]
    fn a_burst_is_followed_at_once_and_a_stream_twice_a_minute() {
        assert_eq!(renderings(0, 100), Vec::from_iter((0..=20).chain([30, 60, 90])));
    }

    #[test]
    fn a_stream_that_changes_many_derived_files_is_followed_once_a_minute() {
        assert_eq!(renderings(10 << 20, 130), [0, 60, 120]);
    }

    #[test]
    fn a_pause_is_enough_whatever_is_owed() {
        let (mut account, start, head) = (Account::default(), Instant::now(), Id::from([1; 20]));
        account.charge(10 << 20, start);

        assert!(!account.allows(head, start));
        assert!(account.allows(head, start + PAUSE));
    }
}
