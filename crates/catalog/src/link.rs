//! Links followed forwards and backwards.

use std::sync::Arc;

use cairn_note::NotePath;

use crate::entry::{Entry, sorted_paths};
use crate::name::{Facet, Name};
use crate::posting::Mention;
use crate::resolve::Resolver;

impl<'a> Resolver<'a, '_> {
    /// The other files that the note at `path` links to, sorted.
    pub(crate) fn targets(self, path: &NotePath) -> Vec<NotePath> {
        let Some(entry) = self.files.get(path) else { return Vec::new() };
        let count = entry.note().map_or(0, |meta| meta.links.len());
        sorted_paths((0..count).filter_map(|ordinal| self.follow((entry, ordinal))))
    }

    /// The notes that link to `target`, lazily, in no order and once per link.
    pub(crate) fn sources(self, target: &'a Entry) -> impl Iterator<Item = &'a Arc<Entry>> {
        let is_meant = move |name: &Name| {
            let meant = self.loose(name).and_then(|found| found.only());
            meant.is_some_and(|meant| meant.path == target.path)
        };
        (self.mentions_of(target, is_meant))
            .filter(move |(source, _)| self.sees(source))
            .filter(move |mention| {
                self.follow(*mention).is_some_and(|found| found.path == target.path)
            })
            .map(|(source, _)| source)
    }

    /// The file that a link leads to, unless that is the note itself.
    pub(crate) fn follow(self, (source, ordinal): Mention<'_>) -> Option<&'a Arc<Entry>> {
        let link = source.meta()?.links.get(ordinal)?;
        let (found, _) = self.link(&source.path, link)?;
        found.only().filter(|target| target.path != source.path)
    }

    /// The links that could reach `target` by its path, and those that use one of its looser names
    /// for which `is_wanted` holds. Asking first is what spares each of a thousand notes with one
    /// title from visiting every link to that title.
    pub(crate) fn mentions_of(
        self,
        target: &'a Entry,
        mut is_wanted: impl FnMut(&Name) -> bool,
    ) -> impl Iterator<Item = Mention<'a>> {
        let postings = &self.files.postings;
        let path = target.path.as_str();
        // Each key comes with the folder whose notes may mean `target` by it; "" is every folder.
        let mut searches = Vec::new();
        if target.is_in_graph() {
            searches.push((Name::new(path).key(Facet::Link), ""));
            let suffixes =
                path.match_indices('/').map(|(at, _)| (&path[at + 1..], Some(&path[..at])));
            let titles =
                target.meta().into_iter().flat_map(|meta| meta.aliases.iter().chain([&meta.title]));
            for (text, folder) in suffixes.chain(titles.map(|title| (title.as_str(), None))) {
                let name = Name::new(text);
                let key = name.key(Facet::Link);
                if postings.entries(key).next().is_some() {
                    let folder = if is_wanted(&name) { Some("") } else { folder };
                    searches.extend(folder.map(|folder| (key, folder)));
                }
            }
        }
        searches.sort_unstable();
        searches.dedup_by_key(|(key, _)| *key);
        searches.into_iter().flat_map(move |(key, folder)| postings.mentions(key, folder))
    }
}
