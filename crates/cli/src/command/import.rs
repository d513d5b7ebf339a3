//! `cairn import`: atomic notes from a memory file, an agents' guide, rules or decision records.

mod gather;
mod place;

use std::path::PathBuf;
use std::process::ExitCode;

use cairn_api::{Import, ImportReport, Imported, Operations, Remark, WriteOptions};
use cairn_note::count;

use self::gather::Gathered;
use crate::context::{Context, Outcome};
use crate::output::{Page, short_name};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Files such as MEMORY.md or AGENTS.md, or folders of memories, of Cursor's rules or of ADRs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder that the notes belong to, such as projects/work
    #[arg(long = "in", value_name = "FOLDER")]
    within: Option<String>,
    /// A tag for each note; may be repeated
    #[arg(long = "tag", value_name = "T")]
    tags: Vec<String>,
    /// Into your personal notebook, not the team's
    #[arg(long)]
    private: bool,
    /// Offer the notes for review, as one proposal
    #[arg(long)]
    propose: bool,
    /// Only show what would be imported
    #[arg(long)]
    dry_run: bool,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let Gathered { files, folders, skipped, remarks } = Gathered::from(&self.paths)?;
        let has_text = files.iter().any(|file| file.text.is_some());
        let import =
            Import::default().files(files).folders(folders).tags(self.tags).dry_run(self.dry_run);
        let import = import.options(WriteOptions::default().propose(self.propose));
        let mut report = context.private_if(self.private)?.as_owner(|notebooks| {
            let folder = self.within.or(notebooks.project().map(Into::into));
            match has_text || skipped.is_empty() {
                true => notebooks.handle(None)?.import(import.folder(folder)),
                false => Ok(ImportReport::default()),
            }
        })?;
        report.skipped.extend(skipped);
        report.remarks.extend(remarks);
        let verb = if self.dry_run { "would import" } else { "imported" };
        context.output.print(&report, |report, page| describe(report, verb, page));
        Ok(if report.skipped.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(report: &ImportReport, verb: &str, page: &mut Page) {
    for Imported { title, source, supersedes, .. } in &report.imported {
        let older = Vec::from_iter(supersedes.iter().map(|id| short_name(id))).join(", ");
        let older = if older.is_empty() { older } else { format!("; supersedes {older}") };
        page.line(format!("{title}  ({source}{older})"));
    }
    for Imported { title, source, .. } in &report.retracted {
        page.line(format!("retracted, as {source} no longer has it: {title}"));
    }
    for Remark { source, reason, .. } in &report.remarks {
        page.line(format!("note: {source}: {reason}"));
    }
    for Remark { source, reason, .. } in &report.skipped {
        page.line(format!("skipped in {source}: {reason}"));
    }
    page.line(format!(
        "{verb} {}; {} already there",
        count(report.imported.len(), "note"),
        report.duplicates
    ));
    if let Some(commit) = &report.commit {
        page.line(format!("`cairn undo {commit:.12}` takes the import back"));
    }
    if let Some(id) = &report.proposal {
        page.line(format!("they wait for review in proposal {id}"));
    }
}
