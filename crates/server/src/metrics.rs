//! `/metrics`, for Prometheus.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::auth::Access;
use crate::failure::Failure;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) async fn scrape(access: Access) -> Result<impl IntoResponse, Failure> {
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], access.run(|notebook| notebook.metrics()).await?))
}
