//! A dump, with what the center that wrote it said of its records.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::Caller;

/// Fields that tell of the running center, or put into words what other fields hold.
const NOT_STORED: [&str; 6] = ["cursor", "epoch", "owner", "schedule_words", "silent_for", "stranded"];

pub struct Fixture {
    pub dump: String,
    /// What the center gave out and never shows again, such as tokens, by name.
    pub handouts: BTreeMap<String, String>,
    pub reads: Vec<Read>,
}

/// A public call, and the fields of its answer that had a value.
#[derive(Deserialize, Serialize)]
pub struct Read {
    pub rpc: String,
    request: Value,
    pub answer: Value,
}

impl Fixture {
    pub fn load(path: &Path) -> Self {
        let [dump, json] = ["sql", "json"].map(|extension| fs::read_to_string(path.with_extension(extension)).unwrap());
        let (handouts, reads) = serde_json::from_str(&json).unwrap();
        Self { dump, handouts, reads }
    }

    pub fn save(&self, path: &Path) {
        let json = serde_json::to_string_pretty(&json!([self.handouts, self.reads])).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path.with_extension("sql"), &self.dump).unwrap();
        fs::write(path.with_extension("json"), json + "\n").unwrap();
    }
}

impl Read {
    pub fn record(caller: &Caller, rpc: &str, request: Value) -> Self {
        let mut answer = caller.ok(rpc, request.clone());
        keep_stored(&mut answer);
        Self { rpc: rpc.into(), request, answer }
    }

    /// Makes the call again, and names each recorded value that its answer lacks.
    pub fn losses(&self, caller: &Caller) -> Vec<String> {
        losses(&format!("{} {}: ", self.rpc, self.request), &self.answer, &caller.ok(&self.rpc, self.request.clone()))
    }
}

fn keep_stored(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(keep_stored),
        Value::Object(fields) => {
            // Why a run waits, and whether a worker answers, are worked out when they are asked for.
            match fields.get("state").and_then(Value::as_str) {
                Some("waiting" | "running") => drop(fields.remove("reason")),
                Some("ready") => drop(fields.remove("state")),
                _ => {}
            }
            fields.retain(|name, value| !is_default(value) && !NOT_STORED.contains(&name.as_str()));
            fields.values_mut().for_each(keep_stored);
        }
        _ => {}
    }
}

fn is_default(value: &Value) -> bool {
    [json!(null), json!(false), json!(0), json!("0"), json!(""), json!([])].contains(value)
        || value.as_str().is_some_and(|text| text.ends_with("_unspecified"))
}

/// A message may have gained fields, but a list has to have the same items.
fn losses(path: &str, recorded: &Value, found: &Value) -> Vec<String> {
    match (recorded, found) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().flat_map(|(name, value)| losses(&format!("{path}/{name}"), value, &found[name])).collect()
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            (0..items.len()).flat_map(|at| losses(&format!("{path}/{at}"), &items[at], &others[at])).collect()
        }
        (Value::Array(items), Value::Array(others)) => {
            vec![format!("{path} had {} items, and has {}", items.len(), others.len())]
        }
        _ if recorded == found => Vec::new(),
        _ => vec![format!("{path} was {recorded}, and is {found}")],
    }
}
