//! The Markdown that all derived files share.

use cairn_note::limits::TITLE_CHARS;
use cairn_note::{DERIVED_MARKER, NotePath, escape_text};

use super::{Derive, File};
use crate::{Catalog, Entry};

/// A derived file being written.
pub(super) struct Page(String);

impl Page {
    pub(super) fn new(heading: &str) -> Self {
        Self(format!("{DERIVED_MARKER}\n\n# {}\n", escape_text(heading)))
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.0.extend(["\n", text, "\n"]);
    }

    /// Adds a list under its heading, if it has any lines.
    pub(super) fn section(&mut self, heading: &str, lines: impl Iterator<Item = String>) {
        let mut lines = lines.peekable();
        if lines.peek().is_some() {
            self.0.extend(["\n## ", heading, "\n"]);
            self.list(lines);
        }
    }

    pub(super) fn list(&mut self, lines: impl Iterator<Item = String>) {
        self.0.push('\n');
        for line in lines {
            self.0.extend(["- ", &line, "\n"]);
        }
    }

    pub(super) fn finish(self) -> String {
        self.0
    }
}

/// Someone's text as harmless Markdown. A page's heading can be any length, so it is cut.
pub(super) fn text(text: &str) -> String {
    match text.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => escape_text(&text[..end]) + "…",
        None => escape_text(text),
    }
}

pub(super) fn link(label: &str, path: &NotePath, from: &str) -> String {
    format!("[{}]({})", text(label), path.link_from(from))
}

pub(super) fn link_to(entry: &Entry, from: &str) -> String {
    link(entry.title(), &entry.path, from)
}

/// A line's subject, followed by what there is to say about it.
pub(super) fn remarked(subject: String, remarks: &[String]) -> String {
    if remarks.is_empty() { subject } else { format!("{subject} — {}", remarks.join(", ")) }
}

impl Catalog {
    /// A line for each folder in `parent` that holds notes, leading to its index if it has one.
    pub(super) fn folder_lines(
        &self,
        parent: &str,
        derive: Derive,
    ) -> impl Iterator<Item = String> {
        let folders = self.folders.inside(parent).filter(|it| self.folders.tally(it).notes > 0);
        folders.filter_map(move |folder| {
            let itself = NotePath::new(folder).ok()?;
            let label = format!("{}/", itself.name());
            let target = self.derived_path(File::Index, folder, derive).unwrap_or(itself);
            Some(link(&label, &target, parent))
        })
    }

    /// The remarks on a note: its `standing`, else its status, and whether it is contested.
    pub(super) fn remarks(&self, entry: &Entry, standing: Option<String>) -> Vec<String> {
        let status = entry.meta().and_then(|meta| meta.status.as_deref()).map(text);
        let contested = self.is_contested(&entry.path).then(|| "**contested**".to_owned());
        standing.or(status).into_iter().chain(contested).collect()
    }
}
