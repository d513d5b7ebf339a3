//! Listing, accepting and rejecting proposals.

use std::sync::Arc;

use cairn_api::{ErrorCode, ProposalDetail, Proposals, Review, Reviewed};
use cairn_git::{Commit, Id, PROPOSAL_BRANCHES, Repository};
use cairn_note::NotePath;
use cairn_rules::note_path;

use super::{Publishing, Session};
use crate::commits::first_secret;
use crate::error::{Error, Result};
use crate::idempotency::Key;
use crate::merging::{Source, base_tree, merge};
use crate::plan::Plan;
use crate::proposal::Proposal;
use crate::sync::QueuedEdit;
use crate::view::View;
use crate::{Role, Scope, oversize};

/// A shorter start of a commit's id could fit the next commit too.
const SHORTEST_COMMIT: usize = 7;

impl Session<'_> {
    pub(crate) fn proposals(&self) -> Result<Proposals> {
        let warnings = Vec::from_iter(self.look_for_proposals()?);
        let snapshot = self.engine.desk.snapshot();
        let view = View::new(&snapshot, self.caller);
        let open = self.visible_proposals(&view)?;
        let listed = open.iter().map(|proposal| self.engine.summarize(&view, proposal));
        Ok(Proposals::default().proposals(listed.collect::<Result<Vec<_>>>()?).warnings(warnings))
    }

    pub(crate) fn proposal(&self, id: String) -> Result<ProposalDetail> {
        self.look_for_proposals()?;
        let snapshot = self.engine.desk.snapshot();
        let view = View::new(&snapshot, self.caller);
        let proposal = named(&self.visible_proposals(&view)?, &id, |_| true)?;
        let detail = ProposalDetail::default().proposal(self.engine.summarize(&view, &proposal)?);
        Ok(detail.changes(view.changes_in(&proposal)?))
    }

    pub(crate) fn accept(&self, id: String, review: Review) -> Result<Reviewed> {
        self.require_somewhere(Scope::Write)?;
        let (engine, _place) = (self.engine, self.engine.link.join_line()?);
        let (proposal, reviewed) = self.under_review(&id, &review)?;
        proposal.check_size()?;
        let (before, planned) = (self.conflict_count(), proposal.clone());
        let edit = QueuedEdit {
            caller: self.caller.clone(),
            key: Key::new(None, false, &())?,
            reference: String::new(),
            if_match: None,
            plan: Box::new(move |view| plan_acceptance(view, &planned)),
        };
        engine.publish_or_drop(&edit).map_err(|mut error| {
            if error.code() == ErrorCode::Refused {
                let place = reviewed.proposal.link.as_deref().unwrap_or("the forge");
                error.0.next = format!("if the branch is protected, merge it at {place}");
            }
            self.discreetly(error)
        })??;
        engine.close_accepted(&proposal)?;
        let warning = "it clashed with a later change, and both are kept; see `cairn conflicts`";
        let warnings = Vec::from_iter((self.conflict_count() > before).then(|| warning.into()));
        Ok(reviewed.accepted(true).warnings(warnings))
    }

    pub(crate) fn reject(&self, id: String, review: Review) -> Result<Reviewed> {
        self.require_somewhere(Scope::Propose)?;
        let _place = self.engine.link.join_line()?;
        let (proposal, reviewed) = self.under_review(&id, &review)?;
        View::new(&self.engine.desk.snapshot(), self.caller).require_say_in(&proposal)?;
        let _lane = self.engine.link.lane.lock();
        let discarded = self.engine.discard(&proposal, &self.engine.patience());
        discarded.map(|()| reviewed).map_err(|error| self.discreetly(error))
    }

    /// The proposal as the remote has it now, provided that this is what the reviewer has seen.
    fn under_review(&self, id: &str, review: &Review) -> Result<(Arc<Proposal>, Reviewed)> {
        let fetched = self.engine.fetch_if_possible().map_err(|error| self.discreetly(error));
        let snapshot = self.engine.desk.snapshot();
        let view = View::new(&snapshot, self.caller);
        let proposal = named(&self.visible_proposals(&view)?, id, |_| true);
        let proposal = proposal.map_err(|missing| fetched.err().unwrap_or(missing))?;
        if let Some(seen) = review.commit.as_deref().map(str::trim)
            && !(seen.len() >= SHORTEST_COMMIT && proposal.tip.to_string().starts_with(seen))
        {
            let message = format!("proposal {} has changed since it was read", proposal.id);
            return Err(Error::new(ErrorCode::PreconditionFailed, message, "review it again"));
        }
        let reviewed = Reviewed::default().proposal(self.engine.summarize(&view, &proposal)?);
        Ok((proposal, reviewed))
    }

    pub(super) fn visible_proposals(&self, view: &View) -> Result<Vec<Arc<Proposal>>> {
        let mut open = self.engine.open_proposals()?;
        open.retain(|proposal| view.sees_all_of(proposal));
        Ok(open)
    }

    /// Fetches, unless that happens anyway. Returns why the list may be old, if it may.
    fn look_for_proposals(&self) -> Result<Option<String>> {
        if self.engine.options.role == Role::Observer || self.publishing()? != Publishing::OnRequest
        {
            return Ok(None);
        }
        let failure = self.engine.fetch_if_possible().err().map(|error| self.discreetly(error));
        Ok(failure.map(|error| format!("these are as of the last fetch: {error}")))
    }

    fn conflict_count(&self) -> usize {
        View::new(&self.engine.desk.snapshot(), self.caller).conflicts().len()
    }
}

/// By its id or its branch, among those for which `is_known` holds.
pub(super) fn named(
    open: &[Arc<Proposal>],
    id: &str,
    is_known: impl Fn(&Proposal) -> bool,
) -> Result<Arc<Proposal>> {
    let id = id.trim().trim_start_matches(PROPOSAL_BRANCHES);
    open.iter().find(|it| it.id == id && is_known(it)).cloned().ok_or_else(|| {
        let next = "it may have been accepted or rejected; `cairn proposals` lists the open ones";
        Error::new(
            ErrorCode::NotFound,
            format!("no open proposal is called {:?}", format!("{id:.100}")),
            next,
        )
    })
}

/// A merge commit by the reviewer, so that history says who let it in.
fn plan_acceptance(view: &View, proposal: &Proposal) -> Result<Plan> {
    view.require_acceptor(proposal)?;
    let (repo, head) = (&view.snapshot.repo, view.snapshot.commit);
    let subject = format!("Accept proposal {}: {}", proposal.id, proposal.title());
    let first = proposal.files.iter().find_map(|file| note_path(file.change.path.as_ref()));
    let plan = Plan::new(subject, &first.map_or_else(|| NotePath::new("NOTEBOOK.md"), Ok)?);
    if repo.contains(head, proposal.tip)? {
        return Ok(plan);
    }
    // Anybody can push a branch of that name. The gate will judge its net change as a write, and
    // its commits, which join the shared history, must hold no credential either.
    let commits = repo.commits_beyond(&[head], proposal.tip)?;
    check_history(repo, proposal, &commits)?;
    if let Some(held) = first_secret(view.snapshot, &commits)? {
        let message = if view.sees_everything() {
            held.to_string()
        } else {
            "one of its commits holds a secret".into()
        };
        let next = "reject it and revoke the credential; if it is no secret, `cairn check` says how to allow it";
        return Err(Error::new(
            ErrorCode::Secret,
            format!("cannot accept proposal {}: {message}", proposal.id),
            next,
        ));
    }
    let base = base_tree(repo, head, proposal.tip)?;
    let tree = merge(repo, base, Source::Commit(head), Source::Commit(proposal.tip))?;
    Ok(plan.merging(proposal.tip, tree))
}

/// A small net change can hide a commit that adds a billion files and one that removes them.
fn check_history(repo: &Repository, proposal: &Proposal, commits: &[(Id, Commit)]) -> Result<()> {
    let mut steps = Vec::new();
    for (_, commit) in commits {
        steps.push([repo.tree_before(commit)?, commit.tree]);
        for other in commit.parents.iter().skip(1) {
            steps.extend(repo.commit_if_present(*other)?.map(|other| [other.tree, commit.tree]));
        }
    }
    let Some(how) = oversize::unfolding(repo, &steps)? else { return Ok(()) };
    let message = format!("the history of proposal {} {how}", proposal.id);
    Err(Error::new(ErrorCode::TooLarge, message, "reject it, or have its commits squashed"))
}
