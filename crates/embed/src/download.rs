//! The requests that a Hugging Face hub answers.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::Agent;

use crate::files::CONFIG;
use crate::layer::Result;

/// The hub sends a renamed model on to its new name, and each download on to its storage. No token
/// goes with either.
const REDIRECTS: u32 = 10;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// Half a gigabyte on a slow line.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

/// One model on a hub.
pub(crate) struct Repository {
    agent: Agent,
    url: String,
}

pub(crate) enum Fetched {
    Whole,
    Absent,
}

impl Repository {
    pub(crate) fn new(endpoint: &str, name: &str) -> Self {
        let config = cairn_http::config_for(endpoint)
            .max_redirects(REDIRECTS)
            .timeout_connect(Some(ANSWER_TIMEOUT))
            .timeout_recv_body(Some(DOWNLOAD_TIMEOUT));
        let url = format!("{}/{name}", endpoint.trim_end_matches('/'));
        Self { agent: config.build().into(), url }
    }

    /// The commit that `main` is at. The hub names it before it redirects to its storage, and
    /// after it redirects to a model's new name.
    pub(crate) fn main(&self) -> Result<String> {
        for redirects in [0, REDIRECTS] {
            let request = self.agent.head(format!("{}/resolve/main/{CONFIG}", self.url)).config();
            let request = request.max_redirects(redirects).timeout_global(Some(ANSWER_TIMEOUT));
            let answer = request.build().call()?;
            let commit = answer.headers().get("x-repo-commit").and_then(|id| id.to_str().ok());
            if let Some(commit) = commit.filter(|id| is_commit(id)) {
                return Ok(commit.into());
            }
        }
        Err("the hub names no commit for it".into())
    }

    /// The file appears at `target` only once it is whole and, if one is given, has the `digest`.
    pub(crate) fn download(
        &self,
        commit: &str,
        file: &str,
        target: &Path,
        digest: Option<&str>,
        progress: &dyn Fn(u64, u64) -> bool,
    ) -> Result<Fetched> {
        let body = match self.agent.get(format!("{}/resolve/{commit}/{file}", self.url)).call() {
            Err(ureq::Error::StatusCode(404)) => return Ok(Fetched::Absent),
            answer => answer?.into_body(),
        };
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
        if !is_intact(file.path(), digest) {
            return Err("its SHA-256 is not the pinned one; check HF_ENDPOINT and the proxy".into());
        }
        file.as_file().sync_all()?;
        file.persist(target)?;
        Ok(Fetched::Whole)
    }
}

/// It becomes a folder's name, so nothing else may pass.
pub(crate) fn is_commit(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether `file` exists and has the SHA-256 `digest`, if one is given.
pub(crate) fn is_intact(file: &Path, digest: Option<&str>) -> bool {
    let Some(digest) = digest else { return file.is_file() };
    fs::read(file).is_ok_and(|bytes| hex::encode(Sha256::digest(bytes)) == digest)
}
