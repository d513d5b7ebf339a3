//! The demo's first part: what one person's agent learns, another's is told.
//!
//! No client and no model runs. The demo sends `cairn hook` the events that Claude Code would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cairn_api::{Error, Receipt};
use serde_json::{Value, json};

use super::process::{run, run_by};
use crate::command::serve::failed;

/// Someone with a clone of the code.
struct Developer<'a> {
    name: &'static str,
    root: &'a Path,
    code: PathBuf,
}

pub(super) fn show(root: &Path, tell: &mut impl FnMut(&str)) -> Result<(), Error> {
    tell(
        "1. Ana runs `cairn link --branch notes` in her code, and commits .cairn.toml. Ben runs `cairn link`.",
    );
    run(run_by("Ana", "git", root).args([
        "init",
        "--quiet",
        "--bare",
        "--initial-branch=main",
        "shop.git",
    ]))?;
    let ana = Developer::clone_code("Ana", root)?;
    ana.cairn(&["link", "--branch", "notes"])?;
    for step in [
        &["add", ".cairn.toml"][..],
        &["commit", "-m", "Link the notebook"],
        &["push", "origin", "HEAD:main"],
    ] {
        run(ana.runs("git").args(step))?;
    }
    let ben = Developer::clone_code("Ben", root)?;
    ben.cairn(&["link"])?;

    tell("2. Ana's agent learns two things, and writes them down.");
    let vpn = ana.write(&["add", "Staging deploys time out unless the VPN is connected"], tell)?;
    ana.write(
        &["add", "Prices are whole cents, never floats", "--applies-to", "src/billing/**"],
        tell,
    )?;

    tell("3. Ben's agent asks for nothing. Its hook tells it what matters, when it matters.");
    ben.cairn(&["sync"])?;
    for prompt in ["thanks, go ahead", "Why do staging deploys time out?"] {
        tell(&format!("   Ben types: {prompt}"));
        ben.event(json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt}), tell)?;
    }
    let opens = |file: &str| {
        let input = json!({"file_path": file});
        json!({"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": input})
    };
    tell("   It opens src/billing/tax.rs");
    ben.event(opens("src/billing/tax.rs"), tell)?;

    tell("4. A fact changes. Ben's agent was shown the old one, so it is told at its next step.");
    ana.write(&["supersede", &vpn.id, "Staging deploys go through the bastion now"], tell)?;
    ben.cairn(&["sync"])?;
    tell("   It opens README.md");
    ben.event(opens("README.md"), tell)
}

impl<'a> Developer<'a> {
    fn clone_code(name: &'static str, root: &'a Path) -> Result<Self, Error> {
        let code = root.join(format!("{name}-shop"));
        run(run_by(name, "git", root).args(["clone", "--quiet", "shop.git"]).arg(&code))?;
        Ok(Self { name, root, code })
    }

    fn runs(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = run_by(self.name, program, self.root);
        command.current_dir(&self.code);
        command
    }

    fn cairn(&self, arguments: &[&str]) -> Result<String, Error> {
        run(self.runs(env::current_exe().map_err(failed)?).args(arguments))
    }

    fn write(&self, arguments: &[&str], tell: &mut impl FnMut(&str)) -> Result<Receipt, Error> {
        let receipt = self.cairn(&[arguments, &["--publish", "--json"]].concat())?;
        let receipt: Receipt = serde_json::from_str(&receipt).map_err(cairn_error::Error::bug)?;
        tell(&format!("   wrote {}", receipt.path));
        Ok(receipt)
    }

    /// Tells the notes in the hook's answer.
    fn event(&self, mut event: Value, tell: &mut impl FnMut(&str)) -> Result<(), Error> {
        (event["session_id"], event["cwd"]) = (json!("demo"), json!(self.code.to_string_lossy()));
        let file = self.root.join("event.json");
        let input = fs::write(&file, event.to_string())
            .and_then(|()| fs::File::open(&file))
            .map_err(failed)?;
        let mut hook = self.runs(env::current_exe().map_err(failed)?);
        // The tour is not to be cut short on a busy machine.
        let answer =
            run(hook.args(["hook", "claude-code"]).env("CAIRN_HOOK_SECONDS", "60").stdin(input))?;

        let answer: Value = answer.parse().unwrap_or_default();
        let text = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default();
        if text.is_empty() {
            tell("     told: nothing");
        }
        for note in text.lines().filter_map(|line| line.parse::<Value>().ok()) {
            let told = match &note["by"][0] {
                Value::Null => {
                    format!("{}, by {}", note["title"], note["author"].as_str().unwrap_or_default())
                }
                new => format!("{} is superseded by {}", note["title"], new["title"]),
            };
            tell(&format!("     told: {told}"));
        }
        Ok(())
    }
}
