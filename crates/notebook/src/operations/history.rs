//! Who changed what, and when.

use cairn_api::{
    Comparison, FileContent, Log, LogEntry, LogQuery, Moment, Revision, RevisionQuery, Revisions,
};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, Id};
use cairn_merge::Patch;
use cairn_note::{NotePath, fold};
use cairn_store::author::is_write;
use cairn_store::message::subject;
use chrono::DateTime;

use crate::arguments::{bad_cursor, file_path, page_size, parse_bound, several};
use crate::author::Author;
use crate::operations::files::{bare_meta, content, no_such_file};
use crate::view::history::{Attachments, History, Stop};
use crate::view::{View, timestamp};

const REVISIONS: usize = 50;
const MOST_REVISIONS: usize = 200;

/// Counting lines reads every file, which one import of a whole vault must not make a page do.
const FILES_PER_COMMIT: usize = 1000;

pub(crate) fn log(view: &View, query: &LogQuery) -> Result<Log> {
    let (history, limit) = (History::of(view), page_size(query.limit)?);
    // The tip is part of the cursor, so that new commits do not shift later pages. The place is a
    // commit, because a count would tell how many are hidden.
    let cursor = query.cursor.as_deref().map(|cursor| {
        let (tip, resume) = cursor.split_once('-')?;
        let tip = tip.parse().ok().filter(|tip| history.has_recent(*tip))?;
        Some((tip, Some(resume.parse::<Id>().ok()?)))
    });
    let (tip, mut resume) =
        cursor.unwrap_or(Some((history.head(), None))).ok_or_else(bad_cursor)?;
    let named =
        query.reference.as_deref().map(|reference| file_named(view, reference)).transpose()?;
    let (path, missing) = named.map_or((None, None), |(path, missing)| (Some(path), missing));
    let authors =
        Vec::from_iter(several(query.author.as_deref())?.iter().map(|name| Author::new(name)));
    let since =
        parse_bound(query.since.as_deref())?.map_or(i64::MIN, |(start, _)| start.timestamp());
    let until = parse_bound(query.until.as_deref())?.map_or(i64::MAX, |(_, end)| end.timestamp());
    let is_wanted = |Commit { author, .. }: &Commit| {
        (since..=until).contains(&author.time)
            && (authors.is_empty() || authors.iter().any(|wanted| wanted.matches(&author.name)))
    };
    let mut page = Log::default();
    for stop in history.walk(tip, path.as_ref())? {
        let stop = stop?;
        resume.take_if(|resume| *resume == stop.id);
        let is_due = resume.is_none() && is_write(&stop.commit) && is_wanted(&stop.commit);
        let Some((revision, paths)) = is_due.then(|| history.paths(&stop)).transpose()?.flatten()
        else {
            continue;
        };
        if page.commits.len() == limit {
            return Ok(page.next(format!("{tip}-{}", stop.id)));
        }
        page.commits.push(log_entry(&stop, revision, paths));
    }
    missing.filter(|_| page.commits.is_empty()).map_or(Ok(page), Err)
}

/// The path that `reference` names. A deleted note has only its path to go by, and comes with the
/// error to give should that have no history.
pub(super) fn file_named(view: &View, reference: &str) -> Result<(NotePath, Option<Error>)> {
    match (view.find_file(reference), NotePath::new(reference)) {
        (Ok(entry), _) => Ok((entry.path.clone(), None)),
        (Err(error), Ok(path)) if error.code == ErrorCode::NotFound && view.sees(&path) => {
            Ok((path, Some(error)))
        }
        (Err(error), _) => Err(error),
    }
}

pub(super) fn log_entry(stop: &Stop, revision: Revision, paths: Vec<String>) -> LogEntry {
    let time = DateTime::from_timestamp(stop.commit.author.time, 0).unwrap_or_default();
    let entry = LogEntry::default().commit(revision.rev).author(revision.author);
    entry.time(timestamp(time)).message(revision.message).paths(paths)
}

pub(crate) fn revisions(view: &View, query: &RevisionQuery) -> Result<Revisions> {
    let (history, path) = (History::of(view), query.path.as_deref().map(file_path).transpose()?);
    let limit = query.limit.unwrap_or(REVISIONS).clamp(1, MOST_REVISIONS);
    let wanted = fold(query.q.as_deref().unwrap_or_default());
    let has_wanted =
        |texts: [&str; 2]| path.is_some() || texts.iter().any(|text| fold(text).contains(&wanted));
    let mut before = query.before.as_deref().map(|rev| history.commit_named(rev)).transpose()?;
    let mut page = Revisions::default();
    for stop in history.walk(history.head(), path.as_ref())? {
        let stop = stop?;
        let is_listed = path.is_some() || is_write(&stop.commit);
        if before.is_some() {
            before.take_if(|before| *before == stop.id);
        } else if is_listed
            && has_wanted([&subject(&stop.commit.message), &stop.commit.author.name])
        {
            // Its subject may turn out to be hidden.
            let revision = history.revision(&stop, FILES_PER_COMMIT)?;
            page.revisions
                .extend(revision.filter(|shown| has_wanted([&shown.message, &shown.author])));
        }
        if page.revisions.len() > limit {
            page.more = page.revisions.pop().is_some();
            break;
        }
    }
    let (head, working) = (history.at(&Moment::Head)?, history.at(&Moment::Working)?);
    Ok(page.uncommitted(history.changes(head, working, path.as_ref(), usize::MAX)?.0))
}

pub(crate) fn compare(view: &View, from: &Moment, to: &Moment) -> Result<Comparison> {
    let history = History::of(view);
    let (from, to) = (history.at(from)?, history.at(to)?);
    let (files, _) = history.changes(from, to, None, usize::MAX)?;
    Ok(Comparison::default().files(files).authors(Vec::from_iter(history.authors(from, to)?)))
}

pub(crate) fn read_revision(view: &View, path: &str, at: &Moment) -> Result<FileContent> {
    let (history, path) = (History::of(view), file_path(path)?);
    let bytes = history.bytes_in(history.at(at)?, &path, Attachments::Smudged)?;
    Ok(content(bare_meta(&path), bytes.ok_or_else(|| no_such_file(&path))?))
}

pub(crate) fn read_version(view: &View, path: &str, etag: &str) -> Result<FileContent> {
    let path = file_path(path)?;
    let version = etag.parse().ok().map(|etag| History::of(view).version(&path, etag));
    let bytes = version.transpose()?.flatten().ok_or_else(|| no_such_file(&path))?;
    Ok(content(bare_meta(&path), bytes))
}

pub(crate) fn diff_file(view: &View, path: &str, moments: [&Moment; 2]) -> Result<String> {
    let (history, path) = (History::of(view), file_path(path)?);
    let [old, new] =
        moments.map(|at| history.bytes_in(history.at(at)?, &path, Attachments::Smudged));
    Ok(Patch::between(old?.as_deref(), new?.as_deref()).unified(path.as_str()))
}
