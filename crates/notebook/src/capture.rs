//! Committing people's saves.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{Activity, Commit, Edits, File, Repository, Signature};
use cairn_note::one_line;
use cairn_rules::{Grant, Offer, note_path};

use crate::disk::{Disk, Edit, Passed, Taking, saved_trailer};
use crate::error::Result;
use crate::ledger::{Ledger, cairn, signature};
use crate::merging::{Source, merge};
use crate::move_log;
use crate::settings::Settings;
use crate::stale::StaleSave;
use crate::surroundings::Around;
use crate::writer::Writer;

/// Which saves to commit.
#[derive(Clone, Copy)]
pub(crate) enum Saves<'a> {
    /// All that may be taken so.
    All(Taking),
    /// Those among these paths that are closed, and have been left alone for this long.
    At(&'a [BString], Duration),
}

impl Saves<'_> {
    fn covers(self, path: &BString, edit: &Edit) -> bool {
        let Self::At(paths, quiet) = self else { return true };
        let age = edit.stat.and_then(|stat| stat.touched().elapsed().ok());
        paths.contains(path) && age.unwrap_or_default() >= quiet
    }
}

/// One commit's worth of saves.
#[derive(Default)]
struct Saved {
    files: Edits,
    /// The base of each file that the head has changed meanwhile.
    bases: Edits,
    /// What stale saves make of their notes, with siblings and tasks.
    extra: Edits,
    /// The files that went along with their folders.
    moves: Vec<(BString, BString)>,
}

impl Writer {
    /// Commits people's saves, merged with whatever the head did to those files meanwhile.
    /// Returns how many files that was.
    pub(crate) fn capture(&mut self, which: Saves) -> Result<usize> {
        let Some((disk, mut peers)) = self.on_disk() else { return Ok(0) };
        if disk.probe(&mut peers)? != Activity::Idle {
            return Ok(0);
        }
        let chosen = |disk: &Disk, head| {
            let taking = if let Saves::All(taking) = which { taking } else { Taking::Unasked };
            let mut wanted = disk.triage(head, Offer::Save, taking).wanted;
            wanted.retain(|path| disk.edits.get(path).is_some_and(|edit| which.covers(path, edit)));
            wanted
        };
        // An event is only a hint, and the last one may be on its way still.
        let candidates = match which {
            Saves::At(paths, _) => paths.to_vec(),
            Saves::All(_) => [chosen(disk, peers.head), disk.moved_with_folders()].concat(),
        };
        if !disk.examine(&mut peers, candidates.clone())? {
            return Ok(0);
        }
        if !matches!(which, Saves::At(..)) {
            disk.saves_seen = None;
        }
        if !candidates.iter().any(|path| disk.edits.contains_key(path)) {
            return Ok(0);
        }
        let paths = chosen(disk, peers.head);
        let passed = disk.pass(peers.head, Offer::Save, paths)?;
        let (saved, author) = self.gather_all(passed)?;
        if saved.files.is_empty() {
            return Ok(0);
        }
        commit(&mut self.tip, &saved, author)?;
        self.note_kept(&saved.files, |Disk { rewrites, .. }| {
            saved.moves.iter().for_each(|(from, to)| rewrites.rename(from.as_ref(), to.as_ref()));
            let moved: HashSet<_> = saved.moves.iter().map(|(_, to)| to).collect();
            let written = saved.files.keys().filter(|path| !moved.contains(path));
            written.for_each(|path| rewrites.forget(path.as_ref()));
        })?;
        Ok(saved.files.len())
    }

    /// Commits the saves that need review to a trial copy of the head.
    pub(crate) fn commit_saves_for_review(&mut self, trial: &mut Ledger) -> Result<()> {
        let Some((disk, peers)) = self.on_disk() else { return Ok(()) };
        let passed = disk.pass(peers.head, Offer::ProposedSave, disk.for_review(peers.head))?;
        let (saved, author) = self.gather_all(passed)?;
        commit(trial, &saved, author)
    }

    fn gather_all(&mut self, passed: Vec<Passed>) -> Result<(Saved, Signature)> {
        let (name, email) = Settings(&self.repo).identity();
        let author = signature(&format!("External ({name})"), &email);
        let mut saved = Saved::default();
        for save in passed {
            self.gather(save, &author, &mut saved)?;
        }
        Ok((saved, author))
    }

    fn gather(&mut self, save: Passed, author: &Signature, saved: &mut Saved) -> Result<()> {
        let Passed { path, edit, bytes, moved_to } = save;
        let (repo, name) = (&self.repo, path.as_bstr());
        let Some(disk) = &self.disk else { return Ok(()) };
        let (head, mut base) = (self.tip.file(name)?, edit.base);
        let mut file = None;
        if let Some((stat, bytes)) = edit.stat.zip(bytes) {
            let stored = self.tip.store(name, &bytes)?;
            file = Some(stored);
            let branch = self.branch.file(repo, name)?;
            let was_left_behind = disk.has_missed_lines(name, [base, branch], &bytes)?;
            if was_left_behind {
                base = base_of_file_left_behind(repo, &bytes, [base, branch, head])?;
            }
            let stale =
                base.map(|it| self.if_stale(disk, (name, author), [it, stored], stat.modified()));
            if let Some(files) = stale.transpose()?.flatten() {
                saved.extra.extend(files);
                base = head;
            } else if !was_left_behind {
                base = likelier_base(repo, &bytes, base, branch)?;
            }
        }
        if base != head {
            saved.bases.insert(path.clone(), base);
        }
        saved.moves.extend(moved_to.map(|to| (path.clone(), to)));
        saved.files.insert(path, file);
        Ok(())
    }

    /// What a save makes of the head if it is from a stale buffer: its note, siblings and a task.
    fn if_stale(
        &self,
        disk: &Disk,
        (path, author): (&BStr, &Signature),
        [base, saved]: [File; 2],
        time: SystemTime,
    ) -> Result<Option<Edits>> {
        let (repo, head) = (&self.repo, &self.tip.now);
        let Some(opened) = disk.opened_at(path, [base.id, saved.id], time)? else {
            return Ok(None);
        };
        let place = match self.tip.file(path)? {
            Some(_) => Some(path.to_owned()),
            None => move_log::destinations(repo, head.commit, &[path])?.remove(path),
        };
        let Some(place) = place else { return Ok(None) };
        let Some(theirs) = self.tip.file(place.as_ref())? else { return Ok(None) };
        let [opened, base, theirs, saved] =
            [opened, base.id, theirs.id, saved.id].map(|id| repo.read(id));
        let saved = saved?;
        // What has come since, and never reached the file, is not in question.
        let page = cairn_merge::merge_file(path, &base?, &theirs?, &saved).unwrap_or(saved);
        let stale = StaleSave { path: place.as_ref(), author, opened: &opened?, page: &page };
        let mut files = stale.store_both(head)?;
        files.insert(path.to_owned(), None);
        files.insert(place.clone(), Some(self.tip.store(place.as_ref(), &page)?));
        Ok(Some(files))
    }

    /// Accepts the tip, which holds these versions of people's files, and lets the files follow it.
    /// `when_durable` runs only if that succeeds, and before any file is touched.
    pub(crate) fn note_kept(
        &mut self,
        versions: &Edits,
        when_durable: impl FnOnce(&mut Disk),
    ) -> Result<()> {
        self.accept_with(|writer| {
            if let Some(disk) = &mut writer.disk {
                versions.iter().for_each(|(path, file)| disk.kept(path, *file));
                when_durable(disk);
            }
        })?;
        self.branch.judge(&self.repo, self.head())?;
        if let Some((disk, mut peers)) = self.on_disk() {
            disk.examine(&mut peers, versions.keys().cloned().collect())?;
        }
        Ok(())
    }

    /// Reads the branch, unless a person is using it. Returns whether it may be read and moved.
    pub(crate) fn is_idle(&mut self) -> Result<bool> {
        match self.on_disk() {
            Some((disk, mut peers)) => Ok(disk.probe(&mut peers)? == Activity::Idle),
            None => self.branch.refresh(&self.repo, self.head()).map(|_| true),
        }
    }
}

fn commit(ledger: &mut Ledger, saved: &Saved, author: Signature) -> Result<()> {
    let repo = ledger.now.repo.clone();
    let mut message = match saved.files.first_key_value() {
        Some((path, file)) if saved.files.len() == 1 => {
            let verb = if file.is_some() { "Save" } else { "Delete" };
            format!("{verb} {}\n", one_line(&path.to_str_lossy()))
        }
        _ => format!("Save {} files\n", saved.files.len()),
    };
    let merged = saved
        .bases
        .keys()
        .chain(saved.extra.keys())
        .filter_map(|path| Some(saved_trailer(path, saved.files.get(path)?.as_ref()?.id)));
    let trailers = merged.collect::<String>() + &move_log::trailers(&saved.moves);
    if !trailers.is_empty() {
        message += &format!("\n{trailers}");
    }
    let base = repo.edit_tree(ledger.now.tree, &saved.bases)?;
    let mut tree = repo.edit_tree(base, &saved.files)?;
    if !saved.bases.is_empty() {
        let head = Source::Commit(ledger.now.commit);
        let (parents, author, message) = (vec![ledger.now.commit], author.clone(), message.clone());
        let save = Commit { tree, parents, author, committer: cairn(), message };
        tree = merge(&repo, base, head, Source::Change(&save))?;
    }
    let tree = repo.edit_tree(tree, &saved.extra)?;
    if tree != ledger.now.tree {
        let before = ledger.now.clone();
        ledger.record(tree, vec![before.commit], author, message)?;
        let paths: Vec<_> =
            saved.files.keys().filter_map(|path| note_path(path.as_ref())).collect();
        Around::new(&before).record_links(&ledger.now.catalog, &paths, &Grant::everything())?;
    }
    Ok(())
}

/// A person's `git pull` or `git reset` may have put the branch's version on disk unseen, just
/// before they edited it. Whichever version the file is nearer to is what they started from.
pub(crate) fn likelier_base(
    repo: &Repository,
    saved: &[u8],
    base: Option<File>,
    branch: Option<File>,
) -> Result<Option<File>> {
    let Some(branch) = branch.filter(|branch| Some(*branch) != base && branch.is_regular()) else {
        return Ok(base);
    };
    let lines = |text: &[u8]| text.lines().map(|line| BStr::new(line).to_owned()).collect();
    let saved: HashSet<BString> = lines(saved);
    let distance = |file: Option<File>| -> Result<usize> {
        let text = file.map(|file| repo.read(file.id)).transpose()?.unwrap_or_default();
        Ok(saved.symmetric_difference(&lines(&text)).count())
    };
    Ok(if distance(Some(branch))? < distance(base)? { Some(branch) } else { base })
}

/// The base for a file that the branch went past. If `saved` is nearer to the branch's version all
/// the same, then `base` lacks an earlier save: a crash forgot it, or a sync cut a later one short.
pub(crate) fn base_of_file_left_behind(
    repo: &Repository,
    saved: &[u8],
    [base, branch, head]: [Option<File>; 3],
) -> Result<Option<File>> {
    let (Some(old), Some(head)) = (base, head.filter(|head| head.is_regular())) else {
        return Ok(base);
    };
    if likelier_base(repo, saved, base, branch)? == base {
        return Ok(base);
    }
    let text = cairn_merge::with_merged_lines(&repo.read(old.id)?, saved, &repo.read(head.id)?);
    Ok(Some(File { mode: old.mode, ..repo.put_file(&text)? }))
}
