//! The fixture: a remote, the machines that share it, and their daemons.
//!
//! Everything lives in one scratch folder, and every server listens on loopback.

mod agent;
mod answer;
mod browser;
mod bucket;
mod code;
mod daemon;
mod gitea;
mod http;
mod machine;
mod nginx;
mod proxy;
mod remote;
mod site;
mod ssh;
mod waiting;
mod worktree;

use std::sync::Arc;

pub(crate) use agent::Agent;
pub(crate) use answer::{Answer, Receipt, column, text, warning};
pub(crate) use browser::Browser;
pub(crate) use bucket::{Bucket, SECRET_KEY};
pub(crate) use code::{Conversation, PATIENT, quoted, titles};
pub(crate) use daemon::{Daemon, note_url};
pub(crate) use gitea::Gitea;
pub(crate) use http::{HttpServer, Mode};
pub(crate) use machine::Machine;
pub(crate) use nginx::Nginx;
pub(crate) use proxy::{Fault, Proxy};
pub(crate) use remote::Remote;
use site::Site;
pub(crate) use site::{embedding_model, install_client, login_name, skip};
pub(crate) use ssh::SshServer;
pub(crate) use waiting::{at_once, eventually, eventually_within};
pub(crate) use worktree::files_under;

/// Ana (`a`) and Ben (`b`), each with a clone of one notebook.
pub(crate) struct Team {
    pub(crate) a: Machine,
    pub(crate) b: Machine,
    pub(crate) remote: Remote,
    site: Arc<Site>,
}

impl Team {
    /// An empty remote and two empty folders.
    pub(crate) fn before_init() -> Self {
        let site = Site::new();
        Self {
            a: Machine::new(&site, "Ana"),
            b: Machine::new(&site, "Ben"),
            remote: Remote::new(&site),
            site,
        }
    }

    pub(crate) fn new() -> Self {
        Self::with_notes(&[])
    }

    pub(crate) fn with_note(path: &str, text: &str) -> Self {
        Self::with_notes(&[(path, text)])
    }

    pub(crate) fn with_notes(notes: &[(&str, &str)]) -> Self {
        let team = Self::before_init();
        team.a.cairn(&["init", "--remote", &team.remote.url()]).ok();
        for (path, text) in notes {
            team.a.save(path, text);
        }
        team.a.sync();
        team.b.cairn(&["clone", &team.remote.url(), &team.b.location()]).ok();
        team
    }

    /// One more person, with an empty folder.
    pub(crate) fn newcomer(&self, name: &str) -> Machine {
        Machine::new(&self.site, name)
    }

    /// One more person, with a plain `git clone`.
    pub(crate) fn git_clone(&self, name: &str) -> Machine {
        let machine = self.newcomer(name);
        machine.git(&["clone", &self.remote.url(), "."]);
        machine
    }

    /// Puts the remote behind smart HTTP for Ana. Ben keeps his direct path.
    pub(crate) fn over_http(&self) -> HttpServer {
        let server = HttpServer::start(&self.remote);
        self.a.git(&["remote", "set-url", "origin", &server.url()]);
        server
    }

    /// Syncs both machines, then checks that they and the remote hold one sound notebook.
    #[track_caller]
    pub(crate) fn settle(&self) {
        for machine in [&self.a, &self.b, &self.a] {
            machine.sync();
        }
        assert_eq!(self.a.tree(), self.remote.tree(), "Ana's tree is not the remote's");
        assert_eq!(self.b.tree(), self.remote.tree(), "Ben's tree is not the remote's");
        self.a.cairn(&["index", "--check"]).ok();
        self.remote.git(&["fsck", "--strict"]);
    }
}
