//! Signing in and out.

use axum::Form;
use axum::extract::State;
use axum::http::header::SET_COOKIE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::layout::{self, Page};
use super::piece;
use super::visitor::{Fields, Posted};
use crate::Daemon;
use crate::extract::Params;

/// The fields that people type into, with their labels.
const TYPED: [(&str, &str); 5] = [
    ("title", "Title"),
    ("body", "Text"),
    ("text", "Text"),
    ("tags", "Tags"),
    ("reason", "Reason"),
];

/// The sign-in page, which leads on to `next`.
pub(super) fn ask(next: &str, why: Option<&str>, typed: Option<&Fields>) -> Response {
    let body = html! {
        h1 { "Sign in" }
        @if let Some(why) = why { p.alert role="alert" { (why) } }
        form.stack method="post" action="/sign-in" {
            input type="hidden" name="next" value=(next);
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            p { button.primary { "Sign in" } }
        }
        p.quiet {
            "The owner can use the link that " code { "cairn serve" } " printed, or the token that it names. "
            "For anyone else, " code { "cairn token create NAME" } " makes one."
        }
        @if let Some(typed) = typed { (unsaved(typed)) }
    };
    layout::bare(Page::new("Sign in", body).status(StatusCode::UNAUTHORIZED))
}

pub(super) fn unsaved(fields: &Fields) -> Markup {
    let typed: Vec<_> = TYPED.iter().filter(|(name, _)| !fields.get(name).is_empty()).collect();
    html! {
        @if !typed.is_empty() {
            section.stack {
                h2 { "What you typed" }
                p { "Copy it before you go on." }
                @for (name, label) in typed { label { (label) (piece::text_area(name, fields.get(name), 6)) } }
            }
        }
    }
}

pub(super) async fn by_link(
    State(daemon): State<Daemon>,
    request: HeaderMap,
    Params(query): Params<Fields>,
) -> Response {
    match query.given("code") {
        Some(code) if daemon.sessions.redeem(&code) => {
            ([(SET_COOKIE, daemon.sessions.begin(None, &request))], Redirect::to("/"))
                .into_response()
        }
        Some(_) if daemon.sessions.of(&request).is_some() => Redirect::to("/").into_response(),
        code => ask("/", code.map(|_| "That link has been used, or is over an hour old."), None),
    }
}

pub(super) async fn by_token(
    State(daemon): State<Daemon>,
    request: HeaderMap,
    Form(form): Form<Fields>,
) -> Response {
    // To a browser, `//host` and `/\host` are other sites, and blanks in between count for nothing.
    let is_here = |next: &&str| {
        next.starts_with('/')
            && !next.starts_with("//")
            && next.bytes().all(|b| b.is_ascii_graphic() && b != b'\\')
    };
    let is_page = |next: &&str| !next.starts_with("/sign-") && *next != "/sync";
    let next = Some(form.get("next")).filter(is_here).filter(is_page).unwrap_or("/");
    match form.given("token").filter(|token| daemon.tokens.authenticate(token).is_some()) {
        None => ask(
            next,
            Some("That token is not known here. It may have expired or been revoked."),
            None,
        ),
        token => ([(SET_COOKIE, daemon.sessions.begin(token, &request))], Redirect::to(next))
            .into_response(),
    }
}

pub(super) async fn sign_out(
    State(daemon): State<Daemon>,
    request: HeaderMap,
    _: Posted,
) -> Response {
    ([(SET_COOKIE, daemon.sessions.end(&request))], Redirect::to("/")).into_response()
}
