//! The text of a pull request.
//!
//! Whatever a note says goes into indented code. There a forge sees no mention, no issue to close
//! and no quick action, and no line can end the block.

use std::sync::Arc;

use cairn_api::{ProposedAction, ProposedChange, Window};
use cairn_error::Result;
use cairn_forge::{Description, PullRequests};
use cairn_git::Patience;
use cairn_rules::{Caller, Grant};
use cairn_store::message::inert;
use cairn_store::{Snapshot, Store};
use cairn_sync::{DERIVED, Proposal, Proposals, Reviewers};
use cairn_worktree::Folder;

use crate::view::View;
use crate::view::proposal::CHANGES_SHOWN;

/// A push option is an argument, Windows takes 32,767 characters of those, and escaping needs room.
const DESCRIPTION_BYTES: usize = 24_000;

/// Enough for a fact. The pull request's own diff has the rest.
const TEXT_CHARS: usize = 2000;

/// A forge does not wrap code, and two blocks must fit side by side.
const WIDTH: usize = 96;
const COLUMN_WIDTH: usize = 46;

/// Tells reviewers of a proposal through a pull request.
pub(crate) struct OnTheForge {
    pub(crate) store: Arc<Store<Folder>>,
    pub(crate) requests: Arc<PullRequests>,
}

impl Reviewers for OnTheForge {
    fn push_options(&self, proposal: &Proposal) -> Result<Vec<String>> {
        self.requests.push_options(|| self.describe(proposal))
    }

    fn pushed(&self, id: &str, options: &[String], words: &str) -> Result<()> {
        self.requests.note_push(id, options, words)
    }

    fn follow_up(&self, proposals: &Proposals, patience: &Patience) -> Result<()> {
        let tips = proposals.tips()?;
        self.requests.retain(|id| tips.contains_key(id))?;
        let describe =
            |id: &str| proposals.as_sent(id)?.map(|sent| self.describe(&sent)).transpose();
        self.requests.open_due(describe, patience)
    }
}

impl OnTheForge {
    fn describe(&self, proposal: &Proposal) -> Result<Description> {
        if proposal.id == DERIVED {
            let body = "Cairn rebuilt the overview, the indexes and the backlinks from the notes on \
                the shared branch, and replaces this whenever that branch moves. It changes no \
                note. `cairn check` passes it only if it equals a rebuild.\n";
            return Ok(Description { title: inert(&proposal.title()), body: body.into() });
        }
        // Whoever can read the pull request can read the repository.
        let (name, email) = Default::default();
        let reader = Caller::new(name, email, Grant::everything());
        // Not what readers here are shown, which has unpublished saves and notes under a filter.
        let head = self.store.trial()?;
        let catalog = head.unfiltered().clone();
        let shared = Snapshot { catalog, filtered: Default::default(), ..head.now };
        let changes =
            View::new(&shared, &reader).changes_in(proposal, Window::first(CHANGES_SHOWN))?.items;
        let authors = Vec::from_iter(proposal.authors()).join(", ");
        Ok(Description { title: inert(&proposal.title()), body: body(&authors, &changes) })
    }
}

fn body(authors: &str, changes: &[ProposedChange]) -> String {
    let mut body = format!("Proposed by\n\n{}", code(authors, WIDTH));
    for section in changes.iter().map(section) {
        if body.len() + section.len() > DESCRIPTION_BYTES {
            body += "\nThere is more than fits here; see the changed files.\n";
            break;
        }
        body += &section;
    }
    body + "\nMerge it in any way to accept it. Until then it is in nobody's search or context.\n"
}

fn section(change: &ProposedChange) -> String {
    let ProposedChange { path, kind, title, body, replaces, diff, .. } = change;
    let note = |title: &str, body: &str, path: &str, width| {
        let parts = [title, body.trim(), path].into_iter().filter(|part| !part.is_empty());
        code(&parts.collect::<Vec<_>>().join("\n\n"), width)
    };
    let beside = |heading: &str| {
        let old = replaces.iter().map(|old| note(&old.title, &old.body, &old.path, COLUMN_WIDTH));
        format!(
            "<table>\n<tr><th>Now</th><th>{heading}</th></tr>\n<tr><td valign=\"top\">\n\n{}\n\
             </td><td valign=\"top\">\n\n{}\n</td></tr>\n</table>\n",
            old.collect::<Vec<_>>().join("\nand\n\n"),
            note(title, body, path, COLUMN_WIDTH),
        )
    };
    let hunks = diff.find("\n@@").map_or("", |at| &diff[at + 1..]);
    let (verb, text) = match change.action {
        ProposedAction::Add => ("Adds", note(title, body, path, WIDTH)),
        ProposedAction::Delete => ("Deletes", note(title, body, path, WIDTH)),
        ProposedAction::Supersede => ("Supersedes with", beside("Proposed")),
        ProposedAction::Retract => ("Retracts", beside("Why it is withdrawn")),
        ProposedAction::Move => {
            let from = replaces.first().map_or("", |old| &old.path);
            ("Moves", code(&format!("from {from}\nto   {path}\n\n{hunks}"), WIDTH))
        }
        _ => ("Edits", code(&format!("{path}\n\n{hunks}"), WIDTH)),
    };
    format!("\n### {verb} a {kind}\n\n{text}")
}

fn code(text: &str, width: usize) -> String {
    let mut shown: String = text.trim_end().chars().take(TEXT_CHARS).collect();
    if shown.len() < text.trim_end().len() {
        shown.push('…');
    }
    let is_odd = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    // GitLab finds the words that close an issue in code too.
    let shown = inert(&shown.replace("\r\n", "\n").replace(is_odd, " "));
    textwrap::wrap(&shown, width).iter().map(|line| format!("    {line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use cairn_api::ReplacedNote;

    use super::*;

    #[test]
    fn a_note_cannot_speak_to_the_forge() {
        let text = "```\n/merge\r/approve\n\n</td></table>@everyone closes #1";
        let old = ReplacedNote::default().title("@old").body(text);
        let change = ProposedChange::default().kind("memory").title("/close").body(text);
        let changes = [change.clone().action(ProposedAction::Supersede).replaces([old]), change];

        let body = body("@all", &changes);
        assert!(!body.contains("closes #1") && !body.contains("@everyone"), "{body}");
        let body = cairn_store::message::as_typed(&body);
        let words = ["/merge", "/approve", "/close", "@", "#1", "```"];
        let lines = body.lines().filter(|line| words.iter().any(|word| line.contains(word)));
        assert!(
            lines.clone().count() >= 8 && lines.clone().all(|line| line.starts_with("    ")),
            "{body}"
        );
    }

    #[test]
    fn a_long_proposal_is_cut_to_what_a_forge_takes() {
        let change = ProposedChange::default().action(ProposedAction::Add).body("語 ".repeat(5000));
        let body = body("Ana", &vec![change; 200]);
        assert!(body.len() < DESCRIPTION_BYTES + 200 && body.contains("more than fits"));
    }
}
