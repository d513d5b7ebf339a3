//! Making or joining a notebook.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use cairn_api::{Error, ErrorCode};
use cairn_library::Choice;
use cairn_note::count;
use cairn_setup::{Derive, InitOptions, Initialized, Rehearsal};

use crate::context::{Context, Outcome};
use crate::output::Page;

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
                let folder = match (dir, &context.choice) {
                    (Some(dir), _) => context.folder.join(dir),
                    (None, Choice::Named(_)) => context.notebook_folder()?,
                    (None, Choice::Usual) => context.folder.clone(),
                };
                let choices = InitOptions { remote, derived, branch, force };
                if dry_run {
                    let rehearsal =
                        cairn_setup::rehearse_init(&folder, &choices, &context.options)?;
                    return context.succeed(&rehearsal, foretell);
                }
                let mut made = cairn_setup::init(&folder, &choices, &context.options)?;
                if let Some(forge) = workflow {
                    made.notices.push(forge.write_workflow(&made.path)?);
                }
                made
            }
            Self::Clone { url, dir, branch } => {
                let folder = context.folder.join(dir);
                cairn_setup::clone(&url, &folder, branch.as_deref(), &context.options)?
            }
        };
        context.succeed(&initialized, describe)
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

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Forge {
    Github,
    Gitlab,
    Gitea,
    Forgejo,
}

impl Forge {
    /// Returns what to tell the person. The file is theirs to commit, because a forge may refuse
    /// every push that holds a workflow from a token without the right to one.
    fn write_workflow(self, notebook: &Path) -> Result<String, Error> {
        // The runners of Gitea and Forgejo may lack the Node that later versions of the action need.
        let actions = |checkout| include_str!("workflow/actions.yml").replace("CHECKOUT", checkout);
        let (name, text) = match self {
            Self::Github => (".github/workflows/cairn.yml", actions("v7")),
            Self::Gitea => (".gitea/workflows/cairn.yml", actions("v4")),
            Self::Forgejo => (".forgejo/workflows/cairn.yml", actions("v4")),
            Self::Gitlab => (".gitlab-ci.yml", include_str!("workflow/gitlab.yml").into()),
        };
        let text = with_installation(&text);
        let path = notebook.join(name);
        let folder = std::fs::create_dir_all(path.parent().unwrap_or(notebook));
        let file = folder.and_then(|()| std::fs::File::create_new(&path));
        match file.and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => Ok(format!(
                "wrote {name}; commit it with git, and set the repository's variable CAIRN_SOURCE \
                 to the URL of the repository that has Cairn's releases"
            )),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Ok(format!("{name} exists, and is left as it is"))
            }
            Err(error) => {
                let message = format!("cannot write {}: {error}", path.display());
                Err(Error::new(
                    ErrorCode::Internal,
                    message,
                    "check the folder, then run this again",
                ))
            }
        }
    }
}

/// `workflow` with the script that installs this release in place of its line `INSTALL`.
fn with_installation(workflow: &str) -> String {
    let script = include_str!("workflow/install.sh").replace("VERSION", env!("CARGO_PKG_VERSION"));
    let expand = |line: &str| match line.strip_suffix("INSTALL") {
        Some(indent) => script.lines().map(|step| format!("{indent}{step}\n")).collect(),
        None => format!("{line}\n"),
    };
    workflow.lines().map(expand).collect()
}
