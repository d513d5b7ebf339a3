use serde::{Deserialize, Serialize};

use crate::{Fate, State};

/// What a proposal would do with one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProposedAction {
    /// Make it.
    Add,
    /// Make it, in place of other notes.
    Supersede,
    /// Make it, to withdraw other notes.
    Retract,
    /// Bring it here from the one path in `replaces`.
    Move,
    /// Remove it.
    Delete,
    /// Change it.
    #[default]
    #[serde(other)]
    Edit,
}

wire! {
    /// Writes that wait for review.
    pub struct Proposal {
        /// What to accept, reject or join it by.
        pub id: String,
        /// What its first write does.
        pub title: String,
        /// Who made that write.
        pub author: String,
        /// The files that it would change.
        pub paths: Vec<String>,
        /// RFC 3339, in UTC.
        pub created: String,
        /// Its newest git commit, which names exactly what a reviewer has seen.
        pub commit: String,
        /// The remote has all of it.
        pub published: bool,
        /// Its pull request, or the page that opens one.
        pub link: Option<String>,
        /// The caller may accept it.
        pub may_accept: bool,
        /// The caller may reject it, or add to it.
        pub may_reject: bool,
        /// The notes that it corrects, and that have been withdrawn since. It cannot be accepted then.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub withdrawn_since: Vec<String>,
        /// The limit that it is past, if any. It then lists no paths, and cannot be accepted.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub too_large: Option<String>,
    }

    /// The open proposals, oldest first.
    pub struct Proposals {
        /// The proposals.
        pub proposals: Vec<Proposal>,
        /// The latest that were rejected, the caller's own first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub rejected: Vec<Rejection>,
        /// Why the list may be out of date.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }

    /// A proposal that was closed without being taken.
    pub struct Rejection {
        /// The proposal's.
        pub id: String,
        /// What its first write did.
        pub title: String,
        /// Who made that write.
        pub author: String,
        /// Who rejected it.
        pub rejected_by: String,
        /// When: RFC 3339, in UTC.
        pub time: String,
        /// Why; empty if they did not say.
        pub reason: String,
    }

    /// A proposal, with all that it takes to judge it.
    pub struct ProposalDetail {
        /// What a list shows of it.
        #[serde(flatten)]
        pub proposal: Proposal,
        /// The first 200 files.
        pub changes: Vec<ProposedChange>,
    }

    /// One file of a proposal.
    pub struct ProposedChange {
        /// The file.
        pub path: String,
        /// What would be done with it.
        pub action: ProposedAction,
        /// The kind of note, or `file` for anything else.
        pub kind: String,
        /// The note's title.
        pub title: String,
        /// Its text after the header; for a deletion, the text that would go.
        pub body: String,
        /// The notes that it would supersede or retract.
        pub replaces: Vec<ReplacedNote>,
        /// The change to the whole file, as a unified diff.
        pub diff: String,
        /// How the file has changed since, if that clashes. Accepting then files a conflict.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub clash: Option<String>,
    }

    /// A note that a proposal would replace.
    pub struct ReplacedNote {
        /// Where it is.
        pub path: String,
        /// Its title.
        pub title: String,
        /// Its text after the header.
        pub body: String,
        /// Where it stands now, without the proposal.
        #[serde(default)]
        pub state: State,
        /// What has become of it, if it is not current.
        #[serde(default)]
        pub fate: Fate,
    }

    /// The terms on which a proposal is accepted or rejected.
    #[serde(default, deny_unknown_fields)]
    pub struct Review {
        /// Only if the proposal's `commit` still starts with this.
        pub commit: Option<String>,
        /// Why it is rejected, for its authors to read.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub reason: Option<String>,
    }

    /// A proposal that has been accepted or rejected.
    pub struct Reviewed {
        /// The proposal as it was.
        #[serde(flatten)]
        pub proposal: Proposal,
        /// Its changes are in the notebook now.
        pub accepted: bool,
        /// What the reviewer would want to know.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }
}

impl ProposalDetail {
    /// How many of the proposal's files are in none of `changes`, because there are too many.
    pub fn files_not_shown(&self) -> usize {
        let moves =
            self.changes.iter().filter(|change| change.action == ProposedAction::Move).count();
        self.proposal.paths.len().saturating_sub(self.changes.len() + moves)
    }
}
