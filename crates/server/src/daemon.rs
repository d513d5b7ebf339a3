//! What every handler shares, and turning a request's token into its caller's access.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use cairn_api::{Error, ErrorCode};
use cairn_host::Handle;
use cairn_web::http::{Failure, bearer};

use crate::audience::Audience;

#[derive(Clone)]
pub(crate) struct Daemon {
    pub(crate) tokens: Arc<cairn_host::Tokens>,
    pub(crate) audience: Audience,
    pub(crate) mcp: Arc<cairn_mcp::Endpoint>,
}

/// The only way for a handler to reach the notebook, so none can forget to ask for a token.
#[derive(Clone)]
pub(crate) struct Access(Handle);

impl FromRequestParts<Daemon> for Access {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, daemon: &Daemon) -> Result<Self, Failure> {
        let handle = bearer(&parts.headers).and_then(|token| daemon.tokens.authenticate(token));
        handle.map(Self).ok_or_else(|| {
            let next =
                "send `Authorization: Bearer TOKEN`; `cairn serve` says where the owner's is";
            Error::new(ErrorCode::Unauthorized, "the token is missing or not valid", next).into()
        })
    }
}

impl Access {
    /// Runs blocking work on the notebook. It goes on to its end even if the client hangs up.
    pub(crate) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Handle) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let done = tokio::task::spawn_blocking(move || work(&self.0)).await;
        Ok(done.map_err(|panic| Error::from(cairn_error::Error::bug(panic)))??)
    }
}
