//! The only ways for a page to reach the notebook, so none can forget to ask who is there, or
//! where a form came from.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Form;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use cairn_api::{Error, ErrorCode};
use cairn_note::{ETag, NotePath};
use cairn_notebook::{Handle, Scope};
use maud::{Markup, html};

use super::layout::{self, Page};
use super::session::{Session, Sessions};
use super::sign_in;
use crate::Daemon;
use crate::auth::bearer;
use crate::failure::bug;

const FORM_KEY: &str = "form_key";

pub(super) struct Visitor {
    pub(super) notebook: Handle,
    /// The name of the notebook's folder.
    pub(super) place: String,
    /// `None` with a bearer token, which no other site can make a browser send.
    session: Option<Session>,
    sessions: Arc<Sessions>,
    /// The script is refreshing part of a page, and would show no notice.
    is_refresh: bool,
}

/// What a form or a query string holds.
#[derive(Default, serde::Deserialize)]
#[serde(transparent)]
pub(super) struct Fields(HashMap<String, String>);

/// A form from one of Cairn's own pages.
pub(super) struct Posted(pub(super) Visitor, pub(super) Fields);

pub(super) enum Reply {
    Page(Page),
    /// Where to go, and what to say there.
    Redirect(String, Vec<String>),
}

impl Fields {
    /// Empty if it was not sent.
    pub(super) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub(super) fn given(&self, name: &str) -> Option<String> {
        Some(self.get(name).trim()).filter(|text| !text.is_empty()).map(Into::into)
    }

    /// A browser sends every line end as CRLF. This has those of `like`, and its byte order mark.
    pub(super) fn text(&self, name: &str, like: &str) -> String {
        let text = self.get(name).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let has_crlf = like.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let mark = if like.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        format!("{mark}{}", if has_crlf { text.replace('\n', "\r\n") } else { text })
    }

    pub(super) fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }
}

impl Visitor {
    fn of(parts: &Parts, daemon: &Daemon) -> Option<Self> {
        let (tokens, token) = (&daemon.tokens, bearer(&parts.headers));
        let session = daemon.sessions.of(&parts.headers).filter(|_| token.is_none());
        let notebook = match token.or(session.as_ref().and_then(|it| it.token.as_deref())) {
            Some(token) => tokens.authenticate(token)?,
            None => {
                session.as_ref().map(|_| tokens.notebook().handle(tokens.notebook().owner()))?
            }
        };
        let place = tokens.notebook().location().file_name().unwrap_or_default();
        Some(Self {
            place: place.to_string_lossy().into(),
            sessions: daemon.sessions.clone(),
            is_refresh: parts.headers.contains_key("x-refresh"),
            notebook,
            session,
        })
    }

    /// Runs blocking work, and makes a page of its failure too.
    pub(super) async fn answer<R: Into<Reply>>(
        self,
        work: impl FnOnce(&Self) -> Result<R, Error> + Send + 'static,
    ) -> Response {
        let answer = move || match work(&self).map_or_else(|it| Page::failure(&it).into(), R::into)
        {
            Reply::Page(page) => {
                let notices =
                    if self.is_refresh { Vec::new() } else { self.swap_notices(Vec::new()) };
                layout::framed(&self, page, &notices)
            }
            Reply::Redirect(address, notices) => {
                self.swap_notices(notices);
                Redirect::to(&address).into_response()
            }
        };
        let answered = tokio::task::spawn_blocking(answer).await;
        answered.unwrap_or_else(|panic| layout::bare(Page::failure(&bug(panic))))
    }

    fn swap_notices(&self, notices: Vec<String>) -> Vec<String> {
        self.session.as_ref().map(|it| self.sessions.swap_notices(it, notices)).unwrap_or_default()
    }

    pub(super) fn is_signed_in(&self) -> bool {
        self.session.is_some()
    }

    /// For every form that changes something.
    pub(super) fn form_key(&self) -> Markup {
        html! { @if let Some(it) = &self.session { input type="hidden" name=(FORM_KEY) value=(it.form_key); } }
    }

    /// Only decides which buttons to show. The notebook decides what they may do.
    pub(super) fn may(&self, scope: Scope, path: Option<&str>) -> bool {
        let grant = &self.notebook.caller().grant;
        match path.map(NotePath::new) {
            Some(path) => path.is_ok_and(|path| grant.allows(scope, &path)),
            None => grant.allows_somewhere(scope),
        }
    }
}

impl From<Page> for Reply {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}

impl FromRequestParts<Daemon> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, daemon: &Daemon) -> Result<Self, Response> {
        Self::of(parts, daemon).ok_or_else(|| sign_in::ask(&parts.uri.to_string(), None, None))
    }
}

impl FromRequest<Daemon> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, daemon: &Daemon) -> Result<Self, Response> {
        let (parts, body) = request.into_parts();
        let (visitor, here) = (Visitor::of(&parts, daemon), parts.uri.to_string());
        let request = Request::from_parts(parts, body);
        let Form(fields) =
            Form::<Fields>::from_request(request, daemon).await.map_err(|refusal| {
                let next = "go back, where your text still is, and send less at once";
                let error = Error::new(ErrorCode::InvalidRequest, refusal.body_text(), next);
                layout::bare(Page::failure(&error).status(refusal.status()))
            })?;
        let digest = |text: &str| ETag::of(text.as_bytes());
        let is_own = |it: &Session| digest(&it.form_key) == digest(fields.get(FORM_KEY));
        match visitor {
            Some(visitor) if visitor.session.as_ref().is_none_or(is_own) => {
                Ok(Self(visitor, fields))
            }
            Some(_) => {
                let message =
                    "nothing was saved, because this form is not from your present sign-in";
                let error = Error::new(ErrorCode::Forbidden, message, "open the page again");
                let page = Page::failure(&error).and(sign_in::unsaved(&fields));
                Err(layout::bare(page.status(StatusCode::FORBIDDEN)))
            }
            None => Err(sign_in::ask(
                &here,
                Some("You were signed out, so nothing was saved."),
                Some(&fields),
            )),
        }
    }
}
