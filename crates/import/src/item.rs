//! What goes into an import, and what comes out.

use cairn_note::{ETag, Kind};
use chrono::{DateTime, Utc};

/// A file to import.
#[derive(Clone, Copy)]
pub struct File<'a> {
    /// Its path, with `/`, starting with the name of its repository if it is in one.
    pub name: &'a str,
    /// Its text.
    pub text: &'a str,
    /// The user named it, so it is wanted even if it looks like an index or a template.
    pub is_named: bool,
}

/// What some files hold.
#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    /// The notes to be, in the order of the files.
    pub items: Vec<Item>,
    /// A file's name, and what was left out of it or is in doubt.
    pub remarks: Vec<(String, String)>,
}

/// A note to be.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// The name of its file.
    pub file: String,
    /// The nearest heading above it.
    pub section: Option<String>,
    /// It is all that its file says, so links to the file lead to it.
    pub is_whole: bool,
    /// A decision for a record, and otherwise a memory.
    pub kind: Kind,
    /// All that governs it, and then what it says.
    pub title: String,
    /// Its Markdown. Paths in links start at the top of [`File::name`].
    pub body: String,
    /// The part of the body that is its own, without what leads in to it.
    pub text: String,
    /// The date that its file gives.
    pub created: Option<DateTime<Utc>>,
    /// A record's status, in lower case.
    pub status: Option<String>,
    /// The names that people know it by.
    pub aliases: Vec<String>,
    /// Its file's tags.
    pub tags: Vec<String>,
    /// When it applies, if its file says.
    pub reach: Option<Reach>,
    /// The files of the records that it replaces.
    pub replaces: Vec<String>,
    /// The file of a record that replaces it.
    pub replaced_by: Option<String>,
}

/// When a rule applies.
#[derive(Clone, Debug, PartialEq)]
pub struct Reach {
    /// Patterns for files of the code.
    pub globs: Vec<String>,
    /// Always.
    pub is_always: bool,
}

impl Item {
    /// A memory that is the whole of `file`.
    pub(crate) fn new(file: &str, title: String, text: &str) -> Self {
        Self {
            file: file.into(),
            section: None,
            is_whole: true,
            kind: Kind::Memory,
            title,
            body: format!("{}\n", text.trim_end()),
            text: text.trim().into(),
            created: None,
            status: None,
            aliases: Vec::new(),
            tags: Vec::new(),
            reach: None,
            replaces: Vec::new(),
            replaced_by: None,
        }
    }

    /// Its file and its section, as a note's `sources` has them.
    pub fn source(&self) -> String {
        let file = self.file.replace('#', "%23");
        self.section.as_ref().map_or(file.clone(), |section| format!("{file}#{section}"))
    }

    /// Equal for items that say the same, wherever they come from.
    pub fn digest(&self) -> String {
        let Self { title, body, created, status, aliases, tags, reach, .. } = self;
        let reach = reach.as_ref().map(|reach| (&reach.globs, reach.is_always));
        let said = serde_json::json!([
            title,
            body,
            created.map(|time| time.timestamp()),
            status,
            aliases,
            tags,
            reach
        ]);
        format!("{:.16}", ETag::of(cairn_note::nfc(&said.to_string()).as_bytes()).hex())
    }
}

/// The file and the section that [`Item::source`] has put together.
pub fn split_source(source: &str) -> (String, Option<String>) {
    let (file, section) =
        source.split_once('#').map_or((source, None), |(file, section)| (file, Some(section)));
    (file.replace("%23", "#"), section.map(Into::into))
}
