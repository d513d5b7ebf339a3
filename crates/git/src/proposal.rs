//! The branches of proposals on `origin`. Unlike the shared branch they are replaced and deleted,
//! always on the condition that they are as they were last seen.

use std::io::{Seek, Write};

use crate::command::{self, Patience};
use crate::error::{At, Result};
use crate::{Id, RemoteError, Repository};

/// How their names start.
pub const PROPOSAL_BRANCHES: &str = "cairn/proposals/";

/// Where each fetch keeps a copy of them.
pub const PROPOSAL_MIRROR: &str = "refs/cairn/proposals/";

impl Repository {
    /// Moves a proposal's branch from `seen` to the flushed commit `new`, where `None` is no
    /// branch. Returns what the remote said. `options` are git's push options.
    pub fn push_proposal(
        &self,
        id: &str,
        (seen, new): (Option<Id>, Option<Id>),
        options: &[String],
        patience: &Patience,
    ) -> Result<String, RemoteError> {
        let branch = format!("{PROPOSAL_BRANCHES}{id}");
        let hex = |id: Option<Id>| id.map(|id| id.to_string()).unwrap_or_default();
        let mut flags = vec![format!("--force-with-lease=refs/heads/{branch}:{}", hex(seen))];
        flags.extend(options.iter().map(|option| format!("--push-option={option}")));
        let remote = self.remote(&branch);
        let words = remote.push_with(&flags, &hex(new), patience)?;

        let mirror = format!("{PROPOSAL_MIRROR}{id}");
        match new {
            Some(new) => self.set_ref(&mirror, new)?,
            None => self.delete_ref(&mirror)?,
        }
        // git made this, and nothing would remove it once another machine has deleted the branch.
        self.delete_ref(&remote.tracking_ref())?;
        Ok(words)
    }

    /// The user and password that git would send to `origin` over HTTP, if it has them at hand.
    pub fn remote_credentials(&self, patience: &Patience) -> Result<Option<(String, String)>> {
        let url = self.config("remote.origin.url").filter(|url| url.starts_with("http"));
        let Some(url) = url.filter(|url| !url.contains('\n')) else { return Ok(None) };
        let scratch = self.private_folder("tmp")?;
        let mut question = tempfile::tempfile_in(&scratch).at(&scratch)?;
        writeln!(question, "url={url}").and_then(|()| question.rewind()).at(&scratch)?;

        let mut fill = self.git();
        fill.args(["credential", "fill"]).stdin(question);
        let unattended = Patience { interactive: false, ..patience.clone() };
        let answer = command::run_patiently(&mut fill, &unattended)?.stdout;
        let field = |name| answer.lines().find_map(|line| line.strip_prefix(name)).map(Into::into);
        Ok(field("username=").zip(field("password=")))
    }
}
