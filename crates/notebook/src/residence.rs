//! A process that stays for as long as an agent does, and sees to it that writes get published.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use cairn_api::ErrorCode;

use crate::Notebook;
use crate::error::Error;
use crate::keeper::Signal;

/// How soon a vacant seat is taken. A look costs one system call on the lock.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A standby publishes nothing, so it must go. Asking costs the writer a thread, and one can only
/// turn up in the moment between two writers.
const LOOKS_PER_DISMISSAL: usize = 20;

/// A notebook that cannot be loaded costs much more to try again.
const LOOK_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// MCP clients commonly kill a server four seconds after closing its input.
const PUBLISH_WITHIN: Duration = Duration::from_secs(3);
const CLOSE_WITHIN: Duration = Duration::from_secs(5);

/// Keeps this process ready to be the writer. See [`Notebook::reside`].
pub struct Residence {
    notebook: Notebook,
    leaving: Arc<Signal>,
}

impl Notebook {
    /// Loads the notebook in the background if it has no writer, and again whenever its writer
    /// exits or is killed, so that what that one accepted is published without another call.
    pub fn reside(&self) -> Residence {
        let residence = Residence { notebook: self.clone(), leaving: Arc::default() };
        let (seat, leaving) = (self.seat.clone(), residence.leaving.clone());
        thread::spawn(move || {
            for look in 0usize.. {
                if let Err(Error(error)) = seat.check_in_place() {
                    let folder = seat.repo.location().display();
                    tracing::error!(%folder, "{error}; {}", error.next);
                    break;
                }
                if look % LOOKS_PER_DISMISSAL == 0 && !seat.is_held() {
                    seat.dismiss_standby();
                }
                let failure = seat.reach().err();
                let failure = failure.inspect(|error| tracing::warn!(%error, "cannot load"));
                if !leaving.sleep(failure.map_or(LOOK_EVERY, |_| LOOK_AFTER_FAILURE)) {
                    break;
                }
            }
        });
        residence
    }
}

impl Residence {
    /// Tries briefly to publish what is unpublished, and closes the notebook. Work that outlasts
    /// this is left running, for the process's exit to end: what was accepted is safe already.
    pub fn leave(self) {
        self.leaving.ring();
        if self.notebook.check_in_place().is_err() {
            return;
        }
        let owner = self.notebook.handle(self.notebook.owner());
        let publish = move || {
            loop {
                match owner.publish() {
                    Err(error) if error.code == ErrorCode::Busy => thread::sleep(LOOK_EVERY / 10),
                    outcome => return outcome,
                }
            }
        };
        if let Err(why) = within(PUBLISH_WITHIN, publish) {
            tracing::warn!("any unpublished writes are kept for the next sync: {why}");
        }
        self.notebook.interrupt();
        if let Err(why) = within(CLOSE_WITHIN, move || self.notebook.close()) {
            tracing::warn!("nothing is lost, but git will catch up only later: {why}");
        }
    }
}

fn within(
    limit: Duration,
    work: impl FnOnce() -> Result<(), cairn_api::Error> + Send + 'static,
) -> Result<(), String> {
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || done.send(work().map_err(|error| error.message)));
    outcome.recv_timeout(limit).unwrap_or_else(|_| Err(format!("gave up after {limit:?}")))
}
