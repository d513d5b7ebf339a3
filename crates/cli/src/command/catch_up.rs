//! The process to which a hook hands whatever takes long: talking to the remote, and indexing.
//!
//! It has the client's whole environment, as the hook does, where `cairn mcp` may have none of the
//! user's keys. It ends by itself.

use std::ffi::OsStr;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use cairn_api::{Operations, SearchQuery};
use cairn_hook::Log;
use cairn_host::Options;
use cairn_library::{Actor, Choice, Hosts, Location, Notebooks, Trust};

use crate::context::{Context, Outcome, release, start_apart};
use crate::folders;

/// A remote that takes longer is left to the next try, or to `cairn sync`.
const REMOTE_LIMIT: Duration = Duration::from_secs(8);

/// Time for a stopped git to remove its lock files.
const GRACE: Duration = Duration::from_secs(1);

/// Where no other process embeds the notes, each prompt does a little of it.
const EMBED_FOR: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Use only notebooks that you have linked.
    #[arg(long)]
    linked: bool,
}

/// Starts it for the notebooks of `folder`, and waits for it no longer than `wait`.
pub(super) fn start(folder: &Path, trust: Trust, wait: Duration) {
    let mut arguments: Vec<&OsStr> = vec!["catch-up".as_ref(), "-C".as_ref(), folder.as_ref()];
    arguments.extend((trust == Trust::OnlyListed).then_some(OsStr::new("--linked")));
    match start_apart(&arguments) {
        Ok(mut child) => {
            let (exited, exit) = mpsc::channel();
            std::thread::spawn(move || exited.send(child.wait()));
            let _it_goes_on_alone = exit.recv_timeout(wait);
        }
        Err(error) => {
            log().failed(&cairn_error::Error::internal(format!("cannot start a sync: {error}")))
        }
    }
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (library, trust) =
            (context.library(), if self.linked { Trust::OnlyListed } else { Trust::AnyNotebook });
        let hosts = Arc::new(Hosts::new(unattended(&context.options), Actor::owner()));
        let location = Location::of(&context.folder, &library, trust);
        let notebooks = Notebooks::at(location, &Choice::Usual, &library, hosts.clone())?;

        let (working, work) = mpsc::channel::<()>();
        for member in notebooks.members() {
            let (handle, working) = (hosts.handle(&member.folder)?, working.clone());
            // A failure is recorded in the notebook, for `status` and `doctor`.
            std::thread::spawn(move || {
                (handle.has_remote().then(|| handle.catch_up()), drop(working))
            });
        }
        drop(working);
        if work.recv_timeout(REMOTE_LIMIT) == Err(mpsc::RecvTimeoutError::Timeout) {
            hosts.opened().iter().for_each(cairn_host::Host::interrupt);
            let _another_writer_is_not_waited_for = work.recv_timeout(GRACE);
        } else {
            let _only_the_index_is_wanted = notebooks.search(SearchQuery::default().q("index"));
        }
        release(&hosts);
        Ok(ExitCode::SUCCESS)
    }
}

/// Where this and the hook say what went wrong.
pub(super) fn log() -> Log {
    Log(folders::state())
}

/// For both. Nobody is there to answer a prompt, or to wait for a download.
pub(super) fn unattended(options: &Options) -> Options {
    let hub = options.hub.clone().map(|hub| cairn_embed::Hub { endpoint: None, ..hub });
    Options {
        interactive: false,
        progress: Arc::new(|_, _, _| {}),
        hub,
        embed_for: EMBED_FOR,
        ..options.clone()
    }
}
