//! One exchange with the remote, carrying the edits that wait, if any.

use std::time::{Duration, Instant};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Patience, RemoteError, WithInboxes};
use cairn_merge::Side;
use cairn_store::author::{is_write, writes_between};
use cairn_store::rendering::{self, When};
use cairn_store::{Replica, Store, code, oversize, refs};
use parking_lot::MutexGuard;

use crate::edit::{Batch, apply_all};
use crate::line::Place;
use crate::outgoing::Searched;
use crate::proposal::Proposal;
use crate::refused::{fall_in_with, lacks_no_note};
use crate::rejection::Rejection;
use crate::rejections::Rejections;
use crate::rest::Win;
use crate::sending::Sender;
use crate::syncer::Syncer;
use crate::transport::{AS_BEFORE, STANDSTILLS, explain};
use crate::{inboxes, unanswered};

const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

/// Every lost race is another machine's progress, so it is worth going on. The limit is a count
/// and not a time, since a slow link makes each attempt longer without making it likelier to win.
const ATTEMPTS: u32 = 200;

/// Whom an exchange is for, which decides how hard it tries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Somebody wants the remote to have everything.
    Asked,
    /// Somebody waits for their edit, but not for the derived files.
    Edits,
    /// A daemon's own pass. There will be another soon.
    Routine,
}

impl Purpose {
    /// After a lost race the pause is random, up to this many times the length of an attempt. An
    /// attempt is the window in which machines collide, so that is the scale on which they must part.
    /// Among daemons' own passes it is the winners who make room.
    fn widest_pause(self) -> u32 {
        if self == Self::Routine { 2 } else { 8 }
    }
}

/// The right to talk to the remote. To have one is to hold the remote lock.
pub struct Exchange<'a, R> {
    pub(crate) syncer: &'a Syncer<R>,
    pub(crate) purpose: Purpose,
    searched: MutexGuard<'a, Searched>,
    patience: Patience,
    /// Whether the remote has answered a fetch.
    has_fetched: bool,
    /// Whether its offers take other machines' inboxes along.
    may_carry: bool,
    /// Without them the copies here are out of date, and must be neither carried nor swept.
    pub(crate) inboxes: WithInboxes,
    place: Place,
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
    /// It has left new notes in its inbox.
    pub(crate) awaits_carrier: bool,
}

/// The head with the edits applied to it, as it was offered to the remote.
#[derive(Clone, Copy)]
struct Offer {
    commit: Id,
    has_edits: bool,
    /// How many of its writes are from other machines' inboxes.
    carried: usize,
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
        searched: MutexGuard<'a, Searched>,
        deadline: Option<Instant>,
    ) -> Self {
        let silence = syncer.replica.store().settings().remote_silence();
        let patience = Patience { silence, deadline, ..syncer.patience.clone() };
        let (tally, place) = Default::default();
        Self {
            syncer,
            purpose: Purpose::Asked,
            searched,
            patience,
            has_fetched: false,
            may_carry: true,
            inboxes: WithInboxes::Yes,
            place,
            tally,
        }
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
        // The head takes in such an offer even if it fails, so it must hold nothing of others'.
        self.may_carry = edits.is_empty() && self.purpose != Purpose::Edits;
        let mut outcome = self.offer_until_taken(edits, &mut offer);
        if outcome.as_ref().is_err_and(|error| error.code == ErrorCode::Rewritten) {
            let _the_next_pass_tries_again = self.withdraw_inboxes();
        }
        let is_answering = |error: &Error| error.code == ErrorCode::Refused;
        if self.has_fetched && outcome.as_ref().err().is_none_or(is_answering) {
            self.tidy();
            outcome = self.tend_other_branches(outcome, offer);
            // The head may have given up the history that was offered, which must not come back.
            if let Some(Offer { commit, has_edits: false, .. }) = &mut offer {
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
        if self.leave_it_to_a_carrier()? {
            return Ok(());
        }
        let repo = &self.store().repo;
        let (mut began, mut tip) = (Instant::now(), self.pull()?);
        let (mut spread, mut standstills) = (1, 0);
        for races_lost in 0..ATTEMPTS {
            // Edits are applied anew only once the tip has moved, as the old push can then no
            // longer land.
            if standstills == 0 {
                let has_news = !edits.is_empty() || Some(self.store().snapshot().commit) != tip;
                if has_news && self.wait_in_line(tip, races_lost) {
                    (began, tip) = (Instant::now(), self.pull()?);
                }
                // If this fails halfway, the edits' outcomes are no longer those of the old offer.
                *last = None;
                *last = Some(self.make_offer(edits, tip.filter(|_| has_news || races_lost == 0))?);
            }
            let Some(offer) = last.filter(|offer| Some(offer.commit) != tip) else { return Ok(()) };
            let (news, outcome) = self.push(offer, tip)?;
            let Err(failure) = outcome else {
                self.place = Place::default();
                self.syncer.carrier.do_without();
                self.tally.pulled += offer.carried;
                self.tally.pushed += news;
                self.tally.win = Some(Win { races_lost, attempt: began.elapsed() });
                return self.take_in(Some(offer.commit));
            };
            if matches!(failure, RemoteError::Outrun(_)) {
                if self.post_after_losing(offer.commit)? && self.purpose == Purpose::Routine {
                    return Ok(());
                }
                self.back_off(began.elapsed() * spread);
                spread = (spread * 2).min(self.purpose.widest_pause());
            }
            began = Instant::now();

            // Whatever the push said, only a fetch tells whether it landed.
            let before = std::mem::replace(&mut tip, self.pull()?);
            if repo.history.contains(tip, offer.commit)? {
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
                // The remote may object to no more than what another machine left in its inbox.
                _ if offer.carried > 0 && standstills > 0 => {
                    (self.may_carry, standstills) = (false, 0);
                }
                failure if standstills > 0 => return Err(explain(failure.between_good_fetches())),
                _ => {}
            }
            if self.patience.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
        }
        Err(Error::busy("other machines' pushes kept getting in first"))
    }

    /// Returns how many of this machine's writes the offer has beyond `tip`, and what the remote said.
    fn push(&mut self, offer: Offer, tip: Option<Id>) -> Result<(usize, Result<(), RemoteError>)> {
        let (syncer, Store { repo, branch, .. }) = (self.syncer, self.store());
        if syncer.proposals.was_refused(offer.commit) {
            return Err(explain(RemoteError::Refused(AS_BEFORE.into())));
        }
        let outgoing = repo.history.commits_beyond(tip.as_slice(), offer.commit)?;
        let writes = outgoing.iter().filter(|(_, commit)| is_write(commit)).count();
        let head = self.store().snapshot();
        self.searched.check(&head, outgoing)?;
        unanswered::record_offer(&head, &syncer.remote, offer.commit)?;
        syncer.replica.before_push(offer.commit)?;

        let (leaving, patience) = (self.place.leaving(), &self.patience);
        let push = || syncer.transport.push(&repo.remote, branch, offer.commit, &leaving, patience);
        let outcome = syncer.remote.asking(push);
        syncer.races.record(&outcome);
        Ok((writes.saturating_sub(offer.carried), outcome))
    }

    /// Pauses for a random part of `longest`, unless the line at a bucket decides who is next.
    fn back_off(&self, longest: Duration) {
        if self.place.leaving().is_empty() {
            let left =
                self.patience.deadline.map(|end| end.saturating_duration_since(Instant::now()));
            let longest = longest.min(left.map_or(LONGEST_BACKOFF, |left| left / 4));
            self.syncer.interrupted.wait(longest.mul_f64(fastrand::f64()));
        }
    }

    /// While another machine carries this one's inbox, a daemon's pass only posts. Returns whether it has.
    fn leave_it_to_a_carrier(&mut self) -> Result<bool> {
        if self.purpose != Purpose::Routine || !self.syncer.carrier.is_counted_on() {
            return Ok(false);
        }
        self.inboxes = WithInboxes::No;
        let is_posted = self.pull().and_then(|tip| self.post(tip))?;
        if !is_posted {
            self.inboxes = WithInboxes::Yes;
        }
        Ok(is_posted)
    }

    /// It fetches first: the push that won may have purged history, which an inbox would bring back.
    fn post_after_losing(&mut self, offer: Id) -> Result<bool> {
        if !self.store().snapshot().config.uses_inboxes() {
            return Ok(false);
        }
        let tip = self.pull()?;
        let is_posted = !self.store().repo.history.contains(tip, offer)? && self.post(tip)?;
        if is_posted {
            self.syncer.carrier.count_on();
        }
        Ok(is_posted)
    }

    /// Deletes the inboxes that hold any of the head's history, which is about to be given up.
    pub(crate) fn withdraw_inboxes(&self) -> Result<()> {
        let head = self.store().snapshot();
        let updates = inboxes::withdrawing(&head)?;
        if updates.is_empty() {
            return Ok(());
        }
        head.repo.remote.push_refs(&updates, &self.patience).map_err(explain)
    }

    /// Leaves the head in this machine's inbox, if it may go there. Returns whether the inbox sees to it.
    fn post(&mut self, tip: Option<Id>) -> Result<bool> {
        let (Syncer { inboxes, carrier, replica, remote, .. }, store) = (self.syncer, self.store());
        let (head, start) = (store.snapshot(), Instant::now());
        let Some(tip) = tip.filter(|_| head.config.uses_inboxes()) else { return Ok(false) };
        carrier.look_at(&head.repo, tip);
        let posting = inboxes.posting(&head.repo, head.commit, tip)?;
        let Some(updates) = posting.as_ref().filter(|updates| !updates.is_empty()) else {
            self.tally.awaits_carrier = posting.is_some() && head.commit != tip;
            return Ok(posting.is_some());
        };
        // The carrier's derived files will do for all.
        rendering::put_off(store);
        self.searched.check(&head, head.repo.history.commits_beyond(&[tip], head.commit)?)?;
        head.repo.flush(&[])?;
        replica.before_push(head.commit)?;
        if let Err(error) = remote.asking(|| head.repo.remote.push_refs(updates, &self.patience)) {
            tracing::debug!(%error, "cannot push to the inbox");
            return Ok(false);
        }
        carrier.note_post(head.commit, start.elapsed(), store.settings().between_pushes());
        self.tally.awaits_carrier = true;
        Ok(true)
    }

    /// Returns whether it has waited. One who cannot join the line goes on racing.
    fn wait_in_line(&mut self, tip: Option<Id>, races_lost: u32) -> bool {
        let repo = &self.store().repo;
        let Some(tip) = tip.filter(|_| repo.remote.is_bucket()) else { return false };
        let waited =
            self.place.wait(repo, (tip, races_lost), &self.patience, &self.syncer.interrupted);
        waited.inspect_err(|error| tracing::debug!(%error, "cannot wait in line")).unwrap_or(false)
    }

    /// Gives up a ticket that no push took along, and clears old inboxes away. Others would do either.
    fn tidy(&mut self) {
        let (repo, mut updates) = (&self.store().repo, std::mem::take(&mut self.place).leaving());
        if self.inboxes == WithInboxes::Yes {
            updates.extend(self.syncer.inboxes.sweeping(repo).unwrap_or_default());
        }
        if !updates.is_empty()
            && let Err(error) = repo.remote.push_refs(&updates, &self.patience)
        {
            tracing::debug!(%error, "cannot delete old inboxes or tickets");
        }
    }

    /// The head, with the edits made and the derived files exact unless they are put off. Given the
    /// remote's `tip`, it carries what waits in the inboxes too.
    fn make_offer(&self, edits: &mut Batch<R::Mirror>, tip: Option<Id>) -> Result<Offer> {
        let when = if self.purpose == Purpose::Asked { When::Now } else { When::InTurn };
        let is_exact = rendering::render(self.store(), when)?;
        let (mut trial, has_edits) = self.store().exclusive(|writer| {
            if is_exact {
                writer.tip.regenerate()?;
                writer.make_durable()?;
            }
            let (trial, head) = (apply_all(writer, edits), &writer.tip.now);
            let has_edits = trial.now.commit != head.commit;
            let changes = head.repo.objects.diff(head.tree, trial.now.tree)?;
            writer.in_flight.extend(changes.into_iter().map(|change| change.path));
            Ok((trial, has_edits))
        })?;
        let tip = tip.filter(|_| self.may_carry && trial.now.config.uses_inboxes());
        let carried = tip.map_or(Ok(0), |tip| self.syncer.inboxes.carry(&mut trial, tip))?;
        if is_exact {
            trial.regenerate()?;
        }
        Ok(Offer { commit: trial.now.commit, has_edits, carried })
    }

    /// The remote's tip, unless it is nothing that a notebook may take in.
    pub(crate) fn fetch(&self) -> Result<Option<Id>> {
        let (Store { repo, branch, .. }, published) =
            (self.store(), self.syncer.remote.published());
        let fetch =
            || self.syncer.transport.fetch(&repo.remote, branch, self.inboxes, &self.patience);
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
