//! The agents' clients, and the form in which each takes an answer.

use serde_json::{Value, json};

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
}
