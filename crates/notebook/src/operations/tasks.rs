//! Taking a task, giving it back, and finishing it.

use std::sync::Arc;

use cairn_api::{Claim, Receipt, State, WriteOptions};
use cairn_catalog::Entry;
use cairn_error::{Error, ErrorCode, Result, Step};
use cairn_note::{edit, one_line};
use cairn_rules::Scope;
use cairn_store::Snapshot;
use cairn_store::keys::Key;
use serde_json::Value;

use crate::author::Author;
use crate::redact;
use crate::view::View;
use crate::write::commit::Write;
use crate::write::plan::Plan;
use crate::write::route::Writes;

/// How many earlier versions of a task are looked through for a claim.
const VERSIONS: usize = 10;

/// The remote's branch decides: a claim is planned on its tip, and stands only if the push is taken.
pub(crate) fn claim(
    writes: Writes,
    reference: String,
    claim: Claim,
) -> Result<Receipt, cairn_api::Error> {
    let Claim { release, options, .. } = claim;
    // Its key also keeps two claims under one name from being the very same commit.
    let key = Key::for_retries(options.idempotency_key.clone(), &(&reference, "claim", release))?;
    let named = reference.clone();
    if release {
        let write = writes.new_write(key, move |view, head| plan_release(view, head, &named))?;
        return writes.edit(Scope::Write, &Write { reference, ..write }, &options);
    }
    if options.propose || options.proposal.as_ref().is_some_and(|id| !id.trim().is_empty()) {
        return Err(Error::invalid(
            "a claim cannot wait for review",
            "claim the task without proposing",
        )
        .into());
    }
    let Writes { notebook, caller } = writes;
    let (_place, retry) = (notebook.syncer.remote.join_line()?, key.text.clone());
    notebook.look()?;
    let write = writes.new_write(key, move |view, head| plan_claim(view, head, &named))?;
    let outcome = writes.publish_or_drop(Write { reference, ..write }).map_err(|error| {
        let mut error = cairn_api::Error::from(redact::remote(caller, error));
        error.message =
            format!("the task is not yours, since the remote has not agreed: {}", error.message);
        if error.code == ErrorCode::Offline {
            error.next = "nothing was kept; claim it again once the remote can be reached".into();
        }
        error.idempotency_key = retry;
        error
    })?;
    let written = outcome.map_err(|mut error| {
        if error.code == ErrorCode::NeedsReview {
            error.next =
                "a claim cannot wait for review; take tasks out of `[review]` in the config".into();
        }
        error
    })?;
    Ok(written.receipt.published(notebook.store().repo.remote.url().is_some()))
}

pub(crate) fn finish(
    writes: Writes,
    reference: String,
    options: WriteOptions,
) -> Result<Receipt, cairn_api::Error> {
    let (key, named) = (
        Key::for_retries(options.idempotency_key.clone(), &(&reference, "done"))?,
        reference.clone(),
    );
    let write = writes.new_write(key, move |view, head| {
        let task = Task::find(view, head, &named)?;
        if task.named.is_finished() {
            return Ok(Plan::new("", &task.named.path));
        }
        let mut plan = task.set(view, "Finish", "status", &"done".into())?;
        let other =
            task.holder().filter(|holder| !Author::new(&view.caller.name).answers_for(holder));
        plan.warnings.extend(other.map(|holder| format!("{holder} had claimed it")));
        Ok(plan)
    })?;
    writes.edit(Scope::Write, &Write { reference, ..write }, &options)
}

/// A second claim under the holder's own name is refused too: two agents of one user often share one.
fn plan_claim(view: &View, head: &Snapshot, reference: &str) -> Result<Plan> {
    let task = Task::find(view, head, reference)?;
    if task.named.is_finished() {
        let status = task.named.meta().and_then(|meta| meta.status.as_deref()).unwrap_or_default();
        let next = "take another; to open it again, set its `status` to open";
        return Err(Error::invalid(format!("{} is {status}", task.named.path), next));
    }
    match task.holder() {
        Some(holder) if holder == view.caller.name => Err(taken(
            &task,
            &holder,
            "go on if that was you, and not another agent under the same name",
        )),
        Some(holder) => Err(taken(&task, &holder, "take another task, or ask them to release it")),
        None => task.set(view, "Claim", "claimed_by", &view.caller.name.as_str().into()),
    }
}

fn plan_release(view: &View, head: &Snapshot, reference: &str) -> Result<Plan> {
    let task = Task::find(view, head, reference)?;
    match task.holder() {
        Some(holder) if !Author::new(&view.caller.name).answers_for(&holder) => Err(taken(
            &task,
            &holder,
            "ask them to release it; if they are gone, `cairn undo` their claim",
        )),
        _ => task.set(view, "Release", "claimed_by", &Value::Null),
    }
}

fn taken(task: &Task, holder: &str, next: &str) -> Error {
    Error::new(ErrorCode::Claimed, format!("{holder} has claimed {}", task.named.path), next)
}

/// A task or a work-state, with its twins: two machines may each have filed it, and it is one task.
struct Task {
    named: Arc<Entry>,
    twins: Vec<Arc<Entry>>,
    /// What it supersedes may have been claimed on another machine meanwhile.
    claimed_earlier: Vec<Arc<Entry>>,
}

impl Task {
    fn find(view: &View, head: &Snapshot, reference: &str) -> Result<Self> {
        let named = view.find_note(reference)?;
        view.require(Scope::Write, &named.path)?;
        view.require_current(&named)?;
        let Some(meta) = named.meta().filter(|meta| meta.kind.is_work()) else {
            let next = "name a task or a work-state; `cairn list --kind task` shows the tasks";
            return Err(Error::invalid(format!("{} is not a task", named.path), next));
        };
        let mut twins = head.catalog.equal_to(named.scope(), meta.fingerprint);
        twins.retain(|twin| {
            twin.path != named.path
                && view.sees(&twin.path)
                && !twin.is_finished()
                && view.state(&twin.path) == State::Current
        });
        let earlier =
            view.chain(&named.path, VERSIONS).into_iter().take_while(|path| *path != named.path);
        let claimed_earlier = earlier
            .filter_map(|path| view.get(&path))
            .filter(|task| task.claimed_by().is_some())
            .collect();
        Ok(Self { named, twins, claimed_earlier })
    }

    fn holder(&self) -> Option<String> {
        let holder = [&self.named]
            .into_iter()
            .chain(&self.twins)
            .chain(&self.claimed_earlier)
            .find_map(|task| task.claimed_by())?;
        Some(format!("{:.200}", one_line(holder)))
    }

    fn set(&self, view: &View, verb: &str, key: &str, value: &Value) -> Result<Plan> {
        let meta = self.named.meta();
        if key == "status" && meta.is_some_and(|meta| meta.conflict.is_some()) {
            let message = "this task is a conflict, and is done once that is resolved";
            return Err(Error::with_step(ErrorCode::InvalidRequest, message, Step::SeeConflicts));
        }
        let mut plan =
            Plan::new(format!("{verb}: {}", meta.map_or("", |meta| &meta.title)), &self.named.path);
        let released = if value.is_null() { &self.claimed_earlier[..] } else { &[] };
        for task in [&self.named].into_iter().chain(&self.twins).chain(released) {
            plan =
                plan.put(&task.path, Some(view.edited(task, |text| edit::set(text, key, value))?));
        }
        Ok(plan)
    }
}
