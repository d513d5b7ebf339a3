//! Making a notebook, or adopting a collection as one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cairn_api::{Operations, Status};
use cairn_catalog::Derive;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, Patience, Repository, Signature, Until};
use cairn_host::writer_lock::try_lock;
use cairn_host::{Host, Options, Role};
use cairn_notebook::Notebook;
use cairn_rules::{ATTRIBUTES_PATH, CONFIG_PATH, Capture, Config, Grant};
use cairn_store::author::{START_MESSAGE, cairn, signature};
use cairn_store::{
    GateContext, Place, Settings, Snapshot, code, config, refs, refusal, shared_part,
};
use cairn_worktree::{Commits, Saves, Taking, Worktree, capture, wait_for_git};
use serde::Serialize;

use crate::commonwealth;
use crate::suitability::{InitOptions, check_folder};

const DEFAULT_BRANCH: &str = "main";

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
pub fn init(folder: &Path, choices: &InitOptions, options: &Options) -> Result<Initialized> {
    let (existing, folder_existed) = (check_folder(folder, choices)?, folder.exists());
    let is_new_repository = existing.is_none();
    let repo = match existing {
        Some(repo) => repo,
        None => {
            let branch = choices.branch.as_deref().unwrap_or(DEFAULT_BRANCH);
            match &choices.remote {
                Some(url) => Repository::create_for(folder, branch, url, &patience(options))?,
                None => Repository::create(folder, branch)?,
            }
        }
    };
    let earlier_remote = repo.config.get("remote.origin.url");
    // A clone can be unlocked only once it exists, and publishes nothing under the filter till then.
    let (lacking, checked) = match cairn_git::check_filters(&repo).map_err(Error::from) {
        Err(error) if !is_notebook(folder) => (None, Err(error)),
        filters => (filters.err(), connect(&repo, choices, options)),
    };
    if checked.is_err() {
        // A refusal leaves nothing behind.
        if is_new_repository {
            let _all_of_it_is_ours = std::fs::remove_dir_all(folder.join(".git"));
            let _only_if_empty = (!folder_existed).then(|| std::fs::remove_dir(folder));
        } else if repo.config.get("remote.origin.url") != earlier_remote {
            earlier_remote.map_or_else(|| repo.remote.remove(), |url| repo.remote.set_url(&url))?;
        }
    }
    let mut adopted = checked.and_then(|()| adopt(folder, choices, options))?;
    adopted.notices.extend(lacking.map(|error| format!("{error}; {}", error.next)));
    Ok(adopted)
}

/// Sets the remote, unless the notebook would be merged with code there.
fn connect(repo: &Repository, choices: &InitOptions, options: &Options) -> Result<()> {
    let Some(url) = &choices.remote else { return Ok(()) };
    set_remote(repo, url)?;
    let branch = choices.branch.clone().or_else(|| branch_to_adopt(repo).ok());
    if let Some(branch) = branch.filter(|_| !choices.force && !is_notebook(repo.dirs.location()))
        // A remote that does not answer is reported by the sync that follows.
        && let Ok(Some(tip)) = repo.remote.fetch(&branch, cairn_git::WithInboxes::No, &patience(options))
    {
        code::check_remote(repo, &branch, tip, code::KEEP_APART)?;
    }
    Ok(choices.branch.iter().try_for_each(|branch| repo.remote.follow_only(branch))?)
}

pub(crate) fn patience(options: &Options) -> Patience {
    Patience::new(Duration::from_secs(60), options.interactive)
}

pub(crate) fn set_remote(repo: &Repository, url: &str) -> Result<()> {
    // git would take a relative path from the notebook, and the person meant it from here.
    let path = dunce::canonicalize(url).ok().filter(|_| Path::new(url).is_relative());
    Ok(repo.remote.set_url(path.as_ref().and_then(|path| path.to_str()).unwrap_or(url))?)
}

/// Makes the repository at `folder` a notebook, once it has been checked.
pub(crate) fn adopt(
    folder: &Path,
    choices: &InitOptions,
    options: &Options,
) -> Result<Initialized> {
    let repo = Repository::discover(folder)?;
    let is_first_commit = repo.refs.get("HEAD").unwrap_or_default().is_none();
    if choices.force {
        code::permit(&repo)?;
    }
    if !is_notebook(folder) {
        choose_branch(&repo, choices.branch.as_deref())?;
        Settings(&repo).offer_canvases()?;
    }
    let (name, email) = repo.config.user();
    let created =
        !is_notebook(folder) && write_config(&repo, choices.derived, signature(&name, &email))?;

    let (host, mut notices) =
        (Host::open(folder, Options { role: Role::Command, ..options.clone() })?, Vec::new());
    let tip = repo.refs.get("HEAD").unwrap_or_default();
    repo.history.read_beside(tip, Until::AllIsRead, || host.if_writer(|_| Ok(())))?;
    host.if_writer(|notebook| {
        if created {
            // In a repository with history, what is uncommitted may be a draft, and can wait.
            match is_first_commit {
                true => _ = notebook.worktree.take_everything(Commits::Eligible, Taking::Asked)?,
                false => take_commits_only(&notebook.worktree)?,
            }
            notices.extend(start_derived_files(notebook)?);
        }
        set_up(notebook, choices).map(|more| notices.extend(more))
    })?;
    let status = host.handle(host.owner()).status()?;
    host.close()?;

    if repo.config.flag("commit.gpgSign") && repo.config.get("cairn.signingKey").is_none() {
        let notice = "Cairn's commits are unsigned, whatever commit.gpgSign says, until git's \
            cairn.signingKey names a key of its own";
        notices.push(notice.into());
    }
    Ok(Initialized { path: host.location().into(), created, notices, status })
}

/// Whoever adopts a collection offers the files that its notes link to.
fn take_commits_only(worktree: &Worktree) -> Result<()> {
    wait_for_git(&worktree.store);
    worktree.commits.take(Commits::Eligible)?;
    let adopted = worktree.store.snapshot();
    let paths: Vec<_> = adopted.catalog.entries("", None).map(|entry| entry.path.clone()).collect();
    let before = Snapshot { catalog: Default::default(), ..Snapshot::clone(&adopted) };
    GateContext::new(&before).record_links(&adopted.catalog, &paths, &Grant::everything())
}

/// Has the derived files made. Returns a notice if they replace another tool's.
fn start_derived_files(notebook: &Notebook) -> Result<Option<String>> {
    notebook.store().exclusive(|writer| {
        capture(writer, Saves::At(&[ATTRIBUTES_PATH.into()], Duration::ZERO))?;
        let replaces_others = commonwealth::take_over(&mut writer.tip)?;
        writer.tip.mark_all_derived_dirty();
        Ok(replaces_others.then(|| commonwealth::NOTICE.into()))
    })
}

/// Syncs if there is a new remote, and brings the folder along. Returns notices.
fn set_up(notebook: &Notebook, choices: &InitOptions) -> Result<Vec<String>> {
    if choices.remote.is_some() {
        let _shown_in_the_status = notebook.syncer.pass();
    }
    wait_for_git(notebook.store());
    notebook.worktree.scanner.examine_dirty()?;
    notebook.worktree.checkpoints.make()?;

    let (config, mut notices) = (notebook.store().snapshot().config.clone(), Vec::new());
    if config.capture == Capture::Saves && notebook.store().repo.dirs.root().is_some() {
        notices.push(format!(
            "Markdown saved in this folder gets committed and published; to publish only what \
                 you commit, set capture = \"commits\" in {CONFIG_PATH}"
        ));
    }
    if choices.derived.is_some_and(|derived| Some(derived) != config.derived) {
        notices.push(format!("this notebook already sets `derived`; change it in {CONFIG_PATH}"));
    }
    Ok(notices)
}

/// Puts a repository that has no commit yet on the notebook's branch.
pub(crate) fn choose_branch(repo: &Repository, wanted: Option<&str>) -> Result<()> {
    let (own, current) = (branch_to_adopt(repo)?, repo.dirs.current_branch());
    let branch = wanted.unwrap_or(&own);
    if current.as_deref() != Some(branch) {
        repo.refs.start_on(branch)?;
    }
    Ok(())
}

/// The branch that is checked out.
fn branch_to_adopt(repo: &Repository) -> Result<String> {
    let branch = repo.dirs.current_branch().ok_or_else(|| {
        let next = "check out the branch that the notebook is to share, then try again";
        Error::new(ErrorCode::Unsupported, "HEAD is detached, so there is no branch to adopt", next)
    })?;
    // Nobody chose that name: it is only what git starts with.
    let is_gits_choice = branch == "master" && repo.refs.branch_tip(&branch)?.is_none();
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
    if repo.refs.get(refs::HEAD)?.is_some() {
        return Ok(false);
    }
    let branch = repo.dirs.current_branch().map_or_else(|| branch_to_adopt(repo), Ok)?;
    let tracked = repo.remote.tracked(&branch)?;
    let tip =
        repo.refs.branch_tip(&branch)?.map(|tip| shared_part(repo, tip, tracked)).transpose()?;
    let tree = repo.objects.tree_of(tip)?;
    let is_note = |path: &[u8]| path.to_ascii_lowercase().ends_with(b".md");
    let is_collection = repo.objects.files(tree, "".into())?.iter().any(|(path, _)| is_note(path))
        || cairn_git::walk(repo, "".into())?.iter().any(|(path, _)| is_note(path));
    let derived = derived.unwrap_or(if is_collection { Derive::Kinds } else { Derive::All });

    let own = repo.dirs.root().and_then(|root| std::fs::read(root.join(CONFIG_PATH)).ok());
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
    let edits = [(CONFIG_PATH.into(), Some(repo.objects.put_file(&text)?))];
    let tree = repo.objects.edit_tree(tree, &edits.into())?;
    let committer = Signature { time: author.time, ..cairn() };
    let (parents, message) = (Vec::from_iter(tip), START_MESSAGE.into());
    let head = repo.objects.put_commit(&Commit { tree, parents, author, committer, message })?;

    let mut moved = Vec::new();
    if let Some(tip) = tip {
        repo.objects.secure(tracked, tip)?;
        moved.push((refs::DISK, tip));
        let published = tracked.filter(|id| repo.history.contains(tip, *id).unwrap_or(false));
        moved.extend(published.map(|id| (refs::PUBLISHED, id)));
    }
    moved.push((refs::HEAD, head));
    repo.flush(&moved)?;
    Ok(true)
}
