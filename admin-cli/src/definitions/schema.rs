//! `tierce schema`: the format of the files as a JSON Schema, in draft 7, which editors know best.

use prost_reflect::{FieldDescriptor, FileDescriptor};
use serde_json::{Map, Value, json};
use tierce_center::{
    model::{CatchUp, On, OnLost, Overlap, Route},
    schedule::Dialect,
};

use super::{
    argument::EXACT,
    layout::{Form, Key, LISTS, List, OWN_PREFIX},
};
use crate::{error::Result, output};

pub fn print_schema() -> Result {
    let lists = LISTS.iter().map(|list| {
        let schema = json!({"description": describe(&list.field), "type": "array", "items": item(list)});
        (list.field.name().to_owned(), schema)
    });
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Tierce definitions",
        "description": "What `tierce apply` reads. A key that is left out takes its default.",
        "type": "object",
        "properties": Map::from_iter(lists),
        "patternProperties": {format!("^{OWN_PREFIX}"): {"description": "Ignored: a place for anchors."}},
        "additionalProperties": false,
    });
    output::print_text(&format!("{schema:#}"))
}

fn item(list: &List) -> Value {
    json!({
        "description": comment(&list.item.parent_file(), list.item.path()),
        "type": "object",
        "properties": Map::from_iter(list.keys.iter().map(|key| (key.field.name().to_owned(), property(key)))),
        "required": [list.keys[0].field.name()],
        "additionalProperties": false,
    })
}

fn property(key: &Key) -> Value {
    let mut schema = match key.form {
        Form::Argument => {
            let description = format!(
                "One value for each parameter. In a text, `{{{{slot}}}}`, `{{{{slot-1d}}}}` and \
                 `{{{{slot-1d:%Y%m%d}}}}` stand for the run's slot. `{{{EXACT}: TEXT}}` is TEXT as `--arg` takes it."
            );
            return json!({"description": description});
        }
        Form::Header => json!({"type": ["array", "object", "string"], "items": {"type": ["object", "string"]}}),
        Form::Text if key.field.is_list() => json!({"type": ["array", "string"], "items": {"type": "string"}}),
        Form::Text => json!({"type": "string"}),
        Form::Flag => json!({"type": "boolean"}),
        Form::Count => json!({"type": "integer", "minimum": 0}),
    };
    schema["description"] = describe(&key.field).into();
    if let Some(words) = words(key.field.name()) {
        schema["enum"] = words;
    }
    schema
}

fn words(key: &str) -> Option<Value> {
    Some(match key {
        "overlap" => json!(Overlap::WORDS),
        "catch_up" => json!(CatchUp::WORDS),
        "route" => json!(Route::WORDS),
        "on_lost" => json!(OnLost::WORDS),
        "on" => json!(On::WORDS),
        "dialect" => json!([Dialect::Unix, Dialect::Spring, Dialect::Quartz].map(|dialect| dialect.to_string())),
        "per" => json!(["hour", "day"]),
        _ => return None,
    })
}

/// Its comment. An editor cannot follow `As in Message.`, so that gives way to what it points at.
fn describe(field: &FieldDescriptor) -> String {
    let own = comment(&field.parent_file(), field.path());
    let followed = || {
        let (message, rest) = own.strip_prefix("As in ")?.split_once(['.', ','])?;
        let message = field.parent_pool().get_message_by_name(&format!("tierce.v1.{message}"))?;
        let mut rest = rest.trim().to_owned();
        rest.get_mut(..1).map(str::make_ascii_uppercase);
        Some(format!("{} {rest}", describe(&message.get_field_by_name(field.name())?)).trim_end().to_owned())
    };
    followed().unwrap_or(own)
}

fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let mut locations = file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
    let text = locations.find(|location| location.path == path).map_or("", |location| location.leading_comments());
    Vec::from_iter(text.split_whitespace()).join(" ")
}
