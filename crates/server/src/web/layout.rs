//! What surrounds every page.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use cairn_api::{Error, ErrorCode};
use cairn_notebook::Scope;
use maud::{DOCTYPE, Markup, html};

use super::piece;
use super::visitor::Visitor;

pub(super) struct Page {
    title: String,
    body: Markup,
    status: StatusCode,
    /// The entry of the menu that it belongs to.
    section: &'static str,
}

impl Page {
    pub(super) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, status: StatusCode::OK, section: "" }
    }

    pub(super) fn failure(error: &Error) -> Self {
        let title = match error.code {
            ErrorCode::NotFound => "Not found",
            ErrorCode::Forbidden => "Not allowed",
            _ => "That did not work",
        };
        let body = html! { h1 { (title) } (piece::alert(error)) p { a href="/" { "Back to the overview" } } };
        Self::new(title, body).failed(Some(error))
    }

    pub(super) fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// With the status of `error`, if there is one.
    pub(super) fn failed(self, error: Option<&Error>) -> Self {
        let status = error.and_then(|error| StatusCode::from_u16(error.code.status()).ok());
        self.status(status.unwrap_or_default())
    }

    pub(super) fn section(self, section: &'static str) -> Self {
        Self { section, ..self }
    }

    pub(super) fn and(self, more: Markup) -> Self {
        Self { body: html! { (self.body) (more) }, ..self }
    }
}

/// For someone who may not be signed in.
pub(super) fn bare(page: Page) -> Response {
    let header = html! { a.brand href="/" { img src="/assets/icon.svg" alt=""; "Cairn" } };
    let body = html! { .narrow { (page.body) } };
    (page.status, document(&format!("{} · Cairn", page.title), header, body)).into_response()
}

pub(super) fn framed(visitor: &Visitor, page: Page, notices: &[String]) -> Response {
    let waiting = visitor.notebook.waiting().unwrap_or_default();
    let menu = [
        ("/", "Overview", 0),
        ("/browse", "Browse", 0),
        ("/proposals", "Proposals", waiting.proposals),
        ("/conflicts", "Conflicts", waiting.conflicts),
    ];
    let header = html! {
        a.brand href="/" { img src="/assets/icon.svg" alt=""; (visitor.place) }
        nav #menu aria-label="Main" {
            @for (address, name, count) in menu {
                a href=(address) aria-current=[(name == page.section).then_some("page")] {
                    (name) @if count > 0 { " " span.count { (count) } }
                }
            }
        }
        @if page.section != "Search" {
            form.finder role="search" action="/search" {
                input type="search" name="q" placeholder="Search  ( / )" aria-label="Search" autocomplete="off";
            }
        }
        .account {
            @if visitor.may(Scope::Propose, None) { a.button.primary href="/new" { "New note" } }
            span.quiet { (visitor.notebook.caller().name) }
            @if visitor.is_signed_in() {
                form method="post" action="/sign-out" { (visitor.form_key()) button.plain { "Sign out" } }
            }
        }
    };
    let body = html! {
        #found aria-live="polite" {}
        #page {
            @for notice in notices { p.notice role="status" { (piece::sentence(notice)) } }
            (page.body)
        }
    };
    (page.status, document(&format!("{} · {}", page.title, visitor.place), header, body))
        .into_response()
}

fn document(title: &str, header: Markup, body: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/style.css";
                script type="module" src="/assets/live.js" {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header { .bar { (header) } }
                main #main { (body) }
            }
        }
    };
    Html(document.into_string())
}
