//! Taking writes back, in one new commit.
//!
//! `selection` finds the writes, once and outside every lock. `reversal` then works out what to do on
//! each head that the write is tried on.

mod reversal;
mod selection;

use std::sync::Arc;

use cairn_api::{Undo, Undone};
use cairn_error::Result;
use cairn_note::NotePath;
use cairn_rules::Scope;
use cairn_store::keys::Key;
use parking_lot::Mutex;

use self::reversal::reverse;
use self::selection::select;
use crate::operations::history::log_entry;
use crate::redact;
use crate::view::View;
use crate::view::history::History;
use crate::write::route::Writes;

/// The undo is among the newest commits, since it has only just been made.
const COMMITS_SEARCHED: usize = 1000;

pub(crate) fn undo(writes: Writes, request: Undo) -> Result<Undone, cairn_api::Error> {
    let Writes { notebook, caller } = writes;
    let Undo { reference, author, since, commits, dry_run, options, .. } = &request;
    let choice = (reference, author, since, commits, "undo");
    let key = Key::for_retries(options.idempotency_key.clone(), &choice)?;
    let unfetched = notebook.syncer.fetch_if_possible().err().map(|error| {
        format!(
            "writes that have not been fetched are left as they are: {}",
            redact::remote(caller, error)
        )
    });
    let shown = notebook.look()?;
    let head = notebook.store().trial()?.now;
    let proposer = caller.as_proposer();
    let view = View::new(&head, &proposer);
    let selected = Arc::new(select(&view, &request)?);
    let listed = Vec::from_iter(
        selected.iter().map(|write| log_entry(&write.stop, write.revision.clone(), write.paths())),
    );
    let finish = |mut undone: Undone| {
        let (folder, changed) =
            (View::new(&shown.snapshot, caller), undone.removed.iter().chain(&undone.restored));
        let saved =
            changed.filter(|path| NotePath::new(path).is_ok_and(|path| folder.is_saved(&path)));
        let saved = saved.map(|path| {
            format!("{path} has a change in the folder that is not committed yet, and that stays")
        });
        undone.warnings.extend(Vec::from_iter(saved));
        undone.warnings.extend(unfetched.clone());
        undone.writes(listed.clone()).dry_run(*dry_run)
    };

    let (plan, expected) = reverse(&view, &head, &selected)?;
    if *dry_run || (plan.files.is_empty() && key.given().is_none()) {
        return Ok(finish(expected));
    }
    let scope = if expected.removed.is_empty() { Scope::Write } else { Scope::Delete };
    let (last, text) =
        (Arc::new(Mutex::new(Undone::default())), key.text.clone().unwrap_or_default());
    let reported = last.clone();
    let write = writes.new_write(key, move |view, head| {
        let (plan, undone) = reverse(view, head, &selected)?;
        *reported.lock() = undone;
        Ok(plan)
    })?;
    let receipt = writes.edit(scope, &write, options)?;
    let mut undone = finish(std::mem::take(&mut *last.lock()));
    undone.warnings.extend(receipt.warnings);
    let commit = commit_with(&View::new(&notebook.store().snapshot(), caller), &text)?;
    Ok(undone.commit(commit).published(receipt.published).proposal(receipt.proposal))
}

fn commit_with(view: &View, key: &str) -> Result<Option<String>> {
    let history = History::of(view);
    let mut recent =
        history.walk(history.head(), None)?.take(COMMITS_SEARCHED).map_while(Result::ok);
    Ok(recent.find(|stop| Key::is_in(key, &stop.commit.message)).map(|stop| stop.id.to_string()))
}
