//! The pages for people. They are rendered here, and work without their one script.
//!
//! [`table`] lists their routes, for a server to mount with a [`Site`] as their state. Each page is
//! a function in `page` from a `Visitor` and what they sent to a `Reply`.

mod address;
mod asset;
mod fields;
pub mod http;
mod layout;
mod lines;
mod markdown;
mod page;
mod paging;
mod piece;
mod reply;
mod session;
mod sign_in;
mod signed_out;
mod site;
mod submissions;
mod visitor;
mod words;

use axum::extract::{Query, Request};
use axum::http::header::ACCEPT;
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use cairn_api::{Error, ErrorCode};

use crate::fields::Fields;
use crate::http::{Segment, Table};
use crate::layout::Page;
use crate::page::{
    author, browse, compose, conflicts, correct, edit, health, history, lists, note, overview,
    proposals, search, tasks, undo, upkeep,
};
use crate::reply::Reply;
pub use crate::session::Links;
pub use crate::sign_in::leading_to;
pub use crate::site::Site;
use crate::visitor::{Posted, Visitor};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With no referrer at all, a browser would send forms with the origin `null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // Or Back would show the notes to whoever has the browser after a sign-out.
    ("cache-control", "no-store"),
];

/// Blocking work on the route's variable segment, and on its query string or its form.
type Handler<R> = fn(&Visitor, String, &Fields) -> Result<R, Error>;

/// Every route of the pages.
pub fn table() -> Table<Site> {
    let routes = [
        (Method::GET, "/", page(overview::show)),
        (Method::POST, "/sync", form(health::sync)),
        (Method::GET, "/author", page(author::show)),
        (Method::GET, "/undo", page(undo::preview)),
        (Method::POST, "/undo", form(undo::undo)),
        (Method::GET, "/search", page(search::show)),
        (Method::GET, "/browse", page(browse::show)),
        (Method::GET, "/work", page(tasks::list)),
        (Method::POST, "/tasks/{*ref}", form(tasks::act)),
        (Method::GET, "/decisions", page(lists::decisions)),
        (Method::GET, "/notes/{*ref}", page(note::show)),
        (Method::GET, "/backlinks/{*ref}", page(lists::backlinks)),
        (Method::GET, "/versions/{*ref}", page(lists::versions)),
        (Method::GET, "/files/{*path}", get(asset::attachment)),
        (Method::GET, "/history/{*path}", page(history::show)),
        (Method::GET, "/new", page(compose::new)),
        (Method::POST, "/new", form(compose::add)),
        (Method::GET, "/supersede/{*ref}", page(correct::show)),
        (Method::POST, "/supersede/{*ref}", form(correct::save)),
        (Method::GET, "/edit/{*path}", page(edit::show)),
        (Method::POST, "/edit/{*path}", form(edit::save)),
        (Method::GET, "/upkeep", page(upkeep::show)),
        (Method::POST, "/upkeep", form(upkeep::settle)),
        (Method::GET, "/conflicts", page(conflicts::list)),
        (Method::GET, "/conflicts/{*id}", page(conflicts::show)),
        (Method::POST, "/conflicts/{*id}", form(conflicts::resolve)),
        (Method::GET, "/proposals", page(proposals::list)),
        (Method::GET, "/proposals/{*id}", page(proposals::show)),
        (Method::POST, "/proposals/{*id}", form(proposals::decide)),
        (Method::GET, "/sign-in", get(sign_in::by_link)),
        (Method::POST, "/sign-in", post(sign_in::by_token)),
        (Method::POST, "/sign-out", post(sign_in::sign_out)),
        (Method::GET, "/assets/{name}", get(asset::built_in)),
    ];
    let guarded = |route: MethodRouter<Site>| route.layer(axum::middleware::map_response(guard));
    routes.into_iter().map(|(method, path, route)| (method, path, guarded(route))).collect()
}

/// Goes around all of a server's routes, so that a browser is shown a page for a wrong address or a
/// refusal, where a program gets JSON.
pub async fn failures_as_pages(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(ACCEPT).and_then(|types| types.to_str().ok());
    let is_browser = accepted.is_some_and(|types| types.starts_with("text/html"));
    let mut response = next.run(request).await;
    let Some(error) = response.extensions_mut().remove::<Error>().filter(|_| is_browser) else {
        return response;
    };
    let error = match error.code {
        ErrorCode::NotFound | ErrorCode::InvalidRequest => Error::new(
            ErrorCode::NotFound,
            "there is no page at this address",
            "check its spelling",
        ),
        _ => error,
    };
    guard(layout::bare(Page::failure(&error).status(response.status()))).await
}

fn page<R: Into<Reply> + 'static>(show: Handler<R>) -> MethodRouter<Site> {
    get(move |visitor: Visitor, Segment(name): Segment, Query(query): Query<Fields>| {
        visitor.answer(move |visitor| show(visitor, name, &query))
    })
}

fn form(submit: Handler<Reply>) -> MethodRouter<Site> {
    post(move |Segment(name): Segment, Posted(visitor, form): Posted| {
        visitor.answer(move |visitor| Ok(visitor.submit(&form, || submit(visitor, name, &form))))
    })
}

async fn guard(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
