//! Every route, as data. The router is built from these tables and from nothing else, so a test
//! can ask what there is to try.

use axum::Router;
use axum::http::Method;
use axum::routing::{MethodRouter, delete, get, post};

use crate::{Daemon, mcp, metrics, space, v1, web};

/// A `GET` answers `HEAD` too.
pub(crate) type Table = Vec<(Method, &'static str, MethodRouter<Daemon>)>;

/// What the OpenAPI document does not describe.
fn undescribed() -> Table {
    let own = vec![
        (Method::GET, "/v1/openapi.json", get(v1::description)),
        (Method::GET, "/metrics", get(metrics::scrape)),
        (Method::POST, "/mcp", post(mcp::answer)),
        (Method::GET, "/mcp", get(mcp::answer)),
        (Method::DELETE, "/mcp", delete(mcp::answer)),
    ];
    [own, space::table(), web::table()].concat()
}

pub(crate) fn router() -> Router<Daemon> {
    let add = |router: Router<Daemon>, (_, path, route)| router.route(path, route);
    undescribed().into_iter().fold(v1::routes().0, add)
}

/// Every route that [`crate::serve`] answers, such as `GET /v1/notes/{ref}`.
pub fn routes() -> Vec<String> {
    let described = v1::routes().1.paths.paths.into_iter().flat_map(|(path, item)| {
        let methods = [
            (Method::GET, item.get),
            (Method::POST, item.post),
            (Method::PUT, item.put),
            (Method::PATCH, item.patch),
            (Method::DELETE, item.delete),
        ];
        methods.into_iter().filter_map(move |(method, it)| it.map(|_| format!("{method} {path}")))
    });
    let others = undescribed().into_iter().map(|(method, path, _)| format!("{method} {path}"));
    described.chain(others).collect()
}
