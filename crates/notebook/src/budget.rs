//! Fitting a context into the tokens that its reader can spare.

use std::collections::HashSet;

use cairn_api::{Context, ContextItem};
use cairn_error::{Error, Result};
use serde::Serialize;

const USUAL: usize = 2000;

/// Under what the clients with the tightest limit accept from a tool.
const LARGEST: usize = 20_000;

/// Room for the empty answer and one title.
const SMALLEST: usize = 50;

/// English prose has about four, but ids have fewer and a Chinese character is three.
const BYTES_PER_TOKEN: usize = 3;

/// No item has fewer tokens.
const SMALLEST_ITEM: usize = 10;

/// A number of tokens.
#[derive(Clone, Copy)]
pub struct Budget(usize);

impl Budget {
    /// As a query gives it.
    pub fn new(tokens: Option<usize>) -> Result<Self> {
        match tokens.unwrap_or(USUAL).min(LARGEST) {
            tokens if tokens < SMALLEST => {
                let next = format!("give a budget of {SMALLEST} or more");
                Err(Error::invalid(format!("nothing fits in {tokens} tokens"), next))
            }
            tokens => Ok(Self(tokens)),
        }
    }

    /// A section needs no more candidates than this.
    pub(crate) fn most_items(self) -> usize {
        self.0 / SMALLEST_ITEM
    }

    /// Fills the sections of an empty `context`, taking one item from each in turn, so that a long
    /// list starves no other. A section ends at its first item that does not fit even as a bare title.
    pub fn fill<T>(
        self,
        mut context: Context,
        sections: [Vec<T>; 6],
        item: impl Fn(T) -> Result<Option<ContextItem>>,
    ) -> Result<Context> {
        let room = self.0 * BYTES_PER_TOKEN;
        context.tokens = self.0;
        // Warnings may take half of the room from the items.
        let shares = if sections.iter().all(Vec::is_empty) { 1 } else { 2 };
        if size(&context) > room / shares {
            context.warnings.clear();
        }
        // A context that has nothing pinned does not have that list.
        let mut used =
            size(&context) + if sections[0].is_empty() { 0 } else { r#""pinned":[],"#.len() };
        let mut waiting = sections.map(Vec::into_iter);
        let (mut seen, mut is_cut) = (HashSet::new(), false);
        while waiting.iter().any(|section| section.len() > 0) {
            for (section, taken) in waiting.iter_mut().zip(context.sections_mut()) {
                let Some(item) = section.next().map(&item).transpose()?.flatten() else { continue };
                if !seen.insert((item.notebook.clone(), item.id.clone(), item.title.clone())) {
                    continue;
                }
                let fits = |item: &ContextItem| used + size(item) <= room;
                is_cut |= !fits(&item);
                let bare = ContextItem::default().id(&item.id).title(&item.title);
                let bare = bare.notebook(item.notebook.clone()).contested(item.contested);
                let bare = bare.evidence(item.evidence).claimed_by(item.claimed_by.clone());
                match [item.clone(), item.text(""), bare].into_iter().find(fits) {
                    Some(item) => {
                        used += size(&item);
                        taken.push(item);
                    }
                    None => *section = Vec::new().into_iter(),
                }
            }
        }
        context.more |= is_cut;
        Ok(context.tokens(used.div_ceil(BYTES_PER_TOKEN)))
    }
}

/// As JSON, with the comma or the line end after it.
fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len() + 1)
}
