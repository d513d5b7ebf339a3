//! The public methods. Each passes its question to the part of the graph that can answer it.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use cairn_note::{Fingerprint, NotePath, Target};
use chrono::{DateTime, Utc};

use crate::agenda::List;
use crate::derived::{Changes, Layout, Renderer, attributes};
use crate::entry::{in_path_order, sorted, sorted_paths};
use crate::find::find;
use crate::folder::ancestors;
use crate::graph::Graph;
use crate::keys::{claim_key, code_key};
use crate::layer::{Layer, LayerWriter};
use crate::lineage::distinct;
use crate::name::{Facet, Key};
use crate::problem::Checker;
use crate::resolve::{Resolver, Visible};
use crate::table::Table;
use crate::twin::Node;
use crate::{Conflict, Derive, Entry, Flaw, FlawKind, Resolution, State, Walked};

/// Every file of a notebook, and the relations between them. A clone is a snapshot.
#[derive(Clone, Default)]
pub struct Catalog {
    graph: Graph,
    /// What the graph's tables lie on, oldest first.
    layers: Arc<[Layer]>,
    /// What has happened since [`Self::mark_rendered`].
    changes: Option<Changes>,
}

impl Catalog {
    /// The catalog that was saved as `layers`, oldest first. None of them is read, and nothing is stale.
    pub fn of_layers(layers: Vec<Layer>) -> Self {
        let mut graph = Graph::default();
        for (number, table) in graph.tables().enumerate() {
            *table = Table::of(layers.iter().map(|layer| layer.section(number)));
        }
        Self { graph, layers: layers.into(), changes: None }
    }

    /// What it was saved as, oldest first. The changes since are in memory.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// How many rows those changes would take in a layer.
    pub fn unsaved_size(&self) -> usize {
        self.graph.clone().tables().map(|table| table.unsaved()).sum()
    }

    /// Writes all that lies above its `kept` oldest layers as one layer, for [`Layer::new`].
    pub fn write_layer(
        &self,
        kept: usize,
        rows: &mut dyn Write,
        texts: &mut dyn Write,
    ) -> io::Result<()> {
        let mut graph = self.graph.clone();
        let mut layer = LayerWriter::new(rows, texts);
        for table in graph.tables() {
            layer.table(table.above(kept).filter(|row| kept > 0 || row.value.is_some()))?;
        }
        layer.finish()
    }

    /// Moves onto the layers of `saved`, which has the files of `was`, so that only what differs from
    /// `was` stays in memory. No answer changes.
    pub fn rebase(&mut self, was: &Self, saved: &Self) {
        let (mut was_graph, mut saved_graph) = (was.graph.clone(), saved.graph.clone());
        for ((table, was), saved) in
            self.graph.tables().zip(was_graph.tables()).zip(saved_graph.tables())
        {
            table.rebase(was, saved);
        }
        self.layers = saved.layers.clone();
    }

    /// Adds a file, replacing any at the same path.
    pub fn insert(&mut self, entry: Arc<Entry>) {
        self.replace(&entry.path.clone(), Some(entry));
    }

    /// Forgets a file, if there is one at `path`.
    pub fn remove(&mut self, path: &NotePath) {
        self.replace(path, None);
    }

    /// The file at exactly this path.
    pub fn get(&self, path: &str) -> Option<Arc<Entry>> {
        self.graph.files.entries.get(path)
    }

    /// The files at or below `under` (`""` for all), in path order, starting past `after`.
    pub fn entries<'a>(
        &'a self,
        under: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = Arc<Entry>> + use<'a> {
        self.graph.files.entries.under(under, after)
    }

    /// The notes in any state: newest first, to the millisecond, the undated last, and then by path. They
    /// begin at the place of a note with the date and the path in `start`.
    pub fn newest(
        &self,
        start: Option<(Option<DateTime<Utc>>, &str)>,
    ) -> impl Iterator<Item = Arc<Entry>> + use<'_> {
        self.graph.files.dates.from(start).filter_map(|path| self.get(path))
    }

    /// Every folder that holds a file other than a derived one, in path order. The top is `""`.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.graph.files.folders.tree("")
    }

    /// How many files and subfolders are directly in `folder`, not counting derived files.
    pub fn entries_in(&self, folder: &str) -> usize {
        self.graph.files.folders.tally(folder.trim_end_matches('/')).children
    }

    /// How many notes there are, in any state, not counting siblings.
    pub fn note_count(&self) -> usize {
        self.graph.files.folders.tally("").notes_and_hidden
    }

    /// The paths added, changed or removed since `earlier`, in order. What the two snapshots share
    /// is skipped without being read.
    pub fn changes_since(&self, earlier: &Catalog) -> Vec<NotePath> {
        self.graph.files.entries.differences(&earlier.graph.files.entries)
    }

    /// Puts `new` at `path`, or with `None` forgets the file there. Returns every note whose state
    /// may have changed with it.
    pub fn replace(&mut self, path: &NotePath, new: Option<Arc<Entry>>) -> Vec<NotePath> {
        self.replace_all([(path.clone(), new)])
    }

    /// As [`Self::replace`] for each file in turn. One change can concern every note of a chain or a
    /// set of twins, and this looks at each of those once, however many of the files concern it.
    pub fn replace_all(
        &mut self,
        files: impl IntoIterator<Item = (NotePath, Option<Arc<Entry>>)>,
    ) -> Vec<NotePath> {
        let (mut paths, mut changed) = (Vec::new(), BTreeSet::new());
        for (path, new) in files {
            let old = self.graph.files.get(&path);
            if old == new {
                continue;
            }
            if !old.iter().chain(&new).all(|entry| entry.is_derived()) {
                self.changes.get_or_insert_with(|| Changes::since(&self.graph)).touch(&path);
                let notes = old.iter().chain(&new).filter(|entry| entry.note().is_some());
                changed.extend(notes.map(|entry| Node::of(entry)));
                paths.push(path);
            }
            self.graph.swap(old.as_deref(), new.as_deref());
        }
        let restated = self.graph.update_around(&paths, changed);
        if let Some(changes) = &mut self.changes {
            restated.iter().for_each(|note| changes.touch(note));
        }
        restated
    }

    /// The path of a file or folder that stands in the way of a file at `path`: one that differs
    /// from it, or from a folder it would create, only by case or normalisation, or that is a file
    /// where it needs a folder, or the reverse. Derived files give way, so they do not count.
    pub fn collision(&self, path: &NotePath) -> Option<String> {
        let new_folders =
            ancestors(path.as_str()).take_while(|folder| self.entries_in(folder) == 0);
        self.graph.files.rivals(path, new_folders).next().map(str::to_owned)
    }

    /// The atomic notes with this scope and fingerprint, in path order and in any state.
    pub fn equal_to(&self, scope: &str, fingerprint: Fingerprint) -> Vec<Arc<Entry>> {
        let keys =
            [Facet::Twin, Facet::Finished].map(|facet| Key::new(facet, (scope, fingerprint)));
        let equal = keys.into_iter().flat_map(|key| self.graph.files.posted(key));
        in_path_order(equal).collect()
    }

    /// The files that `reference` names; more than one means that it is ambiguous.
    ///
    /// The first of these to match wins: path, path without `.md`, id, shortid, stem, alias, title.
    /// Case and normalisation are forgiven only if nothing matches exactly. Twins count as one.
    pub fn find(&self, reference: &str) -> Vec<Arc<Entry>> {
        self.find_among(reference, &|_| true)
    }

    /// As [`Self::find`], as if only the `visible` files existed.
    pub fn find_among(&self, reference: &str, visible: Visible) -> Vec<Arc<Entry>> {
        find(&self.graph.files, reference, visible)
    }

    /// Where a link in the note at `from` leads.
    ///
    /// A derived file, a sibling or a hidden file is found only when nothing else is.
    pub fn resolve(&self, from: &NotePath, target: &Target) -> Resolution {
        self.resolve_among(from, target, &|_| true)
    }

    /// As [`Self::resolve`], as if only the `visible` files existed.
    pub fn resolve_among(&self, from: &NotePath, target: &Target, visible: Visible) -> Resolution {
        Resolver::new(&self.graph.files).among(visible).up_to(usize::MAX).resolution(from, target)
    }

    /// The other files that the note at `path` links to, sorted.
    pub fn links(&self, path: &NotePath) -> Vec<NotePath> {
        self.links_among(path, &|_| true)
    }

    /// As [`Self::links`], as if only the `visible` files existed.
    pub fn links_among(&self, path: &NotePath, visible: Visible) -> Vec<NotePath> {
        Resolver::new(&self.graph.files).among(visible).targets(path)
    }

    /// The other notes that link to the file at `path`, sorted.
    pub fn backlinks(&self, path: &NotePath) -> Vec<NotePath> {
        self.backlinks_among(path, &|_| true)
    }

    /// As [`Self::backlinks`], as if only the `visible` files existed.
    pub fn backlinks_among(&self, path: &NotePath, visible: Visible) -> Vec<NotePath> {
        self.some_backlinks(path, visible, usize::MAX)
    }

    /// As [`Self::backlinks_among`], but it stops after `limit` notes, however many there are.
    pub fn some_backlinks(&self, path: &NotePath, visible: Visible, limit: usize) -> Vec<NotePath> {
        let resolver = Resolver::new(&self.graph.files).among(visible);
        let sources =
            self.graph.files.get(path).into_iter().flat_map(|target| resolver.sources(target));
        sources.take(limit).map(|source| source.path.clone()).collect()
    }

    /// Whether any link could lead to an attachment at `path`, if there were one.
    pub fn may_link_to(&self, path: &NotePath) -> bool {
        let attachment = Entry::attachment(path.clone(), crate::Version([0; 32]), 0);
        Resolver::new(&self.graph.files).mentions_of(&attachment, &mut |_| true).next().is_some()
    }

    /// The files whose links or claims use any name of the file at `path`, whether or not they mean it.
    pub fn naming(&self, path: &NotePath) -> Vec<NotePath> {
        let files = &self.graph.files;
        let Some(entry) = files.get(path) else { return Vec::new() };
        let linking =
            Resolver::new(files).mentions_of(&entry, &mut |_| true).map(|(source, _)| source);
        let id = path.id();
        let names = [path.name()].into_iter().chain(id.shortid());
        sorted_paths(linking.chain(names.flat_map(|name| files.posted(claim_key(name)))))
    }

    /// The note that `name` means in the `supersedes`, `superseded_by` or `retracts` of `claimant`.
    pub fn subject(&self, claimant: &NotePath, name: &str) -> Option<NotePath> {
        let files = &self.graph.files;
        Some(Resolver::new(files).subject(&*files.get(claimant)?, name)?.path.clone())
    }

    /// Whether the file at `path` still holds. Files that are not notes are current.
    pub fn state(&self, path: &NotePath) -> State {
        self.graph.files.get(path).map_or(State::Current, |entry| self.state_of(&entry))
    }

    /// As [`Self::state`], for one of its entries.
    pub fn state_of(&self, entry: &Entry) -> State {
        self.graph.lineage.state(entry)
    }

    /// Whether this note is current and unfinished, and an equal one with a lesser path stands for
    /// it.
    pub fn is_shadowed(&self, path: &NotePath) -> bool {
        self.graph.files.is_later_twin(path) && self.state(path) == State::Current
    }

    /// The notes that directly supersede this one or a twin of it, sorted.
    pub fn superseded_by(&self, path: &NotePath) -> Vec<NotePath> {
        let Some(node) = self.graph.files.node(path) else { return Vec::new() };
        sorted(self.graph.lineage.replacements(&node).into_iter().map(|party| party.path))
    }

    /// The notes that this one supersedes or retracts, and those that do so to it, each sorted.
    pub fn around_in_chain(&self, path: &NotePath) -> [Vec<NotePath>; 2] {
        let Some(entry) = self.graph.files.get(path) else { return Default::default() };
        self.graph
            .lineage
            .claims
            .around(&entry)
            .map(|parties| sorted(parties.into_iter().map(|party| party.path)))
    }

    /// The current notes that this one's chain ends in, sorted. None, if nothing supersedes it.
    pub fn successors(&self, path: &NotePath) -> Vec<NotePath> {
        let Graph { files, lineage, .. } = &self.graph;
        let Some(node) = files.node(path) else { return Vec::new() };
        distinct(lineage.ends(files, &node, &mut Walked::default(), |_| false))
    }

    /// The current notes that this one's chain ends in, less those that an earlier call with the
    /// same `walked` gave. Asking so about every note of a chain walks it once.
    pub fn further_successors(&self, path: &NotePath, walked: &mut Walked) -> Vec<NotePath> {
        let Graph { files, lineage, .. } = &self.graph;
        let Some(node) = files.node(path) else { return Vec::new() };
        // A current note is not marked as walked, since it may yet be reached as another's end.
        if lineage.state_of(&node) == State::Current || !walked.0.insert(node.clone()) {
            return Vec::new();
        }
        lineage.ends(files, &node, walked, |_| false).iter().map(|end| end.path.clone()).collect()
    }

    /// The current work-state notes and tasks that are not done, newest first.
    pub fn active_work(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.graph.listed(List::Work, None)
    }

    /// The current decisions, newest first.
    pub fn decisions(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.graph.listed(List::Decisions, None)
    }

    /// The pinned notes, in path order and in any state.
    pub fn pinned(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.graph.files.posted(Key::list(Facet::Pinned))
    }

    /// The notes that apply to a file of the code or cite it, in path order and in any state.
    pub fn covering(&self, file: &str) -> Vec<Arc<Entry>> {
        let places = ancestors(file).chain([file]);
        let near = places.flat_map(|place| self.graph.files.posted(code_key(place)));
        let covers = |entry: &Arc<Entry>| {
            entry
                .meta()
                .and_then(|meta| meta.reach.as_ref())
                .is_some_and(|reach| reach.covers(file))
        };
        in_path_order(near.filter(covers)).collect()
    }

    /// The open conflict tasks in path order, then the pages with markers, then the forks.
    pub fn conflicts(&self) -> Vec<Conflict> {
        self.graph.conflicts().collect()
    }

    /// Whether an open conflict task is about this file, it holds markers, or it ends a fork.
    pub fn is_contested(&self, path: &NotePath) -> bool {
        self.graph.is_contested(path, self.graph.files.get(path).as_deref())
    }

    /// The tasks whose conflicts may be open, depending on which files are there.
    pub fn conflict_tasks(&self) -> impl Iterator<Item = Arc<Entry>> {
        self.graph.files.listed(Facet::ConflictTask)
    }

    /// The files that a task contests, as far as that can depend on the file at `path`.
    pub fn disputed_through(&self, path: &NotePath) -> Vec<NotePath> {
        self.graph.disputes().through(path)
    }

    /// The problems of the file at `path`, as if only the `visible` files existed.
    ///
    /// Those that parsing found read `path:line: message`. Those between files (broken and ambiguous
    /// links, dangling claims, cycles, colliding names) read `path: message` and quote their cause.
    pub fn problems(&self, path: &NotePath, visible: &dyn Fn(&NotePath) -> bool) -> Vec<String> {
        let spell = |Flaw { kind, message }| match kind {
            FlawKind::Unreadable(line) => format!("{path}:{line}: {message}"),
            _ => format!("{path}: {message}"),
        };
        self.flaws(path, visible).into_iter().map(spell).collect()
    }

    /// As [`Self::problems`], for a program to read.
    pub fn flaws(&self, path: &NotePath, visible: &dyn Fn(&NotePath) -> bool) -> Vec<Flaw> {
        Checker::new(&self.graph, visible).flaws(path)
    }

    /// What is wrong with one link in the note at `from`, as if only the `visible` files existed.
    pub fn link_problem(&self, from: &NotePath, link: &Target, visible: Visible) -> Option<String> {
        Checker::new(&self.graph, visible).link_problem(from, link).map(|(_, message)| message)
    }

    /// The text of the derived file at `path`, or `None` if none belongs there.
    pub fn render(&self, path: &NotePath, derive: Derive) -> Option<String> {
        Renderer::new(&self.graph, derive).render(path)
    }

    /// Every path that has a derived file, or would have one under [`Derive::All`].
    pub fn all_derived(&self) -> BTreeSet<NotePath> {
        Layout { files: &self.graph.files, derive: Derive::All }.all()
    }

    /// People's pages that stand where a derived file would, sorted.
    pub fn displaced(&self, derive: Derive) -> Vec<NotePath> {
        Layout { files: &self.graph.files, derive }.displaced()
    }

    /// `existing`, the text of `.gitattributes`, with Cairn's block added or brought up to date, or
    /// removed under [`Derive::None`]. Every other line is kept byte for byte.
    pub fn attributes(&self, existing: &str, derive: Derive) -> String {
        attributes(&self.graph.files, existing, derive)
    }

    /// The derived paths whose bytes, under any [`Derive`], may have changed since they were last
    /// marked as rendered. Where [`Self::render`] gives `None` for one, its derived file must go.
    ///
    /// A path that holds a person's file is never among them, and inserting or removing a derived
    /// file makes nothing stale.
    pub fn stale(&self) -> BTreeSet<NotePath> {
        self.changes.as_ref().map(|changes| changes.stale(&self.graph)).unwrap_or_default()
    }

    /// Makes nothing stale.
    pub fn mark_rendered(&mut self) {
        self.changes = None;
    }

    /// Leaves only what has changed since `earlier` stale. That must be a snapshot of this catalog
    /// from after it was last marked.
    pub fn mark_rendered_as(&mut self, earlier: &Self) {
        if let Some(rendered) = &earlier.changes {
            self.changes = self.changes.take().and_then(|all| all.beyond(rendered, &earlier.graph));
        }
    }
}

/// Nothing is stale afterwards.
impl FromIterator<Arc<Entry>> for Catalog {
    fn from_iter<I: IntoIterator<Item = Arc<Entry>>>(entries: I) -> Self {
        let mut catalog = Self::default();
        catalog.replace_all(entries.into_iter().map(|entry| (entry.path.clone(), Some(entry))));
        catalog.mark_rendered();
        catalog
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Catalog").field("notes", &self.note_count()).finish_non_exhaustive()
    }
}
