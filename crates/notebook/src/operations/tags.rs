//! The tags in use.

use std::collections::BTreeMap;

use cairn_api::{ListQuery, Tag, TagQuery, Tags};
use cairn_error::Result;
use cairn_note::fold;

use crate::view::View;
use crate::view::filter::Filter;
use crate::view::ranking::Searches;

/// A tag is counted as `list` would find it: with the notes of the tags that are nested in it.
pub(crate) fn tags(view: &View, searches: Searches, query: &TagQuery) -> Result<Tags> {
    let among = ListQuery::default().under(query.under.clone()).all(query.all);
    let filter = Filter::new(&among, || searches.searcher(view))?;
    let notes = view.entries(&filter.under, None).filter(|entry| filter.admits(view, entry));
    let mut counts = BTreeMap::new();
    for note in notes {
        let names = note.meta().into_iter().flat_map(|meta| &meta.tags).flat_map(|tag| {
            tag.match_indices('/').map(|(end, _)| &tag[..end]).chain([tag.as_str()])
        });
        for (folded, name) in BTreeMap::from_iter(names.map(|name| (fold(name), name))) {
            counts.entry(folded).or_insert_with(|| Tag::default().name(name)).notes += 1;
        }
    }
    counts.remove("");
    Ok(Tags::default().tags(Vec::from_iter(counts.into_values())))
}
