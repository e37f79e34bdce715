//! The lists and keys that a file has, as the descriptor of `DefinitionSet` gives them.

use std::sync::LazyLock;

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};
use tierce_proto::{DefinitionKind, DefinitionSet};

use crate::output::Json;

/// A top-level key that starts so is the user's own, as a place for anchors.
pub const OWN_PREFIX: &str = "x-";

pub static LISTS: LazyLock<Vec<List>> = LazyLock::new(|| DefinitionSet::descriptor().fields().map(List::of).collect());

/// A top-level list, such as `tasks`.
pub struct List {
    pub field: FieldDescriptor,
    pub kind: DefinitionKind,
    pub item: MessageDescriptor,
    pub keys: Vec<Key>,
}

/// A field of an item, or of the item's spec.
pub struct Key {
    pub field: FieldDescriptor,
    pub form: Form,
    spec: Option<FieldDescriptor>,
}

/// What a key's value is, or each item of its list.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Header,
    Argument,
    Flag,
    Count,
}

impl List {
    fn of(field: FieldDescriptor) -> Self {
        let item = field.kind().as_message().expect("a set has only lists of messages").clone();
        let kind =
            DefinitionKind::from_str_name(field.name().trim_end_matches('s')).expect("a list is named for its kind");
        let keys = |own: FieldDescriptor| match own.kind() {
            Kind::Message(spec) => spec.fields().map(|field| Key::of(field, Some(own.clone()))).collect(),
            _ => vec![Key::of(own, None)],
        };
        Self { keys: item.fields().flat_map(keys).collect(), field, kind, item }
    }

    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.field.name() == name)
    }
}

impl Key {
    fn of(field: FieldDescriptor, spec: Option<FieldDescriptor>) -> Self {
        let form = match (field.kind(), field.name()) {
            (Kind::String, "args") => Form::Argument,
            (Kind::String, "headers") => Form::Header,
            (Kind::String, _) => Form::Text,
            (Kind::Bool, _) => Form::Flag,
            (Kind::Uint32, _) => Form::Count,
            (other, name) => unreachable!("a definition holds what users type, and `{name}` is {other:?}"),
        };
        Self { field, form, spec }
    }

    /// `None` if it is not set.
    pub fn get(&self, item: &DynamicMessage) -> Option<Value> {
        let own =
            |holder: &DynamicMessage| holder.has_field(&self.field).then(|| holder.get_field(&self.field).into_owned());
        match &self.spec {
            Some(spec) => own(item.get_field(spec).as_message()?),
            None => own(item),
        }
    }

    pub fn set(&self, item: &mut DynamicMessage, value: Value) {
        let holder = match &self.spec {
            Some(spec) => item.get_field_mut(spec).as_message_mut().expect("a spec is a message"),
            None => item,
        };
        holder.set_field(&self.field, value);
    }
}
