//! The official SDKs as clients, over both transports, with and without sessions.
//!
//! The programs are in `tests/clients`, and are installed into cargo's target folder.

use std::process::Command;

use crate::team::{Team, install_client};

fn works_every_way(interpreter: &str, program: &str) {
    for (era, over_http) in
        [("legacy", false), ("legacy", true), ("modern", false), ("modern", true)]
    {
        let team = Team::with_note("plan.md", "Ship on Monday\n");
        team.a.save("plan.md", "Ship on Tuesday\n").sync();
        team.b.save("plan.md", "Ship on Friday\n").sync();

        let answer = if over_http {
            let daemon = team.b.serve();
            let token = format!("CAIRN_TOKEN={}", daemon.token.as_ref().unwrap());
            team.b.run("env", &[&token, interpreter, program, era, &format!("{}/mcp", daemon.url)])
        } else {
            team.b.run(interpreter, &[program, era, env!("CARGO_BIN_EXE_cairn"), "mcp"])
        };

        assert!(answer.succeeded(), "{}", answer.stderr);
        team.a.sync();
        let plan = team.a.read("plan.md");
        assert!(plan.starts_with("Ship on Wednesday\n") && plan.ends_with("Agreed.\n"), "{plan}");
        let titles = team.a.list("title");
        let facts: Vec<_> = titles.iter().filter(|title| title.contains("VPN")).collect();
        assert_eq!(facts, ["Deploys need no VPN"]);
        assert!(team.a.conflicts().is_empty());
    }
}

#[test]
fn the_python_sdk_remembers_searches_reads_supersedes_edits_and_resolves() {
    let Some(folder) = install_client("python") else { return };
    works_every_way(&format!("{folder}/venv/bin/python"), &format!("{folder}/client.py"));
}

#[test]
fn the_typescript_sdk_remembers_searches_reads_supersedes_edits_and_resolves() {
    let Some(folder) = install_client("typescript") else { return };
    let compiler =
        Command::new(format!("{folder}/node_modules/.bin/tsc")).current_dir(&folder).status();
    assert!(compiler.unwrap().success());
    works_every_way("node", &format!("{folder}/client.js"));
}
