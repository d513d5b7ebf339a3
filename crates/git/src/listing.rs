//! Recently used trees, ready for lookup by name and for editing.
//!
//! Work on many files asks about the same few folders again and again. Without this, each question
//! would inflate and scan the whole tree, and a folder of n files would cost n² steps. An edited
//! tree is derived from the one before, so a run of writes decodes no tree twice.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use bstr::{BStr, ByteSlice};
use gix::objs::TreeRefIter;
use gix::objs::tree::{EntryKind, EntryRef, name_order};

use crate::error::{Result, from_gix};
use crate::{Id, Node};

const CACHED_BYTES: usize = 2 << 20;

/// However large they are: a lookup compares one folder in the head, the branch and a base.
const CACHED_TREES: usize = 8;

pub(crate) struct Listing {
    /// The tree as git stores it: for each entry a mode, a space, a name, a NUL and an id.
    pub(crate) data: Vec<u8>,
    /// In git's order.
    slots: Vec<Slot>,
    /// Unless it had to be put in order, in which case no delta can be based on `data`.
    pub(crate) is_as_stored: bool,
}

/// Where an entry is in the data.
#[derive(Clone, Copy)]
struct Slot {
    start: usize,
    mode_length: u8,
    id_length: u8,
    name_length: u32,
    kind: EntryKind,
}

#[derive(Default)]
pub(crate) struct Listings {
    by_id: HashMap<Id, Arc<Listing>>,
    oldest_first: VecDeque<Id>,
    bytes: usize,
}

impl Slot {
    fn name_end(&self) -> usize {
        self.start + usize::from(self.mode_length) + 1 + self.name_length as usize
    }

    fn end(&self) -> usize {
        self.name_end() + 1 + usize::from(self.id_length)
    }
}

impl Listing {
    pub(crate) fn decode(data: &[u8], hash: gix::hash::Kind) -> Result<Self> {
        let entries = TreeRefIter::from_bytes(data, hash).collect::<Result<Vec<_>, _>>();
        let mut entries = entries.map_err(from_gix)?;
        // Some programs have written trees out of order.
        entries.sort_by(order);
        let mut listing = Self::with_room(data.len(), entries.len());
        entries.iter().for_each(|entry| listing.push(entry));
        Ok(Self { is_as_stored: listing.data == data, ..listing })
    }

    fn with_room(bytes: usize, entries: usize) -> Self {
        let (data, slots) = (Vec::with_capacity(bytes), Vec::with_capacity(entries));
        Self { data, slots, is_as_stored: true }
    }

    fn push(&mut self, entry: &EntryRef<'_>) {
        let mut buffer = Default::default();
        let (mode, id) = (entry.mode.as_bytes(&mut buffer), entry.oid.as_bytes());
        self.slots.push(Slot {
            start: self.data.len(),
            mode_length: mode.len() as u8,
            id_length: id.len() as u8,
            name_length: entry.filename.len() as u32,
            kind: entry.mode.kind(),
        });
        let parts = [mode, &b" "[..], entry.filename, b"\0", id];
        parts.iter().for_each(|part| self.data.extend(*part));
    }

    fn copy(&mut self, from: &Self, slots: &[Slot]) {
        let (Some(first), Some(last)) = (slots.first(), slots.last()) else { return };
        let here = self.data.len();
        let moved = |slot: &Slot| Slot { start: slot.start - first.start + here, ..*slot };
        self.slots.extend(slots.iter().map(moved));
        self.data.extend(&from.data[first.start..last.end()]);
    }

    fn name(&self, slot: &Slot) -> &BStr {
        self.data[slot.name_end() - slot.name_length as usize..slot.name_end()].as_bstr()
    }

    /// Where the entry is, or would go. A folder sorts as if its name ended in a slash.
    fn search(&self, name: &[u8], is_folder: bool) -> Result<usize, usize> {
        self.slots.binary_search_by(|slot| {
            name_order(self.name(slot), slot.kind == EntryKind::Tree, name, is_folder)
        })
    }

    fn position(&self, name: &[u8]) -> Option<usize> {
        self.search(name, false).or_else(|_| self.search(name, true)).ok()
    }

    pub(crate) fn get(&self, name: &[u8]) -> Option<Node> {
        Some(self.node(&self.slots[self.position(name)?]))
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = (&BStr, Node)> {
        self.slots.iter().map(|slot| (self.name(slot), self.node(slot)))
    }

    fn node(&self, slot: &Slot) -> Node {
        let oid = gix::oid::from_bytes_unchecked(&self.data[slot.name_end() + 1..slot.end()]);
        Node::of(&EntryRef { mode: slot.kind.into(), filename: self.name(slot), oid })
    }

    /// This tree with other nodes under some names. `None` removes a name.
    pub(crate) fn with(&self, nodes: &BTreeMap<&BStr, Option<Node>>) -> Self {
        let mut added: Vec<_> =
            nodes.iter().filter_map(|(name, node)| Some(node.as_ref()?.entry(name))).collect();
        added.sort_by(order);
        let place = |entry: &EntryRef<'_>| {
            self.search(entry.filename, entry.mode.is_tree()).unwrap_or_else(|place| place)
        };
        let removed = nodes.keys().filter_map(|name| Some((self.position(name)?, None)));
        let mut steps: Vec<_> =
            added.iter().map(|entry| (place(entry), Some(entry))).chain(removed).collect();
        // The sort is stable, so what goes in before an entry comes before that entry's removal.
        steps.sort_by_key(|(place, _)| *place);

        let size =
            |new: &EntryRef| "100644 \0".len() + new.filename.len() + new.oid.as_bytes().len();
        let room: usize = added.iter().map(size).sum();
        let mut new = Self::with_room(self.data.len() + room, self.slots.len() + added.len());
        let mut done = 0;
        for (place, entry) in steps {
            new.copy(self, &self.slots[done..place]);
            done = place + usize::from(entry.is_none());
            entry.into_iter().for_each(|entry| new.push(entry));
        }
        new.copy(self, &self.slots[done..]);
        new
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.data.len() + size_of_val(&self.slots[..])
    }
}

pub(crate) fn order(a: &EntryRef<'_>, b: &EntryRef<'_>) -> Ordering {
    name_order(a.filename, a.mode.is_tree(), b.filename, b.mode.is_tree())
}

impl Listings {
    pub(crate) fn get(&self, tree: Id) -> Option<Arc<Listing>> {
        self.by_id.get(&tree).cloned()
    }

    pub(crate) fn keep(&mut self, tree: Id, listing: Arc<Listing>) {
        let bytes = listing.bytes();
        if self.by_id.insert(tree, listing).is_none() {
            self.oldest_first.push_back(tree);
            self.bytes += bytes;
        }
        while self.bytes > CACHED_BYTES && self.oldest_first.len() > CACHED_TREES {
            let dropped = self.oldest_first.pop_front().and_then(|id| self.by_id.remove(&id));
            self.bytes -= dropped.map_or(0, |listing| listing.bytes());
        }
    }
}
