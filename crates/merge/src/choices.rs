//! Files whose conflicts both sides resolved.
//!
//! Keeping the side that a file holds changes nothing in it, so a plain merge would let the opposite
//! choice win unnoticed. And two sides that put the same lines back would each seem to add them.
//! Both are mended by merging the file against another base, which differs in the disputed lines.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};
use cairn_note::{ConflictChoice, ConflictRecord, Note};

use crate::file::merge_around_clashes;
use crate::moves::{Change, Sides, atomic_id};
use crate::overlay::Overlay;
use crate::trees::note_path;
use crate::{Side, Trees, Version, hunk, line};

/// Added to a disputed line of the base, so that either choice is a change to it.
const MASK: &[u8] = b"~";

/// A base that no lines can be merged against.
const NO_TEXT: &[u8] = b"\0";

/// How to merge a file about which both sides made a choice.
pub(crate) struct Choices {
    /// A task that each side closed. Its commit tells who chose.
    pub(crate) tasks: [BString; 2],
    /// What to take for the base's text, if not the base's.
    pub(crate) base: Option<Vec<u8>>,
}

/// A conflict that is open in the base, and that one side resolved.
struct Resolved {
    task: BString,
    record: ConflictRecord,
    choice: ConflictChoice,
}

/// For each range of disputed lines in the base: the choice, and what the second side has there.
type Disputed<'a> = BTreeMap<(usize, usize), (&'a ConflictChoice, Vec<Vec<u8>>)>;

/// The files that need it, by their paths in the base. Each then counts as changed on both `sides`.
pub(crate) fn compare<T: Trees>(
    tree: &Overlay<T>,
    sides: &mut Sides<T>,
) -> Result<BTreeMap<BString, Choices>, T::Error> {
    let mut found = BTreeMap::new();
    let local = resolved(tree, sides, Side::Local)?;
    if local.is_empty() {
        return Ok(found);
    }
    for (path, published) in resolved(tree, sides, Side::Published)? {
        let Some(local) = local.get(&path) else { continue };
        let Some(file) = tree.trees.file(Version::Base, path.as_ref())? else { continue };
        let both = [&published[..], &local[..]];
        let deletes =
            both.map(|tasks| tasks.iter().any(|task| task.choice == ConflictChoice::Deleted));
        let base = base_for(tree, path.as_ref(), both)?;
        if base.is_some() || deletes[0] != deletes[1] {
            for changes in [&mut sides.published, &mut sides.local] {
                let unchanged = Change { before: Some(file), after: Some(file) };
                changes.entry(path.clone()).or_insert(unchanged);
            }
            found.insert(path, Choices { tasks: both.map(|tasks| tasks[0].task.clone()), base });
        }
    }
    Ok(found)
}

/// What `side` resolved, by contested file.
fn resolved<T: Trees>(
    tree: &Overlay<T>,
    sides: &Sides<T>,
    side: Side,
) -> Result<BTreeMap<BString, Vec<Resolved>>, T::Error> {
    let (changes, mut found) = (sides.of(side), BTreeMap::<_, Vec<_>>::new());
    for (task, change) in changes {
        if change.before.and(change.after).is_none() || atomic_id(task).is_none() {
            continue;
        }
        let read = |file: Option<T::File>| {
            let (path, bytes) = (note_path(task), tree.read(&file.into())?);
            Ok(path.zip(bytes).and_then(|(path, bytes)| Note::parse(&path, &bytes).meta.conflict))
        };
        let Some(record) = read(change.before)?.filter(|old| !old.is_chosen()) else { continue };
        let Some(closed) = read(change.after)?.filter(ConflictRecord::is_chosen) else { continue };
        if let Some(choice) = closed.choice {
            let of_file = found.entry(record.path.as_str().into()).or_default();
            of_file.push(Resolved { task: task.clone(), record, choice });
        }
    }
    Ok(found)
}

/// The base's text with the lines masked about which the sides chose differently, and with those put
/// back that both put back. `None` if there are no such lines.
fn base_for<T: Trees>(
    tree: &Overlay<T>,
    path: &BStr,
    both: [&[Resolved]; 2],
) -> Result<Option<Vec<u8>>, T::Error> {
    let read = |path: &BStr| tree.read(&tree.trees.file(Version::Base, path)?.into());
    let text = read(path)?.unwrap_or_default();
    let lines = line::split(&text);
    let mut disputed = [Disputed::new(), Disputed::new()];
    for (resolved, disputed) in both.into_iter().zip(&mut disputed) {
        for Resolved { task, record, choice } in resolved {
            let [first, second] = &record.sides[..] else { continue };
            let siblings = read(first.as_str().into())?.zip(read(second.as_str().into())?);
            let other = siblings
                .filter(|(first, second)| ![first, second].iter().any(|bytes| bytes.contains(&0)))
                .and_then(|(first, second)| merge_around_clashes(path, &first, &text, &second));
            let Some([_, other]) = other else {
                let mut all = both.into_iter().flatten();
                if all.any(|other| other.task == *task && other.choice != *choice) {
                    return Ok(Some(NO_TEXT.into()));
                }
                continue;
            };
            let other = line::split(&other);
            for hunk in hunk::changes(&lines, &other) {
                let new = other[hunk.new].iter().map(|line| line.text.to_vec()).collect();
                disputed.insert((hunk.old.start, hunk.old.end), (choice, new));
            }
        }
    }

    let (mut base, mut done, mut differs) = (Vec::new(), 0, false);
    for (&(start, end), (choice, second)) in &disputed[0] {
        let Some(local) = disputed[1].get(&(start, end)) else { continue };
        if start < done {
            continue;
        }
        let first: Vec<_> = lines[start..end].iter().map(|line| line.text.to_vec()).collect();
        let instead = if *choice != local.0 {
            let shown = if first.is_empty() { second } else { &first };
            shown.iter().map(|line| [line, MASK].concat()).collect()
        } else if **choice == ConflictChoice::Side(1) && *second == local.1 {
            second.clone()
        } else {
            continue;
        };
        base.extend(lines[done..start].iter().map(|line| line.text.to_vec()).chain(instead));
        (done, differs) = (end, true);
    }
    base.extend(lines[done..].iter().map(|line| line.text.to_vec()));
    let ended: Vec<u8> = base.iter().flat_map(|line| line.bytes().chain([b'\n'])).collect();
    Ok(differs.then(|| line::frame(line::without_bom(&ended), [&text; 3])))
}
