//! An MCP server on standard input and output.

mod bridge;
mod setting;

use std::process::ExitCode;
use std::sync::Arc;

use cairn_api::Error;
use cairn_host::{Host, Options, Role};
use cairn_mcp::{Remote, Server, Workspace};
use cairn_rules::{Caller, Grant, Scope};

use self::bridge::remote_at;
use self::setting::{Names, Setting};
use super::serve::{failed, stop_signal};
use crate::context::{Context, Outcome, origins};
use crate::error::bad_grant;
use crate::output::Output;

/// Git needs an author's name on one line, and people need it short.
const AGENT_CHARS: usize = 64;

pub(super) const AGENT: Names = ("--agent", "CAIRN_AGENT");
const PREFIX: Names = ("--prefix", "CAIRN_MCP_PREFIX");
const SCOPES: Names = ("--scopes", "CAIRN_MCP_SCOPES");
const READ_ONLY: Names = ("--read-only", "CAIRN_MCP_READ_ONLY");
pub(super) const REMOTE: Names = ("--remote", "CAIRN_REMOTE");
const WORKSPACE: Names = ("--workspace-root", "CAIRN_WORKSPACE_ROOT");
pub(super) const URL: Names = ("--url", "CAIRN_MCP_URL");

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The agent's name in its commits [env: CAIRN_AGENT]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Show only this folder and its page; may be repeated [env: CAIRN_MCP_PREFIX]
    #[arg(long, value_name = "P")]
    prefix: Vec<String>,
    /// Some of read,write,delete,propose [default: all] [env: CAIRN_MCP_SCOPES]
    #[arg(long, value_name = "SCOPES")]
    scopes: Vec<String>,
    /// Allow only reading in this folder; may be repeated [env: CAIRN_MCP_READ_ONLY]
    #[arg(long, value_name = "P")]
    read_only: Vec<String>,
    /// Use this Cairn or SilverBullet server, with the token in CAIRN_TOKEN [env: CAIRN_MCP_URL]
    #[arg(long)]
    url: Option<String>,
    /// Use this git remote or s3://BUCKET/PREFIX, with no notebook here [env: CAIRN_REMOTE]
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    remote: Option<String>,
    /// Keep checkouts in this folder instead of a scratch one [env: CAIRN_WORKSPACE_ROOT]
    #[arg(long, value_name = "DIR")]
    workspace_root: Option<String>,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        // Standard output is the protocol's, even with --json.
        let Err(error) = self.serve(context) else { return Ok(ExitCode::SUCCESS) };
        Output { json: false }.error(&error);
        Ok(ExitCode::FAILURE)
    }

    fn serve(&self, context: &Context) -> Result<(), Error> {
        let (grant, agent) = (self.grant()?, self.agent_name()?);
        if let Some(remote) = bridge::apply(self.remote(&grant)?, &grant)? {
            remote.limitation().inspect(|limitation| tracing::info!("{limitation}"));
            return converse(Server::remote(remote), || {});
        }
        let options =
            Options { role: Role::Resident, interactive: false, ..context.options.clone() };
        let workspace = Arc::new(self.workspace()?);
        let host = match Setting::all(REMOTE, self.remote.as_slice())?.pop() {
            Some(url) => {
                origins(options)?.open_remote(&url.text).map_err(|error| url.blame(error.into()))?
            }
            None => Host::open(&context.folder, options)?,
        };
        let owner = host.owner();
        let caller = Caller { name: format!("{agent} ({})", owner.name), grant, ..owner };
        let failover = host.fail_over();
        converse(Server::local(host.handle(caller), workspace.clone()), || {
            workspace.clear();
            failover.leave();
        })
    }

    fn workspace(&self) -> Result<Workspace, Error> {
        let Some(root) = Setting::all(WORKSPACE, self.workspace_root.as_slice())?.pop() else {
            return Ok(Workspace::default());
        };
        let refuse = |error: std::io::Error| {
            root.refuse(&error.to_string(), "name a folder that can be written")
        };
        Workspace::at(root.text.as_ref()).map_err(refuse)
    }

    /// The flags that give these settings whatever the environment is. Refuses what start-up would.
    pub(super) fn flags(&self) -> Result<Vec<(&'static str, String)>, Error> {
        self.agent_name().and(self.remote(&self.grant()?))?;
        let mut flags = Vec::new();
        for (names, given) in [
            (AGENT, self.agent.as_slice()),
            (PREFIX, &self.prefix),
            (SCOPES, &self.scopes),
            (READ_ONLY, &self.read_only),
            (URL, self.url.as_slice()),
            (REMOTE, self.remote.as_slice()),
            (WORKSPACE, self.workspace_root.as_slice()),
        ] {
            flags.extend(
                Setting::all(names, given)?.into_iter().map(|setting| (names.0, setting.text)),
            );
        }
        Ok(flags)
    }

    fn grant(&self) -> Result<Grant, Error> {
        let folders = |names, given| -> Result<Vec<_>, Error> {
            Setting::all(names, given)?.iter().map(Setting::prefix).collect()
        };
        let prefixes = folders(PREFIX, &self.prefix)?;
        let read_only = folders(READ_ONLY, &self.read_only)?;
        let scopes = Setting::all(SCOPES, &self.scopes)?;
        let Some(first) = scopes.first() else {
            return Grant::new(&prefixes, &Scope::ALL, &read_only).map_err(bad_grant);
        };
        let scopes = scopes.iter().map(Setting::scopes).collect::<Result<Vec<_>, _>>()?;
        Grant::new(&prefixes, &scopes.concat(), &read_only)
            .map_err(|error| first.blame(bad_grant(error)))
    }

    fn agent_name(&self) -> Result<String, Error> {
        let Some(agent) = Setting::all(AGENT, self.agent.as_slice())?.pop() else {
            return Ok("Agent".into());
        };
        let name = agent.text.trim();
        let is_odd = |c: char| c.is_control() || matches!(c, '<' | '>');
        if !(1..=AGENT_CHARS).contains(&name.chars().count()) || name.contains(is_odd) {
            let next = format!("give 1 to {AGENT_CHARS} characters on one line, without < or >");
            return Err(agent.refuse("git cannot use this as a name", next));
        }
        Ok(name.into())
    }

    fn remote(&self, grant: &Grant) -> Result<Option<Remote>, Error> {
        let url = Setting::all(URL, self.url.as_slice())?.pop();
        url.map(|url| remote_at(&url, "CAIRN_TOKEN", grant)).transpose()
    }
}

/// Serves until the client goes away, and then runs `leave`, which no signal cuts short.
fn converse(server: Server, leave: impl FnOnce()) -> Result<(), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(failed)?;
    let served = runtime.block_on(async {
        let stopped = stop_signal().map_err(failed)?;
        tokio::select! {
            served = server.serve_stdio() => served,
            () = stopped => Ok(()),
        }
    });
    // A read of standard input cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    leave();
    served
}
