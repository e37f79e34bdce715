//! Definitions as the text of a file.

use prost_reflect::{DynamicMessage, Value as Field};
use tierce_proto::{DefinitionKind, DefinitionSet};

use super::{
    argument,
    layout::{Form, LISTS},
    yaml::{self, Node, Value},
};
use crate::output::Json;

pub fn to_yaml(set: &DefinitionSet) -> String {
    to_commented_yaml(set, &[])
}

/// Each of `task_comments` goes above the task that has its index.
pub fn to_commented_yaml(set: &DefinitionSet, task_comments: &[String]) -> String {
    let mut dynamic = DynamicMessage::new(DefinitionSet::descriptor());
    dynamic.transcode_from(set).expect("it has that type's descriptor");
    let mut sections = Vec::new();
    for list in LISTS.iter().filter(|list| dynamic.has_field(&list.field)) {
        let comments = if list.kind == DefinitionKind::Task { task_comments } else { &[] };
        let write = |(index, item): (usize, &DynamicMessage)| {
            let entries = list.keys.iter().filter_map(|key| Some((key.field.name(), node(key.form, &key.get(item)?))));
            let comment = yaml::comment(comments.get(index).map_or("", String::as_str));
            String::from_iter(comment.lines().flat_map(|line| ["  ", line, "\n"])) + &yaml::item(&Node::map(entries))
        };
        let items = dynamic.get_field(&list.field);
        let items = items.as_list().into_iter().flatten().filter_map(Field::as_message).enumerate().map(write);
        sections.push(format!("{}:\n{}", list.field.name(), Vec::from_iter(items).join("\n")));
    }
    sections.join("\n")
}

fn node(form: Form, value: &Field) -> Node {
    match value {
        Field::List(items) => Value::List(items.iter().map(|item| node(form, item)).collect()).into(),
        Field::String(stored) if form == Form::Argument => argument::write(stored),
        Field::String(text) => Node::text(text),
        flag_or_count => Node::plain(flag_or_count),
    }
}
