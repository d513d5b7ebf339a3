//! People's own commits: when Cairn takes them in, and when it holds them back.
//!
//! Unasked, it takes only what a save could have published, and only once the time to amend is
//! over. `cairn sync` takes any commit that holds no credential.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use cairn_api::ErrorCode;
use cairn_git::{Attributes, Commit, Id, Repository};
use cairn_merge::Side;
use cairn_rules::{
    Change, Config, Grant, Offer, Reason, Refusal, is_mass_deletion, note_path, secret,
};

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::ledger::Ledger;
use crate::snapshot::{Snapshot, version_of};
use crate::surroundings::Around;
use crate::{config, offered, refs, refusal};

/// Which of a person's commits to take in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Commits {
    /// Those that they pulled or pushed, which can no longer be amended.
    Published,
    /// Also those that a save could have published, once they have lain for the quiet period.
    Quiet,
    /// The same without the wait, for a person who adopts their repository.
    Adopted,
    /// All that may be pushed: their author has asked for it.
    Synced,
}

/// What becomes of the commits that a person has made on the branch.
#[derive(Clone)]
pub(crate) enum Verdict {
    /// They are taken in after the quiet period.
    Eligible,
    /// They wait for their author's `git push` or `cairn sync`.
    Waiting(Held),
    /// Cairn will not push them as they are.
    Refused(Held),
}

/// The last verdict, with the tip and the rules that it was for.
#[derive(Clone)]
pub(crate) struct Judged(Id, Arc<Config>, Verdict);

/// Why a commit is held back.
#[derive(Clone)]
pub(crate) struct Held {
    /// `None` for the net change of several.
    commit: Option<Id>,
    fault: Fault,
}

#[derive(Clone)]
enum Fault {
    File(Refusal),
    Message(secret::Finding),
}

/// A person's commits that the head lacks.
struct Unshared {
    head: Ledger,
    tip: Id,
    /// The newest of them that the remote has, which is none of this machine's doing.
    pulled: Option<Id>,
    /// The others, newest first.
    own: Vec<(Id, Commit)>,
}

impl Engine {
    /// Takes in the commits that a person made on the branch, if `which` covers them.
    pub(crate) fn take_commits(&self, which: Commits) -> Result<()> {
        let found = self.desk.alone(|writer| {
            let is_forked = writer.is_idle()? && writer.branch.fork.is_some();
            Ok(writer.branch.tip.filter(|_| is_forked).map(|tip| (tip, writer.branch.seen)))
        })?;
        let Some((tip, seen)) = found else { return Ok(()) };
        let tracked = self.repo.remote(&self.branch).tracked()?;
        let is_published = tracked.map(|tracked| self.repo.contains(tracked, tip)).transpose()?;
        let quiet = self.settings().quiet();
        let has_lain = seen.elapsed() >= quiet || self.repo.branch_age(&self.branch) >= quiet;
        let is_due = match which {
            // Nobody amends in a bare repository: the commits were pushed there.
            _ if is_published == Some(true) || self.repo.root().is_none() => true,
            Commits::Published => false,
            Commits::Quiet if !has_lain => false,
            Commits::Quiet | Commits::Adopted => matches!(self.verdict_on(tip)?, Verdict::Eligible),
            Commits::Synced => self.unshared(tip)?.why_never_pushed()?.is_none(),
        };
        // They may have reset to a rewritten remote, which is not for Cairn to merge with the old.
        if is_due && !crate::sync::suspects_rewrite(&self.repo, &self.branch)? {
            self.unshared(tip)?.record_links()?;
            self.repo.secure(self.repo.get_ref(refs::HEAD)?, tip)?;
            self.desk.alone(|writer| writer.integrate(tip))?;
        }
        Ok(())
    }

    /// Commits can wait for days, and are asked about many times a second, so the answer is kept.
    pub(crate) fn verdict_on(&self, tip: Id) -> Result<Verdict> {
        let config = self.desk.snapshot().config.clone();
        if let Some(Judged(judged, rules, verdict)) =
            self.desk.alone(|writer| Ok(writer.branch.judged.clone()))?
            && judged == tip
            && Arc::ptr_eq(&rules, &config)
        {
            return Ok(verdict);
        }
        let unshared = self.unshared(tip)?;
        let verdict = match unshared.why_never_pushed()? {
            Some(held) => Verdict::Refused(held),
            None => unshared.why_not_as_saves()?.map_or(Verdict::Eligible, Verdict::Waiting),
        };
        self.desk.alone(|writer| {
            writer.branch.judged = Some(Judged(tip, config, verdict.clone()));
            Ok(verdict)
        })
    }

    fn unshared(&self, tip: Id) -> Result<Unshared> {
        let repo = &self.repo;
        let (head, fork) =
            self.desk.alone(|writer| Ok((writer.tip.clone(), writer.branch.fork)))?;
        let tracked = repo.remote(&self.branch).tracked()?;
        let pulled = tracked.map(|tracked| repo.merge_bases(tracked, tip)).transpose()?;
        let pulled = pulled.and_then(|bases| bases.first().copied());
        let known = [Some(head.now.commit), tracked, fork.and_then(|fork| fork.retired)];
        let own = repo.commits_beyond(&Vec::from_iter(known.into_iter().flatten()), tip)?;
        Ok(Unshared { head, tip, pulled, own })
    }
}

impl Unshared {
    fn repo(&self) -> &Repository {
        &self.head.now.repo
    }

    /// Without a remote nothing leaves. Should one be added, the push is checked again.
    fn why_never_pushed(&self) -> Result<Option<Held>> {
        if self.repo().remote_url().is_none() {
            return Ok(None);
        }
        // The commits may themselves allow a value that only looks like a secret.
        let config = config::in_force(self.repo(), self.tip)?.into();
        let by_their_rules = Snapshot { config, ..self.head.now.clone() };
        for commit in &self.own {
            if let Some(held) = check_commit(&self.head.now, commit, Filters::MustWork)?
                && check_commit(&by_their_rules, commit, Filters::MustWork)?.is_some()
            {
                return Ok(Some(held));
            }
        }
        Ok(None)
    }

    /// History is published commit by commit, so each is judged, and then what their merge does.
    fn why_not_as_saves(&self) -> Result<Option<Held>> {
        let (repo, head) = (self.repo(), &self.head.now);
        let mut parent = self.head.clone();
        for (id, commit) in self.own.iter().rev() {
            let held = |fault| Ok(Some(Held { commit: Some(*id), fault }));
            if let Some(found) = head.config.secrets.in_text(&commit.message).pop() {
                return held(Fault::Message(found));
            }
            commit.parents.first().map_or(Ok(()), |first| parent.move_to(*first))?;
            let before = Snapshot { config: head.config.clone(), ..parent.now.clone() };
            if let Err(refused) = check_as_saves(&before, head.tree, commit)? {
                return held(Fault::File(refused));
            }
        }
        if head.config.review.is_empty() {
            return Ok(None);
        }
        // An edit follows its file, which may have been moved under review meanwhile.
        let mut before = self.head.clone();
        self.pulled.map_or(Ok(()), |pulled| before.join(pulled, Side::Published))?;
        let mut after = before.clone();
        after.join(self.tip, Side::Local)?;
        let mut changes =
            offered::merged(repo, [before.now.tree, after.now.tree, repo.tree_of(self.tip)?])?;
        changes.retain(|change| !is_derived(change));
        let verdict = Around::new(&before.now).gate(Offer::Save).check_review(&changes);
        Ok(verdict.err().map(|refused| Held { commit: None, fault: Fault::File(refused) }))
    }

    /// The links in a person's commits are theirs, as those in their saves are.
    fn record_links(&self) -> Result<()> {
        let mut ledger = self.head.clone();
        // A bare repository has no files for a link to publish.
        for (id, commit) in self.own.iter().rev().filter(|_| self.repo().root().is_some()) {
            let [parent] = commit.parents[..] else { continue };
            // A rebase makes Cairn's own commits anew, and their links are not the person's.
            if commit.author.email != commit.committer.email
                || commit.author.name != commit.committer.name
            {
                continue;
            }
            ledger.move_to(parent)?;
            let before = ledger.now.clone();
            ledger.move_to(*id)?;
            let paths = ledger.now.catalog.changes_since(&before.catalog);
            Around::new(&before).record_links(&ledger.now.catalog, &paths, &Grant::everything())?;
        }
        Ok(())
    }
}

/// The gate's verdict on a commit whose parent is `before`. What `head` has already is passed over:
/// a person's rebase makes Cairn's own commits anew.
fn check_as_saves(before: &Snapshot, head: Id, commit: &Commit) -> Result<Result<(), Refusal>> {
    let repo = &before.repo;
    let mut differences = Vec::new();
    for change in own_changes(repo, commit)? {
        if repo.file(head, change.path.as_ref())? != change.new {
            differences.push(change);
        }
    }
    let around = Around::new(before).replacing(differences.iter().filter_map(offered::replaced));
    let (gate, mut attributes) = (around.gate(Offer::Save), Attributes::new(repo, commit.tree));
    let mut changes = Vec::new();
    for difference in &differences {
        let change = offered::stored(repo, &mut attributes, difference)?;
        if let Err(refused) = gate.check_file(&change) {
            return Ok(Err(refused));
        }
        changes.push(offered::without_attachment(change));
    }
    let deleted: Vec<_> = differences.iter().filter(|change| change.new.is_none()).collect();
    let entries = deleted
        .iter()
        .filter_map(|change| before.catalog.get(note_path(change.path.as_ref())?.as_str()));
    let arrived: HashSet<_> =
        differences.iter().filter_map(|change| Some(version_of(change.new?.id))).collect();
    if is_mass_deletion(entries.map(|entry| &**entry), &arrived) {
        return Ok(Err(Refusal { path: deleted[0].path.clone(), reason: Reason::MassDeletion }));
    }
    Ok(gate.sort(&changes).into_iter().collect())
}

/// The files that a commit has otherwise than any of its parents.
fn own_changes(repo: &Repository, commit: &Commit) -> Result<Vec<cairn_git::Change>> {
    let mut changes = repo.diff(repo.tree_before(commit)?, commit.tree)?;
    for parent in commit.parents.iter().skip(1) {
        let Some(other) = repo.commit_if_present(*parent)? else { continue };
        let differing: HashSet<_> =
            repo.diff(other.tree, commit.tree)?.into_iter().map(|change| change.path).collect();
        changes.retain(|change| differing.contains(&change.path));
    }
    Ok(changes)
}

/// Whether a file under a filter that is not set up here is refused.
#[derive(Clone, Copy, PartialEq)]
enum Filters {
    MustWork,
    /// Old history may name a filter that is long gone.
    Any,
}

/// The first credential that one of these commits brings into history.
pub(crate) fn first_secret(head: &Snapshot, commits: &[(Id, Commit)]) -> Result<Option<Held>> {
    commits
        .iter()
        .find_map(|commit| check_commit(head, commit, Filters::Any).transpose())
        .transpose()
}

/// Refuses to publish as one commit what `head` has beyond `base`, if that holds a credential.
pub(crate) fn check_net_change(head: &Snapshot, base: Option<Id>) -> Result<()> {
    let trees = [head.repo.tree_of(base)?, head.tree];
    match check_files(head, trees, &head.repo.diff(trees[0], trees[1])?, Filters::Any)? {
        Some(refused) => Err(Held { commit: None, fault: Fault::File(refused) }.stops_the_push()),
        None => Ok(()),
    }
}

fn check_commit(
    head: &Snapshot,
    (id, commit): &(Id, Commit),
    filters: Filters,
) -> Result<Option<Held>> {
    let trees = [head.repo.tree_before(commit)?, commit.tree];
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
    let before = Snapshot {
        tree: old,
        catalog: Default::default(),
        uncommitted: Default::default(),
        ..head.clone()
    };
    let around = Around::new(&before).replacing(differences.iter().filter_map(offered::replaced));
    let mut attributes = Attributes::new(&head.repo, new);
    for difference in differences {
        let mut change = offered::stored(&head.repo, &mut attributes, difference)?;
        change.filter.take_if(|_| filters == Filters::Any);
        if let Err(refused) = around.gate(Offer::Synced).check_file(&change)
            && !is_derived(&change)
        {
            return Ok(Some(refused));
        }
    }
    Ok(None)
}

/// A derived file only repeats the titles of notes, each of which is judged for itself.
fn is_derived(change: &Change) -> bool {
    change
        .new
        .as_ref()
        .is_some_and(|new| cairn_note::is_derived(&change.path.to_string(), &new.text))
}

impl Held {
    /// The way on from a commit that Cairn will not push, while it is only on the person's branch.
    pub(crate) fn remedy(&self) -> String {
        match &self.fault {
            Fault::File(Refusal { reason: Reason::BrokenFilter(name), .. }) => {
                format!("{}, then make the commit again", refusal::set_up(name))
            }
            _ => format!(
                "take it out of your commits, with `git commit --amend` or `git reset --soft`{}",
                self.how_to_allow()
            ),
        }
    }

    /// The error for a credential that the head's own history holds.
    pub(crate) fn stops_the_push(&self) -> Error {
        let next = format!(
            "take it out of the file, then run `cairn sync --squash`, which publishes only the net change{}",
            self.how_to_allow()
        );
        Error::new(ErrorCode::Secret, format!("nothing is pushed, because of {self}"), next)
    }

    fn how_to_allow(&self) -> String {
        match &self.fault {
            Fault::Message(found)
            | Fault::File(Refusal { reason: Reason::Secret(found, _), .. }) => {
                format!("; {}", refusal::how_to_allow(found))
            }
            Fault::File(_) => String::new(),
        }
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self
            .commit
            .map(|id| format!(" in commit {}", id.to_hex_with_len(7)))
            .unwrap_or_default();
        match &self.fault {
            Fault::File(refused) => {
                write!(f, "{}{place} ({})", refused.path, refusal::cause(refused))
            }
            Fault::Message(found) => {
                write!(f, "{found} in the message{}", place.replacen(" in", " of", 1))
            }
        }
    }
}
