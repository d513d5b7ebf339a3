//! What is unpublished, why, and what to do.

use std::sync::Arc;
use std::time::Duration;

use cairn_api::{ErrorCode, LeftOut, State, Status, Warning};
use cairn_git::{Activity, Change, Id};
use cairn_rules::{Offer, note_path};

use super::{Publishing, Session};
use crate::Role;
use crate::commits::Verdict;
use crate::disk::Taking;
use crate::error::Result;
use crate::proposal::Proposal;
use crate::view::View;
use crate::writer::Writer;

const LEFT_OUT: usize = 100;

/// Long enough for the person whose `git clean` was undone to come and ask why.
const RESTORED_FOR: Duration = Duration::from_secs(600);

fn warning(code: &str, message: impl Into<String>, next: impl Into<String>) -> Warning {
    Warning::default().code(code).message(message).next(next)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Session<'_> {
    pub(crate) fn status(&self) -> Result<Status> {
        let engine = self.engine;
        self.read(|view| {
            let open = self.visible_proposals(view)?;
            let mut status = Status::default()
                .branch(&engine.branch)
                .daemon(engine.options.role == Role::Daemon)
                .conflicts(view.conflicts().len())
                .proposals(open.len());
            if view.sees_everything() {
                status.notes = view.catalog.note_count();
                status.remote = engine.repo.remote_url();
                status.unpublished = engine.link.unpublished(&engine.repo, view.snapshot.commit)?;
            } else {
                let notes = view.catalog.entries("", None).filter(|it| it.meta().is_some());
                let counts = |path| view.sees(path) && view.state(path) != State::Sibling;
                status.notes = notes.filter(|note| counts(&note.path)).count();
                status.unpublished = self.unpublished_files(view)?;
            }
            status.warnings.extend(self.remote_warning(&status, self.publishing()?));
            status.warnings.extend(self.proposal_warning(&open)?);
            status.warnings.extend(open.iter().find_map(|proposal| proposal.size_warning()));
            let (obstacle, fork) = engine.desk.alone(|writer| {
                let fork = describe_folder(writer, view, &open, &mut status)?;
                let obstacle = writer.obstacle()?;
                Ok((obstacle.map(|path| describe_obstacle(writer, &path, &status)), fork))
            })?;
            if view.sees_everything() {
                status.warnings.extend(fork.map(|tip| self.commits_warning(tip)).transpose()?);
                status.warnings.extend(obstacle);
                status.warnings.extend(self.setup_warnings(view));
            }
            Ok(status)
        })
    }

    fn commits_warning(&self, tip: Id) -> Result<Warning> {
        let commits = format!("your own commits on {}", self.engine.branch);
        let (message, next) = match self.engine.verdict_on(tip)? {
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
    fn unpublished_files(&self, view: &View) -> Result<usize> {
        let repo = &self.engine.repo;
        let changes = repo.diff(repo.tree_of(self.engine.link.published())?, view.snapshot.tree)?;
        Ok(view.visible(changes.iter().filter_map(|change| note_path(change.path.as_ref()))).len())
    }

    fn remote_warning(&self, status: &Status, publishing: Publishing) -> Option<Warning> {
        if publishing == Publishing::NoRemote {
            let message = "there is no remote, so notes stay on this machine";
            return Some(warning("no_remote", message, "to share them: git remote add origin URL"));
        }
        if let Some(failure) = self.engine.link.failure() {
            let code = match failure.code() {
                ErrorCode::Refused => "refused",
                ErrorCode::Rewritten => "rewritten",
                ErrorCode::Offline => "offline",
                ErrorCode::Damaged => "damaged",
                ErrorCode::Secret => "secret",
                _ => "sync_failed",
            };
            let failure = self.discreetly(failure).0;
            return Some(warning(code, failure.message, failure.next));
        }
        if *self.engine.shelf.refused.lock() == Some(self.engine.desk.snapshot().commit)
            && status.unpublished > 0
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
        let message = format!("the remote lacks {}", count(status.unpublished, "change"));
        (status.unpublished > 0).then(|| warning("unpublished", message, next))
    }

    fn proposal_warning(&self, open: &[Arc<Proposal>]) -> Result<Option<Warning>> {
        let (engine, mut unsent) = (self.engine, 0);
        for proposal in open.iter().filter(|_| engine.repo.remote_url().is_some()) {
            unsent += usize::from(!engine.is_sent(proposal)?);
        }
        Ok((unsent > 0).then(|| match engine.shelf.failure.lock().clone() {
            Some(failure) => {
                let failure = self.discreetly(failure).0;
                warning("unsent_proposals", failure.message, failure.next)
            }
            None => {
                let message = format!("the remote lacks {}", count(unsent, "proposal"));
                warning("unsent_proposals", message, "cairn sync")
            }
        }))
    }

    fn setup_warnings(&self, view: &View) -> Vec<Warning> {
        let config = &view.snapshot.config;
        let problems = config.problem.clone().into_iter().chain(self.engine.settings().problem());
        let problems = problems.chain(self.engine.forge_problem());
        let mut warnings: Vec<_> =
            problems.map(|it| warning("config", it, "correct the setting")).collect();
        warnings.extend(crate::oversize::warning(view.snapshot));
        warnings.extend(self.engine.shelf.requests.problem(None).map(|problem| {
            let next = "for GitHub run `gh auth login`, for Gitea set CAIRN_FORGE_TOKEN; then `cairn sync`";
            warning("no_pull_request", problem, next)
        }));
        for page in config.derived.map(|derive| view.catalog.displaced(derive)).unwrap_or_default()
        {
            let message = format!(
                "{page} is a person's page, so its folder has no derived file of that name"
            );
            warnings.push(warning(
                "displaced_index",
                message,
                "nothing, or rename the page to get one",
            ));
        }
        warnings
    }
}

fn describe_obstacle(writer: &Writer, path: &bstr::BString, status: &Status) -> Warning {
    let (branch, edit) =
        (&writer.branch.name, writer.disk.as_ref().and_then(|disk| disk.edits.get(path)));
    if edit.is_some_and(|edit| edit.is_private()) {
        let message = format!(
            "{branch} and the folder wait, because a shared {path} would take the place of your private file"
        );
        return warning("branch_behind", message, "move your file to a name that stays private");
    }
    if edit.is_none() && writer.disk.as_ref().is_some_and(|disk| disk.unwritable() == Some(path)) {
        let message = format!("{branch} and the folder wait, because {path} cannot be written");
        return warning(
            "branch_behind",
            message,
            "move away any file or folder that is in its way",
        );
    }
    let message = format!("{branch} and the folder wait for your change to {path}");
    let next = match status.left_out.iter().find(|file| file.path == *path) {
        Some(file) => format!("undo it, or see to why it is left out: {}", file.reason),
        None => "commit or undo it, or run `cairn sync`".into(),
    };
    warning("branch_behind", message, next)
}

/// Returns the tip of the person's commits, if any wait.
fn describe_folder(
    writer: &mut Writer,
    view: &View,
    open: &[Arc<Proposal>],
    status: &mut Status,
) -> Result<Option<Id>> {
    let Some((disk, mut peers)) = writer.on_disk() else { return Ok(None) };
    let activity = disk.probe(&mut peers)?;
    let mut triage = disk.triage(peers.head, Offer::Save, Taking::Unasked);
    triage.left_out.extend(disk.trouble.clone());
    let is_seen = |path: &bstr::BString| {
        view.sees_everything() || note_path(path.as_ref()).is_some_and(|path| view.sees(&path))
    };
    status.uncommitted =
        triage.wanted.iter().chain(&triage.held).filter(|path| is_seen(path)).count();
    let left_out = triage.left_out.iter().filter(|(path, _)| is_seen(path)).take(LEFT_OUT);
    let proposed_in = |path: &bstr::BString| {
        let saved = disk.edits.get(path)?.content.as_ref()?.id;
        let is_save =
            |change: &Change| change.path == *path && change.new.is_some_and(|it| it.id == saved);
        let proposal = open.iter().find(|it| it.files.iter().any(|file| is_save(&file.change)))?;
        Some(format!("it waits for review in proposal {}", proposal.id))
    };
    let describe = |(path, why): &(bstr::BString, String)| {
        LeftOut::default().path(path.to_string()).reason(proposed_in(path).unwrap_or(why.clone()))
    };
    status.left_out = left_out.map(describe).collect();
    if !view.sees_everything() {
        // A reason can name another file, or the fingerprint of a secret.
        status
            .left_out
            .iter_mut()
            .for_each(|it| it.reason = "the notebook's owner can see why".into());
        return Ok(None);
    }

    let (warnings, branch) = (&mut status.warnings, &peers.branch.name);
    let (mut fork, is_idle) = (None, activity == Activity::Idle);
    match activity {
        Activity::Away(why) => warnings.push(warning(
            "paused",
            format!("{why}, so the folder is left alone; writes are still accepted and published"),
            match disk.index.is_sparse() {
                true => "run `git sparse-checkout reapply --no-sparse-index`".into(),
                false => format!("finish, and return to {branch}; the folder then catches up"),
            },
        )),
        Activity::Locked(lock) => warnings.push(warning(
            "locked",
            format!("{} exists, so the branch and the folder wait", lock.display()),
            "if no git command is running, delete that file",
        )),
        _ => fork = peers.branch.fork.and(peers.branch.tip),
    }
    if let Some(git) = peers.head.repo.running_git().filter(|_| is_idle && disk.is_behind()) {
        let message = format!("{git} is running, so the branch and the folder wait");
        warnings.push(warning("paused", message, "finish that; the folder then catches up"));
    }
    if let Some(path) = disk.held_open().next() {
        let message = format!(
            "a program has {path} open for writing, so it lacks newer changes, and git shows it as modified"
        );
        warnings.push(warning("open_file", message, "close it there; the file then catches up"));
    }
    if !triage.held.is_empty() {
        warnings.push(warning(
            "mass_deletion",
            format!("{} vanished from the folder or were emptied at once, which is not committed", count(triage.held.len(), "file")),
            "`cairn sync --confirm-deletions` deletes them everywhere; `git checkout .` brings them back",
        ));
    }
    if let Some((_, paths)) = disk.restored.as_ref().filter(|(at, _)| at.elapsed() < RESTORED_FOR)
        && let Some(example) = paths.first()
    {
        let files = count(paths.len(), "file");
        let message = format!("restored {files} that git had put back, such as {example}");
        warnings.push(warning("restored", message, "to undo an accepted change, use `git revert`"));
    }
    Ok(fork)
}
