//! `cairn open`: a note's web page, in a browser that is signed in.

use cairn_api::{Error, ErrorCode, Operations};
use cairn_library::Choice;
use serde_json::json;

use super::serve;
use crate::context::{Context, Outcome};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The note [default: the overview]
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// Only print the link, which signs one browser in, once and within the hour
    #[arg(long)]
    print: bool,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (note, link) = context.as_owner(|notebooks| {
            let note = self
                .reference
                .map(|reference| notebooks.read_note(reference))
                .transpose()?
                .map(|note| note.summary);
            let notebook =
                notebooks.handle(note.as_ref().and_then(|note| note.notebook.as_deref()))?;
            Ok((note, notebook.sign_in_link()?))
        })?;
        let path = note.as_ref().map(|note| note.path.clone());
        let show = move |context: &Context, link: &str| {
            let url = cairn_web::leading_to(link, path.as_deref());
            let is_open = !self.print && webbrowser::open(&url).is_ok();
            context.output.print(
                &json!({"url": url, "opened": is_open}),
                |_, page| match is_open {
                    true => page.line("opened in your browser"),
                    false => page.line(&url),
                },
            );
        };
        match link {
            Some(link) => {
                show(context, &link);
                Ok(std::process::ExitCode::SUCCESS)
            }
            None if context.options.interactive => {
                let choice = note
                    .and_then(|note| note.notebook)
                    .map_or(context.choice.clone(), Choice::Named);
                context.output.remark(|page| {
                    page.line("no daemon was running, so this is one until you press Ctrl-C")
                });
                serve::Arguments::on_a_free_port()
                    .run_then(&Context { choice, ..context.clone() }, show)
            }
            None => {
                let next = "start one with `cairn serve`, or for good with `cairn service install`";
                Err(Error::new(
                    ErrorCode::NotFound,
                    "no daemon is serving this notebook's pages",
                    next,
                ))
            }
        }
    }
}
