//! What is unpublished, why, and what to do.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
use cairn_api::{LeftOut, Publishing, Status, Warning};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Activity, Change, Id};
use cairn_note::count;
use cairn_rules::note_path;
use cairn_store::rendering;
use cairn_store::{Snapshot, oversize};
use cairn_sync::Proposal;
use cairn_worktree::{Obstacle, Report, Verdict};
use chrono::{DateTime, SubsecRound, Utc};

use crate::notebook::Notebook;
use crate::operations::review;
use crate::options::Role;
use crate::redact;
use crate::view::{View, timestamp};

const LEFT_OUT: usize = 100;

/// A healthy remote answers a fetch or a push well within this.
const SLOW_REMOTE: Duration = Duration::from_secs(5);

/// Long enough for someone who wonders why something was slow to come and ask.
const FAILURE_SHOWN_FOR: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn status(view: &View, notebook: &Notebook) -> Result<Status> {
    let (store, open) = (notebook.store(), review::visible(view, notebook)?);
    let mut status = Status::default()
        .branch(&store.branch)
        .synced(
            notebook
                .syncer
                .remote
                .fetched()
                .map(|time| timestamp(DateTime::<Utc>::from(time).trunc_subsecs(0))),
        )
        .daemon(notebook.options.role == Role::Daemon)
        .notes(view.note_count())
        .conflicts(view.conflicts().len())
        .proposals(open.len());
    if view.sees_everything() {
        status.remote = store.repo.remote.url();
        status.unpublished = notebook.syncer.remote.unpublished(store.snapshot().commit)?;
        if status.remote.is_some() && rendering::is_put_off(store)? {
            status.unpublished = status.unpublished.max(1);
        }
    } else {
        status.unpublished = unpublished_files(notebook, view)?;
    }
    status.warnings.extend(remote_warning(notebook, view, status.unpublished));
    status.warnings.extend(slow_remote_warning(notebook));
    status.warnings.extend(proposal_warning(notebook, view, &open)?);
    if let Some(error) = open.iter().find_map(|proposal| proposal.check_size().err()) {
        status.warnings.push(warning("proposal_limit", error.message, error.next));
    }
    if let Some(folder) = store.exclusive(Report::of)? {
        list_waiting_files(view, &folder, &open, &mut status);
        if view.sees_everything() {
            let warnings = folder_warnings(notebook, &folder, &status.left_out)?;
            status.warnings.extend(warnings);
        }
    }
    if view.sees_everything() {
        status.warnings.extend(crowd_warning(notebook));
        status.warnings.extend(setup_warnings(notebook));
    }
    Ok(status)
}

/// Takes no turn at the commit lock, so that it answers when that is stuck.
pub(crate) fn metrics(notebook: &Notebook) -> Result<String> {
    let (store, remote) = (notebook.store(), &notebook.syncer.remote);
    let now = store.snapshot();
    let unpublished = store.repo.remote.url().map_or(Ok(0), |_| remote.unpublished(now.commit))?;
    let lag = match unpublished {
        0 => 0,
        _ => notebook.metrics.seconds_behind(&store.repo, remote.published(), now.commit)?,
    };
    let edits = notebook.queue.depth();
    notebook.metrics.encode(&[
        ("write_queue_depth", "Requests waiting for the writer", store.waiting()),
        ("edit_queue_depth", "Edits waiting for their turn with the remote", edits),
        ("unpublished", "Accepted changes that the remote lacks", unpublished),
        ("sync_lag_seconds", "Age of the oldest change that the remote lacks", lag),
        ("sync_failing", "1 if the last exchange failed", remote.failure().is_some().into()),
        ("conflicts", "Open conflicts", now.catalog.conflicts().len()),
        ("notes", "Notes and pages", now.catalog.note_count()),
    ])
}

fn warning(code: &str, message: impl Into<String>, next: impl Into<String>) -> Warning {
    Warning::default().code(code).message(message).next(next)
}

fn commits_warning(notebook: &Notebook, tip: Id) -> Result<Warning> {
    let commits = format!("your own commits on {}", notebook.store().branch);
    let (message, next) = match notebook.worktree.commits.verdict_on(tip)? {
        Verdict::Eligible => (
            format!("{commits} have not been taken in yet"),
            "a daemon takes them after the quiet period, and `cairn sync` at once".into(),
        ),
        Verdict::Waiting(held) => (
            format!("{commits} wait for you, because a save could not publish {held}"),
            held.how_to_publish(),
        ),
        Verdict::Refused(held) => {
            (format!("Cairn will not push {commits}, because of {held}"), held.remedy())
        }
    };
    Ok(warning("commits_waiting", format!("{message}; the folder waits with them"), next))
}

/// Commits would count writes outside the grant, so a guest is told of files.
fn unpublished_files(notebook: &Notebook, view: &View) -> Result<usize> {
    let objects = &notebook.store().repo.objects;
    let published = objects.tree_of(notebook.syncer.remote.published())?;
    let changes = objects.diff(published, notebook.store().snapshot().tree)?;
    Ok(view.visible(changes.iter().filter_map(|change| note_path(change.path.as_ref()))).len())
}

fn remote_warning(notebook: &Notebook, view: &View, unpublished: usize) -> Option<Warning> {
    let publishing = notebook.publishing();
    if publishing == Publishing::NoRemote {
        let message = "there is no remote called origin, so notes stay on this machine";
        return Some(warning("no_remote", message, "to share them: git remote add origin URL"));
    }
    if let Some(failure) = notebook.syncer.remote.failure() {
        let code = match failure.code {
            ErrorCode::Refused => "refused",
            ErrorCode::Rewritten => "rewritten",
            ErrorCode::Offline => "offline",
            ErrorCode::Damaged => "damaged",
            ErrorCode::Secret => "secret",
            _ => "sync_failed",
        };
        let failure = redact::remote(view.caller, failure);
        return Some(warning(code, failure.message, failure.next));
    }
    if notebook.syncer.proposals.was_refused(notebook.store().snapshot().commit) && unpublished > 0
    {
        let message =
            "the remote takes no push to the shared branch, so derived files are proposed";
        let next = "merge the proposal `derived`, and set `protected = true` under [review] in .cairn/config.toml";
        return Some(warning("protected", message, next));
    }
    let next = match publishing {
        Publishing::InBackground => "wait a moment, or run `cairn sync`",
        _ => "cairn sync",
    };
    let message = format!("the remote lacks {}", count(unpublished, "change"));
    (unpublished > 0).then(|| warning("unpublished", message, next))
}

fn crowd_warning(notebook: &Notebook) -> Option<Warning> {
    let config = &notebook.store().snapshot().config;
    let could_help = config.allows_inboxes() && !config.inboxes;
    let is_crowded = could_help && notebook.syncer.races.are_often_lost();
    let message = "other machines' pushes keep getting in first, so new notes are slow to spread";
    let next = "let them share pushes: set `inboxes = true` under [sync] in .cairn/config.toml";
    is_crowded.then(|| warning("crowded", message, next))
}

fn slow_remote_warning(notebook: &Notebook) -> Option<Warning> {
    let waited = notebook.syncer.remote.unanswered_for().filter(|time| *time > SLOW_REMOTE)?;
    let message = format!("a sync has been waiting for the remote for {} s", waited.as_secs());
    Some(warning("slow_remote", message, "wait; writes are kept here meanwhile"))
}

fn proposal_warning(
    notebook: &Notebook,
    view: &View,
    open: &[Arc<Proposal>],
) -> Result<Option<Warning>> {
    let (proposals, mut unsent) = (&notebook.syncer.proposals, 0);
    for proposal in open {
        unsent += usize::from(!proposals.is_sent(proposal)?);
    }
    if unsent == 0 || notebook.publishing() == Publishing::NoRemote {
        return Ok(None);
    }
    let (message, next) = match proposals.failure().map(|error| redact::remote(view.caller, error))
    {
        Some(failure) => (failure.message, failure.next),
        None => (format!("the remote lacks {}", count(unsent, "proposal")), "cairn sync".into()),
    };
    Ok(Some(warning("unsent_proposals", message, next)))
}

fn setup_warnings(notebook: &Notebook) -> Vec<Warning> {
    let (store, now) = (notebook.store(), notebook.store().snapshot());
    let problems = [
        now.config.problem.clone(),
        store.settings().problem(),
        notebook.pull_requests.setting_problem(),
    ];
    let problems = problems.into_iter().flatten();
    let mut warnings: Vec<_> =
        problems.map(|problem| warning("config", problem, "correct the setting")).collect();
    warnings.extend(path_warning(&now));
    warnings.extend(notebook.pull_requests.problem(None).map(|problem| {
        let next =
            "for GitHub run `gh auth login`, for Gitea set CAIRN_FORGE_TOKEN, or see to what it says; then `cairn sync`";
        warning("no_pull_request", problem, next)
    }));
    for page in now.config.derived.map(|derive| now.catalog.displaced(derive)).unwrap_or_default() {
        let message =
            format!("{page} is a person's page, so its folder has no derived file of that name");
        let next = "nothing, or rename the page to get one";
        warnings.push(warning("displaced_index", message, next));
    }
    for (job, at) in &*notebook.failed_jobs.lock() {
        if store.clock.since(*at) < FAILURE_SHOWN_FOR {
            let bug = Error::bug(format!(
                "the background task \"{job}\" met a bug, and was started again"
            ));
            warnings.push(warning("task_failed", bug.message, bug.next));
        }
    }
    warnings
}

fn path_warning(snapshot: &Snapshot) -> Option<Warning> {
    let error = oversize::of_path(snapshot.out_of_reach.get_min()?.as_ref())?;
    let message = match snapshot.out_of_reach.len() - 1 {
        0 => format!("{error}, so it is kept but not read"),
        others => format!("{error}, so it is kept but not read, as are {others} more"),
    };
    let next =
        "`cairn check` lists such files; `git mv` or `git rm` them, commit, and run `cairn sync`";
    Some(warning("path_limit", message, next))
}

fn list_waiting_files(view: &View, folder: &Report, open: &[Arc<Proposal>], status: &mut Status) {
    let is_seen = |path: &BString| {
        view.sees_everything() || note_path(path.as_ref()).is_some_and(|path| view.sees(&path))
    };
    status.uncommitted =
        folder.saves.iter().chain(&folder.held_deletions).filter(|path| is_seen(path)).count();
    let seen = Vec::from_iter(folder.left_out.iter().filter(|file| is_seen(&file.path)));
    status.more_left_out = seen.len().saturating_sub(LEFT_OUT);
    for file in some_for_each_reason(seen) {
        let reason = match view.sees_everything() {
            true => reason_for(file, open),
            // A reason can name another file, or the fingerprint of a secret.
            false => "the notebook's owner can see why".into(),
        };
        status.left_out.push(LeftOut::default().path(file.path.to_string()).reason(reason));
    }
}

/// The reasons take turns, so that a folder of build output does not hide the note that holds a secret.
fn some_for_each_reason(mut files: Vec<&cairn_worktree::LeftOut>) -> Vec<&cairn_worktree::LeftOut> {
    let mut counts = HashMap::<&str, usize>::new();
    files.sort_by_cached_key(|file| {
        *counts.entry(&file.reason).and_modify(|count| *count += 1).or_default()
    });
    files.truncate(LEFT_OUT);
    files.sort_by_key(|file| &file.path);
    files
}

fn reason_for(file: &cairn_worktree::LeftOut, open: &[Arc<Proposal>]) -> String {
    let is_save = |change: &Change| {
        change.path == file.path && change.new.is_some_and(|new| Some(new.id) == file.content)
    };
    let has_save = |proposal: &Proposal| proposal.files.iter().any(|file| is_save(&file.change));
    match open.iter().find(|proposal| has_save(proposal)) {
        Some(proposal) => format!("it waits for review in proposal {}", proposal.id),
        None => file.reason.clone(),
    }
}

fn folder_warnings(
    notebook: &Notebook,
    folder: &Report,
    left_out: &[LeftOut],
) -> Result<Vec<Warning>> {
    let (branch, mut warnings, mut own_commits) = (&notebook.store().branch, Vec::new(), None);
    match &folder.activity {
        Activity::Away(why) => warnings.push(warning(
            "paused",
            format!("{why}, so the folder is left alone; writes are still accepted and published"),
            match folder.is_sparse {
                true => "run `git sparse-checkout reapply --no-sparse-index`".into(),
                false => format!("finish, and return to {branch}; the folder then catches up"),
            },
        )),
        Activity::Locked(lock) => warnings.push(warning(
            "locked",
            format!("{} exists, so the branch and the folder wait", lock.display()),
            "if no git command is running, delete that file",
        )),
        _ => own_commits = folder.own_commits,
    }
    if let Some(git) = &folder.running_git {
        let message = format!("{git} is running, so the branch and the folder wait");
        warnings.push(warning("paused", message, "finish that; the folder then catches up"));
    }
    if let Some(path) = &folder.held_open {
        let message = format!(
            "a program has {path} open for writing, so it lacks newer changes, and git shows it as modified"
        );
        warnings.push(warning("open_file", message, "close it there; the file then catches up"));
    }
    warnings.extend(folder.repositories.iter().take(LEFT_OUT).map(|path| {
        warning(
            "nested_repository",
            format!("{path} is a submodule or a repository of its own, so its notes are neither searched nor published"),
            "make it a notebook of its own with `cairn init` there, or copy its notes into this one",
        )
    }));
    if !folder.held_deletions.is_empty() {
        warnings.push(warning(
            "mass_deletion",
            format!("{} vanished from the folder or were emptied at once, which is not committed", count(folder.held_deletions.len(), "file")),
            "`cairn sync --confirm-deletions` deletes them everywhere; `git checkout .` brings them back",
        ));
    }
    if let Some(example) = folder.restored.first() {
        let files = count(folder.restored.len(), "file");
        let message = format!("restored {files} that git had put back, such as {example}");
        warnings.push(warning("restored", message, "to undo an accepted change, use `git revert`"));
    }
    warnings.extend(own_commits.map(|tip| commits_warning(notebook, tip)).transpose()?);
    if let Some((path, obstacle)) = &folder.obstacle {
        let (cause, next) = match (obstacle, left_out.iter().find(|file| file.path == *path)) {
            (Obstacle::Private, _) => (
                format!(", because a shared {path} would take the place of your private file"),
                "move your file to a name that stays private".into(),
            ),
            (Obstacle::Unwritable, _) => (
                format!(", because {path} cannot be written"),
                "move away any file or folder that is in its way".into(),
            ),
            (Obstacle::Changed, file) => (
                format!(" for your change to {path}"),
                file.map_or("commit or undo it, or run `cairn sync`".into(), |file| {
                    format!("undo it, or see to why it is left out: {}", file.reason)
                }),
            ),
        };
        let message = format!("{branch} and the folder wait{cause}");
        warnings.push(warning("branch_behind", message, next));
    }
    Ok(warnings)
}
