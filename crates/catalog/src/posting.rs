//! The one index: from keys to the files posted under them, in path order.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use cairn_note::NotePath;
use imbl::OrdSet;

use crate::keys::{mentioned_keys, own_keys};
use crate::name::Key;
use crate::twin::without_twins;
use crate::{Entry, Version};

#[derive(Clone)]
struct Posting {
    key: Key,
    /// `None` only as the start of a range.
    entry: Option<Arc<Entry>>,
    /// Which of the note's links or claims this is, so that following one back does not mean
    /// trying them all.
    ordinal: u32,
}

impl Posting {
    fn rank(&self) -> (Option<&NotePath>, u32) {
        (self.entry.as_ref().map(|entry| &entry.path), self.ordinal)
    }
}

impl Ord for Posting {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key).then_with(|| self.rank().cmp(&other.rank()))
    }
}

impl PartialOrd for Posting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Posting {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Posting {}

/// A note, and the position of one of its links or claims.
pub(crate) type Mention<'a> = (&'a Arc<Entry>, usize);

/// The first two files under one key that are not twins.
pub(crate) type FirstTwo = Arc<[Arc<Entry>]>;

/// Up to this many files under one key are quicker to go through than to remember.
const FEW: usize = 16;

/// A sorted array from the bulk build, and the changes since. The array takes half the memory of a
/// persistent tree and far less time to make, which every one-shot command pays for.
#[derive(Clone, Default)]
pub(crate) struct Postings {
    built: Arc<Vec<Posting>>,
    /// The paths whose postings in `built` no longer hold.
    retired: OrdSet<NotePath>,
    added: OrdSet<Posting>,
    /// The answers of [`Self::without_twins`] for keys with many files, until the next change.
    first_twos: Arc<Mutex<BTreeMap<Key, FirstTwo>>>,
}

impl Postings {
    /// Indexes `entries`, which must come in path order.
    pub(crate) fn of<'a>(entries: impl Iterator<Item = &'a Arc<Entry>>) -> Self {
        let mut built: Vec<_> = entries.flat_map(postings).collect();
        // A stable sort keeps each key's postings in order without reading a path.
        built.sort_by_key(|posting| posting.key);
        built.dedup();
        built.shrink_to_fit();
        Self { built: Arc::new(built), ..Self::default() }
    }

    pub(crate) fn add(&mut self, entry: &Arc<Entry>) {
        self.first_twos = Arc::default();
        self.added.extend(postings(entry));
    }

    pub(crate) fn remove(&mut self, entry: &Arc<Entry>) {
        self.first_twos = Arc::default();
        if postings(entry).filter_map(|posting| self.added.remove(&posting)).count() == 0 {
            self.retired.insert(entry.path.clone());
        }
    }

    pub(crate) fn entries(&self, key: Key) -> impl Iterator<Item = &Arc<Entry>> {
        self.mentions(key, "").map(|(entry, _)| entry)
    }

    /// `None` if there are so few files under `key` that the caller may as well go through them.
    pub(crate) fn without_twins(&self, key: Key) -> Option<FirstTwo> {
        self.entries(key).nth(FEW)?;
        let mut first_twos = self.first_twos.lock().unwrap_or_else(PoisonError::into_inner);
        let find = || without_twins(self.entries(key), 2).into_iter().cloned().collect();
        Some(first_twos.entry(key).or_insert_with(find).clone())
    }

    /// The postings under `key` of the files whose path starts with the text of `folder`.
    pub(crate) fn mentions<'a>(
        &'a self,
        key: Key,
        folder: &'a str,
    ) -> impl Iterator<Item = Mention<'a>> {
        let start = (!folder.is_empty()).then(|| NotePath::new(folder).ok()).flatten();
        let entry = start.map(|path| Arc::new(Entry::attachment(path, Version([0; 32]), 0)));
        let start = Posting { key, entry, ordinal: 0 };
        let has_key = move |posting: &&Posting| posting.key == key;
        let built = self.built[self.built.partition_point(|posting| *posting < start)..]
            .iter()
            .take_while(has_key)
            .filter(|posting| posting.rank().0.is_some_and(|path| !self.retired.contains(path)));
        merge(built, self.added.range(start..).take_while(has_key))
            .filter_map(|posting| Some((posting.entry.as_ref()?, posting.ordinal as usize)))
            .take_while(move |(entry, _)| entry.path.as_str().starts_with(folder))
    }
}

fn merge<T: Ord>(
    one: impl Iterator<Item = T>,
    other: impl Iterator<Item = T>,
) -> impl Iterator<Item = T> {
    let (mut one, mut other) = (one.peekable(), other.peekable());
    std::iter::from_fn(move || {
        one.next_if(|next| other.peek().is_none_or(|rival| next < rival)).or_else(|| other.next())
    })
}

fn postings(entry: &Arc<Entry>) -> impl Iterator<Item = Posting> {
    let keys = own_keys(entry).into_iter().map(|key| (key, 0)).chain(mentioned_keys(entry));
    keys.map(|(key, ordinal)| Posting { key, entry: Some(Arc::clone(entry)), ordinal })
}
