//! Putting a server into a settings file, and taking it out. Comments, order, layout and every other key stay, also
//! those that a person added to the server's own entry.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

const BOM: char = '\u{feff}';

/// Each with the key under which the servers are.
#[derive(Clone, Copy)]
pub(super) enum Format {
    /// With comments and trailing commas, as editors allow.
    Json(&'static str),
    Toml(&'static str),
}

impl Format {
    /// A refusal never quotes the file, which may hold other servers' secrets.
    pub(super) fn put(
        self,
        text: &str,
        name: &str,
        entry: &Map<String, Value>,
    ) -> Result<String, String> {
        match self {
            Self::Json(servers) => edit_json(text, |root| {
                let mut object = root.clone();
                for key in [servers, name] {
                    object = object
                        .object_value_or_create(key)
                        .ok_or(format!("`{key}` is not an object"))?;
                }
                merge(&object, entry);
                Ok(())
            }),
            Self::Toml(servers) => {
                edit_toml(text, |document| put_toml(document, [servers, name], entry))
            }
        }
    }

    /// Takes out the list of servers too, if that leaves it empty.
    pub(super) fn remove(self, text: &str, name: &str) -> Result<String, String> {
        let mut was_there = false;
        let new = match self {
            Self::Json(key) => edit_json(text, |root| {
                let Some(servers) = root.object_value(key) else { return Ok(()) };
                was_there = servers.get(name).map(CstObjectProp::remove).is_some();
                if let Some(empty) = root.get(key).filter(|_| servers.properties().is_empty()) {
                    empty.remove();
                }
                Ok(())
            }),
            Self::Toml(key) => edit_toml(text, |document| {
                let servers = document.get_mut(key).and_then(Item::as_table_like_mut);
                was_there = servers.and_then(|servers| servers.remove(name)).is_some();
                Ok(())
            }),
        };
        new.map(|new| if was_there { new } else { text.into() })
    }

    /// The program that a server's entry starts, and then its arguments.
    pub(super) fn command_of(self, text: &str, name: &str) -> Option<Vec<String>> {
        let text = text.trim_start_matches(BOM);
        let (key, file): (_, Value) = match self {
            Self::Json(key) => {
                (key, CstRootNode::parse(text, &ParseOptions::default()).ok()?.to_serde_value()?)
            }
            Self::Toml(key) => (key, toml::from_str(text).ok()?),
        };
        let entry = file[key].get(name)?;
        let words = entry["command"]
            .as_str()
            .into_iter()
            .chain(texts(&entry["command"]))
            .chain(texts(&entry["args"]));
        Some(words.map(Into::into).collect())
    }
}

/// Lets `edit` change the object that `text` is, or an empty one if there is no text.
pub(super) fn edit_json(
    text: &str,
    edit: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    let (mark, text) = split_mark(text);
    let root =
        CstRootNode::parse(text, &ParseOptions::default()).map_err(|error| error.to_string())?;
    edit(&root.object_value_or_create().ok_or("it is not a JSON object")?)?;
    Ok(format!("{mark}{root}"))
}

fn edit_toml(
    text: &str,
    edit: impl FnOnce(&mut DocumentMut) -> Result<(), String>,
) -> Result<String, String> {
    let (mark, text) = split_mark(text);
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} on line {}", error.message(), before.matches('\n').count() + 1)
    })?;
    edit(&mut document)?;
    let new = format!("{mark}{document}");
    Ok(if text.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new })
}

fn split_mark(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches(BOM).len())
}

pub(super) fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, field)| (key.clone(), json_input(field))).collect(),
        ),
    }
}

fn merge(object: &CstObject, fields: &Map<String, Value>) {
    for (key, value) in fields {
        match (value, object.get(key)) {
            (Value::Object(variables), _) => {
                // A variable that a person has given a value keeps it.
                let given = object.object_value_or_set(key);
                for (name, value) in variables.iter().filter(|(name, _)| given.get(name).is_none())
                {
                    given.append(name, json_input(value));
                }
            }
            (_, Some(old)) => old.set_value(json_input(value)),
            (_, None) => _ = object.append(key, json_input(value)),
        }
    }
}

fn put_toml(
    document: &mut DocumentMut,
    keys: [&str; 2],
    entry: &Map<String, Value>,
) -> Result<(), String> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in keys {
        let mut new = Table::new();
        new.set_implicit(true);
        if !table.contains_key(key) {
            table.insert(key, Item::Table(new));
        }
        let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
        table = inner.ok_or(format!("`{key}` is not a table"))?;
    }
    for (key, value) in entry {
        let mut new: toml_edit::Value = match value.as_str() {
            Some(text) => text.into(),
            None => texts(value).collect(),
        };
        // The variables that a person has added are still passed on.
        if let (Some(old), Some(names), "env_vars") =
            (table.get(key).and_then(Item::as_array), new.as_array_mut(), &**key)
        {
            let added =
                old.iter().filter(|name| texts(value).all(|own| name.as_str() != Some(own)));
            added.for_each(|name| names.push(name.clone()));
        }
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => _ = table.insert(key, new.into()),
        }
    }
    Ok(())
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn put(format: Format, text: &str) -> Result<String, String> {
        let entry = json!({"command": "C:\\a \"b\"", "args": ["mcp"]});
        format.put(text, "cairn", entry.as_object().unwrap())
    }

    #[test]
    fn json_keeps_its_comments_its_line_ends_and_the_rest_of_the_entry() {
        let file = |command, args| {
            format!(
                "\u{feff}{{\r\n  // mine\r\n  \"big\": 1.10,\r\n  \"s\": {{\r\n    \"cairn\": \
                {{\"command\": {command}, \"args\": {args}, \"trust\": true}},\r\n  }}\r\n}}\r\n"
            )
        };
        let new = put(Format::Json("s"), &file("\"old\"", "[]"));
        assert_eq!(new.unwrap(), file(r#""C:\\a \"b\"""#, r#"["mcp"]"#));
    }

    #[test]
    fn toml_keeps_its_comments_and_its_line_ends() {
        let old = "# mine\r\nmodel = 'x'\r\n\r\n[s.other]\r\ncommand = 'y' # why\r\n";
        let new = put(Format::Toml("s"), old).unwrap();
        let added = "\r\n[s.cairn]\r\ncommand = 'C:\\a \"b\"'\r\nargs = [\"mcp\"]\r\n";
        assert_eq!(new, format!("{old}{added}"));
        assert_eq!(put(Format::Toml("s"), &new).unwrap(), new);
    }

    #[test]
    fn an_inline_table_of_servers_gains_one() {
        let new = put(Format::Toml("s"), "s = { other = { command = 'y' } }\n").unwrap();
        let new: DocumentMut = new.parse().unwrap();
        assert_eq!(new["s"]["other"]["command"].as_str(), Some("y"));
        assert_eq!(new["s"]["cairn"]["args"][0].as_str(), Some("mcp"));
    }

    #[test]
    fn a_file_of_another_shape_is_refused_without_being_quoted() {
        for text in ["[]", r#"{"s": ["hunter2"]}"#, r#"{"key": "hunter2"#] {
            assert!(!put(Format::Json("s"), text).unwrap_err().contains("hunter2"));
        }
        for text in ["s = 'hunter2'", "key = 'hunter2"] {
            assert!(!put(Format::Toml("s"), text).unwrap_err().contains("hunter2"));
        }
    }
}
