//! Linking a code repository to a notebook, and undoing that.

use std::path::{Path, PathBuf};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::CodeRepository;
use cairn_note::{NotePath, nfc};
use cairn_setup::is_notebook;
use serde::Serialize;

use crate::address;
use crate::library::{Library, ListedNotebook, PERSONAL, prepare};
use crate::link_file::{self, Offer};
use crate::list::{List, Tie};
use crate::location::has_been_opened;
use crate::source::{Code, Found, Source};

const UNSHARED: &str = "the notebook has no remote, so its notes stay on this machine; to share \
    them, give it one and run `cairn link` again";

const BESIDE_THE_CODE: &str = "the notes are on a branch of the code's remote, so whoever can read \
    the code can read the notes";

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
    /// The user has linked no other repository.
    #[serde(skip)]
    pub is_first: bool,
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

/// Links the repository that `folder` is in.
pub fn link(library: &Library, folder: &Path, request: &LinkRequest) -> Result<Linked> {
    let code = Code::new(code_around(folder)?);
    let top = &code.repository.top;
    if has_been_opened(&code.repository) && is_notebook(top) {
        let next = "run `cairn link FOLDER` in the code, with this folder";
        return Err(Error::invalid(format!("{} is a notebook, not code", top.display()), next));
    }
    let offer = Offer::read(top)?;
    List::change(&library.config, |list| {
        let (is_first, earlier) =
            (list.links.is_empty(), list.link_of(&code.repository).map(|link| link.tie.clone()));
        // A file that the user has passed over once is not taken up by a later `link` for another reason.
        let is_declined = earlier.as_ref().is_some_and(|tie| tie.is_declined && tie.offer == offer);
        let names_a_notebook = request.notebook.is_some() || request.branch.is_some();
        let accepted = offer.as_ref().filter(|_| !names_a_notebook && !is_declined);
        let offered =
            offer.as_ref().filter(|_| !is_declined).and_then(|offer| offer.project.clone());
        let project =
            request.project.clone().or(offered).or(earlier.as_ref().map(|tie| tie.project.clone()));
        let project = check_project(&project.unwrap_or_else(|| own_name(&code)))?;

        let source = match (accepted, &earlier) {
            _ if names_a_notebook => Source::typed(
                request.notebook.as_deref(),
                request.branch.clone(),
                folder,
                &code,
                list,
            )?,
            (Some(offer), _) => Source::offered(offer, &code)?,
            (None, Some(tie)) => Source::listed(&tie.notebook),
            (None, None) => return Err(nothing_to_link()),
        };
        let Found { name, top: path, mut notices } = source.get(library, list, &code)?;
        prepare(list, &path)?;
        let notebook = ListedNotebook::at(&name, &path);

        let wanted = file_for(&notebook, &project, accepted, request);
        let is_written = wanted.is_some() && wanted != offer;
        wanted.iter().filter(|_| is_written).try_for_each(|new| new.write(top))?;
        let is_declined = wanted.is_none() && offer.is_some();
        let tie = Tie { notebook: name, project, offer: wanted.or(offer), is_declined };
        notices.extend(consequences(&tie, earlier.as_ref(), &notebook, &code));
        list.add_link(&code.repository, tie.clone())?;

        let (ListedNotebook { remote, branch, .. }, Tie { notebook, project, .. }) =
            (notebook, tie);
        let (repository, written) = (top.clone(), is_written.then(|| top.join(link_file::NAME)));
        Ok(Linked {
            repository,
            notebook,
            path,
            remote,
            branch,
            project,
            written,
            is_first,
            notices,
        })
    })
}

/// Unlinks the repository that `folder` is in. No note is deleted.
pub fn unlink(library: &Library, folder: &Path) -> Result<Unlinked> {
    let code = code_around(folder)?;
    let tie = List::change(&library.config, |list| Ok(list.remove_link(&code)))?;
    let own = tie.as_ref().filter(|tie| !tie.is_declined).and_then(|tie| tie.offer.clone());
    if own.is_some() && Offer::read(&code.top) == Ok(own) && !code.may_track(link_file::NAME) {
        let path = code.top.join(link_file::NAME);
        std::fs::remove_file(&path).map_err(Error::at(&path))?;
    }
    let has_file = link_file::is_in(&code.top);
    Ok(Unlinked { repository: code.top, notebook: tie.map(|tie| tie.notebook), has_file })
}

/// What `.cairn.toml` is to say. `None` for a notebook that teammates cannot or should not reach.
fn file_for(
    notebook: &ListedNotebook,
    project: &str,
    accepted: Option<&Offer>,
    request: &LinkRequest,
) -> Option<Offer> {
    let project = Some(project.to_owned());
    match accepted {
        Some(offer) if request.project.is_none() => Some(offer.clone()),
        Some(offer) => Some(Offer { project, ..offer.clone() }),
        None if notebook.name == PERSONAL || notebook.remote.is_none() => None,
        None => Some(Offer {
            notebook: notebook.remote.clone(),
            branch: notebook.branch.clone(),
            project,
        }),
    }
}

/// What follows from a link that a person may not expect.
fn consequences(
    tie: &Tie,
    earlier: Option<&Tie>,
    notebook: &ListedNotebook,
    code: &Code,
) -> Vec<String> {
    let mut notices = Vec::new();
    if let Some(Tie { notebook, .. }) = earlier.filter(|earlier| earlier.notebook != tie.notebook) {
        notices.push(format!(
            "it was linked to the notebook {notebook}, where its earlier notes stay"
        ));
    }
    if tie.is_declined {
        notices.push(format!(
            "{} is not used; to accept it, run `cairn unlink` and `cairn link`",
            link_file::NAME
        ));
    }
    match &notebook.remote {
        None if notebook.name != PERSONAL => notices.push(UNSHARED.into()),
        Some(url) if code.has_remote(url) => notices.push(BESIDE_THE_CODE.into()),
        _ => {}
    }
    notices
}

fn code_around(folder: &Path) -> Result<CodeRepository> {
    CodeRepository::around(folder).filter(|_| folder.exists()).ok_or_else(|| {
        let message = format!("{} is not in a git repository", folder.display());
        Error::new(ErrorCode::NotFound, message, "run this in the repository of your code")
    })
}

/// Teammates' folders differ, so the remote's name comes first.
fn own_name(code: &Code) -> String {
    let name = code.remote.as_deref().and_then(address::name_in);
    let name = name.or_else(|| address::name_in(code.repository.common_dir.to_str()?));
    name.unwrap_or_else(|| "project".into())
}

fn check_project(name: &str) -> Result<String> {
    let folder = NotePath::new(nfc(name).trim().trim_start_matches("./").trim_end_matches('/'));
    match folder.and_then(|folder| folder.check_portable().map(|()| folder)) {
        Ok(folder) => Ok(folder.to_string()),
        Err(error) => {
            let message = format!("the project cannot be a folder of the notebook: {error}");
            Err(Error::invalid(message, "name another with --project NAME"))
        }
    }
}

fn nothing_to_link() -> Error {
    let next = "name one with `cairn link URL` or `cairn link FOLDER`, or keep the notes on the \
        code's own remote with `cairn link --branch notes`";
    Error::new(ErrorCode::NotFound, "there is no notebook to link this repository to", next)
}
