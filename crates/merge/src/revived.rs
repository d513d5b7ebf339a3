//! Atomic notes that outlived their deletion on both sides, each side in another place.
//!
//! The base has the deletion, so no path shows that the two files are one note. Nor does the id alone:
//! the same fact may be written anew in two scopes. It is the conflict's task that tells.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use cairn_note::NoteId;

use crate::moves::{Sides, atomic_id};
use crate::overlay::Overlay;
use crate::{Side, Trees, conflict};

/// The published and the local path of each such note.
pub(crate) fn in_two_places<'a, T: Trees>(
    tree: &Overlay<T>,
    sides: &'a Sides<T>,
) -> Result<Vec<[&'a BString; 2]>, T::Error> {
    let [published, local] = Side::BOTH.map(|side| only_on(sides, side));
    let mut pairs: Vec<_> =
        local.iter().filter_map(|(id, local)| Some((id, [*published.get(id)?, *local]))).collect();
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let (mut contested, mut moved) = (BTreeSet::new(), BTreeSet::new());
    for (path, change) in sides.published.iter().chain(&sides.local) {
        if change.before.is_some() {
            moved.extend(atomic_id(path));
        }
        let bytes = tree.read(&change.after.into())?.unwrap_or_default();
        contested.extend(conflict::record_in(path.as_ref(), &bytes).map(|record| record.path.id()));
    }
    pairs.retain(|(id, _)| contested.contains(*id) && !moved.contains(*id));
    Ok(pairs.into_iter().map(|(_, paths)| paths).collect())
}

/// The atomic notes at paths that are new on `side` alone.
fn only_on<T: Trees>(sides: &Sides<T>, side: Side) -> BTreeMap<NoteId, &BString> {
    let new = sides.of(side).iter().filter(|(_, change)| change.before.is_none());
    let own = new.map(|(path, _)| path).filter(|path| !sides.of(side.other()).contains_key(*path));
    own.filter_map(|path| Some((atomic_id(path)?, path))).collect()
}
