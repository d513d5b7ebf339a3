//! The edit queue: acquire, rebase, apply, push, retry.
//!
//! An edit is a small operation, so rather than being merged with a newer text it is applied to
//! it. That happens on a trial copy of the head, which the head takes in only once the remote has,
//! or once time is up. Whatever waits when the lane comes free shares one fetch and one push.

use std::sync::mpsc;
use std::time::Instant;

use bstr::BString;
use cairn_api::ErrorCode;
use cairn_merge::Side;
use cairn_note::ETag;
use parking_lot::{Condvar, Mutex};

use super::exchange::{Exchange, Finished, Offer};
use crate::Caller;
use crate::capture::Saves;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::idempotency::Key;
use crate::ledger::Ledger;
use crate::plan::{Destination, Plan, Written};
use crate::snapshot::Snapshot;
use crate::view::View;
use crate::writer::Writer;

type Planner = Box<dyn Fn(&View) -> Result<Plan> + Send>;

pub(crate) struct QueuedEdit {
    pub(crate) caller: Caller,
    pub(crate) key: Key,
    /// What the edit names.
    pub(crate) reference: String,
    pub(crate) if_match: Option<ETag>,
    /// Works out the edit against a given text. It may be called many times.
    pub(crate) plan: Planner,
}

/// What became of a turn in the queue.
pub(crate) struct Answer {
    pub(crate) written: Option<Result<Written>>,
    /// Why the remote does not have everything, if it does not.
    pub(crate) published: Result<()>,
}

struct Ticket {
    /// `None` for a caller who only wants what is accepted to be published.
    edit: Option<QueuedEdit>,
    /// The caller asked for `publish`, so even a remote that is known to be down is tried.
    insists: bool,
    deadline: Instant,
    reply: mpsc::SyncSender<Answer>,
}

#[derive(Default)]
pub(crate) struct Queue {
    line: Mutex<Line>,
    arrived: Condvar,
}

#[derive(Default)]
struct Line {
    waiting: Vec<Ticket>,
    closed: bool,
}

impl Queue {
    pub(crate) fn depth(&self) -> usize {
        self.line.lock().waiting.len()
    }

    pub(crate) fn close(&self) {
        self.line.lock().closed = true;
        self.arrived.notify_all();
    }

    /// Waits for a ticket, and returns the earliest deadline; `None` once closed and empty.
    fn next_deadline(&self) -> Option<Instant> {
        let mut line = self.line.lock();
        self.arrived.wait_while(&mut line, |line| line.waiting.is_empty() && !line.closed);
        line.waiting.iter().map(|ticket| ticket.deadline).min()
    }
}

impl Engine {
    /// Waits for a turn in the queue.
    pub(crate) fn enqueue(&self, edit: Option<QueuedEdit>, insists: bool) -> Result<Answer> {
        let (reply, answer) = mpsc::sync_channel(1);
        let deadline = Instant::now() + self.settings().publish_deadline();
        let mut line = self.queue.line.lock();
        if line.closed || line.waiting.len() >= self.settings().edit_queue() {
            return Err(Error::busy("the edit queue is full"));
        }
        line.waiting.push(Ticket { edit, insists, deadline, reply });
        drop(line);
        self.queue.arrived.notify_one();
        answer.recv().map_err(|_| Error::internal("the edit queue failed"))
    }

    pub(crate) fn serve_queue(&self) {
        while let Some(deadline) = self.queue.next_deadline() {
            let insists = self.queue.line.lock().waiting.iter().any(|ticket| ticket.insists);
            let lane = match (self.repo.remote_url(), self.link.known_down()) {
                (None, _) => Err(no_remote()),
                (_, Some(down)) if !insists => Err(down),
                _ => self.link.lane.try_lock_until(deadline).ok_or_else(too_slow),
            };
            let tickets = std::mem::take(&mut self.queue.line.lock().waiting);
            let edits: Vec<_> = tickets.iter().filter_map(|ticket| ticket.edit.as_ref()).collect();
            self.wait_for_git();
            let recalled = self.recall_offer(&edits);
            let Finished { outcome, offer } = match recalled.as_ref().and(lane.as_ref()) {
                Ok(_) => Exchange::new(self, Some(deadline)).run(&edits),
                Err(error) => Finished { outcome: Err(error.clone()), offer: None },
            };
            let results = recalled.and_then(|()| self.accept_offer(offer, &edits));
            self.land();
            drop(lane);
            if !edits.is_empty() {
                self.update_folder();
            }

            let mut results =
                results.unwrap_or_else(|error| vec![Err(error); edits.len()]).into_iter();
            for Ticket { edit, reply, .. } in &tickets {
                let written = edit.as_ref().and_then(|_| results.next());
                let _caller_may_be_gone =
                    reply.send(Answer { written, published: outcome.clone() });
            }
        }
    }

    /// Makes an edit that stands only if the remote takes it. After a failure it is not in the head,
    /// but if it was offered it may yet come back with a fetch. The outer error is the remote's.
    pub(crate) fn publish_or_drop(&self, edit: &QueuedEdit) -> Result<Result<Written>> {
        let _lane = self.link.lane.lock();
        self.wait_for_git();
        let (outcome, results) = match self.repo.remote_url() {
            None => (Ok(()), Some(self.accept_offer(None, &[edit])?)),
            Some(_) => {
                let Finished { outcome, offer } = Exchange::new(self, None).run(&[edit]);
                (outcome, offer.map(|offer| offer.results))
            }
        };
        self.land();
        self.update_folder();
        match (outcome, results.into_iter().flatten().next()) {
            (_, Some(Err(refusal))) => Ok(Err(refusal)),
            (Err(failure), _) => Err(failure),
            (Ok(()), written) => written.ok_or_else(|| Error::internal("an edit was not made")),
        }
    }

    /// Ends the flight of the edits that were offered, before the lane is given up.
    fn land(&self) {
        let _nothing_is_committed =
            self.desk.alone(|writer| Ok(std::mem::take(&mut writer.in_flight)));
    }

    /// An offer may have landed unseen, so it is that very commit that is accepted, to be merged
    /// like any other. Without one the edits are made here and now.
    fn accept_offer(
        &self,
        offer: Option<Offer>,
        edits: &[&QueuedEdit],
    ) -> Result<Vec<Result<Written>>> {
        self.desk.alone(|writer| match offer {
            Some(offer) => writer.absorb(offer.commit, Side::Local).map(|()| offer.results),
            None => {
                let (ledger, results) = self.apply(writer, edits)?;
                writer.tip = ledger;
                Ok(results)
            }
        })
    }

    /// The head, with the edits made and the derived files exact.
    pub(super) fn make_offer(&self, edits: &[&QueuedEdit]) -> Result<Offer> {
        let (mut ledger, results) = self.desk.alone(|writer| {
            writer.tip.regenerate()?;
            writer.accept()?;
            let (ledger, results) = self.apply(writer, edits)?;
            let changes = self.repo.diff(writer.tip.now.tree, ledger.now.tree)?;
            writer.in_flight.extend(changes.into_iter().map(|change| change.path));
            Ok((ledger, results))
        })?;
        ledger.regenerate()?;
        Ok(Offer { commit: ledger.now.commit, results })
    }

    /// Makes the edits on a copy of the head.
    fn apply(
        &self,
        writer: &mut Writer,
        edits: &[&QueuedEdit],
    ) -> Result<(Ledger, Vec<Result<Written>>)> {
        let checks: Vec<_> = edits.iter().map(|edit| self.heed_saves(writer, edit)).collect();
        let mut ledger = writer.tip.clone();
        let make = |(edit, check): (&&QueuedEdit, Result<Option<BString>>)| {
            let mut trial = ledger.clone();
            // A version that was found in a save is gone once an earlier edit has changed the file.
            let is_unchanged = |path: &BString| {
                ledger.file(path.as_ref()).ok() == writer.tip.file(path.as_ref()).ok()
            };
            let check =
                check.map(|saved| edit.if_match.filter(|_| !saved.iter().any(is_unchanged)));
            let written = self.write_once(
                &mut trial,
                (&edit.caller, Destination::Branch),
                &edit.key,
                |view| {
                    view.check_version(&edit.reference, check?)?;
                    (edit.plan)(view)
                },
            )?;
            ledger = trial;
            Ok(written)
        };
        let results = edits.iter().zip(checks).map(make).collect();
        Ok((ledger, results))
    }

    /// Commits the finished saves of the files that an edit is about to touch, unless the edit would
    /// be refused anyway. Returns the edit's file if that has a save which must wait: the edit has
    /// then been judged against that, goes to the head, and is merged with it later.
    fn heed_saves(&self, writer: &mut Writer, edit: &QueuedEdit) -> Result<Option<BString>> {
        let named = |snapshot: &Snapshot| {
            View::new(snapshot, &edit.caller)
                .find_file(&edit.reference)
                .ok()
                .map(|it| it.path.clone())
        };
        let target = named(&writer.view()).or_else(|| named(&writer.tip.now));
        let name = BString::from(target.as_ref().map_or(&*edit.reference, |path| path.as_str()));
        let Some((disk, mut peers)) = writer.on_disk() else { return Ok(None) };
        if cairn_note::NotePath::new(&name.to_string()).is_ok() {
            disk.examine(&mut peers, vec![name.clone()])?;
        }
        let snapshot = writer.view();
        if snapshot.uncommitted.is_empty() {
            return Ok(None);
        }

        let is_saved = |snapshot: &Snapshot| snapshot.uncommitted.contains_key(&*name.to_string());
        let view = View::new(&snapshot, &edit.caller);
        let rehearsal =
            view.check_version(&edit.reference, edit.if_match).and_then(|()| (edit.plan)(&view));
        match rehearsal.and_then(|plan| plan.check(&view, Destination::Branch).map(|_| plan)) {
            Ok(plan) => _ = writer.capture(Saves::At(&plan.paths(), self.settings().quiet()))?,
            Err(error) if is_saved(&snapshot) => return Err(error),
            Err(_) => {}
        }
        if !is_saved(&writer.view()) {
            return Ok(None);
        }
        writer.require_committed(&name).map(|()| Some(name))
    }
}

fn no_remote() -> Error {
    let next = "add one with `git remote add origin URL`, then run `cairn sync`";
    Error::new(ErrorCode::Offline, "this notebook has no remote", next)
}

pub(super) fn too_slow() -> Error {
    Error::new(ErrorCode::Offline, "the remote is slow to answer", "run `cairn sync`")
}
