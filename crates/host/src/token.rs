//! Bearer tokens.

use std::path::{Path, PathBuf};

use cairn_error::{Error, Result};
use cairn_note::ETag;
use cairn_rules::Caller;

use crate::handle::Handle;
use crate::host::Host;
use crate::keyring::{Keyring, new_token};

/// Turns a bearer token into its caller's access.
pub struct Tokens {
    host: Host,
    /// Digests are what is compared, so the time taken says nothing of the token.
    pub(crate) owners: ETag,
    owners_file: Option<PathBuf>,
    keyring: Keyring,
    /// The top of the owner's linked code.
    code: Option<PathBuf>,
}

impl Host {
    /// The tokens that open this notebook over HTTP. `owners` is a token for [`Self::owner`];
    /// without it one is kept in a private file.
    pub fn tokens(&self, owners: Option<String>) -> Result<Tokens> {
        let file = self.dispatcher.repo.dirs.private_folder("state")?.join("token");
        let (token, owners_file) = match owners {
            Some(token) => (token, None),
            None if file.exists() => {
                (std::fs::read_to_string(&file).map_err(Error::at(&file))?, Some(file))
            }
            None => {
                let token = new_token();
                cairn_git::write_durably(&file, format!("{token}\n").as_bytes())?;
                (token, Some(file))
            }
        };
        if token.trim().is_empty() {
            let place = owners_file.map_or("CAIRN_TOKEN".into(), |file| file.display().to_string());
            let next = "remove it, and Cairn makes a token";
            return Err(Error::invalid(format!("{place} is empty"), next));
        }
        let owners = ETag::of(token.trim().as_bytes());
        Ok(Tokens { host: self.clone(), owners, owners_file, keyring: self.keyring()?, code: None })
    }
}

impl Tokens {
    /// The same, with the owner at work in this worktree. No other token reaches the code.
    #[must_use]
    pub fn in_code(self, code: Option<PathBuf>) -> Self {
        Self { code, ..self }
    }

    /// The notebook that they open.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Where the owner's token is kept, unless it was given.
    pub fn owners_file(&self) -> Option<&Path> {
        self.owners_file.as_deref()
    }

    /// The access that `token` gives now, if any. It is cheap, so a stream asks before each event.
    pub fn authenticate(&self, token: &str) -> Option<Handle> {
        self.access(ETag::of(token.as_bytes()))
    }

    pub(crate) fn access(&self, digest: ETag) -> Option<Handle> {
        let caller = match digest == self.owners {
            true => self.host.owner().in_code(self.code.as_deref()),
            false => Caller { is_guest: true, ..self.keyring.caller_of(digest)? },
        };
        Some(self.host.handle(caller))
    }
}
