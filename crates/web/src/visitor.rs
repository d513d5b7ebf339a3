//! The only ways for a page to reach the notebook, so none can forget to ask who is there, or
//! where a form came from.

use axum::Form;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, VARY};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use cairn_api::{Error, ErrorCode, Operations};
use cairn_host::Handle;
use cairn_note::{ETag, NotePath};
use cairn_rules::Scope;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::http::bearer;
use crate::layout::{self, Page};
use crate::reply::Reply;
use crate::session::{Session, random};
use crate::signed_out::{self, FORM_KEY};
use crate::site::Site;
use crate::submissions::ONCE;
use crate::{address, piece, words};

const SIGNED_OUT: &str = "You were signed out, so nothing was saved yet.";

pub(crate) struct Visitor {
    pub(crate) notebook: Handle,
    pub(crate) site: Site,
    /// `None` with a bearer token, which no other site can make a browser send.
    pub(crate) session: Option<Session>,
    /// The script is refreshing part of a page, and would show no notice.
    pub(crate) is_refresh: bool,
    /// The path and query that were asked for.
    pub(crate) here: String,
}

/// A form from one of Cairn's own pages.
pub(crate) struct Posted(pub(crate) Visitor, pub(crate) Fields);

impl Visitor {
    fn of(parts: &Parts, site: &Site) -> Option<Self> {
        let (session, notebook) = match bearer(&parts.headers) {
            Some(token) => (None, site.tokens.authenticate(token)?),
            None => {
                site.session_of(&parts.headers).map(|(session, access)| (Some(session), access))?
            }
        };
        let (is_refresh, here) = (parts.headers.contains_key("x-refresh"), parts.uri.to_string());
        Some(Self {
            notebook: notebook.in_plain_words(),
            site: site.clone(),
            session,
            is_refresh,
            here,
        })
    }

    /// Runs blocking work, and makes a page of its failure too.
    pub(crate) async fn answer<R: Into<Reply>>(
        self,
        work: impl FnOnce(&Self) -> Result<R, Error> + Send + 'static,
    ) -> Response {
        let answer = move || match work(&self).map(R::into) {
            Ok(Reply::Page(page)) => self.framed(page),
            Ok(Reply::Redirect(address, notices)) => {
                if let Some(session) = self.session.as_ref().filter(|_| !notices.is_empty()) {
                    self.site.notices.leave(session, notices);
                }
                Redirect::to(&address).into_response()
            }
            Err(error) => self.framed(Page::failure(&error)),
        };
        let answered = tokio::task::spawn_blocking(answer).await;
        let bug = |panic| Error::from(cairn_error::Error::bug(panic));
        answered.unwrap_or_else(|panic| layout::bare(Page::failure(&bug(panic))))
    }

    /// Has `submit` deal with a form, unless it has just dealt with the very same one. If it fails
    /// outright, what was typed is handed back.
    pub(crate) fn submit(
        &self,
        form: &Fields,
        submit: impl FnOnce() -> Result<Reply, Error>,
    ) -> Reply {
        let handed_back = |error| {
            let back = html! { @if let Some(back) = form.given("back") { p { a href=(address::on_this_site(&back)) { "Back to where you were" } } } };
            Page::failure(&error)
                .and(back)
                .and(signed_out::typed(form, "Copy it before you go on."))
                .into()
        };
        let submit = || match submit().unwrap_or_else(handed_back) {
            Reply::Redirect(address, notices) => Ok((address, notices)),
            Reply::Page(page) => Err(page),
        };
        let outcome = match form.given(ONCE) {
            Some(_) => self.site.submissions.once(self.digest(&(&self.here, form)), submit),
            None => submit(),
        };
        outcome.map_or_else(Reply::Page, |(address, notices)| Reply::Redirect(address, notices))
    }

    /// Names something of this visitor's, and nobody else's.
    pub(crate) fn digest(&self, what: &impl serde::Serialize) -> ETag {
        ETag::of(&serde_json::to_vec(&(self.notebook.caller(), what)).unwrap_or_default())
    }

    /// A page with the menu around it.
    fn framed(&self, page: Page) -> Response {
        let told = self.session.as_ref().filter(|_| !self.is_refresh);
        let notices = told.map(|session| self.site.notices.take(session)).unwrap_or_default();
        let place =
            self.site.tokens.host().location().file_name().unwrap_or_default().to_string_lossy();
        let body = html! {
            #found aria-live="polite" {}
            #page {
                @for notice in &notices { p.notice role="status" { (words::remark(notice)) } }
                (page.body)
            }
        };
        let document = layout::document(
            &format!("{} · {place}", page.title),
            self.header(&page, &place),
            body,
        );
        // With `no-store`, Back would forget what was typed. Once signed out, the cookie differs.
        let kept = page.is_form.then_some([(CACHE_CONTROL, "private, no-cache"), (VARY, "Cookie")]);
        (page.status, kept, document).into_response()
    }

    fn header(&self, page: &Page, place: &str) -> Markup {
        let waiting = self.notebook.waiting().unwrap_or_default();
        let menu = [
            ("/", "Overview", 0),
            ("/browse", "Browse", 0),
            ("/work", "Work", 0),
            ("/upkeep", "Upkeep", 0),
            ("/proposals", "Proposals", waiting.proposals),
            ("/conflicts", "Conflicts", waiting.conflicts),
        ];
        html! {
            a.brand href="/" { img src="/assets/icon.svg" alt=""; (place) }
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
                @if self.session.is_some() { (self.form("/sign-out", html! { button.plain { "Sign out" } })) }
            }
        }
    }

    /// A form that changes something.
    pub(crate) fn form(&self, action: &str, controls: Markup) -> Markup {
        html! { form method="post" action=(action) { (self.keys()) (controls) } }
    }

    /// A form into which people type, and which was filled from the version with this `etag`.
    ///
    /// On Back a browser may load the page anew, and then put the old text into it, beside a newer
    /// etag. It does so only for a form that it knows by its name and its first fields, so those name
    /// the version. And it loads anew only what a POST has gone to, so that goes to another address.
    pub(crate) fn form_on(&self, etag: &str, action: &str, controls: Markup) -> Markup {
        let version = format!("version-{}", ETag::of(etag.as_bytes()).short());
        html! {
            form.stack method="post" action=(address::with(action, &[("from", &version)])) name=(version) {
                (piece::hidden(&version, "")) (piece::hidden("etag", etag)) (self.keys()) (controls)
            }
        }
    }

    fn keys(&self) -> Markup {
        html! {
            @if let Some(session) = &self.session { (piece::hidden(FORM_KEY, &session.form_key())) }
            (piece::hidden(ONCE, &random()))
        }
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

impl FromRequestParts<Site> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Response> {
        Self::of(parts, site)
            .ok_or_else(|| signed_out::sign_in(&parts.uri.to_string(), None, &Fields::default()))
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
        let Some(visitor) = visitor else {
            return Err(signed_out::sign_in(&here, Some(SIGNED_OUT), &fields));
        };
        // Digests are what is compared, so the time taken says nothing of the key.
        let is_sent =
            |key: &String| ETag::of(key.as_bytes()) == ETag::of(fields.get(FORM_KEY).as_bytes());
        match visitor.session.as_ref().map(Session::form_key).filter(|key| !is_sent(key)) {
            Some(key) => Err(layout::bare(
                signed_out::resend(&here, &fields, &key).status(StatusCode::FORBIDDEN),
            )),
            None => Ok(Self(visitor, fields)),
        }
    }
}
