//! Every note by its date, in any state, so that the newest are found without reading the rest.

use chrono::{DateTime, Utc};

use crate::Entry;
use crate::name::Key;
use crate::table::Table;

/// How many characters of a row's name are its time. The rest is the note's path.
const TIME_CHARS: usize = 16;

/// Newest first, to the millisecond; undated last; then by path.
#[derive(Clone, Default)]
pub(crate) struct Dates(pub(crate) Table);

impl Dates {
    /// Puts `new` in the place of `old`, which has the same path.
    pub(crate) fn replace(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        let of = |entry: &Entry| Some(name(entry.meta()?.created, entry.path.as_str()));
        let [old, new] = [old, new].map(|entry| entry.and_then(of));
        if old != new {
            old.inspect(|name| self.0.remove(Key::NONE, name));
            new.into_iter().for_each(|name| self.0.insert(Key::NONE, name, &()));
        }
    }

    /// The paths, from the place of a note with this date and path on.
    pub(crate) fn from(
        &self,
        start: Option<(Option<DateTime<Utc>>, &str)>,
    ) -> impl Iterator<Item = &str> + use<'_> {
        let start = start.map(|(created, path)| name(created, path)).unwrap_or_default();
        self.0.names(Key::NONE, &start).map(path_in)
    }
}

/// A name for a note that sorts as [`Dates`] does.
pub(crate) fn name(created: Option<DateTime<Utc>>, path: &str) -> String {
    let age = created.map_or(u64::MAX, |time| time.timestamp_millis().abs_diff(i64::MAX));
    format!("{age:0TIME_CHARS$x}{path}")
}

pub(crate) fn path_in(name: &str) -> &str {
    &name[TIME_CHARS..]
}
