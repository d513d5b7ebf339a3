//! What `cairn doctor` learns of the hooks: when each last ran, and why one gave up.
//!
//! A hook has nobody to tell if this cannot be written, so nothing here fails.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use cairn_error::Error;
use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};

use crate::client::Client;

/// A longer log is started anew. Only its latest lines matter.
const LARGEST: u64 = 64 << 10;

const MESSAGE_CHARS: usize = 500;

/// The hooks' files in the user's state folder.
pub struct Log(pub PathBuf);

/// One line of the log.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    /// When.
    pub time: DateTime<Utc>,
    /// Why the hook gave no answer.
    pub message: String,
    /// What to do about it.
    pub next: String,
}

impl Log {
    /// The file that has the failures, one JSON value a line.
    pub fn path(&self) -> PathBuf {
        self.0.join("hook.log")
    }

    /// Adds a line.
    pub fn failed(&self, error: &Error) {
        let message = format!("{:.MESSAGE_CHARS$}", error.message);
        let failure =
            Failure { time: Utc::now().trunc_subsecs(0), message, next: error.next.clone() };
        let line = serde_json::to_string(&failure).unwrap_or_default() + "\n";
        let _ = cairn_git::create_private_folder(&self.0);
        if self.path().metadata().is_ok_and(|log| log.len() > LARGEST) {
            let _ = std::fs::remove_file(self.path());
        }
        let log = File::options().create(true).append(true).open(self.path());
        let _ = log.and_then(|mut log| log.write_all(line.as_bytes()));
    }

    /// The oldest first.
    pub fn failures(&self) -> Vec<Failure> {
        let text = std::fs::read_to_string(self.path()).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Notes that `client` calls its hook.
    pub fn called(&self, client: Client) {
        let _ = cairn_git::create_private_folder(&self.0);
        let _ =
            File::create(self.stamp(client)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// When that was last noted.
    pub fn last_called(&self, client: Client) -> Option<DateTime<Utc>> {
        let time = self.stamp(client).metadata().and_then(|stamp| stamp.modified()).ok()?;
        Some(DateTime::<Utc>::from(time).trunc_subsecs(0))
    }

    fn stamp(&self, client: Client) -> PathBuf {
        self.0.join(format!("called-by-{}", client.name()))
    }
}
