//! `cairn undo`.

use cairn_api::{LogEntry, Operations, Undo, Undone};
use cairn_note::count;

use super::write::Delivery;
use crate::context::{Context, Outcome};
use crate::output::Page;

/// Of each list. `--json` has them whole.
const SHOWN: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// A commit from `cairn log`, with the rest of its import; or a note, for the write that hid it or
    /// else last changed it [default: the last write by you or your agents]
    #[arg(value_name = "COMMIT | REF", conflicts_with_all = ["author", "since"])]
    reference: Option<String>,
    /// All writes by this agent, or by this user and their agents [default with --since: you]
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// All writes from this date on, or within a span such as 1h
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    delivery: Delivery,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let Self { reference, author, since, dry_run, delivery } = self;
        let undo = Undo::default().reference(reference).author(author).since(since);
        context.show(|notebooks| notebooks.undo(undo.dry_run(dry_run).options(delivery)), describe)
    }
}

fn describe(undone: &Undone, page: &mut Page) {
    let Undone { writes, removed, restored, revived, kept, .. } = undone;
    let mut list = |heading: String, items: Vec<String>| {
        let more = items.len().checked_sub(SHOWN + 1).map(|more| format!("and {} more", more + 1));
        page.list(&heading, &Vec::from_iter(items.into_iter().take(SHOWN).chain(more)));
    };
    let write = |LogEntry { commit, author, message, .. }: &LogEntry| {
        format!("{commit:.8}  {author}  {message}")
    };
    list(count(writes.len(), "write"), writes.iter().map(write).collect());
    list("removes".into(), removed.clone());
    list("restores".into(), restored.clone());
    list("current again".into(), revived.iter().map(|note| note.title.clone()).collect());
    list(
        "keeps".into(),
        kept.iter().map(|file| format!("{}: {}", file.path, file.reason)).collect(),
    );
    undone.warnings.iter().for_each(|warning| page.line(format!("note: {warning}")));
    let unsent = if undone.published { "" } else { "saved here; " };
    page.line(match (&undone.commit, &undone.proposal) {
        (_, Some(id)) => format!("the undo waits for review in proposal {id}"),
        (Some(commit), _) => format!("undone; {unsent}`cairn undo {commit:.12}` puts it all back"),
        _ if removed.is_empty() && restored.is_empty() => "nothing is left to take back".into(),
        _ => "nothing was changed, since this is a dry run".into(),
    });
}
