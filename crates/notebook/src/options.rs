use std::sync::Arc;
use std::time::Duration;

/// Told how far long work has come: what it is, how much is done, and of how much.
pub type Progress = Arc<dyn Fn(&str, u64, u64) + Send + Sync>;

/// What kind of process opens a notebook.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Runs one command and exits.
    #[default]
    Command,
    /// Stays. While it is the writer it watches and syncs, and it gives way to a daemon.
    Resident,
    /// Keeps a large notebook loaded between commands, and does nothing that they would not.
    Standby,
    /// `cairn serve`. It is always the writer.
    Daemon,
    /// `cairn serve --read-only`. It shows any git repository, and never writes to it.
    Observer,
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
}

impl Default for Options {
    fn default() -> Self {
        Self {
            role: Role::default(),
            sync_every: Some(Duration::from_secs(15)),
            interactive: false,
            progress: Arc::new(|_, _, _| {}),
        }
    }
}
