//! Files as commits have them.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_git::{Id, Repository};
use parking_lot::Mutex;

use crate::comparison::{Comparison, Sought};
use crate::source::{Comments, FILE_BYTES, LineSet, Source};

const KEPT_LINE_SETS: usize = 10_000;

/// The lines of the versions that have been searched. Many citations search the same ones.
#[derive(Default)]
pub(crate) struct Searched(Mutex<HashMap<(Id, Comments), Arc<LineSet>>>);

/// Each method gives `None` where a partial clone lacks what it needs. A version is named by its blob,
/// or by `None` for a file that is not there.
#[derive(Clone, Copy)]
pub(crate) struct Versions<'a> {
    pub(crate) repo: &'a Repository,
    pub(crate) searched: &'a Searched,
}

pub(crate) fn in_tree(repo: &Repository, tree: Id, path: &str) -> Option<Option<Id>> {
    Some(
        repo.objects
            .file(tree, path.into())
            .ok()?
            .filter(|file| file.is_regular())
            .map(|file| file.id),
    )
}

impl Versions<'_> {
    /// `Some(None)` for what is not text too.
    pub(crate) fn read(
        self,
        path: &str,
        file: Option<Id>,
        comments: Comments,
    ) -> Option<Option<Source>> {
        let Some(file) = file else { return Some(None) };
        if self.repo.objects.size(file).ok()? > FILE_BYTES as u64 {
            return Some(None);
        }
        Some(Source::read(path, &self.repo.objects.read(file).ok()?, comments))
    }

    pub(crate) fn compare(
        self,
        sought: &Sought,
        path: &str,
        file: Option<Id>,
    ) -> Option<Comparison> {
        let source = self.read(path, file, sought.fingerprint.comments)?;
        Some(source.map_or(Comparison::ABSENT, |source| sought.compare(path, &source)))
    }

    pub(crate) fn compare_in(self, tree: Id, sought: &Sought, path: &str) -> Option<Comparison> {
        self.compare(sought, path, in_tree(self.repo, tree, path)?)
    }

    /// Whether a version has any of these lines; or, if none is given, is there at all.
    pub(crate) fn may_have(
        self,
        sought: &Sought,
        path: &str,
        file: Option<Id>,
        lines: &[[u8; 3]],
    ) -> Option<bool> {
        let Some(blob) = file.filter(|_| !lines.is_empty()) else { return Some(file.is_some()) };
        let (key, mut searched) = ((blob, sought.fingerprint.comments), self.searched.0.lock());
        if !searched.contains_key(&key) {
            let read = self.read(path, file, key.1)?.as_ref().map(LineSet::of).unwrap_or_default();
            if searched.len() >= KEPT_LINE_SETS {
                searched.clear();
            }
            searched.insert(key, read.into());
        }
        Some(lines.iter().any(|line| searched[&key].has(*line)))
    }

    /// Whether the tip of some branch, here or as last fetched, has exactly the cited lines.
    pub(crate) fn is_on_a_branch(self, sought: &Sought) -> Option<bool> {
        let (refs, path) = (&self.repo.refs, &sought.citation.path);
        let tips = Vec::from_iter(
            refs.under("refs/heads/")
                .ok()?
                .into_values()
                .chain(refs.under("refs/remotes/").ok()?.into_values()),
        );
        let files =
            tips.iter().map(|tip| in_tree(self.repo, self.repo.objects.tree_of(*tip).ok()?, path));
        let files = std::collections::HashSet::<_>::from_iter(files.flatten());
        // Refs in a reftable cannot be listed.
        let has_them = |file| self.compare(sought, path, file).is_some_and(|found| found.is_exact);
        (!tips.is_empty()).then(|| files.into_iter().any(has_them))
    }
}
