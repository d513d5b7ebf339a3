//! One proposal, as its branch has it.

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_catalog::Entry;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Change, Commit, File, Id, PROPOSAL_MIRROR, Repository};
use cairn_note::shell_word;
use cairn_rules::note_path;
use cairn_store::author::signature;
use cairn_store::{entry_for, message, oversize};

/// The id of the standing proposal, which carries the derived files to a protected branch.
pub const DERIVED: &str = "derived";

/// Followed by the proposal's id, in each commit that Cairn makes for one.
pub(crate) const TRAILER: &str = "Cairn-Proposal: ";

/// Writes that wait on a branch of their own until someone accepts them.
pub struct Proposal {
    /// The last part of its branch's name.
    pub id: String,
    /// Its last commit.
    pub tip: Id,
    /// Where it left the shared branch.
    pub(crate) base: Option<Id>,
    /// Oldest first, without merges.
    pub commits: Vec<Commit>,
    /// What it changes.
    pub files: Vec<ProposedFile>,
    /// The limit that it is past. Its files are then not read, and it can only be rejected.
    pub excess: Option<String>,
}

/// One file that a proposal changes.
pub struct ProposedFile {
    /// The path, and its blob before and after.
    pub change: Change,
    /// The old and the new version, where the catalog would know of them.
    pub versions: [Option<Arc<Entry>>; 2],
}

impl Proposal {
    pub(crate) fn read(repo: &Repository, id: &str, base: Option<Id>, tip: Id) -> Result<Self> {
        let mut commits = repo.history.commits_since(base, tip)?;
        let trees = [repo.objects.tree_of(base)?, repo.objects.tree_of(tip)?];
        let excess = match id {
            // It is as large as the notebook's derived files are.
            DERIVED if commits.len() == 1 => oversize::unfolding(repo, &[trees])?,
            _ => oversize::of_proposal(repo, trees, commits.len())?,
        };
        commits.retain(|commit| commit.parents.len() <= 1);
        commits.reverse();
        let file = |change: Change| {
            let path = note_path(change.path.as_ref());
            let [old, new] = [change.old, change.new]
                .map(|file| path.as_ref().map_or(Ok(None), |path| entry_for(repo, path, file)));
            Ok(ProposedFile { versions: [old?, new?], change })
        };
        let changes =
            if excess.is_none() { repo.objects.diff(trees[0], trees[1])? } else { Vec::new() };
        let files = changes.into_iter().map(file).collect::<Result<_>>()?;
        Ok(Self { id: id.into(), tip, base, commits, files, excess })
    }

    /// Refuses one that is past a limit.
    pub fn check_size(&self) -> Result<()> {
        let Some(excess) = &self.excess else { return Ok(()) };
        let next =
            format!("`cairn reject {}` closes it; propose less at a time", shell_word(&self.id));
        Err(Error::new(ErrorCode::TooLarge, format!("proposal {} {excess}", self.id), next))
    }

    /// Whether merging it into `tree` would change nothing.
    pub(crate) fn is_in(&self, repo: &Repository, tree: Id) -> Result<bool> {
        for Change { path, old, new } in self.files.iter().map(|file| &file.change) {
            let there = repo.objects.file(tree, path.as_ref())?;
            let texts = [*old, there, *new].map(|file| file.filter(|file| file.is_regular()));
            let is_in = match texts {
                _ if there == *new || there == *old => there == *new,
                [Some(old), Some(there), Some(new)] => {
                    let [old, there, new] =
                        [old, there, new].map(|file: File| repo.objects.read(file.id));
                    let there = there?;
                    cairn_merge::merge_file(path.as_ref(), &old?, &there, &new?) == Some(there)
                }
                _ => false,
            };
            if !is_in {
                return Ok(false);
            }
        }
        Ok(self.excess.is_none())
    }

    /// Whether this author wrote any of it.
    pub fn is_by(&self, name: &str, email: &str) -> bool {
        // A commit does not spell every name as it was given.
        let own = signature(name, email);
        let mut authors = self.commits.iter().map(|commit| &commit.author);
        authors.any(|author| author.name == own.name && author.email == own.email)
    }

    /// One line for a list or a pull request.
    pub fn title(&self) -> String {
        let first = self.commits.first().map(|commit| message::subject(&commit.message));
        let first = cairn_note::one_line(first.as_ref().unwrap_or(&self.id));
        match self.commits.len() {
            0 | 1 => first,
            count => format!("{first} (and {} more)", count - 1),
        }
    }

    /// The names on its commits.
    pub fn authors(&self) -> BTreeSet<&str> {
        self.commits.iter().map(|commit| commit.author.name.as_str()).collect()
    }
}

/// Where this clone keeps what the remote has of a proposal.
pub(crate) fn mirror_ref(id: &str) -> String {
    format!("{PROPOSAL_MIRROR}{id}")
}
