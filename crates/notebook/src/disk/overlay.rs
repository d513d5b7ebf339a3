//! What readers see: the head, with people's saves laid over it before they are committed.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::BString;
use cairn_catalog::{Catalog, Entry};
use cairn_git::File;
use cairn_note::NotePath;
use cairn_rules::note_path;
use imbl::OrdMap;

use super::{Content, Disk, Edit, Standing};
use crate::snapshot::{Snapshot, version_of};

/// Kept up path by path, so that many saves do not make each write slower.
#[derive(Default)]
pub(super) struct Overlay {
    /// `None` while it would equal the head's.
    catalog: Option<Catalog>,
    files: OrdMap<NotePath, Option<Arc<[u8]>>>,
    doubted: BTreeSet<BString>,
    holding_deletions: bool,
}

impl Overlay {
    pub(super) fn doubt(&mut self, path: &BString) {
        self.doubted.insert(path.clone());
    }
}

impl Disk {
    pub(crate) fn view(&mut self, head: &Snapshot) -> Snapshot {
        let mut doubted = std::mem::take(&mut self.overlay.doubted);
        let is_deletion = |path| self.edits.get(path).is_some_and(|edit| edit.stat.is_none());
        let may_flip =
            doubted.iter().any(|path| self.overlay.holding_deletions || is_deletion(path));
        if may_flip && self.is_holding_deletions(head) != self.overlay.holding_deletions {
            self.overlay.holding_deletions ^= true;
            doubted.extend(self.edits.keys().cloned());
        }

        let Overlay { catalog, files, holding_deletions, .. } = &mut self.overlay;
        for name in doubted {
            let Some(path) = note_path(name.as_ref()) else { continue };
            let edit = self.edits.get(&name).filter(|edit| match edit.standing {
                _ if !path.is_markdown() || edit.stat.is_some() != edit.content.is_some() => false,
                _ if edit.refusal.is_some() => false,
                Standing::Saved => edit.stat.is_some() || !*holding_deletions,
                Standing::Committed | Standing::OnCommit | Standing::Staged => true,
                Standing::Ignored | Standing::OnceIgnored | Standing::OnceEncrypted => false,
            });
            let saved = edit.and_then(|edit| match self.behind.get(&name) {
                Some(base) => merged(head, &path, *base, edit).map(Some),
                None => Some(edit.content.clone()),
            });
            let entry = match saved {
                Some(content) => {
                    files.insert(path.clone(), content.as_ref().map(|it| it.text.clone()));
                    content.map(|it| Entry::read(path.clone(), version_of(it.id), &it.text).into())
                }
                None if files.remove(&path).is_none() && catalog.is_none() => continue,
                None => head.catalog.get(path.as_str()).cloned(),
            };
            let catalog = catalog.get_or_insert_with(|| head.catalog.clone());
            match entry {
                Some(entry) => catalog.insert(entry),
                None => catalog.remove(&path),
            }
        }
        catalog.take_if(|_| files.is_empty());
        let catalog = catalog.as_ref().unwrap_or(&head.catalog).clone();
        Snapshot { catalog, uncommitted: files.clone(), ..head.clone() }
    }
}

/// A save with what the head has done to the file since, so that it hides no acknowledged write.
/// Where they clash, readers see the head, as they will once the save is committed.
fn merged(head: &Snapshot, path: &NotePath, base: Option<File>, edit: &Edit) -> Option<Content> {
    // git merges what is stored, and what a filter has made of a text does not merge.
    let saved = edit.content.as_ref().filter(|content| content.filter.is_none())?;
    let base = head.repo.read(base?.id).ok()?;
    let theirs = head.bytes(head.catalog.get(path.as_str())?).ok()?;
    let bytes: Arc<[u8]> =
        cairn_merge::merge_file(path.as_str().into(), &base, &theirs, &saved.bytes)?.into();
    Some(Content {
        id: head.repo.blob_id(&bytes).ok()?,
        text: bytes.clone(),
        bytes,
        ..saved.clone()
    })
}
