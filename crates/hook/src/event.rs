//! What a client says has happened, in one shape for all of them. Unknown fields are ignored.

use std::path::PathBuf;

use cairn_error::{Error, Result};
use serde_json::{Value, json};

use crate::client::Client;
use crate::message;
use crate::tool::ToolUse;

/// One call of the hook.
#[derive(Debug)]
pub struct Event {
    /// The client's name for it.
    pub(crate) name: String,
    /// Tells one conversation from another. A subagent has its own, since it sees none of the rest.
    pub conversation: String,
    /// Where the agent works. Empty if the client does not say.
    pub folder: PathBuf,
    /// What it was.
    pub happening: Happening,
}

/// The events that Cairn answers.
#[derive(Debug, PartialEq)]
pub enum Happening {
    /// A conversation starts or goes on.
    Start(Start),
    /// A subagent starts, on a task of its own.
    Delegation,
    /// The conversation is about to be compacted, and the client will not say when it has been.
    Compacting,
    /// The user has sent these words.
    Prompt(String),
    /// The agent has used a tool.
    Tool(ToolUse),
    /// The agent has finished its turn, and could be asked to go on.
    Stop,
}

/// What the model still has of the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// All that there has been so far.
    Whole,
    /// A summary.
    Compacted,
    /// Nothing.
    Cleared,
}

impl Event {
    /// `None` for an event that is not to be answered.
    pub fn read(client: Client, input: &[u8]) -> Result<Option<Self>> {
        let unreadable = |why: String| {
            Error::invalid(
                format!("the event {why}"),
                "run `cairn setup` for the client again, or upgrade Cairn",
            )
        };
        // Cursor on Windows starts with a byte order mark.
        let input = String::from_utf8_lossy(input);
        let event: Value = serde_json::from_str(input.trim_start_matches('\u{feff}'))
            .map_err(|error| unreadable(format!("is not JSON: {error}")))?;
        let text = |key: &str| event[key].as_str().unwrap_or_default();
        // Cursor runs Claude Code's hooks as well as its own, and sets no limit on their loops.
        if client != Client::Cursor && !event["cursor_version"].is_null() {
            return Ok(None);
        }
        let folder = PathBuf::from(event["workspace_roots"][0].as_str().unwrap_or(text("cwd")));
        let name = text("hook_event_name");
        let happening = match name {
            "" => return Err(unreadable("has no `hook_event_name`".into())),
            "SessionStart" | "sessionStart" => Happening::Start(match text("source") {
                "compact" => Start::Compacted,
                "clear" => Start::Cleared,
                _ => Start::Whole,
            }),
            "SubagentStart" => Happening::Delegation,
            "preCompact" => Happening::Compacting,
            // Gemini CLI sends `auto` before every request, whether or not it then compresses.
            "PreCompress" if text("trigger") == "manual" => Happening::Compacting,
            "UserPromptSubmit" | "BeforeAgent" | "beforeSubmitPrompt" => {
                Happening::Prompt(users_words(text("prompt")).into())
            }
            "PreToolUse" | "PostToolUse" | "AfterTool" | "postToolUse" => {
                Happening::Tool(ToolUse::read(&event, &folder.join(text("cwd"))))
            }
            "Stop" | "AfterAgent" | "stop" if may_go_on(&event) => Happening::Stop,
            _ => return Ok(None),
        };
        let session = event["conversation_id"].as_str().unwrap_or(text("session_id"));
        let session = if session.is_empty() { text("cwd") } else { session };
        let conversation = format!("{session}\n{}", text("agent_id"));
        Ok(Some(Self { name: name.into(), conversation, folder, happening }))
    }

    /// What to print so that the model is given `text`. At a stop, that makes the agent go on.
    pub fn reply(&self, client: Client, text: Option<&str>) -> Option<Value> {
        Some(match (client, &self.happening, text) {
            (Client::Cursor, Happening::Prompt(_), None) => json!({"continue": true}),
            (.., None) => return None,
            (Client::Cursor, Happening::Prompt(_), _) => {
                json!({"continue": true, "additional_context": text})
            }
            (Client::Cursor, Happening::Stop, _) => json!({"followup_message": text}),
            (Client::Cursor, ..) => json!({"additional_context": text}),
            // Claude Code would show the user an error for this, and goes on for context too.
            (Client::Codex | Client::Gemini | Client::OpenCode, Happening::Stop, _) => {
                json!({"decision": "block", "reason": text})
            }
            _ => {
                json!({"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}})
            }
        })
    }
}

/// Not if a hook has made it go on already, which would be a loop, nor if the user broke it off.
fn may_go_on(stop: &Value) -> bool {
    stop["stop_hook_active"] != true
        && stop["loop_count"].as_u64().unwrap_or(0) == 0
        && stop["status"].as_str().is_none_or(|status| status == "completed")
}

/// Some clients send a hook's own text back to it, before a prompt or as one.
fn users_words(mut prompt: &str) -> &str {
    while let Some((_, rest)) =
        prompt.strip_prefix("<hook_context>").and_then(|rest| rest.split_once("</hook_context>"))
    {
        prompt = rest.trim_start();
    }
    // `opencode run` puts a prompt in quotes, which a search would take for an exact phrase.
    let unquoted = prompt.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    if prompt.starts_with(message::MARK) { "" } else { unquoted.unwrap_or(prompt.trim()) }
}
