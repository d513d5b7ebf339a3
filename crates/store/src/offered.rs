//! Describing a file to the gate: one that a caller or a person offers, or one that git has already.

use std::sync::Arc;

use bstr::{BStr, ByteSlice};
use cairn_catalog::Version;
use cairn_error::Result;
use cairn_git::{Attributes, File, Filter, Mode, Repository};
use cairn_note::limits;
use cairn_rules::{Change, Content, Earlier, Filtering};

use crate::snapshot::version_of;

/// New bytes for a path, or with `None` its deletion. Nothing is stored.
///
/// The gate searches what would leave the machine. Under a filter that encrypts, that is what the
/// filter gives. LFS sends the file itself, and keeps a copy of whatever it cleans, so it is run
/// only once the gate has passed the file: see [`to_store`].
pub fn written(
    attributes: &mut Attributes,
    path: &BStr,
    old: Option<Version>,
    bytes: Option<Arc<[u8]>>,
) -> Result<Change> {
    let mut change = Change::new(path, old, bytes.map(Content::of));
    let Some(filter) = attributes.filter(path)? else { return Ok(change) };
    let mut outcome = if filter.is_set_up() { Filtering::Applied } else { Filtering::Unavailable };
    if let Some(new) = change.new.as_mut().filter(|_| filter.is_set_up() && !filter.is_lfs()) {
        match filter.clean(path, &new.text) {
            Ok(cleaned) => new.published = cleaned.into(),
            Err(_) => outcome = Filtering::Unavailable,
        }
    }
    change.filter = Some(cairn_rules::Filter { name: filter.name.clone(), outcome });
    Ok(change)
}

/// The bytes that git is to have for a change that [`written`] described and the gate has passed.
pub fn to_store(attributes: &mut Attributes, change: &Change) -> Result<Option<Arc<[u8]>>> {
    let Some(new) = &change.new else { return Ok(None) };
    let filter =
        change.filter.as_ref().map(|_| attributes.filter(change.path.as_ref())).transpose()?;
    Ok(Some(match filter.flatten().filter(|filter| filter.is_lfs()) {
        Some(lfs) => lfs.clean(change.path.as_ref(), &new.text)?.into(),
        None => new.published.clone(),
    }))
}

/// A change between two trees. `attributes` are those of the second.
pub fn stored(
    repo: &Repository,
    attributes: &mut Attributes,
    change: &cairn_git::Change,
) -> Result<Change> {
    let (path, filter) = (change.path.as_bstr(), attributes.filter(change.path.as_ref())?);
    let new = change.new.map(|file| content_of(repo, path, file, filter.as_deref())).transpose()?;
    let filter = filter.map(|filter| cairn_rules::Filter {
        outcome: filtering_of(path, new.as_ref(), &filter),
        name: filter.name.clone(),
    });
    Ok(Change { filter, ..Change::new(path, change.old.map(|old| version_of(old.id)), new) })
}

/// git commits a file as it is while its filter is not set up, and says nothing. Such a file is one
/// that smudging leaves alone, and that cleaning would change.
fn filtering_of(path: &BStr, new: Option<&Content>, filter: &Filter) -> Filtering {
    if !filter.is_set_up() {
        return Filtering::Unavailable;
    }
    let is_as_stored = |new: &&Content| new.is_regular && new.size > 0 && new.text == new.published;
    let Some(new) = new.filter(is_as_stored).filter(|_| !filter.is_lfs()) else {
        return Filtering::Applied;
    };
    match filter.clean(path, &new.text) {
        Ok(cleaned) if *cleaned == *new.text => Filtering::Applied,
        Ok(_) => Filtering::Skipped,
        Err(_) => Filtering::Unavailable,
    }
}

/// The change without an attachment's bytes, which are not needed once it has passed by itself.
pub fn without_attachment(mut change: Change) -> Change {
    let is_attachment =
        cairn_rules::note_path(change.path.as_ref()).is_some_and(|path| !path.is_markdown());
    if let Some(new) = change.new.as_mut().filter(|_| is_attachment) {
        *new = Content::unread(new.is_regular, new.size);
    }
    change
}

/// The old version of a change between two trees.
pub fn replaced(change: &cairn_git::Change) -> Option<Earlier> {
    Some(Earlier { path: change.path.clone(), version: version_of(change.old?.id) })
}

fn content_of(
    repo: &Repository,
    path: &BStr,
    file: File,
    filter: Option<&Filter>,
) -> Result<Content> {
    if file.mode == Mode::Submodule {
        return Ok(Content::unread(false, 0));
    }
    let stored =
        Content { is_regular: file.is_regular(), ..Content::of(repo.objects.read(file.id)?) };
    let Some(filter) = filter.filter(|_| file.is_regular()) else { return Ok(stored) };
    if let Some(size) =
        Filter::size_in_pointer(&stored.text).filter(|size| *size > limits::ATTACHMENT_BYTES as u64)
    {
        return Ok(Content { size, ..stored });
    }
    let Ok(text) = filter.smudge(path, &stored.text) else { return Ok(stored) };
    let content = Content::of(text);
    Ok(if filter.is_lfs() { content } else { Content { published: stored.published, ..content } })
}

/// As [`stored`], for each file in which the tree of a merge differs from the head's. The siblings and
/// tasks that the merge added count as bookkeeping.
pub fn merged(
    repo: &Repository,
    [head, merged, theirs]: [cairn_git::Id; 3],
) -> Result<Vec<Change>> {
    let mut attributes = Attributes::new(repo, merged);
    let describe = |change: &cairn_git::Change| {
        let is_bookkeeping = change.old.is_none()
            && is_of_a_conflict(repo, change)?
            && repo.objects.file(theirs, change.path.as_ref())?.is_none();
        Ok(Change { is_bookkeeping, ..stored(repo, &mut attributes, change)? })
    };
    repo.objects.diff(head, merged)?.iter().map(describe).collect()
}

fn is_of_a_conflict(repo: &Repository, change: &cairn_git::Change) -> Result<bool> {
    let Some(path) = cairn_rules::note_path(change.path.as_ref()) else { return Ok(false) };
    let entry = crate::snapshot::entry_for(repo, &path, change.new)?;
    Ok(cairn_note::sibling::original(&path).is_some()
        || entry.is_some_and(|entry| entry.meta().is_some_and(|meta| meta.conflict.is_some())))
}
