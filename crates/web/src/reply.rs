//! What a request comes to: a page, or the way to another.

use cairn_api::Receipt;

use crate::address;
use crate::layout::Page;

pub(crate) enum Reply {
    Page(Page),
    /// Where to go, and what to say there.
    Redirect(String, Vec<String>),
}

impl Reply {
    /// Leads to `place`, or to the proposal that holds the write.
    pub(crate) fn written(
        done: &str,
        place: &str,
        proposal: Option<String>,
        warnings: Vec<String>,
    ) -> Self {
        let proposed = "Proposed. It is no part of the notebook until it is accepted.";
        let (place, done) =
            proposal.map_or((place.into(), done), |id| (address::of("proposals", &id), proposed));
        Self::Redirect(place, [vec![done.into()], warnings].concat())
    }

    /// The same, for a write of one note. It leads there unless a `place` is given.
    pub(crate) fn of(done: &str, place: Option<&str>, receipt: Receipt) -> Self {
        Self::written(
            done,
            place.unwrap_or(&address::file(&receipt.path)),
            receipt.proposal,
            receipt.warnings,
        )
    }
}

impl From<Page> for Reply {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}
