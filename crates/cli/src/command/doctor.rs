//! `cairn doctor`: the whole way from a folder to an agent.

use std::process::ExitCode;

use cairn_library::{Choice, Location};
use cairn_setup::{Diagnosis, Examination, Health};

use super::connect::examine;
use crate::context::Context;
use crate::output::Page;

pub(super) fn run(context: &Context) -> ExitCode {
    let location = context.location();
    let mut checks = Vec::new();
    if let (Location::Linked { notebook, project, .. }, Choice::Usual) =
        (&location, &context.choice)
    {
        let name = notebook.name.as_deref().unwrap_or_default();
        checks.push(Examination::fine(
            "link",
            format!("this is the project {project} of the notebook {name}"),
        ));
        let listed =
            context.library().listing().map(|listing| listing.notebooks).unwrap_or_default();
        checks.push(Examination::fine(
            "search",
            match listed.iter().any(|listed| listed.name == name && listed.embeddings) {
                true => "by words and by meaning",
                false => "by words alone; `cairn setup CLIENT --write` adds meaning",
            },
        ));
    }
    match context.notebook_folder() {
        Ok(folder) => checks.extend(cairn_setup::diagnose(&folder).checks),
        Err(error) => checks.push(Examination::problem("link", error.message, error.next)),
    }
    checks.extend(examine::clients(&location));

    let has_problem = checks.iter().any(|check| check.health == Health::Problem);
    context.output.print(&Diagnosis { checks }, describe);
    if has_problem { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn describe(diagnosis: &Diagnosis, page: &mut Page) {
    for check in &diagnosis.checks {
        let health = match check.health {
            Health::Ok => "ok",
            Health::Warning => "warning",
            Health::Problem => "PROBLEM",
        };
        page.line(format!("{health:8} {:11} {}", check.name, check.message));
        check.next.iter().for_each(|next| page.line(format!("{:20} next: {next}", "")));
    }
}
