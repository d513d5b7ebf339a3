//! Output schemas, derived from the types that the tools return.
//!
//! The tool list is in a model's context for the whole of a session, so an outline keeps only names
//! and types. It requires no field, since some clients hold an error to the same schema.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use utoipa::ToSchema;

type Definitions = HashMap<String, Value>;

/// The fields of `T`, and those of the objects in it down to `depth` levels.
pub(crate) fn of<T: ToSchema>(depth: usize) -> Map<String, Value> {
    of_some::<T>(depth, |_| true)
}

/// As [`of`], with only the fields that are worth their room in every session.
pub(crate) fn of_some<T: ToSchema>(depth: usize, is_kept: fn(&str) -> bool) -> Map<String, Value> {
    let mut definitions = Vec::new();
    T::schemas(&mut definitions);
    let definitions = definitions.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let mut fields = fields(&json!(T::schema()), &definitions, depth);
    fields.insert("hint".into(), json!({"type": "string"}));
    fields.retain(|name, _| is_kept(name));
    Map::from_iter([("type".into(), "object".into()), ("properties".into(), fields.into())])
}

fn resolve<'a>(schema: &'a Value, definitions: &'a Definitions) -> &'a Value {
    let name = schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next());
    name.and_then(|name| definitions.get(name)).unwrap_or(schema)
}

fn fields(schema: &Value, definitions: &Definitions, depth: usize) -> Map<String, Value> {
    let schema = resolve(schema, definitions);
    let flattened = schema["allOf"].as_array().into_iter().flatten();
    // Only the JSON API's lists carry these in a summary.
    let is_summary = definitions.get("Summary") == Some(schema);
    let own = schema["properties"].as_object().into_iter().flatten();
    let own = own.filter(|(name, _)| !(is_summary && ["fields", "body"].contains(&name.as_str())));
    flattened
        .flat_map(|part| fields(part, definitions, depth))
        .chain(own.map(|(name, field)| (name.clone(), outline(field, definitions, depth))))
        .collect()
}

fn outline(schema: &Value, definitions: &Definitions, depth: usize) -> Value {
    let schema = resolve(schema, definitions);
    match &schema["type"] {
        kind if kind == "array" => {
            json!({"type": kind, "items": outline(&schema["items"], definitions, depth)})
        }
        kind if kind == "object" || schema.get("allOf").is_some() => match depth.checked_sub(1) {
            Some(depth) => {
                json!({"type": "object", "properties": fields(schema, definitions, depth)})
            }
            None => json!({"type": "object"}),
        },
        Value::Null => json!({}),
        kind => json!({"type": kind}),
    }
}
