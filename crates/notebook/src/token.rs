//! Bearer tokens.

use std::path::{Path, PathBuf};

use cairn_note::ETag;

use crate::error::{Error, Result};
use crate::{Caller, Handle, Keyring, Notebook};

/// Turns a bearer token into its caller's access.
pub struct Tokens {
    notebook: Notebook,
    /// Digests are what is compared, so the time taken says nothing of the token.
    owners: ETag,
    owners_file: Option<PathBuf>,
    keyring: Keyring,
}

impl Tokens {
    pub(crate) fn load(notebook: Notebook, given: Option<String>) -> Result<Self> {
        let file = notebook.seat.repo.private_folder("state")?.join("token");
        let (token, owners_file) = match given {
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
            return Err(Error::invalid(
                format!("{place} is empty"),
                "remove it, and Cairn makes a token",
            ));
        }
        let keyring = notebook.keyring()?;
        Ok(Self { notebook, owners: ETag::of(token.trim().as_bytes()), owners_file, keyring })
    }

    /// The notebook that they open.
    pub fn notebook(&self) -> &Notebook {
        &self.notebook
    }

    /// Where the owner's token is kept, unless it was given.
    pub fn owners_file(&self) -> Option<&Path> {
        self.owners_file.as_deref()
    }

    /// The access that `token` gives now, if any. It is cheap, so a stream asks before each event.
    pub fn authenticate(&self, token: &str) -> Option<Handle> {
        let caller = match ETag::of(token.as_bytes()) == self.owners {
            true => self.notebook.owner(),
            false => Caller { is_guest: true, ..self.keyring.caller_of(token)? },
        };
        Some(self.notebook.handle(caller))
    }
}

/// 244 random bits from the system, behind a prefix that scanners can know.
pub(crate) fn new_token() -> String {
    format!("cairn_{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
}
