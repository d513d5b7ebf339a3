//! The merge of three trees: the conflict table, path by path.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BStr, BString};
use cairn_note::{ETag, sibling};

use crate::conflict::{self, Cause};
use crate::file::{self, CONFIG, merge_around_clashes, merge_file};
use crate::moves::{Sides, atomic_id};
use crate::overlay::Overlay;
use crate::{Content, Outcome, Side, Trees, Version, collision, supersession};

/// Brings the local side's changes into the published tree.
///
/// # Errors
///
/// Only those of the store. Whatever the trees hold, there is an outcome.
pub fn merge<T: Trees>(trees: &T) -> Result<Outcome<T::File>, T::Error> {
    let sides = Sides::read(trees)?;
    let mut tree = Overlay::new(trees);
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
            contest.settle(&mut tree)?;
        }
    }

    supersession::report(&mut tree, &sides, &destinations)?;
    collision::separate(&mut tree, &sides)?;
    tree.finish()
}

/// A file that both sides changed.
struct Contest<'a, F> {
    /// Where it ends up.
    path: &'a BString,
    /// Where the published and the local side have it, or had it last.
    sources: [&'a BString; 2],
    /// Base, published and local.
    files: [Option<F>; 3],
}

impl<'a, F: Copy + Ord> Contest<'a, F> {
    /// The contest for what the base has at `path`, given where each side moved it.
    fn at<T: Trees<File = F>>(
        trees: &T,
        path: &'a BString,
        sides: &Sides<F>,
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
        Ok(Contest {
            path: if sources[0] == path { sources[1] } else { sources[0] },
            sources,
            files: [
                sides.local[path].before,
                trees.file(Version::Published, sources[0].as_ref())?,
                trees.file(Version::Local, sources[1].as_ref())?,
            ],
        })
    }

    fn source(&self, side: Side) -> (Side, &'a BStr) {
        (side, self.sources[side.index()].as_ref())
    }

    fn settle<T: Trees<File = F>>(&self, tree: &mut Overlay<T>) -> Result<(), T::Error> {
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
            [None, Some(file), None] | [None, None, Some(file)] => {
                tree.set(path, Content::File(file))
            }
            [Some(_), Some(file), None] => self.outlive(tree, file, Side::Published),
            [Some(_), None, Some(file)] => self.outlive(tree, file, Side::Local),
        }
    }

    /// Keeps the file that `editor` changed and the other side deleted.
    fn outlive<T: Trees<File = F>>(
        &self,
        tree: &mut Overlay<T>,
        file: F,
        editor: Side,
    ) -> Result<(), T::Error> {
        let path: &BStr = self.path.as_ref();
        tree.set(path, Content::File(file))?;
        let bytes = tree.read(&Content::File(file))?.unwrap_or_default();
        if conflict::record_in(path, &bytes).is_some() {
            // Closing a task and deleting it mean the same.
            return Ok(());
        }
        let author = |side| tree.trees.origin(side, self.source(side).1).map(|it| it.author);
        let cause = Cause::Deleted { editor: author(editor)?, deleter: author(editor.other())? };
        tree.report(path, cause, self.source(editor.other()))
    }

    fn combine<T: Trees<File = F>>(
        &self,
        tree: &mut Overlay<T>,
        base: Option<F>,
        published: F,
        local: F,
    ) -> Result<(), T::Error> {
        let path: &BStr = self.path.as_ref();
        if base == Some(published) {
            return tree.set(path, Content::File(local));
        }
        tree.set(path, Content::File(published))?;
        if base == Some(local) || published == local {
            return Ok(());
        }
        let [mut published, mut local] = [published, local].map(Content::File);
        if let Some((first, second)) = tree.read(&published)?.zip(tree.read(&local)?) {
            let merged = match tree.read(&base.into())? {
                Some(base) => merge_around_clashes(path, &base, &first, &second),
                None => merge_new(tree, path, [&first, &second])?.map(|it| [it.clone(), it]),
            };
            if let Some([held, other]) = merged {
                let is_settled = held == other;
                if held != first && (is_settled || path != CONFIG) {
                    published = Content::Bytes(held);
                    tree.set(path, published.clone())?;
                }
                if is_settled {
                    return Ok(());
                }
                if other != second {
                    local = Content::Bytes(other);
                }
            }
        }
        if path == CONFIG {
            return Ok(());
        }
        let sides = [
            tree.keep(path, published, self.source(Side::Published))?,
            tree.keep(path, local, self.source(Side::Local))?,
        ];
        tree.report(path, Cause::Edits(sides), self.source(Side::Local))
    }
}

/// Merges the published and local bytes of a file that the base lacks, if they are one file.
fn merge_new<T: Trees>(
    tree: &mut Overlay<T>,
    path: &BStr,
    [published, local]: [&[u8]; 2],
) -> Result<Option<Vec<u8>>, T::Error> {
    // A shortid is the digest of a note's first content, so a side that matches it is the base.
    let id = atomic_id(path);
    let shortid = id.as_ref().and_then(|id| id.shortid());
    for (first, later, side) in
        [(local, published, Side::Published), (published, local, Side::Local)]
    {
        if shortid.is_some_and(|shortid| ETag::of(first).short() == shortid) {
            drop_resolved_siblings(tree, path, first, side)?;
            return Ok(Some(later.to_vec()));
        }
    }
    let is_one_file = published == local
        || file::is_rule_list(path)
        || [published, local].iter().all(|bytes| conflict::record_in(path, bytes).is_some());
    Ok(if is_one_file { merge_file(path, b"", published, local) } else { None })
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
