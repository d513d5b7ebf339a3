//! Signing in and out.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};

use crate::address;
use crate::fields::Fields;
use crate::layout::sign_in;
use crate::visitor::{Posted, Site};

const UNKNOWN_TOKEN: &str = "That token is not known here. It may have expired or been revoked.";

pub(crate) async fn by_link(
    State(site): State<Site>,
    request: HeaderMap,
    Query(query): Query<Fields>,
) -> Response {
    let next = next_page(&query);
    match query.given("code") {
        Some(code) if site.sessions.redeem(&code) => {
            ([(SET_COOKIE, site.sessions.begin(None, &request))], Redirect::to(next))
                .into_response()
        }
        Some(_) if site.sessions.of(&request).is_some() => Redirect::to(next).into_response(),
        code => {
            sign_in(next, code.map(|_| "That link has been used, or is over an hour old."), None)
        }
    }
}

/// A link that signs in, made to lead on to the file at `path` instead of the overview.
pub fn leading_to(link: &str, path: Option<&str>) -> String {
    address::with(link, &[("next", &path.map(address::file).unwrap_or_default())])
}

/// Where to go once signed in, which is always a page of this site.
fn next_page(fields: &Fields) -> &str {
    // To a browser, `//host` and `/\host` are other sites, and blanks in between count for nothing.
    let is_here = |next: &&str| {
        next.starts_with('/')
            && !next.starts_with("//")
            && next.bytes().all(|b| b.is_ascii_graphic() && b != b'\\')
    };
    let is_page = |next: &&str| !next.starts_with("/sign-") && *next != "/sync";
    Some(fields.get("next")).filter(is_here).filter(is_page).unwrap_or("/")
}

pub(crate) async fn by_token(
    State(site): State<Site>,
    request: HeaderMap,
    Form(form): Form<Fields>,
) -> Response {
    let next = next_page(&form);
    match form.given("token").filter(|token| site.tokens.authenticate(token).is_some()) {
        None => sign_in(next, Some(UNKNOWN_TOKEN), None),
        token => ([(SET_COOKIE, site.sessions.begin(token, &request))], Redirect::to(next))
            .into_response(),
    }
}

pub(crate) async fn sign_out(State(site): State<Site>, request: HeaderMap, _: Posted) -> Response {
    ([(SET_COOKIE, site.sessions.end(&request))], Redirect::to("/")).into_response()
}
