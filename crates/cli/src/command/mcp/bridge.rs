//! Another server as the notebook. The settings of mcp-server-silverbullet apply too, so that its
//! users need change only the command.

use std::time::Duration;

use cairn_api::Error;
use cairn_mcp::Remote;
use cairn_rules::{Grant, Scope};

use super::setting::Setting;
use crate::error::bad_grant;

const TOKEN: &str = "SILVERBULLET_MCP_TOKEN";
const BRIDGE_TIMEOUT: Duration = Duration::from_secs(15);

/// Longer than the 30 s for which a daemon may hold an edit while it tries to publish it.
const TIMEOUT: Duration = Duration::from_secs(45);

/// The server at `url`, with Cairn's own defaults.
pub(super) fn remote_at(
    url: &Setting,
    token_variable: &'static str,
    grant: &Grant,
) -> Result<Remote, Error> {
    Ok(Remote {
        url: url.url()?,
        token: Setting::variable(token_variable)?.map(|token| token.header()).transpose()?,
        grant: grant.clone(),
        base: String::new(),
        scheme: "cairn",
        timeout: TIMEOUT,
        user_agent: concat!("cairn/", env!("CARGO_PKG_VERSION")).into(),
        searched_bytes: None,
    })
}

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
    Remote { scheme: "silverbullet", timeout: BRIDGE_TIMEOUT, ..remote }
}

fn with_read(setting: &Setting) -> Result<Vec<Scope>, Error> {
    let scopes = Some(setting.scopes()?).filter(|scopes| scopes.contains(&Scope::Read));
    scopes.ok_or_else(|| setting.refuse("must include read", "give read,write, for example"))
}
