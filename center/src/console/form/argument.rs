//! One argument of the chosen handler.

use maud::{Markup, html};
use serde_json::Value;
use tierce_proto as pb;

use super::input::{Input, Shape};
use crate::console::{fields::Fields, widgets::textarea};

pub struct Argument {
    name: String,
    kind: String,
    input: Input,
    /// It has the parameter's name, so that another handler takes over only the values that are meant for it.
    key: String,
    /// Takes the whole argument, if its inputs cannot hold what is stored.
    json_key: String,
}

impl Argument {
    pub fn new(place: usize, pb::Parameter { name, r#type, schema }: &pb::Parameter) -> Self {
        let (key, json_key) = (format!("arg.{place}.{name}"), format!("json.{place}.{name}"));
        Self { name: name.clone(), kind: r#type.clone(), input: Input::of(schema), key, json_key }
    }

    pub fn fill(&self, json: &str, values: &mut Fields) {
        let mut tried = Fields::default();
        self.input.fill(&self.key, json, &mut tried);
        let (back, parse) = (self.read(&tried), |json: &str| serde_json::from_str::<Value>(json).ok());
        let is_same = back == json || parse(json).is_some_and(|stored| Some(stored) == parse(&back));
        // A browser does not give these characters back as they were.
        match is_same && !["\\r", "\\u0000"].iter().any(|escape| json.contains(escape)) {
            true => self.input.fill(&self.key, json, values),
            false => values.set(&self.json_key, json),
        }
    }

    pub fn read(&self, values: &Fields) -> String {
        let whole = values.exact(&self.json_key).map(String::from);
        let empty = if self.input.is_optional { "null" } else { "" };
        whole.or_else(|| self.input.read(&self.key, values)).unwrap_or_else(|| empty.into())
    }

    pub fn is_posted(&self, values: &Fields) -> bool {
        values.exact(&self.json_key).is_some() || self.input.is_posted(&self.key, values)
    }

    pub fn view(&self, values: &Fields) -> Markup {
        let label = html! { (self.name) " " code.quiet { (self.kind) } };
        match values.exact(&self.json_key) {
            Some(json) => html! { label.field { span { (label) } (textarea(&self.json_key, json, "JSON")) } },
            None => control(&self.input, &self.key, label, values),
        }
    }
}

fn control(input: &Input, key: &str, label: Markup, values: &Fields) -> Markup {
    let value = values.exact(key).unwrap_or_default();
    let label = html! { (label) @if input.is_optional { " " span.faint { "optional" } } };
    let line = |example: &str| html! { input.mono name=(key) value=(value) placeholder=(example) spellcheck="false"; };
    let control = match &input.shape {
        Shape::Object(properties) => {
            return html! {
                fieldset.object id=(key) {
                    legend { (label) }
                    @for (name, input) in properties {
                        (control(input, &format!("{key}/{name}"), html! { (name) }, values))
                    }
                }
            };
        }
        Shape::Choice(choices) => html! {
            select name=(key) {
                option value="" {}
                @for choice in choices {
                    option value=(choice) selected[choice == value] { (choice.trim_matches('"')) }
                }
                @if !value.is_empty() && !choices.iter().any(|choice| choice == value) {
                    option selected value=(value) { (value) }
                }
            }
        },
        Shape::Text(_) if value.contains('\n') => textarea(key, value, ""),
        Shape::Text(format) if format == "date" => line("{{slot-1d}}, or 2027-03-01"),
        Shape::Text(format) if format.ends_with("date-time") => line("{{slot}}"),
        Shape::Text(format) => line(format),
        Shape::Number => line("A number"),
        Shape::Json => textarea(key, value, "JSON"),
    };
    html! {
        label.field id=(key) {
            span { (label) } (control) @if !input.description.is_empty() { small { (input.description) } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDER: &str = r##"{"type": "object", "required": ["id", "item"], "$defs": {"Size": {"enum": ["s", "m"]}},
        "properties": {"id": {"type": "integer"}, "item": {"type": "string"}, "next": {"$ref": "#"},
            "size": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]}}}"##;

    /// The input that shows `json`, what it then holds, and what is read back.
    fn check(schema: &str, json: &str, key: &str, shown: &str) {
        let argument =
            Argument::new(0, &pb::Parameter { name: "a".into(), schema: schema.into(), ..Default::default() });
        let mut values = Fields::default();
        argument.fill(json, &mut values);
        assert_eq!((values.exact(key), argument.read(&values).as_str()), (Some(shown), json));
        assert!(argument.view(&values).0.contains(&format!("name=\"{key}\"")));
    }

    #[test]
    fn large_numbers_placeholders_and_strings_that_look_like_json_stay_exact() {
        check(r#"{"type": "integer"}"#, "9007199254740993", "arg.0.a", "9007199254740993");
        check(r#"{"type": "integer"}"#, "{{slot:%Y%m%d}}", "arg.0.a", "{{slot:%Y%m%d}}");
        check(r#"{"type": "string"}"#, r#""{{slot-1d:%F}}""#, "arg.0.a", "{{slot-1d:%F}}");
        check(r#"{"type": "string"}"#, r#"" 42 ""#, "arg.0.a", " 42 ");
        check(ORDER, r#"{"id":18446744073709551615,"item":"","size":"m"}"#, "arg.0.a/id", "18446744073709551615");
    }

    #[test]
    fn what_the_inputs_cannot_hold_is_shown_as_json() {
        for (schema, json) in [
            (ORDER, r#"{"id":1,"item":"x","unknown":2}"#),
            (ORDER, r#"{"id":{{slot:%Y}},"item":"x"}"#),
            (r#"{"type": ["string", "null"]}"#, r#""""#),
            (r#"{"type": "string"}"#, r#""a\r\nb""#),
        ] {
            check(schema, json, "json.0.a", json);
        }
    }
}
