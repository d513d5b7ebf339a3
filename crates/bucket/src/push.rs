//! Moving refs in the bucket: one pack, then one swap.

use cairn_git::{Id, Transfer};

use crate::error::{Error, Result};
use crate::manifest::{Current, Manifest, Pack, Refs, Tip};
use crate::probe;
use crate::store::Store;

/// Each lost swap is another branch's progress, and costs two small requests.
const SWAPS: usize = 100;
/// Never the branch that a clone should check out.
const PROPOSALS: &str = "refs/heads/cairn/";

/// A ref to move.
pub(crate) struct Update {
    pub(crate) name: String,
    /// `None` deletes it.
    pub(crate) new: Option<Id>,
    /// It need not be a fast-forward.
    pub(crate) is_forced: bool,
}

/// Why an update was not made, in the words that git knows.
pub(crate) type Verdict = Result<(), &'static str>;
const OUTRUN: Verdict = Err("fetch first");

fn tip(manifest: &Manifest, name: &str) -> Option<Id> {
    manifest.refs.get(name).map(|tip| tip.0)
}

impl Store {
    /// Makes each update unless its ref has moved since `listed`, and returns the last manifest seen.
    pub(crate) async fn push(
        &self,
        repo: &Transfer,
        listed: &Current,
        updates: &[Update],
    ) -> Result<(Vec<Verdict>, Current)> {
        check_pushable(repo, &listed.manifest, updates)?;
        let old = |update: &Update| tip(&listed.manifest, &update.name);
        let judge = |update: &Update| match (old(update), update.new) {
            (old, new) if old == new => Some(Ok(())),
            (Some(old), Some(new)) if !update.is_forced && !repo.contains(new, old) => Some(OUTRUN),
            _ => None,
        };
        let mut verdicts: Vec<_> = updates.iter().map(judge).collect();
        let (mut current, mut pack, mut probed) = (listed.clone(), None, None);
        for _ in 0..SWAPS {
            let all = updates.iter().zip(&mut verdicts);
            let open = Vec::from_iter(all.filter(|(_, verdict)| verdict.is_none()));
            if open.is_empty() {
                break;
            }
            let mut next = current.manifest.successor();
            next.probed = match probed.take() {
                Some(known) => known,
                None => probe::vouch(self, &next).await?,
            };
            probed = Some(next.probed.clone());
            let moved = open.iter().map(|(update, _)| *update);
            if !pack.as_ref().is_some_and(|pack| next.may_add(pack)) {
                let named = |update: &Update| Some((update.name.clone(), Tip(update.new?)));
                pack = self.upload(repo, &next, moved.clone().filter_map(named).collect()).await?;
            }
            next.packs.extend(pack.clone());
            moved.for_each(|update| apply(&mut next, update));

            current = self.swap(&current, next).await?;
            for (update, verdict) in open {
                *verdict = match (tip(&current.manifest, &update.name), update.new) {
                    (now, new) if now == new => Some(Ok(())),
                    (now, _) if now == old(update) => None,
                    // History is kept whole, so it proves for good whether a swap was carried out.
                    (Some(now), Some(new)) => {
                        self.fetch(repo, &current, &[now]).await?;
                        Some(if repo.contains(now, new) { Ok(()) } else { OUTRUN })
                    }
                    _ => Some(OUTRUN),
                };
            }
        }
        Ok((verdicts.into_iter().map(|verdict| verdict.unwrap_or(OUTRUN)).collect(), current))
    }

    async fn upload(&self, repo: &Transfer, next: &Manifest, tips: Refs) -> Result<Option<Pack>> {
        let known = repo.look_up(next.refs.values().map(|tip| tip.0))?;
        let known: Vec<_> = known.into_iter().flatten().collect();
        let new: Vec<_> = tips.values().map(|tip| tip.0).collect();
        let Some(bytes) = repo.pack(&new, &known)? else { return Ok(None) };
        let pack = Pack::new(next.generation, &bytes, tips);
        self.put(&pack.key(), bytes).await.map(|()| Some(pack))
    }
}

fn check_pushable(repo: &Transfer, manifest: &Manifest, updates: &[Update]) -> Result<()> {
    if repo.is_shallow()? {
        let message =
            "a shallow clone lacks history that the bucket needs; run `git fetch --unshallow`";
        return Err(Error::bad_setting(message));
    }
    let held = manifest.refs.values().next().map(|tip| tip.0.kind());
    let mut pushed = updates.iter().filter_map(|update| update.new);
    if held.is_some_and(|held| pushed.any(|new| new.kind() != held)) {
        return Err(Error::bad_setting("this repository and the bucket use different hashes"));
    }
    Ok(())
}

fn apply(manifest: &mut Manifest, update: &Update) {
    match update.new {
        Some(new) => manifest.refs.insert(update.name.clone(), Tip(new)),
        None => manifest.refs.remove(&update.name),
    };
    if manifest.head.as_ref().is_none_or(|head| !manifest.refs.contains_key(head)) {
        let is_branch =
            |name: &&String| name.starts_with("refs/heads/") && !name.starts_with(PROPOSALS);
        manifest.head = manifest.refs.keys().find(is_branch).cloned();
    }
}
