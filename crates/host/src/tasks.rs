//! The threads that run a notebook's background jobs.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use cairn_error::{Error, Result};
use cairn_store::{Job, Next, Signal, survive};

/// A job that has met a bug is likely to meet it again, and must not take a core by doing so.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

/// Dropping it stops them, and waits until each has ended its step.
#[derive(Default)]
pub(crate) struct Tasks {
    stop: Arc<Signal>,
    threads: Vec<(Arc<Signal>, JoinHandle<()>)>,
}

impl Tasks {
    /// A job that panics is reported to `on_failure` by its name, and goes on with its next step.
    pub(crate) fn start(
        jobs: Vec<Job>,
        on_failure: impl Fn(&'static str) + Clone + Send + 'static,
    ) -> Result<Self> {
        let mut tasks = Self::default();
        for job in jobs {
            let (wake, stop, on_failure) =
                (job.wake.clone(), tasks.stop.clone(), on_failure.clone());
            let thread = std::thread::Builder::new().name(job.name.into());
            let thread =
                thread.spawn(move || run_job(job, &stop, on_failure)).map_err(Error::internal)?;
            tasks.threads.push((wake, thread));
        }
        Ok(tasks)
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.stop.raise();
        self.threads.iter().for_each(|(wake, _)| wake.raise());
        for (_, thread) in self.threads.drain(..) {
            let _its_panics_were_caught = thread.join();
        }
    }
}

fn run_job(mut job: Job, stop: &Signal, on_failure: impl Fn(&'static str)) {
    let mut next = Next::After(job.gather);
    loop {
        stop.wait(match next {
            Next::After(pause) => pause,
            Next::WhenWoken(longest) if job.wake.wait(longest) => job.gather,
            Next::WhenWoken(_) => Duration::ZERO,
        });
        // In this order, since stopping raises `stop` and then `wake`.
        job.wake.lower();
        if stop.wait(Duration::ZERO) {
            return;
        }
        next = survive(|| Ok((job.step)())).unwrap_or_else(|_| {
            on_failure(job.name);
            Next::After(PAUSE_AFTER_FAILURE)
        });
    }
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
    fn a_job_that_panics_is_reported_and_started_again() {
        let (failed, failures) = mpsc::channel();
        let jobs = vec![job(|| panic!("a bug"))];

        let _tasks = Tasks::start(jobs, move |name| _ = failed.send(name)).unwrap();

        assert_eq!(Vec::from_iter(failures.iter().take(2)), ["test", "test"]);
    }
}
