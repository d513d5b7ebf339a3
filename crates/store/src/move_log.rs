//! Where files went, as history tells it.
//!
//! A move that changes the file too cannot be told from a deletion and a new file, so Cairn records
//! its own in the commit's message. Other moves are known by an atomic id or by equal bytes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use bstr::{BStr, BString};
use cairn_git::{Change, Commit, Id, Repository, Result};
use cairn_note::sibling;
use cairn_rules::note_path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::message::as_typed;

/// Followed by the old path and the new one, percent-encoded.
const TRAILER: &str = "Cairn-Moved: ";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// New paths, by old path.
pub type Moves = BTreeMap<BString, BString>;

/// The files that one commit took from their paths, and where each went, if anywhere.
type Departures = HashMap<BString, Option<BString>>;

/// The lines that record `moves`, for the last paragraph of a commit's message.
pub fn trailers(moves: &[(BString, BString)]) -> String {
    let line = |(from, to): &(BString, BString)| {
        format!("{TRAILER}{} {}\n", percent_encode(from, ESCAPED), percent_encode(to, ESCAPED))
    };
    moves.iter().map(line).collect()
}

/// The moves that a message records. The subject is the user's text, never a record.
pub fn recorded(message: &str) -> impl Iterator<Item = (BString, BString)> {
    let path = |text| BString::from(percent_decode_str(&as_typed(text)).collect::<Vec<_>>());
    let pairs =
        message.lines().skip(1).filter_map(|line| line.strip_prefix(TRAILER)?.split_once(' '));
    pairs.map(move |(from, to)| (path(from), path(to)))
}

/// Where the files that `paths` last held are at `tip`, for those that were moved and not deleted.
/// History is read back to where each left, so ask only about paths that have held a file.
pub fn destinations(repo: &Repository, tip: Id, paths: &[&BStr]) -> Result<Moves> {
    let history = repo.history.ancestry(tip).map(|step| step.map(|(_, commit)| commit));
    destinations_in(repo, history, repo.objects.tree_of(tip)?, paths)
}

/// As [`destinations`], as far as `history` tells, which comes newest first and leads to `tree`.
pub(crate) fn destinations_in(
    repo: &Repository,
    mut history: impl Iterator<Item = Result<Commit>>,
    tree: Id,
    paths: &[&BStr],
) -> Result<Moves> {
    let mut sought = absent(repo, tree, paths)?;
    // Newest first, each with the paths whose file it was the last to take away.
    let mut steps = Vec::new();
    while !sought.is_empty()
        && let Some(commit) = history.next().transpose()?
    {
        let departures = departures(repo, &commit)?;
        let found: Vec<_> = departures.keys().filter_map(|path| sought.take(path)).collect();
        if !departures.is_empty() {
            steps.push((found, departures));
        }
    }
    let mut trail = Trail::default();
    for (found, departures) in steps.into_iter().rev() {
        trail.watch(found);
        trail.follow(departures);
    }
    trail.ending_in(repo, tree)
}

/// Where `commits`, which come newest first and lead to `tree`, moved the files at `paths`.
pub(crate) fn moved_by(
    repo: &Repository,
    commits: &[Commit],
    tree: Id,
    paths: &[&BStr],
) -> Result<Moves> {
    // Comparing trees costs far more than reading messages, and most merges meet no move.
    let is_any_gone = !absent(repo, tree, paths)?.is_empty();
    let mut trail = Trail::default();
    trail.watch(paths.iter().map(|&path| path.to_owned()));
    for commit in commits.iter().rev() {
        if is_any_gone || recorded(&commit.message).next().is_some() {
            trail.follow(departures(repo, commit)?);
        }
    }
    trail.ending_in(repo, tree)
}

/// The files that one commit moved.
pub fn moves_in(repo: &Repository, commit: &Commit) -> Result<Moves> {
    Ok(departures(repo, commit)?.into_iter().filter_map(|(from, to)| Some((from, to?))).collect())
}

/// Where the file at `path` in `commit` was in its parents, for each that has it.
pub fn sources(repo: &Repository, commit: &Commit, path: &BStr) -> Result<Vec<(Id, BString)>> {
    let mut sources = Vec::new();
    for &id in &commit.parents {
        let Some(parent) = repo.objects.commit_if_present(id)? else { continue };
        if repo.objects.file(parent.tree, path)?.is_some() {
            sources.push((id, path.to_owned()));
        } else {
            let mut moves = departures(repo, commit)?.into_iter();
            let arrival = moves.find(|(_, to)| to.as_ref().is_some_and(|to| to == path));
            sources.extend(arrival.map(|(from, _)| (id, from)));
        }
    }
    Ok(sources)
}

/// Files on their way through history.
#[derive(Default)]
struct Trail {
    /// Where each started, by where it is.
    origins: HashMap<BString, Vec<BString>>,
}

impl Trail {
    fn watch(&mut self, paths: impl IntoIterator<Item = BString>) {
        for path in paths {
            self.origins.entry(path.clone()).or_default().push(path);
        }
    }

    fn follow(&mut self, departures: Departures) {
        // All leave before any arrives, since one may take another's place.
        let leaving = departures.into_iter().map(|(from, to)| (self.origins.remove(&from), to));
        let moving: Vec<_> = leaving.filter_map(|(origins, to)| to.zip(origins)).collect();
        self.origins.extend(moving);
    }

    fn ending_in(self, repo: &Repository, tree: Id) -> Result<Moves> {
        let mut moves = Moves::new();
        for (to, mut origins) in self.origins {
            origins.retain(|from| *from != to);
            if !origins.is_empty() && repo.objects.file(tree, to.as_ref())?.is_some() {
                moves.extend(origins.into_iter().map(|from| (from, to.clone())));
            }
        }
        Ok(moves)
    }
}

fn absent(repo: &Repository, tree: Id, paths: &[&BStr]) -> Result<HashSet<BString>> {
    let mut absent = HashSet::new();
    for &path in paths {
        if repo.objects.file(tree, path)?.is_none() {
            absent.insert(path.to_owned());
        }
    }
    Ok(absent)
}

/// A merge only repeats what its parents did, so it has none.
fn departures(repo: &Repository, commit: &Commit) -> Result<Departures> {
    if commit.parents.len() != 1 {
        return Ok(Departures::new());
    }
    let changes = repo.objects.diff_in_history(repo.objects.tree_before(commit)?, commit.tree)?;
    let by_path: HashMap<_, _> = changes.iter().map(|change| (&change.path, change)).collect();
    let removed = changes.iter().filter(|change| change.new.is_none());
    let mut departures: Departures = removed.map(|change| (change.path.clone(), None)).collect();

    // A record counts only as far as the commit bears it out.
    let mut moves: Vec<_> = recorded(&commit.message).collect();
    moves.retain(|(from, to)| {
        by_path.get(from).is_some_and(|change| change.old.is_some())
            && by_path.get(to).is_some_and(|change| change.new.is_some())
    });
    if !departures.is_empty() {
        let atomic_id = |change: &Change| {
            Some(note_path(change.path.as_ref())?.id()).filter(|id| id.shortid().is_some())
        };
        // All empty files are the same blob without being the same file.
        let empty = repo.objects.blob_id(b"")?;
        let blob = |change: &Change| Some(change.old.or(change.new)?.id).filter(|id| *id != empty);
        let name = |change: &Change| change.path.rsplit(|&byte| byte == b'/').next().map(Vec::from);
        let is_sibling = |change: &Change| {
            note_path(change.path.as_ref()).is_some_and(|path| sibling::original(&path).is_some())
        };
        pair_off(&changes, &mut moves, atomic_id);
        pair_off(&changes, &mut moves, blob);
        // Equal files in a renamed folder, and a page that is renamed along with its sibling.
        pair_off(&changes, &mut moves, |change| blob(change).zip(name(change)));
        pair_off(&changes, &mut moves, |change| Some((blob(change)?, is_sibling(change))));
    }
    departures.extend(moves.into_iter().map(|(from, to)| (from, Some(to))));
    Ok(departures)
}

/// Adds a move for each key that just one removed and one new file have, of those in no move yet.
fn pair_off<K: Eq + Hash>(
    changes: &[Change],
    moves: &mut Vec<(BString, BString)>,
    key: impl Fn(&Change) -> Option<K>,
) {
    let known: HashSet<_> = moves.iter().flat_map(|(from, to)| [from, to]).collect();
    let mut candidates: HashMap<K, [Vec<&BString>; 2]> = HashMap::new();
    for change in changes.iter().filter(|change| change.old.xor(change.new).is_some()) {
        if let Some(key) = key(change).filter(|_| !known.contains(&change.path)) {
            candidates.entry(key).or_default()[usize::from(change.new.is_some())]
                .push(&change.path);
        }
    }
    for [removed, added] in candidates.into_values() {
        if let ([from], [to]) = (&removed[..], &added[..]) {
            moves.push(((*from).clone(), (*to).clone()));
        }
    }
}
