//! A code repository that is linked to a notebook, and the hooks that a client runs in it.

use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};

use crate::Result;
use crate::agent::Agent;
use crate::lab::{Lab, output};
use crate::samples::Samples;

pub(crate) struct Linked<'a> {
    lab: &'a Lab,
    /// Its folder.
    pub(crate) code: String,
}

impl<'a> Linked<'a> {
    /// Links the repository in the folder `code` to the notebook in `notebook`, or to a new one there.
    pub(crate) fn new(lab: &'a Lab, code: &str, notebook: &str) -> Result<Self> {
        let linked = Self { lab, code: code.into() };
        output(linked.cairn().arg("link").arg(lab.path(notebook)))?;
        Ok(linked)
    }

    /// As a client starts it: in the code, with a list of notebooks for this repository alone.
    pub(crate) fn cairn(&self) -> Command {
        let mut cairn = self.lab.program(self.lab.cairn_path());
        let own = self.lab.path(&format!("{}-user", self.code));
        cairn
            .current_dir(self.lab.path(&self.code))
            .env("XDG_CONFIG_HOME", &own)
            .env("XDG_DATA_HOME", &own);
        cairn
    }

    pub(crate) fn agent(&self) -> Result<Agent> {
        Agent::start(
            self.cairn().args(["mcp", "--linked"]),
            self.lab.path(&format!("{}.log", self.code)),
        )
    }

    /// The event of an agent having read a file.
    pub(crate) fn read(&self, file: &str) -> Value {
        let input = json!({"file_path": self.lab.path(&self.code).join(file)});
        json!({
            "hook_event_name": "PostToolUse", "tool_name": "Read",
            "tool_input": input, "tool_response": "line\n".repeat(2000),
        })
    }

    /// Times the hook for one event, and returns what it printed.
    pub(crate) fn hook(
        &self,
        session: &str,
        mut event: Value,
        samples: &mut Samples,
    ) -> Result<String> {
        (event["session_id"], event["cwd"]) = (json!(session), json!(self.lab.path(&self.code)));
        let file = self.lab.path("event.json");
        // A file that is cut and written again would be flushed beside the hook.
        fs::remove_file(&file).ok();
        fs::write(&file, event.to_string())?;
        let input = File::open(file)?;
        samples.time(|| output(self.cairn().args(["hook", "claude-code"]).stdin(input)))
    }

    pub(crate) fn has_a_hook_given_up(&self) -> bool {
        self.lab.path("state/cairn/hook.log").exists()
    }
}
