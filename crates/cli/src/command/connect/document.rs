//! Putting a server into a settings file. Comments, order, layout and every other key stay, also
//! those that a person added to the server's own entry.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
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
        let (mark, text) = text.split_at(text.len() - text.trim_start_matches(BOM).len());
        let new = match self {
            Self::Json(servers) => put_json(text, [servers, name], entry)?,
            Self::Toml(servers) => put_toml(text, [servers, name], entry)?,
        };
        Ok(format!("{mark}{new}"))
    }
}

fn put_json(text: &str, keys: [&str; 2], entry: &Map<String, Value>) -> Result<String, String> {
    let root =
        CstRootNode::parse(text, &ParseOptions::default()).map_err(|error| error.to_string())?;
    let mut object = root.object_value_or_create().ok_or("it is not a JSON object")?;
    for key in keys {
        object = object.object_value_or_create(key).ok_or(format!("`{key}` is not an object"))?;
    }
    merge(&object, entry);
    Ok(root.to_string())
}

fn merge(object: &CstObject, fields: &Map<String, Value>) {
    for (key, value) in fields {
        let new = match value {
            Value::Object(fields) => {
                merge(&object.object_value_or_set(key), fields);
                continue;
            }
            Value::Array(_) => CstInputValue::Array(texts(value).map(Into::into).collect()),
            text => text.as_str().unwrap_or_default().into(),
        };
        match object.get(key) {
            Some(old) => old.set_value(new),
            None => _ = object.append(key, new),
        }
    }
}

fn put_toml(text: &str, keys: [&str; 2], entry: &Map<String, Value>) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} on line {}", error.message(), before.matches('\n').count() + 1)
    })?;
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
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => _ = table.insert(key, new.into()),
        }
    }
    let new = document.to_string();
    Ok(if text.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new })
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
