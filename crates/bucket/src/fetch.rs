//! Bringing objects from the bucket into a repository.

use cairn_git::{Fault, Id, Transfer};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::error::{Error, Result};
use crate::manifest::{Current, Pack, sha256};
use crate::store::Store;

const AT_ONCE: usize = 8;
/// Packs are held in memory until git has them, this much at a time.
const BATCH_BYTES: u64 = 64 << 20;

impl Store {
    /// Makes the repository hold all that `wanted` reach.
    ///
    /// A checkpoint may delete a pack under a slow reader. Its objects are then in a pack of a
    /// newer manifest, so the reader goes on with that.
    pub(crate) async fn fetch(&self, repo: &Transfer, from: &Current, wanted: &[Id]) -> Result<()> {
        let mut manifest = from.manifest.clone();
        while let Err(error) = self.fetch_from(repo, &manifest.packs, wanted).await {
            if error.fault != Fault::PackInvalid {
                return Err(error);
            }
            let newer = self.current().await?.manifest;
            if manifest.packs.iter().all(|pack| newer.packs.contains(pack)) {
                return Err(error);
            }
            manifest = newer;
        }
        Ok(())
    }

    async fn fetch_from(&self, repo: &Transfer, packs: &[Pack], wanted: &[Id]) -> Result<()> {
        let Some(&like) = wanted.first() else { return Ok(()) };
        let held =
            repo.look_up(packs.iter().flat_map(|pack| pack.tips.values()).map(|tip| tip.0))?;
        let is_held = |pack: &&Pack| pack.tips.values().all(|tip| held.contains(&Some(tip.0)));
        let (mut doubtful, mut lacking): (Vec<_>, Vec<_>) = packs.iter().partition(is_held);
        // Having a pack's tips is no proof: it may also hold a branch that has since been deleted.
        loop {
            let mut room = BATCH_BYTES;
            let fits = |_: &&Pack, next: &&Pack| {
                let rest = room.checked_sub(next.size);
                room = rest.unwrap_or(BATCH_BYTES);
                rest.is_some()
            };
            for batch in lacking.chunk_by(fits).collect::<Vec<_>>() {
                repo.import(&self.download(batch).await?, like)?;
            }
            if repo.is_complete(wanted) {
                return Ok(());
            }
            let incomplete =
                || Error::new(Fault::PackInvalid, "the packs lack part of the history");
            lacking = vec![doubtful.pop().ok_or_else(incomplete)?];
        }
    }

    pub(crate) async fn download(&self, packs: &[&Pack]) -> Result<Vec<Vec<u8>>> {
        let download = async |pack: &Pack| match self.get(&pack.key(), pack.size).await? {
            Some((bytes, _)) if sha256(&bytes) == pack.sha256 => Ok(bytes),
            Some(_) => Err(Error::new(Fault::PackInvalid, "a pack does not match its checksum")),
            None => Err(Error::new(Fault::PackInvalid, "a pack that the manifest names is gone")),
        };
        stream::iter(packs.iter().copied()).map(download).buffered(AT_ONCE).try_collect().await
    }
}
