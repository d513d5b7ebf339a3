//! New atomic notes. They need no queue: nobody else can be writing the same file.

use bstr::BString;
use cairn_api::{ErrorCode, NewNote, Receipt, Retraction, State, WriteOptions};
use cairn_catalog::Entry;
use cairn_note::{Draft, Kind, Note, NotePath, limits, scope_of, split_tags};
use chrono::{TimeDelta, Utc};

use super::{Session, parse_folder};
use crate::Scope;
use crate::capture::Saves;
use crate::error::{Error, Result};
use crate::idempotency::Key;
use crate::plan::{Destination, Plan};
use crate::view::{View, as_argument};

impl Session<'_> {
    pub(crate) fn create_note(&self, mut note: NewNote) -> Result<Receipt> {
        let options = std::mem::take(&mut note.options);
        let wants_similar = note.similar.take() == Some(true);
        let key = self.key(&options, options.publish, &note)?;
        let write = || {
            self.timed("note", || {
                self.add(&options, &key, &note.supersedes, |view| plan_note(view, &note))
            })
        };
        if wants_similar { self.with_similar(&note, write) } else { write() }
    }

    pub(crate) fn retract_note(
        &self,
        reference: String,
        retraction: Retraction,
    ) -> Result<Receipt> {
        let Retraction { reason, options, .. } = retraction;
        if reason.trim().is_empty() {
            return Err(Error::invalid(
                "a retraction needs a reason",
                "say why the fact does not hold",
            ));
        }
        let key = self.key(&options, options.publish, &(&reference, &reason))?;
        let plan = |view: &View| {
            let old = replaced(view, &reference)?;
            let title = format!("Retracted: {}", view.summary(old).title);
            let mut draft = draft(
                view,
                Some(old),
                &title.chars().take(limits::TITLE_CHARS).collect::<String>(),
            );
            (draft.body, draft.retracts) = (reason.clone(), vec![old.path.id()]);
            // A tombstone is no work to do, whatever its kind.
            draft.status =
                (!draft.kind.is_fact() && draft.kind != Kind::Person).then(|| "done".into());
            plan_draft(view, draft, home(view, Some(old)))
        };
        self.timed("note", || self.add(&options, &key, std::slice::from_ref(&reference), plan))
    }

    fn add(
        &self,
        options: &WriteOptions,
        key: &Key,
        replaces: &[String],
        plan: impl Fn(&View) -> Result<Plan>,
    ) -> Result<Receipt> {
        self.require_to_write(Scope::Write)?;
        let engine = self.engine;
        let directly = || {
            if !replaces.is_empty() {
                self.commit_saves_of(replaces, &plan)?;
            }
            engine.make_room();
            let written = engine.desk.write(|ledger| {
                engine.write_once(ledger, (self.caller, Destination::Branch), key, &plan)
            })?;
            if !options.publish && !written.receipt.duplicate {
                return Ok(written.receipt);
            }
            let publishing = options.publish.then(|| engine.enqueue(None, true)?.published);
            self.conclude(written, key, publishing)
        };
        self.deliver(Scope::Write, options, directly, || self.propose(options, key, &plan))
    }

    /// What is superseded should be in history as the caller read it, unless a person is still at it.
    fn commit_saves_of(
        &self,
        references: &[String],
        plan: impl Fn(&View) -> Result<Plan>,
    ) -> Result<()> {
        let saved = self.read(|view| {
            let found = references.iter().filter_map(|reference| view.find_file(reference).ok());
            let saved = found.filter(|entry| view.snapshot.uncommitted.contains_key(&entry.path));
            let saved: Vec<BString> = saved.map(|entry| entry.path.as_str().into()).collect();
            if !saved.is_empty() {
                plan(view)?.check(view, Destination::Branch)?;
            }
            Ok(saved)
        })?;
        if !saved.is_empty() {
            self.engine.wait_for_git();
            let quiet = self.engine.settings().quiet();
            self.engine.desk.alone(|writer| {
                writer.capture(Saves::At(&saved, quiet))?;
                saved.iter().try_for_each(|path| writer.require_committed(path))
            })?;
        }
        Ok(())
    }
}

fn replaced<'a>(view: &View<'a>, reference: &str) -> Result<&'a Entry> {
    let old = view.find_note(reference)?;
    view.require(Scope::Write, &old.path)?;
    if old.meta().is_none() || view.state(&old.path) == State::Sibling {
        let message = format!("{} is Cairn's own file, not a note to replace", old.path);
        return Err(Error::invalid(message, "name the note itself, or see `cairn conflicts`"));
    }
    Ok(old)
}

fn plan_note(view: &View, note: &NewNote) -> Result<Plan> {
    let old: Vec<_> = note.supersedes.iter().map(|it| replaced(view, it)).collect::<Result<_>>()?;
    let first = old.first().copied();
    let mut draft = draft(view, first, &note.title);
    if let Some(kind) = &note.kind {
        let next = "use memory, decision, work-state, person or task";
        draft.kind = kind.parse().map_err(|error| Error::invalid(error, next))?;
        if draft.kind == Kind::Page {
            return Err(Error::invalid("a page is an ordinary file, not a kind of new note", next));
        }
    }
    draft.tags = match first.and_then(Entry::meta) {
        Some(old) if note.tags.is_empty() => old.tags.clone(),
        _ => note.tags.iter().flat_map(|text| split_tags(text)).collect(),
    };
    (draft.body, draft.sources) = (note.body.clone(), note.sources.clone());
    draft.supersedes = old.iter().map(|entry| entry.path.id()).collect();
    draft.supersedes.sort();
    draft.supersedes.dedup();

    let folder = note.folder.as_deref().map(parse_folder).transpose()?;
    let mut plan = plan_draft(view, draft, folder.as_deref().unwrap_or(home(view, first)))?;
    for old in old.iter().filter(|old| view.state(&old.path) == State::Superseded) {
        if !plan.paths().is_empty() {
            plan.warnings
                .push(format!("{} was already superseded; see `cairn conflicts`", old.path));
        }
    }
    Ok(plan)
}

/// A note by the caller, of the same kind as the one that it follows.
pub(super) fn draft(view: &View, follows: Option<&Entry>, title: &str) -> Draft {
    let kind =
        follows.and_then(Entry::meta).map(|meta| meta.kind).filter(|kind| *kind != Kind::Page);
    Draft::new(kind.unwrap_or(Kind::Memory), title, &view.caller.name, Utc::now())
}

/// The `in` of a note that was given none.
pub(super) fn home<'a>(view: &View<'a>, follows: Option<&'a Entry>) -> &'a str {
    let home = view.caller.grant.home();
    match follows.and_then(|old| Some(scope_of(&old.path, old.meta()?.kind))) {
        Some(scope) if scope.len() >= home.len() => scope,
        _ => home,
    }
}

/// Names and places a note, unless the notebook has an equal one.
pub(super) fn plan_draft(view: &View, mut draft: Draft, folder: &str) -> Result<Plan> {
    let verb = match (&draft.retracts[..], &draft.supersedes[..]) {
        ([], []) => format!("Add {}: ", draft.kind.as_str()),
        ([], _) => format!("Supersede with {}: ", draft.kind.as_str()),
        _ => String::new(),
    };
    let subject = format!("{verb}{}", draft.title);
    loop {
        let composed = draft.compose()?;
        let path = composed.place(folder, |folder| view.catalog.entries_in(folder))?;
        view.require(Scope::Write, &path)?;
        let meta = Note::parse(&path, &composed.bytes).meta;
        let mut equals = view.catalog.equal_to(scope_of(&path, meta.kind), meta.fingerprint);
        equals.retain(|entry| view.sees(&entry.path));
        if let Some(equal) = equal_that_stands(view, &equals)? {
            return Ok(Plan::new(subject, equal));
        }
        // Only a note made this very millisecond, and edited since, can have the name.
        if view.catalog.get(path.as_str()).is_none() {
            return Ok(Plan::new(subject, &path).put(&path, Some(composed.bytes)));
        }
        draft.created += TimeDelta::milliseconds(1);
    }
}

/// The note that a write repeats, so that a retry is harmless and a late one revives nothing.
fn equal_that_stands<'a>(
    view: &View,
    equals: &[&'a std::sync::Arc<Entry>],
) -> Result<Option<&'a NotePath>> {
    let mut outdated = None;
    for entry in equals {
        let Some(meta) = entry.meta() else { continue };
        match view.state(&entry.path) {
            State::Retracted if !meta.retracts.is_empty() => return Ok(Some(&entry.path)),
            _ if meta.status.as_deref() == Some("done") => {}
            State::Current => return Ok(Some(&entry.path)),
            State::Superseded | State::Retracted => outdated = Some(&entry.path),
            _ => {}
        }
    }
    let Some(outdated) = outdated else { return Ok(None) };
    let how = if view.state(outdated) == State::Retracted { "retracted" } else { "superseded" };
    let latest = view.catalog.successors(outdated).into_iter().find(|path| view.sees(path));
    let latest = as_argument(latest.as_ref().unwrap_or(outdated));
    Err(Error::new(
        ErrorCode::Superseded,
        format!("this is the same as {outdated}, which has been {how}"),
        format!("if it holds again: cairn supersede {latest} \"Title\" --body \"…\""),
    ))
}
