//! Listing and reading files.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use cairn_api::{FILES_AT_ONCE, FileContent, FileMeta, Operations};
use cairn_web::http::Failure;
use futures_util::future::OptionFuture;
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::about::space_headers;
use super::request::{
    Answer, FilePath, Visitor, add_etag, header, is_listed, meta_headers, permission, text,
};
use crate::daemon::{Access, Daemon};

/// A little under what the writer gives at once, so that a few unlisted files cost no second call.
const FILES_IN_A_PART: usize = FILES_AT_ONCE / 10 * 9;

const OCTETS: &str = "application/octet-stream";

/// The protocol has one list of all files. A long one is sent as it is made, a part at a time.
pub(super) async fn list(Visitor(access): Visitor, State(daemon): State<Daemon>) -> Answer {
    let (start, after) = part_of_list(access.clone(), None).await?;
    let body = match after {
        None => Body::from(start),
        after => {
            let rest = stream::try_unfold(after, move |after| {
                let part = after.map(|after| part_of_list(access.clone(), Some(after)));
                async { OptionFuture::from(part).await.transpose().map_err(|failure| failure.0) }
            });
            Body::from_stream(stream::iter([Ok(start)]).chain(rest))
        }
    };
    Ok((space_headers(&daemon), [(CONTENT_TYPE, "application/json")], body).into_response())
}

/// The text of the list from after some path, and the path that it ends with unless it is the end.
async fn part_of_list(
    access: Access,
    after: Option<String>,
) -> Result<(String, Option<String>), Failure> {
    let describe = |file: &FileMeta| {
        json!({
            "name": file.name, "created": file.created, "lastModified": file.last_modified,
            "contentType": file.content_type, "size": file.size, "perm": permission(file),
        })
    };
    access
        .run(move |notebook| {
            let listed = notebook
                .files(None, after.clone())
                .filter(|file| file.as_ref().map_or(true, |file| is_listed(&file.name)));
            let files = listed.take(FILES_IN_A_PART).collect::<Result<Vec<_>, _>>()?;
            let mut text = String::from(if after.is_none() { "[" } else { "" });
            for file in &files {
                text += &format!("{}{}", if text == "[" { "" } else { "," }, describe(file));
            }
            let last = files.get(FILES_IN_A_PART - 1).map(|file| file.name.clone());
            Ok((if last.is_none() { text + "]" } else { text }, last))
        })
        .await
}

pub(super) async fn read(
    Visitor(access): Visitor,
    FilePath(path): FilePath,
    request: HeaderMap,
) -> Answer {
    let FileContent { meta, etag, bytes, .. } =
        access.run(|notebook| notebook.read_file(path)).await?;
    let asked = |name| header(&request, name);
    let mut headers = meta_headers(&meta);
    if asked("x-get-meta").as_deref() != Some("cheap") {
        add_etag(&mut headers, &etag);
    }
    if asked("x-get-meta").is_some() {
        headers.insert("cache-control", text("no-store"));
        return Ok((headers, Body::empty()).into_response());
    }

    let date = SystemTime::UNIX_EPOCH + Duration::from_millis(meta.last_modified);
    let date = httpdate::fmt_http_date(date);
    headers.insert("last-modified", text(&date));
    headers.insert("cache-control", text("no-cache"));
    headers.insert("accept-ranges", text("bytes"));
    present(&mut headers, &meta.content_type, &request);
    // A date is only good to the second, so a browser's tag gets its say too.
    if asked("if-modified-since").is_some_and(|since| since == date)
        && asked("if-none-match").is_none_or(|tags| tags.contains(&etag))
    {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }

    let (bytes, size) = (Bytes::from(bytes), meta.size as usize);
    let is_same =
        asked("if-range").is_none_or(|version| version == date || version == format!("\"{etag}\""));
    let (status, range, bytes) = match asked("range").and_then(|header| range(&header, size)) {
        Some(range) if is_same && range.is_empty() => {
            (StatusCode::RANGE_NOT_SATISFIABLE, "*".into(), Bytes::new())
        }
        Some(range) if is_same => {
            let span = format!("{}-{}", range.start, range.end - 1);
            (StatusCode::PARTIAL_CONTENT, span, bytes.slice(range))
        }
        _ => return Ok((headers, bytes).into_response()),
    };
    headers.insert("content-range", text(&format!("bytes {range}/{size}")));
    Ok((status, headers, bytes).into_response())
}

/// Says how a browser is to treat stored bytes, which anyone with a token may have written.
pub(super) fn present(headers: &mut HeaderMap, kind: &str, request: &HeaderMap) {
    let wants_octets = header(request, "accept").is_some_and(|accept| accept.contains(OCTETS));
    let is_shown = ["image/", "audio/", "video/"].iter().any(|media| kind.starts_with(media))
        && kind != "image/svg+xml"
        || ["/pdf", "/html", "/css", "/javascript"].iter().any(|end| kind.ends_with(end));
    headers.insert("content-type", text(if wants_octets { OCTETS } else { kind }));
    headers.insert("x-content-type", text(kind));
    headers.insert("vary", text("Accept"));
    headers.insert("x-content-type-options", text("nosniff"));
    if !is_shown && !wants_octets {
        headers.insert("content-disposition", text("attachment"));
    }
    // Browsers refuse to show a PDF in a sandbox, and run it in one of their own.
    if kind != "application/pdf" {
        headers.insert("content-security-policy", text("sandbox"));
    }
}

/// The bytes that one range names: empty if none, and `None` for a header to be ignored.
fn range(header: &str, size: usize) -> Option<Range<usize>> {
    let (first, last) = header.strip_prefix("bytes=")?.trim().split_once('-')?;
    match (first.parse::<usize>(), last.parse::<usize>()) {
        (Err(_), Ok(length)) if first.is_empty() => Some(size.saturating_sub(length)..size),
        (Ok(first), Err(_)) if last.is_empty() => Some(first..size),
        (Ok(first), Ok(last)) if first <= last => Some(first..last.saturating_add(1).min(size)),
        _ => None,
    }
}
