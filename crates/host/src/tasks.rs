//! The threads that run background jobs. All the notebooks of a process share them: there is one for
//! each step that is under way, and a few that wait for the next.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_error::{Error, Result};
use cairn_store::{Job, Next, survive};
use parking_lot::{Condvar, Mutex, MutexGuard};

/// A job that has met a bug is likely to meet it again, and must not take a core by doing so.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

/// With one fewer, each step would have to start a thread to keep watch meanwhile.
const IDLE_THREADS: usize = 2;

/// No job waits for longer, so that no sum of times overflows.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

static SCHEDULE: Mutex<Schedule> =
    Mutex::new(Schedule { slots: BTreeMap::new(), next_number: 0, idle: 0 });
static IS_DUE_SOONER: Condvar = Condvar::new();
static STEP_ENDED: Condvar = Condvar::new();

struct Schedule {
    slots: BTreeMap<u64, Slot>,
    next_number: u64,
    /// The threads that wait, or are about to.
    idle: usize,
}

struct Slot {
    /// `None` while it takes a step.
    job: Option<Job>,
    /// `None` once it is to take no more.
    due: Option<Instant>,
    /// Whether its signal makes it due.
    is_listening: bool,
    on_failure: Arc<dyn Fn(&'static str) + Send + Sync>,
}

/// One notebook's jobs. Dropping it stops them, and waits until each has ended its step.
#[derive(Default)]
pub(crate) struct Tasks(Vec<u64>);

impl Tasks {
    /// A job that panics is reported to `on_failure` by its name, and goes on with its next step.
    pub(crate) fn start(
        jobs: Vec<Job>,
        on_failure: impl Fn(&'static str) + Send + Sync + 'static,
    ) -> Result<Self> {
        let (mut tasks, on_failure) = (Self::default(), Arc::new(on_failure));
        for job in jobs {
            let mut schedule = SCHEDULE.lock();
            let (number, due) = (schedule.next_number, Some(Instant::now() + job.gather));
            job.wake.listen(move || SCHEDULE.lock().slots.get_mut(&number).map_or((), Slot::wake));
            schedule.next_number += 1;
            schedule.slots.insert(
                number,
                Slot { job: Some(job), due, is_listening: false, on_failure: on_failure.clone() },
            );
            tasks.0.push(number);
            schedule.keep_watch().map_err(Error::internal)?;
        }
        Ok(tasks)
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        let mut schedule = SCHEDULE.lock();
        schedule
            .slots
            .iter_mut()
            .filter(|(number, _)| self.0.contains(number))
            .for_each(|(_, slot)| slot.stop());
        let is_at_work = |schedule: &mut Schedule| {
            self.0.iter().any(|number| schedule.slots[number].job.is_none())
        };
        STEP_ENDED.wait_while(&mut schedule, is_at_work);
        let stopped = Vec::from_iter(self.0.iter().map(|number| schedule.slots.remove(number)));
        IS_DUE_SOONER.notify_all();
        // What a job holds may raise a signal as it goes.
        drop(schedule);
        drop(stopped);
    }
}

impl Slot {
    fn wake(&mut self) {
        if let Some(job) = self.job.as_ref().filter(|_| self.is_listening) {
            (self.due, self.is_listening) = (Some(Instant::now() + job.gather), false);
            IS_DUE_SOONER.notify_all();
        }
    }

    fn stop(&mut self) {
        (self.due, self.is_listening) = (None, false);
    }

    fn put_back(&mut self, job: Job, next: Next) {
        let (Next::After(pause) | Next::WhenWoken(pause)) = next;
        self.due = self.due.map(|_| Instant::now() + pause.min(LONGEST_WAIT));
        self.is_listening = self.due.is_some() && matches!(next, Next::WhenWoken(_));
        if self.job.insert(job).wake.is_raised() {
            self.wake();
        }
    }
}

impl Schedule {
    /// Sees to it that some thread waits for whatever is due next.
    fn keep_watch(&mut self) -> std::io::Result<()> {
        if self.idle == 0 {
            std::thread::Builder::new().name("jobs".into()).spawn(work)?;
            self.idle += 1;
        }
        IS_DUE_SOONER.notify_all();
        Ok(())
    }

    /// When the next job is due, and which.
    fn next(&self) -> Option<(Instant, u64)> {
        let waiting = self.slots.iter().filter(|(_, slot)| slot.job.is_some());
        waiting.filter_map(|(number, slot)| Some((slot.due?, *number))).min()
    }
}

fn work() {
    let mut schedule = SCHEDULE.lock();
    while !schedule.slots.is_empty() {
        match schedule.next() {
            Some((due, number)) if due <= Instant::now() => take_step(&mut schedule, number),
            _ if schedule.idle > IDLE_THREADS => break,
            Some((due, _)) => _ = IS_DUE_SOONER.wait_until(&mut schedule, due),
            None => IS_DUE_SOONER.wait(&mut schedule),
        }
    }
    schedule.idle -= 1;
    IS_DUE_SOONER.notify_all();
}

fn take_step(schedule: &mut MutexGuard<'_, Schedule>, number: u64) {
    let Some(slot) = schedule.slots.get_mut(&number) else { return };
    let (Some(mut job), on_failure) = (slot.job.take(), slot.on_failure.clone()) else { return };
    schedule.idle -= 1;
    if schedule.idle == 0
        && let Err(error) = schedule.keep_watch()
    {
        tracing::warn!(%error, "other background work has to wait for this step");
    }
    let next = MutexGuard::unlocked(schedule, || {
        job.wake.lower();
        let outcome = survive(|| Ok((job.step)())).inspect_err(|_| on_failure(job.name));
        drop(on_failure);
        outcome.unwrap_or(Next::After(PAUSE_AFTER_FAILURE))
    });
    schedule.idle += 1;
    schedule.slots.entry(number).and_modify(|slot| slot.put_back(job, next));
    STEP_ENDED.notify_all();
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    const FOR_EVER: Next = Next::WhenWoken(Duration::from_secs(3600));

    fn job(step: impl FnMut() -> Next + Send + 'static) -> Job {
        Job { name: "test", wake: Arc::default(), gather: Duration::ZERO, step: Box::new(step) }
    }

    #[test]
    fn a_sleeping_job_takes_a_step_when_woken_and_ends_when_dropped() {
        let (stepped, steps) = mpsc::channel();
        let job = job(move || stepped.send(()).map(|()| FOR_EVER).unwrap());
        let wake = job.wake.clone();
        let tasks = Tasks::start(vec![job], |_| {}).unwrap();
        steps.recv().unwrap();

        wake.raise();
        steps.recv().unwrap();
        drop(tasks);

        assert_eq!(steps.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    }

    #[test]
    fn a_step_that_takes_long_holds_up_no_other_job() {
        let ((release, is_released), (stepped, steps)) = (mpsc::channel::<()>(), mpsc::channel());
        let stuck = job(move || is_released.recv().map_or(FOR_EVER, |()| FOR_EVER));
        let _stuck = Tasks::start(vec![stuck], |_| {}).unwrap();

        let other =
            job(move || stepped.send(()).map_or(FOR_EVER, |()| Next::After(Duration::ZERO)));
        let _other = Tasks::start(vec![other], |_| {}).unwrap();

        assert_eq!(steps.iter().take(3).count(), 3);
        drop(release);
    }

    #[test]
    fn a_job_that_panics_is_reported_and_started_again() {
        let (failed, failures) = mpsc::channel();
        let jobs = vec![job(|| panic!("a bug"))];

        let _tasks = Tasks::start(jobs, move |name| _ = failed.send(name)).unwrap();

        assert_eq!(Vec::from_iter(failures.iter().take(2)), ["test", "test"]);
    }
}
