//! Many new notes in one call.

use std::collections::HashMap;

use cairn_api::{NewNote, NewNotes, Receipts, WriteOptions};
use cairn_error::{Error, Result};
use cairn_git::Id;
use cairn_note::{Note, NotePath, scope_of};
use cairn_rules::note_path;
use cairn_store::Snapshot;

use crate::operations::create::{grounds, key_of, plan_note};
use crate::view::View;
use crate::view::evidence::Code;
use crate::write::commit::{Written, bytes_in, new_broken_links, receipt};
use crate::write::plan::Plan;
use crate::write::route::Writes;
use crate::write::staging::Staging;

/// The most notes in one batch, whose commit other writes wait for.
const BATCH_NOTES: usize = 1000;

/// Adds all the notes in one commit, or none. Each may supersede or link to one before it.
pub(crate) fn add_all(
    writes: Writes,
    code: Option<&Code>,
    batch: NewNotes,
) -> Result<Receipts, cairn_api::Error> {
    let NewNotes { notes, options, .. } = batch;
    if !(1..=BATCH_NOTES).contains(&notes.len()) {
        let message = format!("a batch has 1 to {BATCH_NOTES} notes, and this has {}", notes.len());
        return Err(
            Error::invalid(message, "give the notes in `notes`, and split a longer list").into()
        );
    }
    let (mut staging, mut planned) = (Staging::new(writes)?, Vec::new());
    let before = staging.snapshot.clone();
    for (number, note) in (1..).zip(&notes) {
        let plan =
            plan_one_of_many(&staging, &before, writes, code, note).map_err(|mut error| {
                error.message = format!("note {number} of the batch: {}", error.message);
                error
            })?;
        for (path, bytes) in &plan.files {
            staging.put(path, bytes.clone().unwrap_or_default());
        }
        planned.push(plan);
    }
    let subject = format!("Add {} notes, starting with: {}", notes.len(), notes[0].title);
    let Written { receipt: whole, commit } =
        staging.write(&subject, &planned[0].note, key_of(&options, &notes)?, &options)?;
    if let Some(commit) = commit.filter(|_| whole.duplicate) {
        recall(commit, &mut planned, &mut staging)?;
    }
    let (before, after) = (View::new(&before, writes.caller), staging.view());
    let answer = |Plan { note, files, warnings, .. }: Plan| {
        let warnings = [warnings, new_broken_links(&before, &after, &note)].concat();
        let own = receipt(&after, &note, &after.bytes_at(&note)?.unwrap_or_default());
        let own = own.duplicate(files.is_empty() || whole.duplicate).warnings(warnings);
        Ok(own.published(whole.published).proposal(whole.proposal.clone()).link(whole.link.clone()))
    };
    Ok(Receipts::default().receipts(planned.into_iter().map(answer).collect::<Result<Vec<_>>>()?))
}

/// It is put to the gate by itself too, so that a refusal can say which note is at fault.
fn plan_one_of_many(
    staging: &Staging,
    before: &Snapshot,
    writes: Writes,
    code: Option<&Code>,
    note: &NewNote,
) -> Result<Plan> {
    if note.options != WriteOptions::default() || note.similar == Some(true) {
        let message = "it has `similar`, or an option such as `publish`, of its own";
        return Err(Error::invalid(
            message,
            "give options beside `notes`; a batch names no similar notes",
        ));
    }
    let plan = plan_note(&staging.view(), &staging.snapshot, note, &grounds(writes, code, note)?)?;
    plan.check_files(&staging.view(), before).map(|()| plan)
}

/// Puts the notes that `commit` added in the place of those that were planned again. A note's name
/// depends on when it was written.
fn recall(commit: Id, planned: &mut [Plan], staging: &mut Staging) -> Result<()> {
    let said = |path: &NotePath, bytes: &[u8]| {
        let Note { meta, body, sources, .. } = Note::parse(path, bytes);
        (
            scope_of(path, meta.kind).to_owned(),
            meta.kind.as_str(),
            meta.title,
            meta.tags,
            sources,
            body,
        )
    };
    let repo = staging.snapshot.repo.clone();
    let commit = repo.objects.commit(commit)?;
    let mut added = HashMap::new();
    for change in repo.objects.diff_in_history(repo.objects.tree_before(&commit)?, commit.tree)? {
        let Some(path) = note_path(change.path.as_ref()) else { continue };
        let bytes = bytes_in(&repo, commit.tree, &path)?;
        added.insert(said(&path, &bytes), (path, bytes));
    }
    for plan in planned {
        let again = plan.files.get(&plan.note).cloned().flatten();
        if let Some((path, bytes)) = again.and_then(|bytes| added.get(&said(&plan.note, &bytes))) {
            staging.put(path, bytes.as_slice().into());
            plan.note = path.clone();
        }
    }
    Ok(())
}
