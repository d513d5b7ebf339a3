//! One worktree of the user's code, and its repository.

use std::path::Path;
use std::sync::OnceLock;

use cairn_git::{CodeRepository, Repository};

use crate::files::Files;
use crate::versions::{Searched, Versions};

pub(crate) struct Checkout {
    pub(crate) code: CodeRepository,
    pub(crate) repo: Repository,
    pub(crate) files: Files,
    searched: Searched,
    first_commit: OnceLock<String>,
}

impl Checkout {
    /// `None` unless `top` is the top of a worktree whose repository can be read.
    pub(crate) fn open(top: &Path) -> Option<Self> {
        let code = CodeRepository::around(top).filter(|code| code.top == top)?;
        let (repo, files) = (code.open().ok()?, Files::of(&code));
        Some(Self {
            code,
            repo,
            files,
            searched: Searched::default(),
            first_commit: OnceLock::new(),
        })
    }

    pub(crate) fn versions(&self) -> Versions<'_> {
        Versions { repo: &self.repo, searched: &self.searched }
    }

    /// The commit that its history starts with. Finding it walks all of that, so it is kept.
    pub(crate) fn first_commit(&self) -> Option<&String> {
        let find = || self.code.first_commit().map(|found| self.first_commit.get_or_init(|| found));
        self.first_commit.get().or_else(find)
    }
}
