//! What became of the shared files that are gone from the folder: moved, lost by accident, or deleted.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{OnDisk, folders_above};
use cairn_note::limits::NOTE_BYTES;
use cairn_rules::{MASS_DELETION, is_litter, is_mass_deletion, note_path};

use super::{Disk, Edit, Standing};
use crate::moves::phrases;
use crate::snapshot::{Snapshot, version_of};

/// What sync clients put before and after the name of a file that they keep only in the cloud:
/// iCloud Drive, Nextcloud, ownCloud, odrive and Resilio.
const PLACEHOLDERS: [(&str, &str); 6] = [
    (".", ".icloud"),
    ("", ".nextcloud"),
    ("", ".owncloud"),
    ("", ".cloud"),
    ("", ".rsls"),
    ("", ".bts"),
];

/// A name that is in more folders than this, such as `index.md`, says little of where one went.
const NAMESAKES: usize = 16;

/// The new path of each file, by its old one.
pub(super) type Moves = BTreeMap<BString, BString>;

impl Disk {
    fn gone(&self) -> impl Iterator<Item = (&BString, &Edit)> {
        let edits = self.gone.iter().filter_map(|path| Some((path, self.edits.get(path)?)));
        edits.filter(|(_, edit)| edit.standing == Standing::Saved)
    }

    fn vanished(&self) -> impl Iterator<Item = (&BString, &Edit)> {
        self.gone().filter(|(_, edit)| edit.stat.is_none())
    }

    fn arrived(&self) -> impl Iterator<Item = (&BString, &Edit)> {
        self.edits.iter().filter(|(_, edit)| edit.base.is_none() && edit.stat.is_some())
    }

    /// The files that went along with their folder, whatever has happened to their text. A folder
    /// has moved to where most of its vanished files have turned up under the same names.
    pub(super) fn folder_moves(&self) -> Moves {
        let (mut lost, mut homes) = (HashMap::<&[u8], usize>::new(), HashMap::<_, Vec<_>>::new());
        for (folder, rest) in self.vanished().flat_map(|(path, _)| splits(path)) {
            *lost.entry(folder).or_default() += 1;
            homes.entry(rest).or_default().push(folder);
        }
        let mut votes = BTreeMap::<_, usize>::new();
        let arrived = self.arrived().take_while(|_| !lost.is_empty());
        for (to, rest) in arrived.flat_map(|(path, _)| splits(path)) {
            for from in homes.get(rest).filter(|it| it.len() <= NAMESAKES).into_iter().flatten() {
                *votes.entry((*from, to)).or_default() += 1;
            }
        }
        let mut best = HashMap::new();
        for ((from, to), count) in votes {
            let is_gone = || !self.repo.location().join(from.to_path_lossy()).exists();
            if 2 * count >= lost[from]
                && best.get(from).is_none_or(|(_, most)| count > *most)
                && (count > 1 || is_gone())
            {
                best.insert(from, (to, count));
            }
        }
        let (mut moves, mut taken) = (Moves::new(), HashSet::new());
        for (path, _) in self.vanished() {
            let mut places =
                splits(path).filter_map(|(from, rest)| Some([best.get(from)?.0, rest]));
            let place = places.find_map(|place| {
                let to = BString::from(place.concat());
                let is_new = self.repo.file(self.tree, to.as_ref()).is_ok_and(|it| it.is_none());
                (is_new && matches!(self.look(to.as_ref()), Ok(OnDisk::File(_)))).then_some(to)
            });
            moves.extend(place.filter(|to| taken.insert(to.clone())).map(|to| (path.clone(), to)));
        }
        moves
    }

    /// The new places of the files that went with their folder, some of which no scan would find.
    pub(crate) fn moved_with_folders(&self) -> Vec<BString> {
        self.folder_moves().into_values().collect()
    }

    /// What a sync client has left in place of the file.
    pub(super) fn placeholder(&self, path: &BStr) -> Option<BString> {
        let (folder, name) = splits(path).last()?;
        let mut names = PLACEHOLDERS.iter().map(|(before, after)| {
            BString::from([folder, before.as_bytes(), name, after.as_bytes()].concat())
        });
        names.find(|name| matches!(self.look(name.as_ref()), Ok(OnDisk::File(_))))
    }

    /// All the files that are gone or emptied, if too many of them have not merely moved.
    pub(super) fn mass_deletion(&self, head: &Snapshot, moves: &Moves) -> BTreeSet<BString> {
        let gone = self.gone().filter(|(_, edit)| edit.may_pass());
        let gone: BTreeSet<_> = gone.map(|(path, _)| path.clone()).collect();
        if gone.len() <= MASS_DELETION {
            return BTreeSet::new();
        }
        // Attachments have not been read, so for them the size has to do.
        let unread = self.arrived().filter(|(_, edit)| edit.content.is_none());
        let sizes: HashSet<_> = unread.filter_map(|(_, edit)| Some(edit.stat?.size)).collect();
        let read = self.edits.values().filter(|edit| edit.refusal.is_none());
        let arrived = read.filter_map(|edit| Some(version_of(edit.content.as_ref()?.id))).collect();
        let deleted = gone.iter().filter(|path| !moves.contains_key(*path));
        let deleted =
            deleted.filter_map(|path| head.catalog.get(note_path(path.as_ref())?.as_str()));
        let deleted =
            deleted.filter(|entry| entry.path.is_markdown() || !sizes.contains(&entry.size));
        if is_mass_deletion(deleted.map(|entry| &**entry), &arrived) {
            gone
        } else {
            BTreeSet::new()
        }
    }

    /// The vanished files that seem to have become new ones which are left out. Deleting them would
    /// leave the team with neither.
    pub(super) fn half_moves(
        &self,
        moves: &Moves,
        is_left_out: impl Fn(&BString) -> bool,
    ) -> Moves {
        let mut halves = moves.clone();
        halves.retain(|_, to| is_left_out(to));
        let unexplained = self.vanished().filter(|(path, _)| !moves.contains_key(*path));
        let unexplained: Vec<_> =
            unexplained.filter_map(|(path, it)| Some((path, it.base?))).collect();
        let moved: HashSet<_> = moves.values().collect();
        let candidates =
            self.arrived().take_while(|_| !unexplained.is_empty()).filter(|(path, _)| {
                is_left_out(path) && !moved.contains(path) && !is_litter(name_of(path))
            });
        let candidates: Vec<_> = candidates.collect();
        if candidates.is_empty() {
            return halves;
        }
        let read = self.arrived().filter(|(path, _)| !is_left_out(path));
        let passed: HashSet<_> = read.filter_map(|(_, it)| Some(it.content.as_ref()?.id)).collect();
        let mut old = OldFiles::default();
        for (path, base) in unexplained.into_iter().filter(|(_, it)| !passed.contains(&it.id)) {
            if !self.is_derived(path.as_ref(), Some(base)) {
                self.text(path.as_ref(), base.id).into_iter().for_each(|text| old.add(path, text));
            }
        }
        for (path, edit) in candidates {
            let Some(stat) = edit.stat.filter(|stat| stat.is_file) else { continue };
            let read = || {
                let is_worth_it = old.by_size.contains_key(&stat.size)
                    || (stat.size <= 2 * NOTE_BYTES as u64
                        && (is_markdown(path) || old.stems.contains(stem_of(path))));
                Some(is_worth_it.then(|| self.worktree.read(path.as_ref(), &stat))?.ok()?.into())
            };
            let text = edit.content.as_ref().map(|content| content.text.clone()).or_else(read);
            let sources = text.map(|text| old.like(&text)).unwrap_or_default();
            halves.extend(sources.into_iter().map(|from| (from.clone(), path.clone())));
        }
        halves
    }

    /// The deletions that will be held back, as far as that shows without asking the gate.
    pub(super) fn seemingly_unmeant(&self, head: &Snapshot) -> BTreeSet<BString> {
        let moves = self.folder_moves();
        let mut unmeant = self.mass_deletion(head, &moves);
        if unmeant.is_empty() {
            let is_left_out =
                |path: &BString| self.edits.get(path).is_some_and(|it| !it.may_pass());
            unmeant.extend(self.half_moves(&moves, is_left_out).into_keys());
            let vanished = self.vanished().map(|(path, _)| path);
            unmeant.extend(vanished.filter(|it| self.placeholder(it.as_ref()).is_some()).cloned());
        }
        unmeant
    }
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
        for source in phrases(text).iter().filter_map(|it| self.by_phrase.get(it)).flatten() {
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
