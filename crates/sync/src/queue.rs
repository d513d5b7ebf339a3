//! The edit queue: acquire, rebase, apply, push, retry.
//!
//! An edit is a small operation, so rather than being merged with a newer text it is applied to
//! it. That happens on a trial copy of the head, which the head takes in only once the remote has,
//! or once time is up. The queue has no thread: one of those who wait carries all the edits that
//! wait with theirs, in one fetch and one push.

use std::sync::mpsc;
use std::time::Instant;

use cairn_error::{Error, ErrorCode, Result};
use cairn_merge::Side;
use cairn_store::{Replica, survive};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::edit::Edit;
use crate::exchange::{Exchange, Purpose};
use crate::syncer::Syncer;
use crate::unanswered;

/// Edits that wait for an exchange.
pub struct Queue<E> {
    line: Mutex<Line<E>>,
    turn_ended: Condvar,
}

/// Whether a remote that is known to be down is tried all the same.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    /// The remote is passed over, and the edit is made here.
    Usual,
    /// The remote is tried, because the caller asked for `publish`.
    MustPublish,
}

/// What became of a turn in the queue.
pub struct Answer<E> {
    /// The caller's edit, whose last application is in the head.
    pub edit: Result<Option<E>>,
    /// Why the remote does not have everything, if it does not.
    pub published: Result<()>,
}

struct Line<E> {
    waiting: Vec<Ticket<E>>,
    /// Some caller is carrying edits.
    is_served: bool,
}

struct Ticket<E> {
    edit: Option<E>,
    urgency: Urgency,
    deadline: Instant,
    reply: mpsc::Sender<Answer<E>>,
}

impl<E> Default for Queue<E> {
    fn default() -> Self {
        let line = Mutex::new(Line { waiting: Vec::new(), is_served: false });
        Self { line, turn_ended: Condvar::new() }
    }
}

impl<E> Queue<E> {
    /// How many wait.
    pub fn depth(&self) -> usize {
        self.line.lock().waiting.len()
    }

    /// Waits for a turn. Without an `edit` it only has what is in the head published.
    pub fn submit<R: Replica>(
        &self,
        syncer: &Syncer<R>,
        edit: Option<E>,
        urgency: Urgency,
    ) -> Result<Answer<E>>
    where
        E: Edit<R::Mirror>,
    {
        let (settings, (reply, answer)) = (syncer.replica.store().settings(), mpsc::channel());
        let (deadline, room) =
            (Instant::now() + settings.publish_deadline(), settings.edit_queue());
        let mut line = self.line.lock();
        if line.waiting.len() >= room {
            return Err(Error::busy("the edit queue is full"));
        }
        line.waiting.push(Ticket { edit, urgency, deadline, reply });
        loop {
            match answer.try_recv() {
                Ok(answer) => return Ok(answer),
                Err(mpsc::TryRecvError::Disconnected) => {
                    return Err(Error::bug("the edit queue failed"));
                }
                Err(mpsc::TryRecvError::Empty) if line.is_served => self.turn_ended.wait(&mut line),
                Err(mpsc::TryRecvError::Empty) => {
                    line.is_served = true;
                    let served = MutexGuard::unlocked(&mut line, || survive(|| self.serve(syncer)));
                    line.is_served = false;
                    if served.is_err() {
                        // An edit whose caller is told of a failure must not be made in a later turn.
                        line.waiting.clear();
                    }
                    self.turn_ended.notify_all();
                    served?;
                }
            }
        }
    }

    fn serve<R: Replica>(&self, syncer: &Syncer<R>) -> Result<()>
    where
        E: Edit<R::Mirror>,
    {
        let line = self.line.lock();
        let deadline = line.waiting.iter().map(|ticket| ticket.deadline).min();
        let is_urgent = line.waiting.iter().any(|ticket| ticket.urgency == Urgency::MustPublish);
        drop(line);
        let mut exchange = match syncer.remote.known_down() {
            _ if !syncer.has_remote() => Err(no_remote()),
            Some(down) if !is_urgent => Err(down),
            _ => Exchange::begin_before(syncer, deadline.unwrap_or_else(Instant::now)),
        };
        let mut tickets = std::mem::take(&mut self.line.lock().waiting);
        let edits = tickets.iter_mut().filter_map(|ticket| ticket.edit.as_mut());
        let mut edits: Vec<_> = edits.map(|edit| edit as &mut dyn Edit<R::Mirror>).collect();

        syncer.replica.before_edits();
        let recalled = unanswered::recall_offers(&*syncer.replica, &syncer.remote, &edits);
        let (published, offer) = match (&recalled, &mut exchange) {
            (Ok(()), Ok(exchange)) => {
                exchange.purpose = Purpose::Edits;
                exchange.run(&mut edits)
            }
            (Err(error), _) => (Err(error.clone()), None),
            (_, Err(error)) => (Err(error.clone()), None),
        };
        // An offer may have landed unseen, so it is that very commit that the head takes in, to be
        // merged like any other.
        let kept = recalled.and_then(|()| match offer {
            Some(offer) => syncer.replica.absorb(offer, Side::Local),
            None => syncer.commit_here(&mut edits),
        });
        syncer.end_flight();
        drop(exchange);
        if !edits.is_empty() {
            syncer.replica.after_edits();
        }

        for Ticket { edit, reply, .. } in tickets {
            let answer = Answer { edit: kept.clone().map(|()| edit), published: published.clone() };
            let _its_caller_waits_for_it = reply.send(answer);
        }
        Ok(())
    }
}

fn no_remote() -> Error {
    let next = "add one with `git remote add origin URL`, then run `cairn sync`";
    Error::new(ErrorCode::Offline, "this notebook has no remote", next)
}
