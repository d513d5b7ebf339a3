//! Commands about the notebook as a whole.

use std::process::ExitCode;

use cairn_api::{ConflictType, Conflicts, Error, IndexReport, Operations, SyncOptions, SyncReport};
use cairn_library::Notebooks;
use cairn_note::count;

use crate::context::{Context, Outcome};
use crate::output::Page;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Commit edits in the folder, fetch, merge and push
    Sync {
        /// Commit the deletions that are held back as likely accidents
        #[arg(long)]
        confirm_deletions: bool,
        /// Publish the net change as one commit, when the remote refuses an earlier one
        #[arg(long, group = "repair")]
        squash: bool,
        /// Put back the commits that a rewrite of the remote removed
        #[arg(long, group = "repair")]
        restore: bool,
        /// Follow a rewrite of the remote, keeping only what was never published
        #[arg(long, group = "repair")]
        accept_rewrite: bool,
        /// Make one proposal of the saves that need review and the changes that the remote lacks
        #[arg(long, group = "repair")]
        propose: bool,
    },
    /// Say what is unpublished, why, and what to do
    Status,
    /// List the open conflicts
    Conflicts,
    /// Rebuild NOTEBOOK.md, INDEX.md and BACKLINKS.md
    Index {
        /// Only compare them with a rebuild, and exit 1 if they differ
        #[arg(long)]
        check: bool,
    },
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Sync { confirm_deletions, squash, restore, accept_rewrite, propose } => {
                let options =
                    SyncOptions::default().confirm_deletions(confirm_deletions).squash(squash);
                let options =
                    options.restore(restore).accept_rewrite(accept_rewrite).propose(propose);
                context.show(|notebooks| sync(notebooks, options), report)
            }
            Self::Status => context.show(Notebooks::status, |status, page| page.status(status)),
            Self::Conflicts => context.show(Notebooks::conflicts, conflicts),
            Self::Index { check: false } => context
                .show(Notebooks::rebuild_index, |report, page| index(report, "rebuilt", page)),
            Self::Index { check: true } => {
                let report = context.as_owner(Notebooks::check_index)?;
                let heading = "out of date, until `cairn index`";
                context.output.print(&report, |report, page| index(report, heading, page));
                Ok(if report.stale.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
        }
    }
}

/// The personal notebook comes along, if it has been given a remote.
fn sync(notebooks: &Notebooks, options: SyncOptions) -> Result<SyncReport, Error> {
    let report = notebooks.sync(options);
    for other in notebooks.members().skip(1) {
        let synced = notebooks
            .handle(other.name.as_deref())
            .map(|handle| handle.has_remote().then(|| handle.catch_up()));
        if let Err(error) | Ok(Some(Err(error))) = synced {
            tracing::warn!("the personal notebook is not synced: {error}");
        }
    }
    report
}

fn index(report: &IndexReport, heading: &str, page: &mut Page) {
    page.list(heading, &report.stale);
    if report.stale.is_empty() {
        page.line("the derived files are exact");
    }
}

fn report(report: &SyncReport, page: &mut Page) {
    let (committed, pulled) = (count(report.committed, "file"), count(report.pulled, "change"));
    page.line(format!("committed {committed}, received {pulled}, published {}", report.pushed));
    let mut status = report.status.clone();
    if let Some(id) = &report.proposal {
        page.line(format!("the rest waits for review: see `cairn proposals {id}`"));
        status.warnings.retain(|warning| warning.code != "refused");
    }
    page.status(&status);
}

fn conflicts(open: &Conflicts, page: &mut Page) {
    for conflict in &open.conflicts {
        let (what, other_choice) = match conflict.kind {
            ConflictType::Delete => ("was edited, and also deleted or superseded", "--delete"),
            ConflictType::Fork => ("was superseded in more than one way", "--file F"),
            ConflictType::Markers => ("holds conflict markers", "--file F"),
            _ => ("was changed in two ways", "--file F"),
        };
        page.line(format!("{} {what}", conflict.path));
        for (at, side) in conflict.sides.iter().enumerate() {
            let author = conflict.authors.get(at).filter(|author| !author.is_empty());
            let by = author.map(|author| format!("  (by {author})")).unwrap_or_default();
            page.line(format!("  side: {side}{by}"));
        }
        if let Some(by) = &conflict.removed_by {
            page.line(format!("  deleted or superseded by {by}"));
        }
        page.line(format!("  etag: {}", conflict.etag));
        conflict.task.iter().for_each(|task| page.line(format!("  task: {task}")));
        let id = conflict.id.rsplit('-').next().unwrap_or_default();
        page.line(format!("  next: cairn resolve {id} --keep SIDE, or {other_choice}"));
    }
    if open.conflicts.is_empty() {
        page.line("no open conflicts");
    }
}
