//! `cairn audit`, for people, for programs and for the code's pull requests.

use std::process::ExitCode;

use cairn_api::{Audit, AuditQuery, Cited, Finding, FindingType, Operations};
use cairn_note::count;

use crate::context::{Context, Outcome};
use crate::output::{Page, short_name};
use crate::report::{Annotation, Format};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Only the notes that the code's changes since it left this branch or commit put in doubt
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Only this folder
    #[arg(long, value_name = "FOLDER")]
    under: Option<String>,
    /// How to print the findings; github gives annotations for a workflow
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Exit with 1 if anything is found
    #[arg(long)]
    strict: bool,
}

impl Arguments {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (output, query) =
            (self.format.output(context), AuditQuery::default().base(self.base).under(self.under));
        // A workflow's log is no place for a private note.
        let audit = context.as_owner(|notebooks| match self.format {
            Format::Github => notebooks.handle(None)?.audit(query),
            _ => notebooks.audit(query),
        });
        let audit = match audit {
            Ok(audit) => audit,
            Err(error) => return Ok(output.fail(&error)),
        };
        output.print(&audit, |audit, page| match self.format {
            Format::Github => annotate(audit, page),
            _ => describe(audit, page),
        });
        Ok(if self.strict && !audit.findings.is_empty() {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}

fn word(kind: FindingType) -> String {
    serde_json::json!(kind).as_str().unwrap_or_default().into()
}

fn notes(finding: &Finding) -> impl Iterator<Item = String> {
    let place = finding.notebook.as_deref().filter(|name| *name == cairn_library::PERSONAL);
    let place = place.map(|name| format!("  [{name}]")).unwrap_or_default();
    let named = finding.notes.iter().zip(&finding.titles);
    named.map(move |(id, title)| format!("{}  {title}{place}", short_name(id)))
}

fn describe(audit: &Audit, page: &mut Page) {
    for finding in &audit.findings {
        for (at, note) in notes(finding).enumerate() {
            page.line(format!(
                "{:7}  {note}",
                if at == 0 { word(finding.kind) } else { String::new() }
            ));
        }
        finding.cites.iter().for_each(|cited| page.line(format!("{:19}{cited}", "")));
        finding.stale_after.iter().for_each(|day| page.line(format!("{:19}was due on {day}", "")));
    }
    audit.warnings.iter().for_each(|warning| page.line(format!("note: {warning}")));
    total(audit, page);
    if !audit.findings.is_empty() {
        page.line("next: `cairn confirm REF` if a note still holds; else `cairn supersede` or `cairn retract`");
    }
}

fn annotate(audit: &Audit, page: &mut Page) {
    for finding in &audit.findings {
        let about = Vec::from_iter(notes(finding)).join("; ");
        let (title, message) =
            (format!("Cairn: {}", word(finding.kind)), format!("This note needs a look: {about}"));
        let annotation = Annotation {
            level: "warning",
            title: Some(&title),
            message: &message,
            ..Annotation::default()
        };
        if finding.cites.is_empty() {
            page.line(annotation);
        }
        for Cited { path, lines, .. } in &finding.cites {
            let lines = lines.as_deref().and_then(|lines| lines.parse().ok());
            page.line(Annotation { file: Some(path), lines, ..annotation });
        }
    }
    for message in &audit.warnings {
        page.line(Annotation { level: "notice", message, ..Annotation::default() });
    }
    total(audit, page);
}

fn total(audit: &Audit, page: &mut Page) {
    page.line(match (count(audit.checked, "note"), audit.findings.len()) {
        (notes, 0) => format!("audited {notes}: nothing needs a look"),
        (notes, found) => format!("audited {notes}: {}", count(found, "finding")),
    });
}
