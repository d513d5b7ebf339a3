//! What shells and `man` are told of the commands.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use crate::context::{Context, Outcome};
use crate::error::failed_at;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the script that completes commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages, as a release has them
    #[command(hide = true)]
    Man {
        /// The folder to put them in
        dir: PathBuf,
    },
}

impl Command {
    pub(super) fn run(self, context: &Context, mut cairn: clap::Command) -> Outcome {
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut cairn, "cairn", &mut script);
                let script = String::from_utf8_lossy(&script);
                context.succeed(&json!({"script": script}), |_, page| page.text(&script))
            }
            Self::Man { dir } => {
                let written = std::fs::create_dir_all(&dir)
                    .and_then(|()| clap_mangen::generate_to(cairn, &dir));
                written.map_err(failed_at(&dir, "check the folder"))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
