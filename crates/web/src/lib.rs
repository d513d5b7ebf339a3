//! The pages for people. They are rendered here, and work without their one script.
//!
//! [`table`] lists their routes, for a server to mount with a [`Site`] as their state.

mod address;
mod asset;
mod browse;
mod compose;
mod conflicts;
mod edit;
mod fields;
mod history;
pub mod http;
mod layout;
mod markdown;
mod neighbours;
mod nesting;
mod note;
mod overview;
mod piece;
mod proposals;
mod search;
mod session;
mod sign_in;
mod visitor;

use axum::extract::Query;
use axum::http::{HeaderValue, Method};
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use cairn_api::Error;

use crate::fields::Fields;
use crate::http::{Segment, Table};
pub use crate::session::Sessions;
pub use crate::sign_in::leading_to;
pub use crate::visitor::Site;
use crate::visitor::{Posted, Reply, Visitor};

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
    // Not `no-store`, which would make the Back button forget what was typed.
    ("cache-control", "private, no-cache"),
];

/// Blocking work on the route's variable segment, and on its query string or its form.
type Handler<R> = fn(&Visitor, String, Fields) -> Result<R, Error>;

/// Every route of the pages.
pub fn table() -> Table<Site> {
    let routes = [
        (Method::GET, "/", page(overview::show)),
        (Method::POST, "/sync", form(overview::sync)),
        (Method::GET, "/search", page(search::show)),
        (Method::GET, "/browse", page(browse::show)),
        (Method::GET, "/notes/{*ref}", page(note::show)),
        (Method::GET, "/files/{*path}", get(asset::attachment)),
        (Method::GET, "/history/{*path}", page(history::show)),
        (Method::GET, "/new", page(compose::new)),
        (Method::POST, "/new", form(compose::add)),
        (Method::GET, "/supersede/{*ref}", page(compose::successor)),
        (Method::POST, "/supersede/{*ref}", form(compose::supersede)),
        (Method::GET, "/edit/{*path}", page(edit::show)),
        (Method::POST, "/edit/{*path}", form(edit::save)),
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

fn page<R: Into<Reply> + 'static>(show: Handler<R>) -> MethodRouter<Site> {
    get(move |visitor: Visitor, Segment(name): Segment, Query(query): Query<Fields>| {
        visitor.answer(move |visitor| show(visitor, name, query))
    })
}

fn form(submit: Handler<Reply>) -> MethodRouter<Site> {
    post(move |Segment(name): Segment, Posted(visitor, form): Posted| {
        visitor.answer(move |visitor| submit(visitor, name, form))
    })
}

async fn guard(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
