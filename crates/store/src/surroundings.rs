//! The gate of [`cairn_rules`], set up on a snapshot: the answers to what it asks of git and the disk.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io::Write;

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::{Catalog, Entry};
use cairn_error::{Error, Result};
use cairn_git::Ignores;
use cairn_note::NotePath;
use cairn_rules::{
    Change, Earlier, FileLink, Gate, Grant, Offer, Surroundings, is_private, links_made, note_path,
};

use crate::code::read_note;
use crate::filtered::smudged_in;
use crate::settings::Settings;
use crate::snapshot::{Snapshot, version_of};

/// The record of who made each link to a file on this machine, which decides whether the link
/// publishes that file. It is one line of JSON for each, and is read only to judge an attachment.
const LINK_LOG: &str = "state/links.jsonl";

/// What lies around a change to one snapshot. It caches what it has read, so make a new one for each
/// piece of work.
pub struct GateContext<'a> {
    before: &'a Snapshot,
    /// The old versions of all that changes in the same commit.
    replaced: Vec<Earlier>,
    /// The rules for the folder that was last asked about.
    ignores: RefCell<Option<(BString, Ignores<'a>)>>,
    links: OnceCell<HashMap<(NotePath, String), Vec<Grant>>>,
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
        if made.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for link in &made {
            // The line end comes first, so that a torn line spoils no other.
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, link).map_err(Error::internal)?;
        }
        let file = self.before.repo.dirs.private_dir().join(LINK_LOG);
        let log = std::fs::File::options().create(true).append(true).open(&file);
        log.and_then(|mut log| log.write_all(&lines)).map_err(Error::at(&file))
    }
}

impl Surroundings for GateContext<'_> {
    fn is_ignored(&self, path: &BStr) -> bool {
        let folder = cairn_git::folder_of(path);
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
            let in_tree = || repo.objects.file(*tree, (*part).into()).ok().flatten();
            (catalog.entries_in(part) == 0 && in_tree().is_some_and(|file| !file.is_regular()))
                || repo.dirs.root().is_some_and(|root| root.join(part).is_symlink())
        };
        let text = path.as_str();
        let folders = text.match_indices('/').map(|(at, _)| &text[..at]);
        folders.chain([text]).find(is_link).map(Into::into)
    }

    fn has_private_file(&self, path: &NotePath) -> bool {
        let Some(root) = self.before.repo.dirs.root() else { return false };
        path.is_markdown()
            && read_note(&root.join(path.as_str())).is_some_and(|text| is_private(&text))
    }

    fn publishes_canvases(&self) -> bool {
        Settings(&self.before.repo).publishes_canvases()
    }

    fn filter_on(&self, path: &NotePath) -> Option<&str> {
        self.before.filtered.filter_on(path).map(|filter| filter.name.as_str())
    }

    fn has_filtered_notes(&self) -> bool {
        self.before.filtered.notes().len() > 0
    }

    fn sources_of(&self, change: &Change) -> Vec<Earlier> {
        let Snapshot { repo, catalog, uncommitted, .. } = self.before;
        let blob = change.new.as_ref().and_then(|new| repo.objects.blob_id(&new.published).ok());
        let version = blob.map(version_of);
        let is_copy = |entry: &std::sync::Arc<Entry>| {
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
        let links = self.links.get_or_init(|| {
            let mut authors = HashMap::<_, Vec<_>>::new();
            let file = self.before.repo.dirs.private_dir().join(LINK_LOG);
            let text = std::fs::read(file).unwrap_or_default();
            // A link whose line is lost or torn takes no new file from this disk.
            let lines = text.split(|byte| *byte == b'\n');
            for FileLink { note, target, author } in lines.flat_map(serde_json::from_slice) {
                authors.entry((note, target)).or_default().push(author);
            }
            authors
        });
        links.get(&(note.clone(), target.into())).cloned().unwrap_or_default()
    }
}
