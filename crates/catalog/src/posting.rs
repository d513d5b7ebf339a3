//! The one index: from keys to the files posted under them, in path order.

use std::collections::BTreeMap;

use crate::Entry;
use crate::keys::{mentioned_keys, own_keys};
use crate::name::Key;
use crate::table::Table;

/// A row's value says which of the file's links have the key, so that following one back does not
/// mean trying them all.
#[derive(Clone, Default)]
pub(crate) struct Postings(pub(crate) Table);

impl Postings {
    /// Writes only the rows that differ, so a new version of a long page costs little.
    pub(crate) fn replace(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        let Some(Entry { path, .. }) = old.or(new) else { return };
        let [old, new] = [old, new].map(|entry| entry.map(postings).unwrap_or_default());
        for key in old.keys().filter(|key| !new.contains_key(key)) {
            self.0.remove(*key, path.as_str());
        }
        for (key, links) in new.iter().filter(|(key, links)| old.get(key) != Some(links)) {
            self.0.insert(*key, path, links);
        }
    }

    pub(crate) fn paths(&self, key: Key) -> impl Iterator<Item = &str> {
        self.0.names(key, "")
    }

    /// The links with `key` in the files whose path starts with the text of `folder`: each file, and
    /// their positions in it.
    pub(crate) fn links(
        &self,
        key: Key,
        folder: &str,
    ) -> impl Iterator<Item = (&str, Vec<usize>)> + use<'_> {
        self.0.starting_with(key, folder.into()).map(|(path, links)| (path, links.read()))
    }
}

fn postings(entry: &Entry) -> BTreeMap<Key, Vec<usize>> {
    let mut postings =
        BTreeMap::from_iter(own_keys(entry).into_iter().map(|key| (key, Vec::new())));
    for (key, link) in mentioned_keys(entry) {
        postings.entry(key).or_default().extend(link);
    }
    postings
}
