use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use std::sync::LazyLock;
use tierce_proto::TaskSpec;

use super::Refusal;
use crate::schedule::quoted;

static SPEC: LazyLock<MessageDescriptor> = LazyLock::new(|| {
    let pool = DescriptorPool::decode(tierce_proto::DESCRIPTOR).expect("the build made this descriptor");
    pool.get_message_by_name("tierce.v1.TaskSpec").expect("the contract has TaskSpec")
});

/// `old` with the named `fields` taken from `new`. What the center inferred from a replaced field goes with it.
pub fn edited_spec(old: &TaskSpec, new: &TaskSpec, fields: &[String]) -> Result<TaskSpec, Refusal> {
    let names = |field: &str| fields.iter().any(|named| named == field);
    let mut kept = old.clone();
    let sets_schedule = [("cron", &new.cron), ("every", &new.every), ("delay", &new.delay), ("at", &new.at)]
        .iter()
        .any(|(field, text)| names(field) && !text.is_empty());
    if sets_schedule || names("manual") && new.manual {
        (kept.cron, kept.every, kept.delay, kept.at, kept.manual) = Default::default();
    }
    if names("types") || names("args") && new.args.len() != old.args.len() {
        kept.call.truncate(old.call.find('(').unwrap_or(old.call.len()));
    }

    let dynamic = |spec: &TaskSpec| {
        DynamicMessage::decode(SPEC.clone(), spec.encode_to_vec().as_slice()).expect("a TaskSpec fits its descriptor")
    };
    let (mut merged, source) = (dynamic(&kept), dynamic(new));
    for name in fields {
        let field = SPEC.get_field_by_name(name).ok_or_else(|| {
            let known = SPEC.descriptor_proto().field.iter().map(|field| field.name());
            Refusal::unknown(format!("a task has no field {}", quoted(name)), name, known, "see TaskSpec")
        })?;
        merged.set_field(&field, source.get_field(&field).into_owned());
    }
    let mut spec: TaskSpec = merged.transcode_to().expect("a TaskSpec fits its descriptor");
    if !names("dialect") && !spec.cron.split_whitespace().eq(old.cron.split_whitespace()) {
        spec.dialect.clear();
    }
    Ok(spec)
}
