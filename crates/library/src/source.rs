//! Getting the notebook that a link is to have: finding it in the list, cloning it, or starting it.

use std::path::{Path, PathBuf};

use cairn_api::Operations;
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::CodeRepository;
use cairn_host::Host;
use cairn_setup::{InitOptions, is_notebook};

use crate::address;
use crate::library::{Library, ListedNotebook, PERSONAL, repository_at};
use crate::link_file::{self, Offer};
use crate::list::List;

/// The repository that is being linked.
pub(crate) struct Code {
    pub(crate) repository: CodeRepository,
    /// Its remote's address.
    pub(crate) remote: Option<String>,
}

/// Where a notebook comes from.
pub(crate) struct Source {
    place: Place,
    /// The notebook is this branch alone.
    branch: Option<String>,
}

enum Place {
    Listed(String),
    Folder(PathBuf),
    Remote(String),
}

/// A notebook that is in the user's list by now.
pub(crate) struct Found {
    pub(crate) name: String,
    pub(crate) top: PathBuf,
    pub(crate) notices: Vec<String>,
}

impl Code {
    pub(crate) fn new(repository: CodeRepository) -> Self {
        let remote = repository.remote_url().map(|url| address::from_folder(&url, &repository.top));
        Self { repository, remote }
    }

    pub(crate) fn has_remote(&self, url: &str) -> bool {
        self.remote.as_ref().is_some_and(|own| address::is_same(own, url))
    }

    fn own_remote(&self) -> Result<Place> {
        let next = "add one with `git remote add origin URL`, or name a notebook: `cairn link URL`";
        let none = || {
            Error::new(
                ErrorCode::NotFound,
                "this repository has no remote to keep a branch on",
                next,
            )
        };
        self.remote.clone().map(Place::Remote).ok_or_else(none)
    }
}

impl Source {
    pub(crate) fn listed(name: &str) -> Self {
        Self { place: Place::Listed(name.into()), branch: None }
    }

    /// As a person typed it in `folder`. Without a notebook, it is the code's own remote.
    pub(crate) fn typed(
        notebook: Option<&str>,
        branch: Option<String>,
        folder: &Path,
        code: &Code,
        list: &List,
    ) -> Result<Self> {
        let Some(text) = notebook else { return Ok(Self { place: code.own_remote()?, branch }) };
        let (path, is_listed) =
            (folder.join(text), text == PERSONAL || list.notebooks.contains_key(text));
        let place = if !address::is_path(text) {
            Place::Remote(text.into())
        } else if is_listed && !path.join(".git").exists() {
            Place::Listed(text.into())
        } else if repository_at(&path).is_some_and(|repo| repo.dirs.root().is_none()) {
            Place::Remote(address::from_folder(text, folder))
        } else if !path.exists() && path.extension().is_some_and(|end| end == "git") {
            let message = format!("there is no repository at {text}");
            return Err(Error::new(
                ErrorCode::NotFound,
                message,
                "check the path, or make one with `git init --bare`",
            ));
        } else {
            Place::Folder(path)
        };
        Ok(Self { place, branch })
    }

    /// Whatever a file names is cloned, so that it cannot lead into one of the user's own folders.
    pub(crate) fn offered(offer: &Offer, code: &Code) -> Result<Self> {
        let place = match offer
            .notebook
            .as_ref()
            .map(|url| address::from_folder(url, &code.repository.top))
        {
            Some(url) if !address::has_known_scheme(&url) => {
                let message = format!(
                    "{} names a kind of address that has git start a program",
                    link_file::NAME
                );
                return Err(Error::invalid(
                    message,
                    "if you trust it, give it yourself: `cairn link URL`",
                ));
            }
            Some(url) if !code.has_remote(&url) => Place::Remote(url),
            // This user may reach the code's remote by SSH, and whoever wrote the file by HTTPS.
            _ => code.own_remote()?,
        };
        Ok(Self { place, branch: offer.branch.clone() })
    }

    /// Adds the notebook to the `list`, unless it is there.
    pub(crate) fn get(self, library: &Library, list: &mut List, code: &Code) -> Result<Found> {
        let branch = self.branch.as_deref();
        match self.place {
            Place::Remote(url) => clone(library, list, &url, branch, code),
            Place::Folder(top) => adopt(library, list, &top, branch),
            Place::Listed(name) if name == PERSONAL => {
                Ok(Found { name, top: library.make_personal(list)?, notices: Vec::new() })
            }
            Place::Listed(name) => {
                match list.notebooks.get(&name).filter(|top| top.exists()).cloned() {
                    Some(top) => adopt(library, list, &top, branch),
                    None => {
                        let message = format!("the notebook {name} is no longer where it was");
                        Err(Error::new(
                            ErrorCode::NotFound,
                            message,
                            "name it by its folder or its URL",
                        ))
                    }
                }
            }
        }
    }
}

/// The user's clone of a remote notebook, made if there is none.
fn clone(
    library: &Library,
    list: &mut List,
    url: &str,
    branch: Option<&str>,
    code: &Code,
) -> Result<Found> {
    let is_of_it = |known: &ListedNotebook| {
        known.branch.as_deref() == branch
            && known.remote.as_ref().is_some_and(|remote| address::is_same(remote, url))
    };
    if let Some(ListedNotebook { name, path, .. }) =
        library.notebooks_in(list).into_iter().find(is_of_it)
    {
        return Ok(Found { name, notices: Vec::from_iter(catch_up(library, &path)), top: path });
    }
    if code.has_remote(url) && branch.is_none() {
        let next = "give the notes a branch of their own there: `cairn link --branch notes`";
        return Err(Error::invalid("that is the code's own remote", next));
    }
    let wanted = address::name_in(url).unwrap_or_else(|| "notes".into());
    let with_branch = branch
        .and_then(|branch| address::name_in(&format!("{wanted}-{}", branch.replace('/', "-"))));
    let name = library.free_name(list, &with_branch.unwrap_or(wanted));
    let (top, is_new) = library.make(&name, |folder| {
        let cloned = cairn_setup::clone(url, folder, branch, &library.options).map_err(
            |error| match error.code {
                ErrorCode::Unsupported | ErrorCode::NotFound if !is_notebook(folder) => {
                    not_a_notebook(error.code)
                }
                _ => error,
            },
        )?;
        match branch.filter(|branch| {
            cloned.created && code.has_remote(url) && code.repository.has_branch(branch)
        }) {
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
        notices.push("started a new notebook, since the remote had none".into());
        notices.extend(catch_up(library, &top));
    }
    Ok(Found { name, top, notices })
}

/// A notebook in a folder of the user's own, started if the folder is empty.
fn adopt(library: &Library, list: &mut List, folder: &Path, branch: Option<&str>) -> Result<Found> {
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
    let choices = InitOptions { branch: branch.map(Into::into), ..InitOptions::default() };
    let made = cairn_setup::init(folder, &choices, &library.options)?;
    notices.extend(made.created.then(|| format!("made a notebook in {}", made.path.display())));
    let name = match library.name_of(list, &made.path) {
        Some(name) => name,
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

fn not_a_notebook(code: ErrorCode) -> Error {
    let next = "name a notebook or an empty repository, or start a new branch with --branch B";
    Error::new(code, "that holds other files, and is not a notebook", next)
}
