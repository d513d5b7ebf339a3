//! The one collection that the catalog is made of: a map from a key and a name to a value, sorted by
//! both. It is some saved layers, under the changes since, which are a persistent map in memory.

use std::cmp::Ordering;
use std::sync::Arc;

use equivalent::{Comparable, Equivalent};
use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use itertools::{Either, EitherOrBoth, Itertools};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::layer::{Row, Section};
use crate::name::Key;

/// A clone is a snapshot. A table whose rows need only a name keeps them under [`Key::NONE`].
#[derive(Clone, Default)]
pub(crate) struct Table {
    /// Oldest first.
    saved: Arc<[Section]>,
    /// `None` hides a saved row.
    changes: OrdMap<Place, Option<Arc<[u8]>>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place(Key, Arc<str>);

/// A [`Place`] to look for, which costs no allocation.
struct Wanted<'a>(Key, &'a [u8]);

impl Equivalent<Place> for Wanted<'_> {
    fn equivalent(&self, place: &Place) -> bool {
        self.compare(place).is_eq()
    }
}

impl Comparable<Place> for Wanted<'_> {
    fn compare(&self, place: &Place) -> Ordering {
        (self.0, self.1).cmp(&(place.0, place.1.as_bytes()))
    }
}

/// A row's value, not yet decoded.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a>(pub(crate) &'a [u8]);

impl Value<'_> {
    /// Also the start of a value, such as the first field of a tuple.
    pub(crate) fn read<V: DeserializeOwned>(self) -> V {
        postcard::from_bytes(self.0).expect("a table holds only what was put into it")
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("the catalog's values are plain data")
}

impl Table {
    pub(crate) fn of(saved: impl Iterator<Item = Section>) -> Self {
        Self { saved: saved.collect(), changes: OrdMap::new() }
    }

    pub(crate) fn get(&self, key: Key, name: &str) -> Option<Value<'_>> {
        self.bytes(key, name.as_bytes()).map(Value)
    }

    pub(crate) fn contains(&self, key: Key, name: &str) -> bool {
        self.get(key, name).is_some()
    }

    pub(crate) fn insert(&mut self, key: Key, name: impl Into<Arc<str>>, value: &impl Serialize) {
        self.changes.insert(Place(key, name.into()), Some(encode(value).into()));
    }

    pub(crate) fn remove(&mut self, key: Key, name: &str) {
        let wanted = Wanted(key, name.as_bytes());
        if self.saved_bytes(key, name.as_bytes()).is_some() {
            self.changes.insert(Place(key, name.into()), None);
        } else if self.changes.contains_key(&wanted) {
            // Even a removal of nothing would copy the nodes that a snapshot shares.
            self.changes.remove(&wanted);
        }
    }

    /// Adds or removes a row that has no value.
    pub(crate) fn set(&mut self, key: Key, name: &str, is_there: bool) {
        match (self.contains(key, name), is_there) {
            (false, true) => self.insert(key, name, &()),
            (true, false) => self.remove(key, name),
            _ => {}
        }
    }

    /// The rows with `key` whose names are not less than `start`, by name.
    pub(crate) fn rows<'a>(
        &'a self,
        key: Key,
        start: &str,
    ) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
        let changed = self.changes.range(Wanted(key, start.as_bytes())..).map(row_of);
        let changed = changed.take_while(move |row| row.key == key);
        let mut saved = self.saved.iter().map(|section| section.rows(key, start.as_bytes()));
        newest(&mut saved, changed).filter_map(|row| Some((text(row.name), Value(row.value?))))
    }

    /// The names of [`Self::rows`].
    pub(crate) fn names<'a>(
        &'a self,
        key: Key,
        start: &str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        self.rows(key, start).map(|(name, _)| name)
    }

    /// The rows with `key` whose names start with `prefix`.
    pub(crate) fn starting_with<'a>(
        &'a self,
        key: Key,
        prefix: String,
    ) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
        self.rows(key, &prefix).take_while(move |(name, _)| name.starts_with(&prefix))
    }

    /// The value of every row.
    pub(crate) fn values(&self) -> impl Iterator<Item = Value<'_>> {
        self.above(0).filter_map(|row| row.value.map(Value))
    }

    /// Every row of the layers above the `kept` oldest, and of the changes.
    pub(crate) fn above(&self, kept: usize) -> impl Iterator<Item = Row<'_>> {
        newest(&mut self.saved[kept..].iter().map(Section::all), self.changes.iter().map(row_of))
    }

    /// How many rows have changed since the last save.
    pub(crate) fn unsaved(&self) -> usize {
        self.changes.len()
    }

    /// The rows that the two disagree on, in order. What they share is skipped without being read.
    pub(crate) fn differences<'a>(&'a self, other: &'a Self) -> Vec<(Key, &'a str)> {
        let pairs = self.saved.iter().zip(other.saved.iter());
        let shared = pairs.take_while(|(own, others)| own.is(others)).count();
        let pairs = if shared == self.saved.len().max(other.saved.len()) {
            Either::Left(self.changes.diff(&other.changes).map(|difference| match difference {
                DiffItem::Remove(place, old) => EitherOrBoth::Left(row_of((place, old))),
                DiffItem::Add(place, new) => EitherOrBoth::Right(row_of((place, new))),
                DiffItem::Update { old, new } => EitherOrBoth::Both(row_of(old), row_of(new)),
            }))
        } else {
            Either::Right(self.above(shared).merge_join_by(other.above(shared), order))
        };
        let differing = pairs.filter_map(|pair| match pair {
            EitherOrBoth::Both(own, others) => (own.value != others.value).then_some(own),
            EitherOrBoth::Left(row) => (row.value != other.bytes(row.key, row.name)).then_some(row),
            EitherOrBoth::Right(row) => (row.value != self.bytes(row.key, row.name)).then_some(row),
        });
        differing.map(|row| (row.key, text(row.name))).collect()
    }

    /// Keeps the same rows, but on the layers of `saved`, which has the rows of `was`.
    pub(crate) fn rebase(&mut self, was: &Self, saved: &Self) {
        let mut rebased = saved.clone();
        for (key, name) in self.differences(was) {
            let value = self.bytes(key, name.as_bytes());
            rebased.changes.insert(Place(key, name.into()), value.map(Arc::from));
        }
        *self = rebased;
    }

    fn bytes(&self, key: Key, name: &[u8]) -> Option<&[u8]> {
        match self.changes.get(&Wanted(key, name)) {
            Some(changed) => changed.as_deref(),
            None => self.saved_bytes(key, name),
        }
    }

    fn saved_bytes(&self, key: Key, name: &[u8]) -> Option<&[u8]> {
        let mut found =
            self.saved.iter().rev().filter_map(|section| section.rows(key, name).next());
        found.find(|row| row.name == name)?.value
    }
}

fn row_of<'a>((Place(key, name), value): (&'a Place, &'a Option<Arc<[u8]>>)) -> Row<'a> {
    Row { key: *key, name: name.as_bytes(), value: value.as_deref() }
}

fn text(name: &[u8]) -> &str {
    str::from_utf8(name).expect("a table holds only what was put into it")
}

fn order(one: &Row, other: &Row) -> Ordering {
    (one.key, one.name).cmp(&(other.key, other.name))
}

/// Merges sorted rows. Of those in one place, it keeps the changed one, or else the last layer's.
fn newest<'a, S, C>(
    layers: &mut dyn Iterator<Item = S>,
    changed: C,
) -> impl Iterator<Item = Row<'a>> + use<'a, S, C>
where
    S: Iterator<Item = Row<'a>>,
    C: Iterator<Item = Row<'a>>,
{
    let aged = layers.enumerate().map(|(number, rows)| rows.map(move |row| (row, number)));
    let saved = aged
        .kmerge_by(|(one, own), (other, others)| order(one, other).then(others.cmp(own)).is_lt());
    let saved = saved.map(|(row, _)| row).dedup_by(|one, other| order(one, other).is_eq());
    changed.merge_join_by(saved, order).map(EitherOrBoth::into_left)
}
