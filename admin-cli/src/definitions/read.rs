//! From the text of files to definitions, each with its origin.

use std::{collections::HashMap, rc::Rc};

use prost_reflect::{DynamicMessage, Value as Field};
use tierce_center::schedule::{nearest, quoted};
use tierce_proto::{DefinitionKind, DefinitionSet};

use super::{
    argument,
    layout::{Form, Key, LISTS, List, OWN_PREFIX},
    yaml::{self, Fault, Node, Value},
};
use crate::output::Json;

/// What files define.
pub struct Source {
    set: DynamicMessage,
    /// In the order of each list of the set.
    pub origins: HashMap<DefinitionKind, Vec<Origin>>,
    /// What is wrong with the files, each after its `FILE:LINE`.
    pub problems: Vec<String>,
}

/// Where a definition stands, and as what.
pub struct Origin {
    pub file: Rc<str>,
    pub line: usize,
    pub entries: Vec<(yaml::Key, Node)>,
}

impl Source {
    pub fn new() -> Self {
        Self { set: DynamicMessage::new(DefinitionSet::descriptor()), origins: HashMap::new(), problems: Vec::new() }
    }

    pub fn set(&self) -> DefinitionSet {
        self.set.transcode_to().expect("it has that type's descriptor")
    }

    pub fn count(&self) -> usize {
        self.origins.values().map(Vec::len).sum()
    }

    pub fn add_file(&mut self, name: &str, text: &str) {
        let (file, mut faults) = (Rc::from(name), Vec::new());
        match yaml::documents(text) {
            Ok(documents) => documents.into_iter().for_each(|document| self.add_document(&file, document, &mut faults)),
            Err(fault) => faults.push(fault),
        }
        self.problems.extend(faults.into_iter().map(|Fault { line, message }| format!("{file}:{line}: {message}")));
    }

    fn add_document(&mut self, file: &Rc<str>, document: Node, faults: &mut Vec<Fault>) {
        let names = Vec::from_iter(LISTS.iter().map(|list| list.field.name()));
        let lists = match document.value {
            Value::Map(lists) => lists,
            _ if document.is_null() => return,
            _ => {
                return faults
                    .push(document.fault("a file holds lists under keys; start it with one such as `tasks:`"));
            }
        };
        for (key, items) in lists.into_iter().filter(|(key, _)| !key.text.starts_with(OWN_PREFIX)) {
            let Some(list) = LISTS.iter().find(|list| list.field.name() == key.text) else {
                let is_an_items = LISTS.iter().any(|list| list.key(&key.text).is_some());
                faults.push(match is_an_items && nearest(&key.text, names.iter().copied()).is_none() {
                    true => key.fault(format!("`{}` belongs to an item of a list; indent it under one", key.text)),
                    false => unknown(&key, "a file", &names),
                });
                continue;
            };
            items.items().iter().for_each(|item| self.add_item(file, list, item, faults));
        }
    }

    fn add_item(&mut self, file: &Rc<str>, list: &List, node: &Node, faults: &mut Vec<Fault>) {
        let (what, first) = (format!("an item of `{}`", list.field.name()), list.keys[0].field.name());
        let Value::Map(entries) = &node.value else {
            return faults.push(node.fault(format!("{what} is a map; start it with `- {first}: `")));
        };
        if entries.iter().all(|(key, _)| key.text != first && list.key(&key.text).is_some()) {
            faults.push(node.fault(format!("{what} needs `{first}`; add it, or take away a `-` too many")));
        }
        let mut item = DynamicMessage::new(list.item.clone());
        for (name, node) in entries {
            match list.key(&name.text).map(|key| (key, value(key, node))) {
                Some((key, Ok(Some(value)))) => key.set(&mut item, value),
                Some((_, Ok(None))) => {}
                Some((_, Err(fault))) => faults.push(fault),
                None => {
                    faults.push(unknown(name, &what, &Vec::from_iter(list.keys.iter().map(|key| key.field.name()))))
                }
            }
        }
        self.set.get_field_mut(&list.field).as_list_mut().expect("it is a list").push(Field::Message(item));
        let origin = Origin { file: file.clone(), line: node.line, entries: entries.clone() };
        self.origins.entry(list.kind).or_default().push(origin);
    }
}

fn unknown(key: &yaml::Key, holder: &str, known: &[&str]) -> Fault {
    let advice = match nearest(&key.text, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("its keys are {}", known.join(", ")),
    };
    key.fault(format!("{holder} has no key {}; {advice}", quoted(&key.text)))
}

fn value(key: &Key, node: &Node) -> Result<Option<Field>, Fault> {
    if node.is_null() {
        return Ok(None);
    }
    if !key.field.is_list() {
        return one(key, node).map(Some);
    }
    let mut items = Vec::new();
    for item in node.items() {
        match &item.value {
            // Without quotes, `Name: value` is a map.
            Value::Map(headers) if key.form == Form::Header => {
                for (name, value) in headers {
                    items.push(Field::String(format!("{}: {}", name.text, text(key, value)?)));
                }
            }
            _ => items.push(one(key, item)?),
        }
    }
    Ok(Some(Field::List(items)))
}

fn one(key: &Key, node: &Node) -> Result<Field, Fault> {
    let refuse = |what: &str| node.fault(format!("`{}` takes {what}", key.field.name()));
    let word = node.scalar().unwrap_or_default().trim();
    Ok(match key.form {
        Form::Text | Form::Header => Field::String(text(key, node)?.into()),
        Form::Argument => Field::String(argument::read(node)?),
        Form::Count => Field::U32(word.parse().map_err(|_| refuse("a whole number; write it in digits, such as 10"))?),
        Form::Flag => Field::Bool(match &*word.to_lowercase() {
            "true" | "yes" | "on" => true,
            "false" | "no" | "off" => false,
            _ => return Err(refuse("`true` or `false`; write one of those")),
        }),
    })
}

fn text<'a>(key: &Key, node: &'a Node) -> Result<&'a str, Fault> {
    let found = match &node.value {
        _ if node.is_null() => "nothing",
        Value::Scalar { text, .. } => return Ok(text),
        Value::List(_) => "a list",
        Value::Map(_) => "a map",
    };
    Err(node.fault(format!("`{}` takes text, and YAML reads this as {found}; put it in quotes", key.field.name())))
}
