//! The settings of mcp-server-silverbullet, so that its users need change only the command.

use std::time::Duration;

use cairn_api::Error;
use cairn_notebook::{Grant, Scope};
use cairn_server::mcp::Remote;

use super::remote_at;
use super::setting::Setting;
use crate::command::bad_grant;

const TOKEN: &str = "SILVERBULLET_MCP_TOKEN";
const TIMEOUT: Duration = Duration::from_secs(15);

/// Applies the bridge's settings to the server that Cairn's own settings name, or else to theirs.
pub(super) fn apply(named: Option<Remote>, grant: &Grant) -> Result<Option<Remote>, Error> {
    let prefix = Setting::variable("SILVERBULLET_MCP_PREFIX")?;
    let scopes = Setting::variable("SILVERBULLET_MCP_SCOPES")?;
    let mut remote = match (named, Setting::variable("SILVERBULLET_MCP_BASE_URL")?) {
        (Some(remote), _) if prefix.is_none() => remote,
        (Some(remote), _) => as_bridge(remote),
        (None, Some(url)) => as_bridge(remote_at(&url, TOKEN, grant)?),
        // Going on would serve a notebook here without the limits that were asked for.
        (None, None) => {
            let next = "set SILVERBULLET_MCP_BASE_URL, or unset this";
            let refuse = |it: Setting| Err(it.refuse("there is no server to apply it to", next));
            return prefix.or(scopes).map_or(Ok(None), refuse);
        }
    };

    let prefixes = Vec::from_iter(prefix.map(|it| it.prefix()).transpose()?);
    let scopes = scopes.map_or(Ok(Scope::ALL.into()), |it| with_read(&it))?;
    let narrowed = Grant::new(&prefixes, &scopes, &[]).map_err(bad_grant)?;
    let parent = narrowed.rules().first().and_then(|(prefix, _)| prefix.rsplit_once('/'));
    remote.base = parent.map(|(parent, _)| parent.into()).unwrap_or_default();
    remote.grant = remote.grant.within(&narrowed);

    if let (None, Some(token)) = (&remote.token, Setting::variable(TOKEN)?) {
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
    Remote { scheme: "silverbullet", timeout: TIMEOUT, ..remote }
}

fn with_read(setting: &Setting) -> Result<Vec<Scope>, Error> {
    let scopes = Some(setting.scopes()?).filter(|scopes| scopes.contains(&Scope::Read));
    scopes.ok_or_else(|| setting.refuse("must include read", "give read,write, for example"))
}
