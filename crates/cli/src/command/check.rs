//! `cairn check`, for people, for programs and for a forge's CI.

use std::process::ExitCode;

use cairn_note::{Lines, count};
use cairn_setup::{Checked, Finding};

use crate::context::{Context, Outcome};
use crate::output::Page;
use crate::report::{Annotation, Format};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Report only what is new since the files left this branch or commit
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// How to print the problems; github gives annotations for a workflow
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let output = self.format.output(context);
        let checked = context.notebook_folder().and_then(|folder| {
            Ok(cairn_setup::check(&folder, self.base.as_deref(), &context.options)?)
        });
        let checked = match checked {
            Ok(checked) => checked,
            Err(error) => return Ok(output.fail(&error)),
        };
        output.print(&checked, |checked, page| describe(checked, self.format, page));
        Ok(if checked.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(checked: &Checked, format: Format, page: &mut Page) {
    for Finding { path, line, rule, message } in &checked.problems {
        let rule = serde_json::json!(rule);
        let rule = rule.as_str().unwrap_or_default();
        page.line(match format {
            Format::Github => {
                let (file, lines) = (Some(&**path), Some(Lines { start: *line, end: *line }));
                Annotation { level: "error", file, lines, title: Some(rule), message }.to_string()
            }
            _ => format!("{path}:{line}: {message} [{rule}]"),
        });
    }
    for warning in &checked.warnings {
        page.line(match format {
            Format::Github => {
                Annotation { level: "warning", message: warning, ..Annotation::default() }
                    .to_string()
            }
            _ => format!("note: {warning}"),
        });
    }
    let files = count(checked.files, if checked.base.is_some() { "changed file" } else { "file" });
    page.line(match checked.problems.len() {
        0 => format!("checked {files}: no problems"),
        found => format!("checked {files}: {}", count(found, "problem")),
    });
}
