//! Fetching a model from a Hugging Face hub, into the cache that its other clients share.

use std::fmt::Display;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use ureq::Agent;

use crate::model::{CONFIG, POOLING, TOKENIZER, WEIGHTS};
use crate::{Error, Result};

/// The weights come last, so a snapshot that has them is complete.
const FILES: [&str; 4] = [CONFIG, TOKENIZER, POOLING, WEIGHTS];

/// The hub sends each download on to its storage. No token goes with it.
const REDIRECTS: u32 = 10;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// Half a gigabyte on a slow line.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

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

    /// The folder of the model `name`, if it was fetched before.
    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        let home = self.home(name).ok()?;
        let commit = fs::read_to_string(home.join("refs/main")).ok()?;
        let folder = home.join("snapshots").join(commit.trim());
        FILES.iter().all(|file| folder.join(file).is_file()).then_some(folder)
    }

    /// The folder of the model `name`, fetched unless it is there. `progress` is told the bytes
    /// done and the bytes in all, and ends the download by returning false.
    pub fn fetch(&self, name: &str, progress: &dyn Fn(u64, u64) -> bool) -> Result<PathBuf> {
        let home = self.home(name)?;
        if let Some(folder) = self.cached(name) {
            return Ok(folder);
        }
        let failed = |cause: &dyn Display| Error::Model(format!("cannot download {name}: {cause}"));
        let endpoint = self.endpoint.as_ref().ok_or_else(|| failed(&"HF_HUB_OFFLINE is set"))?;
        let url = |file| format!("{}/{name}/resolve/main/{file}", endpoint.trim_end_matches('/'));
        let agent: Agent = cairn_http::config_for(endpoint)
            .max_redirects(REDIRECTS)
            .timeout_connect(Some(ANSWER_TIMEOUT))
            .timeout_recv_body(Some(DOWNLOAD_TIMEOUT))
            .build()
            .into();

        // The hub names the commit before it redirects to wherever the bytes are.
        let probe =
            agent.head(url(CONFIG)).config().max_redirects(0).timeout_global(Some(ANSWER_TIMEOUT));
        let probe = probe.build().call().map_err(|error| failed(&error))?;
        let commit = probe.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
        let commit =
            commit.filter(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let commit = commit.ok_or_else(|| failed(&"the hub names no commit for it"))?;

        let folder = home.join("snapshots").join(commit);
        for file in FILES.into_iter().filter(|file| !folder.join(file).is_file()) {
            let progress = |done, total| file != WEIGHTS || progress(done, total);
            download(&agent, &url(file), &folder.join(file), &progress)
                .map_err(|error| failed(&format!("{file}: {error}")))?;
        }
        fs::create_dir_all(home.join("refs"))?;
        fs::write(home.join("refs/main"), commit)?;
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

/// The file appears only once it is whole.
fn download(
    agent: &Agent,
    url: &str,
    target: &Path,
    progress: &dyn Fn(u64, u64) -> bool,
) -> Result<(), Box<dyn std::error::Error>> {
    let body = agent.get(url).call()?.into_body();
    let total = body.content_length();
    let folder = target.parent().ok_or("no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let (mut reader, mut buffer, mut done) = (body.into_reader(), vec![0; 1 << 16], 0);
    while let length @ 1.. = reader.read(&mut buffer)? {
        file.write_all(&buffer[..length])?;
        done += length as u64;
        if !progress(done, total.unwrap_or(done + 1)) {
            return Err("stopped".into());
        }
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
