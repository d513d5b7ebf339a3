//! A process that stays for as long as an agent does, and sees to it that writes get published.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use cairn_api::Operations;
use cairn_error::{ErrorCode, Result};
use cairn_store::Signal;

use crate::host::Host;

/// How soon a free lock is taken. A look costs one system call on the lock.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// The writer has only to notice that the notebook was moved, or that it has given way.
const LOOK_AS_WRITER: Duration = Duration::from_secs(1);

/// A notebook that cannot be loaded costs much more to try again.
const LOOK_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// MCP clients commonly kill a server four seconds after closing its input.
const PUBLISH_WITHIN: Duration = Duration::from_secs(3);
const CLOSE_WITHIN: Duration = Duration::from_secs(5);

/// Keeps this process ready to be the writer. See [`Host::fail_over`].
pub struct Failover {
    host: Host,
    leaving: Arc<Signal>,
}

impl Host {
    /// Loads the notebook in the background if it has no writer, and again whenever its writer
    /// exits or is killed, so that what that one accepted is published without another call.
    pub fn fail_over(&self) -> Failover {
        let failover = Failover { host: self.clone(), leaving: Arc::default() };
        let (dispatcher, leaving) = (self.dispatcher.clone(), failover.leaving.clone());
        thread::spawn(move || {
            loop {
                if let Err(error) = dispatcher.check_in_place() {
                    let folder = dispatcher.repo.dirs.location().display();
                    tracing::error!(%folder, "{error}; {}", error.next);
                    break;
                }
                let pause = match dispatcher.reach() {
                    Ok(Some(_)) => LOOK_AS_WRITER,
                    Ok(None) => LOOK_EVERY,
                    Err(error) => {
                        tracing::warn!(%error, "cannot load");
                        LOOK_AFTER_FAILURE
                    }
                };
                if leaving.wait(pause) {
                    break;
                }
            }
        });
        failover
    }
}

impl Drop for Failover {
    fn drop(&mut self) {
        self.leaving.raise();
    }
}

impl Failover {
    /// Tries briefly to publish what is unpublished, and closes the notebook. Work that outlasts
    /// this is left running, for the process's exit to end: what was accepted is safe already.
    pub fn leave(self) {
        self.leaving.raise();
        if self.host.check_in_place().is_err() {
            return;
        }
        let owner = self.host.handle(self.host.owner());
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
        let host = self.host.clone();
        host.interrupt();
        if let Err(why) = within(CLOSE_WITHIN, move || Ok(host.close()?)) {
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
