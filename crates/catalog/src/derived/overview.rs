//! `NOTEBOOK.md`: one page, however large the notebook.

use cairn_note::NotePath;

use super::page::{Page, link, link_to, remarked, text};
use super::{Derive, File};
use crate::{Catalog, Conflict, ConflictKind, Entry};

/// A section's length: about a screenful, and cheap for an agent to read at the start of a task.
const NOTES_SHOWN: usize = 20;
/// Folders are the way to everything else, and their lines are short.
const FOLDERS_SHOWN: usize = 50;
/// Nearly every fork has two ends; this only keeps a freak's line short.
const SIDES_SHOWN: usize = 5;

impl Catalog {
    pub(super) fn render_overview(&self, derive: Derive) -> String {
        let line = |entry: &Entry| remarked(link_to(entry, ""), &self.remarks(entry, None));
        let conflicts = self.open_conflicts().map(|conflict| self.conflict_line(&conflict));
        let work =
            self.active_work().filter(|it| it.meta().is_some_and(|it| it.conflict.is_none()));
        let work = work.map(|entry| line(entry));
        let decisions = self.decisions().map(|entry| line(entry));
        let folders = self.folder_lines("", derive);

        let mut page = Page::new("Notebook");
        page.section("Open conflicts", cut(conflicts, NOTES_SHOWN, "`cairn conflicts`"));
        page.section("Active work", cut(work, NOTES_SHOWN, "`cairn list`"));
        page.section("Latest decisions", cut(decisions, NOTES_SHOWN, "`cairn list`"));
        page.section("Folders", cut(folders, FOLDERS_SHOWN, "the top folder"));
        if let Some(index) = self.derived_path(File::Index, "", derive) {
            page.paragraph(&format!(
                "See also {}.",
                link("the index of the top folder", &index, "")
            ));
        }
        page.finish()
    }

    fn conflict_line(&self, conflict: &Conflict) -> String {
        // A task can outlive the file that it is about.
        let file = |path: &NotePath| match self.entries.get(path).filter(|it| !it.is_derived()) {
            Some(entry) => link_to(entry, ""),
            None => text(path.as_str()),
        };
        if let Some(task) = &conflict.task {
            return format!("{} — about {}", file(task), file(&conflict.path));
        }
        if conflict.kind == ConflictKind::Markers {
            return format!("{} — holds conflict markers", file(&conflict.path));
        }
        let shown = conflict.sides.iter().take(SIDES_SHOWN).map(file);
        let others = (conflict.sides.len() > SIDES_SHOWN).then(|| "others".to_owned());
        let sides = shown.chain(others).collect::<Vec<_>>().join(" and by ");
        format!("{} — superseded by {sides}", link(&conflict.title, &conflict.path, ""))
    }
}

/// The first `limit` lines and, if there are more, one that says where to see them.
fn cut(
    lines: impl Iterator<Item = String>,
    limit: usize,
    rest: &str,
) -> impl Iterator<Item = String> {
    lines.take(limit + 1).enumerate().map(move |(index, line)| {
        if index < limit { line } else { format!("…and more: see {rest}") }
    })
}
