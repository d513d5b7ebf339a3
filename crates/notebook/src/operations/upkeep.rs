//! Operations on the notebook as a whole.

use cairn_api::{IndexReport, Needs, Publishing, SyncOptions, SyncReport};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::Id;
use cairn_merge::Side;
use cairn_rules::Caller;
use cairn_store::author::signature;
use cairn_store::leaks::check_net_change;
use cairn_sync::{Exchange, Outbox, Repair, Tally, record_sync};
use cairn_worktree::{
    Commits, Saves, Taking, capture, commit_saves_for_review, shown, wait_for_git,
};

use crate::access::require;
use crate::notebook::Notebook;
use crate::operations::status::status;
use crate::options::Role;
use crate::redact;

/// Unlike a sync, this leaves people's quiet period alone.
pub(crate) fn publish(notebook: &Notebook, caller: &Caller) -> Result<()> {
    let is_published =
        notebook.syncer.remote.published() == Some(notebook.store().snapshot().commit);
    // A daemon outlives its callers, and publishes as it was told to.
    if is_published || notebook.options.role == Role::Daemon {
        return Ok(());
    }
    catch_up(notebook, caller)
}

/// As [`publish`], but it fetches even if there is nothing to push.
pub(crate) fn catch_up(notebook: &Notebook, caller: &Caller) -> Result<()> {
    let syncer = &notebook.syncer;
    if notebook.options.sync_every.is_none() {
        return Ok(());
    }
    let _place = syncer.remote.join_line()?;
    let unattended = |exchange: &mut Exchange<_>| {
        exchange.unattended();
        Ok(())
    };
    match syncer.pass_after(unattended) {
        Err(_) if syncer.is_stopping() => Err(Error::busy("the writer is leaving")),
        outcome => outcome.map(drop).map_err(|error| redact::remote(caller, error)),
    }
}

pub(crate) fn reach_remote(notebook: &Notebook) -> Result<()> {
    if notebook.publishing() == Publishing::InBackground { notebook.syncer.reach() } else { Ok(()) }
}

pub(crate) fn sync(
    notebook: &Notebook,
    caller: &Caller,
    options: &SyncOptions,
) -> Result<SyncReport> {
    let may_decide = require(&caller.grant, Needs::Everything);
    let _place = notebook.syncer.remote.join_line()?;
    let report = match may_decide {
        // Only the person at this machine can publish their own commits, or give up the time to amend.
        Ok(()) if caller.is_guest => sync_everything(notebook, options, Commits::Quiet)
            .map_err(|error| redact::remote(caller, error))?,
        Ok(()) => {
            let outcome = sync_everything(notebook, options, Commits::Synced);
            // What the exchange has recorded ends with the next one, which may be a daemon's.
            let is_its_own = |error: &&Error| {
                notebook.syncer.remote.failure().is_none_or(|known| known.message != error.message)
            };
            if notebook.store().repo.dirs.check_in_place().is_ok() {
                record_sync(&notebook.store().repo, outcome.as_ref().err().filter(is_its_own));
            }
            outcome.map_err(|error| redact::remote(caller, error))?
        }
        Err(refusal) if *options != SyncOptions::default() => return Err(refusal),
        // People's quiet period is not theirs to cut short, nor the counts theirs to know.
        Err(_) => {
            notebook.syncer.pass().map_err(|error| redact::remote(caller, error))?;
            SyncReport::default()
        }
    };
    Ok(report.status(notebook.read(caller, |view| status(view, notebook))?))
}

fn sync_everything(
    notebook: &Notebook,
    options: &SyncOptions,
    commits: Commits,
) -> Result<SyncReport> {
    let Notebook { worktree, syncer, pull_requests, .. } = notebook;
    if options.restore && options.accept_rewrite {
        let message = "a rewrite cannot be both restored and accepted";
        return Err(Error::invalid(message, "choose one of --restore and --accept-rewrite"));
    }
    let taking = if options.confirm_deletions { Taking::Confirmed } else { Taking::Asked };
    // Whoever asks for review does not publish, by asking, a commit that a save could not.
    let proposes_commits = options.propose && commits == Commits::Synced;
    let commits = if proposes_commits { Commits::Eligible } else { commits };
    let committed = match commits {
        // Whoever may not cut short the time to amend may not cut short a save either.
        Commits::Quiet if taking == Taking::Asked => worktree.commits.take(commits).map(|()| 0)?,
        _ => worktree.take_everything(commits, taking)?,
    };
    syncer.proposals.try_again();
    pull_requests.try_again();
    let mut proposal = None;
    if options.propose {
        syncer.fetch()?;
        let waiting = if proposes_commits { worktree.commits.waiting()? } else { None };
        proposal = propose_the_rest(notebook, waiting)?;
    }
    let SyncOptions { squash, restore, accept_rewrite, .. } = *options;
    let outcome =
        syncer.pass_after(|exchange| match (Repair { squash, restore, accept_rewrite }) {
            repair if repair == Repair::default() => Ok(()),
            repair => exchange.repair(repair).and_then(|()| worktree.commits.take(commits)),
        });
    // The branch may have taken all of it after all.
    let open = if proposal.is_some() { syncer.proposals.open()? } else { Vec::new() };
    let proposal = proposal.filter(|id| open.iter().any(|proposal| proposal.id == *id));
    worktree.checkpoints.make()?;
    let tally = match outcome {
        // The shared branch is expected to go on refusing what has just been proposed.
        Err(error) if options.propose && error.code == ErrorCode::Refused => Tally::default(),
        outcome => outcome?,
    };
    let report =
        SyncReport::default().committed(committed).pulled(tally.pulled).pushed(tally.pushed);
    syncer.proposals.failure().map_or(Ok(report.proposal(proposal)), Err)
}

/// Proposes the saves that need review, what the remote lacks, and the `waiting` commits. All stay
/// here as they are, so that nothing changes under an editor, and are level once it is accepted.
fn propose_the_rest(notebook: &Notebook, waiting: Option<Id>) -> Result<Option<String>> {
    let edits = notebook.store().exclusive(|writer| {
        let mut head = writer.tip.clone();
        commit_saves_for_review(writer, &mut head)?;
        waiting.map_or(Ok(()), |tip| head.join(tip, Side::Local))?;
        let base = notebook.syncer.remote.published().unwrap_or(writer.head().commit);
        check_net_change(&head.now, Some(base))?;
        head.edits_since(Some(base))
    })?;
    let message = match Vec::from_iter(edits.keys())[..] {
        [] => return Ok(None),
        [path] => format!("Change {}\n", cairn_note::one_line(&path.to_string())),
        _ => format!("Change {} files\n", edits.len()),
    };
    let (name, email) = notebook.store().repo.config.user();
    let outbox = Outbox::lock(&notebook.syncer.proposals);
    outbox.add_edits(&edits, signature(&name, &email), &message).map(Some)
}

/// Returns whether there were any.
pub(crate) fn commit_saves(notebook: &Notebook, caller: &Caller) -> Result<bool> {
    wait_for_git(notebook.store());
    notebook.worktree.scanner.find_saves()?;
    // People's quiet period is not a guest's to cut short.
    let taking = if caller.is_guest { Taking::Unasked } else { Taking::Asked };
    Ok(notebook.store().exclusive(|writer| capture(writer, Saves::All(taking)))? > 0)
}

/// Compares the folder's derived files with a rebuild.
pub(crate) fn check_index(notebook: &Notebook) -> Result<IndexReport> {
    wait_for_git(notebook.store());
    notebook.worktree.scanner.scan_folder()?;
    let (head, found) = notebook.store().exclusive(|writer| {
        // A daemon's derived files follow its writes by a moment, which is no fault.
        if notebook.options.role.stays() {
            writer.tip.regenerate()?;
            writer.make_durable()?;
        }
        Ok((writer.tip.clone(), shown(writer)))
    })?;
    let mut paths = head.now.catalog.all_derived();
    paths.extend(found.catalog.all_derived());
    let stale = head.outdated(&found, paths)?.into_iter().map(|(path, _)| path.to_string());
    Ok(IndexReport::default().stale(Vec::from_iter(stale)))
}

pub(crate) fn rebuild_index(notebook: &Notebook) -> Result<IndexReport> {
    if notebook.store().snapshot().config.review.protected {
        let message = "the shared branch is protected, so derived files go by proposal";
        let next = "run `cairn sync`, and merge the proposal `derived`";
        return Err(Error::new(ErrorCode::NeedsReview, message, next));
    }
    notebook.worktree.take_everything(Commits::Quiet, Taking::Unasked)?;
    let changed = notebook.store().exclusive(|writer| {
        writer.tip.mark_all_derived_dirty();
        writer.tip.regenerate()
    })?;
    notebook.worktree.checkpoints.make()?;
    Ok(IndexReport::default().stale(Vec::from_iter(changed.iter().map(ToString::to_string))))
}
