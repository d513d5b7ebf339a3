//! Fetching and pushing through the user's own `git`, which brings their SSH and credentials.

use std::path::Path;
use std::process::Command;

use crate::command::{self, Output, Patience};
use crate::durable::{remove_if_present, sync_files};
use crate::error::Result;
use crate::lock::lock_path;
use crate::{Id, PROPOSAL_BRANCHES, PROPOSAL_MIRROR, Repository};

/// Where a fetch leaves the remote's tip, before anyone has judged it.
const INCOMING: &str = "refs/cairn/incoming";

/// How an address starts that git hands to `git-remote-cairn`.
const HELPER: &str = "cairn::";

/// What servers say when another push got in first, if git could not tell beforehand.
const RACE_WORDS: [&str; 7] = [
    "(stale info)",
    "(fetch first)",
    "(non-fast-forward)",
    "cannot lock ref",
    "failed to update ref",
    "incorrect old value",
    "reference already exists",
];

/// What servers say when they know who is asking, and the answer is no.
const DENIAL_WORDS: [&str; 3] = ["error: 403", "denied to", "not allowed to push"];

/// How git's progress lines start, with or without `remote: ` before them.
const PROGRESS: [&str; 11] = [
    "Transferring objects",
    "Enumerating objects",
    "Counting objects",
    "Compressing objects",
    "Writing objects",
    "Receiving objects",
    "Resolving deltas",
    "Delta compression",
    "Total ",
    "Cloning into",
    "hint:",
];

/// A hook can print without end, and its words are kept for `status`.
const MESSAGE_CHARS: usize = 2000;

/// Why a remote did not do what was asked, in git's or the remote's words.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    /// No answer came, or a pre-push hook failed. A push may have landed all the same.
    #[error("{0}")]
    Unreachable(String),
    /// Another push got in first.
    #[error("{0}")]
    Outrun(String),
    /// The remote said no.
    #[error("{0}")]
    Refused(String),
    /// The fault is on this machine.
    #[error(transparent)]
    Local(#[from] crate::Error),
}

/// What a clone holds.
#[derive(Clone, Copy)]
pub enum CloneKind<'a> {
    /// Every branch, with the remote's default checked out.
    Whole,
    /// Every branch and no folder. It tracks the remote's branches like any other clone.
    Bare,
    /// This branch alone.
    Branch(&'a str),
}

/// One branch of `origin`.
pub struct Remote<'a> {
    repo: &'a Repository,
    branch: &'a str,
}

impl Repository {
    /// `branch` on `origin`, whether or not that remote is set.
    pub fn remote<'a>(&'a self, branch: &'a str) -> Remote<'a> {
        Remote { repo: self, branch }
    }

    /// The address of `origin`, without any password in it.
    pub fn remote_url(&self) -> Option<String> {
        self.config("remote.origin.url").map(|url| without_credentials(&url))
    }

    /// Points `origin` at `url`.
    pub fn set_remote(&self, url: &str) -> Result<()> {
        let verb = if self.remote_url().is_some() { "set-url" } else { "add" };
        command::run(self.git().args(["remote", verb, "--", "origin", &spelled_for_git(url)]), b"")
            .map(drop)
    }

    /// Has plain git fetch no branch of `origin` but this one.
    pub fn follow_only(&self, branch: &str) -> Result<()> {
        command::run(self.git().args(["remote", "set-branches", "--", "origin", branch]), b"")
            .map(drop)
    }

    /// Makes a fresh clone of `url` in `folder`.
    pub fn clone_into(
        url: &str,
        folder: &Path,
        kind: CloneKind,
        patience: &Patience,
    ) -> Result<(), RemoteError> {
        let (mut clone, url) = (command::git(Path::new(".")), spelled_for_git(url));
        find_helper(&mut clone, &url);
        // Before 2.38.2, git refuses `--origin` together with `--bare`.
        clone.args(["-c", "clone.defaultRemoteName=origin"]);
        clone.env("GIT_DEFAULT_REF_FORMAT", "files").args(["clone", "--progress"]);
        match kind {
            CloneKind::Whole => &mut clone,
            CloneKind::Bare => clone.args([
                "--bare",
                "--template=",
                "--config=remote.origin.fetch=+refs/heads/*:refs/remotes/origin/*",
            ]),
            // A clone of a local folder would otherwise get every object.
            CloneKind::Branch(branch) => {
                clone.args(["--single-branch", "--no-local", "--no-tags", "--branch", branch])
            }
        };
        clone.args(["--", &url]).arg(folder);
        let output = command::run_patiently(&mut clone, patience)?;
        if output.success { Ok(()) } else { Err(RemoteError::Unreachable(words(&output))) }
    }

    /// Whether the repository at `url` has this branch.
    pub fn has_branch_at(
        url: &str,
        branch: &str,
        patience: &Patience,
    ) -> Result<bool, RemoteError> {
        let (mut list, url) = (command::git(Path::new(".")), spelled_for_git(url));
        find_helper(&mut list, &url);
        let name = format!("refs/heads/{branch}");
        let output = command::run_patiently(list.args(["ls-remote", "--", &url, &name]), patience)?;
        match output.success {
            true => Ok(output.stdout.split_whitespace().any(|word| word == name)),
            false => Err(RemoteError::Unreachable(words(&output))),
        }
    }

    /// Forgets `origin`.
    pub fn remove_remote(&self) -> Result<()> {
        command::run(self.git().args(["remote", "remove", "origin"]), b"").map(drop)
    }

    /// The branches that the last clone or plain fetch saw on `origin`.
    pub fn remote_branches(&self) -> Result<Vec<String>> {
        let mut list = self.git();
        list.args(["for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin/"]);
        let names = String::from_utf8_lossy(&command::run(&mut list, b"")?).into_owned();
        Ok(names.lines().filter(|name| *name != "HEAD").map(str::to_owned).collect())
    }

    /// Makes `HEAD` name `branch`. Only for a repository that has no commit checked out.
    pub fn start_on(&self, branch: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        command::run(self.git().args(["symbolic-ref", "HEAD", &name]), b"").map(drop)
    }
}

impl Remote<'_> {
    /// Fetches the branch and returns its tip, now durable here; `None` if the remote lacks it.
    /// The proposals come along, so that they cost no connection of their own.
    pub fn fetch(&self, patience: &Patience) -> Result<Option<Id>, RemoteError> {
        let mut fetch = self.git();
        // Always a pack, so that one sync covers it. FETCH_HEAD belongs to the person's `git pull`.
        fetch.args(["-c", "fetch.unpackLimit=1", "-c", "fetch.writeCommitGraph=false", "fetch"]);
        fetch.args(["--progress", "--no-tags", "--no-write-fetch-head", "--refmap="]);
        fetch.args(["--prune", "--no-prune-tags"]);
        fetch.args(["--no-auto-maintenance", "--no-recurse-submodules", "origin"]);
        fetch.arg(format!("+refs/heads/{}:{INCOMING}", self.branch));
        fetch.arg(format!("+refs/heads/{PROPOSAL_BRANCHES}*:{PROPOSAL_MIRROR}*"));
        let output = command::run_patiently(&mut fetch, patience)?;
        if output.success {
            self.repo.sync_packs()?;
            Ok(self.last_fetched()?)
        } else if output.stderr.contains("couldn't find remote ref") {
            self.repo.delete_ref(INCOMING)?;
            Ok(None)
        } else {
            Err(RemoteError::Unreachable(words(&output)))
        }
    }

    /// Asks the remote about the branch, and takes nothing from it.
    pub fn reach(&self, patience: &Patience) -> Result<(), RemoteError> {
        let output = command::run_patiently(
            self.git().args(["ls-remote", "origin", self.branch]),
            patience,
        )?;
        if output.success { Ok(()) } else { Err(RemoteError::Unreachable(words(&output))) }
    }

    /// The tip that the last fetch found.
    pub fn last_fetched(&self) -> Result<Option<Id>> {
        self.repo.get_ref(INCOMING)
    }

    /// Pushes a flushed commit to the branch. It never forces.
    pub fn push(&self, commit: Id, patience: &Patience) -> Result<(), RemoteError> {
        self.push_with(&[], &commit.to_string(), patience).map(drop)
    }

    /// Returns what the remote said. An empty `source` deletes the branch.
    pub(crate) fn push_with(
        &self,
        flags: &[String],
        source: &str,
        patience: &Patience,
    ) -> Result<String, RemoteError> {
        let mut push = self.with_helper(self.repo.plain_git());
        if self.repo.config_flag("remote.origin.mirror") {
            push.args(["-c", "remote.origin.mirror=false"]);
        }
        push.args(["push", "--porcelain", "--progress"]);
        push.args(["--no-follow-tags", "--no-signed", "--recurse-submodules=no"]).args(flags);
        push.arg("origin").arg(format!("{source}:refs/heads/{}", self.branch));
        let output = command::run_patiently(&mut push, patience)?;
        // git has moved the tracking ref without a sync, and its lock must not come back after a
        // power cut.
        let tracking = self.repo.common_dir.join(self.tracking_ref());
        sync_files(std::slice::from_ref(&tracking))?;
        crate::sync_folder(tracking.parent().unwrap_or(Path::new(".")))?;
        let words = words(&output);
        if output.success {
            return Ok(words);
        }
        let says = |any: &[&str]| any.iter().any(|phrase| words.contains(phrase));
        Err(if says(&RACE_WORDS) {
            RemoteError::Outrun(words)
        } else if says(&["[remote rejected]", "[rejected]"]) || says(&DENIAL_WORDS) {
            RemoteError::Refused(words)
        } else {
            RemoteError::Unreachable(words)
        })
    }

    /// Mends what a fetch, or the push of `offered`, left if the machine stopped during it.
    pub fn clean_up_after_crash(&self, offered: Option<Id>) -> Result<()> {
        let repo = self.repo;
        // git names what it has fetched before the pack's own name is safe, and would then refuse
        // every fetch.
        let proposals = repo.refs_under(PROPOSAL_MIRROR)?.into_iter();
        let proposals = proposals.map(|(name, id)| (format!("{PROPOSAL_MIRROR}{name}"), id));
        for (name, id) in proposals.chain(self.last_fetched()?.map(|id| (INCOMING.into(), id))) {
            if repo.commit_if_present(id)?.is_none() {
                remove_if_present(&repo.common_dir.join(name))?;
            }
        }
        // A tracking ref that a push had yet to sync may be torn, which would stop every fetch too.
        let tracking = walkdir::WalkDir::new(repo.common_dir.join("refs/remotes/origin"));
        for file in tracking.into_iter().flatten().map(|file| file.into_path()) {
            let is_whole = |text: Vec<u8>| {
                text.starts_with(b"ref: ")
                    || Id::from_hex(text.trim_ascii()).is_ok_and(|id| id.kind() == repo.hash)
            };
            let is_lock = file.extension().is_some_and(|extension| extension == "lock");
            if !is_lock && std::fs::read(&file).is_ok_and(|text| !is_whole(text)) {
                remove_if_present(&file)?;
            }
        }
        let lock = lock_path(&repo.common_dir.join(self.tracking_ref()));
        if let (Some(offered), Ok(held)) = (offered, std::fs::read_to_string(&lock))
            && offered.to_string().starts_with(held.trim_end_matches(['\n', '\0']))
        {
            remove_if_present(&lock)?;
        }
        Ok(())
    }

    /// Where plain git last saw the branch on the remote.
    pub fn tracked(&self) -> Result<Option<Id>> {
        self.repo.get_ref(&self.tracking_ref())
    }

    /// Tells plain git where the remote is, so that `git status` and `git pull` make sense.
    pub fn track(&self, tip: Id) -> Result<()> {
        let key = |name: &str| format!("branch.{}.{name}", self.branch);
        if self.repo.config(&key("remote")).is_none() {
            self.repo.set_config(&key("merge"), &format!("refs/heads/{}", self.branch))?;
            self.repo.set_config(&key("remote"), "origin")?;
        }
        self.repo.set_ref(&self.tracking_ref(), tip)
    }

    pub(crate) fn git(&self) -> Command {
        self.with_helper(self.repo.git())
    }

    fn with_helper(&self, mut git: Command) -> Command {
        find_helper(&mut git, &self.repo.remote_url().unwrap_or_default());
        git
    }

    pub(crate) fn tracking_ref(&self) -> String {
        format!("refs/remotes/origin/{}", self.branch)
    }
}

/// People may leave out the part of a bucket's address that names the helper.
pub fn spelled_for_git(url: &str) -> String {
    if url.starts_with("s3://") { format!("{HELPER}{url}") } else { url.into() }
}

/// The helper is installed beside Cairn, which an MCP client or a service may start with no PATH
/// to it. That folder comes last, so that it brings in no other program.
fn find_helper(git: &mut Command, url: &str) {
    let folder = std::env::current_exe().ok().and_then(|it| Some(it.parent()?.to_owned()));
    let path = std::env::var_os("PATH").filter(|_| url.starts_with(HELPER));
    if let Some(Ok(path)) =
        path.map(|it| std::env::join_paths(std::env::split_paths(&it).chain(folder)))
    {
        git.env("PATH", path);
    }
}

/// What a failed command said, without its progress meters.
fn words(output: &Output) -> String {
    let verdicts = output.stdout.lines().filter(|line| line.starts_with('!'));
    let verdicts = verdicts.filter_map(|line| line.rsplit('\t').next());
    let lines = output.stderr.split(['\r', '\n']).map(str::trim).filter(|line| {
        let text = line.trim_start_matches("remote:").trim();
        !text.is_empty() && !PROGRESS.iter().any(|meter| text.starts_with(meter))
    });
    let text = verdicts.chain(lines).collect::<Vec<_>>().join("; ");
    let text: Vec<_> = text.split(' ').map(without_credentials).collect();
    text.join(" ").chars().filter(|c| !c.is_control()).take(MESSAGE_CHARS).collect()
}

fn without_credentials(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, rest)) if scheme.contains("http") || scheme.ends_with("s3") => {
            let authority = rest.split('/').next().unwrap_or(rest);
            format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
        }
        _ => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_the_remotes_words_and_drops_meters_and_passwords() {
        let output = Output {
            success: false,
            stdout: "To x\n!\tabc:refs/heads/main\t[remote rejected] (hook declined)\nDone".into(),
            stderr: "Writing objects: 50%\rWriting objects: 100%\nremote: main is protected  \n\
                     error: failed to push some refs to 'https://ana:hunter2@example.com/a@b'"
                .into(),
        };
        assert_eq!(
            words(&output),
            "[remote rejected] (hook declined); remote: main is protected; \
             error: failed to push some refs to 'https://example.com/a@b'"
        );
    }
}
