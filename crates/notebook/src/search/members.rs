//! The notes that are searched by meaning. A query is compared with each of them, and each takes half a
//! kilobyte of memory, so in a very large notebook they are only the pages and the newest atomic notes.

use cairn_catalog::{Catalog, Version};
use cairn_note::NotePath;
use cairn_store::Snapshot;
use imbl::{OrdMap, OrdSet};

use crate::search::embeddings::created;
use crate::search::index::note_at;

/// Embedding so many takes one core over an hour.
const MOST: usize = 50_000;

/// A clone is a snapshot.
#[derive(Clone, Default)]
pub(crate) struct Members {
    /// The catalog that they are of.
    catalog: Catalog,
    by_path: OrdMap<NotePath, Member>,
    /// The first to go comes first.
    by_age: OrdSet<(Age, NotePath)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Member {
    pub(crate) version: Version,
    pub(crate) created: Option<i64>,
}

/// Whether it is a page, and its date.
type Age = (bool, Option<i64>);

impl Members {
    /// Goes to another snapshot, at the cost of what differs.
    pub(crate) fn move_to(&mut self, snapshot: &Snapshot) {
        // Vectors are cached on disk, where nothing of an encrypted note may be.
        self.move_within(
            &snapshot.catalog,
            |path| snapshot.filtered.filter_on(path).is_none(),
            MOST,
        );
    }

    fn move_within(
        &mut self,
        catalog: &Catalog,
        may_be_embedded: impl Fn(&NotePath) -> bool,
        most: usize,
    ) {
        for path in catalog.changes_since(&self.catalog) {
            if let Some(old) = self.by_path.remove(&path) {
                self.by_age.remove(&(age(&path, old), path.clone()));
            }
            if let Some(entry) = note_at(catalog, &path).filter(|_| may_be_embedded(&path)) {
                let member = Member { version: entry.version, created: created(&entry) };
                self.by_age.insert((age(&path, member), path.clone()));
                self.by_path.insert(path, member);
            }
            if self.by_path.len() > most
                && let Some((_, oldest)) = self.by_age.remove_min()
            {
                self.by_path.remove(&oldest);
            }
        }
        self.catalog = catalog.clone();
    }

    /// In path order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&NotePath, &Member)> {
        self.by_path.iter()
    }

    /// Those that `earlier` lacks, or has in another version.
    pub(crate) fn beyond<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = (&'a NotePath, &'a Member)> {
        use imbl::ordmap::DiffItem::{Add, Remove, Update};
        earlier.by_path.diff(&self.by_path).filter_map(|difference| match difference {
            Add(path, member) | Update { new: (path, member), .. } => Some((path, member)),
            Remove(..) => None,
        })
    }
}

fn age(path: &NotePath, member: Member) -> Age {
    (path.id().shortid().is_none(), member.created)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cairn_catalog::Entry;

    use super::*;

    #[test]
    fn past_the_limit_the_oldest_facts_go_and_the_pages_stay() {
        let note = |path: &str| {
            Arc::new(Entry::read(NotePath::new(path).unwrap(), Version([0; 32]), b"Text"))
        };
        let paths = [
            "2001-01-01 diary.md",
            "a/2026-01-03-new-00000003.md",
            "b/2026-01-01-old-00000001.md",
            "c/2026-01-02-mid-00000002.md",
        ];
        let mut members = Members::default();

        members.move_within(&paths.into_iter().map(note).collect(), |_| true, 3);

        assert_eq!(
            Vec::from_iter(members.iter().map(|(path, _)| path.as_str())),
            [paths[0], paths[1], paths[3]]
        );
    }
}
