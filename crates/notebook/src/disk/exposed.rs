//! Files that git's rules kept from the remote, by ignoring or encrypting them, until a rule went.
//!
//! A teammate's commit can take a rule away, and so can `git stash` or `git reset`. Nobody has
//! offered those files, so they stay out until their owner commits them. To find them, the rule
//! files are remembered as they were last seen.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use bstr::{BStr, BString, ByteSlice};
use cairn_git::{ATTRIBUTES_FILE, IGNORE_FILE, Id, Repository, RuleFiles, Stat, folders_above};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Paths that are not UTF-8 are never published, so a lossy spelling serves.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Exposed {
    /// The text of each rule file, when it was last seen.
    rules: BTreeMap<String, String>,
    once_ignored: BTreeSet<String>,
    once_encrypted: BTreeSet<String>,
}

pub(super) fn is_rule_file(path: &BStr) -> bool {
    let name = path.rsplit_str("/").next().unwrap_or_default();
    [ATTRIBUTES_FILE, IGNORE_FILE].iter().any(|rules| rules.as_bytes() == name)
}

fn file(repo: &Repository) -> PathBuf {
    repo.private_dir().join("state/exposed.json")
}

impl Exposed {
    /// With no record yet, the rules last seen are those of `tree`.
    pub(super) fn load(repo: &Repository, tree: Id) -> Result<Self> {
        match std::fs::read(file(repo)) {
            Ok(json) => serde_json::from_slice(&json).map_err(Error::internal),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let mut first = Self::default();
                for (path, _) in repo.files(tree, "".into())? {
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

    pub(super) fn was_ignored(&self, path: &BStr) -> bool {
        self.once_ignored.contains(&*path.to_str_lossy())
    }

    pub(super) fn was_encrypted(&self, path: &BStr) -> bool {
        self.once_encrypted.contains(&*path.to_str_lossy())
    }

    /// For a file that history now has in the clear.
    pub(super) fn release(&mut self, repo: &Repository, path: &BStr) -> Result<()> {
        let path = path.to_str_lossy();
        if self.once_ignored.remove(&*path) | self.once_encrypted.remove(&*path) {
            self.save(repo)?;
        }
        Ok(())
    }

    /// Catches up with the rule files above `path`. `shared` are the trees of the head and of the
    /// remote's branch.
    pub(super) fn follow_rules(
        &mut self,
        repo: &Repository,
        path: &BStr,
        shared: impl Fn() -> Result<Vec<Id>>,
    ) -> Result<()> {
        for folder in folders_above(path).map(BStr::new) {
            for name in [IGNORE_FILE, ATTRIBUTES_FILE] {
                let path = format!("{folder}{name}");
                let text = std::fs::read(repo.location().join(&path)).ok().map(|it| lines_of(&it));
                if text.as_ref() == self.rules.get(&path) {
                    continue;
                }
                let is_meant = name == IGNORE_FILE
                    && self.is_changed_by_hand(repo, &path, text.is_some(), &shared()?)?;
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
    /// shared version while that stood still, or which git does not track and is still there.
    fn is_changed_by_hand(
        &self,
        repo: &Repository,
        path: &str,
        exists: bool,
        shared: &[Id],
    ) -> Result<bool> {
        let versions = shared.iter().map(|tree| text_in(repo, *tree, path.into()));
        let versions = versions.collect::<Result<Vec<_>>>()?;
        Ok(match versions.iter().any(Option::is_some) {
            true => versions.iter().all(|text| text.as_ref() == self.rules.get(path)),
            false => exists,
        })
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
            list.retain(|path| Stat::of(&repo.location().join(path)).is_some());
        }
        let index = repo.index()?;
        for (path, _) in repo.walk(folder.trim_end_with(|c| c == '/').as_bstr())? {
            let name = path.as_bstr();
            if index.staged(name).is_none() && before.ignores(name)? && !after.ignores(name)? {
                self.once_ignored.insert(path.to_string());
            }
            if before.filter(name)?.is_some_and(|filter| !filter.is_lfs())
                && after.filter(name)?.is_none_or(|filter| filter.is_lfs())
            {
                self.once_encrypted.insert(path.to_string());
            }
        }
        Ok(())
    }

    fn save(&self, repo: &Repository) -> Result<()> {
        repo.private_folder("state")?;
        let json = serde_json::to_vec(self).map_err(Error::internal)?;
        Ok(cairn_git::write_durably(&file(repo), &json)?)
    }
}

fn read<'a>(repo: &'a Repository, rules: &'a BTreeMap<String, String>) -> Result<RuleFiles<'a>> {
    let files = rules.iter().map(|(path, text)| (BStr::new(path), text.as_bytes()));
    Ok(RuleFiles::new(repo, files)?)
}

fn text_in(repo: &Repository, tree: Id, path: &BStr) -> Result<Option<String>> {
    let file = repo.file(tree, path)?.filter(|file| file.is_regular());
    Ok(file.map(|file| repo.read(file.id)).transpose()?.map(|text| lines_of(&text)))
}

/// Without carriage returns, which git may add on disk.
fn lines_of(text: &[u8]) -> String {
    BString::from(text.replace("\r\n", "\n")).to_string()
}
