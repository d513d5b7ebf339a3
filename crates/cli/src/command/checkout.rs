//! `cairn pull` and `cairn commit`: a folder of ordinary files, with no git in it.

use std::path::PathBuf;
use std::process::ExitCode;

use cairn_api::{Checkout, CheckoutError};
use cairn_note::count;
use cairn_rules::Caller;
use cairn_setup::Verb;

use crate::context::{Context, Outcome, close, origins};
use crate::error::invalid;
use crate::output::{Page, TRY_AGAIN};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Bring the notebook's files into a plain folder, keeping the edits in it
    Pull(Place),
    /// Publish the edits in a pulled folder as one commit
    Commit {
        #[command(flatten)]
        place: Place,
        /// What changed
        #[arg(short, long, allow_hyphen_values = true)]
        message: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Place {
    /// The folder
    dir: PathBuf,
    /// A git remote or s3://BUCKET/PREFIX, instead of a notebook here; the folder remembers it
    #[arg(long, value_name = "URL", env = "CAIRN_REMOTE", hide_env_values = true)]
    remote: Option<String>,
    /// Only this folder of the notebook, and its page; may be repeated, and is remembered
    #[arg(long, value_name = "P")]
    prefix: Vec<String>,
    /// Refuse to commit changes under this prefix; may be repeated, and is remembered
    #[arg(long, value_name = "P")]
    read_only: Vec<String>,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (place, message) = match self {
            Self::Pull(place) => (place, None),
            Self::Commit { place, message } => (place, Some(message)),
        };
        let (verb, done) =
            if message.is_some() { (Verb::Commit, "committed") } else { (Verb::Pull, "pulled") };
        let Place { dir, remote, prefix, read_only } = place;
        let remote = remote.filter(|url| !url.is_empty());
        let origins = origins(context.options.clone());
        // An address needs no notebook here, so it works in a repository that is not linked yet.
        let nearby =
            if remote.is_some() { context.folder.clone() } else { context.notebook_folder()? };
        let result = origins.open(&dir, remote.as_deref(), &nearby, verb).and_then(|host| {
            let result = origins.grant(&dir, &prefix, &read_only).and_then(|grant| {
                let handle = host.handle(Caller { grant, ..host.owner() });
                match message {
                    Some(message) => handle.commit(&dir, &message),
                    None => handle.pull(&dir),
                }
            });
            close(&host);
            result
        });
        match result {
            Ok(files) => context.succeed(&files, |files, page| describe(done, files, page)),
            Err(error) => {
                explain(context, &error);
                Ok(if error.retryable { TRY_AGAIN.into() } else { ExitCode::FAILURE })
            }
        }
    }
}

fn describe(verb: &str, done: &Checkout, page: &mut Page) {
    /// A first pull lists the whole notebook.
    const LISTED: usize = 20;
    let Checkout { generation, insertions, deletions, .. } = done;
    let files = count(done.files_changed, "file");
    page.line(format!(
        "{verb} {files} (+{insertions} -{deletions}); {} is at generation {generation}",
        done.path
    ));
    for file in done.files.iter().filter(|_| done.files.len() <= LISTED) {
        page.line(format!("  {} +{} -{}", file.path, file.insertions, file.deletions));
    }
    page.list("never committed", &done.ignored);
}

fn explain(context: &Context, error: &CheckoutError) {
    if context.output.json {
        return context.output.print(error, |_, _| {});
    }
    // A bucket's message ends in a code of its own.
    let message = if error.message.ends_with(']') {
        error.message.clone()
    } else {
        format!("{} ({})", error.message, error.reason)
    };
    context.output.error(&invalid(message, &error.next));
    context.output.remark(|page| {
        for file in &error.files {
            file.ranges.iter().for_each(|lines| {
                page.line(format!("  {}:{}-{}", file.path, lines.start, lines.end))
            });
        }
    });
}
