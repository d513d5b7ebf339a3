//! Timings, and the table they are reported in.

use std::time::{Duration, Instant};

use crate::Result;

pub(crate) const TABLE_HEAD: &str = "\
| Notes | Operation | Samples | Median (ms) | p99 (ms) | Median ÷ Cairn's |\n\
|--:|---|--:|--:|--:|--:|\n";

#[derive(Default)]
pub(crate) struct Samples(Vec<Duration>);

impl Samples {
    /// Runs `operation` and records how long it took.
    pub(crate) fn time<T>(&mut self, operation: impl FnOnce() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let value = operation()?;
        self.0.push(start.elapsed());
        Ok(value)
    }

    pub(crate) fn push(&mut self, time: Duration) {
        self.0.push(time);
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// In milliseconds, by nearest rank: of fewer than 100 samples, the 99th is the slowest.
    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        let rank = (sorted.len() * percent).div_ceil(100);
        sorted.get(rank.saturating_sub(1)).map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
    }

    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// A row under [`TABLE_HEAD`].
    pub(crate) fn row(&self, notes: usize, operation: &str, cairn: &Samples) -> String {
        let (count, median, p99) = (self.0.len(), self.median(), self.percentile(99));
        let ratio = median / cairn.median();
        format!("| {notes} | {operation} | {count} | {median:.2} | {p99:.2} | {ratio:.2} |\n")
    }
}

impl FromIterator<Samples> for Samples {
    fn from_iter<I: IntoIterator<Item = Samples>>(all: I) -> Self {
        Self(all.into_iter().flat_map(|samples| samples.0).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_gives_the_median_the_tail_and_the_ratio() {
        let git = Samples((1..=200).rev().map(Duration::from_millis).collect());
        let cairn = Samples([9, 4, 1].map(Duration::from_millis).into());
        assert_eq!(
            git.row(1000, "git", &cairn),
            "| 1000 | git | 200 | 100.00 | 198.00 | 25.00 |\n"
        );
    }
}
