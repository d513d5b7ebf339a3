//! Printing: one JSON value for programs, or text for people.

use std::fmt::Write as _;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use cairn_api::{Error, ErrorBody, State, Status, Summary, cautions};
use cairn_note::{count, is_direction_override};
use serde::Serialize;

/// The exit status EX_TEMPFAIL of sysexits.h.
pub(crate) const TRY_AGAIN: u8 = 75;

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
}

/// Text for people, built line by line.
#[derive(Default)]
pub(crate) struct Page(String);

impl Output {
    /// Prints `value`, or the page that `describe` writes about it.
    pub(crate) fn print<T: Serialize>(self, value: &T, describe: impl FnOnce(&T, &mut Page)) {
        let mut page = Page::default();
        match serde_json::to_string(value) {
            Ok(json) if self.json => page.0 = escape_overrides(json) + "\n",
            _ => describe(value, &mut page),
        }
        // A closed pipe means that the reader has seen enough.
        let _ = std::io::stdout().write_all(page.0.as_bytes());
    }

    /// Tells a person more, apart from what a script would capture.
    pub(crate) fn remark(self, describe: impl FnOnce(&mut Page)) {
        if !self.json {
            let mut page = Page::default();
            describe(&mut page);
            let _ = std::io::stderr().write_all(page.0.as_bytes());
        }
    }

    /// Prints `error`, and returns the exit status that goes with it.
    pub(crate) fn fail(self, error: &Error) -> ExitCode {
        self.error(error);
        if error.retryable { ExitCode::from(TRY_AGAIN) } else { ExitCode::FAILURE }
    }

    pub(crate) fn error(self, error: &Error) {
        if self.json {
            return self.print(&ErrorBody { error: error.clone() }, |_, _| {});
        }
        let text = format!("error: {}\n  next: {}\n", error.message, error.next);
        let _ = std::io::stderr().write_all(printable(&text).as_bytes());
    }
}

/// Notes come from others, and must not be able to drive a terminal or make a line read backwards.
fn printable(text: &str) -> String {
    without_controls(text).replace(is_direction_override, "")
}

fn without_controls(text: &str) -> String {
    text.replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// The same JSON value, in a spelling that a terminal shows in order.
fn escape_overrides(json: String) -> String {
    if !json.contains(is_direction_override) {
        return json;
    }
    let spell = |c: char| match is_direction_override(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    json.chars().map(spell).collect()
}

/// Standard error for the log, whose lines name files.
pub(crate) struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        let shown = String::from_utf8_lossy(line).replace(is_direction_override, "");
        std::io::stderr().write_all(shown.as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Page {
    /// Adds one line, whatever the text holds.
    pub(crate) fn line(&mut self, text: impl std::fmt::Display) {
        let _ = writeln!(self.0, "{}", printable(&text.to_string()).replace('\n', " "));
    }

    /// Adds a note's text: exactly, unless a terminal is reading.
    pub(crate) fn text(&mut self, text: &str) {
        self.0 += &if std::io::stdout().is_terminal() { printable(text) } else { text.to_owned() };
        if !self.0.is_empty() && !self.0.ends_with('\n') {
            self.0.push('\n');
        }
    }

    /// Adds an indented line with these ranges of characters in bold, if a terminal is reading.
    pub(crate) fn highlighted(&mut self, text: &str, ranges: &[[usize; 2]]) {
        let is_styled = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        self.0 += "    ";
        let line = without_controls(text).replace('\n', " ");
        for (at, c) in line.chars().enumerate().filter(|(_, c)| !is_direction_override(*c)) {
            let is_bold =
                is_styled && ranges.iter().any(|[start, end]| (*start..*end).contains(&at));
            let _ =
                if is_bold { write!(self.0, "\x1b[1m{c}\x1b[0m") } else { write!(self.0, "{c}") };
        }
        self.0.push('\n');
    }

    /// Adds a heading with its items, if there are any.
    pub(crate) fn list(&mut self, heading: &str, items: &[String]) {
        if !items.is_empty() {
            self.line(format!("{heading}:"));
            items.iter().for_each(|item| self.line(format!("  {item}")));
        }
    }

    /// Adds a note as a row of a list.
    pub(crate) fn summary(&mut self, note: &Summary) {
        // An atomic note is named by the end of its id, and a page by its path.
        let (name, place) = match note.id.rsplit_once('-').filter(|_| note.id != note.path) {
            Some((_, shortid)) => (shortid, String::new()),
            None => ("", format!("  ({})", note.path)),
        };
        // A page's path shows its folder already.
        let home = note.notebook.iter().chain(note.project.iter().filter(|_| note.id != note.path));
        let home = Vec::from_iter(home.map(String::as_str)).join(": ");
        let place = if home.is_empty() { place } else { format!("{place}  [{home}]") };
        let date =
            note.created.as_deref().and_then(|created| created.get(..10)).unwrap_or_default();
        let tags: String = note.tags.iter().map(|tag| format!(" #{tag}")).collect();
        let (kind, title, marks) = (&note.kind, &note.title, marks(note));
        self.line(format!("{name:8}  {date:10}  {kind:10}  {title}{marks}{tags}{place}"));
    }

    pub(crate) fn status(&mut self, status: &Status) {
        let daemon = if status.daemon { ", served by a daemon" } else { "" };
        self.line(format!("{} on {}{daemon}", count(status.notes, "note"), status.branch));
        if let Some(remote) = &status.remote {
            let level =
                if status.unpublished == 0 { "; nothing waits to be published" } else { "" };
            self.line(format!("remote: {remote}{level}"));
        }
        if status.uncommitted > 0 {
            self.line(format!("{} to commit", count(status.uncommitted, "saved file")));
        }
        if status.conflicts > 0 {
            let conflicts = count(status.conflicts, "open conflict");
            self.line(format!("{conflicts}: see `cairn conflicts`"));
        }
        if status.proposals > 0 {
            self.line(format!("{}: see `cairn proposals`", count(status.proposals, "proposal")));
        }
        let left_out = status.left_out.iter().map(|file| format!("{}: {}", file.path, file.reason));
        let more = (status.more_left_out > 0).then(|| format!("and {} more", status.more_left_out));
        self.list("left out", &Vec::from_iter(left_out.chain(more)));
        for warning in &status.warnings {
            self.line(format!("note: {}", warning.message));
            self.line(format!("  next: {}", warning.next));
        }
    }
}

/// What to type for the note with this id: its shortid, or a page's path.
pub(crate) fn short_name(id: &str) -> &str {
    id.rsplit_once('-').filter(|_| !id.contains(['/', '.'])).map_or(id, |(_, shortid)| shortid)
}

/// What a reader should know before trusting a note, such as ` [superseded]`.
pub(crate) fn marks(note: &Summary) -> String {
    let state = match note.state {
        State::Superseded => Some("superseded"),
        State::Retracted => Some("retracted"),
        State::Sibling => Some("sibling"),
        _ => note.status.as_deref(),
    };
    let marks = state.into_iter().chain(note.contested.then_some("contested")).map(String::from);
    let is_current = note.state == State::Current;
    let cautions =
        is_current.then(|| cautions(note.evidence, note.overdue, note.claimed_by.as_deref()));
    let marks = marks.chain(cautions.into_iter().flatten());
    marks.map(|mark| format!(" [{mark}]")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_cannot_drive_the_terminal_or_forge_a_row() {
        let mut page = Page::default();
        page.line("a\u{1b}[2Jb\r\nc\rd");
        assert_eq!(page.0, "a\u{fffd}[2Jb c\u{fffd}d\n");
    }

    #[test]
    fn a_title_cannot_turn_a_line_around() {
        let title = "Run \u{202e}dm.evil\u{202c} \u{2067}now";
        let mut page = Page::default();
        page.line(title);
        page.highlighted(title, &[]);
        assert_eq!(page.0, "Run dm.evil now\n    Run dm.evil now\n");

        let json = escape_overrides(serde_json::json!(title).to_string());
        assert!(json.is_ascii());
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), title);
    }
}
