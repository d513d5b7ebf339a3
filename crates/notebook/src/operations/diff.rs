//! How a note has changed.

use cairn_api::{Diff, DiffQuery, Moment, State};
use cairn_error::Result;
use cairn_merge::Patch;
use cairn_note::{NotePath, Text};
use cairn_store::author::is_write;

use crate::arguments::parse_bound;
use crate::operations::history::{file_named, log_entry};
use crate::view::View;
use crate::view::history::{Attachments, History};

/// A fact is never edited, so for one that has not been, the change is the step in its chain.
pub(crate) fn diff(view: &View, reference: &str, query: &DiffQuery) -> Result<Diff> {
    let (history, (path, missing)) = (History::of(view), file_named(view, reference)?);
    let since = parse_bound(query.since.as_deref())?.map(|(start, _)| start.timestamp());
    let now = view.bytes_at(&path)?;
    let mut then = history.bytes_in(history.at(&Moment::Head)?, &path, Attachments::Smudged)?;
    let (mut answer, mut place) =
        (Diff::default().from(path.as_str()).to(path.as_str()), path.clone());

    if since.is_none()
        && view.state(&path) == State::Superseded
        && let Some(successor) = view.successor(&path)
    {
        let text = unified(now.as_deref(), view.bytes_at(&successor)?.as_deref(), &successor);
        return Ok(answer.to(successor.as_str()).diff(text));
    }
    for stop in history.walk(history.head(), Some(&path))? {
        let stop = stop?;
        let is_enough = since.map_or(then != now, |since| stop.commit.author.time < since);
        if is_enough {
            break;
        }
        let Some((revision, paths)) = history.paths(&stop)? else { continue };
        let before = history.at(&Moment::Before(revision.rev.clone()))?;
        answer.commits.extend(is_write(&stop.commit).then(|| log_entry(&stop, revision, paths)));
        // To someone who could not see where it was moved from, that is when it was written.
        if stop.place_before().is_some_and(|place| !view.sees(&place)) {
            then = None;
            break;
        }
        place = stop.place_before().unwrap_or(place);
        then = history.bytes_in(before, &place, Attachments::Smudged)?;
    }
    if let Some(missing) = missing.filter(|_| then.is_none()) {
        return Err(missing);
    }
    if then.is_none()
        && let Some(earlier) = view.earlier(&path).into_iter().next()
    {
        (then, place) = (view.bytes_at(&earlier)?, earlier);
    }
    Ok(answer.from(place.as_str()).diff(unified(then.as_deref(), now.as_deref(), &path)))
}

fn unified(old: Option<&[u8]>, new: Option<&[u8]>, path: &NotePath) -> String {
    let texts = [old, new].map(|bytes| bytes.map(|bytes| Text::decode(bytes).text));
    let [old, new] = texts.each_ref().map(|text| text.as_deref().map(str::as_bytes));
    Patch::between(old, new).unified(path.as_str())
}
