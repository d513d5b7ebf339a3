//! What is remembered of a rejected proposal: why, and enough to know its changes again.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use cairn_error::{Error, Result};
use cairn_git::{Change, Edits, File, Id, Repository, Signature};
use cairn_note::{ETag, Note, fold, limits, scope_of};
use cairn_rules::note_path;
use cairn_store::author::own_commit;
use serde::{Deserialize, Serialize};

use crate::proposal::{Proposal, mirror_ref};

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
    pub(crate) was_sent: bool,
}

impl Rejection {
    /// Of `proposal`, by `reviewer`, now.
    pub fn of(
        repo: &Repository,
        proposal: &Proposal,
        reviewer: &Signature,
        reason: &str,
    ) -> Result<Self> {
        let change = |change: &Change| Ok((change.path.to_string(), gist(repo, change)?));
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
            was_sent: repo.refs.get(&mirror_ref(&proposal.id))?.is_some(),
        })
    }

    /// Makes the commit that holds it.
    pub(crate) fn write(&self, repo: &Repository) -> Result<Id> {
        let objects = &repo.objects;
        let file = objects.put_file(&serde_json::to_vec_pretty(self).map_err(Error::bug)?)?;
        let tree =
            objects.edit_tree(objects.empty_tree(), &Edits::from([(FILE.into(), Some(file))]))?;
        Ok(objects.put_commit(&own_commit(tree, Vec::new(), "Reject a proposal\n"))?)
    }

    pub(crate) fn read(repo: &Repository, commit: Id) -> Option<Self> {
        let file = repo.objects.file(repo.objects.tree_of(commit).ok()?, FILE.into()).ok()??;
        let is_small = repo.objects.size(file.id).ok()? <= RECORD_BYTES;
        serde_json::from_slice(&is_small.then(|| repo.objects.read(file.id).ok())??).ok()
    }

    pub(crate) fn has_expired(&self) -> bool {
        self.is_older_than(REJECTED_DAYS)
    }

    pub(crate) fn is_older_than(&self, days: i64) -> bool {
        self.time < chrono::Utc::now().timestamp() - days * 24 * 3600
    }
}

/// Equal for changes that say the same. A new note is named after its moment and a page may have been
/// edited elsewhere meanwhile, so only its words and citations count, or the lines that come and go.
pub(crate) fn gist(repo: &Repository, change: &Change) -> Result<String> {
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
