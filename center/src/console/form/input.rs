//! The input that suits a JSON Schema, and the way between its values and JSON text.
//!
//! A number is never parsed, so one of 64 bits stays exact, and a placeholder can stand in its place.

use std::collections::BTreeMap;

use serde_json::{Value, value::RawValue};

use crate::{console::fields::Fields, model::limits};

/// Objects that lie deeper are typed as JSON. It also bounds a schema that refers to itself.
const DEEPEST: usize = 2;
const MOST_PROPERTIES: usize = 24;
/// More are typed and not chosen, since a schema may refer to one list from hundreds of places.
const CHOICES_BYTES: usize = 4096;

pub struct Input {
    pub shape: Shape,
    pub description: String,
    /// It may be left empty.
    pub is_optional: bool,
}

pub enum Shape {
    /// A string, in this format.
    Text(String),
    Number,
    /// One of these JSON texts.
    Choice(Vec<String>),
    Object(Vec<(String, Input)>),
    Json,
}

impl Input {
    pub fn of(schema: &str) -> Self {
        let root = serde_json::from_str(schema).unwrap_or_default();
        Self::at(&root, &root, 0)
    }

    fn at(given: &Value, root: &Value, depth: usize) -> Self {
        let is_null = |schema: &&Value| schema["type"] == "null";
        let (schema, mut is_optional) = match given["anyOf"].as_array().map(Vec::as_slice) {
            Some([one, other]) if is_null(&other) => (one, true),
            _ => (given, false),
        };
        let target = schema["$ref"].as_str().and_then(|pointer| root.pointer(pointer.strip_prefix('#')?));
        let schema = target.unwrap_or(schema);
        let mut types =
            Vec::from_iter(items(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str));
        is_optional |= types.contains(&"null");
        types.retain(|kind| *kind != "null");
        let properties = schema["properties"].as_object().filter(|all| depth < DEEPEST && all.len() <= MOST_PROPERTIES);
        let shape = match (&types[..], choices(schema), properties) {
            (_, Some(choices), _) => Shape::Choice(choices),
            (["string"], ..) => Shape::Text(schema["format"].as_str().unwrap_or_default().into()),
            (["integer" | "number"], ..) => Shape::Number,
            (["boolean"], ..) => Shape::Choice(vec!["true".into(), "false".into()]),
            (["object"], _, Some(properties)) => {
                let property = |(name, own): (&String, &Value)| {
                    let is_required = items(&schema["required"]).iter().any(|required| required == name);
                    let input = Self::at(own, root, depth + 1);
                    (name.clone(), Self { is_optional: input.is_optional || !is_required, ..input })
                };
                Shape::Object(properties.iter().map(property).collect())
            }
            _ => Shape::Json,
        };
        let description = given["description"].as_str().or(schema["description"].as_str()).unwrap_or_default();
        Self { shape, description: limits::cut(description, limits::NOTE_BYTES, 0), is_optional }
    }

    /// Sets the values under `key` that stand for `json`, as well as they can.
    pub fn fill(&self, key: &str, json: &str, values: &mut Fields) {
        match &self.shape {
            _ if json == "null" => {}
            Shape::Text(_) => values.set(key, serde_json::from_str::<String>(json).unwrap_or_default()),
            Shape::Object(properties) => {
                let given: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
                for (name, input) in properties {
                    given
                        .get(name)
                        .into_iter()
                        .for_each(|json| input.fill(&format!("{key}/{name}"), json.get(), values));
                }
            }
            _ => values.set(key, json),
        }
    }

    /// The JSON text of the values under `key`, unless they are empty and may be.
    pub fn read(&self, key: &str, values: &Fields) -> Option<String> {
        if self.is_optional && self.is_empty(key, values) {
            return None;
        }
        match &self.shape {
            Shape::Text(_) => Some(Value::from(values.exact(key).unwrap_or_default()).to_string()),
            Shape::Object(properties) => {
                let member = |(name, input): &(String, Input)| {
                    Some(format!("{}:{}", Value::from(name.as_str()), input.read(&format!("{key}/{name}"), values)?))
                };
                Some(format!("{{{}}}", Vec::from_iter(properties.iter().filter_map(member)).join(",")))
            }
            _ => values.has(key).then(|| values.text(key)),
        }
    }

    /// Whether the form that was posted had all of its inputs.
    pub fn is_posted(&self, key: &str, values: &Fields) -> bool {
        match &self.shape {
            Shape::Object(all) => all.iter().all(|(name, input)| input.is_posted(&format!("{key}/{name}"), values)),
            _ => values.exact(key).is_some(),
        }
    }

    fn is_empty(&self, key: &str, values: &Fields) -> bool {
        match &self.shape {
            Shape::Object(all) => all.iter().all(|(name, input)| input.is_empty(&format!("{key}/{name}"), values)),
            _ => values.exact(key).is_none_or(str::is_empty),
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// An enumeration, which may be written as alternatives so that each has its description.
fn choices(schema: &Value) -> Option<Vec<String>> {
    fn own(schema: &Value) -> Option<&[Value]> {
        schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
    }
    let lists = match schema["oneOf"].as_array() {
        Some(alternatives) => alternatives.iter().map(own).collect::<Option<_>>()?,
        None => vec![own(schema)?],
    };
    let mut bytes = 0;
    let fits = |choice: String| {
        bytes += choice.len();
        (bytes <= CHOICES_BYTES).then_some(choice)
    };
    lists.into_iter().flatten().filter(|choice| !choice.is_null()).map(Value::to_string).map(fits).collect()
}
