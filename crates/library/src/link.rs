//! Linking a code repository to a notebook, and undoing that.

use std::path::{Path, PathBuf};

use cairn_api::Operations;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::CodeRepository;
use cairn_host::Host;
use cairn_note::NotePath;
use cairn_setup::{InitOptions, is_notebook};
use serde::Serialize;

use crate::address;
use crate::library::{Library, ListedNotebook, PERSONAL, prepare, repository_at};
use crate::link_file::{self, Offer};
use crate::list::List;
use crate::location::has_been_opened;

/// What `cairn link` was given. With nothing, the repository's `.cairn.toml` is accepted.
#[derive(Default)]
pub struct LinkRequest {
    /// A URL, a folder, or the name of one of the user's notebooks.
    pub notebook: Option<String>,
    /// The notebook is this branch alone. Without `notebook`, of the code's own remote.
    pub branch: Option<String>,
    /// The folder of the notebook that the repository's notes go to.
    pub project: Option<String>,
}

/// What [`link`] did.
#[derive(Serialize)]
pub struct Linked {
    /// The top of the code.
    pub repository: PathBuf,
    /// The notebook's name.
    pub notebook: String,
    /// The notebook's top.
    pub path: PathBuf,
    /// The notebook's remote, without any password.
    pub remote: Option<String>,
    /// The notebook's branch, if it is one beside others.
    pub branch: Option<String>,
    /// The repository's folder in the notebook.
    pub project: String,
    /// The `.cairn.toml` that was written, for the person to commit.
    pub written: Option<PathBuf>,
    /// What the person should know.
    pub notices: Vec<String>,
}

/// What [`unlink`] did.
#[derive(Serialize)]
pub struct Unlinked {
    /// The top of the code.
    pub repository: PathBuf,
    /// The name of the notebook that it was linked to, if it was. That stays in the list.
    pub notebook: Option<String>,
    /// It still has a `.cairn.toml`, which is the team's.
    pub has_file: bool,
}

/// Where the notebook comes from.
enum Source {
    Listed(String),
    Folder(PathBuf),
    Remote(String),
}

/// A notebook that is in the user's list by now.
struct Found {
    name: String,
    top: PathBuf,
    notices: Vec<String>,
}

/// Links the repository that `folder` is in.
pub fn link(library: &Library, folder: &Path, request: &LinkRequest) -> Result<Linked> {
    let code = code_around(folder)?;
    if has_been_opened(&code) && is_notebook(&code.top) {
        let message = format!("{} is a notebook, not code", code.top.display());
        return Err(Error::invalid(
            message,
            "run `cairn link FOLDER` in the code, with this folder",
        ));
    }
    let own_remote = code.remote_url().map(|url| address::from_folder(&url, &code.top));
    let names_a_notebook = request.notebook.is_some() || request.branch.is_some();
    // A file that is about to be replaced need not be sound.
    let offer = Offer::read(&code.top)
        .or_else(|error| if names_a_notebook { Ok(None) } else { Err(error) })?;
    let accepted = offer.as_ref().filter(|_| !names_a_notebook);
    let branch = request.branch.as_ref().or(accepted.and_then(|offer| offer.branch.as_ref()));

    List::change(&library.config, |list| {
        let earlier = list.link_of(&code);
        let project =
            request.project.clone().or(offer.as_ref().and_then(|offer| offer.project.clone()));
        let project = project.or(earlier.map(|link| link.project.clone()));
        let project =
            check_project(&project.unwrap_or_else(|| own_name(&code, own_remote.as_deref())))?;
        let source = match (
            &request.notebook,
            accepted.and_then(|offer| offer.notebook.as_ref()),
            earlier,
        ) {
            (Some(typed), ..) => Source::typed(typed, folder, list),
            (None, Some(url), _) => Source::offered(url, &code, own_remote.as_deref())?,
            _ if branch.is_some() => Source::Remote(own_remote.clone().ok_or_else(no_remote)?),
            (.., Some(link)) => Source::Listed(link.notebook.clone()),
            _ => return Err(nothing_to_link()),
        };
        let Found { name, top, mut notices } = match source {
            Source::Remote(url) => clone(library, list, &url, branch, &code)?,
            Source::Folder(top) => adopt(library, list, &top, branch)?,
            Source::Listed(name) if name == PERSONAL => {
                Found { name, top: library.make_personal(list)?, notices: Vec::new() }
            }
            Source::Listed(name) => {
                let top = list.notebooks.get(&name).filter(|top| top.exists()).cloned();
                adopt(library, list, &top.ok_or_else(nothing_to_link)?, branch)?
            }
        };
        prepare(list, &top)?;

        let ListedNotebook { remote, branch, .. } = ListedNotebook::at(&name, &top);
        let shared = remote.clone().filter(|_| name != PERSONAL);
        let new = match accepted {
            Some(offer) if request.project.is_none() => Some(offer.clone()),
            Some(offer) => Some(Offer { project: Some(project.clone()), ..offer.clone() }),
            None => shared.map(|url| Offer {
                notebook: Some(url),
                branch: branch.clone(),
                project: Some(project.clone()),
            }),
        };
        let written = new.filter(|new| Some(new) != offer.as_ref());
        written.iter().try_for_each(|new| new.write(&code.top))?;
        notices.extend(who_can_read(remote.as_deref(), own_remote.as_deref()));
        list.add_link(&code, name.clone(), project.clone(), Offer::read(&code.top)?)?;

        let written = written.map(|_| code.top.join(link_file::NAME));
        let repository = code.top.clone();
        Ok(Linked {
            repository,
            notebook: name,
            path: top,
            remote,
            branch,
            project,
            written,
            notices,
        })
    })
}

/// Unlinks the repository that `folder` is in. No note is deleted.
pub fn unlink(library: &Library, folder: &Path) -> Result<Unlinked> {
    let code = code_around(folder)?;
    let link = List::change(&library.config, |list| Ok(list.remove_link(&code)))?;
    let accepted = link.as_ref().and_then(|link| link.accepted.clone());
    if accepted.is_some()
        && Offer::read(&code.top) == Ok(accepted)
        && !code.may_track(link_file::NAME)
    {
        let path = code.top.join(link_file::NAME);
        std::fs::remove_file(&path).map_err(Error::at(&path))?;
    }
    let has_file = link_file::is_in(&code.top);
    Ok(Unlinked { repository: code.top, notebook: link.map(|link| link.notebook), has_file })
}

impl Source {
    fn typed(text: &str, folder: &Path, list: &List) -> Self {
        let path = folder.join(text);
        let is_listed = text == PERSONAL || list.notebooks.contains_key(text);
        if !address::is_path(text) {
            Self::Remote(text.into())
        } else if is_listed && !path.join(".git").exists() {
            Self::Listed(text.into())
        } else if repository_at(&path).is_some_and(|repo| repo.dirs.root().is_none()) {
            Self::Remote(address::from_folder(text, folder))
        } else {
            Self::Folder(path)
        }
    }

    /// Whatever a file names is cloned, so that it cannot lead into one of the user's own folders.
    fn offered(url: &str, code: &CodeRepository, own_remote: Option<&str>) -> Result<Self> {
        if !address::has_known_scheme(url) {
            let message =
                format!("{} names a kind of address that has git start a program", link_file::NAME);
            return Err(Error::invalid(
                message,
                "if you trust it, give it yourself: `cairn link URL`",
            ));
        }
        let url = address::from_folder(url, &code.top);
        // This user may reach the code's remote by SSH, and whoever wrote the file by HTTPS.
        Ok(Self::Remote(
            own_remote.filter(|own| address::is_same(own, &url)).map_or(url, Into::into),
        ))
    }
}

/// The user's clone of a remote notebook, made if there is none.
fn clone(
    library: &Library,
    list: &mut List,
    url: &str,
    branch: Option<&String>,
    code: &CodeRepository,
) -> Result<Found> {
    let is_of_it = |known: &ListedNotebook| {
        known.branch.as_ref() == branch
            && known.remote.as_ref().is_some_and(|remote| address::is_same(remote, url))
    };
    let mut known = list.notebooks.iter().map(|(name, top)| ListedNotebook::at(name, top));
    if let Some(ListedNotebook { name, path, .. }) = known.find(is_of_it) {
        return Ok(Found { name, notices: Vec::from_iter(catch_up(library, &path)), top: path });
    }
    let is_own_remote = code
        .remote_url()
        .is_some_and(|own| address::is_same(&address::from_folder(&own, &code.top), url));
    if is_own_remote && branch.is_none() {
        let next = "give the notes a branch of their own there: `cairn link --branch notes`";
        return Err(Error::invalid("that is the code's own remote", next));
    }
    let wanted = address::name_in(url).unwrap_or_else(|| "notes".into());
    let wanted = branch
        .and_then(|branch| address::name_in(&format!("{wanted}-{}", branch.replace('/', "-"))))
        .unwrap_or(wanted);
    let name = library.free_name(list, &wanted);
    let (top, is_new) = library.make(&name, |folder| {
        let branch = branch.map(String::as_str);
        let cloned = cairn_setup::clone(url, folder, branch, &library.options).map_err(
            |error| match error.code {
                ErrorCode::Unsupported | ErrorCode::NotFound if !is_notebook(folder) => {
                    not_a_notebook(error)
                }
                _ => error,
            },
        )?;
        match branch.filter(|branch| cloned.created && is_own_remote && code.has_branch(branch)) {
            Some(branch) => Err(Error::invalid(
                format!("{branch} is a branch of the code"),
                "choose a new name, such as notes",
            )),
            None => Ok(cloned.created),
        }
    })?;
    list.notebooks.insert(name.clone(), top.clone());
    let mut notices = Vec::new();
    if is_new {
        notices.push(
            "there was no notebook there, so this starts one; to join one, check the address"
                .into(),
        );
        notices.extend(catch_up(library, &top));
    }
    Ok(Found { name, top, notices })
}

/// A notebook in a folder of the user's own, started if the folder is empty.
fn adopt(
    library: &Library,
    list: &mut List,
    folder: &Path,
    branch: Option<&String>,
) -> Result<Found> {
    let mut notices = Vec::new();
    let is_empty =
        std::fs::read_dir(folder).map_or(!folder.exists(), |mut entries| entries.next().is_none());
    if !is_empty && !is_notebook(folder) {
        let next = "adopt it first with `cairn init DIR`, or name a new folder";
        return Err(Error::new(
            ErrorCode::NotFound,
            format!("{} is not a notebook", folder.display()),
            next,
        ));
    }
    let choices = InitOptions { branch: branch.cloned(), ..InitOptions::default() };
    let made = cairn_setup::init(folder, &choices, &library.options)?;
    notices.extend(made.created.then(|| format!("made a notebook in {}", made.path.display())));
    let personal = library.personal().and_then(|top| dunce::canonicalize(top).ok());
    let name = match list.name_of(&made.path) {
        _ if personal.as_ref() == Some(&made.path) => PERSONAL.into(),
        Some(name) => name.clone(),
        None => {
            let wanted = made.path.to_str().and_then(address::name_in);
            let name = library.free_name(list, wanted.as_deref().unwrap_or("notes"));
            list.notebooks.insert(name.clone(), made.path.clone());
            name
        }
    };
    Ok(Found { name, top: made.path, notices })
}

/// Returns a notice if it fails, since the link works all the same.
fn catch_up(library: &Library, top: &Path) -> Option<String> {
    let sync = || {
        let host = Host::open(top, library.options.clone())?;
        host.handle(host.owner()).catch_up()?;
        host.close()
    };
    sync().err().map(|error| format!("{error}; {}", error.next))
}

fn who_can_read(remote: Option<&str>, own_remote: Option<&str>) -> Option<String> {
    let notice = match remote {
        None => {
            "the notebook has no remote, so its notes stay on this machine; to share them, give it one and run `cairn link` again"
        }
        Some(url) if own_remote.is_some_and(|own| address::is_same(own, url)) => {
            "the notes are on a branch of the code's remote, so whoever can read the code can read the notes"
        }
        Some(_) => return None,
    };
    Some(notice.into())
}

fn code_around(folder: &Path) -> Result<CodeRepository> {
    CodeRepository::around(folder).filter(|_| folder.exists()).ok_or_else(|| {
        let message = format!("{} is not in a git repository", folder.display());
        Error::new(ErrorCode::NotFound, message, "run this in the repository of your code")
    })
}

/// Teammates' folders differ, so the remote's name comes first.
fn own_name(code: &CodeRepository, remote: Option<&str>) -> String {
    let name =
        remote.and_then(address::name_in).or_else(|| address::name_in(code.common_dir.to_str()?));
    name.unwrap_or_else(|| "project".into())
}

fn check_project(name: &str) -> Result<String> {
    let folder = NotePath::new(name.trim().trim_start_matches("./").trim_end_matches('/'));
    match folder.and_then(|folder| folder.check_portable().map(|()| folder)) {
        Ok(folder) => Ok(folder.to_string()),
        Err(error) => {
            let message = format!("the project cannot be a folder of the notebook: {error}");
            Err(Error::invalid(message, "name another with --project NAME"))
        }
    }
}

fn not_a_notebook(cause: Error) -> Error {
    let next = "name a notebook or an empty repository, or start a new branch with --branch B";
    Error::new(cause.code, "that holds other files, and is not a notebook", next)
}

fn no_remote() -> Error {
    let next = "add one with `git remote add origin URL`, or name a notebook: `cairn link URL`";
    Error::new(ErrorCode::NotFound, "this repository has no remote to keep a branch on", next)
}

fn nothing_to_link() -> Error {
    let next = "name one with `cairn link URL` or `cairn link FOLDER`, or keep the notes on the \
        code's own remote with `cairn link --branch notes`";
    Error::new(ErrorCode::NotFound, "there is no notebook to link this repository to", next)
}
