//! The commits of a person's that the head lacks, and what the gate says of them.

use std::collections::HashSet;

use cairn_error::Result;
use cairn_git::{Attributes, Commit, Id};
use cairn_merge::Side;
use cairn_rules::{CONFIG_PATH, Grant, Offer, Reason, Refusal, is_mass_deletion, note_path};
use cairn_store::leaks::{Filters, check_commit, is_derived, own_changes};
use cairn_store::{
    Fault, GateContext, Held, Removed, Snapshot, Transaction, config, offered, shared_branch,
    version_of,
};

pub(crate) struct Unshared {
    head: Transaction,
    tip: Id,
    /// The newest of them that the remote has, which is none of this machine's doing.
    pulled: Option<Id>,
    /// The others, oldest first.
    own: Vec<(Id, Commit)>,
}

impl Unshared {
    /// `tracked` is the remote's tip as git knows it, and `retired` the end of a history that the
    /// head has given up.
    pub(crate) fn new(
        head: Transaction,
        tip: Id,
        tracked: Option<Id>,
        retired: Option<Id>,
    ) -> Result<Self> {
        let repo = &head.now.repo;
        let pulled = tracked.map(|tracked| repo.history.merge_base(tracked, tip)).transpose()?;
        let known = [Some(head.now.commit), tracked, retired];
        let mut own =
            repo.history.commits_beyond(&Vec::from_iter(known.into_iter().flatten()), tip)?;
        own.reverse();
        Ok(Self { head, tip, pulled: pulled.flatten(), own })
    }

    pub(crate) fn why_never_pushed(&self) -> Result<Option<Held>> {
        if let Some(held) = self.wrong_branch()? {
            return Ok(Some(held));
        }
        // Without a remote nothing leaves. Should one be added, the push is checked again.
        if self.head.now.repo.remote.url().is_none() {
            return Ok(None);
        }
        // The commits may themselves allow a value that only looks like a secret.
        let config = config::in_force(&self.head.now.repo, self.tip)?.into();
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

    /// The commit that made the configuration name another branch, unless a later one undoes that.
    fn wrong_branch(&self) -> Result<Option<Held>> {
        let repo = &self.head.now.repo;
        let theirs = config::in_tree(repo, repo.objects.tree_of(self.tip)?)?;
        let Some((theirs, shared)) = theirs.zip(self.head.now.config.branch.as_ref()) else {
            return Ok(None);
        };
        let Some(problem) = theirs.wrong_branch(shared) else { return Ok(None) };
        let has_it =
            |id: &Id| shared_branch::named_at(repo, *id).is_ok_and(|name| name == theirs.branch);
        let culprit =
            self.own.iter().rfind(|(id, own)| has_it(id) && !own.parents.iter().any(has_it));
        let refused = Refusal { path: CONFIG_PATH.into(), reason: Reason::BadConfig(problem) };
        Ok(culprit.map(|(id, _)| Held { commit: Some(*id), fault: Fault::File(refused) }))
    }

    /// History is published commit by commit, so each is judged, and then what their merge does.
    pub(crate) fn why_not_as_saves(&self) -> Result<Option<Held>> {
        let (repo, head) = (&self.head.now.repo, &self.head.now);
        let mut parent = self.head.clone();
        for (id, commit) in &self.own {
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
        let trees = [before.now.tree, after.now.tree, repo.objects.tree_of(self.tip)?];
        let mut changes = offered::merged(repo, trees)?;
        changes.retain(|change| !is_derived(change));
        let verdict = GateContext::new(&before.now).gate(Offer::Save).check_review(&changes);
        Ok(verdict.err().map(|refused| Held { commit: None, fault: Fault::File(refused) }))
    }

    /// The links in a person's commits are theirs, as those in their saves are.
    pub(crate) fn record_links(&self) -> Result<()> {
        let mut transaction = self.head.clone();
        // A bare repository has no files for a link to publish.
        for (id, commit) in self.own.iter().filter(|_| self.head.now.repo.dirs.root().is_some()) {
            let [parent] = commit.parents[..] else { continue };
            // A rebase makes Cairn's own commits anew, and their links are not the person's.
            if commit.author.email != commit.committer.email
                || commit.author.name != commit.committer.name
            {
                continue;
            }
            transaction.move_to(parent)?;
            let before = transaction.now.clone();
            transaction.move_to(*id)?;
            let paths = transaction.now.catalog.changes_since(&before.catalog);
            let context = GateContext::new(&before);
            context.record_links(&transaction.now.catalog, &paths, &Grant::everything())?;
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
        if repo.objects.file(head, change.path.as_ref())? != change.new {
            differences.push(change);
        }
    }
    let context =
        GateContext::new(before).replacing(differences.iter().filter_map(offered::replaced));
    let (gate, mut attributes) = (context.gate(Offer::Save), Attributes::new(repo, commit.tree));
    let deleted: Vec<_> = differences.iter().filter(|change| change.new.is_none()).collect();
    let mut removed = Removed::new(before, deleted.iter().map(|change| change.path.as_ref()));
    let mut changes = Vec::new();
    for difference in &differences {
        let mut change = offered::stored(repo, &mut attributes, difference)?;
        change.moved = removed.source_of(&change);
        if let Err(refused) = gate.check_file(&change) {
            return Ok(Err(refused));
        }
        changes.push(offered::without_attachment(change));
    }
    let entries = deleted
        .iter()
        .filter_map(|change| before.catalog.get(note_path(change.path.as_ref())?.as_str()));
    let arrived: HashSet<_> =
        differences.iter().filter_map(|change| Some(version_of(change.new?.id))).collect();
    if is_mass_deletion(entries, &arrived) {
        return Ok(Err(Refusal { path: deleted[0].path.clone(), reason: Reason::MassDeletion }));
    }
    Ok(gate.sort(&changes).into_iter().collect())
}
