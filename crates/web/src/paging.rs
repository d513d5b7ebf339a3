//! No list is cut without a count and a way on.

use cairn_api::{Part, Window};
use maud::{Markup, html};

use crate::address;
use crate::fields::Fields;

/// One page of a list, as an address asks for it.
pub(crate) struct Paging {
    pub(crate) window: Window,
    /// The list's own address.
    address: String,
}

impl Paging {
    /// For the list at `page`, whose other parameters are those of `query`.
    pub(crate) fn new(page: &str, query: &Fields, take: usize) -> Self {
        let skip = query.get("skip").parse::<u32>().unwrap_or_default() as usize;
        let others = Vec::from_iter(query.pairs().filter(|(name, _)| *name != "skip"));
        Self { window: Window { skip, take }, address: address::with(page, &others) }
    }

    /// Nothing, for a list that is shown whole.
    pub(crate) fn footer(&self, total: usize) -> Markup {
        let Window { skip, take } = self.window;
        let from = |skip: usize| address::with(&self.address, &[("skip", &skip.to_string())]);
        let end = total.min(skip + take);
        html! {
            @if skip > 0 || total > take {
                nav.actions aria-label="Pages" {
                    span.quiet { @if skip < end { (skip + 1) "–" (end) " of " (total) } @else { "There are only " (total) "." } }
                    @if skip > 0 { a.button href=(from(skip.min(total).saturating_sub(take))) rel="prev" { "Previous" } }
                    @if end < total { a.button href=(from(end)) rel="next" { "Next page" } }
                }
            }
        }
    }
}

/// Leads from the start of a list to the whole of it, if there is more.
pub(crate) fn see_all<T>(part: &Part<T>, address: &str) -> Markup {
    html! { @if part.total > part.items.len() { p.more { a href=(address) { "See all " (part.total) } } } }
}
