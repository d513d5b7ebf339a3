//! Who has been writing. One busy author must not hide the others, so this looks far back, once for
//! each grant, and from then on reads only the new commits.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use cairn_api::{AuthorsWrites, Part, RecentWrite, Window};
use cairn_error::Result;
use cairn_git::Id;
use cairn_rules::Grant;
use parking_lot::Mutex;

use crate::view::View;
use crate::view::history::History;

/// How far back the first look goes, and how many writes are remembered for one author.
const COMMITS: usize = 20_000;

/// Past this many, the grant that was used longest ago is forgotten.
const GRANTS: usize = 32;

const FILES_PER_WRITE: usize = 3;

/// The latest writes that each grant shows.
#[derive(Default)]
pub(crate) struct Activity(Mutex<VecDeque<(Grant, Arc<Mutex<Seen>>)>>);

#[derive(Default)]
struct Seen {
    /// The head when this was brought up to date.
    tip: Option<Id>,
    /// Each author's commits with their times, newest first.
    writes: HashMap<String, VecDeque<(i64, Id)>>,
}

pub(crate) fn recent_authors(
    view: &View,
    activity: &Activity,
    window: Window,
    each: usize,
) -> Result<Part<AuthorsWrites>> {
    activity.read(view, |seen| {
        let mut authors = Vec::from_iter(&seen.writes);
        authors.sort_by_key(|&(name, writes)| {
            (std::cmp::Reverse(writes.front().map(|write| write.0)), name)
        });
        window.on(authors).try_map(|(name, writes)| {
            Ok(AuthorsWrites {
                name: name.clone(),
                writes: shown(view, writes, Window::first(each))?,
            })
        })
    })
}

pub(crate) fn writes_by(
    view: &View,
    activity: &Activity,
    author: &str,
    window: Window,
) -> Result<Part<RecentWrite>> {
    activity
        .read(view, |seen| shown(view, seen.writes.get(author).unwrap_or(&VecDeque::new()), window))
}

fn shown(view: &View, writes: &VecDeque<(i64, Id)>, window: Window) -> Result<Part<RecentWrite>> {
    let (history, Part { items, total }) = (History::of(view), window.on(writes));
    let glance = |(_, id): &(i64, Id)| history.glance(&history.stop(*id)?, FILES_PER_WRITE);
    let items = items.into_iter().filter_map(|write| glance(write).transpose());
    Ok(Part { items: items.collect::<Result<_>>()?, total })
}

impl Activity {
    fn read<T>(&self, view: &View, read: impl FnOnce(&Seen) -> Result<T>) -> Result<T> {
        let seen = self.of(&view.caller.grant);
        let mut seen = seen.lock();
        seen.catch_up(History::of(view))?;
        read(&seen)
    }

    fn of(&self, grant: &Grant) -> Arc<Mutex<Seen>> {
        let mut all = self.0.lock();
        let known = all.iter().position(|(other, _)| other == grant).and_then(|at| all.remove(at));
        let seen = known.map(|(_, seen)| seen).unwrap_or_default();
        all.push_front((grant.clone(), seen.clone()));
        all.truncate(GRANTS);
        seen
    }
}

impl Seen {
    fn catch_up(&mut self, history: History) -> Result<()> {
        // A request that has waited for its turn may bring an older head, which adds nothing.
        if self.tip.is_some_and(|tip| history.leads_to(tip)) {
            return Ok(());
        }
        let known = self.tip.take().filter(|tip| history.has_recent(*tip));
        if known.is_none() {
            self.writes.clear();
        }
        for stop in history.since(known, COMMITS)?.iter().rev() {
            if history.shows_write(stop)? {
                let writes = self.writes.entry(stop.commit.author.name.clone()).or_default();
                let time = stop.commit.committer.time;
                // Skewed clocks can have a commit listed twice.
                let at = writes.partition_point(|(other, _)| *other > time);
                let mut same_second = writes.range(at..).take_while(|(other, _)| *other == time);
                if !same_second.any(|(_, id)| *id == stop.id) {
                    writes.insert(at, (time, stop.id));
                    writes.truncate(COMMITS);
                }
            }
        }
        self.tip = Some(history.head());
        Ok(())
    }
}
