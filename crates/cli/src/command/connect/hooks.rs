//! Putting Cairn's hooks into a client's file, and taking them out. Everyone else's stay.

use cairn_hook::Client;
use jsonc_parser::cst::{CstArray, CstNode, CstObject};
use serde_json::{Value, json};

use super::document::{edit_json, json_input};

const PLUGIN: &str = include_str!("opencode.js");
const PLUGIN_COMMAND: &str = r#"["cairn", "hook", "opencode"]"#;

/// A hook gives up by itself after two. This only guards against a machine that stands still.
const TIMEOUT_SECONDS: u64 = 5;

/// How a client is to call Cairn.
pub(super) struct Call<'a> {
    pub(super) program: &'a str,
    pub(super) captures: bool,
}

/// `text` with hooks that make this `call`, or with none of Cairn's. Empty for no file.
pub(super) fn put(client: Client, text: &str, call: Option<&Call>) -> Result<String, String> {
    let words = call.map(|call| {
        let words = [call.program, "hook", client.name()].into_iter();
        Vec::from_iter(words.chain((!call.captures).then_some("--no-capture")))
    });
    if client == Client::OpenCode {
        return match (is_plugin(text) || text.is_empty(), words) {
            (true, Some(words)) => {
                Ok(PLUGIN.replacen(PLUGIN_COMMAND, &json!(words).to_string(), 1))
            }
            (true, None) => Ok(String::new()),
            (false, Some(_)) => Err("it is not Cairn's plugin".into()),
            (false, None) => Ok(text.into()),
        };
    }
    let command = words.map(|words| Vec::from_iter(words.into_iter().map(for_the_shell)).join(" "));
    let present = commands(client, text);
    let is_as_wanted = match &command {
        Some(command) => {
            present.len() == client.events().len() && present.iter().all(|found| found == command)
        }
        None => present.is_empty(),
    };
    if is_as_wanted {
        return Ok(text.into());
    }
    edit_json(text, |root| {
        remove(client, root);
        command.map_or(Ok(()), |command| add(client, root, &command))
    })
}

/// The program that each of Cairn's hooks in `text` starts.
pub(super) fn programs(client: Client, text: &str) -> Vec<String> {
    if client == Client::OpenCode {
        let command =
            text.lines().find_map(|line| line.strip_prefix("const COMMAND = ")?.strip_suffix(';'));
        let command =
            command.filter(|_| is_plugin(text)).and_then(|list| list.parse::<Value>().ok());
        return Vec::from_iter(command.and_then(|words| Some(words[0].as_str()?.to_owned())));
    }
    commands(client, text).iter().filter_map(|command| program_in(client, command)).collect()
}

fn is_plugin(text: &str) -> bool {
    text.lines().next() == PLUGIN.lines().next()
}

fn commands(client: Client, text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let _a_broken_file_has_none = edit_json(text, |root| {
        let lists = events(root).into_iter().flat_map(|(_, list)| handlers(&list));
        found.extend(lists.filter_map(|handler| own_command(client, &handler)));
        Ok(())
    });
    found
}

fn add(client: Client, root: &CstObject, command: &str) -> Result<(), String> {
    let handler = match client {
        Client::Cursor => json!({"command": command, "timeout": TIMEOUT_SECONDS}),
        Client::Gemini => {
            json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000}]})
        }
        _ => {
            json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]})
        }
    };
    if client == Client::Cursor && root.get("version").is_none() {
        root.append("version", json_input(&json!(1)));
    }
    let hooks = root.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
    for event in client.events() {
        hooks
            .array_value_or_create(event)
            .ok_or(format!("`{event}` is not a list"))?
            .append(json_input(&handler));
    }
    Ok(())
}

/// Also takes out each list and object that this leaves empty.
fn remove(client: Client, root: &CstObject) {
    let is_own = |handler: &CstNode| own_command(client, handler).is_some();
    for (name, list) in
        events(root).into_iter().filter(|(_, list)| handlers(list).iter().any(is_own))
    {
        for item in list.elements() {
            let group = group_of(&item).map(|group| group.elements()).unwrap_or_default();
            if is_own(&item) || (!group.is_empty() && group.iter().all(is_own)) {
                item.remove();
            } else {
                group.into_iter().filter(is_own).for_each(CstNode::remove);
            }
        }
        let Some(hooks) = root.object_value("hooks") else { continue };
        if let Some(event) = hooks.get(&name).filter(|_| list.elements().is_empty()) {
            event.remove();
        }
        if let Some(all) = root.get("hooks").filter(|_| hooks.properties().is_empty()) {
            all.remove();
        }
    }
}

/// Each event's name and list.
fn events(root: &CstObject) -> Vec<(String, CstArray)> {
    let events = root.object_value("hooks").map(|hooks| hooks.properties()).unwrap_or_default();
    events.iter().filter_map(|event| Some((event.decoded_name()?, event.array_value()?))).collect()
}

/// Most clients have the handlers in groups, and Cursor has them in the list itself.
fn handlers(list: &CstArray) -> Vec<CstNode> {
    let within =
        |item: CstNode| group_of(&item).map_or_else(|| vec![item], |group| group.elements());
    list.elements().into_iter().flat_map(within).collect()
}

fn group_of(item: &CstNode) -> Option<CstArray> {
    item.as_object()?.array_value("hooks")
}

fn own_command(client: Client, handler: &CstNode) -> Option<String> {
    let command =
        handler.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
    program_in(client, &command).map(|_| command)
}

/// The program of a command that is just Cairn's hook. One that does more is a person's own.
fn program_in(client: Client, command: &str) -> Option<String> {
    let words = shlex::split(command)?;
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let ([program, "hook", name] | [program, "hook", name, "--no-capture"]) = words[..] else {
        return None;
    };
    (name == client.name() && program.rsplit('/').next()?.starts_with("cairn"))
        .then(|| program.into())
}

fn for_the_shell(word: &str) -> String {
    if !cfg!(windows) {
        return cairn_note::shell_word(word);
    }
    // Each client there has a shell of its own, and all take this.
    let word = word.replace('\\', "/");
    if word.contains(' ') { format!("\"{word}\"") } else { word }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const CALL: Call = Call { program: "/Ana's tools/cairn", captures: true };

    const THEIRS: &str = r#"{
  // Mine
  "hooks": {
    "Stop": [
      {"hooks": [{"type": "command", "command": "other hook claude-code"}]}
    ],
    "PreToolUse": []
  }
}
"#;

    #[test]
    fn taking_the_hooks_out_leaves_the_file_as_it_was() {
        let installed = put(Client::ClaudeCode, THEIRS, Some(&CALL)).unwrap();

        assert_eq!(programs(Client::ClaudeCode, &installed), [CALL.program; 5]);
        assert_eq!(put(Client::ClaudeCode, &installed, Some(&CALL)).unwrap(), installed);
        assert_eq!(put(Client::ClaudeCode, &installed, None).unwrap(), THEIRS);
    }

    #[test]
    fn another_program_or_flag_replaces_the_hooks_of_every_client() {
        for client in Client::ALL {
            let first = put(client, "", Some(&CALL)).unwrap();

            let second =
                put(client, &first, Some(&Call { program: "/new/cairn", captures: false }))
                    .unwrap();

            assert!(!second.contains("tools/cairn") && second.contains("--no-capture"), "{second}");
            assert_eq!(programs(client, &second).len(), programs(client, &first).len());
            assert!(!put(client, &second, None).unwrap().contains("hooks"));
        }
    }

    #[test]
    fn a_handler_that_a_person_put_beside_cairns_stays() {
        let group = |handlers: &[&str]| {
            let handlers =
                Vec::from_iter(handlers.iter().map(|command| json!({"command": command})));
            json!({"hooks": {"Stop": [{"hooks": handlers}]}})
        };
        let text = group(&["cairn hook codex", "cairn hook codex | tee log"]).to_string();

        let left: Value = put(Client::Codex, &text, None).unwrap().parse().unwrap();

        assert_eq!(left, group(&["cairn hook codex | tee log"]));
    }

    #[test]
    fn a_persons_own_plugin_is_neither_replaced_nor_removed() {
        assert!(put(Client::OpenCode, "// Mine\n", Some(&CALL)).is_err());
        assert_eq!(put(Client::OpenCode, "// Mine\n", None).unwrap(), "// Mine\n");
    }
}
