//! The file that lists a user's notebooks and links.
//!
//! A link holds for one repository, not for one path. So the repository's git folder gets a random
//! mark, which the list repeats. A clone does not bring the mark, so a stranger's repository at the
//! same path is not linked. A repository that is moved keeps it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::CodeRepository;
use serde::{Deserialize, Serialize};

use crate::link_file::Offer;

const FILE: &str = "notebooks.toml";
const LOCK_FILE: &str = "notebooks.lock";
const MARK_FILE: &str = "cairn-link";
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct List {
    format: u32,
    /// A notebook that is added to the list searches by meaning.
    pub(crate) embeddings: bool,
    /// The top of each, by its name.
    pub(crate) notebooks: BTreeMap<String, PathBuf>,
    pub(crate) links: Vec<Link>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Link {
    mark: String,
    /// The repository's git folder, when it was last seen.
    git_dir: PathBuf,
    #[serde(flatten)]
    pub(crate) tie: Tie,
}

/// What a repository is linked to.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tie {
    pub(crate) notebook: String,
    pub(crate) project: String,
    /// What its `.cairn.toml` said then. If that comes to say anything else, the link waits.
    pub(crate) offer: Option<Offer>,
    /// The user chose another notebook than that one.
    pub(crate) is_declined: bool,
}

impl List {
    /// From the user's `config` folder.
    pub(crate) fn read(config: &Path) -> Result<Self> {
        let path = config.join(FILE);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes.map_err(Error::at(&path))?,
        };
        let list: Self = toml::from_slice(&bytes).map_err(|error| {
            let message = format!("{} cannot be read: {}", path.display(), error.message());
            Error::invalid(message, "mend it, or delete it and run `cairn link` in each repository")
        })?;
        if list.format > FORMAT {
            let message = format!("{} was written by a newer Cairn", path.display());
            return Err(Error::new(ErrorCode::Unsupported, message, "upgrade Cairn"));
        }
        Ok(list)
    }

    /// Changes the list, in turn with every other process. A failure changes nothing.
    pub(crate) fn change<T>(
        config: &Path,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        cairn_git::create_private_folder(config)?;
        let path = config.join(LOCK_FILE);
        let lock = File::create(&path).map_err(Error::at(&path))?;
        lock.lock().map_err(Error::at(&path))?;

        let mut list = Self { format: FORMAT, ..Self::read(config)? };
        let outcome = change(&mut list)?;
        let text = toml::to_string(&list).map_err(|error| {
            Error::invalid(
                format!("the list of notebooks cannot hold this: {error}"),
                "rename the folder",
            )
        })?;
        cairn_git::write_durably(&config.join(FILE), text.as_bytes())?;
        Ok(outcome)
    }

    pub(crate) fn link_of(&self, code: &CodeRepository) -> Option<&Link> {
        self.position(code).map(|at| &self.links[at])
    }

    /// In place of any link that `code` had.
    pub(crate) fn add_link(&mut self, code: &CodeRepository, tie: Tie) -> Result<()> {
        // Another user of the same repository may rely on the mark that it has.
        let mark = mark_in(&code.common_dir);
        self.remove_link(code);
        let mark = mark.filter(|mark| self.links.iter().all(|link| link.mark != *mark));
        let mark = mark.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let path = code.common_dir.join(MARK_FILE);
        std::fs::write(&path, &mark).map_err(Error::at(&path))?;
        self.links.push(Link { mark, git_dir: code.common_dir.clone(), tie });
        Ok(())
    }

    /// Also forgets each notebook that is gone, once no link needs its name.
    pub(crate) fn remove_link(&mut self, code: &CodeRepository) -> Option<Tie> {
        let link = self.links.remove(self.position(code)?);
        let _a_mark_alone_links_nothing = std::fs::remove_file(code.common_dir.join(MARK_FILE));
        let is_linked = |name: &String| self.links.iter().any(|link| link.tie.notebook == *name);
        self.notebooks.retain(|name, top| top.exists() || is_linked(name));
        Some(link.tie)
    }

    /// Records where a repository is that has been moved, so that no copy of it is taken for it.
    pub(crate) fn follow(&mut self, code: &CodeRepository) {
        if let Some(at) = self.position(code) {
            self.links[at].git_dir.clone_from(&code.common_dir);
        }
    }

    /// A copy has the mark too, but the link is the original's for as long as that is there.
    fn position(&self, code: &CodeRepository) -> Option<usize> {
        let mark = mark_in(&code.common_dir)?;
        let is_of_code = |link: &Link| link.git_dir == code.common_dir || !link.is_in_place();
        self.links.iter().position(|link| link.mark == mark && is_of_code(link))
    }
}

impl Link {
    /// Whether its repository is still where it was linked.
    pub(crate) fn is_in_place(&self) -> bool {
        mark_in(&self.git_dir).is_some_and(|mark| mark == self.mark)
    }

    /// Whether `code`, whose link this is, was last seen somewhere else.
    pub(crate) fn has_moved_to(&self, code: &CodeRepository) -> bool {
        self.git_dir != code.common_dir
    }

    /// The main worktree, or the bare repository.
    pub(crate) fn repository(&self) -> &Path {
        self.git_dir.parent().filter(|_| self.git_dir.ends_with(".git")).unwrap_or(&self.git_dir)
    }
}

pub(crate) fn is_marked(code: &CodeRepository) -> bool {
    code.common_dir.join(MARK_FILE).exists()
}

fn mark_in(git_dir: &Path) -> Option<String> {
    let mark = std::fs::read_to_string(git_dir.join(MARK_FILE)).ok()?;
    uuid::Uuid::try_parse(&mark).is_ok().then_some(mark)
}
