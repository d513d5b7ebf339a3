//! A browser's sign-in: its cookie, the link that can begin one, and what waits to be told to it.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use cairn_host::SIGN_IN_LIFE;
use cairn_note::ETag;
use parking_lot::Mutex;

/// The link is printed, and so ends up in logs.
const LINK_LIFE: Duration = Duration::from_secs(3600);

/// The links that sign the owner in, each once and within the hour.
#[derive(Default)]
pub struct Links {
    /// When each unused one ends, by the digest of its code.
    unused: Mutex<HashMap<ETag, SystemTime>>,
}

impl Links {
    /// The path and query of a new one.
    pub fn one_time_path(&self) -> String {
        let (code, mut unused) = (random(), self.unused.lock());
        unused.retain(|_, end| SystemTime::now() < *end);
        unused.insert(ETag::of(code.as_bytes()), SystemTime::now() + LINK_LIFE);
        format!("/sign-in?code={code}")
    }

    pub(crate) fn redeem(&self, code: &str) -> bool {
        self.unused
            .lock()
            .remove(&ETag::of(code.as_bytes()))
            .is_some_and(|end| SystemTime::now() < end)
    }
}

pub(crate) fn random() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// The secret in a browser's cookie.
pub(crate) struct Session(pub(crate) String);

impl Session {
    /// Those that a request brings, which may be over.
    pub(crate) fn all_in(request: &HeaderMap) -> impl Iterator<Item = Self> {
        let name = format!("{}=", cookie_name(request));
        let headers = request.get_all(COOKIE).iter().filter_map(|header| header.to_str().ok());
        let pairs = headers.flat_map(|header| header.split(';'));
        pairs.filter_map(move |pair| Some(Self(pair.trim().strip_prefix(&name)?.into())))
    }

    /// Every form must bring it back, and no other site can read it or work it out.
    pub(crate) fn form_key(&self) -> String {
        ETag::of(format!("form {}", self.0).as_bytes()).hex()
    }

    /// The `Set-Cookie` header that keeps the browser signed in.
    pub(crate) fn cookie(&self, request: &HeaderMap) -> HeaderValue {
        cookie(request, &self.0, SIGN_IN_LIFE)
    }
}

/// The `Set-Cookie` header that removes the cookie.
pub(crate) fn no_cookie(request: &HeaderMap) -> HeaderValue {
    cookie(request, "", Duration::ZERO)
}

/// What the next page of each browser is to say, by its form key.
#[derive(Default)]
pub(crate) struct Notices(Mutex<HashMap<String, Vec<String>>>);

impl Notices {
    pub(crate) fn leave(&self, session: &Session, notices: Vec<String>) {
        self.0.lock().insert(session.form_key(), notices);
    }

    pub(crate) fn take(&self, session: &Session) -> Vec<String> {
        self.0.lock().remove(&session.form_key()).unwrap_or_default()
    }
}

/// Cookies know no ports, and two daemons may share a host.
fn cookie_name(request: &HeaderMap) -> String {
    let host = request.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let port = host.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.map_or("cairn".into(), |port| format!("cairn-{port}"))
}

fn cookie(request: &HeaderMap, value: &str, life: Duration) -> HeaderValue {
    let mut hints =
        [ORIGIN.as_str(), "x-forwarded-proto"].into_iter().filter_map(|name| request.get(name));
    let secure =
        if hints.any(|hint| hint.as_bytes().starts_with(b"https")) { "; Secure" } else { "" };
    let (name, seconds) = (cookie_name(request), life.as_secs());
    let cookie =
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    HeaderValue::try_from(cookie).unwrap_or(HeaderValue::from_static(""))
}
