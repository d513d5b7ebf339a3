//! What surrounds every page.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use cairn_api::{Error, ErrorCode};
use maud::{DOCTYPE, Markup, html};

use crate::words;

pub(crate) struct Page {
    pub(crate) title: String,
    pub(crate) body: Markup,
    pub(crate) status: StatusCode,
    /// The entry of the menu that it belongs to.
    pub(crate) section: &'static str,
    /// People type into it, so the browser may keep it for the Back button.
    pub(crate) is_form: bool,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, status: StatusCode::OK, section: "", is_form: false }
    }

    pub(crate) fn failure(error: &Error) -> Self {
        let title = match error.code {
            ErrorCode::NotFound => "Not found",
            ErrorCode::Forbidden => "Not allowed",
            _ => "That did not work",
        };
        let body = html! { h1 { (title) } (words::alert(error)) p { a href="/" { "Back to the overview" } } };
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

    pub(crate) fn form(self) -> Self {
        Self { is_form: true, ..self }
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
