//! One exchange with the remote, carrying the edits that wait, if any.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, Id, Patience, RemoteError};
use cairn_merge::Side;
use cairn_store::author::{is_by_cairn, is_write, writes_between};
use cairn_store::leaks::first_leak;
use cairn_store::{Replica, Snapshot, Store, Transaction, code, oversize, refs};
use parking_lot::MutexGuard;

use crate::edit::{Batch, apply_all};
use crate::proposal::Proposal;
use crate::rejection::Rejection;
use crate::rejections::Rejections;
use crate::rest::Win;
use crate::sending::Sender;
use crate::syncer::Syncer;
use crate::transport::{AS_BEFORE, STANDSTILLS, explain};
use crate::unanswered;

const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

/// Every lost race is another machine's progress, so it is worth going on. The limit is a count
/// and not a time, since a slow link makes each attempt longer without making it likelier to win.
const ATTEMPTS: u32 = 200;

/// After a lost race the pause is random, up to a few times the length of an attempt. An attempt
/// is the window in which machines collide, so that is the scale on which they must part.
#[derive(Clone, Copy)]
pub(crate) enum Backoff {
    /// For those whom nothing else holds back.
    Wide = 8,
    /// For a daemon's own passes, where it is the winners who make room.
    Narrow = 2,
}

/// The right to talk to the remote. To have one is to hold the remote lock.
pub struct Exchange<'a, R> {
    pub(crate) syncer: &'a Syncer<R>,
    pub(crate) backoff: Backoff,
    searched: MutexGuard<'a, HashSet<Id>>,
    patience: Patience,
    /// Whether the remote has answered a fetch.
    has_fetched: bool,
    pub(crate) tally: Tally,
}

/// How many changes an exchange moved.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// From the remote.
    pub pulled: usize,
    /// To it.
    pub pushed: usize,
    pub(crate) win: Option<Win>,
}

/// The head with the edits applied to it, as it was offered to the remote.
#[derive(Clone, Copy)]
struct Offer {
    commit: Id,
    has_edits: bool,
}

impl<'a, R: Replica> Exchange<'a, R> {
    /// Has git ask nobody for a password, since nobody has asked for this exchange.
    pub fn unattended(&mut self) {
        self.patience.may_ask = self.syncer.replica.store().settings().asks_in_background();
    }

    /// Waits for the exchange that is under way.
    pub fn begin(syncer: &'a Syncer<R>) -> Self {
        Self::holding(syncer, syncer.remote_lock.lock(), None)
    }

    /// Waits only until `deadline`. Past that, even a fetch or a push that is making progress is
    /// given up.
    pub fn begin_before(syncer: &'a Syncer<R>, deadline: Instant) -> Result<Self> {
        let lock = syncer.remote_lock.try_lock_until(deadline).ok_or_else(|| {
            Error::new(ErrorCode::Offline, "the remote is slow to answer", "run `cairn sync`")
        })?;
        Ok(Self::holding(syncer, lock, Some(deadline)))
    }

    fn holding(
        syncer: &'a Syncer<R>,
        searched: MutexGuard<'a, HashSet<Id>>,
        deadline: Option<Instant>,
    ) -> Self {
        let silence = syncer.replica.store().settings().remote_silence();
        let patience = Patience { silence, deadline, ..syncer.patience.clone() };
        let tally = Tally::default();
        Self { syncer, backoff: Backoff::Wide, searched, patience, has_fetched: false, tally }
    }

    /// Closes a proposal here and on the remote, and records its `rejection`, if it is to be remembered.
    /// Returns why the remote lacks that record, if it does.
    pub fn discard(
        &self,
        proposal: &Proposal,
        rejection: Option<&Rejection>,
    ) -> Result<Option<Error>> {
        let rejections = Rejections(&self.syncer.proposals);
        rejection.iter().try_for_each(|rejection| rejections.add(rejection))?;
        if let Err(error) = self.sender().discard(proposal) {
            self.store().repo.refs.delete(&format!("{}{}", refs::REJECTIONS, proposal.id))?;
            return Err(error);
        }
        Ok(rejections.send(&self.patience)?.err().map(explain))
    }

    /// A pass that carries `edits`. Also returns the last offer, if one was made: unless the pass
    /// succeeded, the head has yet to take that in.
    pub(crate) fn run(&mut self, edits: &mut Batch<R::Mirror>) -> (Result<()>, Option<Id>) {
        let (start, store, mut offer) = (Instant::now(), self.store(), None);
        let mut outcome = self.offer_until_taken(edits, &mut offer);
        let is_answering = |error: &Error| error.code == ErrorCode::Refused;
        if self.has_fetched && outcome.as_ref().err().is_none_or(is_answering) {
            outcome = self.tend_other_branches(outcome, offer);
            // The head may have given up the history that was offered, which must not come back.
            if let Some(Offer { commit, has_edits: false }) = &mut offer {
                *commit = store.snapshot().commit;
            }
        }
        if !self.syncer.is_stopping() && store.repo.dirs.check_in_place().is_ok() {
            self.syncer.remote.record(&outcome, start.elapsed());
        }
        (outcome, offer.map(|offer| offer.commit))
    }

    fn offer_until_taken(
        &mut self,
        edits: &mut Batch<R::Mirror>,
        last: &mut Option<Offer>,
    ) -> Result<()> {
        let (syncer, Store { repo, branch, .. }) = (self.syncer, self.store());
        let (deadline, mut began) = (self.patience.deadline, Instant::now());
        let mut tip = self.pull()?;
        let mut spread = 1;
        let mut standstills = 0;
        for races_lost in 0..ATTEMPTS {
            // Edits are applied anew only once the tip has moved, as the old push can then no
            // longer land.
            if standstills == 0 {
                // If this fails halfway, the edits' outcomes are no longer those of the old offer.
                *last = None;
                *last = Some(self.make_offer(edits)?);
            }
            let Some(offer) = last.map(|offer| offer.commit) else { return Ok(()) };
            if Some(offer) == tip {
                return Ok(());
            }
            if syncer.proposals.was_refused(offer) {
                return Err(explain(RemoteError::Refused(AS_BEFORE.into())));
            }
            let outgoing = repo.history.commits_beyond(tip.as_slice(), offer)?;
            let news = outgoing.iter().filter(|(_, commit)| is_write(commit)).count();
            self.check_outgoing(outgoing)?;
            unanswered::record_offer(&self.store().snapshot(), &syncer.remote, offer)?;
            syncer.replica.before_push(offer)?;
            let push = || syncer.transport.push(&repo.remote, branch, offer, &self.patience);
            let Err(failure) = syncer.remote.asking(push) else {
                self.tally.pushed += news;
                self.tally.win = Some(Win { races_lost, attempt: began.elapsed() });
                return self.take_in(Some(offer));
            };
            if matches!(failure, RemoteError::Outrun(_)) {
                let now = Instant::now();
                let left = deadline.map(|deadline| deadline.saturating_duration_since(now) / 4);
                let longest = (began.elapsed() * spread).min(left.unwrap_or(LONGEST_BACKOFF));
                syncer.interrupted.wait(longest.mul_f64(fastrand::f64()));
                spread = (spread * 2).min(self.backoff as u32);
            }
            began = Instant::now();

            // Whatever the push said, only a fetch tells whether it landed.
            let before = std::mem::replace(&mut tip, self.pull()?);
            if repo.history.contains(tip, offer)? {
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
                failure if standstills > 0 => return Err(explain(failure.between_good_fetches())),
                _ => {}
            }
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
        }
        Err(Error::busy("other machines' pushes kept getting in first"))
    }

    /// The head, with the edits made and the derived files exact.
    fn make_offer(&self, edits: &mut Batch<R::Mirror>) -> Result<Offer> {
        let (mut trial, has_edits) = self.store().exclusive(|writer| {
            writer.tip.regenerate()?;
            writer.make_durable()?;
            let (trial, head) = (apply_all(writer, edits), &writer.tip.now);
            let has_edits = trial.now.commit != head.commit;
            let changes = head.repo.objects.diff(head.tree, trial.now.tree)?;
            writer.in_flight.extend(changes.into_iter().map(|change| change.path));
            Ok((trial, has_edits))
        })?;
        trial.regenerate()?;
        Ok(Offer { commit: trial.now.commit, has_edits })
    }

    /// Refuses to push a commit that holds a leak. Cairn's own have passed the gate, but the
    /// head may also have history that came with `init`, or from before there was a remote.
    fn check_outgoing(&mut self, mut outgoing: Vec<(Id, Commit)>) -> Result<()> {
        outgoing.retain(|(_, commit)| !is_by_cairn(commit));
        let (head, earlier) = (self.store().snapshot(), std::mem::take(&mut *self.searched));
        self.searched.extend(outgoing.iter().map(|(id, _)| *id).filter(|id| earlier.contains(id)));
        for commit in outgoing.iter().filter(|(id, _)| !earlier.contains(id)) {
            if let Some(held) = first_leak(&head, commit)? {
                return Err(held.stops_the_push());
            }
            self.searched.insert(commit.0);
        }
        Ok(())
    }

    /// The remote's tip, unless it is nothing that a notebook may take in.
    pub(crate) fn fetch(&self) -> Result<Option<Id>> {
        let (Store { repo, branch, .. }, published) =
            (self.store(), self.syncer.remote.published());
        let fetch = || self.syncer.transport.fetch(&repo.remote, branch, &self.patience);
        let tip = self.syncer.remote.asking(fetch).map_err(explain)?;
        if let Some(tip) = tip.filter(|tip| Some(*tip) != published) {
            let head = self.store().snapshot();
            oversize::check_fetched(&head, published, tip)?;
            code::check_merge(repo, branch, [head.commit, tip])?;
        }
        Ok(tip)
    }

    /// Fetches, and merges what came. Returns the remote's tip.
    pub(crate) fn pull(&mut self) -> Result<Option<Id>> {
        let (tip, remote) = (self.fetch()?, &self.syncer.remote);
        remote.rewritten(tip)?.map_or(Ok(()), Err)?;
        self.has_fetched = true;
        if let Some(tip) = tip.filter(|tip| Some(*tip) != remote.published()) {
            let head = self.store().snapshot();
            self.tally.pulled += writes_between(&head.repo, Some(head.commit), tip)?;
        }
        self.take_in(tip)?;
        remote.record_fetch();
        Ok(tip)
    }

    /// Merges the remote's tip into the head, and only then records it as seen.
    pub(crate) fn take_in(&self, tip: Option<Id>) -> Result<()> {
        let (Syncer { replica, remote, .. }, store) = (self.syncer, self.store());
        if tip == remote.published() {
            return Ok(());
        }
        tip.map_or(Ok(()), |tip| replica.absorb(tip, Side::Published))?;
        if store.repo.remote.tracked(&store.branch)? != tip {
            replica.before_tracking();
        }
        remote.set_published(tip)
    }

    /// Tends the proposals after a push to the shared branch, which may have been refused. A refusal
    /// of nothing but derived files is no failure, since the standing proposal then carries them.
    fn tend_other_branches(&mut self, mut outcome: Result<()>, offer: Option<Offer>) -> Result<()> {
        let (Syncer { replica, remote, proposals, .. }, sender) = (self.syncer, self.sender());
        let head = self.store().snapshot();
        let may_go_around = outcome.is_err()
            && !offer.is_some_and(|offer| offer.has_edits)
            && lacks_no_note(&self.store().trial()?, remote.published())?;
        let mut tended = Ok(());
        if may_go_around || head.config.review.protected {
            tended = sender.keep_standing_proposal(replica.store());
        } else if outcome.is_ok() {
            tended = sender.drop_standing_proposal();
        }
        if may_go_around && tended.is_ok() {
            proposals.known.lock().refused = Some(head.commit);
            outcome = remote.published().map_or(Ok(()), |tip| fall_in_with(&**replica, tip));
        }
        let failure = sender.tend(|| self.pull().map(drop)).and(tended).err();
        proposals.known.lock().failure = failure;
        outcome
    }

    fn sender(&self) -> Sender<'a> {
        let Syncer { proposals, reviewers, .. } = self.syncer;
        Sender { proposals, reviewers: &**reviewers, patience: self.patience.clone() }
    }

    fn store(&self) -> &'a Store<R::Mirror> {
        self.syncer.replica.store()
    }
}

/// Whether the remote lacks only derived files. Where the branch is known to be protected, writes
/// count as there once their changes are.
fn lacks_no_note(head: &Transaction, published: Option<Id>) -> Result<bool> {
    let Snapshot { repo, commit, config, .. } = &head.now;
    Ok(published.is_some()
        && (config.review.protected || writes_between(repo, published, *commit)? == 0)
        && head.edits_since(published)?.is_empty())
}

/// Gives up the head's own history, which can never be pushed, once it holds no more than `tip`.
fn fall_in_with(replica: &impl Replica, tip: Id) -> Result<()> {
    let holds_more = |head: &Transaction| {
        let is_exact = head.now.tree == head.now.repo.objects.tree_of(tip)?;
        let is_spent = head.now.config.review.protected && head.edits_since(Some(tip))?.is_empty();
        Ok::<_, Error>(!is_exact && !is_spent)
    };
    if holds_more(&replica.store().trial()?)? {
        return Ok(());
    }
    // A write may come in between.
    replica.replace_history(|head| if holds_more(head)? { Ok(()) } else { head.move_to(tip) })
}
