//! Reviewing proposals.

use cairn_api::{
    Operations, Proposal, ProposalDetail, Proposals, ProposedAction, Rejection, Review, Reviewed,
};
use cairn_note::{count, shell_word};

use crate::context::{Context, Outcome};
use crate::output::Page;

/// Enough to recognise a proposal in a list.
const PATHS_LISTED: usize = 3;

/// Enough for `--commit` to tell two versions of one proposal apart.
const COMMIT_DIGITS: usize = 12;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the proposals that wait for review, or show what one would change
    Proposals {
        /// The proposal to show
        id: Option<String>,
    },
    /// Make a proposal part of the notebook
    Accept(Verdict),
    /// Close a proposal without taking it
    Reject {
        #[command(flatten)]
        verdict: Verdict,
        /// Why, for whoever proposed it to read
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Verdict {
    /// The proposal, as `cairn proposals` names it
    id: String,
    /// Only if nothing has been added to it since this commit
    #[arg(long)]
    commit: Option<String>,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Proposals { id: None } => context.show(|notebook| notebook.proposals(), list),
            Self::Proposals { id: Some(id) } => {
                context.show(|notebook| notebook.proposal(id), detail)
            }
            Self::Accept(Verdict { id, commit }) => {
                let review = Review::default().commit(commit);
                context.show(|notebook| notebook.accept(id, review), verdict)
            }
            Self::Reject { verdict: Verdict { id, commit }, reason } => {
                let review = Review::default().commit(commit).reason(reason);
                context.show(|notebook| notebook.reject(id, review), verdict)
            }
        }
    }
}

fn heading(proposal: &Proposal, page: &mut Page) {
    let Proposal { id, title, author, created, .. } = proposal;
    let unsent = if proposal.published { "" } else { ", only on this machine" };
    page.line(format!("{id}  {title}"));
    page.line(format!("  by {author} on {created:.10}{unsent}"));
    proposal.too_large.iter().for_each(|why| page.line(format!("  too large to accept: {why}")));
    proposal.link.iter().for_each(|link| page.line(format!("  {link}")));
}

fn list(open: &Proposals, page: &mut Page) {
    for proposal in &open.proposals {
        heading(proposal, page);
        proposal.paths.iter().take(PATHS_LISTED).for_each(|path| page.line(format!("  {path}")));
        if let Some(more @ 1..) = proposal.paths.len().checked_sub(PATHS_LISTED) {
            page.line(format!("  and {}", count(more, "other file")));
        }
    }
    for Rejection { id, title, author, rejected_by, time, reason, .. } in &open.rejected {
        let colon = if reason.is_empty() { "" } else { ": " };
        page.line(format!("{id}  {title} [rejected]"));
        page.line(format!("  by {author}; {rejected_by} rejected it on {time:.10}{colon}{reason}"));
    }
    page.line(match open.proposals.len() {
        0 => "no open proposals",
        _ => "next: `cairn proposals ID` shows one; then `cairn accept ID` or `cairn reject ID --reason TEXT`",
    });
    open.warnings.iter().for_each(|warning| page.line(format!("note: {warning}")));
}

fn detail(detail: &ProposalDetail, page: &mut Page) {
    let ProposalDetail { proposal, changes, .. } = detail;
    heading(proposal, page);
    for change in changes {
        page.line("");
        let mut note = |sign: char, title: &str, body: &str| {
            let lines = [title].into_iter().chain(body.trim().lines());
            lines.for_each(|line| page.line(format!("  {sign} {line}")));
        };
        let is_new = matches!(
            change.action,
            ProposedAction::Add | ProposedAction::Supersede | ProposedAction::Retract
        );
        if is_new && !["file", "derived"].contains(&change.kind.as_str()) {
            for old in &change.replaces {
                note('-', &format!("{}  ({})", old.title, old.path), &old.body);
            }
            note('+', &format!("{}  ({})", change.title, change.path), &change.body);
        } else {
            for old in &change.replaces {
                page.line(format!("  moves {} to {}", old.path, change.path));
            }
            change.diff.lines().skip(1).for_each(|line| page.line(format!("  {line}")));
        }
    }
    for change in detail.changes.iter().filter(|change| change.clash.is_some()) {
        page.line(format!(
            "note: {} has changed since, so accepting files a conflict",
            change.path
        ));
    }
    // Anybody who can push a branch chooses its id.
    let (id, commit) = (shell_word(&proposal.id), &proposal.commit);
    page.line("");
    if let more @ 1.. = detail.files_not_shown() {
        page.line(format!("note: it changes {} than can be shown here", count(more, "more file")));
    }
    match proposal.withdrawn_since.first() {
        Some(note) => {
            page.line(format!("note: {note} has been withdrawn since, so this cannot be accepted"));
            page.line(format!("next: cairn reject {id}"));
        }
        None => page.line(format!("next: cairn accept {id} --commit {commit:.COMMIT_DIGITS$}")),
    }
}

fn verdict(reviewed: &Reviewed, page: &mut Page) {
    let Proposal { id, title, .. } = &reviewed.proposal;
    page.line(format!("{} {id}: {title}", if reviewed.accepted { "accepted" } else { "rejected" }));
    if !reviewed.accepted {
        let kept = shell_word(&format!("refs/cairn/rejected/{id}"));
        page.line(format!("  this clone keeps what it held: git show {kept}"));
    }
    reviewed.warnings.iter().for_each(|warning| page.line(format!("note: {warning}")));
}
