//! Listing notes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use cairn_api::{ListQuery, NoteList, Summary};
use cairn_catalog::Entry;
use cairn_error::{Error, Result};
use cairn_note::NotePath;

use crate::arguments::{page_size, parse_bound};
use crate::order::{Order, Place};
use crate::view::View;
use crate::view::filter::Filter;
use crate::view::ranking::Searches;

/// A page with bodies ends once it has this many bytes of them.
const BODY_BYTES: usize = 8 << 20;

pub(crate) fn list(view: &View, searches: Searches, query: &ListQuery) -> Result<NoteList> {
    match parse_bound(query.as_of.as_deref())? {
        Some((_, end)) => searches.at(view, Some(end), |past, searcher| {
            page(past, &Filter::new(query, || Ok(searcher.clone()))?, query)
        }),
        None => page(view, &Filter::new(query, || searches.searcher(view))?, query),
    }
}

fn page(view: &View, filter: &Filter, query: &ListQuery) -> Result<NoteList> {
    let (limit, order, extras) = (page_size(query.limit)?, Order::of(query)?, Extras::of(query)?);
    let after = query.cursor.as_deref().map(Place::from_cursor).transpose()?;
    let place = |entry: &Entry| {
        let meta = entry.meta();
        order.place(
            entry.path.as_str(),
            meta.map_or("", |meta| &meta.title),
            meta.and_then(|meta| meta.created),
        )
    };
    let is_listed = |entry: &Arc<Entry>| filter.admits(view, entry);
    let found: Vec<Arc<Entry>> = if order == Order::Path {
        let entries = view.entries(&filter.under, after.as_ref().map(Place::path));
        entries.filter(is_listed).take(limit + 1).collect()
    } else if order == Order::Newest && filter.under.is_empty() {
        let notes = view.newest(after.as_ref().map(|after| (after.newest_time(), after.path())));
        notes
            .skip_while(|entry| Some(&place(entry)) <= after.as_ref())
            .filter(is_listed)
            .take(limit + 1)
            .collect()
    } else {
        let places = view.entries(&filter.under, None).map(|entry| place(&entry));
        let later = places.filter(|place| Some(place) > after.as_ref());
        let mut later = BinaryHeap::from_iter(later.map(Reverse));
        let paths = std::iter::from_fn(|| NotePath::new(later.pop()?.0.path()).ok());
        paths.filter_map(|path| view.get(&path)).filter(is_listed).take(limit + 1).collect()
    };

    let (mut list, mut bytes) = (NoteList::default(), 0);
    for (at, entry) in found.iter().enumerate() {
        if at == limit || bytes >= BODY_BYTES {
            return Ok(list.next(place(&found[at - 1]).cursor()));
        }
        let summary = extras.add_to(view.summary(entry), view, entry)?;
        bytes += if summary.body.is_some() || summary.fields.is_some() {
            entry.size as usize
        } else {
            0
        };
        list.notes.push(summary);
    }
    Ok(if found.is_empty() { list.warnings(filter.unknown(view)) } else { list })
}

/// What a list carries of each note beside its summary.
#[derive(Default)]
struct Extras {
    fields: bool,
    body: bool,
}

impl Extras {
    fn of(query: &ListQuery) -> Result<Self> {
        let mut extras = Self::default();
        for name in query.include.iter().flat_map(|names| names.split(',')) {
            match name.trim() {
                "fields" => extras.fields = true,
                "body" => extras.body = true,
                other => {
                    let message = format!("a list cannot include {:?}", format!("{other:.80}"));
                    return Err(Error::invalid(message, "ask for fields, body or both"));
                }
            }
        }
        Ok(extras)
    }

    fn add_to(&self, summary: Summary, view: &View, entry: &Entry) -> Result<Summary> {
        if !self.fields && !self.body {
            return Ok(summary);
        }
        let note = view.note(entry)?;
        Ok(summary.fields(self.fields.then_some(note.fields)).body(self.body.then_some(note.body)))
    }
}
