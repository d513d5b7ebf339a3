//! The browsers that are signed in, at rest, so that a restart signs nobody out.
//!
//! Each is a file named after the digest of the browser's secret. It holds the digest of a token and
//! no rights, so whatever ends the token ends the sign-in.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cairn_error::{Error, Result};
use cairn_note::ETag;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::handle::Handle;
use crate::token::Tokens;

/// How long a browser stays signed in.
pub const SIGN_IN_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// For each token, so that signing in again and again puts nobody else out.
const SIGN_INS_EACH: usize = 32;

/// The sign-ins of one clone.
pub struct SignIns {
    tokens: Arc<Tokens>,
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    token: ETag,
    ends: DateTime<Utc>,
}

impl SignIns {
    /// Those that these tokens have made.
    pub fn open(tokens: Arc<Tokens>) -> Result<Self> {
        let folder = tokens.host().dispatcher.repo.dirs.private_folder("state/sign-ins")?;
        Ok(Self { tokens, folder })
    }

    /// Signs in with a token, or else as the owner. Returns the browser's secret.
    pub fn begin(&self, token: Option<&str>) -> Result<String> {
        let token = token.map_or(self.tokens.owners, |token| ETag::of(token.as_bytes()));
        self.make_room(token)?;
        let record = Record { token, ends: Utc::now() + SIGN_IN_LIFE };
        let (secret, json) =
            (uuid::Uuid::new_v4().simple().to_string(), serde_json::to_vec(&record));
        cairn_git::write_durably(&self.file_of(&secret), &json.map_err(Error::internal)?)?;
        Ok(secret)
    }

    /// The access that a browser's secret gives now, if any.
    pub fn authenticate(&self, secret: &str) -> Option<Handle> {
        self.tokens.access(read(&self.file_of(secret))?.token)
    }

    /// Signs out.
    pub fn end(&self, secret: &str) -> Result<()> {
        remove(&self.file_of(secret))?;
        Ok(cairn_git::sync_folder(&self.folder)?)
    }

    /// Forgets the sign-ins that are over, and the oldest of this `token` if it has too many.
    fn make_room(&self, token: ETag) -> Result<()> {
        let mut own = Vec::new();
        for entry in fs::read_dir(&self.folder).map_err(Error::at(&self.folder))? {
            let file = entry.map_err(Error::at(&self.folder))?.path();
            match read(&file) {
                Some(record) => own.extend((record.token == token).then_some((record.ends, file))),
                // Anything else may be a sign-in that is just being written.
                None if file.extension().is_some_and(|end| end == "json") => remove(&file)?,
                None => {}
            }
        }
        own.sort_unstable();
        own.iter().rev().skip(SIGN_INS_EACH - 1).try_for_each(|(_, file)| remove(file))
    }

    fn file_of(&self, secret: &str) -> PathBuf {
        self.folder.join(format!("{}.json", ETag::of(secret.as_bytes()).hex()))
    }
}

/// `None` for a sign-in that is over, or cannot be read.
fn read(file: &Path) -> Option<Record> {
    let record: Record = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    (Utc::now() < record.ends).then_some(record)
}

fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(Error::at(file)(error)),
        _ => Ok(()),
    }
}
