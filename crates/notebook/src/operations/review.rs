//! Listing, accepting and rejecting proposals.

use std::sync::Arc;

use cairn_api::{
    Part, ProposalDetail, Proposals, ProposedChange, Publishing, Review, Reviewed, Waiting, Window,
};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Commit, Id, Repository};
use cairn_note::NotePath;
use cairn_rules::{Caller, note_path, secret};
use cairn_store::author::signature;
use cairn_store::keys::Key;
use cairn_store::leaks::first_secret;
use cairn_store::merging::{MergeSide, base_tree, merge};
use cairn_store::{Snapshot, oversize};
use cairn_sync::{Exchange, Outbox, Proposal, Rejection, Rejections};

use crate::notebook::Notebook;
use crate::options::Role;
use crate::redact;
use crate::view::proposal::CHANGES_SHOWN;
use crate::view::{View, timestamp};
use crate::write::plan::Plan;
use crate::write::proposal::{REASON_CHARS, named, rejected};
use crate::write::route::Writes;

/// A shorter start of a commit's id could fit the next commit too.
const SHORTEST_COMMIT: usize = 7;

/// An older one is still told to whoever asks for it by its id.
const REJECTIONS_LISTED: usize = 10;

pub(crate) fn list(notebook: &Notebook, caller: &Caller) -> Result<Proposals> {
    let (warnings, snapshot) =
        (Vec::from_iter(fetch_if_nothing_does(notebook, caller)), notebook.store().snapshot());
    let view = View::new(&snapshot, caller);
    let open = visible(&view, notebook)?;
    let listed = open.iter().map(|proposal| summarize(&view, notebook, proposal));
    let rejected =
        rejections(&view, notebook)?.into_iter().take(REJECTIONS_LISTED).map(|rejection| {
            let Rejection { id, title, authors, by, time, reason, .. } = &*rejection;
            let time = timestamp(chrono::DateTime::from_timestamp(*time, 0).unwrap_or_default());
            let listed =
                cairn_api::Rejection::default().id(id).title(title).rejected_by(by).time(time);
            listed
                .author(authors.first().cloned().unwrap_or_default())
                .reason(format!("{reason:.REASON_CHARS$}"))
        });
    let open = Proposals::default().proposals(listed.collect::<Result<Vec<_>>>()?);
    Ok(open.rejected(Vec::from_iter(rejected)).warnings(warnings))
}

/// The caller's own first, since those are the ones that they look for.
fn rejections(view: &View, notebook: &Notebook) -> Result<Vec<Arc<Rejection>>> {
    let mut all = Rejections(&notebook.syncer.proposals).all()?;
    all.retain(|rejection| view.knows_of(rejection));
    all.sort_by_key(|rejection| !rejection.authors.contains(&view.caller.name));
    Ok(all)
}

/// The open proposal with this id. If it has been rejected, the error says why.
fn open_one(view: &View, notebook: &Notebook, id: &str) -> Result<Arc<Proposal>> {
    named(&visible(view, notebook)?, id, |_| true).or_else(|mut missing| {
        if let Some(rejection) =
            rejections(view, notebook)?.iter().find(|rejection| rejection.id == id.trim())
        {
            missing.message = format!("that was {}", rejected(rejection));
            missing.next = "`cairn proposals` lists the open ones".into();
        }
        Err(missing)
    })
}

pub(crate) fn show(notebook: &Notebook, caller: &Caller, id: &str) -> Result<ProposalDetail> {
    let (proposal, changes) = page(notebook, caller, id, Window::first(CHANGES_SHOWN))?;
    Ok(ProposalDetail::default().proposal(proposal).changes(changes.items))
}

pub(crate) fn page(
    notebook: &Notebook,
    caller: &Caller,
    id: &str,
    window: Window,
) -> Result<(cairn_api::Proposal, Part<ProposedChange>)> {
    fetch_if_nothing_does(notebook, caller);
    let snapshot = notebook.store().snapshot();
    let view = View::new(&snapshot, caller);
    let proposal = open_one(&view, notebook, id)?;
    Ok((summarize(&view, notebook, &proposal)?, view.changes_in(&proposal, window)?))
}

pub(crate) fn waiting(view: &View, notebook: &Notebook) -> Result<Waiting> {
    Ok(Waiting { conflicts: view.conflicts().len(), proposals: visible(view, notebook)?.len() })
}

pub(crate) fn accept(writes: Writes, id: &str, review: &Review) -> Result<Reviewed> {
    let Writes { notebook, caller } = writes;
    if !reason_in(review)?.is_empty() {
        return Err(Error::invalid("only a rejection has a reason", "leave it out"));
    }
    let _place = notebook.syncer.remote.join_line()?;
    let (proposal, reviewed) = under_review(notebook, caller, id, review)?;
    proposal.check_size()?;
    let conflict_count = || View::new(&notebook.store().snapshot(), caller).conflicts().len();
    let (before, planned) = (conflict_count(), proposal.clone());
    let write = writes
        .new_write(Key::default(), move |view, head| plan_acceptance(view, head, &planned))?;
    writes.publish_or_drop(write).map_err(|mut error| {
        if error.code == ErrorCode::Refused {
            let place = reviewed.proposal.link.as_deref().unwrap_or("the forge");
            error.next = format!("if the branch is protected, merge it at {place}");
        }
        redact::remote(caller, error)
    })??;
    Outbox::lock(&notebook.syncer.proposals).close_accepted(&proposal)?;
    let warning = "it clashed with a later change, and both are kept; see `cairn conflicts`";
    let warnings = Vec::from_iter((conflict_count() > before).then(|| warning.into()));
    Ok(reviewed.accepted(true).warnings(warnings))
}

pub(crate) fn reject(
    notebook: &Notebook,
    caller: &Caller,
    id: &str,
    review: &Review,
) -> Result<Reviewed> {
    let reason = reason_in(review)?;
    let _place = notebook.syncer.remote.join_line()?;
    let (proposal, reviewed) = under_review(notebook, caller, id, review)?;
    let snapshot = notebook.store().snapshot();
    let view = View::new(&snapshot, caller);
    view.require_say_in(&proposal)?;
    // Whoever takes their own proposal back without a word may make it again.
    let is_withdrawn = reason.is_empty() && view.is_author_of(&proposal);
    let rejection = Rejection::of(
        &notebook.store().repo,
        &proposal,
        &signature(&caller.name, &caller.email),
        reason,
    )?;
    let exchange = Exchange::begin(&notebook.syncer);
    let untold = exchange.discard(&proposal, (!is_withdrawn).then_some(&rejection));
    let untold = untold.map_err(|error| redact::remote(caller, error))?.map(|error| {
        format!(
            "other machines do not know of the rejection yet: {}",
            redact::remote(caller, error)
        )
    });
    Ok(reviewed.warnings(Vec::from_iter(untold)))
}

/// It goes to the remote, as a note would.
fn reason_in(review: &Review) -> Result<&str> {
    let reason = review.reason.as_deref().unwrap_or_default().trim();
    if reason.chars().nth(REASON_CHARS).is_some() {
        let message = format!("the reason is over the limit of {REASON_CHARS} characters");
        return Err(Error::new(ErrorCode::TooLarge, message, "shorten it"));
    }
    match secret::in_text(reason).pop() {
        Some(found) => Err(Error::new(
            ErrorCode::Secret,
            format!("the reason holds {found}"),
            "say it without quoting that",
        )),
        None => Ok(reason),
    }
}

/// The proposal as the remote has it now, provided that this is what the reviewer has seen.
fn under_review(
    notebook: &Notebook,
    caller: &Caller,
    id: &str,
    review: &Review,
) -> Result<(Arc<Proposal>, Reviewed)> {
    let fetched =
        notebook.syncer.fetch_if_possible().map_err(|error| redact::remote(caller, error));
    let snapshot = notebook.store().snapshot();
    let view = View::new(&snapshot, caller);
    let proposal = open_one(&view, notebook, id);
    let proposal = proposal.map_err(|missing| fetched.err().unwrap_or(missing))?;
    if let Some(seen) = review.commit.as_deref().map(str::trim)
        && !(seen.len() >= SHORTEST_COMMIT && proposal.tip.to_string().starts_with(seen))
    {
        let message = format!("proposal {} has changed since it was read", proposal.id);
        return Err(Error::new(ErrorCode::PreconditionFailed, message, "review it again"));
    }
    let reviewed = Reviewed::default().proposal(summarize(&view, notebook, &proposal)?);
    Ok((proposal, reviewed))
}

pub(super) fn visible(view: &View, notebook: &Notebook) -> Result<Vec<Arc<Proposal>>> {
    let mut open = notebook.syncer.proposals.open()?;
    open.retain(|proposal| view.sees_all_of(proposal));
    Ok(open)
}

/// Returns why the list may be old, if it may.
fn fetch_if_nothing_does(notebook: &Notebook, caller: &Caller) -> Option<String> {
    if notebook.options.role == Role::Observer || notebook.publishing() != Publishing::OnRequest {
        return None;
    }
    let failure = redact::remote(caller, notebook.syncer.fetch_if_possible().err()?);
    Some(format!("these are as of the last fetch: {failure}"))
}

fn summarize(view: &View, notebook: &Notebook, proposal: &Proposal) -> Result<cairn_api::Proposal> {
    let author = proposal.commits.first().map(|first| &first.author);
    let created = chrono::DateTime::from_timestamp(author.map_or(0, |first| first.time), 0);
    let paths: Vec<_> = proposal.files.iter().map(|file| file.change.path.to_string()).collect();
    let is_sent = notebook.syncer.proposals.is_sent(proposal)?;
    let link = notebook.pull_requests.link_to(&proposal.id);
    let withdrawn = view.visible(view.withdrawn_since(proposal)?);
    Ok(cairn_api::Proposal::default()
        .id(&proposal.id)
        .title(proposal.title())
        .author(author.map_or("", |author| &author.name))
        .created(timestamp(created.unwrap_or_default()))
        .commit(proposal.tip.to_string())
        .paths(paths)
        .too_large(proposal.excess.as_ref().map(|excess| format!("it {excess}")))
        .published(is_sent)
        // The link gives the remote's address away.
        .link(link.filter(|_| is_sent && view.sees_everything()))
        .may_accept(view.require_acceptor(proposal).is_ok() && withdrawn.is_empty())
        .withdrawn_since(withdrawn)
        .may_reject(view.require_say_in(proposal).is_ok()))
}

/// A merge commit by the reviewer, so that history says who let it in.
fn plan_acceptance(view: &View, snapshot: &Snapshot, proposal: &Proposal) -> Result<Plan> {
    view.require_acceptor(proposal)?;
    let (repo, head) = (&snapshot.repo, snapshot.commit);
    let subject = format!("Accept proposal {}: {}", proposal.id, proposal.title());
    let first = proposal.files.iter().find_map(|file| note_path(file.change.path.as_ref()));
    let mut plan = Plan::new(subject, &first.map_or_else(|| NotePath::new("NOTEBOOK.md"), Ok)?);
    if repo.history.contains(head, proposal.tip)? {
        return Ok(plan);
    }
    if let Some(note) = view.withdrawn_since(proposal)?.first() {
        let message =
            format!("proposal {} corrects {note}, which has been withdrawn since", proposal.id);
        let next = "reject it; if the fact holds after all, write it anew in place of that note";
        return Err(Error::new(ErrorCode::Superseded, message, next));
    }
    // Anybody can push a branch of that name. The gate will judge its net change as a write, and
    // its commits, which join the shared history, must hold no credential either.
    let commits = repo.history.commits_beyond(&[head], proposal.tip)?;
    check_history(repo, proposal, &commits)?;
    if let Some(held) = first_secret(snapshot, &commits)? {
        let message = if view.sees_everything() {
            held.to_string()
        } else {
            "one of its commits holds a secret".into()
        };
        let next = "reject it and revoke the credential; if it is no secret, `cairn check` says how to allow it";
        let message = format!("cannot accept proposal {}: {message}", proposal.id);
        return Err(Error::new(ErrorCode::Secret, message, next));
    }
    let base = base_tree(repo, head, proposal.tip)?;
    let tree = merge(repo, base, MergeSide::Commit(head), MergeSide::Commit(proposal.tip))?;
    plan.merge = Some((proposal.tip, tree));
    Ok(plan)
}

/// A small net change can hide a commit that adds a billion files and one that removes them.
fn check_history(repo: &Repository, proposal: &Proposal, commits: &[(Id, Commit)]) -> Result<()> {
    let mut steps = Vec::new();
    for (_, commit) in commits {
        steps.push([repo.objects.tree_before(commit)?, commit.tree]);
        for other in commit.parents.iter().skip(1) {
            steps.extend(
                repo.objects.commit_if_present(*other)?.map(|other| [other.tree, commit.tree]),
            );
        }
    }
    let Some(how) = oversize::unfolding(repo, &steps)? else { return Ok(()) };
    let message = format!("the history of proposal {} {how}", proposal.id);
    Err(Error::new(ErrorCode::TooLarge, message, "reject it, or have its commits squashed"))
}
