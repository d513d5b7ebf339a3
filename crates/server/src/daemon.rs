//! What every handler shares.

use std::sync::Arc;

use crate::audience::Audience;

#[derive(Clone)]
pub(crate) struct Daemon {
    pub(crate) tokens: Arc<cairn_host::Tokens>,
    pub(crate) audience: Audience,
    pub(crate) mcp: Arc<cairn_mcp::Endpoint>,
}
