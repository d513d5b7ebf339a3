//! One exchange with the remote, carrying the edits that wait, if any.

use std::time::{Duration, Instant};

use cairn_api::ErrorCode;
use cairn_bucket::Fault;
use cairn_git::{Id, Patience, RemoteError};
use cairn_merge::Side;

use super::link::writes_between;
use super::{QueuedEdit, Tally, Win};
use crate::code;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::ledger::is_write;
use crate::oversize;
use crate::plan::Written;

const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

/// Every lost race is another machine's progress, so it is worth going on. The limit is a count
/// and not a time, since a slow link makes each attempt longer without making it likelier to win.
const ATTEMPTS: u32 = 200;

/// A lost race moves the remote's tip. If it stands still this often, the push is being refused.
const STANDSTILLS: u32 = 3;

/// After a lost race the pause is random, up to a few times the length of an attempt. An attempt
/// is the window in which machines collide, so that is the scale on which they must part.
#[derive(Clone, Copy)]
pub(super) enum Backoff {
    /// For those whom nothing else holds back.
    Wide = 8,
    /// For a daemon's own passes, where it is the winners who make room.
    Narrow = 2,
}

pub(super) struct Exchange<'a> {
    pub(super) engine: &'a Engine,
    pub(super) patience: Patience,
    pub(super) backoff: Backoff,
    /// Whether the remote has answered a fetch.
    has_fetched: bool,
    pub(super) tally: Tally,
}

/// The head with the edits applied to it, as it was offered to the remote.
pub(super) struct Offer {
    pub(super) commit: Id,
    pub(super) results: Vec<Result<Written>>,
}

pub(super) struct Finished {
    pub(super) outcome: Result<()>,
    /// The last offer. Unless the outcome is good, the head has yet to take it in.
    pub(super) offer: Option<Offer>,
}

impl<'a> Exchange<'a> {
    /// Past `deadline` even a fetch or a push that is making progress is given up.
    pub(super) fn new(engine: &'a Engine, deadline: Option<Instant>) -> Self {
        let patience = Patience { deadline, ..engine.patience() };
        let (backoff, tally) = (Backoff::Wide, Tally::default());
        Self { engine, patience, backoff, has_fetched: false, tally }
    }

    pub(super) fn run(&mut self, edits: &[&QueuedEdit]) -> Finished {
        let start = Instant::now();
        let mut offer = None;
        let mut outcome = self.offer_until_taken(edits, &mut offer);
        let is_answering = |error: &Error| error.code() == ErrorCode::Refused;
        if self.has_fetched && outcome.as_ref().err().is_none_or(is_answering) {
            let mut written = offer.iter().flat_map(|it| &it.results).flatten();
            let has_edits = written.any(|it| !it.receipt.duplicate);
            outcome = self.go_around(outcome, has_edits);
            // The head may have given up the history that was offered, which must not come back.
            if let Some(offer) = offer.as_mut().filter(|_| !has_edits) {
                offer.commit = self.engine.desk.snapshot().commit;
            }
        }
        if !self.engine.is_stopping() && self.engine.repo.check_in_place().is_ok() {
            self.engine.link.record(&outcome, start.elapsed());
        }
        Finished { outcome, offer }
    }

    fn offer_until_taken(&mut self, edits: &[&QueuedEdit], last: &mut Option<Offer>) -> Result<()> {
        let Engine { repo, branch, alarm, .. } = self.engine;
        let mut began = Instant::now();
        let mut tip = self.pull()?;
        let mut spread = 1;
        let mut standstills = 0;
        for races_lost in 0..ATTEMPTS {
            // Edits are applied anew only once the tip has moved, as the old push can then no
            // longer land.
            if standstills == 0 {
                *last = Some(self.engine.make_offer(edits)?);
            }
            let Some(offer) = last.as_ref().map(|offer| offer.commit) else { return Ok(()) };
            if Some(offer) == tip {
                return Ok(());
            }
            if *self.engine.shelf.refused.lock() == Some(offer) {
                return Err(explain(RemoteError::Refused("as before".into())));
            }
            let outgoing = repo.commits_beyond(tip.as_slice(), offer)?;
            let news = outgoing.iter().filter(|(_, commit)| is_write(commit)).count();
            self.engine.link.check_outgoing(&self.engine.desk.snapshot(), outgoing)?;
            self.engine.record_offer(offer)?;
            self.engine.prepare_for_push(offer)?;
            let Err(failure) = repo.remote(branch).push(offer, &self.patience) else {
                self.tally.pushed += news;
                self.tally.win = Some(Win { races_lost, attempt: began.elapsed() });
                return self.take_in(Some(offer));
            };
            if matches!(failure, RemoteError::Outrun(_)) {
                let left = self
                    .patience
                    .deadline
                    .map(|it| it.saturating_duration_since(Instant::now()) / 4);
                let longest = (began.elapsed() * spread).min(left.unwrap_or(LONGEST_BACKOFF));
                alarm.sleep(longest.mul_f64(fastrand::f64()));
                spread = (spread * 2).min(self.backoff as u32);
            }
            began = Instant::now();

            // Whatever the push said, only a fetch tells whether it landed.
            let before = std::mem::replace(&mut tip, self.pull()?);
            if tip.map(|tip| repo.contains(tip, offer)).transpose()? == Some(true) {
                self.tally.pulled = self.tally.pulled.saturating_sub(news);
                self.tally.pushed += news;
                return Ok(());
            }
            standstills = if tip == before { standstills + 1 } else { 0 };
            match failure {
                RemoteError::Outrun(words) if standstills >= STANDSTILLS => {
                    return Err(explain(RemoteError::Refused(words)));
                }
                RemoteError::Outrun(_) => {}
                failure if standstills > 0 => return Err(explain(failure)),
                _ => {}
            }
            if self.patience.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
        }
        Err(Error::busy("other machines' pushes kept getting in first"))
    }

    pub(super) fn fetch(&self) -> Result<Option<Id>> {
        let Engine { repo, branch, link, desk, .. } = self.engine;
        let tip = repo.remote(branch).fetch(&self.patience).map_err(explain)?;
        if let Some(tip) = tip.filter(|tip| Some(*tip) != link.published()) {
            let head = desk.snapshot();
            oversize::check_fetched(&head, link.published(), tip)?;
            code::check_merge(repo, branch, [head.commit, tip])?;
        }
        Ok(tip)
    }

    /// Fetches, and merges what came. Returns the remote's tip.
    pub(super) fn pull(&mut self) -> Result<Option<Id>> {
        let tip = self.fetch()?;
        if self.engine.is_rewritten(tip)? {
            return Err(super::rewrite::rewritten(&self.engine.branch));
        }
        self.has_fetched = true;
        if let Some(tip) = tip.filter(|tip| Some(*tip) != self.engine.link.published()) {
            let head = self.engine.desk.snapshot().commit;
            self.tally.pulled += writes_between(&self.engine.repo, Some(head), tip)?;
        }
        self.take_in(tip).map(|()| tip)
    }

    /// Merges the remote's tip into the head, and only then records it as seen.
    pub(super) fn take_in(&self, tip: Option<Id>) -> Result<()> {
        let Engine { repo, branch, link, desk, .. } = self.engine;
        if tip == link.published() {
            return Ok(());
        }
        if let Some(tip) = tip {
            desk.alone(|writer| writer.absorb(tip, Side::Published))?;
        }
        if repo.remote(branch).tracked()? != tip {
            self.engine.let_git_finish();
        }
        link.set_published(repo, branch, tip)
    }
}

pub(crate) fn explain(error: RemoteError) -> Error {
    if let Some((fault, message)) = Fault::quoted_in(&error.to_string()) {
        let code = match fault {
            Fault::Unavailable | Fault::PublicationUnproven => ErrorCode::Offline,
            Fault::AccessDenied | Fault::StorageFull => ErrorCode::Refused,
            Fault::BadSetting => ErrorCode::InvalidRequest,
            Fault::IncompatibleStore | Fault::UpgradeRequired => ErrorCode::Unsupported,
            Fault::ManifestInvalid | Fault::PackInvalid => ErrorCode::Damaged,
        };
        return Error::new(code, message, fault.next());
    }
    match error {
        RemoteError::Local(error) => error.into(),
        RemoteError::Outrun(words) => Error::busy(words),
        RemoteError::Unreachable(words) if words.contains("'remote-s3'") => Error::invalid(
            "git knows a bucket only by an address that starts with cairn::s3://",
            "git remote set-url origin cairn::s3://BUCKET/PREFIX",
        ),
        RemoteError::Unreachable(words) => Error::new(
            ErrorCode::Offline,
            format!("cannot reach the remote: {words}"),
            "writes are kept here meanwhile; check `git fetch origin`, then run `cairn sync`",
        ),
        RemoteError::Refused(words) => Error::new(
            ErrorCode::Refused,
            format!("the remote refused the push: {words}"),
            "if it objects to a file, mend or delete that and run `cairn sync --squash`; if the \
             branch is protected, `cairn sync --propose` offers the changes for review",
        ),
    }
}
