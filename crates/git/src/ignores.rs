//! What git's ignore rules say about a path.

use bstr::{BStr, BString};
use gix::index::State;
use gix::worktree::stack::state::ignore::Source;

use crate::error::{Result, from_gix};
use crate::{Id, Repository, folders_above};

/// The name of a folder's ignore rules.
pub const IGNORE_FILE: &str = ".gitignore";

/// The ignore rules in force. It caches what it has read, so make a new one for each scan.
pub struct Ignores<'a> {
    repo: &'a Repository,
    stack: gix::worktree::Stack,
}

impl<'a> Ignores<'a> {
    /// Reads the rules of the worktree, the repository and the user.
    pub fn new(repo: &'a Repository) -> Result<Self> {
        Self::with(repo, &State::new(repo.objects.hash))
    }

    /// For the files beside `path`. The rules that `tree` holds stand in where a folder on disk has
    /// none, as in a bare repository.
    pub fn beside(repo: &'a Repository, tree: Id, path: &BStr) -> Result<Self> {
        Self::with(repo, &rule_files(repo, tree, path, IGNORE_FILE)?)
    }

    /// `committed` has the rules for folders that have none on disk.
    fn with(repo: &'a Repository, committed: &State) -> Result<Self> {
        let source =
            Source::WorktreeThenIdMappingIfNotSkipped.adjust_for_bare(repo.dirs.root().is_none());
        let stack = repo
            .config
            .with(|gix| gix.excludes(committed, None, source).map(|stack| stack.detach()));
        Ok(Self { repo, stack: stack.map_err(from_gix)? })
    }

    /// Whether git would ignore `path` if it were untracked.
    pub fn covers(&mut self, path: &BStr, is_folder: bool) -> bool {
        let mode = is_folder.then_some(gix::index::entry::Mode::DIR);
        self.stack.at_entry(path, mode, &*self.repo.objects).is_ok_and(|entry| entry.is_excluded())
    }
}

/// The files called `name` that `tree` has in the folders above `path`, as an index, which is how
/// gix is told of rules that are not on disk.
pub(crate) fn rule_files(repo: &Repository, tree: Id, path: &BStr, name: &str) -> Result<State> {
    use gix::index::entry::{Flags, Mode};

    let mut index = State::new(repo.objects.hash);
    for folder in folders_above(path) {
        let rules = BString::from([folder, name.as_bytes()].concat());
        let file = repo.objects.file(tree, rules.as_ref())?;
        if let Some(file) = file.filter(|file| file.is_regular()) {
            let stat = Default::default();
            index.dangerously_push_entry(stat, file.id, Flags::empty(), Mode::FILE, rules.as_ref());
        }
    }
    index.sort_entries();
    Ok(index)
}
