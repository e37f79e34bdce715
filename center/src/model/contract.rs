//! The .proto files as data, from which edits, comparisons and the JSON form are derived.

use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MethodDescriptor, SerializeOptions};

pub static CONTRACT: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(tierce_proto::DESCRIPTOR).expect("the build made this descriptor"));

/// How messages are written as JSON, over HTTP and on the command line alike.
pub const JSON_FORM: SerializeOptions =
    SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false).stringify_64_bit_integers(false);

/// The RPC at a path such as `/tierce.v1.Runs/Submit`.
pub fn method(path: &str) -> Option<MethodDescriptor> {
    let (service, method) = path.strip_prefix('/')?.split_once('/')?;
    CONTRACT.get_service_by_name(service)?.methods().find(|one| one.name() == method)
}
