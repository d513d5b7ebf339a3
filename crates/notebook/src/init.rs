//! Making a notebook, adopting a collection as one, or joining one.

use std::path::{Path, PathBuf};

use cairn_api::{ErrorCode, Status, SyncOptions};
use cairn_bucket::Fault;
use cairn_catalog::Derive;
use cairn_git::{Commit, Patience, RemoteError, Repository, Signature};
use serde::Serialize;

use crate::config::{self, Capture, Config};
use crate::error::{Error, Result};
use crate::ledger::{cairn, signature};
use crate::place::Place;
use crate::seat::{Reached, try_lock};
use crate::settings::Settings;
use crate::{Notebook, Options, Role, refs};

const DEFAULT_BRANCH: &str = "main";
pub(crate) const START_MESSAGE: &str = "Start a Cairn notebook\n";

/// The choices of `init`.
#[derive(Clone, Debug, Default)]
pub struct InitOptions {
    /// Becomes git's `origin`, and is synced with at once.
    pub remote: Option<String>,
    /// By default all folders of a new notebook, and only the kinds' in an adopted collection.
    pub derived: Option<Derive>,
}

/// What `init` or `clone` left.
#[derive(Clone, Debug, Serialize)]
pub struct Initialized {
    /// The top of the notebook.
    pub path: PathBuf,
    /// It was not a notebook before.
    pub created: bool,
    /// What the person should know before they start.
    pub notices: Vec<String>,
    /// How it is doing.
    #[serde(flatten)]
    pub status: Status,
}

/// Whether `folder` is in a notebook.
pub fn is_notebook(folder: &Path) -> bool {
    !Place::find(folder).is_err_and(|error| error.code() == ErrorCode::NotFound)
}

/// Makes `folder` a notebook, changing none of its notes. Doing so again is harmless.
pub fn init(
    folder: &Path,
    choices: &InitOptions,
    options: &Options,
) -> Result<Initialized, cairn_api::Error> {
    Ok(initialize(folder, choices, options)?)
}

/// A mistyped prefix of a bucket looks just like a new one.
pub(crate) const EMPTY_REMOTE: &str =
    "the remote was empty, so this starts a new notebook; to join one, check the address";

/// Clones a notebook into `folder`. An empty remote starts one.
pub fn clone(url: &str, folder: &Path, options: &Options) -> Result<Initialized, cairn_api::Error> {
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
        || folder.is_file()
    {
        let next = "choose a new folder, or join from this one with `cairn init --remote URL`";
        return Err(Error::new(
            ErrorCode::Exists,
            format!("{} is not empty", folder.display()),
            next,
        )
        .0);
    }
    clone_repository(url, folder, false, options)?;
    let is_empty = || Ok::<_, Error>(Repository::discover(folder)?.remote_branches()?.is_empty());
    if !is_notebook(folder) && !is_empty()? {
        let message = format!("cloned into {}, but that is not a notebook yet", folder.display());
        return Err(Error::new(ErrorCode::NotFound, message, "adopt it with `cairn init` there").0);
    }
    let mut joined = init(folder, &InitOptions::default(), options)?;
    joined.notices.extend(joined.created.then(|| EMPTY_REMOTE.into()));
    Ok(joined)
}

pub(crate) fn clone_repository(
    url: &str,
    folder: &Path,
    bare: bool,
    options: &Options,
) -> Result<()> {
    check_address(url)?;
    let patience = Patience::new(std::time::Duration::from_secs(60), options.interactive);
    Repository::clone_into(url, folder, bare, &patience).map_err(|error| match error {
        RemoteError::Unreachable(words) if Fault::named_in(&words).is_none() => {
            Error::new(ErrorCode::Offline, format!("cannot clone: {words}"), "check the address")
        }
        error => crate::sync::explain(error),
    })
}

/// A bucket's address is judged before git can store or repeat it, in case it holds a key.
fn check_address(url: &str) -> Result<()> {
    let is_bucket = cairn_git::spelled_for_git(url).starts_with("cairn::");
    match url.parse::<cairn_bucket::Location>() {
        Err(error) if is_bucket => {
            Err(crate::sync::explain(RemoteError::Refused(error.to_string())))
        }
        _ => Ok(()),
    }
}

fn initialize(folder: &Path, choices: &InitOptions, options: &Options) -> Result<Initialized> {
    choices.remote.as_deref().map(check_address).transpose()?;
    let (repo, is_new_repository) = repository_at(folder)?;
    repo.check_filters()?;
    if let Some(url) = &choices.remote {
        // git would take a relative path from the notebook, and the person meant it from here.
        let path = dunce::canonicalize(url).ok().filter(|_| Path::new(url).is_relative());
        repo.set_remote(path.as_ref().and_then(|path| path.to_str()).unwrap_or(url))?;
    }
    let (name, email) = Settings(&repo).identity();
    let created =
        !is_notebook(folder) && write_config(&repo, choices.derived, signature(&name, &email))?;

    let notebook = Notebook::open(folder, Options { role: Role::Command, ..options.clone() })?;
    let mut notices = Vec::new();
    let is_first_commit = is_new_repository || repo.get_ref("HEAD").unwrap_or_default().is_none();
    let status = set_up(&notebook, choices, created, is_first_commit, &mut notices);
    notebook.close()?;

    if repo.config_flag("commit.gpgSign") && repo.config("cairn.signingKey").is_none() {
        notices.push(
            "Cairn's commits are unsigned, whatever commit.gpgSign says, until git's \
                      cairn.signingKey names a key of its own"
                .into(),
        );
    }
    Ok(Initialized { path: notebook.location().into(), created, notices, status: status? })
}

fn set_up(
    notebook: &Notebook,
    choices: &InitOptions,
    created: bool,
    is_first_commit: bool,
    notices: &mut Vec<String>,
) -> Result<Status> {
    let owner = notebook.handle(notebook.owner());
    if let Reached::Here(engine) = notebook.seat.reach()? {
        if created {
            // In a repository with history, what is uncommitted may be a draft, and can wait.
            if is_first_commit {
                engine.take_everything(false)?;
            }
            engine.desk.alone(|writer| {
                writer.capture(crate::capture::Saves::At(&[crate::ledger::ATTRIBUTES.into()]))?;
                if writer.tip.take_over_from_commonwealth()? {
                    notices.push(crate::commonwealth::NOTICE.into());
                }
                writer.tip.doubt_all_derived();
                Ok(())
            })?;
        }
        if choices.remote.is_some() {
            let _shown_in_the_status = engine.pass(&SyncOptions::default());
        }
        engine.wait_for_git();
        engine.examine_doubted()?;
        engine.settle(false)?;

        let config = engine.desk.snapshot().config.clone();
        if config.capture == Capture::Saves && engine.repo.root().is_some() {
            notices.push(format!(
                "Markdown saved in this folder gets committed and published; to publish only what \
                 you commit, set capture = \"commits\" in {}",
                config::PATH
            ));
        }
        if choices.derived.is_some_and(|derived| Some(derived) != config.derived) {
            notices.push(format!(
                "this notebook already sets `derived`; change it in {}",
                config::PATH
            ));
        }
    }
    Ok(owner.status()?)
}

/// The repository whose top is `folder`, and whether it had to be made.
fn repository_at(folder: &Path) -> Result<(Repository, bool)> {
    if let Some(repo) = existing_repository(folder)? {
        return Ok((repo, false));
    }
    Repository::create(folder, DEFAULT_BRANCH)?;
    Ok((Repository::discover(folder)?, true))
}

/// Refuses a folder that neither is the top of a repository nor can become one.
pub(crate) fn existing_repository(folder: &Path) -> Result<Option<Repository>> {
    let absolute = std::path::absolute(folder).map_err(Error::at(folder))?;
    if absolute.is_file() {
        return Err(Error::invalid(format!("{} is a file", folder.display()), "name a folder"));
    }
    let existing = absolute.ancestors().find(|path| path.exists()).unwrap_or(&absolute);
    match Repository::discover(existing) {
        Ok(repo) if dunce::canonicalize(&absolute).is_ok_and(|top| top == repo.location()) => {
            Ok(Some(repo))
        }
        Ok(repo) if !is_ignored_by(&repo, existing, &absolute)? => {
            let outer = repo.location().display();
            Err(Error::new(
                ErrorCode::Unsupported,
                format!(
                    "{} is a subfolder of the repository {outer}, and a notebook is a whole repository",
                    folder.display()
                ),
                "run `cairn init` at its top, or have it ignore the subfolder, or choose a folder outside it",
            ))
        }
        Ok(_) | Err(cairn_git::Error::NoRepository(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// A folder that the repository around it ignores is free to be a repository of its own.
fn is_ignored_by(repo: &Repository, existing: &Path, folder: &Path) -> Result<bool> {
    let rest = folder.strip_prefix(existing).unwrap_or(folder);
    let folder = dunce::canonicalize(existing).map_err(Error::at(existing))?.join(rest);
    let Some(path) = repo.relative(&folder.components().collect::<PathBuf>()) else {
        return Ok(false);
    };
    Ok(cairn_git::Ignores::new(repo)?.covers(path.as_ref(), true))
}

/// Starts the head with a commit of the configuration. Returns false if another `init` got there
/// first. The writer brings the folder and the branch along, as after any other commit.
pub(crate) fn write_config(
    repo: &Repository,
    derived: Option<Derive>,
    author: Signature,
) -> Result<bool> {
    let _lock = try_lock(repo)?.ok_or_else(|| Error::busy("another Cairn is at work here"))?;
    if repo.get_ref(refs::HEAD)?.is_some() {
        return Ok(false);
    }
    let mut branch = repo.current_branch().ok_or_else(|| {
        let next = "check out the branch that the notebook is to share, then run `cairn init`";
        Error::new(ErrorCode::Unsupported, "HEAD is detached, so there is no branch to adopt", next)
    })?;
    let tip = repo.branch_tip(&branch)?;
    if tip.is_none() && branch == "master" {
        // Nobody chose that name: it is only what git starts with.
        branch = DEFAULT_BRANCH.into();
        repo.start_on(&branch)?;
    }
    let tracked = repo.remote(&branch).tracked()?;
    let tree = repo.tree_of(tip)?;
    let has_notes = |files: Vec<bstr::BString>| {
        files.iter().any(|it| it.to_ascii_lowercase().ends_with(b".md"))
    };
    let is_collection =
        has_notes(repo.files(tree, "".into())?.into_iter().map(|it| it.0).collect())
            || has_notes(repo.walk("".into())?.into_iter().map(|it| it.0).collect());
    let derived = derived.unwrap_or(if is_collection { Derive::Kinds } else { Derive::All });

    let own = repo.root().and_then(|root| std::fs::read(root.join(config::PATH)).ok());
    let text = own.unwrap_or_else(|| Config::template(&branch, derived).into_bytes());
    Config::read(&text)?;
    let tree =
        repo.edit_tree(tree, &[(config::PATH.into(), Some(repo.put_file(&text)?))].into())?;
    let committer = Signature { time: author.time, ..cairn() };
    let (parents, message) = (Vec::from_iter(tip), START_MESSAGE.into());
    let head = repo.put_commit(&Commit { tree, parents, author, committer, message })?;

    let mut moved = Vec::new();
    if let Some(tip) = tip {
        repo.secure(tracked, tip)?;
        moved.push((refs::DISK, tip));
        moved.extend(
            tracked
                .filter(|it| repo.contains(tip, *it).unwrap_or(false))
                .map(|it| (refs::PUBLISHED, it)),
        );
    }
    moved.push((refs::HEAD, head));
    repo.flush(&moved)?;
    Ok(true)
}
