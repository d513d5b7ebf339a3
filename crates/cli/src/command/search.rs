//! Commands that find notes by what they say.

use cairn_api::{ContextQuery, Hits, Operations, SearchQuery};
use cairn_library::Notebooks;

use crate::context::{Context, Outcome};
use crate::output::Page;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find the current notes that best answer a query
    Search {
        /// Words or a question; "a phrase" must occur, and deplo* is a prefix
        #[arg(allow_hyphen_values = true)]
        query: String,
        /// Lets a query be typed without quotes.
        #[arg(hide = true)]
        rest: Vec<String>,
        /// How many hits
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,
        /// Only the hits that are about the query, and not merely the nearest
        #[arg(long)]
        relevant: bool,
        /// Answer from what the notebook held at this time, or at the end of this day
        #[arg(long, value_name = "DATE")]
        as_of: Option<String>,
        #[command(flatten)]
        filters: Filters,
    },
    /// Print the notes relevant to a task or, without one, what is pinned, the conflicts, work and decisions
    Context {
        /// What the work is about
        #[arg(allow_hyphen_values = true)]
        query: Option<String>,
        /// Lets a query be typed without quotes.
        #[arg(hide = true)]
        rest: Vec<String>,
        /// Instead of a query: the notes that apply to this file of the code; may be repeated
        #[arg(long, value_name = "PATH", conflicts_with = "query")]
        file: Vec<String>,
        /// The most tokens to fill [default: 2000]
        #[arg(long, value_name = "TOKENS")]
        budget: Option<usize>,
        /// Only this folder
        #[arg(long, value_name = "FOLDER")]
        under: Option<String>,
    },
}

/// What `search` and `list` can be narrowed by.
#[derive(clap::Args)]
pub(crate) struct Filters {
    /// Superseded, retracted, sibling and unmerged notes too
    #[arg(long)]
    all: bool,
    /// Only this kind; may be repeated
    #[arg(long, value_name = "K")]
    kind: Vec<String>,
    /// Only notes with this tag, or one nested in it; may be repeated
    #[arg(long = "tag", value_name = "T")]
    tags: Vec<String>,
    /// Only this folder; may be repeated
    #[arg(long, value_name = "FOLDER")]
    under: Vec<String>,
    /// Only notes by this agent, or by this user and their agents; may be repeated
    #[arg(long, value_name = "NAME")]
    author: Vec<String>,
    /// Only notes created on this date or later, or within a span such as 2d
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only notes created on this date or earlier
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
    /// Only notes whose header has this key, or this value for it; may be repeated
    #[arg(long = "field", value_name = "KEY[=VALUE]")]
    fields: Vec<String>,
}

impl From<Filters> for SearchQuery {
    fn from(filters: Filters) -> Self {
        let Filters { all, kind, tags, under, author, since, until, fields } = filters;
        let query =
            Self::default().all(all).kind(any_of(kind)).tag(tags.join(",")).under(any_of(under));
        query.author(any_of(author)).since(since).until(until).field(fields)
    }
}

/// The values of a repeated filter, as the API takes them.
pub(super) fn any_of(mut values: Vec<String>) -> Option<String> {
    if values.len() > 1 { Some(serde_json::json!(values).to_string()) } else { values.pop() }
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Search { query, rest, limit, relevant, as_of, filters } => {
                let query =
                    SearchQuery::from(filters).q(joined(query, rest)).limit(limit).as_of(as_of);
                context.show(|notebook| notebook.search(query.relevant(relevant)), hits)
            }
            Self::Context { query, rest, file, budget, under } => {
                let words = query.map(|query| joined(query, rest));
                let query = ContextQuery::default().q(words).budget(budget).under(under);
                let in_code = |notebooks: &Notebooks, file: String| {
                    notebooks
                        .code()
                        .and_then(|code| code.path_of(&context.folder.join(&file)))
                        .unwrap_or(file)
                };
                context.show(
                    |notebooks| {
                        notebooks.context(query.file(Vec::from_iter(
                            file.into_iter().map(|file| in_code(notebooks, file)),
                        )))
                    },
                    briefing,
                )
            }
        }
    }
}

fn joined(first: String, rest: Vec<String>) -> String {
    [vec![first], rest].concat().join(" ")
}

fn briefing(known: &cairn_api::Context, page: &mut Page) {
    page.text(&known.to_string());
    warn(&known.warnings);
}

fn hits(hits: &Hits, page: &mut Page) {
    for hit in &hits.hits {
        page.summary(&hit.summary);
        if hit.snippet != hit.summary.title {
            page.highlighted(&hit.snippet, &hit.highlights);
        }
        hit.replaces.iter().for_each(|old| page.line(format!("    replaces {old}, which matched")));
    }
    warn(&hits.warnings);
    if hits.hits.is_empty() {
        eprintln!("no note matches; try other words, or --all for outdated notes too");
    } else if hits.hits.iter().all(|hit| !hit.relevant) {
        eprintln!("these are only the nearest notes; none is clearly about that");
    }
}

/// On stderr, so that a hook which takes the output for a prompt does not get them.
pub(super) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("note: {warning}"));
}
