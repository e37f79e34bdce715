//! `${NAME}` in a definition, and the value that the environment has for it.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    path::Path,
};

use tierce_center::model::{limits, references};
use tierce_proto::{DefinitionKind, DefinitionSet};

use super::read::Source;
use crate::{
    error::{Error, Result},
    input::Input,
};

/// The first place that has a reference.
pub struct Use<'a> {
    pub kind: DefinitionKind,
    pub index: usize,
    pub name: &'a str,
    pub key: &'static str,
}

pub fn used(set: &DefinitionSet) -> BTreeMap<&str, Use<'_>> {
    let mut texts = Vec::new();
    for (index, endpoint) in set.endpoints.iter().enumerate() {
        let Some(spec) = &endpoint.spec else { continue };
        let own = spec
            .headers
            .iter()
            .map(|header| ("headers", header))
            .chain([("url", &spec.url), ("secret", &endpoint.secret)]);
        texts.extend(own.map(|(key, text)| (DefinitionKind::Endpoint, index, &spec.name, key, text)));
    }
    for (index, task) in set.tasks.iter().enumerate() {
        let Some(spec) = &task.spec else { continue };
        let own = spec.headers.iter().map(|header| ("headers", header)).chain([("http", &spec.http)]);
        texts.extend(own.map(|(key, text)| (DefinitionKind::Task, index, &spec.name, key, text)));
    }
    let mut used = BTreeMap::new();
    for (kind, index, name, key, text) in texts {
        for reference in references(text) {
            used.entry(reference).or_insert(Use { kind, index, name, key });
        }
    }
    used
}

/// The values that are to be had, since the center says which it lacks. What is wrong goes to the source's problems.
pub fn values(set: &DefinitionSet, allowed: &[String], source: &mut Source) -> HashMap<String, String> {
    let mut values = HashMap::new();
    for (reference, Use { kind, index, key, .. }) in used(set) {
        match value(reference, allowed.iter().any(|name| name == reference)) {
            Ok(value) => values.extend(value.map(|value| (reference.into(), value))),
            Err(cause) => {
                let place = source.origins[&kind][index].place(Some(key));
                source.problems.push(format!("{place}: `${{{reference}}}`: {cause}"));
            }
        }
    }
    values
}

fn value(name: &str, is_allowed: bool) -> Result<Option<String>, String> {
    let of_file = format!("{name}_FILE");
    // CI leaves a secret empty where it withholds it.
    let [text, path] = [name, &of_file].map(|name| env::var_os(name).filter(|value| !value.is_empty()));
    let text = match (text, path) {
        (None, None) => return Ok(None),
        // Whoever can edit a file could otherwise have any variable, such as a cloud's key, sent to any URL.
        _ if !is_allowed => return Err(format!("the files may not read it; if they should, give --env {name}")),
        (Some(_), Some(_)) => return Err(format!("both {name} and {of_file} are set; unset one")),
        (Some(text), None) => text.into_string().map_err(|_| format!("{name} is not UTF-8; set it again"))?,
        (None, Some(path)) => {
            // The path is not shown, as it may be the secret itself in the wrong variable.
            let (name, advice) = (format!("the file that {of_file} names"), "put the secret alone in it");
            match (Input { path: Path::new(&path), name, limit: limits::HEADER_BYTES, advice }).decoded() {
                Ok(text) if text.trim().is_empty() => {
                    return Err(format!("the file that {of_file} names is empty; {advice}"));
                }
                Ok(text) => text,
                Err(Error::Input(cause)) => return Err(cause),
                Err(other) => unreachable!("a file that cannot be read is wrong input, not {other:?}"),
            }
        }
    };
    Ok(Some(text.trim_end_matches(['\r', '\n']).into()))
}
