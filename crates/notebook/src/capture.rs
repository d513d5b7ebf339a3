//! Taking in what people did in the folder: their saves, and their own commits.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{Activity, Change, Commit, Edits, File, Id, Repository, Signature};
use cairn_merge::Side;
use cairn_note::one_line;
use cairn_rules::{Grant, Offer, note_path};

use crate::disk::{Arrival, Disk, Edit, Passed, Taking, saved_trailer};
use crate::error::Result;
use crate::ledger::{Ledger, cairn, signature};
use crate::merging::{Source, merge};
use crate::settings::Settings;
use crate::snapshot::Snapshot;
use crate::stale::StaleSave;
use crate::surroundings::Around;
use crate::sync::squash;
use crate::writer::Writer;
use crate::{move_log, refs};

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
        self.note_kept(&saved.files)?;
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
            let opened = base
                .filter(|_| head.is_some())
                .map(|base| disk.opened_at(name, [base.id, stored.id], stat.modified()));
            if let Some((opened, versions)) = opened.transpose()?.flatten().zip(base.zip(head)) {
                let [opened, old, theirs] =
                    [opened, versions.0.id, versions.1.id].map(|id| repo.read(id));
                // What has come since, and never reached the file, is not in question.
                let page = cairn_merge::merge_file(name, &old?, &theirs?, &bytes);
                let page = page.as_deref().unwrap_or(&bytes);
                let stale = StaleSave { path: name, author, opened: &opened?, page };
                saved.extra.extend(keep_both(&stale, &self.tip.now)?);
                saved.extra.insert(path.clone(), Some(self.tip.store(name, page)?));
                base = head;
            } else {
                base = likelier_base(repo, &bytes, base, self.branch.file(repo, name)?)?;
            }
        }
        if base != head {
            saved.bases.insert(path.clone(), base);
        }
        saved.moves.extend(moved_to.map(|to| (path.clone(), to)));
        saved.files.insert(path, file);
        Ok(())
    }

    /// Keeps what the person's own commits, which the tip has just taken in, undo unawares.
    fn check_commits(&mut self, before: &Snapshot, tip: Id, changes: &[Change]) -> Result<()> {
        let (Some(disk), (_, email)) = (&self.disk, Settings(&self.repo).identity()) else {
            return Ok(());
        };
        for Change { path, old, new } in changes {
            let Some((old, new)) = old.zip(*new).filter(|(_, new)| new.is_regular()) else {
                continue;
            };
            let name = path.as_bstr();
            let Some(opened) = disk.opened_at(name, [old.id, new.id], SystemTime::now())? else {
                continue;
            };
            // Their pull brings other people's commits too.
            let author = self.repo.last_change(tip, name)?.author;
            let Some(page) = self.tip.file(name)?.filter(|_| author.email == email) else {
                continue;
            };
            let (opened, page) = (self.repo.read(opened)?, self.repo.read(page.id)?);
            let stale = StaleSave { path: name, author: &author, opened: &opened, page: &page };
            let files = keep_both(&stale, before)?;
            if !files.is_empty() {
                let message = format!("Keep both versions of {}\n", one_line(&path.to_str_lossy()));
                self.tip.commit(&files, cairn(), message)?;
            }
        }
        Ok(())
    }

    /// Accepts the tip, which holds these versions of people's files, and lets the files follow it.
    fn note_kept(&mut self, versions: &Edits) -> Result<()> {
        self.accept_with(|writer| {
            for (path, file) in versions {
                writer.disk.iter_mut().for_each(|disk| disk.kept(path, *file));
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

    /// Takes in the person's commits, if the branch still ends at `tip`, which must be durable.
    pub(crate) fn integrate(&mut self, tip: Id) -> Result<()> {
        if !self.is_idle()? || self.branch.tip != Some(tip) {
            return Ok(());
        }
        let Some(fork) = self.branch.fork else { return Ok(()) };
        let (changes, before) =
            (self.repo.diff(fork.base, self.branch.tree)?, self.tip.now.clone());
        match fork.retired {
            None => self.tip.join(tip, Side::Local)?,
            Some(start) => {
                let head = self.tip.now.commit;
                squash(&mut self.tip, head, Some(start), tip)?;
                self.accept()?;
                self.repo.flush(&[(refs::RETIRED, tip)])?;
            }
        }
        self.check_commits(&before, tip, &changes)?;
        self.note_kept(&changes.into_iter().map(|change| (change.path, change.new)).collect())
    }

    /// Takes in a commit from the remote or from the edit queue.
    pub(crate) fn absorb(&mut self, commit: Id, side: Side) -> Result<()> {
        let before = self.tip.now.clone();
        self.tip.join(commit, side)?;
        self.accept_with(|writer| writer.arrival = Arrival::Fetched)?;
        // It may have brought the person's commits, by way of their own push.
        if let (Some(fork), Some(tip)) = (self.branch.fork, self.branch.tip)
            && self.repo.contains(self.head(), tip)?
        {
            let changes = self.repo.diff(fork.base, self.branch.tree)?;
            self.check_commits(&before, tip, &changes)?;
            self.note_kept(&changes.into_iter().map(|change| (change.path, change.new)).collect())?;
        }
        Ok(())
    }
}

fn keep_both(stale: &StaleSave, head: &Snapshot) -> Result<Edits> {
    tracing::warn!(path = %stale.path, "a save undid another writer's change; see `cairn conflicts`");
    let store = |bytes: Option<Vec<u8>>| bytes.map(|it| head.repo.put_file(&it)).transpose();
    stale.keep_both(head)?.into_iter().map(|(path, bytes)| Ok((path, store(bytes)?))).collect()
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
fn likelier_base(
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
