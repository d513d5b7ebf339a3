use std::sync::Arc;
use std::sync::atomic::Ordering;

use cairn_error::Result;
use cairn_git::{Environment, Loan, Patience};
use cairn_store::{Replica, Signal, Store};
use parking_lot::Mutex;

use crate::carrier::Carrier;
use crate::inboxes::Inboxes;
use crate::outgoing::Searched;
use crate::proposals::Proposals;
use crate::races::Races;
use crate::remote_state::RemoteState;
use crate::sending::Reviewers;
use crate::transport::{Transport, explain};

/// Someone waits at a terminal for the answer.
const REACH_SILENCE: std::time::Duration = std::time::Duration::from_secs(15);

/// A replica with its remote.
pub struct Syncer<R> {
    /// What is known of the remote.
    pub remote: Arc<RemoteState>,
    /// The writes that wait for review.
    pub proposals: Proposals,
    /// How its latest pushes have fared.
    pub races: Races,
    pub(crate) inboxes: Inboxes,
    pub(crate) carrier: Carrier,
    pub(crate) replica: Arc<R>,
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) reviewers: Box<dyn Reviewers>,
    /// Held for the whole of an exchange.
    pub(crate) remote_lock: Mutex<Searched>,
    /// Its `cancelled` is set once the process is stopping.
    pub(crate) patience: Patience,
    /// Raised then too, to end the pause after a lost race.
    pub(crate) interrupted: Signal,
}

impl<R: Replica> Syncer<R> {
    /// Of `patience`, the limit on silence gives way to this machine's setting.
    pub fn new(
        replica: Arc<R>,
        transport: Arc<dyn Transport>,
        reviewers: Box<dyn Reviewers>,
        patience: Patience,
    ) -> Result<Self> {
        let Store { repo, branch, clock, feed, .. } = replica.store();
        let remote = Arc::new(RemoteState::load(repo.clone(), branch, clock.clone())?);
        let proposals = Proposals::new(repo.clone(), feed.clone(), remote.clone());
        let (remote_lock, interrupted) = Default::default();
        Ok(Self {
            remote,
            proposals,
            races: Races::of(repo),
            inboxes: Inboxes::default(),
            carrier: Carrier::new(clock.clone()),
            replica,
            transport,
            reviewers,
            remote_lock,
            patience,
            interrupted,
        })
    }

    /// Cuts short whatever waits for the remote. Edits under way are kept, unpublished.
    pub fn interrupt(&self) {
        self.patience.cancelled.store(true, Ordering::SeqCst);
        self.interrupted.raise();
    }

    /// Asks the remote about the branch, and takes nothing from it.
    pub fn reach(&self) -> Result<()> {
        let Store { repo, branch, .. } = self.replica.store();
        repo.remote
            .reach(
                branch,
                &Patience {
                    silence: REACH_SILENCE,
                    may_ask: self.replica.store().settings().asks_in_background(),
                    ..self.patience.clone()
                },
            )
            .map_err(explain)
    }

    /// Has git reach the remote in another process's environment, while the loan lasts.
    pub fn borrow(&self, environment: Environment) -> Loan {
        self.patience.loans.lend(environment)
    }

    /// Whether it has been interrupted.
    pub fn is_stopping(&self) -> bool {
        self.patience.cancelled.load(Ordering::SeqCst)
    }

    pub(crate) fn has_remote(&self) -> bool {
        self.replica.store().repo.remote.url().is_some()
    }
}
