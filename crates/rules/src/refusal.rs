//! Why the gate says no.

use bstr::BString;
use cairn_note::{NotePath, PathError};

use crate::secret::Finding;
use crate::{Change, Scope};

/// A file that may not be published, and the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The file whose change is refused.
    pub path: BString,
    /// Why.
    pub reason: Reason,
}

/// The rules that a change can break.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The grant lacks this scope on this file, which the change touches or names in its header.
    Forbidden(Scope, NotePath),
    /// It would change whether this other note is current, and the grant does not allow that.
    ForbiddenEffect(NotePath),
    /// The header names a note, but not by its whole id or path.
    LooseClaim {
        /// As the header spells it.
        name: String,
        /// The note that it seems to mean.
        meant: Option<NotePath>,
    },
    /// It changes this file, or the state of this note, which is under review.
    NeedsReview(BString),
    /// Its header gains this name, which means no note yet, and so could mean one that awaits review.
    UnknownClaim(String),
    /// It makes the configuration ask for less review, or search less for secrets.
    LoosensRules,
    /// It holds a credential.
    Secret(Finding, Where),
    /// Its header says `private: true`.
    Private,
    /// A person keeps a private file at that path.
    PrivateFileThere,
    /// git ignores the path.
    Ignored,
    /// The filter of this name is not set up here, or fails.
    BrokenFilter(String),
    /// It was committed without going through the filter of this name.
    SkippedFilter(String),
    /// A door would write, or change the state of, a note that is under a filter.
    FilteredNote {
        /// The note.
        note: NotePath,
        /// The filter's name.
        filter: String,
    },
    /// It is one half of a move out from under the filter of this name.
    LeavesFilter(String),
    /// It is an attachment that no note links to.
    Unlinked,
    /// Only this note links to the attachment, and not by the hand of anyone who could have written
    /// the attachment.
    ForeignLink(NotePath),
    /// It is a derived file.
    Derived,
    /// It is over this limit, in bytes.
    TooLarge(usize),
    /// Some system cannot hold its name.
    NotPortable(PathError),
    /// Its name is the same as this one on disks that ignore case.
    Collision(String),
    /// This symbolic link or submodule is at or above its path.
    ThroughLink(String),
    /// It is a symbolic link, a submodule or a special file.
    NotRegular,
    /// It is an editor's temporary file.
    Litter,
    /// It is in a folder of backups or of trash.
    Backup,
    /// It is a dotfile.
    Dotfile,
    /// Its name is not UTF-8, or holds a character that a path may not.
    OddName,
    /// It holds git's conflict markers.
    Markers,
    /// It would leave the configuration missing or unreadable, as the text says.
    BadConfig(String),
    /// It is one of many files that vanish at once.
    MassDeletion,
}

impl Refusal {
    pub(crate) fn of(change: &Change, reason: Reason) -> Self {
        Self { path: change.path.clone(), reason }
    }
}

impl Reason {
    /// Whether the change can be made by way of a proposal.
    pub fn needs_review(&self) -> bool {
        matches!(self, Self::NeedsReview(_) | Self::UnknownClaim(_) | Self::LoosensRules)
    }
}

/// Where a credential is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Where {
    /// In the file's path.
    Name,
    /// In the file.
    Content,
}
