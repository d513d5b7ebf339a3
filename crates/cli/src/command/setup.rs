//! Making or joining a notebook.

use std::path::PathBuf;
use std::process::ExitCode;

use cairn_setup::{Derive, InitOptions, Initialized, Rehearsal};

use super::workflow::Forge;
use crate::context::{Context, Outcome};
use crate::output::{Page, count};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a notebook, or adopt a folder or repository as it is
    Init {
        /// The folder [default: the current one]
        dir: Option<PathBuf>,
        /// Share it through this git remote
        #[arg(long, value_name = "URL")]
        remote: Option<String>,
        /// The notebook is this branch alone [default: the one checked out, or main]
        #[arg(long, value_name = "B")]
        branch: Option<String>,
        /// Adopt it even if it is mostly source code
        #[arg(long)]
        force: bool,
        /// Which folders get an INDEX.md and a BACKLINKS.md [default: all if new, else kinds]
        #[arg(long, value_enum)]
        derived: Option<Derived>,
        /// Also write a workflow that runs `cairn check` on pull requests
        #[arg(long, value_enum, value_name = "FORGE", num_args = 0..=1, default_missing_value = "github")]
        workflow: Option<Forge>,
        /// Only show which files would be added
        #[arg(long, conflicts_with = "workflow")]
        dry_run: bool,
    },
    /// Join a notebook
    Clone {
        /// Its git remote
        url: String,
        /// The folder to make
        dir: PathBuf,
        /// The notebook is this branch alone; one that the remote lacks is started
        #[arg(long, value_name = "B")]
        branch: Option<String>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Derived {
    All,
    Kinds,
    None,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let initialized = match self {
            Self::Init { dir, remote, branch, force, derived, workflow, dry_run } => {
                let derived = derived.map(|derived| match derived {
                    Derived::All => Derive::All,
                    Derived::Kinds => Derive::Kinds,
                    Derived::None => Derive::None,
                });
                let folder = dir.map_or(context.folder.clone(), |dir| context.folder.join(dir));
                let choices = InitOptions { remote, derived, branch, force };
                if dry_run {
                    let rehearsal =
                        cairn_setup::rehearse_init(&folder, &choices, &context.options)?;
                    context.output.print(&rehearsal, foretell);
                    return Ok(ExitCode::SUCCESS);
                }
                let mut made = cairn_setup::init(&folder, &choices, &context.options)?;
                made.notices
                    .extend(workflow.map(|forge| forge.write_workflow(&made.path)).transpose()?);
                made
            }
            Self::Clone { url, dir, branch } => {
                let folder = context.folder.join(dir);
                cairn_setup::clone(&url, &folder, branch.as_deref(), &context.options)?
            }
        };
        context.output.print(&initialized, describe);
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(initialized: &Initialized, page: &mut Page) {
    let what = if initialized.created { "made a notebook" } else { "the notebook is" };
    page.line(format!("{what} in {}", initialized.path.display()));
    page.status(&initialized.status);
    initialized.notices.iter().for_each(|notice| page.line(format!("note: {notice}")));
}

fn foretell(rehearsal: &Rehearsal, page: &mut Page) {
    if !rehearsal.created {
        return page.line("this is a notebook already, so nothing would be added");
    }
    let notes = count(rehearsal.notes, "note");
    page.line(format!("would make a notebook of {notes}, and change none"));
    page.list("would add", &rehearsal.added);
    page.list("would change", &rehearsal.changed);
    page.list("would remove, and keep in history", &rehearsal.removed);
    rehearsal.notices.iter().for_each(|notice| page.line(format!("note: {notice}")));
}
