//! The merge of three trees: the conflict table, path by path.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bstr::{BStr, BString, ByteSlice};
use cairn_note::{ETag, sibling};

use crate::choices::{self, Choices};
use crate::conflict::{self, Cause};
use crate::file::{self, CONFIG, merge_around_clashes};
use crate::moves::{Sides, atomic_id};
use crate::overlay::Overlay;
use crate::trees::note_path;
use crate::{Content, Outcome, Side, Trees, Version, collision, revived, supersession};

/// What two machines that filed one task both started from, as far as resolving changes it.
const OPEN_TASK: &[u8] = b"---\nstatus: open\nconflict_choice: pending\n---\n";

/// Brings the local side's changes into the published tree.
///
/// # Errors
///
/// Only those of the store. Whatever the trees hold, there is an outcome.
pub fn merge<T: Trees>(trees: &T) -> Result<Outcome<T::File>, T::Error> {
    let mut sides = Sides::read(trees)?;
    let mut tree = Overlay::new(trees);
    let choices = choices::compare(&tree, &mut sides)?;
    let mut shared = BTreeSet::new();
    for (path, change) in &sides.local {
        match sides.published.get(path) {
            None => tree.set(path.as_ref(), change.after.into())?,
            Some(_) => _ = shared.insert(path),
        }
    }

    let moves = [sides.moves(trees, Side::Published)?, sides.moves(trees, Side::Local)?];
    let mut contests = Vec::new();
    let mut destinations = BTreeMap::new();
    for &path in &shared {
        let contest = Contest::at(trees, path, &sides, [moves[0].get(path), moves[1].get(path)])?;
        let contest = Contest { choices: choices.get(path), ..contest };
        if contest.path != path {
            destinations.insert(path, contest.path);
            // Whoever moved the file may have put a new one in its place.
            let mover = if contest.sources[0] == path { Side::Local } else { Side::Published };
            tree.set(path.as_ref(), sides.of(mover)[path].after.into())?;
            if contest.sources[1] != contest.path && contest.sources[1] != path {
                tree.set(contest.sources[1].as_ref(), Content::Removed)?;
            }
        }
        contests.push((path, contest));
    }
    // Where both sides moved a file to one place, that place is no pair of new files.
    let arrivals: BTreeSet<_> = destinations.values().copied().collect();
    for (path, contest) in contests {
        if contest.path != path || !arrivals.contains(path) {
            contest.merge(&mut tree)?;
        }
    }

    for sources @ [path, other] in revived::in_two_places(&tree, &sides)? {
        let files = [None, sides.published[path].after, sides.local[other].after];
        tree.set(other.as_ref(), Content::Removed)?;
        Contest { path, sources, files, choices: None }.merge(&mut tree)?;
    }

    supersession::report(&mut tree, &sides, &destinations)?;
    collision::separate(&mut tree, &sides)?;
    tree.finish()
}

/// A file that both sides changed.
struct Contest<'a, T: Trees> {
    /// Where it ends up.
    path: &'a BString,
    /// Where the published and the local side have it, or had it last.
    sources: [&'a BString; 2],
    /// Base, published and local.
    files: [Option<T::File>; 3],
    /// If both sides resolved a conflict about it.
    choices: Option<&'a Choices>,
}

impl<'a, F: Copy + Ord, T: Trees<File = F>> Contest<'a, T> {
    /// The contest for what the base has at `path`, given where each side moved it.
    fn at(
        trees: &T,
        path: &'a BString,
        sides: &Sides<T>,
        moves: [Option<&'a BString>; 2],
    ) -> Result<Self, T::Error> {
        let is_vacant = Side::BOTH.iter().all(|&side| sides.of(side)[path].after.is_none());
        let is_free = |to: &BString, on: Side| !sides.of(on).contains_key(to);
        let sources = match moves {
            [Some(first), Some(second)] if first == second && is_vacant => [first, second],
            // An id must not be in two places. A page is left in both, so that links to each hold.
            [Some(first), Some(second)]
                if atomic_id(first).is_some_and(|id| Some(id) == atomic_id(second))
                    && is_vacant
                    && is_free(first, Side::Local)
                    && is_free(second, Side::Published) =>
            {
                [first, second]
            }
            [Some(to), None] if is_free(to, Side::Local) => [to, path],
            [None, Some(to)] if is_free(to, Side::Published) => [path, to],
            _ => [path, path],
        };
        let published = trees.file(Version::Published, sources[0].as_ref())?;
        let local = trees.file(Version::Local, sources[1].as_ref())?;
        let files = [sides.local[path].before, published, local];
        let path = if sources[0] == path { sources[1] } else { sources[0] };
        Ok(Contest { path, sources, files, choices: None })
    }

    /// The path whose last change on `side` tells who is behind that side, and since when.
    fn source(&self, side: Side) -> (Side, &'a BStr) {
        let task = self.choices.map(|choices| &choices.tasks[side.index()]);
        (side, task.unwrap_or(self.sources[side.index()]).as_ref())
    }

    fn merge(&self, tree: &mut Overlay<T>) -> Result<(), T::Error> {
        let path: &BStr = self.path.as_ref();
        // A derived file is nobody's work and is made again afterwards, so it counts as absent.
        let mut files = self.files;
        for file in &mut files {
            if tree.is_derived(path, &(*file).into())? {
                *file = None;
            }
        }
        match files {
            [_, None, None] => Ok(()),
            [_, Some(published), Some(local)] => self.combine(tree, files[0], published, local),
            _ if path == CONFIG && files[0].is_some() => Ok(()),
            [None, new @ Some(_), None] | [None, None, new] => tree.set(path, new.into()),
            [Some(_), Some(file), None] => self.keep_edited(tree, file, Side::Published),
            [Some(_), None, Some(file)] => self.keep_edited(tree, file, Side::Local),
        }
    }

    /// Keeps the file that `editor` changed and the other side deleted.
    fn keep_edited(&self, tree: &mut Overlay<T>, file: F, editor: Side) -> Result<(), T::Error> {
        let path: &BStr = self.path.as_ref();
        let is_sibling = |path: &&BString| {
            note_path(path).is_some_and(|path| sibling::original(&path).is_some())
        };
        if self.sources[0] != self.sources[1] && self.sources.iter().all(is_sibling) {
            // It only went along with its file, while its conflict was resolved.
            return tree.set(path, Content::Removed);
        }
        tree.set(path, Content::File(file))?;
        let bytes = tree.read(&Content::File(file))?.unwrap_or_default();
        if conflict::record_in(path, &bytes).is_some() {
            // Closing a task and deleting it mean the same.
            return Ok(());
        }
        let author =
            |side| tree.trees.origin(side, self.source(side).1).map(|origin| origin.author);
        let cause = Cause::Deleted { editor: author(editor)?, deleter: author(editor.other())? };
        tree.report(path, cause, self.source(editor.other()))
    }

    fn combine(
        &self,
        tree: &mut Overlay<T>,
        base: Option<F>,
        published: F,
        local: F,
    ) -> Result<(), T::Error> {
        let path: &BStr = self.path.as_ref();
        let stand_in = self.choices.and_then(|choices| choices.base.clone());
        let base = stand_in.map_or(base.into(), Content::Bytes);
        let mut sides = [published, local].map(Content::File);
        if base == sides[0] {
            return tree.set(path, Content::File(local));
        }
        tree.set(path, Content::File(published))?;
        if base == sides[1] || published == local {
            return Ok(());
        }
        let mut clashing = [None, None];
        if let Some((first, second)) = tree.read(&sides[0])?.zip(tree.read(&sides[1])?) {
            let merged = match tree.read(&base)? {
                Some(base) => merge_around_clashes(path, &base, &first, &second),
                None => merge_new(tree, path, [&first, &second])?,
            };
            if let Some([held, other]) = merged {
                let is_merged =
                    held == other || conflict::differ_only_in_record(path, [&held, &other]);
                if !is_merged {
                    clashing = [own_line(&held, &other), own_line(&other, &held)];
                }
                if held != first && (is_merged || path != CONFIG) {
                    sides[0] = Content::Bytes(held);
                    tree.set(path, sides[0].clone())?;
                }
                if is_merged {
                    return Ok(());
                }
                if other != second {
                    sides[1] = Content::Bytes(other);
                }
            }
        }
        if path == CONFIG {
            return Ok(());
        }
        // A sibling's author is whoever wrote the clashing line, not who appended last.
        let mut keep = |side: Side, content| {
            let mut kept = tree.keep(path, content, self.source(side))?;
            if let Some(line) = &clashing[side.index()]
                && self.choices.is_none()
            {
                kept.author = tree.trees.author_of(side, self.source(side).1, line)?;
            }
            Ok(kept)
        };
        let [published, local] = sides;
        let sides = [keep(Side::Published, published)?, keep(Side::Local, local)?];
        tree.report(path, Cause::Edits(sides), self.source(Side::Local))
    }
}

/// The first line of `text` that `other` lacks.
fn own_line(text: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let others: HashSet<_> = other.lines().collect();
    text.lines().find(|line| !others.contains(line)).map(<[u8]>::to_vec)
}

/// Merges the published and local bytes of a file that the base lacks, if they are one file.
fn merge_new<T: Trees>(
    tree: &mut Overlay<T>,
    path: &BStr,
    [published, local]: [&[u8]; 2],
) -> Result<Option<[Vec<u8>; 2]>, T::Error> {
    // A shortid is the digest of a note's first content, so a side that matches it is the base.
    let id = atomic_id(path);
    let shortid = id.as_ref().and_then(|id| id.shortid());
    let orders = [(local, published, Side::Published), (published, local, Side::Local)];
    for (first, later, side) in orders {
        if shortid.is_some_and(|shortid| ETag::of(first).short() == shortid) {
            drop_resolved_siblings(tree, path, first, side)?;
            return Ok(Some([later.to_vec(), later.to_vec()]));
        }
    }
    let is_task = |bytes| conflict::record_in(path, bytes).is_some();
    let base = if is_task(published) && is_task(local) {
        OPEN_TASK
    } else if published == local || file::is_rule_list(path) {
        b""
    } else {
        return Ok(None);
    };
    Ok(merge_around_clashes(path, base, published, local))
}

/// Both sides filed `task`, and `resolver` went further. The siblings that it removed must not
/// come back from the other side, unless they were edited there.
fn drop_resolved_siblings<T: Trees>(
    tree: &mut Overlay<T>,
    path: &BStr,
    task: &[u8],
    resolver: Side,
) -> Result<(), T::Error> {
    let Some(record) = conflict::record_in(path, task) else { return Ok(()) };
    for side in record.sides.iter().map(|side| BStr::new(side.as_str())) {
        if tree.trees.file(resolver.into(), side)?.is_none()
            && let Some(bytes) = tree.read(&tree.get(side)?)?
            && sibling::name(record.path.as_str().as_bytes(), &bytes) == **side
        {
            tree.set(side, Content::Removed)?;
        }
    }
    Ok(())
}
