//! How long a daemon that has just pushed leaves the remote to the others.
//!
//! If only losers waited, whoever had lost would try ever more rarely and with ever more to merge,
//! and could be kept out for as long as the rest went on writing.

use std::time::Duration;

/// Attempts' worth of rest for each race that a push has lately had to lose first.
const ATTEMPTS_PER_LOSS: f64 = 16.0;

/// How much the latest push counts in "lately".
const WEIGHT: f64 = 0.25;

const LONGEST: Duration = Duration::from_secs(15);

/// A push that the remote took.
#[derive(Clone, Copy)]
pub(crate) struct Win {
    pub(crate) races_lost: u32,
    /// From the start of the last fetch to the end of the push.
    pub(crate) attempt: Duration,
}

#[derive(Default)]
pub(crate) struct Rest {
    /// A moving average.
    races_lost: f64,
}

impl Rest {
    pub(crate) fn after(&mut self, win: Win) -> Duration {
        self.races_lost += WEIGHT * (f64::from(win.races_lost) - self.races_lost);
        win.attempt.mul_f64(ATTEMPTS_PER_LOSS * self.races_lost).min(LONGEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rests(races_lost: &[u32]) -> Vec<u128> {
        let (mut rest, attempt) = (Rest::default(), Duration::from_millis(100));
        let after = |&races_lost| rest.after(Win { races_lost, attempt }).as_millis();
        races_lost.iter().map(after).collect()
    }

    #[test]
    fn a_daemon_that_meets_nobody_never_rests() {
        assert_eq!(rests(&[0, 0, 0]), [0, 0, 0]);
    }

    #[test]
    fn the_rest_grows_with_the_crowd_and_fades_after_it() {
        assert_eq!(rests(&[1, 1, 0, 0]), [400, 700, 525, 393]);
    }

    #[test]
    fn no_crowd_holds_writes_back_for_long() {
        assert_eq!(rests(&[199]), [15_000]);
    }
}
