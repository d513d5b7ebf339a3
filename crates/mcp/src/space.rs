//! A client of SilverBullet's file API, `/.fs`, which Cairn serves too.
//!
//! It keeps to a grant: no request is made for a path outside it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cairn_api::{Error, ErrorBody, ErrorCode, FileContent, FileMeta, FileWrite, FileWritten};
use cairn_note::limits::ATTACHMENT_BYTES;
use cairn_note::{ETag, NotePath};
use cairn_rules::Scope;
use serde::Deserialize;
use serde_json::Value;
use ureq::http::{Method, Request, Response, StatusCode};

use crate::error::{Result, invalid};
use crate::remote::Remote;
use crate::resource;
use crate::store::{Changes, Files, Listing, Position};

/// Changes are found by comparing listings. A long one costs the server more, so it is asked for
/// more rarely.
const LIST_EVERY: Duration = Duration::from_secs(2);
const REST_FACTOR: u32 = 30;

pub(crate) struct Space {
    agent: ureq::Agent,
    remote: Remote,
}

/// A row of the listing.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    name: String,
    created: f64,
    last_modified: f64,
    content_type: String,
    size: u64,
    perm: String,
}

impl Space {
    pub(crate) fn new(remote: Remote) -> Self {
        let config = cairn_http::config_for(&remote.url)
            .http_status_as_error(false)
            .timeout_global(Some(remote.timeout))
            .user_agent(&remote.user_agent);
        Self { agent: config.build().into(), remote }
    }

    /// `None` if the server cannot be asked just now. SilverBullet answers any route with a page.
    pub(crate) fn is_cairn(&self) -> Option<bool> {
        let response = self.send(Method::GET, "/v1/status", &[], &[]);
        let response = response.inspect_err(|error| tracing::warn!("{error}")).ok()?;
        let json: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let is_cairn = json["unpublished"].is_number() || json["error"]["next"].is_string();
        (is_cairn || !response.status().is_server_error()).then_some(is_cairn)
    }

    fn send(
        &self,
        method: Method,
        route: &str,
        headers: &[(&str, Option<&str>)],
        body: &[u8],
    ) -> Result<Response<Vec<u8>>> {
        let Remote { url, token, .. } = &self.remote;
        let bearer = token.as_ref().map(|token| format!("Bearer {token}"));
        // Without the second, older servers redirect to the editor.
        let usual = [("Authorization", bearer.as_deref()), ("X-Sync-Mode", Some("true"))];
        let mut request = Request::builder().method(&method).uri(format!("{url}{route}"));
        for (name, value) in usual.iter().chain(headers) {
            if let Some(value) = value {
                request = request.header(*name, *value);
            }
        }
        let malformed = |error| invalid(format!("cannot send this: {error}"), "check the `etag`");
        let response = match method {
            Method::PUT => self.agent.run(request.body(body).map_err(malformed)?),
            _ => self.agent.run(request.body(()).map_err(malformed)?),
        };
        let read = response.and_then(|response| {
            let (head, mut body) = response.into_parts();
            let bytes = body.with_config().limit(ATTACHMENT_BYTES as u64 + 1).read_to_vec()?;
            Ok(Response::from_parts(head, bytes))
        });
        read.map_err(|error| match error {
            ureq::Error::BodyExceedsLimit(_) => {
                let message = format!("the answer is over {} MiB", ATTACHMENT_BYTES >> 20);
                Error::new(ErrorCode::TooLarge, message, "fetch it by other means")
            }
            error => {
                let next = "check the address, and that the server is running";
                Error::new(ErrorCode::Offline, format!("cannot reach {url}: {error}"), next)
            }
        })
    }

    /// Passes on a success. `what` is the file as the caller knows it.
    fn check(&self, what: &str, response: Response<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        let status = response.status();
        let (code, next) = match status.as_u16() {
            200..300 => return Ok(response),
            // A missing file is noticed before this.
            404 | 405 => return Err(self.has_no_file_api()),
            412 => return Err(changed(what)),
            300..=399 | 401 => {
                (ErrorCode::Unauthorized, "check the server's address and the token")
            }
            403 => (ErrorCode::Forbidden, "ask the owner for access"),
            413 => (ErrorCode::TooLarge, "split it over several files"),
            429 | 500.. => (ErrorCode::Offline, "try again in a moment"),
            _ => (ErrorCode::InvalidRequest, "correct it and call again"),
        };
        // A proxy's error page may repeat the request's headers.
        let words = String::from_utf8_lossy(response.body()).into_owned();
        let words =
            self.remote.token.iter().fold(words, |words, token| words.replace(token, "[token]"));
        Err(match serde_json::from_str(&words) {
            Ok(ErrorBody { error }) => error,
            Err(_) => {
                let message = format!("the server answered {status} for {what}: {words:.500}");
                Error::new(code, message.trim_end(), next)
            }
        })
    }

    fn has_no_file_api(&self) -> Error {
        let message = format!("{} answers as neither Cairn nor SilverBullet", self.remote.url);
        Error::new(ErrorCode::Unsupported, message, "check the server's address")
    }

    /// The path on the server of what the caller calls `path`, if the grant allows `scope` there.
    fn locate(&self, scope: Scope, path: &str) -> Result<NotePath> {
        let parse = |path: &str| NotePath::new(path).map_err(|error| invalid(&error, error.next()));
        let given = parse(path.strip_prefix("./").unwrap_or(path))?;
        let whole = match self.remote.base.as_str() {
            "" => given,
            base => parse(&format!("{base}/{given}"))?,
        };
        if whole.is_hidden() || !self.remote.grant.allows(scope, &whole) {
            let message = format!("{path} is outside what you may {scope}");
            return Err(Error::new(ErrorCode::Forbidden, message, "`list_files` shows the paths"));
        }
        Ok(whole)
    }

    /// The caller's name for a path on the server, if the caller may see it.
    fn shown<'a>(&self, whole: &'a NotePath) -> Option<&'a str> {
        let path = match self.remote.base.as_str() {
            "" => whole.as_str(),
            base => whole.as_str().strip_prefix(base)?.strip_prefix('/')?,
        };
        (!whole.is_hidden() && self.remote.grant.allows(Scope::Read, whole)).then_some(path)
    }

    fn meta(&self, path: &str, whole: &NotePath, response: &Response<Vec<u8>>) -> FileMeta {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let time =
            |name| header(name).and_then(|text| text.parse::<f64>().ok()).unwrap_or(0.0) as u64;
        let kind = header("x-content-type").or(header("content-type"));
        let may_write = self.remote.grant.allows(Scope::Write, whole);
        FileMeta::default()
            .name(path)
            .created(time("x-created"))
            .last_modified(time("x-last-modified"))
            .content_type(kind.unwrap_or("application/octet-stream"))
            .writable(may_write && header("x-permission") == Some("rw"))
    }

    fn fetch(&self, path: &str, whole: &NotePath) -> Result<Option<FileContent>> {
        let response = self.send(Method::GET, &route(whole), &[], &[])?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let response = self.check(path, response)?;
        let (meta, bytes) = (self.meta(path, whole, &response), response.into_body());
        // Computed, since proxies weaken the header and older servers send none.
        let content = FileContent::default().etag(ETag::of(&bytes).to_string());
        Ok(Some(content.meta(meta.size(bytes.len() as u64)).bytes(bytes)))
    }

    /// Sends a change on the given terms. Older servers ignore preconditions, so they are judged
    /// here too, against the `current` file.
    fn change(
        &self,
        (path, whole): (&str, &NotePath),
        current: Option<&FileContent>,
        bytes: Option<&[u8]>,
        how: &FileWrite,
    ) -> Result<Response<Vec<u8>>> {
        let is_current = |wanted: &str| {
            current.is_some_and(|file| {
                wanted == "*" || wanted.parse::<ETag>().ok() == file.etag.parse().ok()
            })
        };
        if !how.if_match.as_deref().is_none_or(is_current)
            || (how.if_none_match.is_some() && current.is_some())
        {
            return Err(changed(path));
        }
        let etag = how.if_match.as_ref().and(current).map(|file| format!("\"{}\"", file.etag));
        let headers = [
            ("If-Match", etag.as_deref()),
            ("If-None-Match", how.if_none_match.as_deref()),
            ("Content-Type", bytes.and(Some("application/octet-stream"))),
        ];
        let method = if bytes.is_some() { Method::PUT } else { Method::DELETE };
        let response = self.send(method, &route(whole), &headers, bytes.unwrap_or_default())?;
        if bytes.is_none() && response.status() == StatusCode::NOT_FOUND {
            return Err(no_such_file(path));
        }
        self.check(path, response)
    }
}

fn route(whole: &NotePath) -> String {
    format!("/.fs/{}", resource::escape(whole.as_str()))
}

fn no_such_file(path: &str) -> Error {
    let next = "list the files, and give the whole path with its extension";
    Error::new(ErrorCode::NotFound, format!("there is no file {path}"), next)
}

fn changed(path: &str) -> Error {
    let message = format!("{path} is not in the state that you expected");
    Error::new(ErrorCode::PreconditionFailed, message, "read it again")
}

impl Files for Space {
    fn list(&self, under: Option<String>, cursor: Option<String>) -> Result<Listing> {
        let under = under.as_deref().unwrap_or_default();
        let under = under.strip_prefix("./").unwrap_or(under).trim_end_matches('/');
        let under = if matches!(under, "" | ".") { String::new() } else { format!("{under}/") };
        let response = self.check("the list", self.send(Method::GET, "/.fs", &[], &[])?)?;
        let rows: Vec<Listed> =
            serde_json::from_slice(response.body()).map_err(|_| self.has_no_file_api())?;
        let describe = |row: Listed| {
            let whole = NotePath::new(&row.name).ok()?;
            let path = self.shown(&whole).filter(|path| path.starts_with(&under))?;
            let meta = FileMeta::default().name(path).content_type(row.content_type).size(row.size);
            let meta = meta.created(row.created as u64).last_modified(row.last_modified as u64);
            Some(meta.writable(row.perm == "rw" && self.remote.grant.allows(Scope::Write, &whole)))
        };
        let mut files = Vec::from_iter(rows.into_iter().filter_map(describe));
        files.retain(|file| Some(&file.name) > cursor.as_ref());
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(Box::new(files.into_iter().map(Ok)))
    }

    fn read(&self, path: String) -> Result<FileContent> {
        self.fetch(&path, &self.locate(Scope::Read, &path)?)?.ok_or_else(|| no_such_file(&path))
    }

    fn write(&self, path: String, bytes: Vec<u8>, how: FileWrite) -> Result<FileWritten> {
        let whole = self.locate(Scope::Write, &path)?;
        let is_conditional = how.if_match.is_some() || how.if_none_match.is_some();
        let current = if is_conditional { self.fetch(&path, &whole)? } else { None };
        let response = self.change((&path, &whole), current.as_ref(), Some(&bytes), &how)?;
        let meta = self.meta(&path, &whole, &response).size(bytes.len() as u64);
        Ok(FileWritten::default().meta(meta).etag(ETag::of(&bytes).to_string()))
    }

    fn delete(&self, path: String, how: FileWrite) -> Result<FileWritten> {
        let whole = self.locate(Scope::Delete, &path)?;
        let current = self.fetch(&path, &whole)?.ok_or_else(|| no_such_file(&path))?;
        self.change((&path, &whole), Some(&current), None, &how)?;
        Ok(FileWritten::default().meta(current.meta).etag(current.etag))
    }

    fn changes(&self, position: &mut Position) -> Result<Changes> {
        let start = Instant::now();
        if matches!(position, Position::Listing(_, due) if start < *due) {
            return Ok(Changes::Paths(Vec::new()));
        }
        let files = self.list(None, None)?.collect::<Result<Vec<_>>>()?.into_iter();
        let now: HashMap<_, _> =
            files.map(|file| (file.name, (file.last_modified, file.size))).collect();
        let before = if let Position::Listing(before, _) = position { &**before } else { &now };
        let differs = |path: &&String| before.get(*path) != now.get(*path);
        let paths = before.keys().chain(now.keys()).filter(differs).cloned().collect();
        let due = Instant::now() + LIST_EVERY.max(start.elapsed() * REST_FACTOR);
        *position = Position::Listing(now.into(), due);
        Ok(Changes::Paths(paths))
    }
}
