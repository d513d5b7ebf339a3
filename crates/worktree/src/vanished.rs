//! What became of the shared files that are gone from the folder: moved, lost by accident, or deleted.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{OnDisk, Stat, folders_above};
use cairn_note::limits::NOTE_BYTES;
use cairn_rules::{MASS_DELETION, is_litter, is_mass_deletion, note_path};
use cairn_store::{Snapshot, phrases, version_of};

use crate::disk::Disk;
use crate::edit::{Edit, EditStatus};

/// A name that is in more folders than this, such as `index.md`, says little of where one went.
const NAMESAKES: usize = 16;

/// This many files may have the names of vanished ones by chance, as a `README.md` does.
const COINCIDENCES: usize = 2;

/// The new path of each file, by its old one.
pub(crate) type Moves = BTreeMap<BString, BString>;

fn gone_files(disk: &Disk) -> impl Iterator<Item = (&BString, &Edit)> {
    let edits = disk.gone.iter().filter_map(|path| Some((path, disk.edits.get(path)?)));
    edits.filter(|(_, edit)| edit.status == EditStatus::Saved)
}

fn vanished(disk: &Disk) -> impl Iterator<Item = (&BString, &Edit)> {
    gone_files(disk).filter(|(_, edit)| edit.stat.is_none())
}

fn new_files(disk: &Disk) -> impl Iterator<Item = (&BString, &Edit)> {
    disk.edits.iter().filter(|(_, edit)| edit.base.is_none() && edit.stat.is_some())
}

/// Each folder that has moved, with where to and how many of its files show that. It has moved
/// to where most of its vanished files have turned up under the same names.
fn moved_folders(disk: &Disk) -> HashMap<&[u8], (&[u8], usize)> {
    let (mut lost, mut homes) = (HashMap::<&[u8], usize>::new(), HashMap::<_, Vec<_>>::new());
    for (folder, rest) in vanished(disk).flat_map(|(path, _)| splits(path)) {
        *lost.entry(folder).or_default() += 1;
        homes.entry(rest).or_default().push(folder);
    }
    let mut votes = BTreeMap::<_, usize>::new();
    let arrived = new_files(disk).take_while(|_| !lost.is_empty());
    for (to, rest) in arrived.flat_map(|(path, _)| splits(path)) {
        for from in homes.get(rest).filter(|all| all.len() <= NAMESAKES).into_iter().flatten() {
            *votes.entry((*from, to)).or_default() += 1;
        }
    }
    let mut best = HashMap::new();
    for ((from, to), count) in votes {
        let is_gone = || !disk.repo.dirs.location().join(from.to_path_lossy()).exists();
        if 2 * count >= lost[from]
            && best.get(from).is_none_or(|(_, most)| count > *most)
            && (count > 1 || is_gone())
        {
            best.insert(from, (to, count));
        }
    }
    best
}

/// The files that went along with their folder, whatever has happened to their text.
pub(crate) fn folder_moves(disk: &Disk) -> Moves {
    let (folders, mut moves, mut taken) = (moved_folders(disk), Moves::new(), HashSet::new());
    for (path, edit) in vanished(disk) {
        let place = splits(path).find_map(|(from, rest)| {
            let (to, count) = folders.get(from)?;
            let to = BString::from([to, rest].concat());
            let Ok(OnDisk::File(stat)) = disk.files.look(to.as_ref()) else { return None };
            let is_alike = || {
                let mut old = OldFiles::default();
                old.add(path, disk.text(path.as_ref(), edit.base?.id).ok()?);
                Some(!old.like(&disk.files.read(to.as_ref(), &stat).ok()?).is_empty())
            };
            let is_new =
                disk.repo.objects.file(disk.tree, to.as_ref()).is_ok_and(|file| file.is_none());
            (is_new && (*count > COINCIDENCES || is_alike()?)).then_some(to)
        });
        moves.extend(place.filter(|to| taken.insert(to.clone())).map(|to| (path.clone(), to)));
    }
    moves
}

/// The files that git ignored until their folder was renamed. Nobody has offered them.
pub(crate) fn once_ignored(
    disk: &Disk,
    is_ignored: impl Fn(&BStr) -> bool,
) -> Vec<(BString, Edit)> {
    let moves = folder_moves(disk);
    let moved: HashSet<_> = moves.values().collect();
    let origins: HashMap<_, _> =
        moved_folders(disk).into_iter().map(|(from, (to, _))| (to, from)).collect();
    let new = new_files(disk).take_while(|_| !origins.is_empty());
    let exposed = new.filter(|(path, edit)| {
        let was_ignored = |(to, rest)| {
            origins.get(to).is_some_and(|from| is_ignored([*from, rest].concat().as_bstr()))
        };
        edit.status == EditStatus::Saved && !moved.contains(path) && splits(*path).any(was_ignored)
    });
    exposed.map(|(path, edit)| (path.clone(), edit.clone())).collect()
}

/// All the files that are gone or emptied, if too many of them have not merely moved.
pub(crate) fn mass_deletion(disk: &Disk, head: &Snapshot, moves: &Moves) -> BTreeSet<BString> {
    let gone = gone_files(disk).filter(|(_, edit)| edit.may_pass());
    let gone: BTreeSet<_> = gone.map(|(path, _)| path.clone()).collect();
    if gone.len() <= MASS_DELETION {
        return BTreeSet::new();
    }
    // Attachments have not been read, so for them the size has to do.
    let unread = new_files(disk).filter(|(_, edit)| edit.content.is_none());
    let mut sizes = HashMap::<_, usize>::new();
    for stat in unread.filter_map(|(_, edit)| edit.stat) {
        *sizes.entry(stat.size).or_default() += 1;
    }
    let mut has_arrived =
        |size| sizes.get_mut(&size).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    let read = disk.edits.values().filter(|edit| edit.refusal.is_none());
    let arrived = read.filter_map(|edit| Some(version_of(edit.content.as_ref()?.id))).collect();
    let deleted = gone.iter().filter(|path| !moves.contains_key(*path));
    let deleted = deleted.filter_map(|path| head.catalog.get(note_path(path.as_ref())?.as_str()));
    let deleted = deleted.filter(|entry| entry.path.is_markdown() || !has_arrived(entry.size));
    if is_mass_deletion(deleted, &arrived) { gone } else { BTreeSet::new() }
}

/// The vanished files that seem to have become new ones which are left out. Deleting them would
/// leave the team with neither.
pub(crate) fn half_moves(
    disk: &Disk,
    moves: &Moves,
    is_left_out: impl Fn(&BString) -> bool,
) -> Moves {
    let mut halves = moves.clone();
    halves.retain(|_, to| is_left_out(to));
    let unexplained = vanished(disk).filter(|(path, _)| !moves.contains_key(*path));
    let unexplained: Vec<_> =
        unexplained.filter_map(|(path, edit)| Some((path, edit.base?))).collect();
    let moved: HashSet<_> = moves.values().collect();
    let candidates = new_files(disk).take_while(|_| !unexplained.is_empty()).filter(|(path, _)| {
        is_left_out(path) && !moved.contains(path) && !is_litter(name_of(path))
    });
    let mut candidates: Vec<_> =
        candidates.filter_map(|(path, edit)| Some((path.clone(), edit.stat?))).collect();
    candidates
        .extend(out_of_sight(disk, &Vec::from_iter(unexplained.iter().map(|(path, _)| *path))));
    if candidates.is_empty() {
        return halves;
    }
    let read = new_files(disk).filter(|(path, _)| !is_left_out(path));
    let passed: HashSet<_> = read.filter_map(|(_, edit)| Some(edit.content.as_ref()?.id)).collect();
    let mut old = OldFiles::default();
    for (path, base) in unexplained.into_iter().filter(|(_, base)| !passed.contains(&base.id)) {
        if !disk.is_derived(path.as_ref(), Some(base)) {
            disk.text(path.as_ref(), base.id).into_iter().for_each(|text| old.add(path, text));
        }
    }
    for (path, stat) in candidates.iter().filter(|(_, stat)| stat.is_file) {
        let read = || {
            let is_worth_it = old.by_size.contains_key(&stat.size)
                || (stat.size <= 2 * NOTE_BYTES as u64
                    && (is_markdown(path) || old.stems.contains(stem_of(path))));
            Some(is_worth_it.then(|| disk.files.read(path.as_ref(), stat))?.ok()?.into())
        };
        let known = disk.edits.get(path).and_then(|edit| edit.content.as_ref());
        let text = known.map(|content| content.text.clone()).or_else(read);
        let sources = text.map(|text| old.like(&text)).unwrap_or_default();
        halves.extend(sources.into_iter().map(|from| (from.clone(), path.clone())));
    }
    halves
}

/// Where these files have been renamed to in places that no scan looks at, an editor's trash aside.
fn out_of_sight(disk: &Disk, paths: &[&BString]) -> Vec<(BString, Stat)> {
    let is_unshared =
        |path: &BStr| disk.repo.objects.node(disk.tree, path).is_ok_and(|node| node.is_none());
    let may_enter = |folder: &BStr| {
        let name = folder.rsplit_str("/").next().unwrap_or_default().to_ascii_lowercase();
        name != b".git" && !name.contains_str("trash") && is_unshared(folder)
    };
    let mut found = disk.files.find_renamed(&disk.index, paths, may_enter);
    found.retain(|(path, _)| {
        !disk.edits.contains_key(path)
            && !disk.dirty.contains(path)
            && is_unshared(path.as_ref())
            && !is_litter(name_of(path))
    });
    found
}

/// The deletions that will be held back, as far as that shows without asking the gate.
pub(crate) fn seemingly_unmeant(disk: &Disk, head: &Snapshot) -> BTreeSet<BString> {
    let moves = folder_moves(disk);
    let mut unmeant = mass_deletion(disk, head, &moves);
    if unmeant.is_empty() {
        let is_left_out =
            |path: &BString| disk.edits.get(path).is_some_and(|edit| !edit.may_pass());
        unmeant.extend(half_moves(disk, &moves, is_left_out).into_keys());
        let vanished = vanished(disk).map(|(path, _)| path);
        unmeant.extend(vanished.filter(|path| disk.placeholder(path.as_ref()).is_some()).cloned());
    }
    unmeant
}

/// Vanished files, by what would show that a new file is one of them.
#[derive(Default)]
struct OldFiles<'a> {
    by_size: HashMap<u64, Vec<(&'a BString, Vec<u8>)>>,
    stems: HashSet<&'a [u8]>,
    /// With the number of phrases in that note.
    by_phrase: HashMap<u64, Vec<(&'a BString, usize)>>,
}

impl<'a> OldFiles<'a> {
    fn add(&mut self, path: &'a BString, text: Vec<u8>) {
        if is_markdown(path) {
            let phrases = phrases(&text);
            for phrase in &phrases {
                self.by_phrase.entry(*phrase).or_default().push((path, phrases.len()));
            }
            self.stems.insert(stem_of(path));
        }
        if !text.is_empty() {
            self.by_size.entry(text.len() as u64).or_default().push((path, text));
        }
    }

    /// Those with the very same bytes, and the notes of which `text` has most of the wording.
    fn like(&self, text: &[u8]) -> Vec<&'a BString> {
        let mut shared = HashMap::<_, usize>::new();
        for source in phrases(text).iter().filter_map(|phrase| self.by_phrase.get(phrase)).flatten()
        {
            *shared.entry(*source).or_default() += 1;
        }
        let alike = shared.into_iter().filter(|((_, size), count)| 2 * count > *size);
        let equal = self.by_size.get(&(text.len() as u64)).into_iter().flatten();
        let equal = equal.filter(|(_, old)| old == text).map(|(path, _)| *path);
        alike.map(|((path, _), _)| path).chain(equal).collect()
    }
}

/// Each folder above `path`, from the top, with the rest of the path.
fn splits<P: AsRef<[u8]> + ?Sized>(path: &P) -> impl Iterator<Item = (&[u8], &[u8])> {
    let path = path.as_ref();
    folders_above(path.as_bstr()).map(move |folder| path.split_at(folder.len()))
}

fn name_of(path: &BString) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or_default()
}

fn stem_of(path: &BString) -> &[u8] {
    name_of(path).split_str(".").find(|part| !part.is_empty()).unwrap_or_default()
}

fn is_markdown(path: &BString) -> bool {
    path.to_ascii_lowercase().ends_with(b".md")
}
