use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cairn_api::{CheckoutResult, Events, FILES_AT_ONCE, FileMeta, Operations, Reply, Request};
use cairn_error::{Error, Result};
use cairn_notebook::checkout;
use cairn_rules::Caller;
use cairn_store::Place;

use crate::dispatcher::Dispatcher;

/// One caller's access to a notebook. Most of its methods are those of [`Operations`].
#[derive(Clone)]
pub struct Handle {
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) caller: Caller,
}

impl Operations for Handle {
    fn call(&self, request: Request) -> Result<Reply, cairn_api::Error> {
        self.dispatcher.call(&self.caller, request)
    }
}

impl Handle {
    /// The changes after a cursor, or from now without one. Waits up to `wait` for the first.
    ///
    /// Fails with `busy` once the notebook is interrupted or closed.
    pub fn events(
        &self,
        mut after: Option<String>,
        wait: Duration,
    ) -> Result<Events, cairn_api::Error> {
        let start = Instant::now();
        loop {
            if self.dispatcher.leaving.load(Ordering::SeqCst) {
                return Err(Error::busy("Cairn is shutting down").into());
            }
            let page = self.next_events(after, wait.saturating_sub(start.elapsed()))?;
            if page.resync || !page.events.is_empty() || start.elapsed() >= wait {
                return Ok(page);
            }
            after = Some(page.cursor);
        }
    }

    /// The files of the notebook or of one folder, in path order and from after some path. They are asked
    /// for a part at a time, as they are needed.
    pub fn files(
        &self,
        under: Option<String>,
        mut after: Option<String>,
    ) -> impl Iterator<Item = Result<FileMeta, cairn_api::Error>> + use<> {
        let (handle, mut is_done) = (self.clone(), false);
        let parts =
            std::iter::from_fn(move || {
                let part = (!is_done).then(|| handle.list_files(under.clone(), after.take()))?;
                after = part
                    .iter()
                    .flat_map(|files| files.get(FILES_AT_ONCE - 1))
                    .map(|last| last.name.clone())
                    .next();
                is_done = after.is_none();
                Some(part.map_or_else(
                    |error| vec![Err(error)],
                    |files| files.into_iter().map(Ok).collect(),
                ))
            });
        parts.flatten()
    }

    /// Brings `folder` up to the notebook, keeping the edits in it.
    pub fn pull(&self, folder: &Path) -> CheckoutResult {
        checkout::at_writer(&self.caller.grant, folder, |folder| self.pull_folder(folder))
    }

    /// Publishes the edits in `folder` as one commit, and brings it up to the notebook.
    pub fn commit(&self, folder: &Path, message: &str) -> CheckoutResult {
        checkout::at_writer(&self.caller.grant, folder, |folder| {
            self.commit_folder(folder, message.into())
        })
    }

    /// Deletes a checkout and its baseline, unless it holds edits. Returns whether it did.
    pub fn discard(&self, folder: &Path) -> bool {
        checkout::discard(&self.dispatcher.repo, folder)
    }

    /// The branch that is checked out here, if that is not the shared one. `HEAD` if none is.
    pub fn other_branch(&self) -> Option<String> {
        let Place { repo, branch, .. } = Place::find(self.dispatcher.repo.dirs.location()).ok()?;
        let current = repo.dirs.current_branch().unwrap_or_else(|| "HEAD".into());
        (repo.dirs.root().is_some() && current != branch).then_some(current)
    }

    /// Whether the notebook has a remote. This does not load it.
    pub fn has_remote(&self) -> bool {
        self.dispatcher.repo.remote.url().is_some()
    }

    /// The same, for a caller who works in this worktree of linked code.
    #[must_use]
    pub fn in_code(self, top: Option<&Path>) -> Self {
        Self { caller: self.caller.in_code(top), ..self }
    }

    /// The same, for a person who is not to be shown git's own errors.
    #[must_use]
    pub fn in_plain_words(self) -> Self {
        Self { caller: Caller { wants_plain_words: true, ..self.caller }, ..self }
    }

    /// Who this handle acts for.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }
}
