//! Background work, described without a thread. The host runs it, and a test can take single steps.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// Told how far long work has come: what it is, how much is done, and of how much.
pub type Progress = Arc<dyn Fn(&str, u64, u64) + Send + Sync>;

/// Work that is done again and again.
pub struct Job {
    /// What `status` calls it if it fails.
    pub name: &'static str,
    /// Raised when there may be something to do.
    pub wake: Arc<Signal>,
    /// How long to wait once woken, so that a burst of changes shares one step.
    pub gather: Duration,
    /// Does what is due.
    pub step: Box<dyn FnMut() -> Next + Send>,
}

/// When a job takes its next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// After this long, whatever happens meanwhile.
    After(Duration),
    /// When it is woken, or else after this long.
    WhenWoken(Duration),
}

/// A flag to sleep on.
#[derive(Default)]
pub struct Signal {
    is_raised: Mutex<bool>,
    changed: Condvar,
    listener: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl Signal {
    /// Ends every sleep, until it is lowered.
    pub fn raise(&self) {
        if !std::mem::replace(&mut *self.is_raised.lock(), true) {
            self.changed.notify_all();
            self.listener.get().inspect(|listener| listener());
        }
    }

    /// Has `listener` called whenever it goes up, for somebody who has no thread to wait with. Only the
    /// first one counts.
    pub fn listen(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(listener));
    }

    /// Whether it is up.
    pub fn is_raised(&self) -> bool {
        *self.is_raised.lock()
    }

    /// Undoes [`Self::raise`], so that a wait sleeps again.
    pub fn lower(&self) {
        *self.is_raised.lock() = false;
    }

    /// Sleeps until it is raised, for `time` at most. Returns whether it is.
    pub fn wait(&self, time: Duration) -> bool {
        let mut is_raised = self.is_raised.lock();
        self.changed.wait_while_for(&mut is_raised, |is_raised| !*is_raised, time);
        *is_raised
    }
}
