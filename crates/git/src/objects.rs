//! The object store: git's own, under a layer of objects that are not in a pack yet.

use std::sync::Arc;

use gix::objs::{Find, FindHeader, Kind};
use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};

use crate::error::{Error, Result, from_gix};
use crate::handles::Handles;
use crate::listing::Listings;
use crate::{Config, File, Id, Mode};

/// A repository's files, trees and commits.
pub struct Objects {
    pub(crate) config: Arc<Config>,
    pub(crate) hash: gix::hash::Kind,
    handles: Arc<Handles>,
    /// Held while recent objects move into a pack, and before `recent`.
    pub(crate) packing: Mutex<()>,
    pub(crate) recent: RwLock<Recent>,
    pub(crate) listings: Mutex<Listings>,
}

/// Objects that so far exist only in memory and in the journal, oldest first.
#[derive(Default)]
pub(crate) struct Recent {
    pub(crate) objects: IndexMap<Id, Object>,
    pub(crate) bytes: usize,
}

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) kind: Kind,
    pub(crate) data: Arc<[u8]>,
    pub(crate) splice: Option<Splice>,
    pub(crate) journaled: bool,
}

/// How much an object shares with an earlier one at its two ends.
///
/// Adding a note changes one entry in each tree above it, so this is all the delta compression
/// needed to keep a write's share of the journal and of a pack the size of the write.
#[derive(Clone, Copy)]
pub(crate) struct Splice {
    pub(crate) base: Id,
    pub(crate) head: usize,
    pub(crate) tail: usize,
}

impl Splice {
    pub(crate) fn between(base: Id, old: &[u8], new: &[u8]) -> Option<Self> {
        // Whole blocks compare at memcmp's speed, and a few bytes more in a delta cost nothing.
        const BLOCK: usize = 32;
        let same = |(a, b): &(&[u8], &[u8])| a == b;
        let head = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(same).count();
        let (old, new) = (&old[head * BLOCK..], &new[head * BLOCK..]);
        let tail = old.rchunks_exact(BLOCK).zip(new.rchunks_exact(BLOCK)).take_while(same).count();
        (head + tail > 1).then_some(Self { base, head: head * BLOCK, tail: tail * BLOCK })
    }

    pub(crate) fn middle<'a>(&self, data: &'a [u8]) -> &'a [u8] {
        &data[self.head..data.len() - self.tail]
    }
}

impl Objects {
    pub(crate) fn new(config: Arc<Config>, handles: Arc<Handles>, hash: gix::hash::Kind) -> Self {
        let (packing, recent, listings) = Default::default();
        Self { config, hash, handles, packing, recent, listings }
    }

    /// The tree with nothing in it.
    pub fn empty_tree(&self) -> Id {
        Id::empty_tree(self.hash)
    }

    /// Stores the content of a regular file.
    pub fn put_file(&self, bytes: &[u8]) -> Result<File> {
        Ok(File { id: self.put(Kind::Blob, bytes, None)?, mode: Mode::Regular })
    }

    /// Stores a new version of `old`, with its mode. What the two share is not stored again.
    pub fn put_version(&self, old: File, bytes: &[u8]) -> Result<File> {
        let splice = Splice::between(old.id, &self.read(old.id)?, bytes);
        Ok(File { id: self.put(Kind::Blob, bytes, splice)?, mode: old.mode })
    }

    /// The id that [`Self::put_file`] would give these bytes.
    pub fn blob_id(&self, bytes: &[u8]) -> Result<Id> {
        gix::objs::compute_hash(self.hash, Kind::Blob, bytes).map_err(from_gix)
    }

    pub(crate) fn put(&self, kind: Kind, data: &[u8], splice: Option<Splice>) -> Result<Id> {
        let id = gix::objs::compute_hash(self.hash, kind, data).map_err(from_gix)?;
        let mut recent = self.recent.write();
        if !recent.objects.contains_key(&id) {
            recent.bytes += data.len();
            let splice = splice.filter(|splice| splice.base != id);
            recent.objects.insert(id, Object { kind, data: data.into(), splice, journaled: false });
        }
        Ok(id)
    }

    /// The bytes of an object.
    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.try_find(&id, &mut bytes).map_err(from_gix)?.ok_or(Error::Missing(id))?;
        // Applying deltas leaves spare room.
        bytes.shrink_to_fit();
        Ok(bytes)
    }

    /// The size of an object, without reading it.
    pub fn size(&self, id: Id) -> Result<u64> {
        if let Some(object) = self.recent.read().objects.get(&id) {
            return Ok(object.data.len() as u64);
        }
        let header = self.handles.find(|repo| repo.objects.try_header(&id)).map_err(from_gix)?;
        Ok(header.ok_or(Error::Missing(id))?.size)
    }

    /// The memory held by objects that are in no pack yet.
    pub fn unflushed_bytes(&self) -> usize {
        self.recent.read().bytes
    }
}

impl Find for Objects {
    fn try_find<'a>(
        &self,
        id: &gix::oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::error::Result<Option<gix::objs::Data<'a>>> {
        let object_hash = self.hash;
        buffer.clear();
        if let Some(object) = self.recent.read().objects.get(&id.to_owned()) {
            buffer.extend_from_slice(&object.data);
            return Ok(Some(gix::objs::Data { kind: object.kind, object_hash, data: buffer }));
        }
        if id == self.empty_tree() {
            return Ok(Some(gix::objs::Data { kind: Kind::Tree, object_hash, data: buffer }));
        }
        let find = |repo: &gix::Repository| {
            repo.objects.try_find(id, buffer).map(|found| found.map(|object| object.kind))
        };
        let kind = self.handles.find(find)?;
        Ok(kind.map(|kind| gix::objs::Data { kind, object_hash, data: buffer }))
    }
}
