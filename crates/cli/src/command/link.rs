//! Tying code repositories to notebooks.

use cairn_library::{LinkRequest, Linked, Listing, Unlinked};

use crate::context::{Context, Outcome};
use crate::error::invalid;
use crate::output::Page;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Tie this code repository to a notebook or, with nothing, accept its .cairn.toml
    Link {
        /// A URL or a folder, which is cloned or started, or the name of one of your notebooks
        #[arg(value_name = "NOTEBOOK")]
        source: Option<String>,
        /// The folder of the notebook that new notes go to [default: the repository's name]
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        /// The notebook is this branch alone; without NOTEBOOK, of the code's own remote
        #[arg(long, value_name = "B")]
        branch: Option<String>,
    },
    /// Untie this code repository from its notebook, which is kept
    Unlink,
    /// List your notebooks, and the repositories that are linked to them
    Notebooks,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (library, folder) = (context.library(), &context.folder);
        match self {
            Self::Link { source, project, branch } => {
                let notebook = match (source, &context.choice) {
                    (Some(_), cairn_library::Choice::Named(_)) => {
                        return Err(invalid("two notebooks are named", "leave out --notebook"));
                    }
                    (None, cairn_library::Choice::Named(name)) => {
                        library.named(name).map(|_| Some(name.clone()))?
                    }
                    (source, _) => source
                        .map(|source| source.trim().to_owned())
                        .filter(|source| !source.is_empty()),
                };
                let request = LinkRequest { notebook, branch, project };
                context.succeed(&cairn_library::link(&library, folder, &request)?, linked)
            }
            Self::Unlink => context.succeed(&cairn_library::unlink(&library, folder)?, unlinked),
            Self::Notebooks => context.succeed(&library.listing()?, listing),
        }
    }
}

fn linked(linked: &Linked, page: &mut Page) {
    let Linked { repository, notebook, project, .. } = linked;
    page.line(format!(
        "linked {} to the notebook {notebook}, as the project {project}",
        repository.display()
    ));
    page.line(format!("  folder: {}", linked.path.display()));
    linked
        .remote
        .iter()
        .for_each(|url| page.line(format!("  remote: {}", remote(url, linked.branch.as_ref()))));
    linked.notices.iter().for_each(|notice| page.line(format!("note: {notice}")));
    if linked.written.is_some() {
        page.line("next: commit .cairn.toml, so that each teammate needs only `cairn link`");
    }
    if linked.is_first {
        page.line("next: `cairn setup claude-code --write`, or the same for another client");
    }
}

fn unlinked(unlinked: &Unlinked, page: &mut Page) {
    let repository = unlinked.repository.display();
    match &unlinked.notebook {
        Some(name) => {
            page.line(format!("unlinked {repository}; its notes are kept in the notebook {name}"))
        }
        None => page.line(format!("{repository} was not linked")),
    }
    if unlinked.has_file {
        page.line(
            "note: .cairn.toml stays for your teammates, and does nothing here until `cairn link`",
        );
    }
}

fn listing(Listing { notebooks, links }: &Listing, page: &mut Page) {
    let gone = |is_missing| if is_missing { " [moved or deleted]" } else { "" };
    for notebook in notebooks {
        page.line(format!(
            "{}  {}{}",
            notebook.name,
            notebook.path.display(),
            gone(notebook.missing)
        ));
        notebook.remote.iter().for_each(|url| {
            page.line(format!("  remote: {}", remote(url, notebook.branch.as_ref())))
        });
        for link in links.iter().filter(|link| link.notebook == notebook.name) {
            page.line(format!(
                "  project {}: {}{}",
                link.project,
                link.repository.display(),
                gone(link.missing)
            ));
        }
    }
    if notebooks.is_empty() {
        eprintln!("you have none yet; `cairn link URL` in a code repository adds one");
    }
}

fn remote(url: &str, branch: Option<&String>) -> String {
    branch.map_or_else(|| url.into(), |branch| format!("{url}, branch {branch}"))
}
