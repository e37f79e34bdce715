//! Fits the text of one argument to one parameter.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    Refusal,
    json::{check_nesting, compact},
    limits,
    schema::Schema,
};
use crate::schedule::{SlotTemplate, Zone};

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

/// Tried in turn for a placeholder that has no format, so that `{{slot}}` suits a date as well as an instant.
const SLOT_FORMATS: [&str; 3] = [SlotTemplate::INSTANT, "%Y-%m-%d", "%Y-%m-%dT%H:%M:%S"];

/// A template must fit for all of these. They have fields of one digit and of two, as `07` is no JSON number.
const SAMPLE_SLOTS: [Timestamp; 2] = [Timestamp::constant(1_930_449_906, 0), Timestamp::constant(1_955_382_539, 0)];

impl Schema {
    pub fn fit(&self, text: &str, reading: Reading) -> Result<Fit, String> {
        check_nesting(text)?;
        match reading {
            Reading::Json => self.check(text).map(|()| Fit { json: text.to_owned(), needed_quotes: false }),
            Reading::Typed => with_or_without_quotes(text, is_json(text), |json| self.check(json)),
            Reading::Template => {
                let fit = self.fit_template(&SlotTemplate::parse(text).map_err(|invalid| invalid.0)?)?;
                // So that spacing makes no new revision.
                Ok(if is_json(&fit.json) { Fit { json: compact(&fit.json), ..fit } } else { fit })
            }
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
}

/// Refuses a task's arguments if they are over the limit once a slot is written into them.
pub fn check_rendered(args: &[String], zone: &Zone) -> Result<(), Refusal> {
    let render = |arg: &String| Ok(SlotTemplate::parse(arg)?.render(SAMPLE_SLOTS[1], zone));
    let rendered = args.iter().map(render).collect::<Result<Vec<_>, Refusal>>()?;
    limits::check_arguments(&rendered).map_err(|refusal| refusal.at("with a slot written in"))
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
