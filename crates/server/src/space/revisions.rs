//! History: the log, a file's revisions, old contents and diffs.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::IntoResponse;
use cairn_api::{ErrorCode, FileChange, FileStatus, Moment, Operations, Revision, RevisionQuery};
use serde::Deserialize;
use serde_json::{Value, json};

use super::about::revision_mode;
use super::download::present;
use super::request::{Answer, FilePath, Refusal, Visitor};
use crate::daemon::Daemon;
use crate::incoming;

/// The lengths of a commit's id in hex, with SHA-1 and with SHA-256.
const ID_DIGITS: [usize; 2] = [40, 64];

#[derive(Deserialize)]
struct Query {
    rev: Option<String>,
    to: Option<String>,
    parent: Option<String>,
    format: Option<String>,
    limit: Option<i64>,
    before: Option<String>,
    q: Option<String>,
}

impl Query {
    fn page(self, path: Option<String>) -> RevisionQuery {
        let limit = self.limit.map(|limit| usize::try_from(limit).unwrap_or_default());
        RevisionQuery::default().path(path).limit(limit).before(self.before).q(self.q)
    }
}

fn moment(text: &str) -> Answer<Moment> {
    let is_id =
        ID_DIGITS.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match text {
        "HEAD" => Ok(Moment::Head),
        "WORKING" => Ok(Moment::Working),
        _ if is_id => Ok(Moment::After(text.into())),
        _ => Err(invalid("a revision is a commit's whole id; `to` may be HEAD or WORKING too")),
    }
}

fn invalid(message: &str) -> Refusal {
    Refusal::new(ErrorCode::InvalidRequest, message)
}

pub(super) async fn of_notebook(
    Visitor(access): Visitor,
    State(daemon): State<Daemon>,
    uri: Uri,
) -> Answer<Json<Value>> {
    let query: Query = incoming::query(&uri).map_err(Refusal)?;
    if let Some(to) = &query.to {
        let rev = query.rev.unwrap_or_default();
        let (from @ Moment::After(_), until) = (moment(&rev)?, moment(to)?) else {
            return Err(invalid("`rev` is a commit's whole id"));
        };
        let found = access.run(|notebook| notebook.compare(from, until)).await?;
        let files: Vec<_> = found.files.iter().map(counted).collect();
        return Ok(Json(json!({"from": rev, "to": to, "files": files, "authors": found.authors})));
    }
    let page = access.run(|notebook| notebook.revisions(query.page(None))).await?;
    let commits = page.revisions.iter().map(|revision| {
        let mut commit = entry(revision);
        commit["files"] = named(&revision.files);
        commit
    });
    Ok(Json(json!({
        "mode": revision_mode(&daemon), "commits": commits.collect::<Value>(),
        "more": page.more, "uncommitted": named(&page.uncommitted),
    })))
}

pub(super) async fn commit(Visitor(access): Visitor) -> Answer<Json<Value>> {
    Ok(Json(json!({"committed": access.run(|notebook| notebook.commit_saves()).await?})))
}

pub(super) async fn of_file(
    Visitor(access): Visitor,
    State(daemon): State<Daemon>,
    path: Result<FilePath, Refusal>,
    uri: Uri,
    request: HeaderMap,
) -> Answer {
    let FilePath(path) = path.map_err(|refusal| invalid(&refusal.0.message))?;
    let query: Query = incoming::query(&uri).map_err(Refusal)?;
    let is_diff = query.format.as_deref() == Some("diff");
    let (from, to) = match (query.rev.clone(), &query.to) {
        (Some(rev), Some(to)) => (Moment::After(rev), moment(to)?),
        (Some(rev), None) if is_diff => (Moment::Before(rev.clone()), Moment::After(rev)),
        (None, _) if is_diff => (Moment::Head, Moment::Working),
        (Some(rev), None) => {
            let wants_parent = matches!(query.parent.as_deref(), Some("1" | "true"));
            let at = if wants_parent { Moment::Before(rev) } else { Moment::After(rev) };
            let file = access.run(|notebook| notebook.read_revision(path, at)).await?;
            let mut headers = HeaderMap::new();
            present(&mut headers, &file.meta.content_type, &request);
            return Ok((headers, file.bytes).into_response());
        }
        (None, _) => {
            let page = access.run(|notebook| notebook.revisions(query.page(Some(path)))).await?;
            let history = json!({
                "mode": revision_mode(&daemon), "uncommitted": !page.uncommitted.is_empty(),
                "revisions": page.revisions.iter().map(entry).collect::<Value>(), "more": page.more,
            });
            return Ok(Json(history).into_response());
        }
    };
    match access.run(|notebook| notebook.diff_file(path, from, to)).await? {
        diff if diff.is_empty() => Err(Refusal::new(ErrorCode::NotFound, "nothing changed")),
        diff => Ok(([("x-content-type-options", "nosniff")], diff).into_response()),
    }
}

fn entry(revision: &Revision) -> Value {
    let total = |count: fn(&FileChange) -> usize| revision.files.iter().map(count).sum::<usize>();
    json!({
        "rev": revision.rev, "timestamp": revision.timestamp, "author": revision.author,
        "message": revision.message,
        "added": total(|file| file.added), "removed": total(|file| file.removed),
    })
}

fn named(files: &[FileChange]) -> Value {
    files.iter().map(|file| json!({"path": file.path, "status": file.status})).collect()
}

/// Here the status is git's own code.
fn counted(file: &FileChange) -> Value {
    let status = match file.status {
        FileStatus::Added => "A",
        FileStatus::Modified => "M",
        FileStatus::Deleted => "D",
        FileStatus::Renamed => "R100",
    };
    json!({"path": file.path, "status": status, "added": file.added, "removed": file.removed})
}
