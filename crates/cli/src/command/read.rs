//! Commands that read notes.

use cairn_api::{Error, Links, ListQuery, Log, LogQuery, Note, NoteList, Operations, SearchQuery};

use super::search::{Filters, warn};
use crate::context::{Context, Outcome};
use crate::output::{Page, marks};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a note
    Show {
        /// The note
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// List the current notes
    List(Filters),
    /// List a note's links and backlinks
    Links {
        /// The note
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// List who changed what, newest first
    Log {
        /// Only this note
        #[arg(value_name = "REF")]
        reference: Option<String>,
        /// How many changes
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
    },
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Show { reference } => {
                context.show(|notebook| notebook.read_note(reference), note)
            }
            Self::Links { reference } => context.show(|notebook| notebook.links(reference), links),
            Self::List(filters) => context
                .show(|notebook| every_page(notebook, SearchQuery::from(filters).among()), list),
            Self::Log { reference, limit } => {
                let query = LogQuery::default().reference(reference);
                context.show(|notebook| history(notebook, query, limit), log)
            }
        }
    }
}

fn every_page(notebook: &impl Operations, query: ListQuery) -> Result<NoteList, Error> {
    let mut all = NoteList::default();
    loop {
        let page = notebook.list_notes(query.clone().limit(usize::MAX).cursor(all.next))?;
        all.notes.extend(page.notes);
        (all.next, all.warnings) = (page.next, page.warnings);
        if all.next.is_none() {
            return Ok(all);
        }
    }
}

fn history(notebook: &impl Operations, query: LogQuery, limit: usize) -> Result<Log, Error> {
    let mut all = Log::default();
    loop {
        let page = notebook.log(query.clone().limit(limit - all.commits.len()).cursor(all.next))?;
        all.commits.extend(page.commits);
        all.next = page.next;
        if all.next.is_none() || all.commits.len() >= limit {
            return Ok(all);
        }
    }
}

fn note(note: &Note, page: &mut Page) {
    let summary = &note.summary;
    page.line(format!("{}{}", summary.title, marks(summary)));
    let notebook = summary.notebook.as_ref().map(|name| format!(" in the notebook {name}"));
    page.line(format!("{}{}", summary.path, notebook.unwrap_or_default()));
    let facts = [Some(summary.kind.clone()), summary.author.clone(), summary.created.clone()];
    let tags = summary.tags.iter().map(|tag| format!("#{tag}"));
    page.line(facts.into_iter().flatten().chain(tags).collect::<Vec<_>>().join("  "));
    for key in ["pinned", "applies_to", "stale_after", "verified"] {
        note.fields.get(key).iter().for_each(|value| page.line(format!("{key}: {value}")));
    }
    page.list("replaced by", &note.superseded_by);
    page.list("replaced, but not with this checkout's code, by", &note.superseded_elsewhere_by);
    let cites = note.cites.iter().map(|cited| format!("{cited}  {}", cited.evidence.as_str()));
    page.list("cites", &Vec::from_iter(cites));
    page.list("problems", &note.problems);
    if !note.body.is_empty() {
        page.line("");
        page.text(&note.body);
    }
}

fn list(list: &NoteList, page: &mut Page) {
    list.notes.iter().for_each(|note| page.summary(note));
    warn(&list.warnings);
    if list.notes.is_empty() && list.warnings.is_empty() {
        eprintln!("no notes to list; `cairn add TITLE` writes one");
    }
}

fn links(links: &Links, page: &mut Page) {
    page.list("links to", &links.links);
    page.list("linked from", &links.backlinks);
    page.list("problems", &links.problems);
    if *links == Links::default() {
        page.line("no links to it or from it");
    }
}

fn log(log: &Log, page: &mut Page) {
    for entry in &log.commits {
        let commit = entry.commit.get(..8).unwrap_or_default();
        page.line(format!("{commit}  {}  {}  {}", entry.time, entry.author, entry.message));
    }
    if log.next.is_some() {
        eprintln!("there is more; raise --limit");
    }
}
