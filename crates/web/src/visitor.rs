//! The only ways for a page to reach the notebook, so none can forget to ask who is there, or
//! where a form came from.

use std::sync::Arc;

use axum::Form;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use cairn_api::{Error, ErrorCode, Operations};
use cairn_host::{Handle, Tokens};
use cairn_note::{ETag, NotePath};
use cairn_rules::Scope;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::http::bearer;
use crate::layout::{self, Page};
use crate::session::{Session, Sessions};
use crate::{address, piece};

const FORM_KEY: &str = "form_key";
const SIGNED_OUT: &str = "You were signed out, so nothing was saved.";

/// What the pages share.
#[derive(Clone)]
pub struct Site {
    /// The tokens that open the notebook.
    pub tokens: Arc<Tokens>,
    /// The browsers that are signed in.
    pub sessions: Arc<Sessions>,
}

pub(crate) struct Visitor {
    pub(crate) notebook: Handle,
    /// The name of the notebook's folder.
    place: String,
    /// `None` with a bearer token, which no other site can make a browser send.
    session: Option<Session>,
    sessions: Arc<Sessions>,
    /// The script is refreshing part of a page, and would show no notice.
    is_refresh: bool,
}

/// A form from one of Cairn's own pages.
pub(crate) struct Posted(pub(crate) Visitor, pub(crate) Fields);

pub(crate) enum Reply {
    Page(Page),
    /// Where to go, and what to say there.
    Redirect(String, Vec<String>),
}

impl Visitor {
    fn of(parts: &Parts, site: &Site) -> Option<Self> {
        let (host, token) = (site.tokens.host(), bearer(&parts.headers));
        let session = if token.is_some() { None } else { site.sessions.of(&parts.headers) };
        let token = token.or(session.as_ref().and_then(|session| session.token.as_deref()));
        let notebook = match token {
            Some(token) => site.tokens.authenticate(token)?,
            None if session.is_some() => host.handle(host.owner()),
            None => return None,
        };
        let place = host.location().file_name().unwrap_or_default().to_string_lossy().into();
        let is_refresh = parts.headers.contains_key("x-refresh");
        Some(Self { notebook, place, session, sessions: site.sessions.clone(), is_refresh })
    }

    /// Runs blocking work, and makes a page of its failure too.
    pub(crate) async fn answer<R: Into<Reply>>(
        self,
        work: impl FnOnce(&Self) -> Result<R, Error> + Send + 'static,
    ) -> Response {
        let answer = move || match work(&self).map(R::into) {
            Ok(Reply::Page(page)) => self.framed(page),
            Ok(Reply::Redirect(address, notices)) => {
                self.swap_notices(notices);
                Redirect::to(&address).into_response()
            }
            Err(error) => self.framed(Page::failure(&error)),
        };
        let answered = tokio::task::spawn_blocking(answer).await;
        let bug = |panic| Error::from(cairn_error::Error::bug(panic));
        answered.unwrap_or_else(|panic| layout::bare(Page::failure(&bug(panic))))
    }

    /// A page with the menu around it.
    fn framed(&self, page: Page) -> Response {
        let notices = if self.is_refresh { Vec::new() } else { self.swap_notices(Vec::new()) };
        let waiting = self.notebook.waiting().unwrap_or_default();
        let menu = [
            ("/", "Overview", 0),
            ("/browse", "Browse", 0),
            ("/proposals", "Proposals", waiting.proposals),
            ("/conflicts", "Conflicts", waiting.conflicts),
        ];
        let header = html! {
            a.brand href="/" { img src="/assets/icon.svg" alt=""; (self.place) }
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
                @if self.may(Scope::Propose, None) { a.button.primary href="/new" { "New note" } }
                span.quiet { (self.notebook.caller().name) }
                @if self.session.is_some() {
                    form method="post" action="/sign-out" { (self.form_key()) button.plain { "Sign out" } }
                }
            }
        };
        let body = html! {
            #found aria-live="polite" {}
            #page {
                @for notice in &notices { p.notice role="status" { (piece::sentence(notice)) } }
                (page.body)
            }
        };
        (page.status, layout::document(&format!("{} · {}", page.title, self.place), header, body))
            .into_response()
    }

    fn swap_notices(&self, notices: Vec<String>) -> Vec<String> {
        let Some(session) = &self.session else { return Vec::new() };
        self.sessions.swap_notices(session, notices)
    }

    /// The hidden field that every form that changes something must have.
    pub(crate) fn form_key(&self) -> Markup {
        html! { @if let Some(session) = &self.session { input type="hidden" name=(FORM_KEY) value=(session.form_key); } }
    }

    /// The button that saves, and the one that asks for review first.
    pub(crate) fn save_buttons(&self, label: &str, back: &str) -> Markup {
        let may_write = self.may(Scope::Write, None);
        html! {
            p.actions {
                @if may_write { button.primary { (label) } }
                button.primary[!may_write] name="propose" value="yes" { "Propose for review" }
                a href=(back) { "Cancel" }
            }
        }
    }

    /// Only decides which buttons to show. The notebook decides what they may do.
    pub(crate) fn may(&self, scope: Scope, path: Option<&str>) -> bool {
        let grant = &self.notebook.caller().grant;
        match path.map(NotePath::new) {
            Some(path) => path.is_ok_and(|path| grant.allows(scope, &path)),
            None => grant.allows_somewhere(scope),
        }
    }
}

impl Reply {
    /// Leads to what was written, or to the proposal that holds it.
    pub(crate) fn written(
        done: &str,
        place: String,
        proposal: Option<String>,
        warnings: Vec<String>,
    ) -> Self {
        let proposed = "Proposed. It is no part of the notebook until it is accepted.";
        let (place, done) =
            proposal.map_or((place, done), |id| (address::of("proposals", &id), proposed));
        Self::Redirect(place, [vec![done.into()], warnings].concat())
    }
}

impl From<Page> for Reply {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}

impl FromRequestParts<Site> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Response> {
        Self::of(parts, site).ok_or_else(|| layout::sign_in(&parts.uri.to_string(), None, None))
    }
}

impl FromRequest<Site> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, site: &Site) -> Result<Self, Response> {
        let (parts, body) = request.into_parts();
        let (visitor, here) = (Visitor::of(&parts, site), parts.uri.to_string());
        let request = Request::from_parts(parts, body);
        let Form(fields) =
            Form::<Fields>::from_request(request, site).await.map_err(|refusal| {
                let next = "go back, where your text still is, and send less at once";
                let error = Error::new(ErrorCode::InvalidRequest, refusal.body_text(), next);
                layout::bare(Page::failure(&error).status(refusal.status()))
            })?;
        let digest = |text: &str| ETag::of(text.as_bytes());
        let is_own = |session: &Session| digest(&session.form_key) == digest(fields.get(FORM_KEY));
        match visitor {
            Some(visitor) if visitor.session.as_ref().is_none_or(is_own) => {
                Ok(Self(visitor, fields))
            }
            Some(_) => {
                let message =
                    "nothing was saved, because this form is not from your present sign-in";
                let error = Error::new(ErrorCode::Forbidden, message, "open the page again");
                let page = Page::failure(&error).and(layout::unsaved(&fields));
                Err(layout::bare(page.status(StatusCode::FORBIDDEN)))
            }
            None => Err(layout::sign_in(&here, Some(SIGNED_OUT), Some(&fields))),
        }
    }
}
