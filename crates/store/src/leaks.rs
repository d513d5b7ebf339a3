//! Searching commits for what Cairn never pushes: a credential, or plain text under a filter.

use std::collections::HashSet;

use cairn_error::Result;
use cairn_git::{Attributes, Commit, Id, Repository};
use cairn_rules::{Change, Filtering, Offer, Refusal};

use crate::held::{Fault, Held};
use crate::offered;
use crate::snapshot::Snapshot;
use crate::surroundings::GateContext;

/// The files that a commit has otherwise than any of its parents.
pub fn own_changes(repo: &Repository, commit: &Commit) -> Result<Vec<cairn_git::Change>> {
    let mut changes = repo.objects.diff(repo.objects.tree_before(commit)?, commit.tree)?;
    for parent in commit.parents.iter().skip(1) {
        let Some(other) = repo.objects.commit_if_present(*parent)? else { continue };
        let differences = repo.objects.diff(other.tree, commit.tree)?;
        let differing: HashSet<_> = differences.iter().map(|change| &change.path).collect();
        changes.retain(|change| differing.contains(&change.path));
    }
    Ok(changes)
}

/// What is asked of a file under a filter.
#[derive(Clone, Copy)]
pub enum Filters {
    /// The filter ran, and it gives the file back.
    MustWork,
    /// Old history may name a filter that is long gone.
    MustNotBeSkipped,
    /// Only credentials are looked for.
    Unchecked,
}

/// The first credential that one of these commits brings into history.
pub fn first_secret(head: &Snapshot, commits: &[(Id, Commit)]) -> Result<Option<Held>> {
    let check = |commit| check_commit(head, commit, Filters::Unchecked).transpose();
    commits.iter().find_map(check).transpose()
}

/// Why a commit of the head's own history must not be pushed.
pub fn first_leak(head: &Snapshot, commit: &(Id, Commit)) -> Result<Option<Held>> {
    check_commit(head, commit, Filters::MustNotBeSkipped)
}

/// Refuses to publish as one commit what `head` has beyond `base`, if that holds a leak.
pub fn check_net_change(head: &Snapshot, base: Option<Id>) -> Result<()> {
    let trees = [head.repo.objects.tree_of(base)?, head.tree];
    let differences = head.repo.objects.diff(trees[0], trees[1])?;
    match check_files(head, trees, &differences, Filters::MustNotBeSkipped)? {
        Some(refused) => Err(Held { commit: None, fault: Fault::File(refused) }.stops_the_push()),
        None => Ok(()),
    }
}

/// The first leak in a commit's message or files.
pub fn check_commit(
    head: &Snapshot,
    (id, commit): &(Id, Commit),
    filters: Filters,
) -> Result<Option<Held>> {
    let trees = [head.repo.objects.tree_before(commit)?, commit.tree];
    let fault = match head.config.secrets.in_text(&commit.message).pop() {
        Some(found) => Some(Fault::Message(found)),
        None => {
            check_files(head, trees, &own_changes(&head.repo, commit)?, filters)?.map(Fault::File)
        }
    };
    Ok(fault.map(|fault| Held { commit: Some(*id), fault }))
}

/// The files are read one at a time, since one commit can hold a whole collection.
fn check_files(
    head: &Snapshot,
    [old, new]: [Id; 2],
    differences: &[cairn_git::Change],
    filters: Filters,
) -> Result<Option<Refusal>> {
    // Of the head only the rules count. That it has a file does not show that the remote does.
    let (catalog, uncommitted) = Default::default();
    let before = Snapshot { tree: old, catalog, uncommitted, ..head.clone() };
    let context =
        GateContext::new(&before).replacing(differences.iter().filter_map(offered::replaced));
    let mut attributes = Attributes::new(&head.repo, new);
    for difference in differences {
        let mut change = offered::stored(&head.repo, &mut attributes, difference)?;
        change.filter.take_if(|filter| match filters {
            Filters::MustWork => false,
            Filters::MustNotBeSkipped => filter.outcome == Filtering::Unavailable,
            Filters::Unchecked => true,
        });
        if let Err(refused) = context.gate(Offer::Synced).check_file(&change)
            && !is_derived(&change)
        {
            return Ok(Some(refused));
        }
    }
    Ok(None)
}

/// A derived file only repeats the titles of notes, each of which is judged for itself.
pub fn is_derived(change: &Change) -> bool {
    let path = change.path.to_string();
    change.new.as_ref().is_some_and(|new| cairn_note::is_derived(&path, &new.text))
}
