//! What a parameter accepts: a JSON Schema, held to what can be compiled and checked in bounded time and stack.

mod shape;
#[cfg(test)]
mod tests;

use jiff::{Timestamp, civil};
use jsonschema::{PatternOptions, ValidationError, Validator, error::ValidationErrorKind};
use serde_json::{Number, Value};

use super::{json::check_nesting, limits};
use crate::schedule::quoted;

pub struct Schema(Option<Compiled>);

struct Compiled {
    validator: Validator,
    document: Value,
    subschemas: usize,
}

impl Schema {
    /// An empty one accepts anything. `patterns` counts the regular expressions compiled so far.
    pub fn compile(text: &str, patterns: &mut usize) -> Result<Self, String> {
        if text.is_empty() {
            return Ok(Self(None));
        }
        limits::check_size("its text", text.len(), limits::SCHEMA_BYTES, "leave its descriptions out")
            .map_err(|refusal| refusal.to_string())?;
        check_nesting(text)?;
        let document = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let counts = shape::survey(&document)?;
        *patterns += counts.patterns;
        if *patterns > limits::PATTERNS_PER_APP {
            return Err(format!("its patterns are over the limit of {}; use fewer", limits::PATTERNS_PER_APP));
        }
        // This engine never backtracks, so it takes time in proportion to the text.
        let engine = PatternOptions::regex().size_limit(limits::PATTERN_BYTES).dfa_size_limit(limits::PATTERN_BYTES);
        // JSON Schema has no integer widths and counts `1.0` as an integer, but handlers decode into real types.
        let options = jsonschema::options()
            .with_pattern_options(engine)
            .should_validate_formats(true)
            .with_number_format("int32", |n: &Number| n.as_i64().is_some_and(|n| i32::try_from(n).is_ok()))
            .with_number_format("uint32", |n: &Number| n.as_u64().is_some_and(|n| u32::try_from(n).is_ok()))
            .with_number_format("int64", Number::is_i64)
            .with_number_format("uint64", Number::is_u64)
            .with_format("partial-date-time", is_local_date_time)
            .with_format("duration", |text: &str| text.parse::<jiff::Span>().is_ok());
        let validator = options.build(&document).map_err(|error| why_not_compiled(&error))?;
        Ok(Self(Some(Compiled { validator, document, subschemas: counts.subschemas })))
    }

    /// As much as a type's name alone tells, for a handler that no worker has offered yet.
    pub fn of_type(name: &str) -> Self {
        let schema = match name {
            "string" => r#"{"type":"string"}"#,
            "date" => r#"{"type":"string","format":"date"}"#,
            "timestamp" => r#"{"type":"string","format":"date-time"}"#,
            "datetime" => r#"{"type":"string","format":"partial-date-time"}"#,
            _ => "",
        };
        Self::compile(schema, &mut 0).expect("these schemas are valid")
    }

    /// The most that a check of `text` takes, in units of [`limits::CHECK_STEPS`].
    pub(super) fn steps(&self, text: &str) -> usize {
        let values = 1 + memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count();
        self.0.as_ref().map_or(0, |own| own.subschemas * values)
    }

    /// `json` must have passed [`check_nesting`].
    pub(super) fn check(&self, json: &str) -> Result<(), String> {
        let value: Value =
            serde_json::from_str(json).map_err(|error| format!("{} is not JSON: {error}", quoted(json)))?;
        let Some(Compiled { validator, document, .. }) = self.0.as_ref().filter(|own| !own.validator.is_valid(&value))
        else {
            return Ok(());
        };
        if !shape::is_quick_to_explain(document, &value) {
            return Err(format!("{} does not fit the schema, in too many ways to say where", quoted(json)));
        }
        validator.validate(&value).map_err(|error| {
            let cause = limits::cut(&error.to_string(), 300, 0);
            match error.instance_path().to_string().as_str() {
                "" => cause,
                path => format!("at {}, {cause}", quoted(path)),
            }
        })
    }
}

fn why_not_compiled(error: &ValidationError) -> String {
    match error.kind() {
        ValidationErrorKind::Format { format } if format == "regex" => format!(
            "the pattern {} is malformed, looks around or back, or is over the limit of {} KiB once compiled; \
             simplify it, or leave the check to the handler",
            quoted(error.instance().as_str().unwrap_or_default()),
            limits::PATTERN_BYTES >> 10
        ),
        _ => limits::cut(&error.to_string(), 300, 0),
    }
}

fn is_local_date_time(text: &str) -> bool {
    text.contains('T') && text.parse::<civil::DateTime>().is_ok() && text.parse::<Timestamp>().is_err()
}
