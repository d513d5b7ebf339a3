//! The gate, and which of its guards apply. `file` judges one file, and `commit` all together.

use cairn_catalog::Catalog;

use crate::{Config, Grant, Offer, Scope, Surroundings};

/// Judges changes to one state of a notebook.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    /// The notes before the change.
    pub catalog: &'a Catalog,
    /// The rules in force. A change to them counts only from the next commit.
    pub config: &'a Config,
    /// How the change was offered.
    pub offer: Offer<'a>,
    /// What git and the disk know.
    pub surroundings: &'a dyn Surroundings,
}

impl<'a> Gate<'a> {
    /// Whether the offer could be refused for its effect on any note. Mostly it cannot, and then
    /// nothing needs to be worked out.
    pub(crate) fn guards_effects(&self) -> bool {
        self.confined_grant().is_some() || self.guards_review() || self.guards_filters()
    }

    pub(crate) fn confined_grant(&self) -> Option<&'a Grant> {
        self.offer.grant().filter(|grant| !grant.allows_everywhere(Scope::Write))
    }

    pub(crate) fn guards_review(&self) -> bool {
        self.offer.is_direct() && !self.config.review.is_empty()
    }

    pub(crate) fn guards_filters(&self) -> bool {
        self.offer.grant().is_some() && self.surroundings.has_filtered_notes()
    }
}
