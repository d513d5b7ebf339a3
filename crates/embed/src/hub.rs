//! Fetching a model from a Hugging Face hub, into the cache that its other clients share.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::download::{Fetched, Repository, is_commit, is_intact};
use crate::files::{CONFIG, INPUT, MODULES, POOLING, PROMPTS, TOKENIZER, WEIGHTS};
use crate::{Error, Result};

/// The model that `embeddings = true` stands for.
pub const DEFAULT_MODEL: &str =
    "ibm-granite/granite-embedding-30m-english@9b5b096411652ec1189c68fcfb90d0a82c5b45af";

/// The SHA-256 of each of its files, so that neither a mirror nor the cache can put in others.
const DEFAULT_DIGESTS: [(&str, &str); 6] = [
    (CONFIG, "875a866ab8bd1bdf0aa304977ce49c03c97323546ea67cb24110c00214cff984"),
    (TOKENIZER, "33465117406b9007673e8ba283f7f1383d9b5094df947481af60eec94ed7d7bd"),
    (WEIGHTS, "3b1fcdc9c5eb954f603bc386474e321505ff29c6c67f21e3aa8db3d2d1a533cf"),
    (POOLING, "7fae3727656cff4a760964a58f1e4b31695c97c75d2e26346df32a87d494bbca"),
    (MODULES, "21ddb3037a55ebf4549eb5c1dc44c3f28f10b56ec7f1335c92fd90e5b30d88ac"),
    (INPUT, "ed20daeb5b882c3e1f116ce7b3d53e6643d11063aa9baaa31f5ae91770cfad8f"),
];

const OPTIONAL: [&str; 4] = [MODULES, POOLING, INPUT, PROMPTS];

/// The weights are fetched last, so a snapshot that has them is complete.
const REQUIRED: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

/// Where models come from, and where they are kept.
#[derive(Clone, Debug)]
pub struct Hub {
    /// `None` when nothing may be downloaded.
    pub endpoint: Option<String>,
    /// The folder that holds a `models--OWNER--NAME` for each model.
    pub cache: PathBuf,
}

impl Hub {
    /// As `HF_ENDPOINT`, `HF_HUB_OFFLINE`, `HF_HUB_CACHE` and `HF_HOME` have it.
    pub fn from_env() -> Self {
        let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let folder = |name| set(name).map(PathBuf::from);
        let caches =
            folder("XDG_CACHE_HOME").unwrap_or(env::home_dir().unwrap_or_default().join(".cache"));
        let home = folder("HF_HOME").unwrap_or(caches.join("huggingface"));
        let is_offline = set("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()));
        let endpoint = set("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Self {
            endpoint: (!is_offline).then_some(endpoint),
            cache: folder("HF_HUB_CACHE").unwrap_or(home.join("hub")),
        }
    }

    /// The folder of a model, if it was fetched before.
    pub fn cached(&self, model: &str) -> Option<PathBuf> {
        let (name, pinned) = split(model);
        let home = self.home(name).ok()?;
        let commit = pinned.map(String::from);
        let commit = commit.or_else(|| fs::read_to_string(home.join("refs/main")).ok())?;
        let folder = home.join("snapshots").join(Some(commit.trim()).filter(|id| is_commit(id))?);
        REQUIRED.iter().all(|file| folder.join(file).is_file()).then_some(folder)
    }

    /// The folder of a model, fetched unless it is there. `model` is `OWNER/NAME`, which means what
    /// its `main` was when it was first fetched, or `OWNER/NAME@COMMIT`. `progress` is told the
    /// bytes done and the bytes in all, and ends the download by returning false.
    pub fn fetch(&self, model: &str, progress: &dyn Fn(u64, u64) -> bool) -> Result<PathBuf> {
        let (name, pinned) = split(model);
        let home = self.home(name)?;
        let failed = |cause: &dyn Display| Error::Model(format!("cannot download {name}: {cause}"));
        let repository = self.endpoint.as_ref().map(|endpoint| Repository::new(endpoint, name));
        let repository = || repository.as_ref().ok_or_else(|| failed(&"HF_HUB_OFFLINE is set"));

        let cached = self.cached(model);
        let commit = match pinned.or_else(|| cached.as_ref()?.file_name()?.to_str()) {
            Some(commit) if is_commit(commit) => commit.to_owned(),
            Some(_) => return Err(failed(&"after the @ must come a commit's id, in hex")),
            None => repository()?.main().map_err(|error| failed(&error))?,
        };
        let folder = home.join("snapshots").join(&commit);
        for file in OPTIONAL.into_iter().chain(REQUIRED) {
            let (target, digest) = (folder.join(file), digest(model, file));
            // Every client of the cache marks in this way what the hub does not have.
            let absence = home.join(".no_exist").join(&commit).join(file);
            let is_optional = OPTIONAL.contains(&file) && digest.is_none();
            // The default model has no other files than those with a digest.
            let is_unpinned = model == DEFAULT_MODEL && digest.is_none();
            if is_intact(&target, digest) || is_unpinned || (is_optional && absence.exists()) {
                continue;
            }
            let progress = |done, total| file != WEIGHTS || progress(done, total);
            let fetched = repository().and_then(|repository| {
                let fetched = repository.download(&commit, file, &target, digest, &progress);
                fetched.map_err(|error| failed(&format!("{file}: {error}")))
            });
            match fetched {
                Ok(Fetched::Whole) => {}
                Ok(Fetched::Absent) if is_optional => write(&absence, "")?,
                Ok(Fetched::Absent) => {
                    return Err(failed(&format!("the hub has no {file} for it")));
                }
                // A model that was copied whole has no such marks, and must work without the hub.
                Err(_) if is_optional && cached.is_some() => {}
                Err(error) => return Err(error),
            }
        }
        if pinned.is_none() && cached.is_none() {
            write(&home.join("refs/main"), &commit)?;
        }
        Ok(folder)
    }

    fn home(&self, name: &str) -> Result<PathBuf> {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match name.split_once('/') {
            Some((owner, model)) if is_plain(owner) && is_plain(model) => {
                Ok(self.cache.join(format!("models--{owner}--{model}")))
            }
            _ => Err(Error::Model(format!(
                "{name:?} is neither an absolute path nor a model's OWNER/NAME"
            ))),
        }
    }
}

/// A model's name, and the commit after its `@`.
fn split(model: &str) -> (&str, Option<&str>) {
    model.split_once('@').map_or((model, None), |(name, commit)| (name, Some(commit)))
}

fn digest(model: &str, file: &str) -> Option<&'static str> {
    let digests = if model == DEFAULT_MODEL { &DEFAULT_DIGESTS[..] } else { &[] };
    digests.iter().find(|(name, _)| *name == file).map(|(_, digest)| *digest)
}

fn write(file: &Path, text: &str) -> std::io::Result<()> {
    file.parent().map(fs::create_dir_all).transpose()?;
    fs::write(file, text)
}
