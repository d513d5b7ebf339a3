//! Putting a write into a proposal.
//!
//! It is planned on a trial copy of the head, like any other write, and that copy is then dropped.

use std::sync::Arc;

use cairn_catalog::{Entry, Version};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, PROPOSAL_BRANCHES};
use cairn_merge::Side;
use cairn_note::{one_line, scope_of};
use cairn_store::Snapshot;
use cairn_store::keys::Key;
use cairn_sync::{Outbox, Proposal, Rejection, Rejections};

use crate::notebook::Notebook;
use crate::view::View;
use crate::write::commit::{Write, Written};
use crate::write::plan::Destination;

/// The longest reason for a rejection.
pub(crate) const REASON_CHARS: usize = 2000;

/// Makes the write durable in the proposal with the id `joined`, or else in a new one. The receipt
/// names no proposal if the notebook has the write already.
pub(crate) fn propose(notebook: &Notebook, write: &Write, joined: Option<&str>) -> Result<Written> {
    let (proposals, repo) = (&notebook.syncer.proposals, &notebook.store().repo);
    let (outbox, head) = (Outbox::lock(proposals), notebook.store().trial()?);
    let proposer = write.caller.as_proposer();
    let (view, own_view) = (View::new(&head.now, &proposer), View::new(&head.now, &write.caller));
    let mut open = proposals.open()?;
    let is_known = |view: &View, proposal: &Proposal| {
        view.is_author_of(proposal) || view.sees_all_of(proposal)
    };
    let joined =
        joined.map(|id| named(&open, id, |proposal| is_known(&own_view, proposal))).transpose()?;
    if let Some(proposal) = &joined {
        own_view.require_say_in(proposal)?;
        proposal.check_size()?;
    }
    open.retain(|proposal| proposal.excess.is_none() && is_known(&view, proposal));
    let is_joining = joined.is_some();
    let mut target = joined.or_else(|| holder_of(&open, write, &view, &head.now));

    let write_onto = |target: Option<&Proposal>| -> Result<Written> {
        let mut trial = head.clone();
        target.iter().try_for_each(|proposal| trial.join(proposal.tip, Side::Local))?;
        // Whatever the proposal does to the rules, those of the shared branch judge this write.
        trial.now.config = head.now.config.clone();
        write.commit(&mut trial, Destination::Proposal)
    };
    let mut written = write_onto(target.as_deref())?;
    // It only looked like a repeat, and the caller may have no say in that proposal.
    if !is_joining && !written.receipt.duplicate && target.take().is_some() {
        written = write_onto(None)?;
    }
    let path = written.receipt.path.clone();
    written.receipt.proposal = match written.commit.filter(|_| !written.receipt.duplicate) {
        None => target.filter(|holder| holder.files.iter().any(|file| file.change.path == path)),
        Some(commit) => {
            let commit = repo.objects.commit(commit)?;
            refuse_if_rejected(&view, notebook, &commit)?;
            let twin = outbox.twin_of(&commit, &open)?.filter(|_| target.is_none());
            written.receipt.duplicate = twin.is_some();
            Some(twin.map_or_else(|| outbox.add(commit, target.as_deref()), Ok)?)
        }
    }
    .map(|proposal| proposal.id.clone());
    Ok(written)
}

fn refuse_if_rejected(view: &View, notebook: &Notebook, commit: &Commit) -> Result<()> {
    let objects = &notebook.store().repo.objects;
    let changes = objects.diff(objects.tree_before(commit)?, commit.tree)?;
    let rejections = Rejections(&notebook.syncer.proposals).of(&changes)?;
    let Some(rejection) = rejections.iter().find(|rejection| view.knows_of(rejection)) else {
        return Ok(());
    };
    let message = format!("the same was in {}", rejected(rejection));
    Err(Error::new(ErrorCode::Rejected, message, "drop it, or change it to meet that objection"))
}

/// A proposal's id, who rejected it, and why. The reason is another's text, and stays in quotes.
pub(crate) fn rejected(rejection: &Rejection) -> String {
    let Rejection { id, by, reason, .. } = rejection;
    let [id, by] = [id, by].map(|text| format!("{:.100}", one_line(text)));
    match format!("{reason:.REASON_CHARS$}") {
        reason if reason.is_empty() => {
            format!("proposal {id}, which {by} rejected without a reason")
        }
        reason => format!("proposal {id}, which {by} rejected: {reason:?}"),
    }
}

/// By its id or its branch, among those for which `is_known` holds.
pub(crate) fn named(
    open: &[Arc<Proposal>],
    id: &str,
    is_known: impl Fn(&Proposal) -> bool,
) -> Result<Arc<Proposal>> {
    let id = id.trim().trim_start_matches(PROPOSAL_BRANCHES);
    open.iter().find(|open| open.id == id && is_known(open)).cloned().ok_or_else(|| {
        let next = "it may have been accepted or rejected; `cairn proposals` lists the open ones";
        let message = format!("no open proposal is called {:?}", format!("{id:.100}"));
        Error::new(ErrorCode::NotFound, message, next)
    })
}

/// The proposal that has this request already, by its key or by an equal new note.
fn holder_of(
    open: &[Arc<Proposal>],
    write: &Write,
    view: &View,
    head: &Snapshot,
) -> Option<Arc<Proposal>> {
    let has_key = |proposal: &&Arc<Proposal>| {
        write.key.given().is_some_and(|text| {
            proposal.commits.iter().any(|commit| Key::is_in(text, &commit.message))
        })
    };
    let by_content = || {
        let substance = |entry: &Entry| {
            let meta = entry.meta().filter(|_| entry.path.id().shortid().is_some())?;
            Some((scope_of(&entry.path, meta.kind).to_owned(), meta.fingerprint))
        };
        let files = write.plan(view, head).ok()?.files.into_iter();
        let mut new = files.filter(|(path, _)| head.catalog.get(path.as_str()).is_none());
        let note = new.find_map(|(path, bytes)| Some(Entry::read(path, Version([0; 32]), &bytes?)));
        let wanted = substance(&note?)?;
        open.iter().find(|proposal| {
            let mut new = proposal.files.iter().filter_map(|file| file.versions[1].as_deref());
            new.any(|entry| substance(entry).as_ref() == Some(&wanted))
        })
    };
    open.iter().find(has_key).or_else(by_content).cloned()
}
