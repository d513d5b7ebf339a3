//! Idempotency keys. They live in commit trailers, so they reach every machine that the write does.

use std::collections::{HashMap, HashSet};

use cairn_api::ErrorCode;
use cairn_git::{Id, Repository};
use cairn_note::{ETag, NotePath};
use cairn_rules::secret;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::view::View;
use crate::{Scope, message};

/// Followed by digests of the key and of the request, and the note's path.
const TRAILER: &str = "Cairn-Request: ";

/// Bounds the history that is read. No client retries for this long.
pub(crate) const KEPT_SECONDS: i64 = 30 * 24 * 3600;

const KEY_BYTES: usize = 200;

/// Names one request.
#[derive(Clone)]
pub(crate) struct Key {
    /// `None` if nobody will ask for this write again.
    pub(crate) text: Option<String>,
    /// The caller chose it, so history may already have it.
    is_given: bool,
    request: String,
}

fn digest(bytes: &[u8]) -> String {
    ETag::of(bytes).hex()[..24].to_owned()
}

pub(crate) fn fresh_key() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Key {
    /// Without a `given` key one is made up if it is `needed`, to be handed out for a retry.
    pub(crate) fn new(
        given: Option<String>,
        needed: bool,
        request: &impl Serialize,
    ) -> Result<Self> {
        let is_bad = |key: &String| {
            key.trim().is_empty() || key.len() > KEY_BYTES || key.contains(char::is_control)
        };
        if given.as_ref().is_some_and(is_bad) {
            let message = format!("an idempotency key is one line of 1 to {KEY_BYTES} bytes");
            return Err(Error::invalid(message, "use a UUID"));
        }
        // It is written into the commit's message.
        if let Some(found) = given.as_ref().and_then(|key| secret::in_text(key).pop()) {
            let message = format!("the idempotency key holds {found}");
            return Err(Error::new(ErrorCode::Secret, message, "use a UUID"));
        }
        let is_given = given.is_some();
        let text = given.or_else(|| needed.then(fresh_key));
        let request = text.as_ref().map(|_| serde_json::to_vec(request)).transpose();
        let request =
            request.map_err(Error::internal)?.map(|json| digest(&json)).unwrap_or_default();
        Ok(Self { text, is_given, request })
    }

    pub(crate) fn is_given(&self) -> bool {
        self.is_given
    }

    /// Whether the commit with this message carried the request out.
    pub(crate) fn is_in(text: &str, message: &str) -> bool {
        let key = digest(text.as_bytes());
        trailers(message).any(|line| line[TRAILER.len()..].starts_with(&key))
    }

    /// The last paragraph of the write's commit message.
    pub(crate) fn trailers(&self, note: &NotePath) -> String {
        let Some(text) = &self.text else { return String::new() };
        let (key, request) = (digest(text.as_bytes()), &self.request);
        format!("\nIdempotency-Key: {text}\n{TRAILER}{key} {request} {note}\n")
    }
}

/// The lines of a commit message that record requests. The subject is the user's text, never one.
pub(crate) fn trailers(message: &str) -> impl Iterator<Item = &str> {
    message.lines().skip(1).filter(|line| line.starts_with(TRAILER))
}

/// The keys in recent history, read when the first one is asked about.
#[derive(Default)]
pub(crate) struct Keys {
    read: HashSet<Id>,
    uses: HashMap<String, Vec<Use>>,
}

struct Use {
    commit: Id,
    request: String,
    note: NotePath,
}

impl Keys {
    /// Reads the commits up to `tip` that have not been read yet.
    pub(crate) fn catch_up(&mut self, repo: &Repository, tip: Id) -> Result<()> {
        let oldest = chrono::Utc::now().timestamp() - KEPT_SECONDS;
        let mut next = vec![tip];
        // One commit from a machine with a wrong clock must not hide everything before it.
        let mut old_allowance = 1000;
        while let Some(id) = next.pop() {
            if self.read.contains(&id) {
                continue;
            }
            let Some(commit) = repo.commit_if_present(id)? else { continue };
            self.read.insert(id);
            for line in trailers(&commit.message) {
                if let [key, request, note] =
                    line[TRAILER.len()..].splitn(3, ' ').collect::<Vec<_>>()[..]
                    && let Ok(note) = NotePath::new(&message::as_typed(note))
                {
                    let found = Use { commit: id, request: request.into(), note };
                    self.uses.entry(key.into()).or_default().push(found);
                }
            }
            old_allowance -= i32::from(commit.committer.time < oldest);
            if commit.committer.time >= oldest || old_allowance > 0 {
                next.extend(commit.parents);
            }
        }
        Ok(())
    }

    /// The commit in the snapshot's history that carried out this request, and its note. Other
    /// people's writes to what the caller cannot see do not count.
    pub(crate) fn find(&mut self, view: &View, key: &Key) -> Result<Option<(Id, NotePath)>> {
        let (now, caller) = (view.snapshot, view.caller);
        let Some(text) = key.text.as_ref().filter(|_| key.is_given) else { return Ok(None) };
        self.catch_up(&now.repo, now.commit)?;
        for found in self.uses.get(&digest(text.as_bytes())).into_iter().flatten() {
            // Trials that were dropped have been read too.
            if !now.repo.contains(now.commit, found.commit)? {
                continue;
            }
            let may_be_own = caller.grant.allows(Scope::Write, &found.note);
            let is_known = view.sees(&found.note)
                || (may_be_own && now.repo.commit(found.commit)?.author.name == caller.name);
            if !is_known {
                continue;
            }
            if found.request != key.request {
                let message = format!("the idempotency key {text:?} was used for another request");
                return Err(Error::new(
                    ErrorCode::KeyReused,
                    message,
                    "use a new key for each write",
                ));
            }
            return Ok(Some((found.commit, found.note.clone())));
        }
        Ok(None)
    }
}
