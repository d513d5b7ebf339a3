//! Whole packs into and out of a repository, for a remote helper.
//!
//! It runs git and never opens the repository itself, because a helper is also called in one that
//! is half cloned, or that keeps its refs in a way gix cannot read.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix::hash::Kind;
use gix::odb::pack::data::{Version, header};

use crate::error::{At, Error, Result, from_gix};
use crate::pack::add_checksum;
use crate::{Id, command};

const HEADER_BYTES: usize = 12;

/// The repository that git has started a remote helper for.
pub struct Transfer {
    git_dir: PathBuf,
}

impl Transfer {
    /// `git_dir` is what git passes as `GIT_DIR`.
    pub fn new(git_dir: &Path) -> Result<Self> {
        Ok(Self { git_dir: std::path::absolute(git_dir).at(git_dir)? })
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut git = command::git(&self.git_dir);
        command::run(git.arg("--git-dir").arg(&self.git_dir).args(arguments), input)
    }

    /// A value from git's configuration.
    pub fn config(&self, key: &str) -> Option<String> {
        let value = self.run(&["config", "--get", key], b"").ok()?;
        Some(value.trim().to_str_lossy().into_owned())
    }

    /// Whether history is cut off, so that a pack made here may lack some of it.
    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.run(&["rev-parse", "--is-shallow-repository"], b"")?.starts_with(b"true"))
    }

    /// The object that each ref or id names, where the repository has it.
    pub fn look_up(&self, names: impl IntoIterator<Item: ToString>) -> Result<Vec<Option<Id>>> {
        let found = self.run(&["cat-file", "--batch-check=%(objectname)"], &lines("", names))?;
        Ok(found.lines().map(|line| Id::from_hex(line).ok()).collect())
    }

    /// Whether the repository has all that `tips` reach.
    pub fn is_complete(&self, tips: &[Id]) -> bool {
        let walk = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
        self.run(&walk, &lines("", tips)).is_ok()
    }

    /// Whether `commit` is `tip` or one of its ancestors. Both must be here for the answer to be yes.
    pub fn contains(&self, tip: Id, commit: Id) -> bool {
        let [commit, tip] = [commit, tip].map(|id| id.to_string());
        self.run(&["merge-base", "--is-ancestor", &commit, &tip], b"").is_ok()
    }

    /// A self-contained pack of what `tips` reach and `known` do not; `None` if that is nothing.
    pub fn pack(&self, tips: &[Id], known: &[Id]) -> Result<Option<Vec<u8>>> {
        let pack = ["pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q"];
        let pack = self.run(&pack, &[lines("", tips), lines("^", known)].concat())?;
        Ok((object_count(&pack)? > 0).then_some(pack))
    }

    /// Stores packs that [`Self::pack`] made. They go in as one, since each would cost a process
    /// and two syncs; an offset to a delta's base is relative, so it survives that.
    pub fn import(&self, packs: &[impl AsRef<[u8]>], like: Id) -> Result<()> {
        if !packs.is_empty() {
            self.run(&["index-pack", "--stdin"], &joined(packs, like.kind())?)?;
        }
        Ok(())
    }
}

/// One pack with every object of `packs`, compressed against each other. `like` is any id of theirs.
pub fn merge_packs(packs: &[impl AsRef<[u8]>], like: Id) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    let mut init = command::git(scratch.path());
    init.args(["init", "-q", "--bare", "--template="]);
    command::run(init.arg(format!("--object-format={}", like.kind())), b"")?;
    let repo = Transfer::new(scratch.path())?;
    let stored = repo.run(&["index-pack", "--stdin"], &joined(packs, like.kind())?)?;
    let name = format!("pack-{}.pack\n", stored.fields().last().unwrap_or_default().as_bstr());
    let merge = ["pack-objects", "--stdin-packs", "--stdout", "--delta-base-offset", "-q"];
    repo.run(&merge, name.as_bytes())
}

fn lines(prefix: &str, items: impl IntoIterator<Item: ToString>) -> Vec<u8> {
    let lines = items.into_iter().map(|item| format!("{prefix}{}\n", item.to_string()));
    lines.collect::<String>().into_bytes()
}

fn object_count(pack: &[u8]) -> Result<u32> {
    let start = pack.first_chunk().ok_or_else(|| Error::Git("a pack is cut short".into()))?;
    Ok(header::decode(start).map_err(from_gix)?.1)
}

fn joined(packs: &[impl AsRef<[u8]>], hash: Kind) -> Result<Vec<u8>> {
    let (mut whole, mut count) = (vec![0; HEADER_BYTES], 0u32);
    for pack in packs.iter().map(AsRef::as_ref) {
        count = count.saturating_add(object_count(pack)?);
        let objects = pack.get(HEADER_BYTES..pack.len().saturating_sub(hash.len_in_bytes()));
        whole.extend_from_slice(objects.unwrap_or_default());
    }
    whole[..HEADER_BYTES].copy_from_slice(&header::encode(Version::V2, count));
    add_checksum(&mut whole, hash)?;
    Ok(whole)
}
