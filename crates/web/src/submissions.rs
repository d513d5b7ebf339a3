//! What became of the latest forms, since a browser may send one again.
//!
//! Each form that is shown has a random `once` field. A double click sends the very same fields twice,
//! and both get one answer. After Back they may differ, and are then a change to what was saved before.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_note::ETag;
use parking_lot::Mutex;

/// The name of the field.
pub(crate) const ONCE: &str = "once";

/// The same fields later than this are meant.
const DOUBLE_CLICK: Duration = Duration::from_secs(10);

const ANSWERS: usize = 256;

/// Fewer, since each may be a whole page.
const TEXTS: usize = 16;

/// Where a form led, and what was said there.
pub(crate) type Outcome = (String, Vec<String>);

type Slot = Arc<Mutex<Option<(Instant, Outcome)>>>;

#[derive(Default)]
pub(crate) struct Submissions {
    answers: Mutex<VecDeque<(ETag, Slot)>>,
    texts: Mutex<VecDeque<(ETag, String)>>,
}

impl Submissions {
    /// Runs `submit`, unless it has just succeeded for this very `request`. A twin that is still under
    /// way is waited for.
    pub(crate) fn once<E>(
        &self,
        request: ETag,
        submit: impl FnOnce() -> Result<Outcome, E>,
    ) -> Result<Outcome, E> {
        let slot = {
            let mut answers = self.answers.lock();
            let slot = recall(&answers, request).unwrap_or_default();
            remember(&mut answers, request, slot.clone(), ANSWERS);
            slot
        };
        let mut answer = slot.lock();
        if let Some((_, outcome)) = answer.as_ref().filter(|(at, _)| at.elapsed() < DOUBLE_CLICK) {
            return Ok(outcome.clone());
        }
        let outcome = submit()?;
        *answer = Some((Instant::now(), outcome.clone()));
        Ok(outcome)
    }

    /// The text that this `form` last saved.
    pub(crate) fn saved_by(&self, form: ETag) -> Option<String> {
        recall(&self.texts.lock(), form)
    }

    pub(crate) fn record_save(&self, form: ETag, text: String) {
        remember(&mut self.texts.lock(), form, text, TEXTS);
    }
}

fn recall<T: Clone>(latest: &VecDeque<(ETag, T)>, key: ETag) -> Option<T> {
    latest.iter().find(|(own, _)| *own == key).map(|(_, value)| value.clone())
}

fn remember<T>(latest: &mut VecDeque<(ETag, T)>, key: ETag, value: T, limit: usize) {
    latest.retain(|(own, _)| *own != key);
    latest.push_front((key, value));
    latest.truncate(limit);
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn twins_are_submitted_once_and_a_failure_is_tried_again() {
        let (submissions, runs, request) =
            (Submissions::default(), AtomicUsize::new(0), ETag::of(b"a"));
        let submit = || Ok::<_, ()>((runs.fetch_add(1, Ordering::SeqCst).to_string(), Vec::new()));

        assert_eq!(submissions.once(request, || Err(())), Err(()));
        let answers = std::thread::scope(|scope| {
            [(); 4]
                .map(|()| scope.spawn(|| submissions.once(request, submit)))
                .map(|twin| twin.join().unwrap())
        });

        assert_eq!(answers.map(|answer| answer.unwrap().0), ["0"; 4]);
        assert_eq!(submissions.once(ETag::of(b"b"), submit).unwrap().0, "1");
    }
}
