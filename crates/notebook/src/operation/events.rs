//! Following the notebook's changes from a cursor.

use std::time::{Duration, Instant};

use cairn_api::{Action, Event, Events, Origin, OriginKind};
use cairn_catalog::Entry;
use cairn_note::{ETag, NotePath};

use super::Session;
use crate::error::{Error, Result};
use crate::feed::{Cause, Change, Names, Shown, Tick};
use crate::ledger::cairn;
use crate::view::View;
use crate::{Handle, Scope};

/// The events in one answer.
const PAGE: usize = 256;

/// A request keeps the writer's process from stopping or giving way, so a long wait is many short.
const LONGEST_TURN: Duration = Duration::from_millis(200);

impl Handle {
    /// The changes after a cursor, or from now without one. Waits up to `wait` for the first.
    ///
    /// Fails with `busy` once the notebook is interrupted or closed.
    pub fn events(
        &self,
        mut after: Option<String>,
        wait: Duration,
    ) -> Result<Events, cairn_api::Error> {
        let start = Instant::now();
        loop {
            if self.is_leaving() {
                return Err(Error::busy("Cairn is shutting down").into());
            }
            let page = self.next_events(after, wait.saturating_sub(start.elapsed()))?;
            if page.resync || !page.events.is_empty() || start.elapsed() >= wait {
                return Ok(page);
            }
            after = Some(page.cursor);
        }
    }
}

impl Session<'_> {
    pub(crate) fn next_events(&self, after: Option<String>, wait: Duration) -> Result<Events> {
        self.require_somewhere(Scope::Read)?;
        self.engine.refresh()?;
        let feed = &self.engine.desk.feed;
        let shown = feed.shown();
        let after = after.map_or(Some(shown.latest()), |cursor| tick_of(&shown, &cursor));
        let deadline = Instant::now() + wait.min(LONGEST_TURN);
        let shown = after.map_or(shown, |after| feed.shown_after(after, deadline));
        let page = Events::default().cursor(cursor(&shown, shown.latest()));
        let Some(after) = after.filter(|it| (shown.floor..=shown.latest()).contains(it)) else {
            return Ok(page.resync(true));
        };

        let view = View::new(&shown.snapshot, self.caller);
        let found = shown.changes.binary_search_by_key(&after, |change| change.tick);
        let first = found.map_or_else(|next| next, |last| last + 1);
        let mut visible = (first..shown.changes.len())
            .map(|position| &shown.changes[position])
            .filter(|change| {
                let mut versions = change.before.iter().chain(&change.after);
                versions.all(|it| view.sees_with(&change.path, &it.names))
            });
        let events = visible.by_ref().take(PAGE).map(|change| self.event(&shown, change));
        let events = events.collect::<Result<Vec<_>>>()?;
        Ok(match events.last().filter(|_| visible.next().is_some()) {
            Some(last) => page.cursor(&last.id).more(true),
            None => page,
        }
        .events(events))
    }

    fn event(&self, shown: &Shown, change: &Change) -> Result<Event> {
        let entry = change.after.as_ref().or(change.before.as_ref());
        let entry = entry.ok_or_else(|| Error::internal("a change has no file"))?;
        let etag = match change.etag.get() {
            Some(etag) => etag,
            None => {
                let bytes = crate::filtered::smudged_in(
                    &self.engine.repo,
                    shown.snapshot.tree,
                    &change.path,
                    entry.blob,
                )?;
                change.etag.get_or_init(|| ETag::of(&bytes))
            }
        };
        Ok(Event::default()
            .id(cursor(shown, change.tick))
            .path(change.path.as_str())
            .action(if change.after.is_some() { Action::Change } else { Action::Delete })
            .etag(etag.to_string())
            .size(entry.size)
            .last_modified(change.modified)
            .origin(change.origin.get_or_init(|| self.origin(change)).clone()))
    }

    fn origin(&self, change: &Change) -> Option<Origin> {
        let external = Origin::default().kind(OriginKind::External);
        let origin = match &change.cause {
            Cause::Upload(origin) => origin.clone(),
            Cause::Save => {
                external.name(format!("External ({})", self.engine.settings().identity().0))
            }
            Cause::Commit(tip) => {
                let commit =
                    self.engine.repo.last_change(*tip, change.path.as_str().into()).ok()?;
                let (author, cairn) = (commit.author, cairn().email);
                let was_asked_for = commit.committer.email == cairn
                    && author.email != cairn
                    && !author.name.starts_with("External (");
                if was_asked_for { Origin::default() } else { external }.name(author.name)
            }
            Cause::Flood => return None,
        };
        let name = without_domains(&origin.name);
        Some(origin.name(name))
    }
}

impl View<'_> {
    /// As [`Self::sees`], for a version of a file that may be gone by now.
    pub(crate) fn sees_as(&self, entry: &Entry) -> bool {
        self.sees_with(&entry.path, &Names::in_file(entry))
    }

    fn sees_with(&self, path: &NotePath, names: &Names) -> bool {
        let names_only_what_is_seen = || match names {
            Names::Nothing => true,
            Names::One(other) => self.sees(other),
            Names::Any => false,
        };
        self.sees_everything() || (self.sees(path) && names_only_what_is_seen())
    }
}

/// It names the writer's run too, because the next one knows nothing of this one's changes.
fn cursor(shown: &Shown, tick: Tick) -> String {
    format!("{:x}-{tick:x}", shown.started)
}

fn tick_of(shown: &Shown, cursor: &str) -> Option<Tick> {
    let tick = cursor.trim().strip_prefix(&format!("{:x}-", shown.started))?;
    Tick::from_str_radix(tick, 16).ok()
}

/// People put their address where git asks for their name.
fn without_domains(name: &str) -> String {
    let is_domain = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-');
    let mut parts = name.split('@');
    parts.next().into_iter().chain(parts.map(|rest| rest.trim_start_matches(is_domain))).collect()
}
