//! `cairn demo`: a tour on real repositories and processes, in a scratch folder.

mod agents;
mod process;
mod writers;

use std::process::ExitCode;

use serde_json::json;

use super::serve::{failed, stop_signal};
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Stop after the tour, instead of leaving the web pages open
    #[arg(long)]
    exit: bool,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let runtime = cairn_server::runtime().map_err(failed)?;
        // From the start, so that an early Ctrl-C tidies up too.
        let stopped = runtime.block_on(async { stop_signal().map(Box::pin) }).map_err(failed)?;
        let scratch = tempfile::Builder::new().prefix("cairn-demo-").tempdir().map_err(failed)?;
        let mut story = Vec::new();
        let mut tell = |line: &str| {
            if !context.output.json {
                context.output.print(&(), |(), page| page.line(line));
            }
            story.push(line.to_owned());
        };

        let root = scratch.path();
        tell(&format!("All of this happens in {}", root.display()));
        agents::show(root, &mut tell)?;
        tell("");
        let [ana, ben] = writers::show(root, &mut tell)?;

        let report = json!({"path": root, "story": story, "sign_in": [&ana.sign_in, &ben.sign_in]});
        context.output.print(&report, |_, page| {
            page.line("");
            if self.exit {
                return page.line("To start in your own code: cairn link URL, then cairn setup claude-code --write");
            }
            page.line("Look around, and settle the conflict. Ctrl-C ends the demo and removes its folder.");
            [&ana, &ben].iter().for_each(|writer| page.line(format!("   as {}: {}", writer.name, writer.sign_in)));
        });
        if !self.exit {
            runtime.block_on(stopped);
        }
        Ok(ExitCode::SUCCESS)
    }
}
