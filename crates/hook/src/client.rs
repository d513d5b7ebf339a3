//! The agents' clients, and the form in which each takes an answer.

use serde_json::{Value, json};

use crate::event::{Event, Happening};

/// A program that runs an agent, and calls hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Anthropic's.
    ClaudeCode,
    /// OpenAI's.
    Codex,
    /// The editor.
    Cursor,
    /// Google's.
    Gemini,
    /// Through Cairn's plugin, which speaks as Codex does.
    OpenCode,
}

impl Client {
    /// All of them.
    pub const ALL: [Self; 5] =
        [Self::ClaudeCode, Self::Codex, Self::Cursor, Self::Gemini, Self::OpenCode];

    /// As `cairn hook` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
        }
    }

    /// The one with this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        let name = if name == "gemini-cli" { "gemini" } else { name };
        Self::ALL.into_iter().find(|client| client.name() == name)
    }

    /// Its names for the events that the hook is to be called on.
    pub fn events(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => {
                &["SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse", "Stop"]
            }
            Self::Codex | Self::OpenCode => {
                &["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"]
            }
            Self::Cursor => {
                &["sessionStart", "beforeSubmitPrompt", "postToolUse", "preCompact", "stop"]
            }
            Self::Gemini => {
                &["SessionStart", "BeforeAgent", "AfterTool", "PreCompress", "AfterAgent"]
            }
        }
    }

    /// What to print so that the user is shown `text` and the model is not, if the client has a way.
    pub fn remark(self, text: &str) -> Option<Value> {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini)
            .then(|| json!({"systemMessage": format!("Cairn: {text}")}))
    }

    /// What to print so that the model is given `text`. At a stop, that makes the agent go on.
    pub fn reply(self, event: &Event, text: Option<&str>) -> Option<Value> {
        Some(match (self, &event.happening, text) {
            (Self::Cursor, Happening::Prompt(_), None) => json!({"continue": true}),
            (.., None) => return None,
            (Self::Cursor, Happening::Prompt(_), _) => {
                json!({"continue": true, "additional_context": text})
            }
            (Self::Cursor, Happening::Stop, _) => json!({"followup_message": text}),
            (Self::Cursor, ..) => json!({"additional_context": text}),
            // Claude Code would show the user an error for this, and goes on for context too.
            (Self::Codex | Self::Gemini | Self::OpenCode, Happening::Stop, _) => {
                json!({"decision": "block", "reason": text})
            }
            _ => {
                json!({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}})
            }
        })
    }
}
