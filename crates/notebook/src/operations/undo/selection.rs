//! Which writes an undo is about, and what each did.

use std::collections::HashSet;

use cairn_api::{Revision, State, Undo};
use cairn_catalog::Entry;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::Id;
use cairn_note::{Note, NotePath, one_line, sibling};
use cairn_store::author::{is_later_write, is_write};

use crate::arguments::parse_time;
use crate::author::Author;
use crate::view::View;
use crate::view::history::{FileEdit, History, Stop};
use crate::write::plan::batch_of;

/// One undo holds both versions of each file in memory.
const MOST_WRITES: usize = 10_000;
const MOST_BYTES: usize = 256 << 20;

/// One commit from a machine with a wrong clock must not hide everything before it.
const OLDER_COMMITS: usize = 1000;

/// How many commits are looked through for a note that has been deleted.
const DELETIONS_SEARCHED: usize = 10_000;

/// A batch has ended once nothing was added to it for this long.
const BATCH_GAP_SECONDS: i64 = 3600;

/// As git abbreviates.
const SHORTEST_COMMIT: usize = 7;

/// How an undo's message names each write.
pub(super) const TAKES_BACK: &str = "This takes back";

/// A write to take back.
pub(super) struct Selected {
    pub(super) stop: Stop,
    pub(super) revision: Revision,
    pub(super) edits: Vec<FileEdit>,
}

impl Selected {
    pub(super) fn paths(&self) -> Vec<String> {
        self.edits.iter().map(|edit| edit.to.to_string()).collect()
    }
}

/// Newest first. It is an error if there is none.
pub(super) fn select(view: &View, request: &Undo) -> Result<Vec<Selected>> {
    let given = |text: &Option<String>| {
        text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(String::from)
    };
    let history = History::of(view);
    let mut notes = Vec::new();
    let stops = match (given(&request.reference), given(&request.author), given(&request.since)) {
        (None, None, None) if !request.commits.is_empty() => exactly(history, &request.commits)?,
        _ if !request.commits.is_empty() => {
            let next = "give the commits alone, or leave them out";
            return Err(Error::invalid(
                "there are both commits and another choice of writes",
                next,
            ));
        }
        (Some(reference), None, None) => named(view, &reference, &mut notes)?,
        (Some(_), ..) => {
            let next = "name one write, or else give an author, a time or both";
            return Err(Error::invalid("there is both a write and a range of writes", next));
        }
        (None, None, None) => own_last(view)?,
        (None, author, since) => range(view, author.as_deref(), since.as_deref())?,
    };
    if stops.len() > MOST_WRITES {
        return Err(too_much());
    }
    let (mut selected, mut room) = (Vec::new(), MOST_BYTES);
    for stop in stops {
        let mut edits = history.edits(&stop, &mut room)?.ok_or_else(too_much)?;
        narrow(view, &stop, &mut edits, &notes);
        if let Some((revision, _)) = history.paths(&stop)?.filter(|_| !edits.is_empty()) {
            selected.push(Selected { stop, revision, edits });
        }
    }
    if selected.is_empty() {
        return Err(Error::new(
            ErrorCode::NotFound,
            "no such write changed a note",
            "`cairn log` lists the writes, with their authors and times",
        ));
    }
    Ok(selected)
}

/// Keeps a commit's edits of these `notes` alone, since an undo's or a person's can hold much else. A
/// move stays whole for its links, and so does the settling of a conflict.
fn narrow(view: &View, stop: &Stop, edits: &mut Vec<FileEdit>, notes: &[NotePath]) {
    let is_twin = |note: &NotePath, other: &NotePath| {
        let both = view.get(note).filter(|note| note.meta().is_some()).zip(view.get(other));
        both.is_some_and(|(note, other)| is_same(&note, &other))
    };
    let is_meant = |edit: &FileEdit| {
        notes.iter().any(|note| note.id() == edit.to.id() || is_twin(note, &edit.to))
    };
    let is_undo = stop.commit.message.contains(TAKES_BACK);
    let keeps_it_whole = |edit: &FileEdit| {
        (edit.from != edit.to || sibling::original(&edit.to).is_some())
            && (!is_undo || is_meant(edit))
    };
    if edits.iter().any(is_meant) && !edits.iter().any(keeps_it_whole) {
        edits.retain(is_meant);
    }
}

fn too_much() -> Error {
    let message = format!("that is over {MOST_WRITES} writes or {} MiB", MOST_BYTES >> 20);
    Error::new(ErrorCode::TooLarge, message, "undo the latest first, by giving a later time")
}

/// Newest first. The commit that made the notebook is nobody's write.
fn writes<'a>(
    history: History<'a>,
    file: Option<&NotePath>,
) -> Result<impl Iterator<Item = Result<Stop>> + use<'a>> {
    let counts = |stop: &Stop| is_later_write(&stop.commit);
    Ok(history.walk(history.head(), file)?.filter(move |stop| stop.as_ref().map_or(true, counts)))
}

/// Those that were recorded at `since` or later, and a few more.
fn writes_since(history: History, since: i64) -> Result<impl Iterator<Item = Result<Stop>>> {
    let mut older = 0;
    Ok(writes(history, None)?.take_while(move |stop| {
        older += usize::from(stop.as_ref().is_ok_and(|stop| stop.commit.committer.time < since));
        older <= OLDER_COMMITS
    }))
}

fn first(
    stops: impl Iterator<Item = Result<Stop>>,
    mut is_it: impl FnMut(&Stop) -> Result<bool>,
) -> Result<Option<Stop>> {
    for stop in stops {
        let stop = stop?;
        if is_it(&stop)? {
            return Ok(Some(stop));
        }
    }
    Ok(None)
}

fn range(view: &View, author: Option<&str>, since: Option<&str>) -> Result<Vec<Stop>> {
    let since = since.map(parse_time).transpose()?.map_or(i64::MIN, |(start, _)| start.timestamp());
    let (named, caller) = (author.map(Author::new), Author::new(&view.caller.name));
    let is_wanted = |stop: &Stop| {
        let author = &stop.commit.author;
        author.time >= since
            && named.as_ref().map_or_else(
                || caller.answers_for(&author.name),
                |named| named.matches(&author.name),
            )
    };
    let found = writes_since(History::of(view), since)?
        .filter(|stop| stop.as_ref().map_or(true, is_wanted));
    found.take(MOST_WRITES + 1).collect()
}

/// These writes, without the rest of their batches.
fn exactly(history: History, commits: &[String]) -> Result<Vec<Stop>> {
    let missing = || {
        let next = "give the whole ids of writes, as a dry run lists them";
        Error::new(ErrorCode::NotFound, "one of those commits is no write of this notebook", next)
    };
    let ids = commits.iter().map(|id| id.parse::<Id>().map_err(|_| missing()));
    let (mut wanted, mut found) = (ids.collect::<Result<HashSet<_>>>()?, Vec::new());
    for stop in writes(history, None)? {
        let stop = stop?;
        if wanted.contains(&stop.id) && history.paths(&stop)?.is_some() {
            wanted.remove(&stop.id);
            found.push(stop);
        }
        if wanted.is_empty() {
            return Ok(found);
        }
    }
    Err(missing())
}

fn own_last(view: &View) -> Result<Vec<Stop>> {
    let (history, caller) = (History::of(view), Author::new(&view.caller.name));
    let is_own = |stop: &Stop| {
        Ok(caller.answers_for(&stop.commit.author.name) && history.paths(stop)?.is_some())
    };
    first(writes(history, None)?, is_own)?
        .map_or(Ok(Vec::new()), |stop| with_its_batch(history, stop))
}

/// A shortid looks like the start of a commit's id, so a note is looked for first. If it is one,
/// `notes` gets those whose changes are meant.
fn named(view: &View, reference: &str, notes: &mut Vec<NotePath>) -> Result<Vec<Stop>> {
    let history = History::of(view);
    let mut missing = match view.find_file(reference) {
        Ok(entry) => return about(view, &entry, notes),
        Err(error) if error.code == ErrorCode::NotFound => error,
        Err(error) => return Err(error),
    };
    let start = reference.to_ascii_lowercase();
    if start.len() >= SHORTEST_COMMIT && start.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let is_it = |stop: &Stop| {
            Ok(stop.id.to_string().starts_with(&start) && history.paths(stop)?.is_some())
        };
        match first(history.walk(history.head(), None)?, is_it)? {
            Some(stop) if is_write(&stop.commit) => return with_its_batch(history, stop),
            Some(_) => {
                let message =
                    format!("{start} only merges other commits, or updates the derived files");
                return Err(Error::invalid(
                    message,
                    "name one of the writes that `cairn log` lists",
                ));
            }
            None => {}
        }
    }
    let is_named = |path: &String| {
        NotePath::new(path).is_ok_and(|path| {
            let id = path.id();
            [Some(path.as_str()), Some(id.as_str()), id.shortid()].contains(&Some(reference))
        })
    };
    let deleted_it = |stop: &Stop| {
        let paths = history.paths(stop)?.into_iter().flat_map(|(_, paths)| paths);
        notes.extend(paths.filter(is_named).filter_map(|path| NotePath::new(&path).ok()));
        Ok(!notes.is_empty())
    };
    missing.message =
        format!("no note or commit is called {:?}", format!("{:.200}", one_line(reference)));
    Ok(vec![first(writes(history, None)?.take(DELETIONS_SEARCHED), deleted_it)?.ok_or(missing)?])
}

/// The writes that hide a note, or else the last that changed it.
fn about(view: &View, entry: &Entry, notes: &mut Vec<NotePath>) -> Result<Vec<Stop>> {
    let (history, mut stops) = (History::of(view), Vec::<Stop>::new());
    // What a retraction hides may have been superseded before, which is then another step back.
    let mut hiding = view.later(&entry.path);
    if view.state(&entry.path) == State::Retracted {
        hiding.retain(|later| view.get(later).is_some_and(|later| later.is_tombstone()));
    }
    for later in hiding {
        let names_it = |path: &NotePath, bytes: &Option<Vec<u8>>| {
            let meta = bytes.as_ref().map(|bytes| Note::parse(path, bytes).meta);
            let mut claims =
                meta.iter().flat_map(|meta| meta.supersedes.iter().chain(&meta.retracts));
            claims.any(|name| {
                view.find_file(name).is_ok_and(|named| {
                    view.later(&named.path).contains(&later) && is_same(&named, entry)
                })
            })
        };
        let made_the_claim = |stop: &Stop| {
            let edits = history.edits(stop, &mut { MOST_BYTES })?.ok_or_else(too_much)?;
            let mut own = edits.iter().filter(|edit| edit.to.id() == later.id());
            Ok(own.any(|edit| names_it(&edit.to, &edit.new) && !names_it(&edit.from, &edit.old)))
        };
        let found = first(writes(history, Some(&later))?, made_the_claim)?;
        notes.extend(found.is_some().then(|| later.clone()));
        stops.extend(found.filter(|found| stops.iter().all(|stop| stop.id != found.id)));
    }
    if stops.is_empty() {
        notes.push(entry.path.clone());
        stops.extend(writes(history, Some(&entry.path))?.next().transpose()?);
    }
    stops.sort_by_key(|stop| std::cmp::Reverse(stop.commit.committer.time));
    Ok(stops.into_iter().map(Stop::whole).collect())
}

/// Whether they are one note, or twins.
fn is_same(one: &Entry, other: &Entry) -> bool {
    let substance = |entry: &Entry| entry.meta().map(|meta| meta.fingerprint);
    one.scope() == other.scope() && substance(one) == substance(other)
}

fn with_its_batch(history: History, stop: Stop) -> Result<Vec<Stop>> {
    let Some(batch) = batch_of(&stop.commit.message) else { return Ok(vec![stop]) };
    let (mut stops, mut earliest, mut older) = (Vec::new(), stop.commit.committer.time, 0);
    for other in writes(history, None)? {
        let other = other?;
        let time = other.commit.committer.time;
        if batch_of(&other.commit.message) == Some(batch)
            && other.commit.author.name == stop.commit.author.name
        {
            (earliest, older) = (earliest.min(time), 0);
            stops.push(other);
        }
        older += usize::from(time < earliest - BATCH_GAP_SECONDS);
        if older > OLDER_COMMITS {
            break;
        }
    }
    Ok(stops)
}
