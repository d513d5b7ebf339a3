//! The line at a bucket, which serves its writers in the order in which they came.
//!
//! Left to race, whoever has just won is the likeliest to win again. So a writer who keeps losing takes
//! a ticket, which is a ref on the remote. Whoever sees tickets takes the next, and pushes only once
//! the earlier ones are gone. The line only orders pushes: the swap still decides each of them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use cairn_git::{Id, Patience, RefUpdates, RemoteError, Repository, TICKETS};
use cairn_store::Signal;
use cairn_store::keys::fresh_key;

/// A writer whom nobody is ahead of starts a line after so many lost races.
const LOSSES: u32 = 2;

/// The first in line is passed over after this long: its process may have been killed.
const LONGEST_TURN: Duration = Duration::from_secs(4);

const PAUSES: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(10)..=Duration::from_secs(1);

/// One exchange's place in the line.
#[derive(Default)]
pub(crate) struct Place {
    ticket: Option<String>,
    /// The tickets that it has given up waiting for.
    passed: BTreeSet<String>,
}

impl Place {
    /// Joins the line if there is reason to, and waits until it is at the front. Returns whether it
    /// has, after which `tip` may be out of date.
    pub(crate) fn wait(
        &mut self,
        repo: &Repository,
        (tip, races_lost): (Id, u32),
        patience: &Patience,
        interrupted: &Signal,
    ) -> Result<bool, RemoteError> {
        let line = BTreeSet::from_iter(repo.refs.under(TICKETS)?.into_keys());
        if line.is_empty() && races_lost < LOSSES {
            return Ok(false);
        }
        let ticket = self.ticket.get_or_insert_with(|| next_ticket(&line)).clone();
        if !line.contains(&ticket) {
            repo.remote.push_refs(&[(format!("{TICKETS}{ticket}"), Some(tip))].into(), patience)?;
        }
        let mut front = None::<(String, Instant)>;
        loop {
            let start = Instant::now();
            let line = repo.remote.list(TICKETS, patience)?;
            let ahead =
                Vec::from_iter(line.difference(&self.passed).filter(|other| **other < ticket));
            let Some(&first) = ahead.first() else { return Ok(true) };
            front.take_if(|(known, _)| known != first);
            // A turn takes a few requests, so this sleeps through about half of those ahead.
            let pause = (start.elapsed() * 2 * (ahead.len() as u32 - 1))
                .clamp(*PAUSES.start(), *PAUSES.end());
            if front.get_or_insert_with(|| (first.clone(), start)).1.elapsed() > LONGEST_TURN {
                self.passed.insert(first.clone());
            } else if interrupted.wait(pause)
                || patience.deadline.is_some_and(|end| Instant::now() > end)
            {
                return Ok(true);
            }
        }
    }

    /// What to push in order to leave the line.
    pub(crate) fn leaving(&self) -> RefUpdates {
        self.ticket
            .iter()
            .chain(&self.passed)
            .map(|ticket| (format!("{TICKETS}{ticket}"), None))
            .collect()
    }
}

/// Tickets sort by their numbers. Two writers who draw the same one are told apart by the rest.
fn next_ticket(line: &BTreeSet<String>) -> String {
    let numbers = line.iter().filter_map(|ticket| ticket.split_once('-')?.0.parse::<u32>().ok());
    format!("{:010}-{}", numbers.max().map_or(0, |last| last.saturating_add(1)), fresh_key())
}
