//! What it takes to undo some writes in the notebook as it is now, around what came after them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bstr::{BStr, ByteSlice};
use cairn_api::{LeftOut, State, Undone};
use cairn_catalog::{Entry, Version};
use cairn_error::Result;
use cairn_merge::merge_around_clashes;
use cairn_note::{Note, NotePath, edit};
use cairn_rules::note_path;
use cairn_store::{Snapshot, move_log};
use serde_json::Value;

use super::selection::{Selected, TAKES_BACK};
use crate::view::View;
use crate::view::history::FileEdit;
use crate::write::plan::Plan;

/// How many of the writes a commit's message lists.
const WRITES_LISTED: usize = 100;

/// The notebook with the newer of the writes taken back so far.
struct Reversal<'a> {
    view: &'a View<'a>,
    /// `None` is a deletion.
    files: BTreeMap<NotePath, Option<Vec<u8>>>,
    /// Where others have since moved files that the writes touched.
    moved: BTreeMap<NotePath, NotePath>,
    /// Where it moves files back: from and to.
    moves: Vec<(NotePath, NotePath)>,
    /// The files that the writes made, and the notes that each superseded or retracted then.
    made: BTreeMap<NotePath, Vec<String>>,
    kept: BTreeMap<NotePath, &'static str>,
}

/// `writes` come newest first, and are not empty.
pub(super) fn reverse(view: &View, head: &Snapshot, writes: &[Selected]) -> Result<(Plan, Undone)> {
    let edits = || writes.iter().flat_map(|write| &write.edits);
    let left =
        BTreeSet::from_iter(edits().filter(|edit| edit.new.is_some()).map(|edit| edit.to.as_str()));
    let left = Vec::from_iter(left.into_iter().map(BStr::new));
    let moved = move_log::destinations(&head.repo, head.commit, &left)?.into_iter();
    let moved = moved.filter_map(|(from, to)| note_path(from.as_ref()).zip(note_path(to.as_ref())));
    let (files, moves, made, kept) = Default::default();
    let moved = moved.filter(|(_, to)| view.sees(to)).collect();
    let mut reversal = Reversal { view, files, moved, moves, made, kept };
    edits().try_for_each(|edit| reversal.take_back(edit))?;
    reversal.keep_what_others_replaced(head)?;
    reversal.drop_claims_of_what_is_kept()?;
    reversal.finish(head, writes)
}

impl Reversal<'_> {
    fn read(&self, path: &NotePath) -> Result<Option<Vec<u8>>> {
        self.files.get(path).map_or_else(|| self.view.bytes_at(path), |bytes| Ok(bytes.clone()))
    }

    fn take_back(&mut self, FileEdit { from, to, old, new }: &FileEdit) -> Result<()> {
        let is_elsewhere = new.is_some() && self.read(to)?.is_none();
        let path = self.moved.get(to).filter(|_| is_elsewhere).unwrap_or(to).clone();
        let now = self.read(&path)?;
        if old.is_none() {
            let meta = Note::parse(to, new.as_deref().unwrap_or_default()).meta;
            self.made.insert(path.clone(), [meta.supersedes, meta.retracts].concat());
        }
        let reverted = match (old, new, &now) {
            _ if now == *new || now == *old => old.clone(),
            // Someone has deleted it since.
            (_, _, None) => return Ok(()),
            (Some(old), Some(new), Some(now)) => {
                let sides = merge_around_clashes(path.as_str().into(), new, now, old);
                if sides.as_ref().is_none_or(|[later, earlier]| later != earlier) {
                    self.kept.insert(path.clone(), "the same lines were changed again later");
                }
                // The blank line before an appended paragraph stays with whatever took its place.
                let merged = sides.map(|[later, _]| later);
                let merged =
                    merged.filter(|merged| !says_the_same(merged, now) || says_the_same(old, new));
                Some(merged.unwrap_or_else(|| now.clone()))
            }
            (None, ..) => return Ok(_ = self.kept.insert(path, "it was edited later")),
            (_, None, _) => {
                return Ok(_ = self.kept.insert(path, "another file has taken its place"));
            }
        };
        if from == to || path != *to {
            self.files.insert(path, reverted);
        } else if self.read(from)?.is_some() {
            self.kept.insert(path.clone(), "another file has taken its old place");
            self.files.insert(path, reverted);
        } else {
            self.files.extend([(path.clone(), None), (from.clone(), reverted)]);
            self.moves.push((path, from.clone()));
        }
        Ok(())
    }

    /// A note that another supersedes or retracts is hidden already, and is what that one refers to.
    fn keep_what_others_replaced(&mut self, head: &Snapshot) -> Result<()> {
        let mut after = head.catalog.clone();
        after.replace_all(self.entries().filter(|(_, entry)| entry.is_some()));
        let is_removed = |path: &NotePath| self.files.get(path) == Some(&None);
        let is_replaced = |path: &&NotePath| {
            after.around_in_chain(path)[1]
                .iter()
                .any(|later| !is_removed(later) && !self.made.contains_key(later))
        };
        let removed =
            self.made.keys().filter(|path| is_removed(path) && self.view.get(path).is_some());
        for path in Vec::from_iter(removed.filter(is_replaced).cloned()) {
            self.files.remove(&path);
            self.kept.insert(path, "a later note supersedes or retracts it");
        }
        Ok(())
    }

    /// A note that has to stay no longer hides what it was written to replace.
    fn drop_claims_of_what_is_kept(&mut self) -> Result<()> {
        for (path, undone) in self.made.iter().filter(|(path, _)| self.kept.contains_key(*path)) {
            let Some(Ok(text)) = self.read(path)?.map(String::from_utf8) else { continue };
            let meta = Note::parse(path, text.as_bytes()).meta;
            let (key, mut claims) = match meta.retracts.is_empty() {
                true => ("supersedes", meta.supersedes),
                false => ("retracts", meta.retracts),
            };
            claims.retain(|name| !undone.contains(name));
            let claims = if claims.is_empty() { Value::Null } else { claims.into() };
            if let Ok(text) = edit::set(&text, key, &claims) {
                self.files.insert(path.clone(), Some(text.into()));
            }
        }
        Ok(())
    }

    fn entries(&self) -> impl Iterator<Item = (NotePath, Option<Arc<Entry>>)> {
        let entry =
            |path: &NotePath, bytes| Entry::read(path.clone(), Version([0; 32]), bytes).into();
        self.files.iter().map(move |(path, bytes)| {
            (path.clone(), bytes.as_deref().map(|bytes| entry(path, bytes)))
        })
    }

    fn finish(mut self, head: &Snapshot, writes: &[Selected]) -> Result<(Plan, Undone)> {
        for path in Vec::from_iter(self.files.keys().cloned()) {
            if self.view.bytes_at(&path)? == self.files[&path] {
                self.files.remove(&path);
            }
        }
        let mut snapshot = head.clone();
        let restated = snapshot.catalog.replace_all(self.entries());
        let (before, after) = (self.view, View::new(&snapshot, self.view.caller));
        let is_revived = |path: &NotePath| {
            matches!(before.state(path), State::Superseded | State::Retracted)
                && after.state(path) == State::Current
        };
        let revived = BTreeSet::from_iter(restated).into_iter().filter(is_revived);
        let kept =
            self.kept.iter().map(|(path, why)| LeftOut::default().path(path.as_str()).reason(*why));
        let mut undone = Undone::default()
            .revived(Vec::from_iter(revived.filter_map(|path| after.summary_of(&path))))
            .kept(Vec::from_iter(kept));

        let mut plan = Plan::described(&message(writes), &writes[0].edits[0].to);
        for (from, to) in &self.moves {
            plan = plan.moving(from, to);
        }
        for (path, bytes) in &self.files {
            if bytes.is_some() { &mut undone.restored } else { &mut undone.removed }
                .push(path.to_string());
            let links = before
                .backlinks(path)
                .into_iter()
                .filter(|from| bytes.is_none() && !self.files.contains_key(from));
            let broken = links.filter(|from| after.links(from).len() < before.links(from).len());
            undone
                .warnings
                .extend(broken.map(|from| format!("{from} links to {path}, which goes")));
            plan = plan.put(path, bytes.clone());
        }
        Ok((plan, undone))
    }
}

/// Whether two texts differ in blank lines at most.
fn says_the_same(one: &[u8], other: &[u8]) -> bool {
    let [one, other] = [one, other].map(|text| text.lines().filter(|line| !line.trim().is_empty()));
    one.eq(other)
}

fn message(writes: &[Selected]) -> String {
    let authors = BTreeSet::from_iter(writes.iter().map(|write| write.revision.author.as_str()));
    let subject = match writes {
        [only] => format!("Undo: {}", only.revision.message),
        _ => format!("Undo {} writes by {}", writes.len(), Vec::from_iter(authors).join(", ")),
    };
    let listed =
        writes.iter().take(WRITES_LISTED).map(|write| format!("{TAKES_BACK} {}.\n", write.stop.id));
    format!("{subject:.110}\n\n{}", String::from_iter(listed))
}
