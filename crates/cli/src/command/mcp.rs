//! An MCP server on standard input and output.

mod setting;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use cairn_api::Error;
use cairn_host::{Options, Role};
use cairn_library::{Actor, Choice, Hosts, Location, Trust};
use cairn_mcp::{Local, Remote, Server, Workspace};
use cairn_rules::{Grant, Scope};

pub(super) use self::setting::Names;
use self::setting::Setting;
use super::serve::{failed, stop_signal};
use crate::context::{Context, Outcome, origins};
use crate::error::bad_grant;
use crate::folders;
use crate::output::Output;

/// Git needs an author's name on one line, and people need it short.
const AGENT_CHARS: usize = 64;

pub(super) const AGENT: Names = ("--agent", "CAIRN_AGENT");
pub(super) const PREFIX: Names = ("--prefix", "CAIRN_MCP_PREFIX");
const SCOPES: Names = ("--scopes", "CAIRN_MCP_SCOPES");
pub(super) const READ_ONLY: Names = ("--read-only", "CAIRN_MCP_READ_ONLY");
pub(super) const REMOTE: Names = ("--remote", "CAIRN_REMOTE");
const WORKSPACE: Names = ("--workspace-root", "CAIRN_WORKSPACE_ROOT");
pub(super) const URL: Names = ("--url", "CAIRN_MCP_URL");

/// Tells a server which folder its client has open, where it is not started in that.
pub(super) const CODE_FOLDER: &str = "CAIRN_CODE_DIR";

const BRIDGE_TOKEN: &str = "SILVERBULLET_MCP_TOKEN";
const BRIDGE_TIMEOUT: Duration = Duration::from_secs(15);

/// Longer than the 30 s for which a daemon may hold an edit while it tries to publish it.
const TIMEOUT: Duration = Duration::from_secs(45);

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Serve only notebooks that you have linked, for a client that starts this in every folder
    #[arg(long)]
    linked: bool,
    /// With --linked, serve this notebook in folders that are linked to none
    #[arg(long, value_name = "DIR", requires = "linked")]
    or_else: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

/// What `cairn setup` passes on.
#[derive(clap::Args)]
pub(crate) struct Settings {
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
        let settings = &self.settings;
        let actor = Actor { grant: settings.grant()?, agent: Some(settings.agent_name()?) };
        if let Some(remote) = bridged(settings.remote(&actor.grant)?, &actor.grant)? {
            remote.limitation().inspect(|limitation| tracing::info!("{limitation}"));
            return converse(Server::remote(remote), || {});
        }
        let options =
            Options { role: Role::Resident, interactive: false, ..context.options.clone() };
        let workspace = Arc::new(settings.workspace()?);
        if let Some(url) = Setting::all(REMOTE, settings.remote.as_slice())?.pop() {
            let host =
                origins(options).open_remote(&url.text).map_err(|error| url.blame(error.into()))?;
            let failover = host.fail_over();
            return converse(Server::of_one(actor.at(&host), workspace.clone()), || {
                workspace.clear();
                failover.leave();
            });
        }
        let hosts = Arc::new(Hosts::new(options, actor));
        converse(Server::local(self.local(context, hosts.clone())?, workspace.clone()), || {
            workspace.clear();
            hosts.leave();
        })
    }

    fn local(&self, context: &Context, hosts: Arc<Hosts>) -> Result<Local, Error> {
        let context =
            if self.linked { context.clone().without_variable() } else { context.clone() };
        let is_named = context.named_folder.is_some() || context.choice != Choice::Usual;
        let trust = if self.linked && !is_named { Trust::OnlyListed } else { Trust::AnyNotebook };
        let folder = context.named_folder.clone().or_else(|| folders::named_by(CODE_FOLDER));
        let folder = folder.unwrap_or_else(|| context.folder.clone());
        let local = Local::new(context.library(), hosts, folder, trust, context.choice.clone());
        let local = local.or_else(self.or_else.clone());
        // Whoever has no notebook at all, and did not ask for this, has started it in the wrong folder.
        let is_lost = || {
            !self.linked
                && context.library().is_empty()
                && matches!(context.location(), Location::Outside(_))
        };
        match local.load() {
            Err(error) if is_named || is_lost() => return Err(error),
            // The agent may yet write private notes, and the user may yet link the folder.
            Err(error) => tracing::warn!("{error}; {}", error.next),
            Ok(()) => {}
        }
        Ok(local)
    }
}

impl Settings {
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

    pub(super) fn grant(&self) -> Result<Grant, Error> {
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

/// The server at `url`, with Cairn's own defaults.
fn remote_at(url: &Setting, token_variable: &'static str, grant: &Grant) -> Result<Remote, Error> {
    Ok(Remote {
        url: url.url()?,
        token: Setting::variable(token_variable)?.map(|token| token.header()).transpose()?,
        grant: grant.clone(),
        base: String::new(),
        uri_start: cairn_mcp::URI_START,
        timeout: TIMEOUT,
        user_agent: concat!("cairn/", env!("CARGO_PKG_VERSION")).into(),
        searched_bytes: None,
    })
}

/// Applies the settings of the bridge, mcp-server-silverbullet, so that its users need change only
/// the command: to the server that Cairn's own settings name, or else to theirs.
fn bridged(named: Option<Remote>, grant: &Grant) -> Result<Option<Remote>, Error> {
    let prefix = Setting::variable("SILVERBULLET_MCP_PREFIX")?;
    let scopes = Setting::variable("SILVERBULLET_MCP_SCOPES")?;
    let mut remote = match (named, Setting::variable("SILVERBULLET_MCP_BASE_URL")?) {
        (Some(remote), _) if prefix.is_none() => remote,
        (Some(remote), _) => as_bridge(remote),
        (None, Some(url)) => as_bridge(remote_at(&url, BRIDGE_TOKEN, grant)?),
        // Going on would serve a notebook here without the limits that were asked for.
        (None, None) => {
            let next = "set SILVERBULLET_MCP_BASE_URL, or unset this";
            let refuse =
                |setting: Setting| Err(setting.refuse("there is no server to apply it to", next));
            return prefix.or(scopes).map_or(Ok(None), refuse);
        }
    };

    let prefixes = Vec::from_iter(prefix.map(|prefix| prefix.prefix()).transpose()?);
    let scopes = scopes.map_or(Ok(Scope::ALL.into()), |scopes| with_read(&scopes))?;
    let narrowed = Grant::new(&prefixes, &scopes, &[]).map_err(bad_grant)?;
    let parent = narrowed.rules().first().and_then(|(prefix, _)| prefix.rsplit_once('/'));
    remote.base = parent.map(|(parent, _)| parent.into()).unwrap_or_default();
    remote.grant = remote.grant.within(&narrowed);

    if let (None, Some(token)) = (&remote.token, Setting::variable(BRIDGE_TOKEN)?) {
        remote.token = Some(token.header()?);
    }
    if let Some(timeout) = Setting::variable("SILVERBULLET_MCP_TIMEOUT_MS")? {
        remote.timeout = Duration::from_millis(timeout.number()?);
    }
    if let Some(bytes) = Setting::variable("SILVERBULLET_MCP_MAX_SEARCH_BYTES")? {
        remote.searched_bytes = Some(bytes.number()?);
    }
    if let Some(name) = Setting::variable("SILVERBULLET_MCP_USER_AGENT")? {
        remote.user_agent = name.header()?;
    }
    Ok(Some(remote))
}

fn as_bridge(remote: Remote) -> Remote {
    Remote { uri_start: "silverbullet://", timeout: BRIDGE_TIMEOUT, ..remote }
}

fn with_read(setting: &Setting) -> Result<Vec<Scope>, Error> {
    let scopes = Some(setting.scopes()?).filter(|scopes| scopes.contains(&Scope::Read));
    scopes.ok_or_else(|| setting.refuse("must include read", "give read,write, for example"))
}
