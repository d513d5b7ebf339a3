//! The notebooks that a process has open.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cairn_api::{Operations, Reply, Request};
use cairn_error::Result;
use cairn_git::Dirs;
use cairn_host::{Failover, Handle, Host, Options, Role, ask_writer};
use cairn_rules::{Caller, Grant};
use parking_lot::Mutex;

/// Who works on the notebooks: the user, or an agent of theirs.
#[derive(Clone)]
pub struct Actor {
    /// The agent's name, which stands before the user's.
    pub agent: Option<String>,
    /// What they may do in each notebook.
    pub grant: Grant,
}

/// Opens each notebook once, when it is first needed.
pub struct Hosts {
    options: Options,
    actor: Actor,
    open: Mutex<BTreeMap<PathBuf, Host>>,
    /// Of a process that stays.
    failovers: Mutex<Vec<Failover>>,
}

impl Actor {
    /// The person at this machine.
    pub fn owner() -> Self {
        Self { agent: None, grant: Grant::everything() }
    }

    /// As a caller of one notebook, which may have an identity of its own in git.
    pub fn at(&self, host: &Host) -> Handle {
        let owner = host.owner();
        let name = self.agent.as_ref().map(|agent| format!("{agent} ({})", owner.name));
        host.handle(Caller { name: name.unwrap_or(owner.name), grant: self.grant.clone(), ..owner })
    }
}

impl Hosts {
    /// Nothing is opened yet.
    pub fn new(options: Options, actor: Actor) -> Self {
        Self { options, actor, open: Mutex::default(), failovers: Mutex::default() }
    }

    /// What the actor may do in each notebook.
    pub fn grant(&self) -> &Grant {
        &self.actor.grant
    }

    /// Access to the notebook that `folder` is in.
    pub fn handle(&self, folder: &Path) -> Result<Handle> {
        let mut open = self.open.lock();
        if let Some(host) = open.get(folder) {
            return Ok(self.actor.at(host));
        }
        let new = Host::open(folder, self.options.clone())?;
        // A second host of one notebook would only forward to the first.
        let same = open.values().find(|host| host.location() == new.location()).cloned();
        if same.is_none() && self.options.role == Role::Resident {
            self.failovers.lock().push(new.fail_over());
        }
        Ok(self.actor.at(open.entry(folder.into()).or_insert(same.unwrap_or(new))))
    }

    /// Those that have been opened.
    pub fn opened(&self) -> Vec<Host> {
        self.open.lock().values().cloned().collect()
    }

    /// Ends a process that stays: see [`Failover::leave`]. Its client allows only so long for all.
    pub fn leave(&self) {
        let failovers = std::mem::take(&mut *self.failovers.lock());
        std::thread::scope(|scope| {
            for failover in failovers {
                scope.spawn(|| failover.leave());
            }
        });
    }

    pub(crate) fn call(
        &self,
        folder: &Path,
        code: Option<&Path>,
        request: Request,
    ) -> Result<Reply, cairn_api::Error> {
        let reader =
            || Caller::new(String::new(), String::new(), self.grant().clone()).in_code(code);
        // A hook recalls at every step of an agent, and opening the repository would double its time.
        if matches!(request, Request::recall { .. })
            && self.options.role == Role::Command
            && let Some(answer) = ask_writer(&Dirs::usual_private_dir(folder), reader(), &request)
        {
            return answer;
        }
        self.handle(folder)?.in_code(code).call(request)
    }
}
