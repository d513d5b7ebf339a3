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
    /// The deletions that nobody seems to have meant.
    unmeant: BTreeSet<BString>,
}

impl Overlay {
    pub(super) fn doubt(&mut self, path: &BString) {
        self.doubted.insert(path.clone());
    }
}

impl Disk {
    pub(crate) fn view(&mut self, head: &Snapshot) -> Snapshot {
        let mut doubted = std::mem::take(&mut self.overlay.doubted);
        let may_change =
            |path| self.edits.contains_key(path) || self.overlay.unmeant.contains(path);
        if doubted.iter().any(may_change) {
            let unmeant = self.seemingly_unmeant(head);
            doubted.extend(unmeant.symmetric_difference(&self.overlay.unmeant).cloned());
            self.overlay.unmeant = unmeant;
        }

        let Overlay { catalog, files, unmeant, .. } = &mut self.overlay;
        let mut entries = Vec::new();
        for name in doubted {
            let Some(path) = note_path(name.as_ref()) else { continue };
            let edit = self.edits.get(&name).filter(|edit| match edit.standing {
                _ if !path.is_markdown() || edit.stat.is_some() != edit.content.is_some() => false,
                _ if edit.refusal.is_some() => false,
                Standing::Saved => !unmeant.contains(&name) && is_whole(head, edit),
                Standing::Committed | Standing::OnCommit | Standing::Staged => true,
                Standing::Overlooked | Standing::Ignored => false,
                Standing::OnceIgnored | Standing::OnceEncrypted => false,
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

/// A file that is still open may be half written, unless all that it had is still there.
fn is_whole(head: &Snapshot, edit: &Edit) -> bool {
    let Some((content, base)) = edit.content.as_ref().zip(edit.base).filter(|_| edit.is_open)
    else {
        return true;
    };
    head.repo.read(base.id).is_ok_and(|base| content.bytes.starts_with(&base))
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
