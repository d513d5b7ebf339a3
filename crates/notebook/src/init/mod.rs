//! Making a notebook, or adopting a collection as one.

mod checks;
mod clone;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cairn_api::{ErrorCode, Status};
use cairn_catalog::Derive;
use cairn_git::{Commit, Patience, Repository, Signature};
use cairn_rules::{ATTRIBUTES_PATH, CONFIG_PATH, Capture, Config, Grant};
use serde::Serialize;

pub(crate) use self::checks::{check_folder, existing_repository};
pub use self::clone::clone;
pub(crate) use self::clone::{EMPTY_REMOTE, clone_repository};

use crate::capture::Saves;
use crate::commits::Commits;
use crate::disk::Taking;
use crate::engine::shared_part;
use crate::error::{Error, Result};
use crate::ledger::{cairn, signature};
use crate::place::Place;
use crate::seat::Reached;
use crate::settings::Settings;
use crate::snapshot::Snapshot;
use crate::surroundings::Around;
use crate::writer_lock::try_lock;
use crate::{Notebook, Options, Role, code, config, refs, refusal};

const DEFAULT_BRANCH: &str = "main";
pub(crate) const START_MESSAGE: &str = "Start a Cairn notebook\n";

/// The choices of `init`.
#[derive(Clone, Debug, Default)]
pub struct InitOptions {
    /// Becomes git's `origin`, and is synced with at once.
    pub remote: Option<String>,
    /// By default all folders of a new notebook, and only the kinds' in an adopted collection.
    pub derived: Option<Derive>,
    /// The notebook is this branch alone. By default it is the one that is checked out, or `main`.
    pub branch: Option<String>,
    /// Adopts a repository even if it is mostly source code.
    pub force: bool,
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
    !matches!(Place::look_for(folder), Ok(None))
}

/// Makes `folder` a notebook, changing none of its notes. Doing so again is harmless.
pub fn init(
    folder: &Path,
    choices: &InitOptions,
    options: &Options,
) -> Result<Initialized, cairn_api::Error> {
    Ok(initialize(folder, choices, options)?)
}

fn initialize(folder: &Path, choices: &InitOptions, options: &Options) -> Result<Initialized> {
    let (existing, folder_existed) = (check_folder(folder, choices)?, folder.exists());
    let is_new_repository = existing.is_none();
    let repo = match existing {
        Some(repo) => repo,
        None => {
            Repository::create(folder, choices.branch.as_deref().unwrap_or(DEFAULT_BRANCH))?;
            Repository::discover(folder)?
        }
    };
    let earlier_remote = repo.config("remote.origin.url");
    // A clone can be unlocked only once it exists, and publishes nothing under the filter till then.
    let (lacking, checked) = match repo.check_filters().map_err(Error::from) {
        Err(error) if !is_notebook(folder) => (None, Err(error)),
        filters => (filters.err(), connect(&repo, choices, options)),
    };
    if checked.is_err() {
        // A refusal leaves nothing behind.
        if is_new_repository {
            let _all_of_it_is_ours = std::fs::remove_dir_all(folder.join(".git"));
            let _only_if_empty = (!folder_existed).then(|| std::fs::remove_dir(folder));
        } else if repo.config("remote.origin.url") != earlier_remote {
            earlier_remote.map_or_else(|| repo.remove_remote(), |url| repo.set_remote(&url))?;
        }
    }
    let mut adopted = checked.and_then(|()| adopt(folder, choices, options))?;
    adopted.notices.extend(lacking.map(|Error(it)| format!("{}; {}", it.message, it.next)));
    Ok(adopted)
}

/// Sets the remote, unless the notebook would be merged with code there.
fn connect(repo: &Repository, choices: &InitOptions, options: &Options) -> Result<()> {
    let Some(url) = &choices.remote else { return Ok(()) };
    set_remote(repo, url, None)?;
    let branch = choices.branch.clone().or_else(|| branch_to_adopt(repo).ok());
    if let Some(branch) = branch.filter(|_| !choices.force && !is_notebook(repo.location()))
        // A remote that does not answer is reported by the sync that follows.
        && let Ok(Some(tip)) = repo.remote(&branch).fetch(&patience(options))
    {
        code::check_remote(repo, &branch, tip, code::KEEP_APART)?;
    }
    Ok(choices.branch.iter().try_for_each(|branch| repo.follow_only(branch))?)
}

fn patience(options: &Options) -> Patience {
    Patience::new(std::time::Duration::from_secs(60), options.interactive)
}

fn set_remote(repo: &Repository, url: &str, only_branch: Option<&str>) -> Result<()> {
    // git would take a relative path from the notebook, and the person meant it from here.
    let path = dunce::canonicalize(url).ok().filter(|_| Path::new(url).is_relative());
    repo.set_remote(path.as_ref().and_then(|path| path.to_str()).unwrap_or(url))?;
    Ok(only_branch.map_or(Ok(()), |branch| repo.follow_only(branch))?)
}

/// Makes the repository at `folder` a notebook, once it has been checked.
pub(crate) fn adopt(
    folder: &Path,
    choices: &InitOptions,
    options: &Options,
) -> Result<Initialized> {
    let repo = Repository::discover(folder)?;
    let is_first_commit = repo.get_ref("HEAD").unwrap_or_default().is_none();
    if choices.force {
        code::permit(&repo)?;
    }
    if !is_notebook(folder) {
        choose_branch(&repo, choices.branch.as_deref())?;
    }
    let (name, email) = Settings(&repo).identity();
    let created =
        !is_notebook(folder) && write_config(&repo, choices.derived, signature(&name, &email))?;

    let notebook = Notebook::open(folder, Options { role: Role::Command, ..options.clone() })?;
    let mut notices = Vec::new();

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
                engine.take_everything(Commits::Eligible, Taking::Asked)?;
            } else {
                engine.wait_for_git();
                engine.take_commits(Commits::Eligible)?;
                record_adopted_links(&engine.desk.snapshot())?;
            }
            engine.desk.alone(|writer| {
                writer.capture(Saves::At(&[ATTRIBUTES_PATH.into()], Duration::ZERO))?;
                if writer.tip.take_over_from_commonwealth()? {
                    notices.push(crate::commonwealth::NOTICE.into());
                }
                writer.tip.doubt_all_derived();
                Ok(())
            })?;
        }
        if choices.remote.is_some() {
            let _shown_in_the_status = engine.pass();
        }
        engine.wait_for_git();
        engine.examine_doubted()?;
        engine.settle(false)?;

        let config = engine.desk.snapshot().config.clone();
        if config.capture == Capture::Saves && engine.repo.root().is_some() {
            notices.push(format!(
                "Markdown saved in this folder gets committed and published; to publish only what \
                 you commit, set capture = \"commits\" in {}",
                CONFIG_PATH
            ));
        }
        if choices.derived.is_some_and(|derived| Some(derived) != config.derived) {
            notices.push(format!(
                "this notebook already sets `derived`; change it in {}",
                CONFIG_PATH
            ));
        }
    }
    Ok(owner.status()?)
}

/// Whoever adopts a collection offers the files that its notes link to.
fn record_adopted_links(adopted: &Snapshot) -> Result<()> {
    let paths: Vec<_> = adopted.catalog.entries("", None).map(|entry| entry.path.clone()).collect();
    let before = Snapshot { catalog: Default::default(), ..adopted.clone() };
    Around::new(&before).record_links(&adopted.catalog, &paths, &Grant::everything())
}

/// Puts a repository that has no commit yet on the notebook's branch.
pub(crate) fn choose_branch(repo: &Repository, wanted: Option<&str>) -> Result<()> {
    let (own, current) = (branch_to_adopt(repo)?, repo.current_branch());
    let branch = wanted.unwrap_or(&own);
    if current.as_deref() != Some(branch) {
        repo.start_on(branch)?;
    }
    Ok(())
}

/// The branch that is checked out.
fn branch_to_adopt(repo: &Repository) -> Result<String> {
    let branch = repo.current_branch().ok_or_else(|| {
        let next = "check out the branch that the notebook is to share, then try again";
        Error::new(ErrorCode::Unsupported, "HEAD is detached, so there is no branch to adopt", next)
    })?;
    // Nobody chose that name: it is only what git starts with.
    let is_gits_choice = branch == "master" && repo.branch_tip(&branch)?.is_none();
    Ok(if is_gits_choice { DEFAULT_BRANCH.into() } else { branch })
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
    let branch = repo.current_branch().map_or_else(|| branch_to_adopt(repo), Ok)?;
    let tracked = repo.remote(&branch).tracked()?;
    let tip = repo.branch_tip(&branch)?.map(|tip| shared_part(repo, tip, tracked)).transpose()?;
    let tree = repo.tree_of(tip)?;
    let has_notes = |files: Vec<bstr::BString>| {
        files.iter().any(|it| it.to_ascii_lowercase().ends_with(b".md"))
    };
    let is_collection =
        has_notes(repo.files(tree, "".into())?.into_iter().map(|it| it.0).collect())
            || has_notes(repo.walk("".into())?.into_iter().map(|it| it.0).collect());
    let derived = derived.unwrap_or(if is_collection { Derive::Kinds } else { Derive::All });

    let own = repo.root().and_then(|root| std::fs::read(root.join(CONFIG_PATH)).ok());
    // Starting afresh where the file was deleted would drop its rules on review and secrets.
    let deleted =
        tip.filter(|_| own.is_none()).and_then(|tip| config::earlier_versions(repo, tip).next());
    let text = own
        .or(deleted.transpose()?)
        .unwrap_or_else(|| Config::template(&branch, derived).into_bytes());
    if let Some(found) = Config::read(&text)?.secrets.in_file(CONFIG_PATH, &text).pop() {
        let message = format!("line {} of {CONFIG_PATH} holds {found}", found.line);
        return Err(Error::new(ErrorCode::Secret, message, refusal::instead_of(&found)));
    }
    let tree = repo.edit_tree(tree, &[(CONFIG_PATH.into(), Some(repo.put_file(&text)?))].into())?;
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
