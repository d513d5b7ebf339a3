//! The gate of [`cairn_rules`], set up on a snapshot: the answers to what it asks of git and the disk.

use std::cell::{OnceCell, RefCell};

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::{Catalog, Entry};
use cairn_error::Result;
use cairn_git::Ignores;
use cairn_note::{NotePath, limits};
use cairn_rules::{
    Change, Earlier, Gate, Grant, Offer, Surroundings, is_private, links_made, note_path,
};

use crate::filtered::smudged_in;
use crate::link_log::LinkLog;
use crate::snapshot::{Snapshot, version_of};

/// What lies around a change to one snapshot. It caches what it has read, so make a new one for each
/// piece of work.
pub struct GateContext<'a> {
    before: &'a Snapshot,
    /// The old versions of all that changes in the same commit.
    replaced: Vec<Earlier>,
    /// The rules for the folder that was last asked about.
    ignores: RefCell<Option<(BString, Ignores<'a>)>>,
    links: OnceCell<LinkLog>,
}

impl<'a> GateContext<'a> {
    /// Around a change to `before`.
    pub fn new(before: &'a Snapshot) -> Self {
        Self { before, replaced: Vec::new(), ignores: RefCell::default(), links: OnceCell::new() }
    }

    /// For files that change in one commit, given by their old versions. What one of them holds may
    /// move to another.
    pub fn replacing(self, files: impl IntoIterator<Item = Earlier>) -> Self {
        Self { replaced: files.into_iter().collect(), ..self }
    }

    /// The gate for this offer.
    pub fn gate<'g>(&'g self, offer: Offer<'g>) -> Gate<'g> {
        Gate {
            catalog: &self.before.catalog,
            config: &self.before.config,
            offer,
            surroundings: self,
        }
    }

    /// Records who made the links to files that `paths` have gained in `after`.
    pub fn record_links(&self, after: &Catalog, paths: &[NotePath], author: &Grant) -> Result<()> {
        let made = links_made([&self.before.catalog, after], paths, author, self);
        LinkLog::append(&self.before.repo, &made)
    }
}

impl Surroundings for GateContext<'_> {
    fn is_ignored(&self, path: &BStr) -> bool {
        let folder = &path[..path.rfind_byte(b'/').unwrap_or(0)];
        let mut cached = self.ignores.borrow_mut();
        if cached.as_ref().is_none_or(|(known, _)| known != folder) {
            let read = Ignores::beside(&self.before.repo, self.before.tree, path);
            let read =
                read.inspect_err(|error| tracing::warn!(%error, "cannot read git's ignore rules"));
            *cached = read.ok().map(|ignores| (folder.into(), ignores));
        }
        cached.as_mut().is_none_or(|(_, ignores)| ignores.covers(path, false))
    }

    fn link_at(&self, path: &NotePath) -> Option<String> {
        let Snapshot { repo, tree, catalog, .. } = self.before;
        let is_link = |part: &&str| {
            let in_tree = || {
                repo.objects
                    .file(*tree, (*part).into())
                    .is_ok_and(|file| file.is_some_and(|file| !file.is_regular()))
            };
            (catalog.entries_in(part) == 0 && in_tree())
                || repo.dirs.root().is_some_and(|root| root.join(part).is_symlink())
        };
        let text = path.as_str();
        text.match_indices('/')
            .map(|(at, _)| &text[..at])
            .chain([text])
            .find(is_link)
            .map(Into::into)
    }

    fn has_private_file(&self, path: &NotePath) -> bool {
        let Some(file) = self.before.repo.dirs.root().map(|root| root.join(path.as_str())) else {
            return false;
        };
        let is_note =
            |stat: cairn_git::Stat| stat.is_file && stat.size <= limits::NOTE_BYTES as u64;
        path.is_markdown()
            && cairn_git::Stat::of(&file).is_some_and(is_note)
            && std::fs::read(file).is_ok_and(|text| is_private(&text))
    }

    fn filter_on(&self, path: &NotePath) -> Option<&str> {
        self.before.filtered.filter_on(path).map(|filter| filter.name.as_str())
    }

    fn has_filtered_notes(&self) -> bool {
        self.before.filtered.notes().len() > 0
    }

    fn sources_of(&self, change: &Change) -> Vec<Earlier> {
        let Snapshot { repo, catalog, uncommitted, .. } = self.before;
        let version = change
            .new
            .as_ref()
            .and_then(|new| repo.objects.blob_id(&new.published).ok())
            .map(version_of);
        let is_copy = |entry: &&std::sync::Arc<Entry>| {
            Some(entry.version) == version && !uncommitted.contains_key(&entry.path)
        };
        let copy = catalog.entries("", None).find(is_copy);
        let copy =
            copy.map(|entry| Earlier { path: entry.path.as_str().into(), version: entry.version });
        copy.into_iter().chain(self.replaced.iter().cloned()).collect()
    }

    fn stored(&self, file: &Earlier) -> Option<Vec<u8>> {
        // A write is tried on what readers see before anything is committed for its sake.
        let saved =
            || Some(self.before.uncommitted.get(file.path.to_str().ok()?)?.as_ref()?.to_vec());
        self.before.repo.objects.read(self.before.blob(file.version)).ok().or_else(saved)
    }

    fn text(&self, file: &Earlier) -> Option<Vec<u8>> {
        let Snapshot { repo, tree, .. } = self.before;
        let read = |path| smudged_in(repo, *tree, &path, self.before.blob(file.version)).ok();
        note_path(file.path.as_ref()).and_then(read).or_else(|| self.stored(file))
    }

    fn authors_of_link(&self, note: &NotePath, target: &str) -> Vec<Grant> {
        self.links.get_or_init(|| LinkLog::read(&self.before.repo)).authors(note, target)
    }
}
