//! What a newcomer reads first: the work in hand, the decisions in force and the latest facts.

use std::cmp::Reverse;
use std::sync::Arc;

use cairn_note::{Kind, NotePath};
use chrono::{DateTime, Utc};
use imbl::OrdMap;

use crate::Entry;

/// Newest first, undated last, then by path.
type Rank = (Reverse<Option<DateTime<Utc>>>, NotePath);

pub(crate) type List = OrdMap<Rank, Arc<Entry>>;

/// Holds no note that a chain has left behind, so that reading the first few never wades through old
/// versions. The rarer reasons not to list one are checked on reading.
#[derive(Clone, Default)]
pub(crate) struct Agenda {
    pub(crate) work: List,
    pub(crate) decisions: List,
    /// By the folder that the notes were written in.
    pub(crate) projects: OrdMap<String, Project>,
}

#[derive(Clone, Default)]
pub(crate) struct Project {
    pub(crate) work: List,
    pub(crate) decisions: List,
    pub(crate) facts: List,
}

impl Agenda {
    /// Adds or removes `entry`. `is_listed` is asked only about the kinds that have a list.
    pub(crate) fn update(&mut self, entry: &Arc<Entry>, is_listed: impl FnOnce() -> bool) {
        let Some(meta) = entry.note() else { return };
        if !meta.kind.is_fact() && (!meta.kind.is_work() || meta.is_finished()) {
            return;
        }
        let (rank, is_listed) = ((Reverse(meta.created), entry.path.clone()), is_listed());
        let project = self.projects.entry(entry.scope().into()).or_default();
        let lists = match meta.kind {
            Kind::Memory => [Some(&mut project.facts), None],
            Kind::Decision => [Some(&mut project.decisions), Some(&mut self.decisions)],
            _ => [Some(&mut project.work), Some(&mut self.work)],
        };
        for list in lists.into_iter().flatten() {
            if is_listed {
                list.insert(rank.clone(), Arc::clone(entry));
            } else {
                list.remove(&rank);
            }
        }
        if project.newest().is_none() {
            self.projects.remove(entry.scope());
        }
    }

    /// The `limit` projects with the newest notes, and the folders of the rest, each in path order.
    /// The top of the notebook is no project.
    pub(crate) fn busiest(&self, limit: usize) -> (Vec<(&str, &Project)>, Vec<&str>) {
        let projects = self.projects.iter().map(|(folder, project)| (folder.as_str(), project));
        let mut busiest = Vec::from_iter(projects.filter(|(folder, _)| !folder.is_empty()));
        busiest.sort_by_cached_key(|(_, project)| project.newest());
        let others = busiest.split_off(limit.min(busiest.len()));
        let mut others = Vec::from_iter(others.into_iter().map(|(folder, _)| folder));
        busiest.sort_by_key(|(folder, _)| *folder);
        others.sort_unstable();
        (busiest, others)
    }
}

impl Project {
    fn newest(&self) -> Option<&Rank> {
        let lists = [&self.work, &self.decisions, &self.facts];
        lists.into_iter().filter_map(|list| Some(&list.get_min()?.0)).min()
    }
}
