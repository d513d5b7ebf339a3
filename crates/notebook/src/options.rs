use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cairn_embed::Hub;
use cairn_store::{Clock, Progress};
use cairn_sync::{Git, Transport};

use crate::search::models::Models;

/// What kind of process opens a notebook.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Runs one command and exits.
    #[default]
    Command,
    /// Stays. While it is the writer it watches and syncs, and it gives way to a daemon.
    Resident,
    /// `cairn serve`. It is always the writer.
    Daemon,
    /// `cairn serve --read-only`. It shows any git repository, and never writes to it.
    Observer,
}

impl Role {
    /// Whether such a process watches and syncs by itself.
    pub fn stays(self) -> bool {
        self != Self::Command
    }
}

/// How to open a notebook.
#[derive(Clone)]
pub struct Options {
    /// What kind of process this is.
    pub role: Role,
    /// How often a process that stays looks at the remote; `None` for only when asked.
    pub sync_every: Option<Duration>,
    /// A person is at the terminal, so git may ask for a passphrase.
    pub interactive: bool,
    /// Where to report long work.
    pub progress: Progress,
    /// For Gitea's API, in place of git's own credentials.
    pub forge_token: Option<String>,
    /// Where a model for embeddings is downloaded from, if anywhere.
    pub hub: Option<Hub>,
    /// The models that are loaded already.
    pub models: Models,
    /// How long a command embeds notes before it answers with what it has. The next goes on from there.
    pub embed_for: Duration,
    /// Makes a link that signs the owner in, once this process serves the web pages.
    pub sign_in: Arc<OnceLock<Box<dyn Fn() -> String + Send + Sync>>>,
    /// The time, which a test can put forward.
    pub clock: Clock,
    /// The way to the remote, which a test can replace.
    pub transport: Arc<dyn Transport>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            role: Role::default(),
            sync_every: Some(Duration::from_secs(15)),
            interactive: false,
            progress: Arc::new(|_, _, _| {}),
            forge_token: None,
            hub: None,
            models: Models::default(),
            embed_for: Duration::from_secs(30),
            sign_in: Arc::default(),
            clock: Clock::default(),
            transport: Arc::new(Git),
        }
    }
}
