//! Which derived files a batch of changes may have altered.
//!
//! A change only records the paths it touched. The consequences are worked out once per batch, by
//! asking the same questions of the graph as it was and as it is.

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_note::NotePath;
use imbl::OrdMap;

use super::layout::{Layout, is_taken};
use super::render::{Renderer, source_text};
use crate::Entry;
use crate::derived_file::{Derive, File};
use crate::files::Files;
use crate::folder::ancestors;
use crate::graph::Graph;
use crate::name::Name;
use crate::resolve::Resolver;
use crate::twin::Node;

#[derive(Clone)]
pub(crate) struct Changes {
    before: Arc<Graph>,
    /// The files that changed, and the notes whose state may have changed with them. Each has the
    /// number of its last change.
    touched: OrdMap<NotePath, u64>,
    count: u64,
}

impl Changes {
    pub(crate) fn since(graph: &Graph) -> Self {
        Self { before: Arc::new(graph.clone()), touched: OrdMap::new(), count: 0 }
    }

    pub(crate) fn touch(&mut self, path: &NotePath) {
        self.count += 1;
        self.touched.insert(path.clone(), self.count);
    }

    /// What is left of these changes after the `earlier` ones that they began with, which led to `graph`.
    pub(crate) fn beyond(self, earlier: &Self, graph: &Graph) -> Option<Self> {
        let later = self.touched.into_iter().filter(|(_, number)| *number > earlier.count);
        (self.count > earlier.count).then(|| Self {
            touched: later.collect(),
            count: self.count,
            ..Self::since(graph)
        })
    }

    /// The derived paths whose bytes may differ between the graph before the changes and `after`.
    pub(crate) fn stale(&self, after: &Graph) -> BTreeSet<NotePath> {
        let Self { before, touched, .. } = self;
        let mut comparison = Comparison { before, after, stale: BTreeSet::new() };
        let mut names_seen = BTreeSet::new();
        for path in touched.keys() {
            comparison.place(path);
            comparison.lines(path);
            comparison.links_from(path);
            comparison.links_to(path, &mut names_seen);
        }
        let folders: BTreeSet<_> =
            touched.keys().flat_map(|path| ancestors(path.as_str())).collect();
        for folder in folders {
            comparison.folder(folder);
        }
        comparison.forks();
        comparison.links_to_backlinks();
        // The overview is bounded, so rendering it is as cheap as deciding whether to.
        comparison.mark(File::Overview, "");

        let paths = comparison.stale.into_iter().filter_map(|(file, folder)| file.path_in(&folder));
        paths
            .filter(|path| !path.is_hidden())
            .filter(|path| after.files.get(path).is_none_or(|entry| entry.is_derived()))
            .collect()
    }
}

struct Comparison<'a> {
    before: &'a Graph,
    after: &'a Graph,
    stale: BTreeSet<(File, String)>,
}

impl Comparison<'_> {
    fn mark(&mut self, file: File, folder: &str) {
        self.stale.insert((file, folder.to_owned()));
    }

    /// An index links to the backlinks only while there are any.
    fn links_to_backlinks(&mut self) {
        for (file, folder) in self.stale.clone() {
            let has_file = |graph: &Graph| {
                Layout { files: &graph.files, derive: Derive::All }.path(file, &folder).is_some()
            };
            if file == File::Backlinks && has_file(self.before) != has_file(self.after) {
                self.mark(File::Index, &folder);
            }
        }
    }

    /// The file at `path` as it was and as it is, where it is part of the graph.
    fn versions(&self, path: &NotePath) -> [Option<Arc<Entry>>; 2] {
        [self.before, self.after]
            .map(|graph| graph.files.get(path).filter(|entry| entry.is_in_graph()))
    }

    /// A person's file can overwrite a derived one and be gone again within the batch, leaving both
    /// graphs alike but the place empty.
    fn place(&mut self, path: &NotePath) {
        let folders = ancestors(path.as_str()).filter_map(|folder| NotePath::new(folder).ok());
        for taken in folders.chain([path.clone()]) {
            if let Some(file) = File::at(&taken) {
                self.mark(file, taken.folder());
            }
        }
    }

    /// The note's own line, and those of the files that are contested because of it.
    fn lines(&mut self, path: &NotePath) {
        let line =
            |graph: &Graph| Renderer::new(graph, Derive::All).index_line(&*graph.files.get(path)?);
        if !self.stale.contains(&(File::Index, path.folder().into()))
            && line(self.before) != line(self.after)
        {
            self.mark(File::Index, path.folder());
        }
        let disputes = [self.before.disputes(), self.after.disputes()];
        for file in disputes.iter().flat_map(|disputes| disputes.through(path)) {
            self.mark(File::Index, file.folder());
        }
    }

    fn links_from(&mut self, path: &NotePath) {
        let [old, new] = [self.before, self.after].map(|graph| {
            let shown = graph.files.get(path).and_then(|entry| source_text(graph, &entry, ""));
            (shown, BTreeSet::from_iter(Resolver::new(&graph.files).targets(path)))
        });
        let targets = if old.0 == new.0 { &old.1 ^ &new.1 } else { &old.1 | &new.1 };
        for target in targets {
            self.mark(File::Backlinks, target.folder());
        }
    }

    /// Other notes' links that the file gained, lost, or now makes lead elsewhere.
    fn links_to(&mut self, path: &NotePath, names_seen: &mut BTreeSet<Name>) {
        let versions = self.versions(path);
        if let [Some(old), Some(new)] = &versions {
            let aliases = |entry: &Entry| entry.meta().map(|meta| meta.aliases.clone());
            if old.title() != new.title() {
                self.mark(File::Backlinks, path.folder());
            } else if aliases(old) == aliases(new) && Node::of(old) == Node::of(new) {
                return;
            }
        }
        let (before, after) = (self.before, self.after);
        let meaning = |graph: &Graph, name: &Name| {
            let found = Resolver::new(&graph.files).loose(name)?;
            Some((found.tier, found.only().map(|entry| entry.path.clone())))
        };
        for entry in versions.into_iter().flatten() {
            let mut has_moved = |name: &Name| {
                names_seen.insert(name.clone()) && meaning(before, name) != meaning(after, name)
            };
            // A link that only the old graph has is in a touched note, and is dealt with there.
            for (source, link) in Resolver::new(&after.files).mentions_of(&entry, &mut has_moved) {
                let [old, new] = [before, after].map(|graph| {
                    Resolver::new(&graph.files)
                        .follow(&source, link)
                        .map(|target| target.path.clone())
                });
                if old != new {
                    for target in old.into_iter().chain(new) {
                        self.mark(File::Backlinks, target.folder());
                    }
                }
            }
        }
    }

    /// Whether the folder gets derived files at all, which its parent's index also shows.
    fn folder(&mut self, folder: &str) {
        let (before, after) = (&self.before.files, &self.after.files);
        let differs = |fact: &dyn Fn(&Files) -> bool| fact(before) != fact(after);
        let mut has_changed = differs(&|files| files.folders.tally(folder).notes > 0)
            || differs(&|files| is_taken(files, File::Index, folder));
        if differs(&|files| files.folders.tally(folder).of_its_kind > 0) {
            has_changed = true;
            for below in before.folders.tree(folder).chain(after.folders.tree(folder)) {
                self.mark(File::Backlinks, below);
                self.mark(File::Index, below);
            }
        }
        if has_changed {
            self.mark(File::Index, folder);
            self.mark(File::Index, ancestors(folder).next().unwrap_or(""));
        }
    }

    /// A fork's other ends can be far from the change that opened or healed it.
    fn forks(&mut self) {
        if self.before.shares_forks_with(self.after) {
            return;
        }
        let [old, new] = [self.before, self.after]
            .map(|graph| BTreeSet::from_iter(graph.forks().by_side.keys()));
        for side in old.symmetric_difference(&new) {
            self.mark(File::Index, side.folder());
        }
    }
}
