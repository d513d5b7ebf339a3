//! From what a person or an agent types to the file they mean.

use std::sync::Arc;

use crate::Entry;
use crate::files::Files;
use crate::name::{Facet, Name, without_md};
use crate::resolve::Visible;
use crate::twin::without_twins;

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

/// The `visible` files that `reference` names in the best tier that has any.
pub(crate) fn find(files: &Files, reference: &str, visible: Visible) -> Vec<Arc<Entry>> {
    if let Some(entry) = files.entries.get(reference).filter(|entry| visible(&entry.path)) {
        return vec![entry];
    }
    let name = Name::new(reference);
    let best = |is_wanted: &dyn Fn(&Entry, Facet) -> bool| {
        TIERS.into_iter().find_map(|facet| {
            let posted = files.posted(name.key(facet));
            let found = posted.filter(|entry| is_wanted(entry, facet) && visible(&entry.path));
            let found = without_twins(found, usize::MAX);
            (!found.is_empty()).then_some(found)
        })
    };
    best(&|entry, facet| !entry.is_derived() && is_exact(entry, facet, reference))
        .or_else(|| best(&|entry, _| !entry.is_derived()))
        .or_else(|| best(&|_, _| true))
        .unwrap_or_default()
}

fn is_exact(entry: &Entry, facet: Facet, reference: &str) -> bool {
    let path = entry.path.as_str();
    match facet {
        Facet::Shortid => entry.path.id().shortid() == Some(reference),
        Facet::Alias => {
            entry.meta().is_some_and(|meta| meta.aliases.iter().any(|alias| alias == reference))
        }
        Facet::Title => entry.title() == reference,
        _ => path.ends_with(reference) || without_md(path).ends_with(reference),
    }
}
