//! The pages for people. They are rendered here, and work without their one script.

mod address;
mod asset;
mod browse;
mod compose;
mod conflicts;
mod edit;
mod history;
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

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, Method};
use axum::response::Response;
use axum::routing::{get, post};

pub use self::session::Sessions;
use crate::extract::BODY_BYTES;
use crate::route::Table;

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

pub(crate) fn table() -> Table {
    let routes = [
        (Method::GET, "/", get(overview::show)),
        (Method::POST, "/sync", post(overview::sync)),
        (Method::GET, "/search", get(search::show)),
        (Method::GET, "/browse", get(browse::show)),
        (Method::GET, "/notes/{*ref}", get(note::show)),
        (Method::GET, "/files/{*path}", get(asset::attachment)),
        (Method::GET, "/history/{*path}", get(history::show)),
        (Method::GET, "/new", get(compose::new)),
        (Method::POST, "/new", post(compose::add)),
        (Method::GET, "/supersede/{*ref}", get(compose::successor)),
        (Method::POST, "/supersede/{*ref}", post(compose::supersede)),
        (Method::GET, "/edit/{*path}", get(edit::show)),
        (Method::POST, "/edit/{*path}", post(edit::save)),
        (Method::GET, "/conflicts", get(conflicts::list)),
        (Method::GET, "/conflicts/{*id}", get(conflicts::show)),
        (Method::POST, "/conflicts/{*id}", post(conflicts::resolve)),
        (Method::GET, "/proposals", get(proposals::list)),
        (Method::GET, "/proposals/{*id}", get(proposals::show)),
        (Method::POST, "/proposals/{*id}", post(proposals::decide)),
        (Method::GET, "/sign-in", get(sign_in::by_link)),
        (Method::POST, "/sign-in", post(sign_in::by_token)),
        (Method::POST, "/sign-out", post(sign_in::sign_out)),
        (Method::GET, "/assets/{name}", get(asset::built_in)),
    ];
    let layers = || (axum::middleware::map_response(guard), DefaultBodyLimit::max(BODY_BYTES));
    routes.into_iter().map(|(method, path, route)| (method, path, route.layer(layers()))).collect()
}

async fn guard(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
