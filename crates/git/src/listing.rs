//! Recently used trees, decoded for lookup by name.
//!
//! Work on many files asks about the same few folders again and again. Without this, each question
//! would inflate and scan the whole tree, and a folder of n files would cost n² steps.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use gix::objs::TreeRefIter;
use gix::objs::tree::name_order;

use crate::error::{Result, from_gix};
use crate::{Id, Node, Repository};

/// About 5 MB.
const CACHED_ENTRIES: usize = 50_000;

/// However large they are: a lookup compares one folder in the head, the branch and a base.
const CACHED_TREES: usize = 8;

pub(crate) struct Listing {
    names: Vec<u8>,
    /// In git's order.
    entries: Vec<(Range<usize>, Node)>,
}

#[derive(Default)]
pub(crate) struct Listings {
    by_id: HashMap<Id, Arc<Listing>>,
    oldest_first: VecDeque<Id>,
    entries: usize,
}

impl Listing {
    pub(crate) fn get(&self, name: &[u8]) -> Option<Node> {
        // A folder sorts as if its name ended in a slash, so the name may be in either place.
        [false, true].into_iter().find_map(|is_folder| {
            let found = self.entries.binary_search_by(|(range, node)| {
                let is_tree = matches!(node, Node::Folder(_));
                name_order(&self.names[range.clone()], is_tree, name, is_folder)
            });
            found.ok().map(|index| self.entries[index].1)
        })
    }
}

impl Repository {
    pub(crate) fn listing(&self, tree: Id) -> Result<Arc<Listing>> {
        if let Some(listing) = self.listings.lock().by_id.get(&tree) {
            return Ok(listing.clone());
        }
        let mut listing = Listing { names: Vec::new(), entries: Vec::new() };
        for entry in TreeRefIter::from_bytes(&self.read(tree)?, self.hash) {
            let (entry, start) = (entry.map_err(from_gix)?, listing.names.len());
            listing.names.extend_from_slice(entry.filename);
            listing.entries.push((start..listing.names.len(), Node::of(&entry)));
        }
        let listing = Arc::new(listing);

        let mut cache = self.listings.lock();
        if cache.by_id.insert(tree, listing.clone()).is_none() {
            cache.oldest_first.push_back(tree);
            cache.entries += listing.entries.len();
        }
        while cache.entries > CACHED_ENTRIES && cache.oldest_first.len() > CACHED_TREES {
            let dropped = cache.oldest_first.pop_front().and_then(|id| cache.by_id.remove(&id));
            cache.entries -= dropped.map_or(0, |listing| listing.entries.len());
        }
        Ok(listing)
    }
}
