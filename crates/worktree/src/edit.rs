//! A person's change to one file.

use std::sync::Arc;
use std::time::SystemTime;

use bstr::{BStr, BString};
use cairn_git::{File, Filter, Id, Repository, Stat};
use cairn_rules::{ATTRIBUTES_PATH, CONFIG_PATH, Change, Filtering, Reason, Refusal, note_path};
use cairn_store::version_of;

/// A file that differs from what Cairn knows.
#[derive(Clone)]
pub(crate) struct Edit {
    pub(crate) status: EditStatus,
    /// What the gate says of the file by itself. Readers are not shown one that it refuses.
    pub(crate) refusal: Option<Refusal>,
    /// `None` for a deletion.
    pub(crate) stat: Option<Stat>,
    /// Of a note or a rule file that has been read. Attachments are not kept in memory.
    pub(crate) content: Option<Content>,
    /// The version that it was made from.
    pub(crate) base: Option<File>,
    /// A program has it open for writing, so it may be half written.
    pub(crate) is_open: bool,
    pub(crate) seen: SystemTime,
}

#[derive(Clone)]
pub(crate) struct Content {
    pub(crate) id: Id,
    /// As git would store it.
    pub(crate) bytes: Arc<[u8]>,
    /// As people read it, which differs under a filter.
    pub(crate) text: Arc<[u8]>,
    pub(crate) filter: Option<Arc<Filter>>,
    /// The filter is not set up or has failed, so `bytes` are the `text`.
    pub(crate) is_unfiltered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EditStatus {
    /// To be committed after the quiet period, if the gate passes it.
    Saved,
    /// In a commit of the person's, which will bring it in.
    Committed,
    /// Saved on top of such a commit, whose text it would publish along with its own.
    OnCommit,
    /// Staged: the person is making a commit of their own.
    Staged,
    /// git was told not to look at it.
    Overlooked,
    /// git ignores it, and a shared file has since taken its name.
    Ignored,
    /// git ignored it, until the rule went by a teammate's commit or a git command.
    OnceIgnored,
    /// A filter encrypted it, until the rule went.
    OnceEncrypted,
}

/// Whether a file is read as soon as it is saved, and kept in memory: a note, a canvas, or a file of rules.
pub(crate) fn is_text(path: &BStr) -> bool {
    path == CONFIG_PATH
        || path == ATTRIBUTES_PATH
        || note_path(path).is_some_and(|path| path.can_link())
}

impl Edit {
    /// The edit as the gate sees it. Where the file has not been read, only its kind and size are known.
    pub(crate) fn change(&self, path: &BString) -> Change {
        let new = self.stat.map(|stat| match &self.content {
            Some(content) => cairn_rules::Content { is_regular: stat.is_file, ..content.offered() },
            None => cairn_rules::Content::unread(stat.is_file, stat.size),
        });
        let filter = self.content.as_ref().and_then(|content| {
            let outcome =
                if content.is_unfiltered { Filtering::Unavailable } else { Filtering::Applied };
            Some(cairn_rules::Filter { name: content.filter.as_ref()?.name.clone(), outcome })
        });
        let old = self.base.map(|base| version_of(base.id));
        Change { filter, ..Change::new(path.clone(), old, new) }
    }

    /// A file that is still open may be half written, unless all that it had is still there.
    pub(crate) fn is_whole(&self, repo: &Repository) -> bool {
        let Some((content, base)) = self.content.as_ref().zip(self.base) else { return true };
        !self.is_open
            || repo.objects.read(base.id).is_ok_and(|base| content.bytes.starts_with(&base))
    }

    /// One half of a move may need review by itself, and yet pass with the other.
    pub(crate) fn may_pass(&self) -> bool {
        self.refusal.as_ref().is_none_or(|refusal| refusal.reason.needs_review())
    }

    /// Whether the person keeps the file to themselves, so that not even its digest may be told.
    pub(crate) fn is_private(&self) -> bool {
        use EditStatus::{Ignored, OnceEncrypted, OnceIgnored, Overlooked};
        let reason = self.refusal.as_ref().map(|refusal| &refusal.reason);
        matches!(self.status, Ignored | OnceIgnored | OnceEncrypted | Overlooked)
            || matches!(reason, Some(Reason::Private | Reason::Ignored))
    }
}

impl Content {
    fn offered(&self) -> cairn_rules::Content {
        let is_lfs = self.filter.as_ref().is_some_and(|filter| filter.is_lfs());
        let published = if is_lfs { &self.text } else { &self.bytes }.clone();
        cairn_rules::Content { published, ..cairn_rules::Content::of(self.text.clone()) }
    }
}
