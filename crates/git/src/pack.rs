//! Moving recent objects into packs, and keeping the packs few.

use std::collections::HashMap;
use std::path::PathBuf;

use bstr::ByteSlice;
use gix::objs::Kind;
use gix::odb::pack::data::{Version, entry::Header, header};
use gix::zlib::stream::deflate::{Compress, FlushCompress};
use gix::zlib::{Compression, Status};

use crate::durable::{files_in, remove_if_present, sync_folder};
use crate::error::{At, Result, from_gix};
use crate::objects::{Object, Splice};
use crate::{Id, Objects, command};

/// git's own default. Reading an object costs a step for each link of its chain.
const DELTA_CHAIN: usize = 50;

/// An edit waits for its pack, which holds its folder's whole tree until a repack makes a delta of that.
const LARGE_TREE_BYTES: usize = 64 << 10;

/// Every lookup that misses searches each pack, so they are merged beyond this number.
const PACKS: usize = 32;

/// How often git is run again, where a `git gc --prune=now` may have removed the pack that it was writing.
pub(crate) const PRUNED_RETRIES: usize = 3;

/// Written into the `.keep` files that are Cairn's to remove.
const KEEP_REASON: &str = "cairn flush";

impl Objects {
    /// Puts all recent objects into a durable pack, and keeps that from `git gc` during `name_them`.
    pub(crate) fn pack(&self, name_them: impl FnOnce() -> Result<()>) -> Result<()> {
        let _one_at_a_time = self.packing.lock();
        let objects: Vec<_> =
            self.recent.read().objects.iter().map(|(id, object)| (*id, object.clone())).collect();
        let keep = if objects.is_empty() { None } else { Some(self.write_pack(&objects)?) };
        let moved = name_them();
        keep.iter().try_for_each(|keep| remove_if_present(keep))?;
        moved?;

        let mut recent = self.recent.write();
        recent.objects.drain(..objects.len());
        recent.bytes -= objects.iter().map(|(_, object)| object.data.len()).sum::<usize>();
        Ok(())
    }

    /// Returns the `.keep` file that shields the pack from `git gc` until a ref reaches it.
    fn write_pack(&self, objects: &[(Id, Object)]) -> Result<PathBuf> {
        let mut pack = encode(objects).at(&self.pack_folder())?;
        let name = add_checksum(&mut pack, self.hash)?;
        // Not among git's temporary files, which `git gc --prune=now` removes.
        let scratch = self.config.dirs.private_folder("tmp")?.join(format!("pack-{name}"));
        let place = self.pack_folder().join(format!("pack-{name}"));
        remove_if_present(&scratch.with_extension("pack"))?;
        let mut index = self.config.dirs.git();
        index.args([
            "index-pack",
            "--stdin",
            "--threads=1",
            "--no-rev-index",
            &format!("--keep={KEEP_REASON}"),
        ]);
        command::run(index.arg(scratch.with_extension("pack")), &pack)?;
        // git takes a pack to be there once its index is.
        for extension in ["keep", "pack", "idx"] {
            let file = place.with_extension(extension);
            std::fs::rename(scratch.with_extension(extension), &file).at(&file)?;
        }
        self.sync_packs()?;
        Ok(place.with_extension("keep"))
    }

    /// Makes durable what `tip` adds to `known`. git does not sync a person's loose objects.
    pub fn secure(&self, known: Option<Id>, tip: Id) -> Result<()> {
        let revisions =
            format!("{tip}\n{}", known.map(|id| format!("^{id}\n")).unwrap_or_default());
        let mut pack = self.config.dirs.git();
        pack.args(["pack-objects", "--revs", "--incremental", "--non-empty", "--window=0", "-q"]);
        pack.arg(self.pack_folder().join("pack"));
        let mut write = || command::run(&mut pack, revisions.as_bytes());
        (0..PRUNED_RETRIES).fold(write(), |written, _| written.or_else(|_| write()))?;
        self.sync_packs()
    }

    /// git syncs a pack's bytes, but not its name.
    pub(crate) fn sync_packs(&self) -> Result<()> {
        sync_folder(&self.pack_folder())
    }

    /// Merges the smaller packs once there are many. It drops no object, reachable or not, and
    /// its cost follows what was written since the last time.
    pub fn keep_packed(&self) -> Result<()> {
        if self.pack_files("pack").len() > PACKS + self.pack_files("keep").len() {
            let mut repack = self.config.dirs.git();
            repack.args(["repack", "-d", "-l", "-n", "-q", "--geometric=2", "--threads=1"]);
            command::run(repack.arg("--no-write-bitmap-index"), b"")?;
        }
        Ok(())
    }

    pub(crate) fn release_kept_packs(&self) -> Result<()> {
        let is_ours = |keep: &PathBuf| {
            std::fs::read(keep).is_ok_and(|reason| reason.trim() == KEEP_REASON.as_bytes())
        };
        self.pack_files("keep").into_iter().filter(is_ours).try_for_each(|k| remove_if_present(&k))
    }

    fn pack_files(&self, extension: &str) -> Vec<PathBuf> {
        files_in(&self.pack_folder(), &[extension]).unwrap_or_default()
    }

    fn pack_folder(&self) -> PathBuf {
        self.config.dirs.common_dir.join("objects/pack")
    }
}

/// Ends a pack with its checksum, which is also its name.
pub(crate) fn add_checksum(pack: &mut Vec<u8>, hash: gix::hash::Kind) -> Result<Id> {
    let mut hasher = gix::hash::hasher(hash);
    hasher.update(pack);
    let name = hasher.try_finalize().map_err(from_gix)?;
    pack.extend_from_slice(name.as_bytes());
    Ok(name)
}

/// A pack without its trailing checksum. gix can write packs, but computes no deltas.
fn encode(objects: &[(Id, Object)]) -> std::io::Result<Vec<u8>> {
    let mut pack = header::encode(Version::V2, objects.len() as u32).to_vec();
    let mut written = HashMap::<Id, (usize, usize, usize)>::new();
    // Setting one up costs more than compressing a note.
    let (mut thorough, mut quick) = (Compress::new(Compression::DEFAULT), None);
    for (id, object) in objects {
        let offset = pack.len();
        let base = object.splice.and_then(|splice| Some((splice, *written.get(&splice.base)?)));
        let delta;
        let (header, data, depth) = match (base, object.kind) {
            (Some((splice, (base_offset, length, depth))), _) if depth < DELTA_CHAIN => {
                delta = encode_delta(splice, length, &object.data);
                let base_distance = (offset - base_offset) as u64;
                (Header::OfsDelta { base_distance }, &delta[..], depth + 1)
            }
            (_, Kind::Tree) => (Header::Tree, &object.data[..], 0),
            (_, Kind::Blob) => (Header::Blob, &object.data[..], 0),
            (_, Kind::Commit) => (Header::Commit, &object.data[..], 0),
            (_, Kind::Tag) => (Header::Tag, &object.data[..], 0),
        };
        header.write_to(data.len() as u64, &mut pack)?;
        let compressor = match object.kind == Kind::Tree && data.len() > LARGE_TREE_BYTES {
            true => quick.get_or_insert_with(|| Compress::new(Compression::BEST_SPEED)),
            false => &mut thorough,
        };
        deflate(compressor, data, &mut pack)?;
        written.insert(*id, (offset, object.data.len(), depth));
    }
    Ok(pack)
}

fn deflate(compressor: &mut Compress, data: &[u8], pack: &mut Vec<u8>) -> std::io::Result<()> {
    let start = pack.len();
    // More than zlib's own bound on what cannot be compressed.
    pack.resize(start + data.len() + data.len() / 4 + 128, 0);
    compressor.reset();
    match compressor.compress(data, &mut pack[start..], FlushCompress::Finish) {
        Ok(Status::StreamEnd) => pack.truncate(start + compressor.total_out() as usize),
        _ => return Err(std::io::Error::other("cannot compress an object")),
    }
    Ok(())
}

/// git's delta format: the two lengths, then instructions to copy from the base or to insert.
fn encode_delta(splice: Splice, base_length: usize, data: &[u8]) -> Vec<u8> {
    const LONGEST_COPY: usize = 0xffff;
    const LONGEST_INSERT: usize = 0x7f;
    /// A copy that spells out four bytes of offset and two of length.
    const COPY: u8 = 0b1011_1111;

    let mut delta = Vec::new();
    for mut length in [base_length, data.len()] {
        while length > 0x7f {
            delta.push(length as u8 | 0x80);
            length >>= 7;
        }
        delta.push(length as u8);
    }
    let copy = |delta: &mut Vec<u8>, start: usize, end: usize| {
        for offset in (start..end).step_by(LONGEST_COPY) {
            delta.push(COPY);
            delta.extend((offset as u32).to_le_bytes());
            delta.extend(((end - offset).min(LONGEST_COPY) as u16).to_le_bytes());
        }
    };
    copy(&mut delta, 0, splice.head);
    for chunk in splice.middle(data).chunks(LONGEST_INSERT) {
        delta.push(chunk.len() as u8);
        delta.extend(chunk);
    }
    copy(&mut delta, base_length - splice.tail, base_length);
    delta
}
