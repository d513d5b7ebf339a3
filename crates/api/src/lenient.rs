//! Arguments as agents and query strings send them: lists, numbers and flags often come as text.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A list, its JSON spelled as text, one item alone, or null.
pub(crate) fn list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(input)? {
        Value::Null => Ok(Vec::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Vec::new()),
        Value::String(text) => Ok(serde_json::from_str(&text).unwrap_or_else(|_| vec![text])),
        list => serde_json::from_value(list).map_err(D::Error::custom),
    }
}

/// A number or a flag, or the same spelled as text. Null and empty text give the default.
pub(crate) fn scalar<'de, D, T>(input: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let value = match Value::deserialize(input)? {
        Value::Null => return Ok(T::default()),
        Value::String(text) if text.is_empty() => return Ok(T::default()),
        Value::String(text) => serde_json::from_str(&text.to_lowercase()).unwrap_or(text.into()),
        value => value,
    };
    serde_json::from_value(value).map_err(D::Error::custom)
}

/// A value, unless it is of a kind that only a later release knows.
pub(crate) fn known<'de, D, T>(input: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    Ok(serde_json::from_value(Value::deserialize(input)?).ok())
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use crate::{ListQuery, NewNote};

    #[test]
    fn lists_numbers_and_flags_may_come_as_text() {
        let note =
            json!({"title": "A", "tags": r#"["a","b"]"#, "supersedes": "x", "publish": "True"});
        let note: NewNote = from_value(note).unwrap();
        assert_eq!((note.tags, note.supersedes), (vec!["a".into(), "b".into()], vec!["x".into()]));
        assert!(note.options.publish);
        assert_eq!(from_value::<ListQuery>(json!({"limit": "5"})).unwrap().limit, Some(5));
    }

    #[test]
    fn text_that_looks_like_json_stays_text() {
        let note: NewNote = from_value(json!({"title": "5", "body": r#"["a"]"#})).unwrap();
        assert_eq!((&*note.title, &*note.body), ("5", r#"["a"]"#));
    }

    #[test]
    fn a_misspelled_field_is_refused_rather_than_dropped() {
        let error = from_value::<NewNote>(json!({"title": "A", "bdoy": "text"})).unwrap_err();
        assert!(error.to_string().contains("bdoy"), "{error}");
    }
}
