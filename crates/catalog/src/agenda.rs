//! What a newcomer reads first: the work in hand, the decisions in force and the latest facts.

use cairn_note::{Kind, Meta};

use crate::name::{Facet, Key};
use crate::table::Table;
use crate::{Entry, dates};

#[derive(Clone, Copy, Hash, PartialEq)]
pub(crate) enum List {
    Work,
    Decisions,
    /// Only projects have one.
    Facts,
}

/// Holds only notes that are current and no later twins, so that reading the first few never wades
/// through old versions.
#[derive(Clone, Default)]
pub(crate) struct Agenda {
    /// Under each list's key, its notes: newest first, undated last, then by path.
    lists: Table,
    /// The folders that the listed notes were written in.
    projects: Table,
}

impl List {
    const ALL: [Self; 3] = [Self::Work, Self::Decisions, Self::Facts];

    fn of(meta: &Meta) -> Option<Self> {
        match meta.kind {
            Kind::Memory => Some(Self::Facts),
            Kind::Decision => Some(Self::Decisions),
            kind => (kind.is_work() && !meta.is_finished()).then_some(Self::Work),
        }
    }

    fn key(self, project: Option<&str>) -> Key {
        Key::new(Facet::Agenda, (self, project))
    }
}

impl Agenda {
    pub(crate) fn tables(&mut self) -> [&mut Table; 2] {
        [&mut self.lists, &mut self.projects]
    }

    /// Adds or removes `entry`, if it is of a kind that has a list.
    pub(crate) fn update(&mut self, entry: &Entry, is_listed: bool) {
        let Some((meta, list)) = entry.note().and_then(|meta| Some((meta, List::of(meta)?))) else {
            return;
        };
        let (name, project) = (dates::name(meta.created, entry.path.as_str()), entry.scope());
        self.lists.set(list.key(Some(project)), &name, is_listed);
        if list != List::Facts {
            self.lists.set(list.key(None), &name, is_listed);
        }
        self.projects.set(Key::NONE, project, is_listed || self.newest(project).is_some());
    }

    /// The paths in a list of one project, or of the whole notebook.
    pub(crate) fn paths(
        &self,
        list: List,
        project: Option<&str>,
    ) -> impl Iterator<Item = &str> + use<'_> {
        self.lists.names(list.key(project), "").map(dates::path_in)
    }

    /// The `limit` projects with the newest notes, and the rest, each in path order. The top of the
    /// notebook is no project.
    pub(crate) fn busiest(&self, limit: usize) -> [Vec<&str>; 2] {
        let mut busiest =
            Vec::from_iter(self.projects.names(Key::NONE, "").filter(|name| !name.is_empty()));
        busiest.sort_by_cached_key(|project| self.newest(project));
        let mut others = busiest.split_off(limit.min(busiest.len()));
        busiest.sort_unstable();
        others.sort_unstable();
        [busiest, others]
    }

    fn newest(&self, project: &str) -> Option<&str> {
        let first = |list: &List| self.lists.names(list.key(Some(project)), "").next();
        List::ALL.iter().filter_map(first).min()
    }
}
