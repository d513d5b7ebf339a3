//! Looking over the set-up. It takes no lock and repairs nothing, so it works when a writer is stuck.

use std::fs;
use std::path::Path;
use std::time::Duration;

use cairn_api::Request;
use cairn_catalog::Derive;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{OLDEST_GIT, Patience, Repository};
use cairn_host::{NoReply, ask_writer, writer_lock};
use cairn_rules::{CONFIG_PATH, Caller, Config, Grant};
use cairn_store::{Place, Settings, config, is_cache_damaged, refs};
use cairn_sync::{explain, last_failure, last_sync_failure};
use serde::Serialize;

use self::Verdict::{Fine, Warning};

const REMOTE_SILENCE: Duration = Duration::from_secs(15);
const WATCH_LIMIT: &str = "/proc/sys/fs/inotify/max_user_watches";

/// What `doctor` found.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// In the order in which to mend them.
    pub checks: Vec<Examination>,
}

/// One thing that was looked at.
#[derive(Clone, Debug, Serialize)]
pub struct Examination {
    /// Such as `git` or `remote`.
    pub name: &'static str,
    /// How it is.
    pub health: Health,
    /// What was found.
    pub message: String,
    /// The remedy, unless all is well.
    pub next: Option<String>,
}

impl Examination {
    /// Of something that is well.
    pub fn fine(name: &'static str, message: impl ToString) -> Self {
        Self { name, health: Health::Ok, message: message.to_string(), next: None }
    }

    /// Of something that works, but less well.
    pub fn warning(name: &'static str, message: impl ToString, next: impl ToString) -> Self {
        Self { health: Health::Warning, next: Some(next.to_string()), ..Self::fine(name, message) }
    }

    /// Of something that does not work.
    pub fn problem(name: &'static str, message: impl ToString, next: impl ToString) -> Self {
        Self { health: Health::Problem, ..Self::warning(name, message, next) }
    }
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// Nothing is wrong.
    Ok,
    /// Cairn works, but less well.
    Warning,
    /// Something does not work.
    Problem,
}

/// What an examination says, short of a problem, which is an error. A warning has its remedy second.
enum Verdict {
    Fine(String),
    Warning(String, String),
}

/// Looks at git, and at the notebook that `folder` is in.
pub fn diagnose(folder: &Path) -> Diagnosis {
    let mut verdicts = vec![("git", git())];
    let found = Place::find(folder).and_then(|place| Ok((config_of(&place)?, place)));
    match found {
        Err(error) => verdicts.push(("format", Err(error))),
        Ok((config, Place { repo, branch, .. })) => {
            let writer = writer(&repo);
            let remote = remote(&repo, &branch, &writer);
            verdicts.extend([
                ("format", Ok(known_format(&repo))),
                ("settings", settings(&repo, &config.clone().on_branch(branch))),
                ("writer", writer),
                ("identity", Ok(identity(&repo))),
                ("refs", sound_refs(&repo)),
                ("remote", remote),
                ("sync", last_sync(&repo)),
                ("attributes", attributes(&repo, &config)),
                ("locks", locks(&repo)),
                ("watches", Ok(watches(&repo, fs::read_to_string(WATCH_LIMIT).ok()))),
                ("caches", caches(&repo)),
            ]);
        }
    }
    let checks = verdicts.into_iter().map(|(name, verdict)| match verdict {
        Ok(Fine(message)) => Examination::fine(name, message),
        Ok(Warning(message, next)) => Examination::warning(name, message, next),
        Err(error) => Examination::problem(name, error.message, error.next),
    });
    Diagnosis { checks: checks.collect() }
}

/// The file in the folder is the one that a person can mend.
fn config_of(Place { repo, first_head, .. }: &Place) -> Result<Config> {
    if let Some(bytes) = repo.dirs.root().and_then(|root| fs::read(root.join(CONFIG_PATH)).ok()) {
        return Ok(Config::read(&bytes)?);
    }
    let tree = repo.objects.tree_of(repo.refs.get(refs::HEAD)?.or(*first_head))?;
    Ok(config::in_tree(repo, tree)?.unwrap_or_else(Config::missing))
}

fn git() -> Result<Verdict> {
    let next = format!("install git {OLDEST_GIT} or later, and put it on the PATH");
    let version = cairn_git::git_version().map_err(|error| Error::invalid(error, &next))?;
    match !cairn_git::is_too_old(&version) {
        true => Ok(Fine(format!("git is version {version}"))),
        false => Err(Error::invalid(format!("git {version} is too old"), next)),
    }
}

fn known_format(repo: &Repository) -> Verdict {
    let top = repo.dirs.location().display();
    Fine(format!("{top} is a notebook of a format that this Cairn knows"))
}

fn settings(repo: &Repository, config: &Config) -> Result<Verdict> {
    match config.problem.clone().or_else(|| Settings(repo).problem()) {
        Some(problem) => Err(Error::invalid(problem, "correct the setting")),
        None => Ok(Fine(format!("{CONFIG_PATH} and git's cairn.* are sound"))),
    }
}

fn writer(repo: &Repository) -> Result<Verdict> {
    match cairn_host::ping(repo) {
        Ok(()) => {
            let id = writer_lock::holder(repo);
            let who = id.map_or("another process".into(), |id| format!("process {id}"));
            Ok(Fine(format!("{who} writes this notebook, and answers")))
        }
        Err(NoReply::Absent(_)) => Ok(Fine("none is running, and none is needed".into())),
        Err(NoReply::Silent) => Err(writer_lock::no_answer(repo)),
    }
}

fn identity(repo: &Repository) -> Verdict {
    let (name, email) = repo.config.user();
    match repo.config.identity() {
        (Some(_), Some(_)) => Fine(format!("your writes are by {name} <{email}>")),
        _ => Warning(
            format!("git does not know who you are, so your writes are by {name} <{email}>"),
            "git config --global user.name NAME; git config --global user.email EMAIL".into(),
        ),
    }
}

fn remote(repo: &Repository, branch: &str, writer: &Result<Verdict>) -> Result<Verdict> {
    let Some(url) = repo.remote.url() else {
        return Ok(Fine("there is none called origin, so notes stay on this machine".into()));
    };
    // As a daemon would ask, with nobody there to type a password.
    let may_ask = Settings(repo).asks_in_background();
    repo.remote
        .reach(branch, &Patience { may_ask, ..Patience::new(REMOTE_SILENCE, false) })
        .map_err(explain)?;
    // The writer may have been started by an agent's client, without the keys that this process has.
    if writer.is_ok()
        && let Some(Err(error)) = ask_writer(
            &repo.dirs.private_dir(),
            Caller::new(String::new(), String::new(), Grant::everything()),
            &Request::reach_remote {},
        )
        && error.code != ErrorCode::Unsupported
    {
        let message =
            format!("{url} answers here, but not the process that writes this notebook: {error}");
        let next = "`cairn sync` publishes with this terminal's keys; to give that process its own, run \
            `cairn setup` for its client again, or add the variable that git needs to its entry";
        return Err(Error::new(error.code, message, next));
    }
    match last_failure(repo) {
        Some(refusal) if !refusal.code.is_retryable() => Err(refusal),
        Some(failure) => Ok(Warning(
            format!("{url} answers, but the last sync failed: {failure}"),
            format!("run `cairn sync`; if it fails again: {}", failure.next),
        )),
        None => Ok(Fine(format!("{url} answers without a prompt"))),
    }
}

fn sound_refs(repo: &Repository) -> Result<Verdict> {
    let broken =
        Vec::from_iter(cairn_git::broken_refs(repo).iter().map(|file| file.display().to_string()));
    if broken.is_empty() {
        return Ok(Fine("each names a commit that is here".into()));
    }
    let message = format!("git cannot fetch while these are among its refs: {}", broken.join(", "));
    Err(Error::new(
        ErrorCode::Damaged,
        message,
        "delete them; if a sync client made them, keep .git out of its reach",
    ))
}

/// For what fails on this machine, before the remote is asked or after.
fn last_sync(repo: &Repository) -> Result<Verdict> {
    Ok(match last_sync_failure(repo) {
        Some(error) => Warning(format!("the last `cairn sync` failed: {error}"), error.next),
        None => Fine("nothing here has stopped one".into()),
    })
}

fn attributes(repo: &Repository, config: &Config) -> Result<Verdict> {
    cairn_git::check_filters(repo)?;
    let has_derived =
        repo.dirs.root().is_some() && config.derived.is_some_and(|kind| kind != Derive::None);
    // In a folder that no rule about a person's own page can name.
    if has_derived && cairn_git::attribute(repo, "merge", ".cairn/INDEX.md")? != "union" {
        let message = "derived files lack merge=union, so a plain `git merge` will stop at them";
        let next = "run `cairn index`, and remove any rule after Cairn's block in .gitattributes that sets `merge`";
        return Ok(Warning(message.into(), next.into()));
    }
    Ok(Fine("filters and merge rules are in order".into()))
}

fn locks(repo: &Repository) -> Result<Verdict> {
    let locks: Vec<_> =
        cairn_git::stale_locks(repo).iter().map(|lock| lock.display().to_string()).collect();
    if locks.is_empty() {
        return Ok(Fine("git has left none behind".into()));
    }
    let message = format!("git has left {}", locks.join(", "));
    Err(Error::invalid(message, "if no git command is running, delete them"))
}

/// Only Linux has a `limit`. It counts folders, for all of a user's programs together.
fn watches(repo: &Repository, limit: Option<String>) -> Verdict {
    let limit = limit.and_then(|text| text.trim().parse::<usize>().ok());
    let Some((limit, root)) = limit.zip(repo.dirs.root()) else {
        return Fine("there is no limit to reach".into());
    };
    let is_watched =
        |entry: &walkdir::DirEntry| entry.file_type().is_dir() && entry.file_name() != ".git";
    let folders = walkdir::WalkDir::new(root).into_iter().filter_entry(is_watched).count();
    let message = format!("{folders} of the {limit} folders that a user may watch");
    match folders > limit / 2 {
        true => Warning(
            format!("{message}; past the limit, saves are found only by scanning"),
            format!("sudo sysctl fs.inotify.max_user_watches={}", folders * 4),
        ),
        false => Fine(message),
    }
}

fn caches(repo: &Repository) -> Result<Verdict> {
    let folder = repo.dirs.private_dir().join("cache");
    let remove = format!("delete {}; it is then rebuilt", folder.display());
    let probe = |folder| tempfile::tempfile_in(folder).map_err(|error| error.to_string());
    let made = repo.dirs.private_folder("cache").map_err(|error| error.to_string());
    if let Err(error) = made.and_then(probe) {
        let message = format!("{} cannot be written: {error}", folder.display());
        let next = format!("check its owner and the disk, or {remove}");
        return Err(Error::new(ErrorCode::Internal, message, next));
    }
    if is_cache_damaged(repo) {
        let message = "the cache of parsed notes is damaged or outdated, and is ignored";
        return Ok(Warning(message.into(), remove));
    }
    let files = walkdir::WalkDir::new(&folder).into_iter().flatten();
    let bytes: u64 = files.filter_map(|file| file.metadata().ok()).map(|meta| meta.len()).sum();
    Ok(Fine(format!("{} MiB, which can be deleted at any time", bytes.div_ceil(1 << 20))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_low_limit_on_watches_comes_with_the_command_that_raises_it() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("a/b")).unwrap();
        let repo = Repository::create(folder.path(), "main").unwrap();

        assert!(
            matches!(watches(&repo, Some("8192\n".into())), Fine(it) if it.starts_with("3 of"))
        );
        assert!(
            matches!(watches(&repo, Some("4\n".into())), Warning(_, next) if next.ends_with("=12"))
        );
    }
}
