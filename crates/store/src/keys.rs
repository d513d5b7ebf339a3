//! Idempotency keys. They live in commit trailers, so they reach every machine that the write does.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Repository};
use cairn_note::{ETag, NotePath};
use cairn_rules::secret;
use parking_lot::Mutex;
use serde::Serialize;

use crate::clock::Clock;
use crate::message;
use crate::snapshot::Snapshot;

/// Followed by digests of the key and of the request, and the note's path.
const TRAILER: &str = "Cairn-Request: ";

/// Bounds the history that is read. No client retries for this long.
pub const KEPT_SECONDS: i64 = 30 * 24 * 3600;

const PRUNE_EVERY: Duration = Duration::from_secs(3600);

const KEY_BYTES: usize = 200;

/// Names one request. The default names none.
#[derive(Clone, Default)]
pub struct Key {
    /// `None` if nobody will ask for this write again.
    pub text: Option<String>,
    /// The caller chose it, so history may already have it.
    is_given: bool,
    request: String,
}

fn digest(bytes: &[u8]) -> String {
    ETag::of(bytes).hex()[..24].to_owned()
}

/// A random key, for a write whose client sent none.
pub fn fresh_key() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Key {
    /// The caller's own key, if they gave one.
    pub fn new(given: Option<String>, request: &impl Serialize) -> Result<Self> {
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
        let json = given.as_ref().map(|_| serde_json::to_vec(request)).transpose();
        let request = json.map_err(Error::internal)?.map(|json| digest(&json)).unwrap_or_default();
        Ok(Self { is_given: given.is_some(), text: given, request })
    }

    /// As [`Self::new`], but without a `given` key one is made up, to be handed out for a retry.
    pub fn for_retries(given: Option<String>, request: &impl Serialize) -> Result<Self> {
        let is_given = given.is_some();
        Ok(Self { is_given, ..Self::new(Some(given.unwrap_or_else(fresh_key)), request)? })
    }

    /// Its text, if the caller chose it.
    pub fn given(&self) -> Option<&str> {
        self.text.as_deref().filter(|_| self.is_given)
    }

    /// Whether the commit with this message carried the request out.
    pub fn is_in(text: &str, message: &str) -> bool {
        let key = digest(text.as_bytes());
        trailers(message).any(|line| line[TRAILER.len()..].starts_with(&key))
    }

    /// The last paragraph of the write's commit message.
    pub fn trailers(&self, note: &NotePath) -> String {
        let Some(text) = &self.text else { return String::new() };
        let (key, request) = (digest(text.as_bytes()), &self.request);
        format!("\nIdempotency-Key: {text}\n{TRAILER}{key} {request} {note}\n")
    }
}

/// The lines of a commit message that record requests. The subject is the user's text, never one.
pub fn trailers(message: &str) -> impl Iterator<Item = &str> {
    message.lines().skip(1).filter(|line| line.starts_with(TRAILER))
}

/// The keys in recent history, read when the first one is asked about.
pub struct Keys {
    clock: Clock,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// When each commit was read. It is forgotten once no client would retry it any more.
    read: HashMap<Id, Instant>,
    uses: HashMap<String, Vec<Use>>,
    pruned: Option<Instant>,
}

struct Use {
    commit: Id,
    request: String,
    note: NotePath,
}

impl Keys {
    /// Reads nothing until it is asked.
    pub fn new(clock: Clock) -> Self {
        Self { clock, known: Mutex::default() }
    }

    /// Reads the commits up to `tip` that have not been read yet.
    pub fn catch_up(&self, repo: &Repository, tip: Id) -> Result<()> {
        let (Known { read, uses, pruned }, now) = (&mut *self.known.lock(), self.clock.now());
        let oldest = chrono::Utc::now().timestamp() - KEPT_SECONDS;
        let mut next = vec![tip];
        // One commit from a machine with a wrong clock must not hide everything before it.
        let mut old_allowance = 1000;
        while let Some(id) = next.pop() {
            if read.contains_key(&id) {
                continue;
            }
            let Some(commit) = repo.objects.commit_if_present(id)? else { continue };
            read.insert(id, now);
            for line in trailers(&commit.message) {
                if let [key, request, note] =
                    line[TRAILER.len()..].splitn(3, ' ').collect::<Vec<_>>()[..]
                    && let Ok(note) = NotePath::new(&message::as_typed(note))
                {
                    let found = Use { commit: id, request: request.into(), note };
                    uses.entry(key.into()).or_default().push(found);
                }
            }
            old_allowance -= i32::from(commit.committer.time < oldest);
            if commit.committer.time >= oldest || old_allowance > 0 {
                next.extend(commit.parents);
            }
        }
        if pruned.is_none_or(|at| now - at > PRUNE_EVERY) {
            *pruned = Some(now);
            read.retain(|id, at| *id == tip || (now - *at).as_secs() < KEPT_SECONDS as u64);
            uses.values_mut().for_each(|uses| uses.retain(|used| read.contains_key(&used.commit)));
            uses.retain(|_, uses| !uses.is_empty());
        }
        Ok(())
    }

    /// The commit in the history of `now` that carried out this request, and its note. Only the
    /// uses for which `counts` holds do, so that a key tells nothing of others' writes.
    pub fn find(
        &self,
        now: &Snapshot,
        key: &Key,
        counts: impl Fn(Id, &NotePath) -> Result<bool>,
    ) -> Result<Option<(Id, NotePath)>> {
        let Some(text) = key.given() else { return Ok(None) };
        self.catch_up(&now.repo, now.commit)?;
        for found in self.known.lock().uses.get(&digest(text.as_bytes())).into_iter().flatten() {
            // Trials that were dropped have been read too.
            if !now.repo.history.contains(now.commit, found.commit)?
                || !counts(found.commit, &found.note)?
            {
                continue;
            }
            if found.request != key.request {
                let message = format!("the idempotency key {text:?} was used for another request");
                let next = "use a new key for each write";
                return Err(Error::new(ErrorCode::KeyReused, message, next));
            }
            return Ok(Some((found.commit, found.note.clone())));
        }
        Ok(None)
    }
}
