//! The faults that show only beside the files as they were.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::ByteSlice;
use cairn_api::Operations;
use cairn_catalog::{Content, Entry};
use cairn_error::Result;
use cairn_host::{Host, Options};
use cairn_note::edit::{Retarget, retarget};
use cairn_note::{Note, NotePath, Target, as_argument};
use cairn_rules::note_path;
use cairn_store::{Snapshot, Transaction, oversize, refs};

use crate::check::file;
use crate::check::finding::{Finding, Rule};

/// The files, and what they are held against.
pub(super) struct Subject {
    pub(super) now: Transaction,
    /// The base or, if none was asked for, the last commit.
    pub(super) before: Snapshot,
    /// The files that differ between the two.
    pub(super) changed: BTreeSet<NotePath>,
}

impl Subject {
    /// The same file before, though an atomic note may have been moved.
    pub(super) fn earlier(&self, entry: &Entry) -> Option<Arc<Entry>> {
        let (catalog, id) = (&self.before.catalog, entry.path.id());
        let moved = || id.shortid().and_then(|_| catalog.find(id.as_str()).into_iter().next());
        catalog.get(entry.path.as_str()).or_else(moved)
    }

    pub(super) fn paths_past_the_limits(&self, only_new: bool) -> impl Iterator<Item = Finding> {
        let paths = self.now.now.out_of_reach.iter();
        let paths =
            paths.filter(move |path| !(only_new && self.before.out_of_reach.contains(*path)));
        paths.filter_map(|path| {
            let error = oversize::of_path(path.as_ref())?;
            let message = format!("{error}, so it is not read; {}", error.next());
            Some(Finding::of_file(path, Rule::Misnamed, message))
        })
    }

    /// A dotfile is no note, but is where credentials are most often kept.
    pub(super) fn secrets_outside_the_catalog(&self) -> Result<Vec<Finding>> {
        let (now, mut found) = (&self.now.now, Vec::new());
        let objects = &now.repo.objects;
        for change in objects.diff(self.before.tree, now.tree)? {
            let new = change.new.filter(|file| file.is_regular());
            if let Some(new) = new.filter(|_| note_path(change.path.as_ref()).is_none()) {
                let path = change.path.to_string();
                let old = change.old.and_then(|old| objects.read(old.id).ok()).unwrap_or_default();
                let known = cairn_rules::secret::in_file(&path, &old);
                let mut secrets = now.config.secrets.in_file(&path, &objects.read(new.id)?);
                secrets.retain(|new| known.iter().all(|old| old.fingerprint != new.fingerprint));
                found.extend(secrets.iter().map(|secret| file::secret(&path, secret)));
            }
        }
        Ok(found)
    }

    /// A pull request leaves the derived files as its base has them, stale or not. Only the shared
    /// branch must have them exact, and only if Cairn can push to it.
    pub(super) fn wrong_derived(&self, is_whole: bool, options: &Options) -> Result<Vec<Finding>> {
        let now = &self.now.now;
        let Some(derive) = now.config.derived else { return Ok(Vec::new()) };

        let is_shared =
            now.config.branch.is_some() && now.repo.dirs.current_branch() == now.config.branch;
        if is_whole && is_shared && !now.config.review.protected {
            let message = "it is out of date; run `cairn index`";
            let finding = |path| Finding::of_file(path, Rule::Derived, message);
            return Ok(self.stale_files(options)?.into_iter().map(finding).collect());
        }

        let mut found = Vec::new();
        for path in &self.changed {
            let entries = [&self.before, now].map(|side| side.catalog.get(path.as_str()));
            let is_derived =
                entries.iter().flatten().any(|entry| entry.content == Content::Derived);
            // A checkout on Windows may have other line ends.
            let text_in = |snapshot: &Snapshot| -> Result<_> {
                let bytes = snapshot.catalog.get(path.as_str()).map(|entry| snapshot.bytes(&entry));
                Ok(bytes.transpose()?.map(|bytes| bytes.replace("\r\n", "\n")))
            };
            // A person's page may take a derived file's place.
            if !is_derived
                || entries[1].as_ref().is_some_and(|entry| entry.content != Content::Derived)
            {
                continue;
            }
            let text = text_in(now)?;
            if text != text_in(&self.before)?
                && text != self.now.unfiltered().render(path, derive).map(Into::into)
            {
                let message = "this derived file is neither as it was nor what a rebuild gives; \
                    undo the change, and Cairn updates it after the merge";
                found.push(Finding::of_file(path, Rule::Derived, message));
            }
        }
        Ok(found)
    }

    fn stale_files(&self, options: &Options) -> Result<Vec<String>> {
        let now = &self.now.now;
        let stale = self.now.outdated(now, now.catalog.all_derived())?;
        if stale.is_empty() || now.repo.refs.get(refs::HEAD)?.is_none() {
            return Ok(stale.iter().map(|(path, _)| path.to_string()).collect());
        }
        // They follow a write or a save by a moment, which only the writer can tell from a fault.
        let notebook = Host::open(now.repo.dirs.location(), options.clone())?;
        let report = notebook.handle(notebook.owner()).check_index();
        notebook.close()?;
        Ok(report?.stale)
    }

    /// Facts that say something else than they did.
    pub(super) fn rewritten_facts(&self) -> Result<Vec<Finding>> {
        let (now, mut found) = (&self.now.now, Vec::new());
        // A move carries the links along, in facts too.
        let has_moves = self.changed.iter().any(|path| now.catalog.get(path.as_str()).is_none());
        for new in self.changed.iter().filter_map(|path| now.catalog.get(path.as_str())) {
            // Settling a conflict means choosing a text.
            let old = self.earlier(&new).filter(|old| {
                old.meta().is_some_and(|meta| meta.kind.is_fact())
                    && !self.before.catalog.is_contested(&old.path)
            });
            let Some(old) = old else { continue };
            let (old, note) = (self.before.note(&old)?, now.note(&new)?);
            if !only_adds(&old, &note, has_moves) {
                let message = format!(
                    "this {} was rewritten, and facts are not; undo that, and use `cairn supersede \
                     {} \"New title\" --body \"…\" --propose`",
                    old.meta.kind,
                    as_argument(&new.path),
                );
                found.push(Finding::of_file(&new.path, Rule::RewrittenFact, message));
            }
        }
        Ok(found)
    }
}

/// Whether `new` has the kind, the title and, in order, every line of `old`.
fn only_adds(old: &Note, new: &Note, links_may_differ: bool) -> bool {
    let anywhere = |target: &Target| {
        links_may_differ.then(|| match target {
            Target::Relative(_) => Retarget::Destination("x".into()),
            Target::Wiki { .. } => Retarget::Name("x".into()),
        })
    };
    let [before, after] = [old, new].map(|note| retarget(&note.body, anywhere));
    let mut after = after.lines().map(str::trim_end);
    let mut before = before.lines().map(str::trim_end).filter(|line| !line.is_empty());
    (old.meta.kind, &old.meta.title) == (new.meta.kind, &new.meta.title)
        && before.all(|line| after.any(|other| other == line))
}
