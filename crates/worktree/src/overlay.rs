//! What readers see: the head, with people's saves laid over it before they are committed.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::BString;
use cairn_catalog::{Catalog, Entry, Layer};
use cairn_git::File;
use cairn_note::NotePath;
use cairn_rules::note_path;
use cairn_store::{Snapshot, version_of};
use imbl::OrdMap;

use crate::disk::Disk;
use crate::edit::{Content, Edit, EditStatus};
use crate::vanished;

/// Kept up path by path, so that many saves do not make each write slower.
#[derive(Default)]
pub(crate) struct Overlay {
    /// `None` while it would equal the head's.
    catalog: Option<Catalog>,
    files: OrdMap<NotePath, Option<Arc<[u8]>>>,
    /// The deletions that nobody seems to have meant.
    unmeant: BTreeSet<BString>,
}

impl Overlay {
    pub(crate) fn view(&mut self, disk: &mut Disk, head: &Snapshot) -> Snapshot {
        let mut changed = std::mem::take(&mut disk.unshown);
        let may_change = |path| disk.edits.contains_key(path) || self.unmeant.contains(path);
        if changed.iter().any(may_change) {
            let unmeant = vanished::seemingly_unmeant(disk, head);
            changed.extend(unmeant.symmetric_difference(&self.unmeant).cloned());
            self.unmeant = unmeant;
        }

        let Overlay { catalog, files, unmeant } = self;
        if let Some(old) = catalog.take_if(|old| top_layer(old) != top_layer(&head.catalog)) {
            // On the head's old layers it would keep in memory all that has been saved since.
            let rebased = catalog.insert(head.catalog.clone());
            rebased.replace_all(files.keys().map(|path| (path.clone(), old.get(path.as_str()))));
        }
        let mut entries = Vec::new();
        for name in changed {
            let Some(path) = note_path(name.as_ref()) else { continue };
            let edit = disk.edits.get(&name).filter(|edit| match edit.status {
                _ if !path.is_markdown() || edit.stat.is_some() != edit.content.is_some() => false,
                _ if edit.refusal.is_some() => false,
                EditStatus::Saved => !unmeant.contains(&name) && edit.is_whole(&head.repo),
                EditStatus::Committed | EditStatus::OnCommit | EditStatus::Staged => true,
                EditStatus::Overlooked | EditStatus::Ignored => false,
                EditStatus::OnceIgnored | EditStatus::OnceEncrypted => false,
            });
            let saved = edit.and_then(|edit| match disk.behind.get(&name) {
                Some(base) => merged(head, &path, *base, edit).map(Some),
                None => Some(edit.content.clone()),
            });
            let entry = match saved {
                Some(content) => {
                    files.insert(path.clone(), content.as_ref().map(|file| file.text.clone()));
                    let read =
                        |file: Content| Entry::read(path.clone(), version_of(file.id), &file.text);
                    content.map(read).map(Arc::new)
                }
                None if files.remove(&path).is_none() && catalog.is_none() => continue,
                None => head.catalog.get(path.as_str()),
            };
            catalog.get_or_insert_with(|| head.catalog.clone());
            entries.push((path, entry));
        }
        if let Some(catalog) = catalog {
            catalog.replace_all(entries);
        }
        catalog.take_if(|_| files.is_empty());
        let catalog = catalog.as_ref().unwrap_or(&head.catalog).clone();
        Snapshot { catalog, uncommitted: files.clone(), ..head.clone() }
    }
}

fn top_layer(catalog: &Catalog) -> Option<&str> {
    catalog.layers().last().map(Layer::name)
}

/// A save with what the head has done to the file since, so that it hides no acknowledged write.
/// Where they clash, readers see the head, as they will once the save is committed.
fn merged(head: &Snapshot, path: &NotePath, base: Option<File>, edit: &Edit) -> Option<Content> {
    // git merges what is stored, and what a filter has made of a text does not merge.
    let saved = edit.content.as_ref().filter(|content| content.filter.is_none())?;
    let base = head.repo.objects.read(base?.id).ok()?;
    let theirs = head.bytes(&*head.catalog.get(path.as_str())?).ok()?;
    let bytes: Arc<[u8]> =
        cairn_merge::merge_file(path.as_str().into(), &base, &theirs, &saved.bytes)?.into();
    let id = head.repo.objects.blob_id(&bytes).ok()?;
    Some(Content { id, text: bytes.clone(), bytes, ..saved.clone() })
}
