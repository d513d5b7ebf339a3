//! What the catalog keeps of one file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_note::{
    ConflictKind, ConflictRecord, Grounds, Kind, Meta, Note, NotePath, Target, canvas, is_derived,
    limits, scope_of, sibling,
};
use serde::{Deserialize, Serialize};

/// Identifies a file's bytes. The catalog only carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version(pub [u8; 32]);

/// One file of the notebook, without its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Where the file is.
    pub path: NotePath,
    /// Which bytes it holds.
    pub version: Version,
    /// Its length in bytes.
    pub size: u64,
    /// What sort of file it is.
    pub content: Content,
}

/// The sorts of file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// A Markdown file that a person or an agent wrote.
    Note(Box<Meta>),
    /// A board of cards, with what it shows and links to.
    Canvas(Box<[Target]>),
    /// Any other file: a target of links, but no source.
    Attachment,
    /// A file that Cairn generated.
    Derived,
}

/// What a header can claim about another note.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verb {
    Supersedes,
    SupersededBy,
    Retracts,
}

impl Verb {
    pub(crate) fn header_key(self) -> &'static str {
        match self {
            Self::Supersedes => "supersedes",
            Self::SupersededBy => "superseded_by",
            Self::Retracts => "retracts",
        }
    }
}

impl Entry {
    /// Tells what sort of file `bytes` is and, for a note, parses it.
    pub fn read(path: NotePath, version: Version, bytes: &[u8]) -> Self {
        let content = if is_derived(path.as_str(), bytes) {
            Content::Derived
        } else if path.is_markdown() {
            Content::Note(Box::new(Note::parse(&path, bytes).meta))
        } else if path.is_canvas() && bytes.len() <= limits::NOTE_BYTES {
            Content::Canvas(canvas::links(bytes).into())
        } else {
            Content::Attachment
        };
        Self { path, version, size: bytes.len() as u64, content }
    }

    /// An entry for a file whose bytes need not be read.
    pub fn attachment(path: NotePath, version: Version, size: u64) -> Self {
        Self { path, version, size, content: Content::Attachment }
    }

    /// What parsing found, if this is a note.
    pub fn meta(&self) -> Option<&Meta> {
        match &self.content {
            Content::Note(meta) => Some(meta),
            Content::Canvas(_) | Content::Attachment | Content::Derived => None,
        }
    }

    /// What it links to, if it is a note or a canvas that is part of the graph.
    pub fn links(&self) -> &[Target] {
        let links = match &self.content {
            Content::Note(meta) => &meta.links[..],
            Content::Canvas(links) => links,
            Content::Attachment | Content::Derived => &[],
        };
        if links.is_empty() || self.is_in_graph() { links } else { &[] }
    }

    /// The names in its `supersedes`, `superseded_by` and `retracts`.
    pub fn claimed_names(&self) -> impl Iterator<Item = &str> {
        self.claims().map(|(_, name)| name.as_str())
    }

    pub(crate) fn is_derived(&self) -> bool {
        matches!(self.content, Content::Derived)
    }

    pub(crate) fn is_sibling(&self) -> bool {
        // Asked of every file many times over, and the word is far quicker to rule out than the form.
        self.path.as_str().contains("conflict") && sibling::original(&self.path).is_some()
    }

    /// Derived files and siblings repeat what notes say, and hidden folders hold things like an
    /// editor's trash, so none of them may link, be linked or supersede.
    pub(crate) fn is_in_graph(&self) -> bool {
        !self.is_derived() && !self.path.is_hidden() && !self.is_sibling()
    }

    /// [`Self::meta`], for notes that are part of the graph.
    pub(crate) fn note(&self) -> Option<&Meta> {
        let meta = self.meta()?;
        self.is_in_graph().then_some(meta)
    }

    /// [`Self::note`], for atomic notes. The name counts as well as the kind, so that a vault's own
    /// `people/ana.md` stays an ordinary page.
    pub(crate) fn atomic(&self) -> Option<&Meta> {
        self.note().filter(|meta| meta.kind != Kind::Page && self.path.id().shortid().is_some())
    }

    /// As [`Meta::is_finished`].
    pub fn is_finished(&self) -> bool {
        self.meta().is_some_and(Meta::is_finished)
    }

    /// Who has taken it, if it is work that is not finished.
    pub fn claimed_by(&self) -> Option<&str> {
        self.meta().filter(|meta| meta.kind.is_work() && !meta.is_finished())?.claimed_by.as_deref()
    }

    /// What the note rests on, if it says.
    pub fn grounds(&self) -> Option<&Grounds> {
        self.meta()?.grounds.as_deref()
    }

    pub(crate) fn is_marked_superseded(&self) -> bool {
        self.meta().is_some_and(|meta| meta.status.as_deref() == Some("superseded"))
    }

    /// Whether it withdraws another note.
    pub fn is_tombstone(&self) -> bool {
        self.meta().is_some_and(|meta| !meta.retracts.is_empty())
    }

    /// The folder that it was written in. Empty for the top of the notebook.
    pub fn scope(&self) -> &str {
        scope_of(&self.path, self.meta().map_or(Kind::Page, |meta| meta.kind))
    }

    /// What to call the file in a list.
    pub(crate) fn title(&self) -> &str {
        self.meta().map_or(self.path.name(), |meta| &meta.title)
    }

    /// The names in the `supersedes`, `superseded_by` and `retracts` of a note of the graph.
    pub(crate) fn claims(&self) -> impl Iterator<Item = (Verb, &String)> {
        let list = |verb, references| std::iter::repeat(verb).zip(references);
        self.note().into_iter().flat_map(move |meta| {
            list(Verb::Supersedes, &meta.supersedes)
                .chain(list(Verb::SupersededBy, &meta.superseded_by))
                .chain(list(Verb::Retracts, &meta.retracts))
        })
    }

    /// The record of a conflict task, unless the task alone shows that its conflict is over.
    pub(crate) fn unresolved_record(&self) -> Option<&ConflictRecord> {
        let record = self.note()?.conflict.as_ref().filter(|record| !record.is_chosen())?;
        let has_siblings = record.kind == ConflictKind::Edit;
        (self.awaits_choice(record) || has_siblings).then_some(record)
    }

    /// A task of release 0.1.0 has no recorded choice, and is resolved once it is marked done.
    pub(crate) fn awaits_choice(&self, record: &ConflictRecord) -> bool {
        record.choice.is_some() || !self.is_finished()
    }
}

/// Sorts `entries` and drops repeats.
pub(crate) fn in_path_order(
    entries: impl IntoIterator<Item = Arc<Entry>>,
) -> impl Iterator<Item = Arc<Entry>> {
    BTreeMap::from_iter(entries.into_iter().map(|entry| (entry.path.clone(), entry))).into_values()
}

/// The paths of `entries`, sorted and without repeats.
pub(crate) fn sorted_paths(entries: impl IntoIterator<Item = Arc<Entry>>) -> Vec<NotePath> {
    sorted(entries.into_iter().map(|entry| entry.path.clone()))
}

/// Sorts `paths` and drops repeats.
pub(crate) fn sorted(paths: impl IntoIterator<Item = NotePath>) -> Vec<NotePath> {
    BTreeSet::from_iter(paths).into_iter().collect()
}
