//! What a folder is to Cairn: in a linked repository, in a notebook, or neither.

use std::path::{Path, PathBuf};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::CodeRepository;
use cairn_store::Place;

use crate::library::{Library, PERSONAL};
use crate::link_file::{self, Offer};
use crate::list::{self, List};

/// A notebook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name, if it is one of the user's list.
    pub name: Option<String>,
    /// A folder in it.
    pub folder: PathBuf,
}

impl Member {
    pub(crate) fn personal(folder: PathBuf) -> Self {
        Self { name: Some(PERSONAL.into()), folder }
    }
}

/// Whether a notebook is used for no other reason than that the folder is in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Someone asked for Cairn in this very folder.
    AnyNotebook,
    /// An agent's client starts Cairn in every folder, such as the clone of a stranger's notebook.
    OnlyListed,
}

/// Which notebook a folder leads to.
#[derive(Clone)]
pub enum Location {
    /// It is in a code repository that the user has linked.
    Linked {
        /// The repository.
        code: CodeRepository,
        /// Its notebook.
        notebook: Member,
        /// Its folder there.
        project: String,
    },
    /// It is in a notebook.
    Notebook(Member),
    /// Its repository offers a notebook that the user has not accepted, or its link is broken.
    Unusable(Error),
    /// It has no notebook.
    Outside(Error),
}

impl Location {
    /// Looks at `folder`, and at the user's list.
    pub fn of(folder: &Path, library: &Library, trust: Trust) -> Self {
        let code = CodeRepository::around(folder).filter(|_| folder.exists());
        if let Some(code) = &code {
            match linked(code, library) {
                Ok(Some(linked)) => return linked,
                Err(error) => return Self::Unusable(error),
                Ok(None) => {}
            }
        }
        let opened = code.as_ref().filter(|code| has_been_opened(code));
        if opened.is_none() && code.as_ref().is_some_and(|code| link_file::is_in(&code.top)) {
            return Self::Unusable(unaccepted("names a notebook that you have not accepted"));
        }
        // A notebook works without its name, so a list that cannot be read is no failure here.
        let list = || List::read(&library.config).unwrap_or_default();
        let name = opened.and_then(|notebook| library.name_of(&list(), &notebook.top));
        if name.is_none() && trust == Trust::OnlyListed {
            let message = "this folder is not in a repository that is linked to a notebook";
            return Self::Outside(Error::new(
                ErrorCode::NotFound,
                message,
                "the user can run `cairn link URL` there",
            ));
        }
        match opened.map_or_else(|| Place::find(folder).map(drop), |_| Ok(())) {
            Ok(()) => Self::Notebook(Member { name, folder: folder.into() }),
            Err(error) => Self::Outside(error),
        }
    }
}

fn linked(code: &CodeRepository, library: &Library) -> Result<Option<Location>> {
    if !list::is_marked(code) {
        return Ok(None);
    }
    let list = List::read(&library.config)?;
    let Some(link) = list.link_of(code) else { return Ok(None) };
    if link.has_moved_to(code) {
        let _the_next_look_tries_again = List::change(&library.config, |list| {
            list.follow(code);
            Ok(())
        });
    }
    let link = &link.tie;
    // A branch or a worktree from before the file was committed has none, and is linked all the same.
    if Offer::read(&code.top)?.is_some_and(|offer| Some(offer) != link.offer) {
        return Err(unaccepted("has changed since you accepted it"));
    }
    let top = match &*link.notebook {
        PERSONAL => library.personal(),
        name => list.notebooks.get(name).cloned(),
    };
    // In a folder without git's own files, a repository around it would be found instead.
    let folder = top.filter(|top| top.join(".git").exists()).ok_or_else(|| {
        let message =
            format!("this repository's notebook, {}, is no longer where it was", link.notebook);
        Error::new(
            ErrorCode::NotFound,
            message,
            "run `cairn link` again, with its folder or its URL",
        )
    })?;
    let notebook = Member { name: Some(link.notebook.clone()), folder };
    Ok(Some(Location::Linked { code: code.clone(), notebook, project: link.project.clone() }))
}

/// Whether Cairn has worked on it as a notebook, on this machine.
pub(crate) fn has_been_opened(repository: &CodeRepository) -> bool {
    repository.common_dir.join("cairn/state").is_dir()
}

/// It repeats nothing of the file, which would be a way for a stranger to speak to an agent.
fn unaccepted(why: &str) -> Error {
    let next = "read it and, if you trust that notebook, run `cairn link`; an agent leaves that to its user";
    Error::new(ErrorCode::NotFound, format!("this repository's {} {why}", link_file::NAME), next)
}
