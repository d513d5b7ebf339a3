//! What readers see: the head, with people's saves laid over it before they are committed.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::BString;
use cairn_catalog::{Catalog, Entry};
use cairn_note::NotePath;
use imbl::OrdMap;

use super::{Disk, Standing};
use crate::snapshot::{Snapshot, note_path, version_of};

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
        let edits_changed = doubted.iter().any(|path| self.edits.contains_key(path));
        if (edits_changed || (self.overlay.holding_deletions && !doubted.is_empty()))
            && self.is_holding_deletions(head) != self.overlay.holding_deletions
        {
            self.overlay.holding_deletions ^= true;
            doubted.extend(self.edits.keys().cloned());
        }

        let Overlay { catalog, files, holding_deletions, .. } = &mut self.overlay;
        for name in doubted {
            let Some(path) = note_path(name.as_ref()) else { continue };
            let edit = self.edits.get(&name).filter(|edit| match edit.standing {
                _ if !path.is_markdown() || edit.stat.is_some() != edit.content.is_some() => false,
                Standing::Saved => edit.stat.is_some() || !*holding_deletions,
                Standing::Committed | Standing::Staged => true,
                Standing::Attachment | Standing::LeftOut(_) => false,
            });
            let entry = match edit {
                Some(edit) => {
                    let content = edit.content.as_ref();
                    files.insert(path.clone(), content.map(|content| content.bytes.clone()));
                    content.map(|it| Entry::read(path.clone(), version_of(it.id), &it.bytes).into())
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
