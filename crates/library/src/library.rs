//! The notebooks that a user has: finding one by its name, making one, and listing them.

use std::path::{Path, PathBuf};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::Repository;
use cairn_host::{Options, Role};
use cairn_notebook::EMBEDDINGS;
use cairn_setup::InitOptions;
use serde::Serialize;

use crate::address;
use crate::list::List;

/// The name of the notebook that is the user's alone.
pub const PERSONAL: &str = "personal";

/// Where a user's list and clones are.
#[derive(Clone)]
pub struct Library {
    pub(crate) config: PathBuf,
    clones: PathBuf,
    /// For making and cloning notebooks.
    pub(crate) options: Options,
}

/// All of a user's notebooks and links.
#[derive(Serialize)]
pub struct Listing {
    /// By name.
    pub notebooks: Vec<ListedNotebook>,
    /// In the order in which they were made.
    pub links: Vec<ListedLink>,
}

/// One of the user's notebooks.
#[derive(Serialize)]
pub struct ListedNotebook {
    /// For `--notebook`.
    pub name: String,
    /// Its top.
    pub path: PathBuf,
    /// Without any password.
    pub remote: Option<String>,
    /// The only branch that it takes from there, if it is one beside others.
    pub branch: Option<String>,
    /// It searches by meaning too.
    pub embeddings: bool,
    /// There is no repository at `path` any more.
    pub missing: bool,
}

/// A code repository that is linked to a notebook.
#[derive(Serialize)]
pub struct ListedLink {
    /// Where it was last seen.
    pub repository: PathBuf,
    /// The notebook's name.
    pub notebook: String,
    /// Its folder in the notebook.
    pub project: String,
    /// It has been moved or deleted since.
    pub missing: bool,
}

impl Library {
    /// `config` and `data` are Cairn's own folders among the user's.
    pub fn new(config: PathBuf, data: &Path, options: Options) -> Self {
        Self {
            config,
            clones: data.join("notebooks"),
            options: Options { role: Role::Command, ..options },
        }
    }

    /// The top of the personal notebook, if it has been made.
    pub fn personal(&self) -> Option<PathBuf> {
        Some(self.clones.join(PERSONAL)).filter(|top| top.is_dir())
    }

    /// The name of the user's notebook whose top is at this real path.
    pub(crate) fn name_of(&self, list: &List, top: &Path) -> Option<String> {
        let personal = self.personal().and_then(|personal| dunce::canonicalize(personal).ok());
        if personal.is_some_and(|personal| personal == top) {
            return Some(PERSONAL.into());
        }
        list.notebooks.iter().find(|(_, folder)| *folder == top).map(|(name, _)| name.clone())
    }

    /// The top of the notebook with this name. The personal one is made if need be.
    pub fn named(&self, name: &str) -> Result<PathBuf> {
        if name == PERSONAL {
            let make = || List::change(&self.config, |list| self.make_personal(list));
            return self.personal().map_or_else(make, Ok);
        }
        List::read(&self.config)?.notebooks.remove(name).ok_or_else(|| {
            let message = format!("you have no notebook called {:?}", format!("{name:.80}"));
            Error::new(ErrorCode::NotFound, message, "`cairn notebooks` lists yours")
        })
    }

    /// Whether the user has no notebook here.
    pub fn is_empty(&self) -> bool {
        self.personal().is_none()
            && List::read(&self.config).is_ok_and(|list| list.notebooks.is_empty())
    }

    /// Looks at each notebook and link.
    pub fn listing(&self) -> Result<Listing> {
        let list = List::read(&self.config)?;
        let links = list.links.iter().map(|link| ListedLink {
            repository: link.repository().into(),
            notebook: link.tie.notebook.clone(),
            project: link.tie.project.clone(),
            missing: !link.is_in_place(),
        });
        Ok(Listing { notebooks: self.notebooks_in(&list), links: links.collect() })
    }

    pub(crate) fn notebooks_in(&self, list: &List) -> Vec<ListedNotebook> {
        let personal = self.personal().map(|top| ListedNotebook::at(PERSONAL, &top));
        list.notebooks
            .iter()
            .map(|(name, top)| ListedNotebook::at(name, top))
            .chain(personal)
            .collect()
    }

    /// Has each notebook search by meaning, unless its own setting says otherwise: those in the list,
    /// those that are added later, and `another`. Returns the tops of those that there are.
    pub fn turn_on_embeddings(&self, another: Option<&Path>) -> Result<Vec<PathBuf>> {
        List::change(&self.config, |list| {
            list.embeddings = true;
            let listed = list.notebooks.values().cloned().chain(self.personal());
            let tops =
                listed.chain(another.map(Into::into)).filter(|top| repository_at(top).is_some());
            tops.map(|top| prepare(list, &top).map(|()| top)).collect()
        })
    }

    pub(crate) fn make_personal(&self, list: &List) -> Result<PathBuf> {
        // Another process may have made it while this one waited for the list.
        if let Some(top) = self.personal() {
            return Ok(top);
        }
        let (top, ()) = self.make(PERSONAL, |folder| {
            // The home folder may be a repository itself, and `init` refuses a folder inside one.
            Repository::create(folder, "main")?;
            cairn_setup::init(folder, &InitOptions::default(), &self.options).map(drop)
        })?;
        prepare(list, &top).map(|()| top)
    }

    /// Has `fill` make a notebook, which takes its place among the clones only once it is whole.
    pub(crate) fn make<T>(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<(PathBuf, T)> {
        cairn_git::create_private_folder(&self.clones)?;
        let scratch = tempfile::tempdir_in(&self.clones).map_err(Error::at(&self.clones))?;
        let (filled, top) = (fill(scratch.path())?, self.clones.join(name));
        std::fs::rename(scratch.path(), &top).map_err(Error::at(&top))?;
        cairn_git::sync_folder(&self.clones)?;
        Ok((dunce::canonicalize(&top).map_err(Error::at(&top))?, filled))
    }

    /// `wanted`, or with a number after it if that is taken. The name of a notebook that is missing stays
    /// taken, or the repositories that are linked to it would use the new one.
    pub(crate) fn free_name(&self, list: &List, wanted: &str) -> String {
        let is_taken = |name: &String| {
            name.eq_ignore_ascii_case(PERSONAL)
                || list.notebooks.contains_key(name)
                || self.clones.join(name).exists()
        };
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        [wanted.to_owned()]
            .into_iter()
            .chain(numbered)
            .find(|name| !is_taken(name))
            .unwrap_or_default()
    }
}

impl ListedNotebook {
    pub(crate) fn at(name: &str, top: &Path) -> Self {
        let repo = repository_at(top);
        let remote = repo.as_ref().and_then(|repo| repo.remote.url());
        Self {
            name: name.into(),
            path: top.into(),
            remote: remote.map(|url| address::from_folder(&url, top)),
            branch: repo.as_ref().and_then(|repo| repo.remote.only_branch()),
            embeddings: repo.as_ref().is_some_and(|repo| cairn_notebook::model_of(repo).is_some()),
            missing: repo.is_none(),
        }
    }
}

/// Gives a notebook the settings that the user has chosen for all of theirs.
pub(crate) fn prepare(list: &List, top: &Path) -> Result<()> {
    match repository_at(top) {
        Some(repo) if list.embeddings && repo.config.get(EMBEDDINGS).is_none() => {
            Ok(repo.config.set(EMBEDDINGS, "true")?)
        }
        _ => Ok(()),
    }
}

/// The repository whose top is `top`, and not one around it.
pub(crate) fn repository_at(top: &Path) -> Option<Repository> {
    let top = dunce::canonicalize(top).ok()?;
    Repository::discover(&top).ok().filter(|repo| repo.dirs.location() == top)
}
