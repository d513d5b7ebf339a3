//! A tool's parameters: their JSON Schema, and reading the arguments as models really send them.
//!
//! Some clients drop a tool whose schema has a reference or a union, so a parameter can only be of
//! a few plain types.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{Result, invalid};

/// Longer than any path or query, and than the cursor that spells a path in hex.
const NAME_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    /// Short text, for which empty is as good as absent. Models fill in what they have no use for.
    Name,
    /// The same, of any length.
    Lines,
    /// Text that is taken as it is.
    Text,
    Choice(&'static [&'static str]),
    List,
    Number,
    Flag,
    /// Any JSON. The schema says text, since some clients need a type, so text may spell the rest.
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    name: &'static str,
    kind: Type,
    about: &'static str,
    is_required: bool,
}

pub(crate) const fn required(name: &'static str, kind: Type, about: &'static str) -> Parameter {
    Parameter { name, kind, about, is_required: true }
}

pub(crate) const fn optional(name: &'static str, kind: Type, about: &'static str) -> Parameter {
    Parameter { name, kind, about, is_required: false }
}

pub(crate) fn schema(parameters: &[Parameter]) -> Map<String, Value> {
    let properties =
        parameters.iter().map(|parameter| (parameter.name.to_owned(), parameter.schema()));
    let mut schema = Map::new();
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.collect());
    let required = parameters.iter().filter(|parameter| parameter.is_required);
    let required: Vec<_> = required.map(|parameter| parameter.name).collect();
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema
}

impl Parameter {
    /// The same, where another tool has described it. Every client pays for the list's length.
    pub(crate) const fn undescribed(self) -> Self {
        Self { about: "", ..self }
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Type::Name | Type::Lines | Type::Text | Type::Any => json!({"type": "string"}),
            Type::Choice(choices) => json!({"type": "string", "enum": choices}),
            Type::List => json!({"type": "array", "items": {"type": "string"}}),
            Type::Number => json!({"type": "integer"}),
            Type::Flag => json!({"type": "boolean"}),
        };
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        schema
    }

    /// The argument in its declared type, or `None` if it stands for nothing.
    fn read(&self, given: Value) -> Result<Option<Value>> {
        let wrong = |wanted: &str| {
            invalid(format!("`{}` must be {wanted}", self.name), "correct it and call again")
        };
        let spelled = |given: Value| match given {
            Value::String(text) => text.trim().to_lowercase().parse().unwrap_or_default(),
            given => given,
        };
        Ok(Some(match (self.kind, given) {
            (Type::Any, Value::String(text)) => cairn_note::edit::typed(text),
            (Type::Any, given) => given,
            (_, Value::Null) => return Ok(None),
            (kind, given) if kind != Type::Text && given == "" => return Ok(None),
            (Type::Name, Value::String(text)) if text.len() > NAME_BYTES => {
                return Err(wrong(&format!("at most {NAME_BYTES} bytes long")));
            }
            (Type::Name | Type::Lines | Type::Text, given) => {
                as_text(given).ok_or_else(|| wrong("text"))?
            }
            (Type::Choice(choices), given) => {
                let choice = given.as_str().map(str::to_lowercase);
                let choice = choice.filter(|choice| choices.contains(&choice.as_str()));
                choice.ok_or_else(|| wrong(&format!("one of {}", choices.join(", "))))?.into()
            }
            (Type::List, given) => {
                let items = match given {
                    Value::Array(items) => items,
                    Value::String(text) => serde_json::from_str(&text).unwrap_or(vec![text.into()]),
                    item => vec![item],
                };
                let items: Option<_> = items.into_iter().map(as_text).collect();
                items.ok_or_else(|| wrong("a list of text"))?
            }
            (Type::Number, given) => {
                let number = spelled(given)
                    .as_f64()
                    .filter(|number| *number >= 0.0 && number.fract() == 0.0);
                (number.ok_or_else(|| wrong("a whole number, 0 or more"))? as u32).into()
            }
            (Type::Flag, given) => {
                spelled(given).as_bool().ok_or_else(|| wrong("true or false"))?.into()
            }
        }))
    }
}

/// A shortid or a tag that happens to be all digits often arrives as a number.
fn as_text(given: Value) -> Option<Value> {
    match given {
        Value::String(_) => Some(given),
        Value::Number(_) | Value::Bool(_) => Some(given.to_string().into()),
        _ => None,
    }
}

/// The arguments of one call, each in its declared type.
pub(crate) struct Arguments(pub(crate) Map<String, Value>);

impl Arguments {
    pub(crate) fn read(parameters: &[Parameter], mut given: Map<String, Value>) -> Result<Self> {
        let usage = || {
            let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
            format!("this tool takes: {}", names.join(", "))
        };
        let mut arguments = Map::new();
        let mut missing = None;
        for parameter in parameters {
            let value = given.remove(parameter.name).map(|value| parameter.read(value));
            match value.transpose()?.flatten() {
                Some(value) => _ = arguments.insert(parameter.name.into(), value),
                None if parameter.is_required => missing = missing.or(Some(parameter.name)),
                None => {}
            }
        }
        match (given.keys().next(), missing) {
            (Some(unknown), _) => {
                Err(invalid(format!("`{unknown:.80}` is not an argument of this tool"), usage()))
            }
            (None, Some(missing)) => Err(invalid(format!("`{missing}` is missing"), usage())),
            (None, None) => Ok(Self(arguments)),
        }
    }

    /// Removes one argument. An absent one gives the type's default.
    pub(crate) fn take<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        self.0.remove(name).map_or_else(|| Ok(T::default()), parse)
    }

    pub(crate) fn limit(&mut self, default: usize) -> Result<usize> {
        match self.take("limit")? {
            Some(0) => Err(invalid("a limit of 0 would list nothing", "give a limit of 1 or more")),
            limit => Ok(limit.unwrap_or(default)),
        }
    }

    /// Sets an argument unless the caller has.
    pub(crate) fn or(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.entry(name).or_insert(value.into());
        self
    }

    /// All that are left, as a request of the JSON API.
    pub(crate) fn request<T: DeserializeOwned>(self) -> Result<T> {
        parse(self.0.into())
    }
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| invalid(error, "see the tool's description"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: Type, given: Value) -> Option<Value> {
        optional("it", kind, "").read(given).unwrap_or_else(|error| Some(error.message.into()))
    }

    #[test]
    fn an_argument_takes_its_declared_type() {
        for (kind, given, wanted) in [
            (Type::List, json!(r#"["a","b"]"#), json!(["a", "b"])),
            (Type::List, json!("[draft"), json!(["[draft"])),
            (Type::List, json!([2026, "b"]), json!(["2026", "b"])),
            (Type::Number, json!(" 5"), json!(5)),
            (Type::Number, json!(5.0), json!(5)),
            (Type::Number, json!(1e300), json!(u32::MAX)),
            (Type::Flag, json!("True"), json!(true)),
            (Type::Name, json!(12345678), json!("12345678")),
            (Type::Text, json!(r#"["a"]"#), json!(r#"["a"]"#)),
            (Type::Text, json!(""), json!("")),
            (Type::Choice(&["set"]), json!("SET"), json!("set")),
            (Type::Any, json!(null), json!(null)),
            (Type::Any, json!(r#"["a"]"#), json!(["a"])),
            (Type::Number, json!(-1), json!("`it` must be a whole number, 0 or more")),
            (Type::Flag, json!("maybe"), json!("`it` must be true or false")),
            (Type::Text, json!({"a": 1}), json!("`it` must be text")),
        ] {
            assert_eq!(read(kind, given), Some(wanted));
        }
    }

    #[test]
    fn a_filler_counts_as_absent() {
        assert_eq!(read(Type::Name, json!("")), None);
        assert_eq!(read(Type::Number, json!("")), None);
        assert_eq!(read(Type::Text, json!(null)), None);
    }
}
