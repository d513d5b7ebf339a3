//! What surrounds every page.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use cairn_api::{Error, ErrorCode};
use maud::{DOCTYPE, Markup, html};

use crate::fields::Fields;
use crate::piece;

/// The fields that people type into, with their labels.
const TYPED: [(&str, &str); 5] = [
    ("title", "Title"),
    ("body", "Text"),
    ("text", "Text"),
    ("tags", "Tags"),
    ("reason", "Reason"),
];

pub(crate) struct Page {
    pub(crate) title: String,
    pub(crate) body: Markup,
    pub(crate) status: StatusCode,
    /// The entry of the menu that it belongs to.
    pub(crate) section: &'static str,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, status: StatusCode::OK, section: "" }
    }

    pub(crate) fn failure(error: &Error) -> Self {
        let title = match error.code {
            ErrorCode::NotFound => "Not found",
            ErrorCode::Forbidden => "Not allowed",
            _ => "That did not work",
        };
        let body = html! { h1 { (title) } (piece::alert(error)) p { a href="/" { "Back to the overview" } } };
        Self::new(title, body).failed(Some(error))
    }

    pub(crate) fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// With the status of `error`, if there is one.
    pub(crate) fn failed(self, error: Option<&Error>) -> Self {
        let status = error.and_then(|error| StatusCode::from_u16(error.code.status()).ok());
        self.status(status.unwrap_or_default())
    }

    pub(crate) fn section(self, section: &'static str) -> Self {
        Self { section, ..self }
    }

    pub(crate) fn and(self, more: Markup) -> Self {
        Self { body: html! { (self.body) (more) }, ..self }
    }
}

/// A page without the menu, for someone who may not be signed in.
pub(crate) fn bare(page: Page) -> Response {
    let header = html! { a.brand href="/" { img src="/assets/icon.svg" alt=""; "Cairn" } };
    let body = html! { .narrow { (page.body) } };
    (page.status, document(&format!("{} · Cairn", page.title), header, body)).into_response()
}

pub(crate) fn document(title: &str, header: Markup, body: Markup) -> Html<String> {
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

/// The sign-in page, which leads on to `next`.
pub(crate) fn sign_in(next: &str, why: Option<&str>, typed: Option<&Fields>) -> Response {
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
    bare(Page::new("Sign in", body).status(StatusCode::UNAUTHORIZED))
}

/// What was typed into a form that could not be saved.
pub(crate) fn unsaved(fields: &Fields) -> Markup {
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
