//! Keeping other sites' pages out. A browser lets any page send requests here, and by rebinding
//! its own name to this address, read the answers too.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Uri;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::Response;
use cairn_api::{Error, ErrorCode};
use cairn_web::http::Failure;

/// A name by which the server is reached, on any port, besides `localhost` and its addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostName(String);

impl HostName {
    fn of(authority: &Authority) -> Self {
        Self(authority.host().trim_end_matches('.').to_ascii_lowercase())
    }

    /// No DNS server has a say in where these lead.
    fn is_fixed(&self) -> bool {
        self.0 == "localhost" || self.0.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    }
}

impl FromStr for HostName {
    type Err = &'static str;

    /// Takes a whole URL too.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri = text.trim().parse::<Uri>().ok().filter(|_| !text.contains(['*', ',']));
        let name = uri.as_ref().and_then(Uri::authority).map(Self::of);
        name.ok_or("give one whole name, such as notes.example.org")
    }
}

pub(crate) async fn check(
    State(allowed): State<Arc<[HostName]>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let refuse = |header: &str| {
        let message = format!("this server does not answer to that {header}");
        let next = "if the name is yours, start it with `cairn serve --allow-host NAME`";
        Err(Error::new(ErrorCode::Forbidden, message, next).into())
    };
    let headers = request.headers();
    let values = |name| headers.get_all(name).iter().map(|value| value.as_bytes());
    let target = request.uri().authority().map(|authority| authority.as_str().as_bytes());
    for host in values(HOST).chain(target) {
        let name = Authority::try_from(host).map(|authority| HostName::of(&authority));
        if !name.is_ok_and(|name| name.is_fixed() || allowed.contains(&name)) {
            return refuse("Host");
        }
    }
    for origin in values(ORIGIN) {
        let origin = Uri::try_from(origin).ok().filter(|uri| uri.scheme().is_some());
        let is_welcome = origin.as_ref().and_then(Uri::authority).is_some_and(|origin| {
            allowed.contains(&HostName::of(origin))
                || values(HOST).any(|host| host.eq_ignore_ascii_case(origin.as_str().as_bytes()))
        });
        if !is_welcome {
            return refuse("Origin");
        }
    }
    Ok(next.run(request).await)
}
