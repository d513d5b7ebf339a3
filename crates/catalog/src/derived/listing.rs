//! A folder's `INDEX.md` and `BACKLINKS.md`.

use super::page::{Page, link, link_to, remarked};
use super::{Derive, File};
use crate::link::in_path_order;
use crate::twin::Node;
use crate::{Catalog, Entry, State};

impl Catalog {
    pub(super) fn render_index(&self, folder: &str, derive: Derive) -> String {
        let mut page = Page::new(&format!("Index of {}", place(folder)));
        page.section("Folders", self.folder_lines(folder, derive));
        let notes =
            self.files_in(folder).filter(|it| it.note().is_some() && !self.is_later_twin(it));
        page.section("Notes", notes.map(|entry| self.index_line(entry)));
        if let Some(backlinks) = self.derived_path(File::Backlinks, folder, derive) {
            page.paragraph(&format!("See also {}.", link("what links here", &backlinks, folder)));
        }
        page.finish()
    }

    pub(super) fn render_backlinks(&self, folder: &str) -> String {
        let mut page = Page::new(&format!("Links into {}", place(folder)));
        page.list(self.files_in(folder).flat_map(|target| {
            let subject = link_to(target, folder);
            in_path_order(self.sources(target))
                .filter_map(|source| self.source_text(source, folder))
                .map(move |source| format!("{subject} ← {source}"))
        }));
        page.finish()
    }

    pub(super) fn has_backlinks(&self, folder: &str) -> bool {
        let mut sources = self.files_in(folder).flat_map(|target| self.sources(target));
        sources.any(|source| !self.is_later_twin(source))
    }

    /// How the `BACKLINKS.md` of `folder` shows a note that links there, if it does.
    pub(super) fn source_text(&self, source: &Entry, folder: &str) -> Option<String> {
        if self.is_later_twin(source) {
            return None;
        }
        let link = link_to(source, folder);
        Some(match self.state_of(&Node::of(source)) {
            State::Superseded => format!("{link} — superseded"),
            State::Retracted => format!("{link} — {}", retraction(source)),
            State::Current | State::Sibling => link,
        })
    }

    fn index_line(&self, entry: &Entry) -> String {
        let (node, folder) = (Node::of(entry), entry.path.folder());
        let standing = match self.state_of(&node) {
            State::Current | State::Sibling => None,
            State::Retracted => Some(retraction(entry).to_owned()),
            State::Superseded => Some(match in_path_order(self.replacements(&node)).next() {
                Some(later) => format!("superseded by {}", link_to(later, folder)),
                None => "superseded".to_owned(),
            }),
        };
        let link = link_to(entry, folder);
        let is_struck = standing.is_some() && !entry.is_tombstone();
        remarked(
            if is_struck { format!("~~{link}~~") } else { link },
            &self.remarks(entry, standing),
        )
    }
}

fn retraction(entry: &Entry) -> &'static str {
    if entry.is_tombstone() { "retraction" } else { "retracted" }
}

fn place(folder: &str) -> &str {
    if folder.is_empty() { "the top folder" } else { folder }
}
