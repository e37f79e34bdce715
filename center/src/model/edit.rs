use std::collections::BTreeSet;

use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, MessageDescriptor, Value};
use tierce_proto::FieldChange;

use super::{Refusal, contract::CONTRACT};
use crate::schedule::quoted;

/// `old` with the named `fields` taken from `new`. `kind` is their message's name in the contract.
pub fn with_fields<M: Message + Default>(kind: &str, old: &M, new: &M, fields: &[String]) -> Result<M, Refusal> {
    let descriptor = descriptor(kind);
    let (mut merged, source) = (dynamic(&descriptor, old), dynamic(&descriptor, new));
    // Each is copied once, however often it is named.
    for name in BTreeSet::from_iter(fields) {
        let field = descriptor.get_field_by_name(name).ok_or_else(|| {
            let known = descriptor.descriptor_proto().field.iter().map(|field| field.name());
            Refusal::unknown(format!("{kind} has no field {}", quoted(name)), name, known, "see its .proto file")
        })?;
        merged.set_field(&field, source.get_field(&field).into_owned());
    }
    Ok(merged.transcode_to().expect("it fits its descriptor"))
}

/// The fields in which two messages differ. Their values are shown as `hide` leaves them.
pub fn changed_fields<M: Message + PartialEq>(kind: &str, old: &M, new: &M, hide: fn(&M) -> M) -> Vec<FieldChange> {
    if old == new {
        return Vec::new();
    }
    let descriptor = descriptor(kind);
    let [old, new, shown_old, shown_new] =
        [old, new, &hide(old), &hide(new)].map(|message| dynamic(&descriptor, message));
    let changed = descriptor.fields().filter(|field| old.get_field(field) != new.get_field(field));
    let change = |field: FieldDescriptor| {
        let shown = |message: &DynamicMessage| {
            if message.has_field(&field) { texts(&message.get_field(&field)) } else { Vec::new() }
        };
        FieldChange { field: field.name().into(), old: shown(&shown_old), new: shown(&shown_new) }
    };
    changed.map(change).collect()
}

pub fn field_names(kind: &str) -> Vec<String> {
    descriptor(kind).fields().map(|field| field.name().into()).collect()
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::List(items) => items.iter().flat_map(texts).collect(),
        Value::String(text) => vec![text.clone()],
        Value::Bool(flag) => vec![flag.to_string()],
        number => Vec::from_iter(number.as_u32().map(|number| number.to_string())),
    }
}

fn descriptor(kind: &str) -> MessageDescriptor {
    CONTRACT.get_message_by_name(&format!("tierce.v1.{kind}")).expect("the contract has this message")
}

fn dynamic(descriptor: &MessageDescriptor, message: &impl Message) -> DynamicMessage {
    DynamicMessage::decode(descriptor.clone(), &*message.encode_to_vec()).expect("it fits its descriptor")
}
