//! Which notebook a checkout belongs to, as kept in the user's state folder.
//!
//! A checkout of a bare address gets a private, bare clone to be its notebook. That clone never
//! holds an unpublished write, so it can be thrown away whenever its folder is.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cairn_api::CheckoutError;
use cairn_error::{Error, Result};
use cairn_git::{CloneKind, Repository, Signature, Stat, create_private_folder};
use cairn_host::{Host, Options};
use cairn_notebook::checkout::{
    Reason, Refusal, Verb, check_place, has_baseline, locate, name_for, pull_required,
};
use cairn_rules::{Grant, Scope};
use cairn_store::author::cairn;
use cairn_store::code;
use serde::{Deserialize, Serialize};

use crate::clone::{EMPTY_REMOTE, clone_into};
use crate::init::{choose_branch, is_notebook, write_config};
use crate::suitability::{existing_repository, is_empty};

/// A folder that has been missing for this long is not just on a drive that is unplugged.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// Finds the notebook for a checkout, or for an address.
pub struct Origins {
    state: PathBuf,
    options: Options,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Origin {
    folder: PathBuf,
    source: Source,
}

/// The names of its variants are stored in `link.json`.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    /// A digest of the address, which may hold a password.
    Remote(String),
    Notebook(PathBuf),
}

/// The part of a notebook that a folder is confined to.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Bounds {
    prefixes: Vec<String>,
    read_only: Vec<String>,
}

impl Origins {
    /// `state` is where this user's Cairn keeps what belongs to no notebook.
    pub fn new(state: PathBuf, options: Options) -> Self {
        Self { state, options }
    }

    /// A clone of `url` that lasts, shared by this user's processes.
    pub fn open_remote(&self, url: &str) -> Result<Host> {
        let url = address(url);
        let clone = self.shared_clone(&url);
        self.clone_once(&url, &clone)?;
        Host::open(&clone, self.options.clone())
    }

    /// The notebook to pull `folder` from, or to commit it to: the `remote`, or
    /// the one it was pulled from, or the one that `nearby` is in.
    pub fn open(
        &self,
        folder: &Path,
        remote: Option<&str>,
        nearby: &Path,
        verb: Verb,
    ) -> Result<Host, Box<CheckoutError>> {
        let notebook = self.find(locate(folder)?, remote.map(address), nearby, verb)?;
        Ok(Host::open(&notebook, self.options.clone()).map_err(Refusal::from)?)
    }

    /// The grant for a call on `folder`. The folder keeps each list until another is given, or it
    /// is emptied, so that a commit without flags cannot publish what its pull protected.
    pub fn grant(
        &self,
        folder: &Path,
        prefixes: &[String],
        read_only: &[String],
    ) -> Result<Grant, Box<CheckoutError>> {
        Ok(self.grant_for(&locate(folder)?, prefixes, read_only).map_err(Refusal::from)?)
    }

    fn grant_for(&self, folder: &Path, prefixes: &[String], read_only: &[String]) -> Result<Grant> {
        let file = self.home_of(folder).join("bounds.json");
        let known: Bounds = match fs::read(&file) {
            Err(_) if !file.exists() => Bounds::default(),
            bytes => serde_json::from_slice(&bytes.map_err(Error::at(&file))?)
                .map_err(Error::internal)?,
        };
        let choose = |given: &[String], known: &[String]| {
            Vec::from(if given.is_empty() && !is_empty(folder) { known } else { given })
        };
        let bounds = Bounds {
            prefixes: choose(prefixes, &known.prefixes),
            read_only: choose(read_only, &known.read_only),
        };
        let grant = Grant::new(&bounds.prefixes, &Scope::ALL, &bounds.read_only)?;
        if bounds != known {
            write_json(&file, &bounds)?;
        }
        Ok(grant)
    }

    fn home_of(&self, folder: &Path) -> PathBuf {
        self.state.join("checkouts").join(name_for(folder))
    }

    fn shared_clone(&self, url: &str) -> PathBuf {
        self.state.join("remotes").join(name_for(url.as_ref()))
    }

    fn find(
        &self,
        folder: PathBuf,
        url: Option<String>,
        nearby: &Path,
        verb: Verb,
    ) -> Result<PathBuf, Refusal> {
        check_place(&folder)?;
        let home = self.home_of(&folder);
        let (known, clone) =
            (read_origin(&home).map(|link| link.source), home.join("notebook.git"));
        let is_pull = verb == Verb::Pull;
        let is_fresh = is_pull && is_empty(&folder);
        let source = match (&url, known) {
            (Some(url), known) => {
                let source = Source::Remote(name_for(url.as_ref()));
                match known {
                    Some(known) if known == source && !is_fresh => return Ok(clone),
                    Some(_) if !is_fresh => {
                        let message = "this folder is a checkout of another notebook";
                        return Err(Reason::DirectoryNotEmpty
                            .because(message, "leave out --remote, or pull into an empty folder"));
                    }
                    // An agent pulled it over MCP.
                    None if !is_fresh && has_baseline(&self.shared_clone(url), &folder) => {
                        return Ok(self.shared_clone(url));
                    }
                    _ if !is_pull => return Err(pull_required()),
                    _ => source,
                }
            }
            (None, Some(Source::Remote(_))) if !is_fresh || !is_notebook(nearby) => {
                return Ok(clone);
            }
            (None, Some(Source::Notebook(known))) if !is_notebook(nearby) => return Ok(known),
            (None, _) if is_notebook(nearby) => Source::Notebook(locate(nearby)?),
            (None, _) if !is_pull => return Err(pull_required()),
            (None, _) => {
                let next = "name a remote with --remote URL, or a notebook with -C DIR";
                let message = "there is no notebook to pull from";
                return Err(Reason::MalformedInput.because(message, next));
            }
        };
        let Some(url) = url else {
            // It only spares the next call a `-C`, so a home that cannot be written is no failure.
            let _ = is_pull.then(|| write_origin(&home, &Origin { folder, source }));
            return Ok(nearby.into());
        };
        let above = folder.ancestors().find(|above| above.exists());
        if above.is_some_and(is_notebook) && existing_repository(&folder).is_err() {
            let message = "this folder is inside a notebook, which would publish the checkout's files as its own";
            return Err(Reason::MalformedInput.because(message, "choose a folder outside it"));
        }
        self.clear_abandoned();
        let _usually_absent = fs::remove_dir_all(&home);
        self.clone_once(&url, &clone)?;
        write_origin(&home, &Origin { folder, source })?;
        Ok(clone)
    }

    /// The clone takes its place only when it is whole, so a kill leaves none that is half made.
    fn clone_once(&self, url: &str, clone: &Path) -> Result<()> {
        if clone.exists() {
            return Ok(());
        }
        let parent = clone.parent().unwrap_or(clone);
        // A clone holds the whole notebook, whatever a checkout is allowed to see.
        create_private_folder(parent)?;
        let scratch = tempfile::tempdir_in(parent).map_err(Error::at(parent))?;
        clone_into(url, scratch.path(), CloneKind::Bare, &self.options)?;
        if !is_notebook(scratch.path()) {
            // Workers that start a notebook at the same time then make the very same commit.
            let repo = Repository::discover(scratch.path())?;
            if code::fills_repository(&repo)? {
                return Err(code::refusal("the remote", code::NAME_A_NOTEBOOK));
            }
            let tip = repo.refs.get("HEAD").unwrap_or_default();
            let tip = tip.map(|tip| repo.objects.commit(tip)).transpose()?;
            if tip.is_none() {
                tracing::warn!("{EMPTY_REMOTE}");
            }
            let time = tip.map_or(0, |tip| tip.committer.time);
            choose_branch(&repo, None)?;
            write_config(&repo, None, Signature { time, ..cairn() })?;
        }
        match fs::rename(scratch.path(), clone) {
            Err(error) if !clone.exists() => Err(Error::at(clone)(error)),
            _ => Ok(cairn_git::sync_folder(parent)?),
        }
    }

    fn clear_abandoned(&self) {
        for home in fs::read_dir(self.state.join("checkouts")).into_iter().flatten().flatten() {
            let home = home.path();
            // Every call makes and removes a socket there.
            let used = Stat::of(&home.join("notebook.git/cairn")).or_else(|| Stat::of(&home));
            let is_old = used.and_then(|stat| stat.age()).is_some_and(|age| age > ABANDONED_AFTER);
            if is_old && read_origin(&home).is_none_or(|link| !link.folder.exists()) {
                let _the_next_pull_tries_again = fs::remove_dir_all(home);
            }
        }
    }
}

/// One spelling for each remote.
fn address(url: &str) -> String {
    let path = dunce::canonicalize(url).ok().and_then(|path| path.to_str().map(String::from));
    path.unwrap_or_else(|| cairn_git::spelled_for_git(url.trim_end_matches('/')))
}

fn read_origin(home: &Path) -> Option<Origin> {
    serde_json::from_slice(&fs::read(home.join("link.json")).ok()?).ok()
}

/// Writes nothing if the file says that already.
fn write_origin(home: &Path, link: &Origin) -> Result<()> {
    let is_known = read_origin(home).as_ref() == Some(link);
    if is_known { Ok(()) } else { write_json(&home.join("link.json"), link) }
}

fn write_json(file: &Path, value: &impl Serialize) -> Result<()> {
    create_private_folder(file.parent().unwrap_or(file))?;
    Ok(cairn_git::write_durably(file, &serde_json::to_vec(value).map_err(Error::internal)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_a_release_stored_is_read() {
        let source = |json| serde_json::from_str::<Origin>(json).unwrap().source;
        assert!(
            source(r#"{"folder":"/w","source":{"notebook":"/n"}}"#)
                == Source::Notebook("/n".into())
        );
        assert!(
            source(r#"{"folder":"/w","source":{"remote":"5e"}}"#) == Source::Remote("5e".into())
        );
    }
}
