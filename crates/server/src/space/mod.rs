//! The file API, as SilverBullet speaks it. SilverBullet calls a notebook a space.

mod about;
mod download;
mod events;
mod request;
mod revisions;
mod upload;

use axum::http::Method;
use axum::routing::{delete, get, post, put};
use cairn_web::http::Table;

use crate::daemon::Daemon;

pub(crate) fn table() -> Table<Daemon> {
    vec![
        (Method::GET, "/.ping", get(about::ping)),
        (Method::GET, "/.config", get(about::config)),
        (Method::GET, "/.accounts", get(about::accounts)),
        (Method::GET, "/.fs", get(download::list)),
        (Method::GET, "/.fs/", get(download::list)),
        (Method::GET, "/.fs/{*path}", get(download::read)),
        (Method::PUT, "/.fs/{*path}", put(upload::write)),
        (Method::POST, "/.fs/{*path}", post(upload::reconcile)),
        (Method::DELETE, "/.fs/{*path}", delete(upload::delete)),
        (Method::GET, "/.events", get(events::follow)),
        (Method::GET, "/.revisions/", get(revisions::of_notebook)),
        (Method::POST, "/.revisions/", post(revisions::commit)),
        (Method::GET, "/.revisions/{*path}", get(revisions::of_file)),
    ]
}
