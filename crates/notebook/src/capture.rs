//! Taking in what people did in the folder: their saves, and their own commits.

use std::collections::HashSet;

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{Activity, Edits, File, Id, Repository, Signature};
use cairn_merge::{Rival, Side};
use cairn_note::one_line;
use cairn_rules::{Grant, Offer, note_path};

use crate::disk::{Deletions, Disk, Passed, saved_trailer};
use crate::error::Result;
use crate::ledger::{Ledger, signature};
use crate::merging::{Source, merge, origin_of};
use crate::refs;
use crate::settings::Settings;
use crate::surroundings::Around;
use crate::sync::squash;
use crate::writer::Writer;

/// Which saves to commit.
#[derive(Clone, Copy)]
pub(crate) enum Saves<'a> {
    /// All but a mass deletion.
    Wanted,
    /// A mass deletion too.
    Confirmed,
    /// Those among these paths, which are about to be written.
    At(&'a [BString]),
}

/// One commit's worth of saves.
#[derive(Default)]
struct Saved {
    files: Edits,
    /// The base of each file that the head has changed meanwhile.
    bases: Edits,
    /// Siblings and tasks for stale saves.
    extra: Edits,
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
            let is_confirmed = matches!(which, Saves::Confirmed);
            let deletions =
                if is_confirmed { Deletions::Confirmed } else { Deletions::Unconfirmed };
            let mut wanted = disk.triage(head, Offer::Save, deletions).wanted;
            if let Saves::At(paths) = which {
                wanted.retain(|path| paths.contains(path));
            }
            wanted
        };
        // An event is only a hint, and the last one may be on its way still.
        let candidates = match which {
            Saves::At(paths) => paths.to_vec(),
            _ => chosen(disk, peers.head),
        };
        if !disk.examine(&mut peers, candidates.clone())? {
            return Ok(0);
        }
        if !matches!(which, Saves::At(_)) {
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
        let Passed { path, edit, bytes } = save;
        let (repo, name) = (&self.repo, path.as_bstr());
        let Some(disk) = &mut self.disk else { return Ok(()) };
        let (head, mut base) = (self.tip.file(name)?, edit.base);
        let mut file = None;
        if let Some((stat, bytes)) = edit.stat.zip(bytes) {
            file = Some(self.tip.store(name, &bytes)?);
            let is_note = name.to_ascii_lowercase().ends_with(b".md")
                && !cairn_note::is_derived(&name.to_str_lossy(), &bytes);
            if let Some(head) = head
                && is_note
                && disk.rewrites.is_stale(repo, &path, &bytes, stat.modified())
            {
                let replaced = repo.read(head.id)?;
                let origin = origin_of(&repo.last_change(self.tip.now.commit, name)?.author);
                let kept = Rival { bytes: &bytes, origin: origin_of(author) };
                for (path, bytes) in
                    cairn_merge::keep_both(name, kept, Rival { bytes: &replaced, origin })
                {
                    saved.extra.insert(path, Some(repo.put_file(&bytes)?));
                }
                tracing::warn!(%path, "a save undid a fresh change; see `cairn conflicts`");
                base = Some(head);
            } else {
                base = likelier_base(repo, &bytes, base, self.branch.file(repo, name)?)?;
            }
        }
        if base != head {
            saved.bases.insert(path.clone(), base);
        }
        saved.files.insert(path, file);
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
        let changes = self.repo.diff(fork.base, self.branch.tree)?;
        match fork.retired {
            None => self.tip.join(tip, Side::Local)?,
            Some(start) => {
                let head = self.tip.now.commit;
                squash(&mut self.tip, head, Some(start), tip)?;
                self.accept()?;
                self.repo.flush(&[(refs::RETIRED, tip)])?;
            }
        }
        self.note_kept(&changes.into_iter().map(|change| (change.path, change.new)).collect())
    }

    /// Takes in a commit from the remote or from the edit queue.
    pub(crate) fn absorb(&mut self, commit: Id, side: Side) -> Result<()> {
        self.tip.join(commit, side)?;
        self.accept()?;
        // It may have brought the person's commits, by way of their own push.
        if let (Some(fork), Some(tip)) = (self.branch.fork, self.branch.tip)
            && self.repo.contains(self.head(), tip)?
        {
            let changes = self.repo.diff(fork.base, self.branch.tree)?;
            self.note_kept(&changes.into_iter().map(|change| (change.path, change.new)).collect())?;
        }
        Ok(())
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
        .filter_map(|path| Some(saved_trailer(path, saved.files.get(path)?.as_ref()?.id)));
    let trailers: String = merged.collect();
    if !trailers.is_empty() {
        message += &format!("\n{trailers}");
    }
    let base = repo.edit_tree(ledger.now.tree, &saved.bases)?;
    let mut tree = repo.edit_tree(base, &saved.files)?;
    if !saved.bases.is_empty() {
        let head = Source::Commit(ledger.now.commit);
        tree = merge(&repo, base, head, Source::Tree(tree, &author))?;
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
