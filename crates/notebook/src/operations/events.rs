//! Following the notebook's changes from a cursor.

use std::time::{Duration, Instant};

use cairn_api::{Action, Event, Events, Origin, OriginKind};
use cairn_error::Result;
use cairn_note::NotePath;
use cairn_rules::Caller;
use cairn_store::{FileEvent, Names, Shown, Tick};

use crate::notebook::Notebook;
use crate::view::View;

/// The events in one answer.
const PAGE: usize = 256;

/// A request keeps the writer's process from stopping or giving way, so a long wait is many short.
const LONGEST_TURN: Duration = Duration::from_millis(200);

pub(crate) fn next(
    notebook: &Notebook,
    caller: &Caller,
    after: Option<String>,
    wait: Duration,
) -> Result<Events> {
    let (shown, feed) = (notebook.look()?, &notebook.store().feed);
    let after = after.map_or(Some(shown.latest()), |cursor| tick_of(&shown, &cursor));
    let deadline = Instant::now() + wait.min(LONGEST_TURN);
    let shown = after.map_or(shown, |after| feed.shown_after(after, deadline));
    let page = Events::default().cursor(cursor(&shown, shown.latest()));
    let Some(after) = after.filter(|tick| (shown.floor..=shown.latest()).contains(tick)) else {
        return Ok(page.resync(true));
    };

    let view = View::new(&shown.snapshot, caller);
    let found = shown.changes.binary_search_by_key(&after, |change| change.tick);
    let first = found.map_or_else(|next| next, |last| last + 1);
    let mut visible =
        (first..shown.changes.len()).map(|position| &shown.changes[position]).filter(|change| {
            let mut versions = change.before.iter().chain(&change.after);
            versions.all(|version| is_seen(&view, &change.path, &version.names))
        });
    let events = visible.by_ref().take(PAGE).map(|change| event(&shown, change));
    let events = events.collect::<Result<Vec<_>>>()?;
    Ok(match events.last().filter(|_| visible.next().is_some()) {
        Some(last) => page.cursor(&last.id).more(true),
        None => page,
    }
    .events(events))
}

fn event(shown: &Shown, change: &FileEvent) -> Result<Event> {
    let origin = change.author(&shown.snapshot.repo).map(|author| {
        let kind = if author.was_requested { OriginKind::User } else { OriginKind::External };
        let origin = Origin::default().kind(kind).name(without_domains(&author.name));
        origin.client_id(author.client_id.clone()).source(author.source.clone())
    });
    Ok(Event::default()
        .id(cursor(shown, change.tick))
        .path(change.path.as_str())
        .action(if change.after.is_some() { Action::Change } else { Action::Delete })
        .etag(change.etag(&shown.snapshot)?.to_string())
        .size(change.after.as_ref().or(change.before.as_ref()).map_or(0, |version| version.size))
        .last_modified(change.modified)
        .origin(origin))
}

fn is_seen(view: &View, path: &NotePath, names: &Names) -> bool {
    let names_only_what_is_seen = || match names {
        Names::Nothing => true,
        Names::One(other) => view.sees(other),
        Names::Any => false,
    };
    view.sees_everything() || (view.sees(path) && names_only_what_is_seen())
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
