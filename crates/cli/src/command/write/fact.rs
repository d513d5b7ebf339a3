//! A new note, as `add` and `supersede` are given it.

use std::path::{Path, PathBuf};

use cairn_api::{Error, NewNote, Operations};
use cairn_library::Notebooks;
use cairn_note::Citation;
use clap::Args;

use super::compose::{self, Write};
use super::target::Delivery;
use crate::input::{once_only, or_stdin, read_text};

#[derive(Args)]
pub(crate) struct Fact {
    /// The note's Markdown text; - reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Read the text from a file; - reads stdin
    #[arg(long, value_name = "F", conflicts_with = "body")]
    file: Option<PathBuf>,
    /// Finish the title and the text in $EDITOR
    #[arg(long, short)]
    edit: bool,
    /// memory, decision, work-state, person or task [default: memory, or the old note's]
    #[arg(long, value_name = "K")]
    kind: Option<String>,
    /// A tag; may be repeated
    #[arg(long = "tag", value_name = "T")]
    tags: Vec<String>,
    /// Where the fact comes from; may be repeated
    #[arg(long = "source", value_name = "S")]
    sources: Vec<String>,
    /// Lines or a file of the linked code that show it, as in src/db.rs:10-20; may be repeated
    #[arg(long = "cite", value_name = "PATH[:START-END]")]
    cites: Vec<String>,
    /// When it is due for another look: a date, or a span such as 90d
    #[arg(long, value_name = "DATE")]
    review_by: Option<String>,
    /// Show it to an agent that touches such a file of the code, as in src/db/**; may be repeated
    #[arg(long, value_name = "GLOB")]
    applies_to: Vec<String>,
    /// Show it to an agent at every start, in every project of the notebook
    #[arg(long)]
    pin: bool,
    /// Do not pin it, although the old note was
    #[arg(long, conflicts_with = "pin")]
    no_pin: bool,
    /// Write it to your personal notebook, not the team's
    #[arg(long)]
    pub(super) private: bool,
    /// The folder it belongs to [default: the linked repository's project, or the top]
    #[arg(long = "in", value_name = "FOLDER")]
    within: Option<String>,
    /// Do not look for similar notes, which saves reading the search index
    #[arg(long)]
    no_similar: bool,
}

impl Fact {
    pub(super) fn create(
        self,
        title: Option<String>,
        supersedes: Option<String>,
        delivery: Delivery,
        folder: &Path,
    ) -> Result<Write, Error> {
        let reads_stdin =
            self.body.as_deref() == Some("-") || self.file.as_deref() == Some(Path::new("-"));
        if reads_stdin && title.as_deref() == Some("-") {
            return Err(once_only());
        }
        let is_edited = self.edit || title.is_none();
        let body = self.body.map(or_stdin).or(self.file.as_deref().map(read_text)).transpose()?;
        let title = title.map(or_stdin).transpose()?.unwrap_or_default();
        let note = NewNote::default()
            .title(title)
            .body(body.unwrap_or_default())
            .kind(self.kind)
            .tags(self.tags)
            .sources(self.sources)
            .cites(from_the_top(self.cites, folder))
            .review_by(self.review_by)
            .applies_to(self.applies_to)
            .pin((self.pin || self.no_pin).then_some(self.pin))
            .folder(self.within)
            .similar(!self.no_similar)
            .options(delivery);
        let (draft, note) = if is_edited {
            compose::fact(note).map(|(draft, note)| (Some(draft), note))?
        } else {
            (None, note)
        };
        Ok(Box::new(|notebooks| {
            let old = supersedes.map(|references| each_of(notebooks, references));
            let receipt = notebooks.create_note(note.supersedes(old.unwrap_or_default()));
            receipt.map_err(|error| draft.into_iter().fold(error, |error, draft| draft.kept(error)))
        }))
    }
}

/// A page's name or a title may have a comma of its own.
pub(super) fn each_of(notebooks: &Notebooks, references: String) -> Vec<String> {
    let parts = references.split(',').map(str::trim).filter(|part| !part.is_empty());
    match Vec::from_iter(parts.map(String::from)) {
        parts
            if parts.is_empty()
                || (parts.len() > 1 && notebooks.links(references.clone()).is_ok()) =>
        {
            vec![references]
        }
        parts => parts,
    }
}

/// A person names a file from where they are. One that is not there is taken to be from the top.
pub(super) fn from_the_top(cites: Vec<String>, folder: &Path) -> Vec<String> {
    let whole = |typed: String| {
        let named = std::path::absolute(folder)
            .ok()
            .filter(|here| here.join(Citation::split(&typed).0).exists());
        named.and_then(|here| Some(here.join(&typed).to_str()?.into())).unwrap_or(typed)
    };
    cites.into_iter().map(whole).collect()
}
