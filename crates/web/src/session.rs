//! Who is signed in. A session holds the token and no rights, so revoking the token ends it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use cairn_note::ETag;
use parking_lot::Mutex;

const LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// The link is printed, and so ends up in logs.
const LINK_LIFE: Duration = Duration::from_secs(3600);

/// For each token, so that signing in again and again puts nobody else out.
const SESSIONS_EACH: usize = 32;

/// The browsers that are signed in to one daemon. They are forgotten when it stops.
#[derive(Default)]
pub struct Sessions {
    /// By the digest of their cookie, so that the time taken says nothing of it.
    open: Mutex<HashMap<ETag, Session>>,
    /// When each unused link was made, by the digest of its code.
    links: Mutex<HashMap<ETag, Instant>>,
}

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) key: ETag,
    /// `None` for the owner, who came by the one-time link.
    pub(crate) token: Option<String>,
    /// Every form must bring it back, and no other site can read it.
    pub(crate) form_key: String,
    began: Instant,
    notices: Vec<String>,
}

fn secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Sessions {
    /// The path and query of a link that signs the owner in, once and within the hour.
    pub fn one_time_path(&self) -> String {
        let (code, mut links) = (secret(), self.links.lock());
        links.retain(|_, made| made.elapsed() < LINK_LIFE);
        links.insert(ETag::of(code.as_bytes()), Instant::now());
        format!("/sign-in?code={code}")
    }

    pub(crate) fn redeem(&self, code: &str) -> bool {
        self.links
            .lock()
            .remove(&ETag::of(code.as_bytes()))
            .is_some_and(|made| made.elapsed() < LINK_LIFE)
    }

    /// Returns the `Set-Cookie` header that keeps the browser signed in.
    pub(crate) fn begin(&self, token: Option<String>, request: &HeaderMap) -> HeaderValue {
        let (value, mut open) = (secret(), self.open.lock());
        open.retain(|_, session| session.began.elapsed() < LIFE);
        let same = open.values().filter(|session| session.token == token);
        if let Some(oldest) =
            same.clone().min_by_key(|session| session.began).map(|session| session.key)
            && same.count() >= SESSIONS_EACH
        {
            open.remove(&oldest);
        }
        let key = ETag::of(value.as_bytes());
        let (form_key, began, notices) = (secret(), Instant::now(), Vec::new());
        open.insert(key, Session { key, token, form_key, began, notices });
        cookie(request, &value, LIFE)
    }

    /// Returns the `Set-Cookie` header that removes the cookie.
    pub(crate) fn end(&self, request: &HeaderMap) -> HeaderValue {
        self.of(request).map(|session| self.open.lock().remove(&session.key));
        cookie(request, "", Duration::ZERO)
    }

    pub(crate) fn of(&self, request: &HeaderMap) -> Option<Session> {
        let (name, open) = (format!("{}=", cookie_name(request)), self.open.lock());
        let headers = request.get_all(COOKIE).iter().filter_map(|header| header.to_str().ok());
        let values = headers
            .flat_map(|header| header.split(';'))
            .filter_map(|pair| pair.trim().strip_prefix(&name));
        let mut sessions = values.filter_map(|value| open.get(&ETag::of(value.as_bytes())));
        sessions.find(|session| session.began.elapsed() < LIFE).cloned()
    }

    /// Has something shown on the next page that this browser opens, in place of what was waiting.
    pub(crate) fn swap_notices(&self, session: &Session, notices: Vec<String>) -> Vec<String> {
        let mut open = self.open.lock();
        let waiting = open.get_mut(&session.key).map(|session| &mut session.notices);
        waiting.map(|waiting| std::mem::replace(waiting, notices)).unwrap_or_default()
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
