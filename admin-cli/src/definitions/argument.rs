//! A task's argument as a YAML value, and as the text that the center stores. No number is ever parsed.

use serde::de::IgnoredAny;
use tierce_center::schedule::quoted;

use super::yaml::{self, Fault, Node, Value};

/// The only key of a map that stands for its text, as `--arg` takes it.
pub const EXACT: &str = "$exact";

pub fn read(node: &Node) -> Result<String, Fault> {
    let string = |text: &str| serde_json::Value::from(text).to_string();
    let joined = |parts: Result<Vec<String>, Fault>| parts.map(|parts| parts.join(","));
    Ok(match &node.value {
        _ if node.is_null() => "null".into(),
        Value::Scalar { text, is_plain: true } => match text.as_str() {
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => text.to_lowercase(),
            _ if serde_json::from_str::<IgnoredAny>(text).is_ok() => text.clone(),
            _ if is_a_number_to_yaml(text) => {
                let advice = "put it in quotes, or write the number as in JSON";
                return Err(node.fault(format!("the argument {} may be a text or a number; {advice}", quoted(text))));
            }
            _ => string(text),
        },
        Value::Scalar { text, .. } => string(text),
        Value::List(items) => format!("[{}]", joined(items.iter().map(read).collect())?),
        Value::Map(entries) => match &entries[..] {
            [(key, exact)] if key.text == EXACT => {
                exact.scalar().ok_or_else(|| exact.fault(format!("`{EXACT}` takes a text; put it in quotes")))?.into()
            }
            _ => {
                let members = entries.iter().map(|(key, node)| Ok(format!("{}:{}", string(&key.text), read(node)?)));
                format!("{{{}}}", joined(members.collect())?)
            }
        },
    })
}

/// The natural value, if that reads back as `stored`.
pub fn write(stored: &str) -> Node {
    let reads_back = |natural: &Node| {
        let written = yaml::documents(&yaml::item(natural)).unwrap_or_default();
        written.first().and_then(|list| read(list).ok()).is_some_and(|list| list == format!("[{stored}]"))
    };
    // JSON is YAML.
    let natural = yaml::documents(stored).ok().and_then(|mut documents| documents.pop());
    natural.filter(reads_back).unwrap_or_else(|| Node::map([(EXACT, Node::text(stored))]))
}

/// Such as `007`, `+49`, `.5`, `0x1F` and `.inf`.
fn is_a_number_to_yaml(text: &str) -> bool {
    let has_radix = |prefix, radix| {
        text.strip_prefix(prefix).is_some_and(|rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_digit(radix)))
    };
    text.contains(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok()
        || has_radix("0x", 16)
        || has_radix("0o", 8)
        || [".inf", ".nan"].contains(&&*text.trim_start_matches(['+', '-']).to_lowercase())
}
