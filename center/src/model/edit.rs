use std::{collections::BTreeSet, sync::LazyLock};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};

use super::Refusal;
use crate::schedule::quoted;

static CONTRACT: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(tierce_proto::DESCRIPTOR).expect("the build made this descriptor"));

/// `old` with the named `fields` taken from `new`. `kind` is their message's name in the contract.
pub fn with_fields<M: Message + Default>(kind: &str, old: &M, new: &M, fields: &[String]) -> Result<M, Refusal> {
    let descriptor = CONTRACT.get_message_by_name(&format!("tierce.v1.{kind}")).expect("the contract has this message");
    let dynamic = |message: &M| {
        DynamicMessage::decode(descriptor.clone(), &*message.encode_to_vec()).expect("it fits its descriptor")
    };
    let (mut merged, source) = (dynamic(old), dynamic(new));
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
