//! When a client is told that the list of resources has changed.
//!
//! Some clients read every page of the list again at each notice. So there is none for an edit, which
//! leaves the names as they were, and the longer the list the longer the pause between two.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::store::Store;

/// A client then reads about 3 kB a second, however large the notebook and however busy.
const PAUSE_PER_FILE: Duration = Duration::from_millis(30);

/// The files' names, in brief.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Names {
    digest: u64,
    count: u32,
}

#[derive(Default)]
pub(crate) struct ListWatch {
    /// As the client last had them. `None` while it has no interest in the list.
    told: Option<Names>,
    /// Some file has changed since.
    is_in_doubt: bool,
    quiet_until: Option<Instant>,
}

impl Names {
    pub(crate) fn of(store: &Store) -> Result<Self> {
        let (mut count, mut hasher) = (0, DefaultHasher::new());
        for file in store.files.list(None, None)? {
            file?.name.hash(&mut hasher);
            count += 1;
        }
        Ok(Self { digest: hasher.finish(), count })
    }
}

impl ListWatch {
    pub(crate) fn is_following(&self) -> bool {
        self.told.is_some()
    }

    pub(crate) fn follow(&mut self, names: Names) {
        self.told.get_or_insert(names);
    }

    pub(crate) fn files_changed(&mut self) {
        self.is_in_doubt = self.told.is_some();
    }

    /// Whether it is time to [look](Self::has_news) at the names.
    pub(crate) fn is_due(&self, now: Instant) -> bool {
        self.is_in_doubt && self.quiet_until.is_none_or(|until| until <= now)
    }

    /// Whether the client is to be told, now that the names are these.
    pub(crate) fn has_news(&mut self, names: Names, now: Instant) -> bool {
        (self.is_in_doubt, self.quiet_until) = (false, Some(now + PAUSE_PER_FILE * names.count));
        self.told.replace(names) != Some(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn following(count: u32) -> ListWatch {
        let mut watch = ListWatch::default();
        watch.follow(Names { digest: 0, count });
        watch.files_changed();
        watch
    }

    #[test]
    fn an_edit_is_no_news() {
        assert!(!following(3).has_news(Names { digest: 0, count: 3 }, Instant::now()));
    }

    #[test]
    fn a_long_list_is_announced_at_once_and_then_seldom() {
        let (mut watch, start) = (following(20_000), Instant::now());
        assert!(watch.is_due(start));
        assert!(watch.has_news(Names { digest: 1, count: 20_000 }, start));

        watch.files_changed();

        assert!(!watch.is_due(start + Duration::from_secs(599)));
        assert!(watch.is_due(start + Duration::from_secs(600)));
    }
}
