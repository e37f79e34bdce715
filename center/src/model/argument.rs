//! Fits the text of one argument to one parameter.

use jiff::{Timestamp, civil};
use jsonschema::Validator;
use serde_json::{Number, Value};

use super::limits;
use crate::schedule::{SlotTemplate, Zone, quoted};

/// How arguments were written.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Json,
    /// By a person, so a string needs no quotes.
    Typed,
    /// As `Typed`, for a task, so it may name the slot.
    Template,
}

/// An argument that its parameter accepts.
pub struct Fit {
    pub json: String,
    /// It fits only as a string without its quotes, which loses to an overload that takes it as it stands.
    pub needed_quotes: bool,
}

/// What a parameter accepts.
pub struct Schema(Option<Validator>);

/// Tried in turn for a placeholder that has no format, so that `{{slot}}` suits a date as well as an instant.
const SLOT_FORMATS: [&str; 3] = [SlotTemplate::INSTANT, "%Y-%m-%d", "%Y-%m-%dT%H:%M:%S"];

/// A template must fit for all of these. They have fields of one digit and of two, as `07` is no JSON number.
const SAMPLE_SLOTS: [Timestamp; 2] = [Timestamp::constant(1_930_449_906, 0), Timestamp::constant(1_955_382_539, 0)];

impl Schema {
    /// Compiles a JSON Schema. An empty one accepts anything.
    pub fn compile(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Ok(Self(None));
        }
        let schema = serde_json::from_str(text).map_err(|error| error.to_string())?;
        // JSON Schema has no integer widths and counts `1.0` as an integer, but handlers decode into real types.
        let options = jsonschema::options()
            .should_validate_formats(true)
            .with_number_format("int32", |n: &Number| n.as_i64().is_some_and(|n| i32::try_from(n).is_ok()))
            .with_number_format("uint32", |n: &Number| n.as_u64().is_some_and(|n| u32::try_from(n).is_ok()))
            .with_number_format("int64", Number::is_i64)
            .with_number_format("uint64", Number::is_u64)
            .with_format("partial-date-time", is_local_date_time)
            .with_format("duration", |text: &str| text.parse::<jiff::Span>().is_ok());
        options.build(&schema).map(|validator| Self(Some(validator))).map_err(|error| error.to_string())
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
        Self::compile(schema).expect("these schemas are valid")
    }

    pub fn fit(&self, text: &str, reading: Reading) -> Result<Fit, String> {
        match reading {
            Reading::Json => self.check(text).map(|()| Fit { json: text.to_owned(), needed_quotes: false }),
            Reading::Typed => with_or_without_quotes(text, is_json(text), |json| self.check(json)),
            Reading::Template => self.fit_template(&SlotTemplate::parse(text).map_err(|invalid| invalid.0)?),
        }
    }

    fn fit_template(&self, template: &SlotTemplate) -> Result<Fit, String> {
        let check_samples = |json: &str| {
            let template = SlotTemplate::parse(json).map_err(|invalid| invalid.0)?;
            SAMPLE_SLOTS.iter().try_for_each(|&slot| self.check(&template.render(slot, &Zone::utc())))
        };
        let fit_format = |format| {
            let template = template.with_default_format(format);
            let is_json = is_json(&template.render(SAMPLE_SLOTS[0], &Zone::utc()));
            with_or_without_quotes(&template.to_string(), is_json, check_samples)
        };
        let [first, others @ ..] = SLOT_FORMATS;
        fit_format(first).or_else(|cause| others.into_iter().find_map(|format| fit_format(format).ok()).ok_or(cause))
    }

    fn check(&self, json: &str) -> Result<(), String> {
        let value: Value =
            serde_json::from_str(json).map_err(|error| format!("{} is not JSON: {error}", quoted(json)))?;
        let Some(validator) = self.0.as_ref().filter(|validator| !validator.is_valid(&value)) else { return Ok(()) };
        validator.validate(&value).map_err(|error| {
            let cause = limits::cut(&error.to_string(), 300, 0);
            match error.instance_path().to_string().as_str() {
                "" => cause,
                path => format!("at {}, {cause}", quoted(path)),
            }
        })
    }
}

/// Takes `text` as JSON, or else as the inside of a string. The error is that of the reading which was likely meant.
fn with_or_without_quotes(
    text: &str,
    is_json: bool,
    check: impl Fn(&str) -> Result<(), String>,
) -> Result<Fit, String> {
    let Err(as_json) = check(text) else { return Ok(Fit { json: text.trim().to_owned(), needed_quotes: false }) };
    let json = Value::from(text).to_string();
    match check(&json) {
        Ok(()) => Ok(Fit { json, needed_quotes: true }),
        Err(_) if is_json || text.trim_start().starts_with(['{', '[']) && !text.trim_start().starts_with("{{") => {
            Err(as_json)
        }
        Err(as_string) => Err(as_string),
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn is_local_date_time(text: &str) -> bool {
    text.contains('T') && text.parse::<civil::DateTime>().is_ok() && text.parse::<Timestamp>().is_err()
}
