//! From what a person or an agent types to the file they mean.

use std::sync::Arc;

use crate::name::{Facet, Name, without_md};
use crate::resolve::{Visible, without_twins};
use crate::{Catalog, Entry};

/// The ways to refer to a file, best first. An id is a stem that ends in a shortid, so it can never
/// be mistaken for a bare shortid and needs no tier of its own.
const TIERS: [Facet; 7] = [
    Facet::Path,
    Facet::Outside,
    Facet::Shortid,
    Facet::Suffix,
    Facet::Sibling,
    Facet::Alias,
    Facet::Title,
];

impl Catalog {
    /// The files that `reference` names; more than one means that it is ambiguous.
    ///
    /// The first of these to match wins: path, path without `.md`, id, shortid, stem, alias, title.
    /// Case and normalisation are forgiven only if nothing matches exactly. Twins count as one.
    pub fn find(&self, reference: &str) -> Vec<&Arc<Entry>> {
        self.find_among(reference, &|_| true)
    }

    /// As [`Self::find`], as if only the `visible` files existed.
    pub fn find_among(&self, reference: &str, visible: Visible) -> Vec<&Arc<Entry>> {
        if let Some(entry) = self.get(reference).filter(|entry| visible(&entry.path)) {
            return vec![entry];
        }
        let name = Name::new(reference);
        let best = |is_wanted: &dyn Fn(&Entry, Facet) -> bool| {
            TIERS.into_iter().find_map(|facet| {
                let posted = self.postings.entries(name.key(facet));
                let found = posted.filter(|it| is_wanted(it, facet) && visible(&it.path));
                let found = without_twins(found, usize::MAX);
                (!found.is_empty()).then_some(found)
            })
        };
        best(&|entry, facet| !entry.is_derived() && is_exact(entry, facet, reference))
            .or_else(|| best(&|entry, _| !entry.is_derived()))
            .or_else(|| best(&|_, _| true))
            .unwrap_or_default()
    }
}

fn is_exact(entry: &Entry, facet: Facet, reference: &str) -> bool {
    let path = entry.path.as_str();
    match facet {
        Facet::Shortid => entry.path.id().shortid() == Some(reference),
        Facet::Alias => entry.meta().is_some_and(|it| it.aliases.iter().any(|it| it == reference)),
        Facet::Title => entry.title() == reference,
        _ => path.ends_with(reference) || without_md(path).ends_with(reference),
    }
}
