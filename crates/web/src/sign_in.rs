//! Signing in and out.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};

use crate::address;
use crate::fields::Fields;
use crate::layout::{Page, bare};
use crate::session::{Session, no_cookie};
use crate::signed_out::{resend, sign_in, waiting_in};
use crate::site::Site;
use crate::visitor::Posted;

const UNKNOWN_TOKEN: &str = "That token is not known here. It may have expired or been revoked.";
const SPENT_LINK: &str = "That link has been used, or is over an hour old.";

pub(crate) async fn by_link(
    State(site): State<Site>,
    request: HeaderMap,
    Query(query): Query<Fields>,
) -> Response {
    let (next, nothing) = (next_page(&query), Fields::default());
    match query.given("code") {
        Some(code) if site.links.redeem(&code) => begin(&site, None, &request, next, &nothing),
        Some(_) if site.session_of(&request).is_some() => Redirect::to(next).into_response(),
        code => sign_in(next, code.map(|_| SPENT_LINK), &nothing),
    }
}

/// A link that signs in, made to lead on to the file at `path` instead of the overview.
pub fn leading_to(link: &str, path: Option<&str>) -> String {
    address::with(link, &[("next", &path.map(address::file).unwrap_or_default())])
}

fn next_page(fields: &Fields) -> &str {
    let next = address::on_this_site(fields.get("next"));
    if next.starts_with("/sign-") || next == "/sync" { "/" } else { next }
}

pub(crate) async fn by_token(
    State(site): State<Site>,
    request: HeaderMap,
    Form(form): Form<Fields>,
) -> Response {
    let (next, waiting) = (next_page(&form), waiting_in(&form));
    match form.given("token").filter(|token| site.tokens.authenticate(token).is_some()) {
        Some(token) => begin(&site, Some(&token), &request, next, &waiting),
        None => sign_in(next, Some(UNKNOWN_TOKEN), &waiting),
    }
}

fn begin(
    site: &Site,
    token: Option<&str>,
    request: &HeaderMap,
    next: &str,
    waiting: &Fields,
) -> Response {
    let session = match tokio::task::block_in_place(|| site.sign_ins.begin(token)) {
        Ok(secret) => Session(secret),
        Err(error) => return bare(Page::failure(&error.into())),
    };
    let onward = match next == "/" || waiting.pairs().next().is_none() {
        true => Redirect::to(next).into_response(),
        false => bare(resend(next, waiting, &session.form_key())),
    };
    ([(SET_COOKIE, session.cookie(request))], onward).into_response()
}

pub(crate) async fn sign_out(request: HeaderMap, Posted(visitor, _): Posted) -> Response {
    let end =
        |session: &Session| tokio::task::block_in_place(|| visitor.site.sign_ins.end(&session.0));
    match visitor.session.iter().try_for_each(end) {
        Ok(()) => ([(SET_COOKIE, no_cookie(&request))], Redirect::to("/")).into_response(),
        Err(error) => bare(Page::failure(&error.into())),
    }
}
