//! A value that the center may give a command.

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub name: String,
    r#type: Type,
    /// The variable that holds it. Without one it is an argument.
    pub env: Option<String>,
    /// What goes before it in that argument.
    #[serde(default)]
    pub prefix: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Bool,
    Int64,
    Float64,
    Date,
    Timestamp,
}

impl Parameter {
    pub fn describe(&self) -> tierce_proto::Parameter {
        let (name, schema) = match self.r#type {
            Type::String => ("string", json!({ "type": "string" })),
            Type::Bool => ("bool", json!({ "type": "boolean" })),
            Type::Int64 => ("int64", json!({ "type": "integer", "minimum": i64::MIN, "maximum": i64::MAX })),
            Type::Float64 => ("float64", json!({ "type": "number" })),
            Type::Date => ("date", json!({ "type": "string", "format": "date" })),
            Type::Timestamp => ("timestamp", json!({ "type": "string", "format": "date-time" })),
        };
        tierce_proto::Parameter { name: self.name.clone(), r#type: name.into(), schema: schema.to_string() }
    }

    /// The argument or the variable's value, for a JSON text. After `--`, no argument is taken for an option.
    pub fn text(&self, json: &str, options_have_ended: bool) -> Result<String, String> {
        let refuse = |why: &str| format!("the argument for `{}` {why}", self.name);
        let value = match self.r#type {
            Type::String => shown::<String>(json),
            Type::Bool => shown::<bool>(json),
            Type::Int64 => shown::<i64>(json),
            Type::Float64 => shown::<f64>(json),
            Type::Date => shown::<Date>(json),
            // As it came, with its offset.
            Type::Timestamp => shown::<Timestamp>(json).and_then(|_| shown::<String>(json)),
        };
        let value = value.map_err(|error| refuse(&format!("is not a valid {}: {error}", self.describe().r#type)))?;
        if value.contains('\0') {
            return Err(refuse("has a NUL, which no argument or variable can hold"));
        }
        if value.starts_with('-') && self.env.is_none() && self.prefix.is_empty() && !options_have_ended {
            return Err(refuse(
                "starts with `-`, so the program could take it for an option; \
                 in the worker's file, give the parameter a `prefix` or `env`, or end `run` with `--`",
            ));
        }
        Ok(format!("{}{value}", self.prefix))
    }
}

fn shown<T: DeserializeOwned + ToString>(json: &str) -> serde_json::Result<String> {
    serde_json::from_str::<T>(json).map(|value| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_passed_as_its_type_has_it_or_refused() {
        for (declared, json, expected) in [
            ("type: string", r#""a; $(b) 'c'\n""#, Ok("a; $(b) 'c'\n")),
            ("type: string", r#""""#, Ok("")),
            ("type: string", r#""a\u0000b""#, Err("NUL")),
            ("type: string", r#""-rf""#, Err("option")),
            ("type: string, prefix: --name=", r#""-rf""#, Ok("--name=-rf")),
            ("type: string, env: N", r#""-rf""#, Ok("-rf")),
            ("type: int64", "9223372036854775807", Ok("9223372036854775807")),
            ("type: int64", "-9", Err("option")),
            ("type: int64", r#""9; x""#, Err("not a valid int64")),
            ("type: float64", "1.5", Ok("1.5")),
            ("type: bool", "true", Ok("true")),
            ("type: date", r#""2027-03-01""#, Ok("2027-03-01")),
            ("type: date", r#""2027-02-30""#, Err("not a valid date")),
            ("type: timestamp", r#""2027-03-01T02:00:00+08:00""#, Ok("2027-03-01T02:00:00+08:00")),
            ("type: timestamp", r#""now""#, Err("not a valid timestamp")),
        ] {
            let parameter: Parameter = serde_saphyr::from_str(&format!("{{name: n, {declared}}}")).unwrap();
            match (parameter.text(json, false), expected) {
                (Err(why), Err(cause)) => assert!(why.contains(cause), "{why}"),
                (text, expected) => assert_eq!(text.as_deref().ok(), expected.ok(), "{json}"),
            }
        }
    }
}
