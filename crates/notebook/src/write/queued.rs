//! A write that travels with an exchange, and is applied to whichever head that fetches.

use std::sync::Arc;

use bstr::BString;
use cairn_error::Result;
use cairn_note::NotePath;
use cairn_rules::Precondition;
use cairn_store::{Settings, Snapshot, Transaction};
use cairn_sync::Edit;
use cairn_worktree::{Folder, FolderWriter, Saves, capture, look_at, require_committed, shown};

use crate::view::View;
use crate::write::commit::{Write, Written};
use crate::write::plan::Destination;

pub(crate) struct QueuedEdit {
    write: Write<'static>,
    /// Its file, if that has a save which must wait. The precondition has then been judged against
    /// the save; the edit goes to the head, and is merged with the save later.
    waiting_save: Result<Option<BString>>,
    /// What became of its last application.
    pub(crate) outcome: Option<Result<Written>>,
}

impl QueuedEdit {
    pub(crate) fn new(write: Write<'static>) -> Self {
        Self { write, waiting_save: Ok(None), outcome: None }
    }

    /// Commits the finished saves of the files that it is about to touch, unless it would be refused
    /// anyway. Returns its own file if that has a save which is not finished.
    fn commit_saves_first(&self, writer: &mut FolderWriter) -> Result<Option<BString>> {
        let Write { caller, reference, .. } = &self.write;
        let named = |snapshot: &Snapshot| {
            Some(View::new(snapshot, caller).find_file(reference).ok()?.path.clone())
        };
        let path = named(&shown(writer)).or_else(|| named(&writer.tip.now));
        let path = path.or_else(|| NotePath::new(reference).ok());
        path.iter().try_for_each(|path| look_at(writer, path))?;
        let before = shown(writer);
        if before.uncommitted.is_empty() {
            return Ok(None);
        }

        let saved = |snapshot: &Snapshot| {
            path.as_ref().filter(|path| snapshot.uncommitted.contains_key(*path))
        };
        match self.write.dry_run(&before) {
            Ok(plan) => {
                _ = capture(writer, Saves::At(&plan.paths(), Settings(&before.repo).quiet()))?
            }
            Err(error) if saved(&before).is_some() => return Err(error),
            Err(_) => {}
        }
        let Some(name) = saved(&shown(writer)).map(|path| path.as_str().into()) else {
            return Ok(None);
        };
        require_committed(writer, &name).map(|()| Some(name))
    }
}

impl Edit<Folder> for QueuedEdit {
    fn prepare(&mut self, writer: &mut FolderWriter) {
        self.waiting_save = self.commit_saves_first(writer);
    }

    fn apply(&mut self, head: &Transaction, trial: &mut Transaction) {
        let mut write = self.write.clone();
        match self.waiting_save.clone() {
            // A version that was found in a save is gone once an earlier edit has changed the file.
            Ok(Some(path)) if trial.file(path.as_ref()).ok() != head.file(path.as_ref()).ok() => {}
            Ok(Some(_)) => write.precondition = Precondition::default(),
            Ok(None) => {}
            // It is refused only if its key does not show that it has been made.
            Err(error) => {
                write.precondition = Precondition::default();
                write.planner = Arc::new(move |_, _| Err(error.clone()));
            }
        }
        let mut next = trial.clone();
        self.outcome =
            Some(write.commit(&mut next, Destination::Branch).inspect(|_| *trial = next));
    }

    fn unspent_key(&self, head: &Snapshot) -> Option<&str> {
        let earlier = self.write.earlier(&View::new(head, &self.write.caller), head);
        self.write.key.given().filter(|_| earlier == Ok(None))
    }
}
