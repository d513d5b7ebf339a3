//! Fetching and pushing through the user's own `git`, which brings their SSH and credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use crate::address::{find_helper, spelled_for_git, without_credentials};
use crate::command::{self, Patience};
use crate::durable::{sync_file, sync_folder};
use crate::error::{At, Result};
use crate::pack::PRUNED_RETRIES;
use crate::remote_error::{RemoteError, all_words, reached, words};
use crate::{Config, Dirs, Id, Objects, Refs, is_branch_name};

/// Where a fetch leaves the remote's tip, before anyone has judged it.
pub(crate) const INCOMING: &str = "refs/cairn/incoming";

/// How the names of proposals' branches start.
pub const PROPOSAL_BRANCHES: &str = "cairn/proposals/";

/// Where each fetch keeps a copy of those branches.
pub const PROPOSAL_MIRROR: &str = "refs/cairn/proposals/";

/// Where the remote has the records of rejected proposals, and each fetch keeps a copy of them. They are
/// no branches, so a forge neither lists them nor runs a workflow for them.
pub const REJECTION_MIRROR: &str = "refs/cairn/rejections/";

/// The same for inboxes: new notes that wait for somebody to carry them to the shared branch.
pub const INBOXES: &str = "refs/cairn/inboxes/";

/// The same for the tickets of those who wait for their turn at a bucket.
pub const TICKETS: &str = "refs/cairn/tickets/";

/// Refs of the remote by their full names, each with a flushed commit. `None` deletes one.
pub type RefUpdates = BTreeMap<String, Option<Id>>;

/// Whether a fetch brings the inboxes, which are of use only to one who may carry them.
#[derive(Clone, Copy, PartialEq)]
pub enum WithInboxes {
    /// The copies here become what the remote has.
    Yes,
    /// They stay as they are.
    No,
}

/// How many more commits each try fetches. A pull request is seldom older than the first.
const DEPTHS: [u32; 3] = [64, 4096, 1 << 20];

/// The remote called `origin`.
pub struct Remote {
    pub(crate) dirs: Arc<Dirs>,
    pub(crate) config: Arc<Config>,
    pub(crate) objects: Arc<Objects>,
    pub(crate) refs: Arc<Refs>,
}

impl Remote {
    /// Its address, without any password in it; `None` if there is no such remote.
    pub fn url(&self) -> Option<String> {
        self.config.get("remote.origin.url").map(|url| without_credentials(&url))
    }

    /// Points it at `url`.
    pub fn set_url(&self, url: &str) -> Result<()> {
        let verb = if self.url().is_some() { "set-url" } else { "add" };
        self.dirs.run(&["remote", verb, "--", "origin", &spelled_for_git(url)]).map(drop)
    }

    /// Has plain git fetch no branch but this one.
    pub fn follow_only(&self, branch: &str) -> Result<()> {
        self.dirs.run(&["remote", "set-branches", "--", "origin", branch]).map(drop)
    }

    /// The branch that plain git fetches, if it fetches only one.
    pub fn only_branch(&self) -> Option<String> {
        let refspec = self.config.get("remote.origin.fetch").filter(|spec| !spec.contains('*'))?;
        Some(refspec.trim_start_matches('+').strip_prefix("refs/heads/")?.split(':').next()?.into())
    }

    /// Forgets it.
    pub fn remove(&self) -> Result<()> {
        self.dirs.run(&["remote", "remove", "origin"]).map(drop)
    }

    /// The branches that the last clone or plain fetch saw there.
    pub fn branches(&self) -> Result<Vec<String>> {
        let names = self.refs.under(&tracking_ref(""))?.into_keys();
        Ok(names.filter(|name| name != "HEAD").collect())
    }

    /// Fetches a branch and returns its tip, now durable here; `None` if the remote lacks it.
    /// The proposals come along, so that they cost no connection of their own.
    pub fn fetch(
        &self,
        branch: &str,
        inboxes: WithInboxes,
        patience: &Patience,
    ) -> Result<Option<Id>, RemoteError> {
        let mut fetch = self.git();
        // Always a pack, so that one sync covers it. FETCH_HEAD belongs to the person's `git pull`.
        fetch.args(["-c", "fetch.unpackLimit=1", "-c", "fetch.writeCommitGraph=false", "fetch"]);
        fetch.args(["--progress", "--no-tags", "--no-write-fetch-head", "--refmap="]);
        fetch.args(["--prune", "--no-prune-tags"]);
        fetch.args(["--no-auto-maintenance", "--no-recurse-submodules", "origin"]);
        fetch.arg(format!("+refs/heads/{branch}:{INCOMING}"));
        fetch.arg(format!("+refs/heads/{PROPOSAL_BRANCHES}*:{PROPOSAL_MIRROR}*"));
        let inboxes = (inboxes == WithInboxes::Yes).then_some(INBOXES);
        let mirrors = [REJECTION_MIRROR, TICKETS].into_iter().chain(inboxes);
        fetch.args(mirrors.map(|refs| format!("+{refs}*:{refs}*")));
        let mut output = command::run_patiently(&mut fetch, patience)?;
        for _ in 0..PRUNED_RETRIES {
            if !output.success && output.stderr.contains("objects/pack/") {
                output = command::run_patiently(&mut fetch, patience)?;
            }
        }
        if !output.success && output.stderr.contains("couldn't find remote ref") {
            self.refs.delete(INCOMING)?;
            return Ok(None);
        }
        reached(output)?;
        self.objects.sync_packs()?;
        Ok(self.last_fetched()?)
    }

    /// Asks about a branch, and takes nothing from it.
    pub fn reach(&self, branch: &str, patience: &Patience) -> Result<(), RemoteError> {
        let mut list = self.git();
        reached(command::run_patiently(list.args(["ls-remote", "origin", branch]), patience)?)
            .map(drop)
    }

    /// The tip that the last fetch found.
    pub fn last_fetched(&self) -> Result<Option<Id>> {
        self.refs.get(INCOMING)
    }

    /// The refs there whose names start with `prefix`, by the rest of their names. Nothing is fetched.
    pub fn list(&self, prefix: &str, patience: &Patience) -> Result<BTreeSet<String>, RemoteError> {
        let mut list = self.git();
        list.args(["ls-remote", "origin", &format!("{prefix}*")]);
        let lines = reached(command::run_patiently(&mut list, patience)?)?;
        Ok(lines
            .lines()
            .filter_map(|line| Some(line.split_once('\t')?.1.strip_prefix(prefix)?.into()))
            .collect())
    }

    /// Pushes a flushed commit to a branch, which it never forces, and makes the `other` updates.
    pub fn push(
        &self,
        branch: &str,
        commit: Id,
        other: &RefUpdates,
        patience: &Patience,
    ) -> Result<(), RemoteError> {
        self.push_with(
            branch,
            &Vec::from_iter(other.iter().map(forced)),
            &commit.to_string(),
            patience,
        )
        .map(drop)
    }

    /// Moves a proposal's branch to the flushed commit `new` if it is still at `seen`, where `None`
    /// is no branch. Returns what the remote said. `options` are git's push options.
    pub fn push_proposal(
        &self,
        id: &str,
        (seen, new): (Option<Id>, Option<Id>),
        options: &[String],
        patience: &Patience,
    ) -> Result<String, RemoteError> {
        let branch = format!("{PROPOSAL_BRANCHES}{id}");
        let hex = |id: Option<Id>| id.map(|id| id.to_string()).unwrap_or_default();
        let mut flags = vec![format!("--force-with-lease=refs/heads/{branch}:{}", hex(seen))];
        flags.extend(options.iter().map(|option| format!("--push-option={option}")));
        let words = self.push_with(&branch, &flags, &hex(new), patience)?;

        let mirror = format!("{PROPOSAL_MIRROR}{id}");
        match new {
            Some(new) => self.refs.set(&mirror, new)?,
            None => self.refs.delete(&mirror)?,
        }
        // git made this, and nothing would remove it once another machine has deleted the branch.
        self.refs.delete(&tracking_ref(&branch))?;
        Ok(words)
    }

    /// Sets refs that are no branches, whatever they were, and then their copies here.
    pub fn push_refs(&self, updates: &RefUpdates, patience: &Patience) -> Result<(), RemoteError> {
        let output =
            command::run_patiently(self.git_push().args(updates.iter().map(forced)), patience)?;
        if !output.success {
            return Err(RemoteError::of_push(words(&output)));
        }
        for (name, commit) in updates {
            commit.map_or_else(|| self.refs.delete(name), |commit| self.refs.set(name, commit))?;
        }
        Ok(())
    }

    /// All of a push but its refspecs.
    fn git_push(&self) -> Command {
        let mut push = self.with_helper(self.dirs.plain_git());
        if self.config.flag("remote.origin.mirror") {
            push.args(["-c", "remote.origin.mirror=false"]);
        }
        push.args(["push", "--porcelain", "--progress"]);
        push.args(["--no-follow-tags", "--no-signed", "--recurse-submodules=no", "origin"]);
        push
    }

    /// Returns what the remote said. An empty `source` deletes the branch. `more` are flags or refspecs.
    fn push_with(
        &self,
        branch: &str,
        more: &[String],
        source: &str,
        patience: &Patience,
    ) -> Result<String, RemoteError> {
        let refspec = format!("{source}:refs/heads/{branch}");
        let output = command::run_patiently(self.git_push().arg(refspec).args(more), patience)?;
        // git has moved the tracking ref without a sync, and its lock must not come back after a
        // power cut.
        let tracking = self.dirs.common_dir.join(tracking_ref(branch));
        sync_file(&tracking)?;
        sync_folder(tracking.parent().unwrap_or(Path::new(".")))?;
        if output.success {
            Ok(all_words(&output))
        } else {
            Err(RemoteError::of_push(words(&output)))
        }
    }

    /// Where plain git last saw a branch there.
    pub fn tracked(&self, branch: &str) -> Result<Option<Id>> {
        self.refs.get(&tracking_ref(branch))
    }

    /// Tells plain git where a branch is there, so that `git status` and `git pull` make sense.
    pub fn track(&self, branch: &str, tip: Id) -> Result<()> {
        let key = |name: &str| format!("branch.{branch}.{name}");
        if self.config.get(&key("remote")).is_none() {
            self.config.set(&key("merge"), &format!("refs/heads/{branch}"))?;
            self.config.set(&key("remote"), "origin")?;
        }
        self.refs.set(&tracking_ref(branch), tip)
    }

    /// The user and password that git would send there over HTTP, if it has them at hand.
    pub fn credentials(&self, patience: &Patience) -> Result<Option<(String, String)>> {
        let url = self.config.get("remote.origin.url").filter(|url| url.starts_with("http"));
        let Some(url) = url.filter(|url| !url.contains('\n')) else { return Ok(None) };
        let scratch = self.dirs.private_folder("tmp")?;
        let mut question = tempfile::tempfile_in(&scratch).at(&scratch)?;
        writeln!(question, "url={url}").and_then(|()| question.rewind()).at(&scratch)?;

        let mut fill = self.dirs.git();
        fill.args(["credential", "fill"]).stdin(question);
        let unattended = Patience { interactive: false, ..patience.clone() };
        let answer = command::run_patiently(&mut fill, &unattended)?.stdout;
        let field = |name| answer.lines().find_map(|line| line.strip_prefix(name)).map(Into::into);
        Ok(field("username=").zip(field("password=")))
    }

    /// The commit that `name` means here or, for a branch, on `origin`, fetched if need be.
    pub fn find_commit(&self, name: &str, patience: &Patience) -> Result<Option<Id>> {
        let branch = name.trim_start_matches("origin/");
        let tracking = tracking_ref(branch);
        let known = || [name, &tracking].iter().find_map(|name| self.commit_named(name));
        if known().is_none() && is_branch_name(branch) {
            let depth = self.dirs.is_shallow().then(|| format!("--depth={}", DEPTHS[0]));
            let refspec = format!("refs/heads/{branch}:{tracking}");
            self.fetch_more(depth.as_deref(), &[refspec], patience)?;
        }
        Ok(known())
    }

    /// The newest commit that both have. A shallow clone is deepened until it shows one.
    pub fn fork_point(&self, a: Id, b: Id, patience: &Patience) -> Result<Option<Id>> {
        // A forge checks a pull request out as a merge into its base, which needs no history.
        if self.objects.commit(a)?.parents.contains(&b) {
            return Ok(Some(b));
        }
        let (tips, mut depths) = ([a, b].map(|id| id.to_string()), DEPTHS.iter());
        loop {
            let base = self.dirs.run(&["merge-base", &tips[0], &tips[1]]);
            let base = base.ok().and_then(|line| Id::from_hex(line.trim_ascii()).ok());
            let Some(depth) = depths.next().filter(|_| base.is_none() && self.dirs.is_shallow())
            else {
                return Ok(base);
            };
            self.fetch_more(Some(&format!("--deepen={depth}")), &tips, patience)?;
        }
    }

    fn commit_named(&self, name: &str) -> Option<Id> {
        let parse = ["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")];
        Id::from_hex(self.dirs.run(&parse).ok()?.trim_ascii()).ok()
    }

    /// Whether it worked shows in what the repository has afterwards.
    fn fetch_more(&self, depth: Option<&str>, what: &[String], patience: &Patience) -> Result<()> {
        let mut fetch = self.git();
        fetch.args(["fetch", "--progress", "--no-tags", "--no-write-fetch-head"]).args(depth);
        command::run_patiently(fetch.arg("origin").args(what), patience).map(drop)
    }

    fn git(&self) -> Command {
        self.with_helper(self.dirs.git())
    }

    fn with_helper(&self, mut git: Command) -> Command {
        find_helper(&mut git, &self.url().unwrap_or_default());
        git
    }
}

fn forced((name, commit): (&String, &Option<Id>)) -> String {
    format!("+{}:{name}", commit.map(|id| id.to_string()).unwrap_or_default())
}

pub(crate) fn tracking_ref(branch: &str) -> String {
    format!("refs/remotes/origin/{branch}")
}
