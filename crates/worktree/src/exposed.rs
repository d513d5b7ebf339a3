//! Files that git's rules kept from the remote, by ignoring or encrypting them, until a rule went.
//!
//! A teammate's commit can take a rule away, and so can `git stash` or `git reset`. Nobody has
//! offered those files, so they stay out until their owner commits them, and so do new files in a
//! folder that the rule covered. To find them, the rule files are remembered as they were last seen.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use bstr::{BStr, BString, ByteSlice};
use cairn_error::{Error, Result};
use cairn_git::{
    ATTRIBUTES_FILE, IGNORE_FILE, Id, Index, Repository, RuleFiles, Stat, folders_above,
};
use serde::{Deserialize, Serialize};

use crate::branch::Baselines;

/// Paths that are not UTF-8 are never published, so a lossy spelling serves.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Exposed {
    /// The text of each rule file, when it was last seen.
    rules: BTreeMap<String, String>,
    once_ignored: Places,
    once_encrypted: Places,
}

/// Files, and folders with their closing slash.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Places(BTreeSet<String>);

impl Places {
    fn covers(&self, path: &BStr) -> bool {
        let mut places = folders_above(path).chain([path.as_bytes()]);
        !self.0.is_empty() && places.any(|place| self.0.contains(&*place.to_str_lossy()))
    }

    /// Adds `path` if `is_exposed`, along with the topmost folder in which any new file would be.
    fn add_if(
        &mut self,
        path: &BStr,
        mut is_exposed: impl FnMut(&BStr) -> Result<bool>,
    ) -> Result<()> {
        if !is_exposed(path)? {
            return Ok(());
        }
        self.0.insert(path.to_string());
        for folder in folders_above(path).skip(1).map(BStr::new) {
            if is_exposed(format!("{folder}any.md").as_str().into())? {
                self.0.insert(folder.to_string());
                break;
            }
        }
        Ok(())
    }

    /// Whoever publishes one of the files knows that its folder is open, but the others stay out.
    fn release(&mut self, path: &BStr) -> bool {
        let was_held = self.0.remove(&*path.to_str_lossy());
        for folder in folders_above(path).filter(|_| was_held) {
            self.0.remove(&*folder.to_str_lossy());
        }
        was_held
    }
}

pub(crate) fn is_rule_file(path: &BStr) -> bool {
    let name = path.rsplit_str("/").next().unwrap_or_default();
    [ATTRIBUTES_FILE, IGNORE_FILE].iter().any(|rules| rules.as_bytes() == name)
}

fn file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("state/exposed.json")
}

impl Exposed {
    /// With no record yet, the rules last seen are those of `tree`.
    pub(crate) fn load(repo: &Repository, tree: Id) -> Result<Self> {
        match std::fs::read(file(repo)) {
            Ok(json) => serde_json::from_slice(&json).map_err(Error::internal),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let mut first = Self::default();
                for (path, _) in repo.objects.files(tree, "".into())? {
                    if is_rule_file(path.as_ref()) {
                        let text = text_in(repo, tree, path.as_ref())?;
                        first.rules.extend(text.map(|text| (path.to_string(), text)));
                    }
                }
                first.save(repo).map(|()| first)
            }
            Err(error) => Err(Error::at(&file(repo))(error)),
        }
    }

    pub(crate) fn was_ignored(&self, path: &BStr) -> bool {
        self.once_ignored.covers(path)
    }

    pub(crate) fn was_encrypted(&self, path: &BStr) -> bool {
        self.once_encrypted.covers(path)
    }

    /// Names a file that is held back for its folder's sake, so that it outlasts the folder's release.
    pub(crate) fn hold(&mut self, repo: &Repository, path: &BStr) -> Result<()> {
        let mut is_new = false;
        for places in [&mut self.once_ignored, &mut self.once_encrypted] {
            is_new |= places.covers(path) && places.0.insert(path.to_string());
        }
        if is_new { self.save(repo) } else { Ok(()) }
    }

    pub(crate) fn add_once_ignored<'a>(
        &mut self,
        repo: &Repository,
        paths: impl Iterator<Item = &'a BString>,
    ) -> Result<()> {
        let known = self.once_ignored.0.len();
        self.once_ignored.0.extend(paths.map(BString::to_string));
        if self.once_ignored.0.len() > known { self.save(repo) } else { Ok(()) }
    }

    /// For a file that history now has in the clear.
    pub(crate) fn release(&mut self, repo: &Repository, path: &BStr) -> Result<()> {
        if self.once_ignored.release(path) | self.once_encrypted.release(path) {
            self.save(repo)?;
        }
        Ok(())
    }

    /// Catches up with the rule files above `path`.
    pub(crate) fn follow_rules(&mut self, baselines: &Baselines, path: &BStr) -> Result<()> {
        let repo = &*baselines.head.repo;
        for folder in folders_above(path).map(BStr::new) {
            for name in [IGNORE_FILE, ATTRIBUTES_FILE] {
                let path = format!("{folder}{name}");
                let text = std::fs::read(repo.dirs.location().join(&path)).ok();
                let text = text.map(|text| lines_of(&text));
                if text.as_ref() == self.rules.get(&path) {
                    continue;
                }
                let is_meant = name == IGNORE_FILE
                    && self.is_changed_by_hand(baselines, &path, text.as_deref())?;
                let mut next = self.clone();
                match text {
                    Some(text) => next.rules.insert(path, text),
                    None => next.rules.remove(&path),
                };
                if !is_meant {
                    next.add_what_was_covered(repo, self, folder)?;
                }
                next.save(repo)?;
                *self = next;
            }
        }
        Ok(())
    }

    /// Whoever edits an ignore rule away offers its files. That shows in a file which has left the
    /// shared version while that stood still, or which was never shared and is still there, provided
    /// that git did not write it: git stages what it writes.
    fn is_changed_by_hand(
        &self,
        baselines: &Baselines,
        path: &str,
        text: Option<&str>,
    ) -> Result<bool> {
        let (head, repo, branch) = (baselines.head, &*baselines.head.repo, &baselines.branch.name);
        let text_at = |commit: Id| text_in(repo, repo.objects.tree_of(commit)?, path.into());
        let shared = [Some(head.commit), repo.remote.tracked(branch)?].into_iter().flatten();
        let shared = shared.map(text_at).collect::<Result<Vec<_>>>()?;
        let is_own_change = match shared.iter().any(Option::is_some) {
            true => shared.iter().all(|text| text.as_ref() == self.rules.get(path)),
            false => text.is_some(),
        };
        if !is_own_change {
            return Ok(false);
        }
        let staged =
            Index::read(repo)?.staged(path.into()).map(|id| repo.objects.read(id)).transpose()?;
        if staged.map(|staged| lines_of(&staged)).as_deref() != text {
            return Ok(true);
        }
        let Some(tip) = repo.refs.branch_tip(branch)? else { return Ok(false) };
        if !repo.refs.branch_moved_by_commit(branch) {
            return Ok(false);
        }
        let before =
            text_in(repo, repo.objects.tree_before(&repo.objects.commit(tip)?)?, path.into())?;
        Ok(before.as_ref() == self.rules.get(path) && text_at(tip)?.as_deref() == text)
    }

    /// Adds the files in `folder` that the rules of `earlier` covered, and these do not.
    fn add_what_was_covered(
        &mut self,
        repo: &Repository,
        earlier: &Self,
        folder: &BStr,
    ) -> Result<()> {
        let (mut before, mut after) = (read(repo, &earlier.rules)?, read(repo, &self.rules)?);
        for list in [&mut self.once_ignored, &mut self.once_encrypted] {
            list.0.retain(|path| Stat::of(&repo.dirs.location().join(path)).is_some());
        }
        let index = Index::read(repo)?;
        for (path, _) in cairn_git::walk(repo, folder.trim_end_with(|c| c == '/').as_bstr())? {
            let path = path.as_bstr();
            if index.staged(path).is_none() {
                self.once_ignored
                    .add_if(path, |path| Ok(before.ignores(path)? && !after.ignores(path)?))?;
            }
            self.once_encrypted.add_if(path, |path| {
                Ok(before.filter(path)?.is_some_and(|filter| !filter.is_lfs())
                    && after.filter(path)?.is_none_or(|filter| filter.is_lfs()))
            })?;
        }
        Ok(())
    }

    fn save(&self, repo: &Repository) -> Result<()> {
        repo.dirs.private_folder("state")?;
        let json = serde_json::to_vec(self).map_err(Error::internal)?;
        Ok(cairn_git::write_durably(&file(repo), &json)?)
    }
}

fn read<'a>(repo: &'a Repository, rules: &'a BTreeMap<String, String>) -> Result<RuleFiles<'a>> {
    let files = rules.iter().map(|(path, text)| (BStr::new(path), text.as_bytes()));
    Ok(RuleFiles::new(repo, files)?)
}

fn text_in(repo: &Repository, tree: Id, path: &BStr) -> Result<Option<String>> {
    let file = repo.objects.file(tree, path)?.filter(|file| file.is_regular());
    Ok(file.map(|file| repo.objects.read(file.id)).transpose()?.map(|text| lines_of(&text)))
}

/// Without carriage returns, which git may add on disk.
fn lines_of(text: &[u8]) -> String {
    BString::from(text.replace("\r\n", "\n")).to_string()
}
