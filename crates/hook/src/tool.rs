//! What an agent's use of a tool tells: which files it touched, and which notes it saw or wrote.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The names, in lower case, of the clients' own tools that change a file.
const EDITING: [&str; 9] = [
    "edit",
    "multiedit",
    "notebookedit",
    "write",
    "write_file",
    "replace",
    "strreplace",
    "apply_patch",
    "patch",
];

/// The arguments that name a file, which need not exist.
const FILE_KEYS: [&str; 5] =
    ["file_path", "filePath", "notebook_path", "absolute_path", "target_file"];

/// How the lines of a patch start that name its files.
const PATCH_LINES: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Each word of a command costs a look at the disk, and each file a few.
const MOST_WORDS: usize = 64;
const MOST_FILES: usize = 20;

/// How deep a note may lie in what a client makes of a result.
const WRAPPERS: usize = 12;

/// One use of a tool.
#[derive(Debug, PartialEq)]
pub struct ToolUse {
    /// What kind of step it was.
    pub work: Work,
    /// The files that it read or changed.
    pub files: Vec<PathBuf>,
    /// The current notes in the result of one of Cairn's tools.
    pub notes: Vec<Mention>,
}

/// What a step adds to a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// It read, searched or ran something.
    Looked,
    /// It changed a file.
    Edited,
    /// It wrote a note.
    Remembered,
}

/// A note in a tool's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// The name of its notebook.
    pub notebook: String,
    /// Its id.
    pub id: String,
    /// The agent has its text, and not only a snippet.
    pub is_whole: bool,
    /// It has been told that the code which the note cites has changed or is gone.
    pub is_in_doubt: bool,
}

impl ToolUse {
    /// Relative paths are from `folder`.
    pub(crate) fn read(event: &Value, folder: &Path) -> Self {
        let name = event["tool_name"].as_str().unwrap_or_default().to_lowercase();
        let result = event.get("tool_response").unwrap_or(&event["tool_output"]);
        if name.starts_with("mcp") || name.starts_with("cairn") {
            return Self::over_mcp(&name, result);
        }
        let input = &event["tool_input"];
        let command = ["command", "cmd", "patchText"].map(|key| words_of(&input[key])).join("\n");
        let patched = command
            .lines()
            .filter_map(|line| PATCH_LINES.iter().find_map(|start| line.strip_prefix(start)));
        let named = FILE_KEYS.iter().filter_map(|key| input[key].as_str());
        let mut files: Vec<_> = named
            .chain(patched.map(str::trim))
            .take(MOST_FILES)
            .map(|file| folder.join(file))
            .collect();

        let is_edit = EDITING.contains(&&*name);
        let words = command.split(|c: char| c.is_whitespace() || "\"';|&<>()".contains(c));
        let words: Vec<_> =
            words.filter(|word| !word.is_empty() && !is_edit).take(MOST_WORDS).collect();
        // Some agents read every file through the shell.
        let guesses = input["path"]
            .as_str()
            .into_iter()
            .chain(words.iter().copied())
            .map(|word| folder.join(word));
        files.extend(guesses.filter(|file| file.is_file()).take(MOST_FILES));

        let writes_a_note = |pair: &[&str]| {
            pair[0].ends_with("cairn") && ["add", "supersede", "retract"].contains(&pair[1])
        };
        let work = match is_edit {
            true => Work::Edited,
            false if words.windows(2).any(writes_a_note) => Work::Remembered,
            false => Work::Looked,
        };
        Self { work, files, notes: Vec::new() }
    }

    /// Each client puts the server's name before a tool's in its own way, and a user may rename that.
    fn over_mcp(name: &str, result: &Value) -> Self {
        let is_one_of = |tools: &[&str]| tools.iter().any(|tool| name.ends_with(tool));
        let has_failed = !result["error"].is_null() || result["isError"] == true;
        let has_written = is_one_of(&["remember", "retract_note"]) && !has_failed;
        let mut notes = Vec::new();
        if has_written || is_one_of(&["get_context", "read_note", "search_notes"]) {
            mentions(result, !name.ends_with("search_notes"), WRAPPERS, &mut notes);
        }
        Self {
            work: if has_written { Work::Remembered } else { Work::Looked },
            files: Vec::new(),
            notes,
        }
    }
}

/// A command comes as one text or as a list.
fn words_of(command: &Value) -> String {
    match command {
        Value::Array(words) => Vec::from_iter(words.iter().filter_map(Value::as_str)).join(" "),
        text => text.as_str().unwrap_or_default().into(),
    }
}

/// Finds Cairn's result in whatever the client has wrapped it in, which may be JSON as text.
fn mentions(value: &Value, is_whole: bool, depth: usize, found: &mut Vec<Mention>) {
    let Some(depth) = depth.checked_sub(1) else { return };
    match value {
        Value::Object(_)
            if let Some((id, notebook)) = value["id"].as_str().zip(value["notebook"].as_str()) =>
        {
            let is_in_doubt = matches!(value["evidence"].as_str(), Some("changed" | "gone"));
            let mention =
                Mention { notebook: notebook.into(), id: id.into(), is_whole, is_in_doubt };
            if value["state"].as_str().is_none_or(|state| state == "current")
                && value["evidence"] != "unmerged"
                && value["proposal"].is_null()
                && !found.contains(&mention)
            {
                found.push(mention);
            }
        }
        // The id of a conflict need not be a note's.
        Value::Object(fields) => {
            fields
                .iter()
                .filter(|(key, _)| *key != "conflicts")
                .for_each(|(_, inner)| mentions(inner, is_whole, depth, found));
        }
        Value::Array(items) => items.iter().for_each(|item| mentions(item, is_whole, depth, found)),
        Value::String(text) if text.starts_with(['{', '[']) => {
            text.parse().iter().for_each(|inner| mentions(inner, is_whole, depth, found));
        }
        _ => {}
    }
}
