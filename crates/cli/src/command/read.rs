//! Commands that read notes.

use cairn_api::{
    Diff, DiffQuery, Error, Links, ListQuery, Log, LogQuery, Note, NoteList, Operations,
    SearchQuery, TagQuery, Tags,
};

use super::search::{Filters, any_of, warn};
use cairn_library::Order;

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
    List {
        /// Only this many [default: all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// By path, by title, newest first or oldest first [default: path]
        #[arg(long, value_name = "path|title|newest|oldest")]
        sort: Option<String>,
        /// With --json, also give each note's fields, body or both; may be repeated
        #[arg(long, value_name = "fields|body")]
        include: Vec<String>,
        /// List what the notebook held at this time, or at the end of this day
        #[arg(long, value_name = "DATE")]
        as_of: Option<String>,
        #[command(flatten)]
        filters: Filters,
    },
    /// List the tags in use, each with how many notes have it
    Tags {
        /// Only this folder
        #[arg(long, value_name = "FOLDER")]
        under: Option<String>,
        /// Count superseded and retracted notes too
        #[arg(long)]
        all: bool,
    },
    /// Show a note's last change, or how a fact differs from the one before or after it
    Diff {
        /// The note
        #[arg(value_name = "REF")]
        reference: String,
        /// All its changes since this date, or within a span such as 2d
        #[arg(long, value_name = "WHEN")]
        since: Option<String>,
    },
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
        /// Only what this agent, or this user and their agents, did; may be repeated
        #[arg(long, value_name = "NAME")]
        author: Vec<String>,
        /// Only what was done on this date or later, or within a span such as 2d
        #[arg(long, value_name = "WHEN")]
        since: Option<String>,
        /// Only what was done on this date or earlier
        #[arg(long, value_name = "WHEN")]
        until: Option<String>,
    },
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Show { reference } => {
                context.show(|notebook| notebook.read_note(reference), note)
            }
            Self::Links { reference } => context.show(|notebook| notebook.links(reference), links),
            Self::List { limit, sort, include, as_of, filters } => {
                let query =
                    SearchQuery::from(filters).among().sort(sort).include(include).as_of(as_of);
                match limit {
                    Some(limit) => context.show(|notebook| notes(notebook, query, limit), list),
                    None => context.show(|notebook| all_notes(notebook, query), list),
                }
            }
            Self::Tags { under, all } => context
                .show(|notebook| notebook.tags(TagQuery::default().under(under).all(all)), tags),
            Self::Diff { reference, since } => context
                .show(|notebook| notebook.diff(reference, DiffQuery::default().since(since)), diff),
            Self::Log { reference, limit, author, since, until } => {
                let query = LogQuery::default()
                    .reference(reference)
                    .author(any_of(author))
                    .since(since)
                    .until(until);
                context.show(|notebook| history(notebook, query, limit), log)
            }
        }
    }
}

/// They are sorted here, since the writer would go over all notes again for each page of some orders.
fn all_notes(notebook: &impl Operations, query: ListQuery) -> Result<NoteList, Error> {
    let order = Order::of(&query)?;
    let mut all = notes(notebook, query.sort(None), usize::MAX)?;
    if order != Order::Path {
        all.notes.sort_by_cached_key(|note| order.place_of(note));
    }
    Ok(all)
}

fn notes(notebook: &impl Operations, query: ListQuery, limit: usize) -> Result<NoteList, Error> {
    let mut all = NoteList::default();
    loop {
        let page =
            notebook.list_notes(query.clone().limit(limit - all.notes.len()).cursor(all.next))?;
        all.notes.extend(page.notes);
        (all.next, all.warnings) = (page.next, page.warnings);
        if all.next.is_none() || all.notes.len() >= limit {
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
        eprintln!("no notes to list");
    } else if list.next.is_some() {
        eprintln!("there are more; raise --limit");
    }
}

fn tags(tags: &Tags, page: &mut Page) {
    tags.tags.iter().for_each(|tag| page.line(format!("{:6}  #{}", tag.notes, tag.name)));
    if tags.tags.is_empty() {
        eprintln!("no note has a tag; `cairn add TITLE --tag T` gives one");
    }
}

fn diff(diff: &Diff, page: &mut Page) {
    log(&Log::default().commits(diff.commits.clone()), page);
    if diff.from != diff.to {
        page.line(format!("from {} to {}", diff.from, diff.to));
    }
    page.text(&diff.diff);
    if diff.diff.is_empty() {
        eprintln!("its text has not changed");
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
