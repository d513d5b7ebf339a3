//! Comparing the derived files with what the notes call for.

use std::collections::BTreeSet;

use bstr::BString;
use cairn_catalog::{Catalog, Content};
use cairn_error::Result;
use cairn_git::{Attributes, Change, Repository};
use cairn_note::NotePath;
use cairn_rules::ATTRIBUTES_PATH;

use crate::snapshot::Snapshot;

/// See [`Transaction::outdated`](crate::Transaction::outdated).
pub(crate) fn outdated(
    now: &Snapshot,
    unfiltered: &Catalog,
    found: &Snapshot,
    paths: BTreeSet<NotePath>,
) -> Result<Vec<(BString, Option<Vec<u8>>)>> {
    let Snapshot { repo, catalog, config, tree, .. } = now;
    let Some(derive) = config.derived else { return Ok(Vec::new()) };
    let (mut outdated, mut attributes) = (Vec::new(), Attributes::new(repo, *tree));
    for path in paths {
        // Cairn stores what it renders as it is, which git would take for an edit under a filter.
        let text = match attributes.filter(path.as_str().into())? {
            Some(_) => None,
            None => unfiltered.render(&path, derive).map(String::into_bytes),
        };
        let wanted = text.as_ref().map(|text| repo.objects.blob_id(text)).transpose()?;
        let entry = found.catalog.get(path.as_str());
        let is_a_page = entry.is_some_and(|entry| entry.content != Content::Derived);
        let is_unseen = || {
            Ok::<_, cairn_git::Error>(
                repo.objects.node(found.tree, path.as_str().into())?.is_some(),
            )
        };
        let differs = entry.map(|entry| found.blob_of(entry)) != wanted;
        // A link or an empty-looking folder of that name is a person's too.
        let is_deleted = found.uncommitted.contains_key(&path);
        if differs && !is_a_page && (entry.is_some() || is_deleted || !is_unseen()?) {
            outdated.push((path.as_str().into(), text));
        }
    }
    let old = repo
        .objects
        .file(*tree, ATTRIBUTES_PATH.into())?
        .map(|file| repo.objects.read(file.id))
        .transpose()?;
    if let Ok(old) = String::from_utf8(old.unwrap_or_default()) {
        let new = catalog.attributes(&old, derive);
        if new != old {
            outdated.push((ATTRIBUTES_PATH.into(), Some(new.into_bytes())));
        }
    }
    Ok(outdated)
}

/// Whether a change is of Cairn's own making.
pub(crate) fn is_generated(repo: &Repository, change: &Change) -> Result<bool> {
    let (path, file) = (change.path.to_string(), change.new.or(change.old));
    let bytes =
        file.filter(|file| file.is_regular()).map(|file| repo.objects.read(file.id)).transpose()?;
    Ok(path == cairn_rules::ATTRIBUTES_PATH
        || bytes.is_some_and(|bytes| cairn_note::is_derived(&path, &bytes)))
}
