//! Which of a person's files Cairn commits, and why not the others.

use std::collections::HashSet;
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use cairn_catalog::{Catalog, Entry, Version};
use cairn_git::Stat;
use cairn_note::{NotePath, limits};

use super::{Content, Disk, Edit, Standing};
use crate::config::{self, Capture, Config};
use crate::ledger::ATTRIBUTES;
use crate::snapshot::{Snapshot, note_path};

/// More notes than this vanishing at once is likelier an accident than a decision.
const MASS_DELETION: usize = 20;

/// Keys and settings are small, and a folder may hold gigabytes that no note links to.
const SEARCHED_BYTES: u64 = 256 << 10;

/// The reason to leave out a file that `sync --propose` takes.
const NEEDS_REVIEW: &str = "it needs review, which `cairn sync --propose` asks for";

fn needs_review(head: &Snapshot, path: &BStr, edit: Option<&Content>) -> bool {
    let (policy, bytes) = (&head.config.review, edit.map(|content| &content.bytes[..]));
    match note_path(path) {
        // A note's kind is in its text, but an attachment need not have been read.
        Some(path) if path.is_markdown() => policy.covers(&head.catalog, &path, bytes),
        Some(path) => policy.covers(&head.catalog, &path, Some(b"")),
        None => policy.covers_everything(),
    }
}

fn left_out(reason: impl Into<String>) -> Standing {
    Standing::LeftOut(reason.into())
}

/// Whether a file's name is one that editors give their temporary files.
pub(crate) fn is_litter(name: &[u8]) -> bool {
    let ends = ["~", "#", ".swp", ".swo", ".tmp", ".bak", ".orig"];
    name.starts_with(b"~$")
        || name.starts_with(b".#")
        || ends.iter().any(|end| name.ends_with_str(end))
}

/// What can be told without reading the file.
pub(super) fn by_name(path: &BStr, stat: Option<Stat>) -> Standing {
    let too_large = |limit: usize| stat.is_some_and(|stat| stat.size > limit as u64);

    if stat.is_some_and(|stat| !stat.is_file) {
        return left_out("a symbolic link or a special file");
    }
    if is_litter(path.rsplit_str("/").next().unwrap_or_default()) {
        return left_out("an editor's temporary file");
    }
    if path == config::PATH || path == ATTRIBUTES {
        return Standing::Saved;
    }
    match note_path(path) {
        None if path.starts_with(b".") || path.contains_str("/.") => left_out("a dotfile"),
        None => left_out("its name is not valid UTF-8, or holds a character that a path may not"),
        Some(path) if path.is_markdown() && too_large(limits::NOTE_BYTES) => {
            left_out(format!("over the limit of {} MiB a note", limits::NOTE_BYTES >> 20))
        }
        Some(path) if path.is_markdown() => Standing::Saved,
        Some(_) if too_large(limits::ATTACHMENT_BYTES) => left_out(format!(
            "over the limit of {} MiB an attachment",
            limits::ATTACHMENT_BYTES >> 20
        )),
        Some(_) => Standing::Attachment,
    }
}

/// Narrows [`by_name`] by what the file holds.
pub(super) fn by_content(
    head: &Snapshot,
    path: &BStr,
    by_name: Standing,
    content: Option<&Content>,
) -> Standing {
    if let Some(why) = content.and_then(|content| secret_in(head, path, content)) {
        return left_out(why);
    }
    if by_name != Standing::Saved {
        return by_name;
    }
    if path == config::PATH {
        return match content.map(|content| Config::read(&content.bytes)) {
            Some(Ok(Config { derived: Some(_), .. })) => by_name,
            Some(Ok(config)) => left_out(config.problem.unwrap_or_default()),
            Some(Err(error)) => left_out(error.to_string()),
            None => left_out("a notebook needs it; restore it with `git checkout`"),
        };
    }
    // Left out here, a note is also kept from readers.
    let by_name = if needs_review(head, path, content) { left_out(NEEDS_REVIEW) } else { by_name };
    let (Some(path), Some(content)) = (note_path(path), content) else { return by_name };
    let committed = head.catalog.get(path.as_str());
    let had_markers =
        || committed.and_then(|it| head.bytes(it).ok()).is_some_and(|it| has_markers(&it));
    if has_markers(&content.bytes) && !had_markers() {
        return left_out("it holds git's conflict markers");
    }
    by_name
}

/// Whether a file that is not a note is read before it is wanted, to be searched for secrets.
pub(super) fn is_searched(by_name: &Standing, stat: Option<Stat>) -> bool {
    *by_name == Standing::Attachment && stat.is_some_and(|stat| stat.size <= SEARCHED_BYTES)
}

fn secret_in(head: &Snapshot, path: &BStr, content: &Content) -> Option<String> {
    let path = path.to_str_lossy();
    // A file that was only moved brings nothing new.
    let earlier = || {
        let is_same = |entry: &&Arc<Entry>| head.blob_of(entry) == content.id;
        let moved = head.catalog.entries("", None).find(is_same);
        moved.or(head.catalog.get(&path)).and_then(|it| head.bytes(it).ok()).into_iter().collect()
    };
    let found = head.config.secrets.first_new(&path, &content.bytes, earlier)?;
    Some(format!("line {} holds {found}; {}", found.line(&content.bytes, 0), found.next()))
}

fn has_markers(text: &[u8]) -> bool {
    line_of_markers(text).is_some()
}

/// Where git's conflict markers start. Those in a code fence are taken for an example.
pub(crate) fn line_of_markers(text: &[u8]) -> Option<usize> {
    let mut wanted = ["<<<<<<< ", "=======", ">>>>>>> "].into_iter().peekable();
    let (mut fenced, mut first) = (false, None);
    for (number, line) in (1..).zip(text.lines()) {
        fenced ^= line.starts_with(b"```") || line.starts_with(b"~~~");
        let may_match = !fenced || first.is_some();
        if wanted.next_if(|marker| may_match && line.starts_with_str(marker)).is_some() {
            first.get_or_insert(number);
        }
    }
    first.filter(|_| wanted.len() == 0)
}

/// People's files, by what will become of them.
#[derive(Default)]
pub(crate) struct Triage {
    pub(crate) wanted: Vec<BString>,
    /// Deletions that wait for `sync --confirm-deletions`.
    pub(crate) held: Vec<BString>,
    pub(crate) left_out: Vec<(BString, String)>,
}

impl Disk {
    /// Sorts the edits. `view` is the head with people's saves, whose links count too.
    pub(crate) fn triage(&self, head: &Snapshot, view: &Snapshot) -> Triage {
        let config = self.config(head);
        let holding = self.vanished(head) > MASS_DELETION;
        let mut triage = Triage::default();
        let mut names = view.catalog.clone();
        if holding {
            // Readers still see these, but a folder renamed by case must not collide with itself.
            let gone = self.edits.iter().filter(|(_, edit)| edit.stat.is_none());
            gone.filter_map(|(path, _)| note_path(path.as_ref())).for_each(|it| names.remove(&it));
        }
        for (path, edit) in &self.edits {
            let is_included = config.include.is_match(path.to_path_lossy());
            let reason = match &edit.standing {
                Standing::Committed => continue,
                Standing::Staged => "it is staged, so it waits for your own commit".into(),
                Standing::LeftOut(why) if why == "a dotfile" && is_included => String::new(),
                Standing::LeftOut(why) => why.clone(),
                Standing::Attachment if !is_included && !is_linked(path, head, &view.catalog) => {
                    "not Markdown, and no note links to it".into()
                }
                Standing::Saved | Standing::Attachment => collision(path, edit, &names),
            };
            if !reason.is_empty() {
                triage.left_out.push((path.clone(), reason));
            } else if needs_review(head, path.as_ref(), edit.content.as_ref()) {
                triage.left_out.push((path.clone(), NEEDS_REVIEW.into()));
            } else if config.capture == Capture::Commits {
                let reason = "this notebook takes only what people commit";
                triage.left_out.push((path.clone(), reason.into()));
            } else if holding && edit.stat.is_none() {
                triage.held.push(path.clone());
            } else {
                triage.wanted.push(path.clone());
            }
        }
        triage
    }

    /// The files that wait for review, with the attachments that only they link to.
    pub(crate) fn for_review(&self, head: &Snapshot, view: &Snapshot) -> Vec<BString> {
        let waiting = |view: &Snapshot| {
            let left_out = self.triage(head, view).left_out.into_iter();
            left_out
                .filter(|(_, why)| why == NEEDS_REVIEW)
                .map(|(path, _)| path)
                .collect::<Vec<_>>()
        };
        let mut with_them = view.clone();
        for path in waiting(view) {
            let content = self.edits.get(&path).and_then(|edit| edit.content.as_ref());
            if let Some((path, content)) = note_path(path.as_ref()).zip(content) {
                with_them
                    .catalog
                    .insert(Entry::read(path, Version([0; 32]), &content.bytes).into());
            }
        }
        let wanted = self.triage(head, view).wanted;
        let mut linked = self.triage(head, &with_them).wanted;
        linked.retain(|path| !wanted.contains(path));
        [waiting(&with_them), linked].concat()
    }

    pub(super) fn is_holding_deletions(&self, head: &Snapshot) -> bool {
        self.edits.len() > MASS_DELETION && self.vanished(head) > MASS_DELETION
    }

    /// How many notes were deleted. One whose bytes turned up elsewhere was only moved.
    fn vanished(&self, head: &Snapshot) -> usize {
        let saved = || self.edits.iter().filter(|(_, edit)| edit.standing == Standing::Saved);
        let mut deleted = saved().filter(|(_, edit)| edit.stat.is_none()).peekable();
        if deleted.peek().is_none() {
            return 0;
        }
        let arrived: HashSet<_> =
            saved().filter_map(|(_, it)| Some(it.content.as_ref()?.id)).collect();
        let is_note = |path: &BString| {
            let entry = path.to_str().ok().and_then(|path| head.catalog.get(path));
            entry.is_some_and(|entry| entry.meta().is_some())
        };
        deleted
            .filter(|(path, edit)| {
                is_note(path) && edit.base.is_some_and(|it| !arrived.contains(&it.id))
            })
            .count()
    }
}

/// Why a new file cannot join the notebook under its name; empty if it can.
fn collision(path: &BString, edit: &Edit, names: &Catalog) -> String {
    let is_new = edit.base.is_none() && edit.stat.is_some();
    let path = note_path(path.as_ref()).filter(|_| is_new);
    let other = path.and_then(|path| names.collision(&path));
    // A person's page pushes a derived file aside.
    let is_ours = |other: &String| {
        names.get(other).is_some_and(|entry| entry.content == cairn_catalog::Content::Derived)
    };
    let other = other.filter(|other| !is_ours(other));
    other.map(|other| format!("on some disks its name is the same as {other}")).unwrap_or_default()
}

fn is_linked(path: &BString, head: &Snapshot, view: &Catalog) -> bool {
    let Some(path): Option<NotePath> = note_path(path.as_ref()) else { return false };
    let mut with_it = view.clone();
    with_it.insert(Arc::new(Entry::attachment(path.clone(), Version([0; 32]), 0)));
    !with_it.backlinks(&path).is_empty() || !head.catalog.backlinks(&path).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_block_outside_code_counts_as_markers() {
        let block = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
        assert!(has_markers(block.as_bytes()));
        assert!(has_markers(block.replace('\n', "\r\n").as_bytes()));
        assert!(!has_markers(format!("```\n{block}```\n").as_bytes()));
        assert!(!has_markers(b"Title\n=======\n>>>>>>> quoted\n"));
    }
}
