//! The entries by path. Each is decoded when it is asked for, so none needs to stay in memory.

use std::sync::Arc;

use cairn_note::NotePath;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::folder::{past, prefix};
use crate::name::{Facet, Key};
use crate::table::{Table, Value, encode};
use crate::{Content, Entry, Version};

/// A larger entry is kept once it is decoded, or a page of n links would be decoded for each of them.
const LARGE_BYTES: usize = 1024;

/// Of large entries, as they are encoded.
const KEPT_BYTES: u64 = 16 << 20;

/// An entry's digest if it is large, and all of it but its path.
type Stored = (Option<Key>, Version, u64, Content);

#[derive(Clone)]
pub(crate) struct Entries {
    pub(crate) table: Table,
    /// By digest, so that it holds for every snapshot.
    large: Arc<Cache<Key, (Arc<Entry>, usize), EncodedSize>>,
}

#[derive(Clone)]
struct EncodedSize;

impl Weighter<Key, (Arc<Entry>, usize)> for EncodedSize {
    fn weight(&self, _: &Key, (_, bytes): &(Arc<Entry>, usize)) -> u64 {
        *bytes as u64
    }
}

impl Default for Entries {
    fn default() -> Self {
        // A cache that expects one item has one shard, in which the largest entry finds room.
        Self {
            table: Table::default(),
            large: Cache::with_weighter(1, KEPT_BYTES, EncodedSize).into(),
        }
    }
}

impl Entries {
    pub(crate) fn insert(&mut self, Entry { path, version, size, content }: &Entry) {
        let encoded = encode(&(version, size, content));
        let digest = (encoded.len() > LARGE_BYTES).then(|| Key::new(Facet::Entry, (path, encoded)));
        self.table.insert(Key::NONE, path, &(digest, version, size, content));
    }

    pub(crate) fn remove(&mut self, path: &NotePath) {
        self.table.remove(Key::NONE, path.as_str());
    }

    pub(crate) fn get(&self, path: &str) -> Option<Arc<Entry>> {
        Some(self.decode((path, self.table.get(Key::NONE, path)?)))
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.table.contains(Key::NONE, path)
    }

    /// The files at or below `under` (`""` for all), in path order, starting past `after`. Those that
    /// are skipped with `nth` or `step_by` are not decoded.
    pub(crate) fn under<'a>(
        &'a self,
        under: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = Arc<Entry>> + use<'a> {
        let (under, start) = (under.trim_end_matches('/'), after.map_or(String::new(), following));
        let itself = if start.as_str() <= under { self.get(under) } else { None };
        let prefix = prefix(under);
        let below = self.table.rows(Key::NONE, start.as_str().max(&prefix));
        let rows = below.take_while(move |(path, _)| path.starts_with(&prefix));
        itself.into_iter().chain(Decoded { entries: self, rows })
    }

    /// The files directly in `folder`, in path order, without visiting those of its subfolders.
    pub(crate) fn in_folder(&self, folder: &str) -> impl Iterator<Item = Arc<Entry>> + use<'_> {
        let prefix = prefix(folder);
        let mut rest = self.table.rows(Key::NONE, &prefix);
        std::iter::from_fn(move || {
            loop {
                let (path, value) = rest.next()?;
                let Some((subfolder, _)) = path.strip_prefix(&prefix)?.split_once('/') else {
                    return Some(self.decode((path, value)));
                };
                rest = self.table.rows(Key::NONE, &past(&format!("{prefix}{subfolder}")));
            }
        })
    }

    /// The paths at which the two differ, in order.
    pub(crate) fn differences(&self, other: &Self) -> Vec<NotePath> {
        self.table.differences(&other.table).into_iter().map(|(_, path)| path_of(path)).collect()
    }

    fn decode(&self, (path, value): (&str, Value)) -> Arc<Entry> {
        let decode = || {
            let (_, version, size, content): Stored = value.read();
            Arc::new(Entry { path: path_of(path), version, size, content })
        };
        let Some(digest) = value.read::<Option<Key>>() else { return decode() };
        if let Some((entry, _)) = self.large.get(&digest) {
            return entry;
        }
        let entry = decode();
        self.large.insert(digest, (entry.clone(), value.0.len()));
        entry
    }
}

struct Decoded<'a, I> {
    entries: &'a Entries,
    rows: I,
}

impl<'a, I: Iterator<Item = (&'a str, Value<'a>)>> Iterator for Decoded<'a, I> {
    type Item = Arc<Entry>;

    fn next(&mut self) -> Option<Arc<Entry>> {
        self.rows.next().map(|row| self.entries.decode(row))
    }

    fn nth(&mut self, n: usize) -> Option<Arc<Entry>> {
        self.rows.nth(n).map(|row| self.entries.decode(row))
    }
}

fn path_of(name: &str) -> NotePath {
    NotePath::new(name).expect("the catalog holds only notes' paths")
}

/// The least text that sorts after `path`.
fn following(path: &str) -> String {
    format!("{path}\0")
}
