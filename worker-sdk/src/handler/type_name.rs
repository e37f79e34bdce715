//! Language-neutral type names. Tasks store them, so they follow the JSON that a type accepts, never its Rust path.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

pub(super) fn type_name<T: JsonSchema>() -> String {
    let schema = SchemaSettings::draft2020_12().into_generator().subschema_for::<T>();
    name_of(schema.as_value()).unwrap_or_else(|| identifier(&T::schema_name()))
}

/// `None` for a shape that has no neutral name.
fn name_of(schema: &Value) -> Option<String> {
    if schema == true {
        return Some("json".to_owned());
    }
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.rsplit('/').next().map(identifier);
    }
    if let Some([inner, null]) = schema["anyOf"].as_array().map(Vec::as_slice)
        && null["type"] == "null"
    {
        return Some(format!("optional<{}>", name_of(inner)?));
    }
    match schema["type"].as_array().map(Vec::as_slice) {
        Some([kind, null]) if null == "null" => Some(format!("optional<{}>", name_of_kind(kind.as_str()?, schema)?)),
        _ => name_of_kind(schema["type"].as_str()?, schema),
    }
}

fn name_of_kind(kind: &str, schema: &Value) -> Option<String> {
    let name = match (kind, schema["format"].as_str().unwrap_or_default()) {
        ("boolean", _) => "bool",
        ("integer", "" | "int") => "int64",
        ("integer", "uint") => "uint64",
        ("number", "float") => "float32",
        ("number", _) => "float64",
        ("string", "date-time") => "timestamp",
        ("string", "partial-date-time") => "datetime",
        ("string", "zoned-date-time") => "zoned_datetime",
        ("string", "partial-time") => "time",
        ("integer", format) | ("string", format @ ("date" | "duration" | "uuid")) => return Some(identifier(format)),
        ("string" | "null", _) => kind,
        ("array", _) => return name_of_array(schema),
        ("object", _) => return name_of_map(schema),
        _ => return None,
    };
    Some(name.to_owned())
}

fn name_of_array(schema: &Value) -> Option<String> {
    match schema["prefixItems"].as_array() {
        Some(items) => Some(format!("tuple<{}>", items.iter().map(name_of).collect::<Option<Vec<_>>>()?.join(","))),
        None => Some(format!("list<{}>", name_of(&schema["items"])?)),
    }
}

/// JSON keys are strings, whatever Rust parses them into.
fn name_of_map(schema: &Value) -> Option<String> {
    if schema.get("properties").is_some() {
        return None;
    }
    let by_pattern = schema["patternProperties"].as_object().and_then(|patterns| patterns.values().next());
    Some(format!("map<string,{}>", name_of(by_pattern.unwrap_or(&schema["additionalProperties"]))?))
}

/// A signature has no room for spaces, dots or brackets in a name.
fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
