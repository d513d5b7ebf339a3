//! A person's code repositories, and the conversations that agents have in them.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::site::run;
use super::{Answer, Machine, Receipt, Team, text};

/// A hook would give up after two seconds, which a busy test machine can take for anything.
pub(crate) const PATIENT: (&str, &str) = ("CAIRN_HOOK_SECONDS", "120");

/// Sends `cairn hook` the events that Claude Code would. Each method returns what the model is told.
pub(crate) struct Conversation {
    code: Machine,
    id: String,
    arguments: Vec<String>,
}

impl Machine {
    /// A new repository of code, in a folder of this one.
    pub(crate) fn new_code(&self, name: &str) -> Self {
        let code = self.cd(name);
        code.git(&["init", "--quiet", "--initial-branch=main"]);
        code.commit("Cargo.toml", "[package]\n").commit("src/db.rs", "// Pool\n");
        code
    }

    /// A plain clone, in a folder of this one.
    pub(crate) fn clone_code(&self, url: &str, name: &str) -> Self {
        self.git(&["clone", "--quiet", url, name]);
        self.cd(name)
    }

    #[track_caller]
    pub(crate) fn link(&self, arguments: &[&str]) -> Value {
        self.cairn(&[&["link"], arguments].concat()).ok()
    }

    #[track_caller]
    pub(crate) fn cite(&self, title: &str, place: &str) -> Receipt {
        self.cairn(&["add", title, "--cite", place]).receipt()
    }

    /// What this checkout says of a note's evidence.
    #[track_caller]
    pub(crate) fn evidence(&self, note: &Receipt) -> String {
        text(&self.show(&note.id)["evidence"]).into()
    }

    /// Runs `cairn hook`, which must exit with 0 and say nothing on standard error.
    #[track_caller]
    pub(crate) fn hook(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Answer {
        let file = tempfile::NamedTempFile::new_in(&self.home).unwrap();
        fs::write(&file, input).unwrap();
        let mut hook = self.cairn_command();
        // A client starts its hooks wherever it likes.
        hook.current_dir(&self.home).envs([PATIENT]).stdin(File::open(&file).unwrap());
        let answer = run(hook.args(arguments)).is(0);
        assert_eq!(answer.stderr, "");
        answer
    }

    /// Why hooks have given up.
    pub(crate) fn hook_log(&self) -> String {
        fs::read_to_string(self.home.join(".local/state/cairn/hook.log")).unwrap_or_default()
    }

    pub(crate) fn conversation(&self, id: &str) -> Conversation {
        let arguments = vec!["hook".into(), "claude-code".into()];
        Conversation { code: self.clone(), id: id.into(), arguments }
    }
}

impl Team {
    /// Ana's and Ben's clones of the code `shop`, linked to an empty notebook on the team's remote.
    pub(crate) fn in_code() -> (Self, Machine, Machine) {
        let team = Self::before_init();
        let ana = team.a.new_code("shop");
        ana.link(&[&team.remote.url()]);
        ana.commit(".cairn.toml", &ana.read(".cairn.toml"));
        let ben = team.b.clone_code(&ana.location(), "shop");
        ben.link(&[]);
        (team, ana, ben)
    }
}

impl Conversation {
    pub(crate) fn with_flag(mut self, flag: &str) -> Self {
        self.arguments.push(flag.into());
        self
    }

    #[track_caller]
    pub(crate) fn event(&self, name: &str, mut event: Value) -> String {
        (event["hook_event_name"], event["session_id"]) = (json!(name), json!(self.id));
        event["cwd"] = json!(self.code.location());
        let arguments = Vec::from_iter(self.arguments.iter().map(String::as_str));
        let answer = self.code.hook(&arguments, event.to_string());
        if answer.output.is_empty() || answer.json()["systemMessage"].is_string() {
            return String::new();
        }
        let reply = &answer.json()["hookSpecificOutput"];
        assert_eq!(reply["hookEventName"], name);
        text(&reply["additionalContext"]).into()
    }

    #[track_caller]
    pub(crate) fn start(&self, source: &str) -> String {
        self.event("SessionStart", json!({"source": source}))
    }

    #[track_caller]
    pub(crate) fn prompt(&self, words: &str) -> String {
        self.event("UserPromptSubmit", json!({"prompt": words}))
    }

    #[track_caller]
    pub(crate) fn uses(&self, tool: &str, file: &str) -> String {
        let input = json!({"file_path": self.code.dir.join(file)});
        self.event("PostToolUse", json!({"tool_name": tool, "tool_input": input}))
    }

    /// After one of Cairn's own tools gave this `result`.
    #[track_caller]
    pub(crate) fn called(&self, tool: &str, result: &Value) -> String {
        let name = format!("mcp__cairn__{tool}");
        self.event("PostToolUse", json!({"tool_name": name, "tool_response": result.to_string()}))
    }

    #[track_caller]
    pub(crate) fn stop(&self) -> String {
        self.event("Stop", json!({"stop_hook_active": false}))
    }
}

/// The notes in what a hook told.
pub(crate) fn quoted(told: &str) -> Vec<Value> {
    told.lines().filter(|line| line.starts_with('{')).map(|line| line.parse().unwrap()).collect()
}

/// Their titles, in order.
pub(crate) fn titles(told: &str) -> Vec<String> {
    quoted(told).iter().map(|note| text(&note["title"]).into()).collect()
}
