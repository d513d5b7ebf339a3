//! Links followed forwards and backwards.

use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_note::NotePath;

use crate::name::{Facet, Name};
use crate::posting::Mention;
use crate::resolve::{Resolver, Visible};
use crate::{Catalog, Entry};

impl Catalog {
    /// The other files that the note at `path` links to, sorted.
    pub fn links(&self, path: &NotePath) -> Vec<NotePath> {
        self.links_among(path, &|_| true)
    }

    /// As [`Self::links`], as if only the `visible` files existed.
    pub fn links_among(&self, path: &NotePath, visible: Visible) -> Vec<NotePath> {
        let Some(entry) = self.entries.get(path) else { return Vec::new() };
        let reader = Resolver { visible, ..self.resolver() };
        let count = entry.note().map_or(0, |meta| meta.links.len());
        let targets = (0..count).filter_map(|ordinal| reader.follow((entry, ordinal)));
        in_path_order(targets).map(|target| target.path.clone()).collect()
    }

    /// The other notes that link to the file at `path`, sorted.
    pub fn backlinks(&self, path: &NotePath) -> Vec<NotePath> {
        self.backlinks_among(path, &|_| true)
    }

    /// As [`Self::backlinks`], as if only the `visible` files existed.
    pub fn backlinks_among(&self, path: &NotePath, visible: Visible) -> Vec<NotePath> {
        self.some_backlinks(path, visible, usize::MAX)
    }

    /// As [`Self::backlinks_among`], but it stops after `limit` links, however many there are.
    pub fn some_backlinks(&self, path: &NotePath, visible: Visible, limit: usize) -> Vec<NotePath> {
        let reader = Resolver { visible, ..self.resolver() };
        let sources = self.entries.get(path).into_iter().flat_map(|entry| reader.sources(entry));
        in_path_order(sources.take(limit)).map(|source| source.path.clone()).collect()
    }

    /// The notes that link to `target`, lazily, in no order and once per link.
    pub(crate) fn sources<'a>(&'a self, target: &'a Entry) -> impl Iterator<Item = &'a Arc<Entry>> {
        self.resolver().sources(target)
    }

    /// The file that a link leads to, unless that is the note itself.
    pub(crate) fn follow(&self, mention: Mention<'_>) -> Option<&Arc<Entry>> {
        self.resolver().follow(mention)
    }

    /// The links that could reach `target` by its path, and those that use one of its looser names
    /// for which `is_wanted` holds. Asking first is what spares each of a thousand notes with one
    /// title from visiting every link to that title.
    pub(crate) fn mentions_of<'a>(
        &'a self,
        target: &'a Entry,
        mut is_wanted: impl FnMut(&Name) -> bool,
    ) -> impl Iterator<Item = Mention<'a>> {
        let path = target.path.as_str();
        // Each key comes with the folder whose notes may mean `target` by it; "" is every folder.
        let mut searches = Vec::new();
        if target.is_in_graph() {
            searches.push((Name::new(path).key(Facet::Link), ""));
            let suffixes =
                path.match_indices('/').map(|(at, _)| (&path[at + 1..], Some(&path[..at])));
            let titles =
                target.meta().into_iter().flat_map(|it| it.aliases.iter().chain([&it.title]));
            for (text, folder) in suffixes.chain(titles.map(|title| (title.as_str(), None))) {
                let name = Name::new(text);
                let key = name.key(Facet::Link);
                if self.postings.entries(key).next().is_some() {
                    let folder = if is_wanted(&name) { Some("") } else { folder };
                    searches.extend(folder.map(|folder| (key, folder)));
                }
            }
        }
        searches.sort_unstable();
        searches.dedup_by_key(|(key, _)| *key);
        searches.into_iter().flat_map(|(key, folder)| self.postings.mentions(key, folder))
    }
}

impl<'a> Resolver<'a, '_> {
    fn sources(self, target: &'a Entry) -> impl Iterator<Item = &'a Arc<Entry>> {
        let is_meant = move |name: &Name| {
            let meant = self.loose(name).and_then(|found| found.only());
            meant.is_some_and(|meant| meant.path == target.path)
        };
        (self.catalog.mentions_of(target, is_meant))
            .filter(move |(source, _)| (self.visible)(&source.path))
            .filter(move |mention| self.follow(*mention).is_some_and(|it| it.path == target.path))
            .map(|(source, _)| source)
    }

    fn follow(self, (source, ordinal): Mention<'_>) -> Option<&'a Arc<Entry>> {
        let link = source.meta()?.links.get(ordinal)?;
        let (found, _) = self.link(&source.path, link)?;
        found.only().filter(|target| target.path != source.path)
    }
}

/// Sorts `entries` and drops repeats.
pub(crate) fn in_path_order<'a>(
    entries: impl IntoIterator<Item = &'a Arc<Entry>>,
) -> impl Iterator<Item = &'a Arc<Entry>> {
    entries.into_iter().map(|entry| (&entry.path, entry)).collect::<BTreeMap<_, _>>().into_values()
}
