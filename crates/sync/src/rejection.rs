//! What is remembered of a rejected proposal: why, and enough to know its changes again.
//!
//! A record is a commit of its own under a ref that is no branch. So it reaches the proposer even where
//! the shared branch is protected, and leaves nothing in the notebook's history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bstr::ByteSlice;
use cairn_error::{Error, Result};
use cairn_git::{
    Change, Edits, File, Id, Patience, REJECTION_MIRROR, RemoteError, Repository, Signature,
};
use cairn_note::{ETag, Note, fold, limits, scope_of};
use cairn_rules::note_path;
use cairn_store::author::own_commit;
use cairn_store::refs;
use serde::{Deserialize, Serialize};

use crate::proposal::Proposal;
use crate::proposals::Proposals;

/// After this long a rejection is forgotten, and the same may be proposed again.
const REJECTED_DAYS: i64 = 90;

const FILE: &str = "rejection.json";

/// Room for the largest proposal. Anybody who can push can make a record.
const RECORD_BYTES: u64 = 4 << 20;

/// A proposal that was closed without being taken.
#[derive(Serialize, Deserialize)]
pub struct Rejection {
    /// The proposal's.
    pub id: String,
    /// The proposal's.
    pub title: String,
    /// The names on its commits, the first one first.
    pub authors: Vec<String>,
    /// Who rejected it.
    pub by: String,
    /// When, in seconds since 1970.
    pub time: i64,
    /// Why; empty if they did not say.
    pub reason: String,
    /// The files that it would have changed, each with a digest of what it would have done there.
    pub changes: BTreeMap<String, String>,
    /// The remote had the proposal. Nothing is told there of one that never left this machine.
    was_sent: bool,
}

impl Rejection {
    /// Of `proposal`, by `reviewer`, now.
    pub fn of(
        proposals: &Proposals,
        proposal: &Proposal,
        reviewer: &Signature,
        reason: &str,
    ) -> Result<Self> {
        let change =
            |change: &Change| Ok((change.path.to_string(), gist(&proposals.repo, change)?));
        let mut seen = BTreeSet::new();
        let authors = proposal.commits.iter().map(|commit| commit.author.name.clone());
        Ok(Self {
            id: proposal.id.clone(),
            title: proposal.title(),
            authors: authors.filter(|name| seen.insert(name.clone())).collect(),
            by: reviewer.name.clone(),
            time: reviewer.time,
            reason: reason.into(),
            changes: proposal
                .files
                .iter()
                .map(|file| change(&file.change))
                .collect::<Result<_>>()?,
            was_sent: proposals
                .repo
                .refs
                .get(&crate::proposals::mirror_ref(&proposal.id))?
                .is_some(),
        })
    }

    fn read(repo: &Repository, commit: Id) -> Option<Self> {
        let file = repo.objects.file(repo.objects.tree_of(commit).ok()?, FILE.into()).ok()??;
        let is_small = repo.objects.size(file.id).ok()? <= RECORD_BYTES;
        serde_json::from_slice(&is_small.then(|| repo.objects.read(file.id).ok())??).ok()
    }

    fn has_expired(&self) -> bool {
        self.is_older_than(REJECTED_DAYS)
    }

    fn is_older_than(&self, days: i64) -> bool {
        self.time < chrono::Utc::now().timestamp() - days * 24 * 3600
    }
}

/// The records of one repository.
pub struct Rejections<'a>(pub &'a Proposals);

impl Rejections<'_> {
    /// Those that still count, newest first.
    pub fn all(&self) -> Result<Vec<Arc<Rejection>>> {
        let (repo, open) = (&self.0.repo, self.0.tips()?);
        let mut records = repo.refs.under(refs::REJECTIONS)?;
        records.extend(repo.refs.under(REJECTION_MIRROR)?);
        let mut all = Vec::from_iter(records.into_values().filter_map(|commit| self.read(commit)));
        // A rejection that was cut short leaves its proposal open.
        all.retain(|rejection| !rejection.has_expired() && !open.contains_key(&rejection.id));
        all.sort_by_key(|rejection| std::cmp::Reverse(rejection.time));
        Ok(all)
    }

    /// Those that had all of these changes. A part of what one had may come back after a day, since
    /// the rest may have been its fault.
    pub fn of(&self, changes: &[Change]) -> Result<Vec<Arc<Rejection>>> {
        let mut all = self.all()?;
        if !all.is_empty() {
            let gists = changes.iter().map(|change| gist(&self.0.repo, change));
            let gists = gists.collect::<Result<BTreeSet<_>>>()?;
            all.retain(|rejection| {
                let rejected = BTreeSet::from_iter(rejection.changes.values().cloned());
                gists == rejected || (gists.is_subset(&rejected) && !rejection.is_older_than(1))
            });
        }
        Ok(all)
    }

    /// Makes a record durable here. The next exchange sends it.
    pub(crate) fn add(&self, rejection: &Rejection) -> Result<()> {
        let objects = &self.0.repo.objects;
        let file = objects.put_file(&serde_json::to_vec_pretty(rejection).map_err(Error::bug)?)?;
        let tree =
            objects.edit_tree(objects.empty_tree(), &Edits::from([(FILE.into(), Some(file))]))?;
        let commit = objects.put_commit(&own_commit(tree, Vec::new(), "Reject a proposal\n"))?;
        Ok(self.0.repo.flush(&[(&format!("{}{}", refs::REJECTIONS, rejection.id), commit)])?)
    }

    /// Pushes the records that the remote lacks, and with them deletes its expired ones.
    pub(crate) fn send(&self, patience: &Patience) -> Result<Result<(), RemoteError>> {
        let (repo, open) = (&self.0.repo, self.0.tips()?);
        let mut own = repo.refs.under(refs::REJECTIONS)?;
        own.retain(|id, commit| {
            let is_due =
                self.read(*commit).is_some_and(|record| record.was_sent && !record.has_expired());
            is_due && !open.contains_key(id) && !self.0.known.lock().turned_down.contains(commit)
        });
        if own.is_empty() {
            return Ok(Ok(()));
        }
        let mut updates = BTreeMap::new();
        for (id, commit) in repo.refs.under(REJECTION_MIRROR)? {
            updates.extend(
                self.read(commit).is_some_and(|record| record.has_expired()).then_some((id, None)),
            );
        }
        updates.extend(own.iter().map(|(id, commit)| (id.clone(), Some(*commit))));
        let pushed = repo.remote.push_rejections(&updates, patience);
        match &pushed {
            Ok(()) => own
                .keys()
                .try_for_each(|id| repo.refs.delete(&format!("{}{id}", refs::REJECTIONS)))?,
            Err(RemoteError::Refused(_)) => self.0.known.lock().turned_down.extend(own.values()),
            Err(_) => {}
        }
        Ok(pushed)
    }

    fn read(&self, commit: Id) -> Option<Arc<Rejection>> {
        if let Some(known) = self.0.known.lock().rejections.get(&commit) {
            return known.clone();
        }
        let read = Rejection::read(&self.0.repo, commit).map(Arc::new);
        self.0.known.lock().rejections.insert(commit, read.clone());
        read
    }
}

/// Equal for changes that say the same. A new note is named after its moment and a page may have been
/// edited elsewhere meanwhile, so only its words and citations count, or the lines that come and go.
fn gist(repo: &Repository, change: &Change) -> Result<String> {
    let read = |file: Option<File>| -> Result<Vec<u8>> {
        let Some(file) = file else { return Ok(Vec::new()) };
        match file.is_regular() && repo.objects.size(file.id)? <= limits::NOTE_BYTES as u64 {
            true => Ok(repo.objects.read(file.id)?),
            false => Ok(file.id.to_string().into()),
        }
    };
    let (old, new) = (read(change.old)?, read(change.new)?);
    let atomic = note_path(change.path.as_ref()).filter(|path| path.id().shortid().is_some());
    let said = match atomic.filter(|_| change.old.is_none()) {
        Some(path) => {
            let Note { meta, body, .. } = Note::parse(&path, &new);
            let words = |text: &str| {
                let text = fold(text);
                let words =
                    text.split_whitespace().map(|word| word.trim_end_matches(['.', ',', '!']));
                Vec::from_iter(words).join(" ")
            };
            let cites = meta.grounds.iter().flat_map(|grounds| &grounds.cites);
            let cites = String::from_iter(cites.map(|cited| {
                format!("{}:{} ", cited.path, cited.lines.map_or(0, |lines| lines.start))
            }));
            let claims = [meta.supersedes, meta.retracts].map(|ids| ids.join(" "));
            [
                scope_of(&path, meta.kind),
                &words(&meta.title),
                &words(&body),
                &cites,
                &claims[0],
                &claims[1],
            ]
            .join("\n")
            .into()
        }
        None => {
            let [old, new] = [&old, &new].map(|bytes| {
                BTreeSet::from_iter(bytes.lines().filter(|line| !line.starts_with(b"verified: ")))
            });
            let [gone, come] = [&old - &new, &new - &old].map(|lines| bstr::join("\n", lines));
            bstr::join("\0", [change.path.to_vec(), gone, come])
        }
    };
    Ok(ETag::of(&said).hex()[..16].into())
}
