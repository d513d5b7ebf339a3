//! `cairn doctor`.

use std::process::ExitCode;

use cairn_setup::Health;

use crate::context::Context;

pub(super) fn run(context: &Context) -> ExitCode {
    let diagnosis = cairn_setup::diagnose(&context.folder);
    context.output.print(&diagnosis, |diagnosis, page| {
        for check in &diagnosis.checks {
            let health = match check.health {
                Health::Ok => "ok",
                Health::Warning => "warning",
                Health::Problem => "PROBLEM",
            };
            page.line(format!("{health:8} {:11} {}", check.name, check.message));
            check.next.iter().for_each(|next| page.line(format!("{:20} next: {next}", "")));
        }
    });
    let has_problem = diagnosis.checks.iter().any(|check| check.health == Health::Problem);
    if has_problem { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
