//! The usual write, a new note that says nothing of others, with its plan made and judged before it
//! waits for the commit lock. Under the lock it is only checked for what may have changed meanwhile.

use std::sync::Arc;

use cairn_catalog::{Content, Entry};
use cairn_error::Result;
use cairn_git::Edits;
use cairn_note::limits::FOLDER_ENTRIES;
use cairn_rules::Config;
use cairn_store::{Snapshot, Transaction, version_of};

use crate::view::View;
use crate::write::commit::{Write, Written};
use crate::write::plan::{Destination, Plan};

/// Longer notes take turns, since parsing one takes many times its size in memory.
pub(crate) const LONGEST_BYTES: usize = 64 << 10;

pub(crate) struct Prepared<'a> {
    write: &'a Write<'a>,
    plan: Plan,
    bytes: Arc<[u8]>,
    entry: Arc<Entry>,
    /// The rules that it has passed.
    config: Arc<Config>,
}

impl<'a> Prepared<'a> {
    /// `None` for any other write, and for one that fails: the way under the lock says why.
    pub(crate) fn of(write: &'a Write<'a>, shown: &Snapshot) -> Option<Self> {
        let view = View::new(shown, &write.caller);
        // With people's saves laid over it, what readers see is not the head.
        let mut plan = shown.uncommitted.is_empty().then(|| write.plan(&view, shown))?.ok()?;
        let (meta, bytes) = (plan.new_note.take()?, plan.files.get(&plan.note)?.clone()?);
        let version = version_of(shown.repo.objects.blob_id(&bytes).ok()?);
        let (path, size) = (plan.note.clone(), bytes.len() as u64);
        let entry = Arc::new(Entry { path, version, size, content: Content::Note(meta.into()) });
        let changes = plan.check(&view, shown, Destination::Branch).ok()?;
        let is_plain = matches!(&changes[..], [change] if change.filter.is_none())
            && entry.claimed_names().next().is_none()
            && entry.meta().is_some_and(|meta| meta.conflict.is_none());
        is_plain.then(|| Self { write, plan, bytes, entry, config: shown.config.clone() })
    }

    /// `None`, with nothing committed, if the write has to be planned again on this head.
    pub(crate) fn commit(self, head: &mut Transaction) -> Result<Option<Written>> {
        let (before, mut trial) = (head.now.clone(), head.clone());
        let view = View::new(&before, &self.write.caller);
        if !self.still_fits(&before) || self.write.earlier(&view, &before)?.is_some() {
            return Ok(None);
        }
        let file = before.repo.objects.put_file(&self.bytes)?;
        let edits = Edits::from([(self.plan.note.as_str().into(), Some(file))]);
        let (author, message) = self.write.author_and_message(&self.plan);
        trial.commit_parsed(&edits, Some(&self.entry), author, message)?;
        if trial.now.filtered.filter_on(&self.plan.note).is_some() {
            return Ok(None);
        }
        *head = trial;
        self.write.record_links(&before, &head.now, &edits)?;
        self.write
            .written(self.plan, view.caller, [&before, &head.now], Some(head.now.commit))
            .map(Some)
    }

    fn still_fits(&self, head: &Snapshot) -> bool {
        let (catalog, path) = (&head.catalog, &self.entry.path);
        let is_equal_to_none = |meta: &cairn_note::Meta| {
            catalog.equal_to(self.entry.scope(), meta.fingerprint).is_empty()
        };
        Arc::ptr_eq(&self.config, &head.config)
            && self.entry.meta().is_some_and(is_equal_to_none)
            && catalog.entries_in(path.folder()) < FOLDER_ENTRIES
            && catalog.get(path.as_str()).is_none()
            && catalog.collision(path).is_none()
    }
}
