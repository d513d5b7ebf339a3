//! The Markdown that all derived files share.

use cairn_note::limits::TITLE_CHARS;
use cairn_note::{DERIVED_MARKER, NotePath, escape_text};

use crate::Entry;

/// A derived file being written.
pub(super) struct Page(String);

impl Page {
    pub(super) fn new(heading: &str) -> Self {
        Self(format!("{DERIVED_MARKER}\n\n# {}\n", escape_text(heading)))
    }

    pub(super) fn see_also(&mut self, label: &str, path: &NotePath, from: &str) {
        self.0.extend(["\nSee also ", &link(label, path, from), ".\n"]);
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
