//! Plain folders of a notebook's files: pull, edit, commit.
//!
//! Both verbs merge three things: the [baseline](baseline), the folder, and the head. A commit is
//! all or nothing, and a conflict is left as markers in the folder, never in the notebook.

mod baseline;
mod commit;
mod folder;
mod origin;
mod refusal;
mod store;
mod update;

use std::path::{Path, PathBuf};

use cairn_api::{Checkout, CheckoutError, CheckoutFile};
use cairn_merge::Patch;

use self::baseline::Baseline;
use self::folder::Folder;
pub use self::origin::Origins;
use self::refusal::{Reason, Refusal};
use self::store::Store;
use crate::operation::Session;
use crate::{Grant, Handle, Scope};

/// What a pull or a commit comes to.
pub type CheckoutResult = Result<Checkout, Box<CheckoutError>>;

/// Enough to notice that something is left out.
const IGNORED_SHOWN: usize = 20;

impl Handle {
    /// Brings `folder` up to the notebook, keeping the edits in it.
    pub fn pull(&self, folder: &Path) -> CheckoutResult {
        self.at_writer(folder, |folder| self.pull_at_writer(folder))
    }

    /// Publishes the edits in `folder` as one commit, and brings it up to the notebook.
    pub fn commit(&self, folder: &Path, message: &str) -> CheckoutResult {
        self.at_writer(folder, |folder| self.commit_at_writer(folder, message.into()))
    }

    /// Deletes a checkout and its baseline, unless it holds edits. Returns whether it did.
    pub fn discard(&self, folder: &Path) -> bool {
        let discard = || -> Result<bool, Refusal> {
            let mut work = Work::open(&self.seat.repo, folder)?;
            work.look()?;
            if !work.changes().is_empty() || !work.folder.ignored.is_empty() {
                return Ok(false);
            }
            work.baseline.forget();
            Ok(std::fs::remove_dir_all(folder).is_ok())
        };
        discard().unwrap_or(false)
    }

    fn at_writer(
        &self,
        folder: &Path,
        call: impl FnOnce(PathBuf) -> Result<CheckoutResult, cairn_api::Error>,
    ) -> CheckoutResult {
        // The writer may be another process, in another folder.
        let folder = folder::locate(folder)?;
        let (path, (read_only, writable)) =
            (folder.display().to_string(), prefixes(&self.caller().grant));
        match call(folder).unwrap_or_else(|error| Err(Refusal::from(error).into())) {
            Ok(done) => Ok(done.code("OK").path(path).read_only(read_only).writable(writable)),
            Err(error) => Err(error.path(path).read_only(read_only).writable(writable).into()),
        }
    }
}

/// One call's hold on a checkout.
struct Work<'a> {
    repo: &'a cairn_git::Repository,
    store: Store<'a>,
    baseline: Baseline,
    folder: Folder,
}

impl Session<'_> {
    pub(crate) fn pull_at_writer(&self, folder: PathBuf) -> crate::error::Result<CheckoutResult> {
        let _place = self.engine.link.join_line()?;
        let pull = || {
            self.require_somewhere(Scope::Read)?;
            let mut work = Work::open(&self.engine.repo, &folder)?;
            work.look()?;
            // Whoever emptied the folder and pulls wants the files back, not a mass deletion.
            if work.folder.files.is_empty() {
                work.baseline.reset();
            }
            self.engine.fetch().map_err(|error| self.remote_failure(error, false))?;
            let files = self.update(&mut work, "pull")?;
            Ok::<_, Refusal>(work.report(files))
        };
        Ok(pull().map_err(|refusal| self.told(refusal)))
    }

    pub(crate) fn commit_at_writer(
        &self,
        folder: PathBuf,
        message: String,
    ) -> crate::error::Result<CheckoutResult> {
        let _place = self.engine.link.join_line()?;
        Ok(self.commit(&folder, &message).map_err(|refusal| self.told(refusal)))
    }
}

impl<'a> Work<'a> {
    fn open(repo: &'a cairn_git::Repository, root: &Path) -> Result<Self, Refusal> {
        folder::check_place(root)?;
        if root.starts_with(repo.location()) || repo.location().starts_with(root) {
            let message = "a checkout must lie apart from the notebook's own folder";
            return Err(Reason::MalformedInput
                .because(message, "choose another folder; in the notebook's, use `cairn sync`"));
        }
        let baseline = Baseline::load(repo, root)?;
        // A rewrite of history can take the commit that was pulled away.
        let pulled = baseline.commit.and_then(|commit| repo.tree_of(commit.0).ok());
        let store = Store::new(repo, pulled.unwrap_or(repo.empty_tree()));
        Ok(Self { repo, store, baseline, folder: Folder::unread(root) })
    }

    /// Reads the folder, and settles what an interrupted call left in doubt.
    fn look(&mut self) -> Result<(), Refusal> {
        self.folder.read(&self.store, &self.baseline.files)?;
        self.baseline.reckon_with(&self.folder);
        Ok(())
    }

    fn report(&self, files: Vec<CheckoutFile>) -> Checkout {
        let ignored = self.folder.ignored.iter().take(IGNORED_SHOWN).cloned();
        Checkout::default()
            .generation(self.baseline.generation)
            .files_changed(files.len())
            .insertions(files.iter().map(|file| file.insertions).sum::<usize>())
            .deletions(files.iter().map(|file| file.deletions).sum::<usize>())
            .files(files)
            .ignored(ignored.collect::<Vec<_>>())
    }
}

/// How a file changed. A change of line ends alone counts for no line.
fn tally(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> CheckoutFile {
    let [old, new] =
        [old, new].map(|bytes| bytes.map(|it| bstr::ByteSlice::replace(it, "\r\n", "\n")));
    let patch = Patch::between(old.as_deref(), new.as_deref());
    CheckoutFile::default().path(path).insertions(patch.added()).deletions(patch.removed())
}

/// The read-only prefixes, and the writable ones.
fn prefixes(grant: &Grant) -> (Vec<String>, Vec<String>) {
    let (mut read_only, mut writable) = (Vec::new(), Vec::new());
    for (prefix, scopes) in grant.rules() {
        match (prefix, scopes.contains(&Scope::Write)) {
            ("", true) => {}
            (_, true) => writable.push(prefix.into()),
            (_, false) if !scopes.contains(&Scope::Read) => {}
            ("", false) => read_only.push(".".into()),
            (_, false) => read_only.push(prefix.into()),
        }
    }
    (read_only, writable)
}
