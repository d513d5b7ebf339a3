//! The files that pages load: Cairn's own, and the notebook's attachments.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use cairn_api::{ErrorCode, Operations, Step};

use crate::address::is_picture;
use crate::http::Segment;
use crate::layout::Page;
use crate::visitor::Visitor;

pub(crate) async fn built_in(Segment(name): Segment) -> Response {
    let (kind, text) = match name.as_str() {
        "style.css" => ("text/css; charset=utf-8", include_str!("assets/style.css")),
        "live.js" => ("text/javascript; charset=utf-8", include_str!("assets/live.js")),
        "icon.svg" => ("image/svg+xml", include_str!("assets/icon.svg")),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([(CONTENT_TYPE, kind)], text).into_response()
}

/// Only a picture is shown. Anything else could pass for a script or a page of this site.
pub(crate) async fn attachment(visitor: Visitor, Segment(path): Segment) -> Response {
    let notebook = visitor.notebook.clone();
    let file = match tokio::task::spawn_blocking(move || notebook.read_file(path)).await {
        Ok(Ok(file)) => file,
        Ok(Err(mut error)) => {
            error.step = (error.code == ErrorCode::NotFound).then_some(Step::NameANote);
            return visitor.answer(|_| Err::<Page, _>(error)).await;
        }
        Err(_) => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    };
    let (kind, disposition) = match is_picture(&file.meta.name) {
        true => (file.meta.content_type.as_str(), "inline"),
        false => ("application/octet-stream", "attachment"),
    };
    let policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'";
    let headers = [
        (CONTENT_TYPE, kind),
        (CONTENT_DISPOSITION, disposition),
        (CONTENT_SECURITY_POLICY, policy),
    ];
    (headers, file.bytes).into_response()
}
