//! Merging many small packs into one, and deleting what that makes needless.
//!
//! A checkpoint only ever changes how objects are packed. It drops none, needs no repository and no
//! clock, and if it fails or is killed, nothing is worse than before.

use std::ops::Range;
use std::process::{Command, Stdio};

use cairn_git::Transfer;

use crate::Location;
use crate::error::Result;
use crate::manifest::{Manifest, PACKS, Pack, Refs, generation_of};
use crate::store::Store;

/// Starts the helper's program as a checkpoint. An address and a number of packs follow it.
pub const CHECKPOINT_FLAG: &str = "--checkpoint";
/// A cold fetch makes a request for each pack.
const USUAL_PACKS: usize = 32;
/// Packs are merged in memory, so those of this size are left as they are.
const LARGEST_MERGE: u64 = 256 << 20;
const SWAPS: usize = 100;

/// Merges packs if the bucket has more than `most`, and cleans up.
pub fn checkpoint(location: &Location, most: usize) -> Result<()> {
    crate::helper::runtime()?.block_on(Store::open(location)?.checkpoint(most))
}

/// The newest packs stay apart, so a reader who is a little behind need not take a large one.
fn spared(most: usize) -> usize {
    most / 4
}

/// The packs to merge: the small ones, and each before them that is not far larger than all of
/// those. So a byte is rewritten a logarithmic number of times, however long history grows.
fn run_to_merge(packs: &[Pack], most: usize) -> Option<Range<usize>> {
    let end = (packs.len() > most).then(|| packs.len() - spared(most))?;
    let (mut start, mut size) = (end, 0);
    while let Some(earlier) = start.checked_sub(1).map(|at| packs[at].size) {
        let is_needed = start + 1 + spared(most) > most / 2;
        if size + earlier > LARGEST_MERGE || !(is_needed || earlier <= 2 * size) {
            break;
        }
        (start, size) = (start - 1, size + earlier);
    }
    (end - start > 1).then_some(start..end)
}

impl Store {
    /// Starts a checkpoint if it is the turn of whoever has just added the last of these packs.
    pub(crate) async fn checkpoint_if_due(&self, repo: &Transfer, manifest: &Manifest) {
        let setting = repo.config("cairn.checkpointPacks").and_then(|text| text.parse().ok());
        let (most, count) = (setting.unwrap_or(USUAL_PACKS).max(2), manifest.packs.len());
        // Not every pusher, or a crowd would all do the same work.
        if count <= most || (count - most - 1) % spared(most).max(1) != 0 {
            return;
        }
        // Where every process ends with its job, none in the background ever finishes.
        if count > 2 * most {
            if let Err(error) = self.checkpoint(most).await {
                eprintln!("warning: the push is done, but packs could not be merged: {error}");
            }
            return;
        }
        let Ok(program) = std::env::current_exe() else { return };
        let mut background = Command::new(program);
        background.args([CHECKPOINT_FLAG, &self.location.to_string(), &most.to_string()]);
        background.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut background, 0);
        let _a_later_push_tries_again = background.spawn();
    }

    async fn checkpoint(&self, most: usize) -> Result<()> {
        let started = self.current().await?.manifest;
        let like = started.refs.values().next().map(|tip| tip.0);
        let Some((run, like)) = run_to_merge(&started.packs, most).zip(like) else { return Ok(()) };
        let old = &started.packs[run];
        let bytes = cairn_git::merge_packs(&self.download(&Vec::from_iter(old)).await?, like)?;
        let tips = old.iter().flat_map(|pack| pack.tips.clone());
        let tips: Refs = tips.filter(|(name, _)| started.refs.contains_key(name)).collect();
        let merged = Pack::new(started.generation + 1, &bytes, tips);
        self.put(&merged.key(), bytes).await?;

        let mut current = self.current().await?;
        for _ in 0..SWAPS {
            if current.manifest.packs.contains(&merged) {
                return self.sweep(&current.manifest, old).await;
            }
            let mut next = current.manifest.successor();
            let start = next.packs.windows(old.len()).position(|run| run == old);
            // Otherwise another checkpoint got there first.
            let Some(start) = start.filter(|_| next.may_add(&merged)) else { break };
            next.packs.splice(start..start + old.len(), [merged.clone()]);
            next.swept = next.swept.max(started.generation);
            current = self.swap(&current, next).await?;
        }
        Ok(())
    }

    /// Deletes the packs that no manifest will name again: those of lost swaps, and those that the
    /// checkpoint before replaced. What this one `replaced` stays until the next, for slow readers.
    async fn sweep(&self, manifest: &Manifest, replaced: &[Pack]) -> Result<()> {
        for name in self.list(PACKS).await? {
            let is_swept = generation_of(&name).is_some_and(|number| number <= manifest.swept);
            if is_swept && manifest.packs.iter().chain(replaced).all(|pack| pack.name != name) {
                self.delete(&format!("{PACKS}/{name}")).await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_stay_few_and_a_byte_is_rewritten_only_a_few_times() {
        const PUSHES: u64 = 100_000;
        let pack =
            |size| Pack { size, name: String::new(), sha256: String::new(), tips: Refs::new() };
        for most in [8, USUAL_PACKS] {
            let (mut packs, mut rewritten) = (Vec::new(), 0);
            for _ in 0..PUSHES / if most == 8 { 100 } else { 1 } {
                packs.push(pack(1));
                if let Some(run) = run_to_merge(&packs, most) {
                    let size = packs[run.clone()].iter().map(|pack| pack.size).sum();
                    packs.splice(run, [pack(size)]);
                    rewritten += size;
                }
                assert!(packs.len() <= most);
            }
            assert!(rewritten < 20 * PUSHES, "{rewritten}");
        }
    }
}
