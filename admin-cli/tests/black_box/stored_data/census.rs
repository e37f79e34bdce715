//! Checks that a database has every kind of record that this version knows.

use std::collections::BTreeSet;

use prost_reflect::{DescriptorPool, Kind, MessageDescriptor};
use serde_json::Value;
use tierce_center::model::RecordKind;

use super::fixture::Fixture;
use super::store::Store;

/// Each field of these has to have a value in some read, and each of their enums each of its values.
const MESSAGES: &[&str] = &[
    "Attempt",
    "AuditEntry",
    "CalendarSpec",
    "EndpointSpec",
    "HttpRequest",
    "LedgerEntry",
    "LimitSpec",
    "Pause",
    "Revision",
    "Run",
    "Subject",
    "Task",
    "TaskSpec",
    "Terms",
    "Token",
];

const EXCUSED: &[&str] = &[
    // No read shows these.
    "Run.notes",
    "Task.written",
    "TaskSpec.types",
    "Token.replaced",
    "Token.revoked_at",
    // These are not stored.
    "Task.error",
    "Task.schedule_words",
    // A backfill is stored only while over 100 of its runs are left.
    "Task.backfill",
];

/// A task's kind of schedule is the first of these that it has.
const SCHEDULES: [&str; 7] = ["cron", "every", "delay", "at", "manual", "after", "tiers"];

pub fn assert_complete(store: &Store, fixture: &Fixture) {
    let pool = DescriptorPool::decode(tierce_proto::DESCRIPTOR).unwrap();
    let mut found = BTreeSet::from_iter(EXCUSED.iter().map(ToString::to_string));
    for read in &fixture.reads {
        let (service, method) = read.rpc.split_once('/').unwrap();
        let service = pool.get_service_by_name(&format!("tierce.v1.{service}")).unwrap();
        collect(&service.methods().find(|it| it.name() == method).unwrap().output(), &read.answer, &mut found);
    }
    let messages = MESSAGES.iter().map(|name| pool.get_message_by_name(&format!("tierce.v1.{name}")).unwrap());
    let wanted = messages.flat_map(parts).chain(SCHEDULES.map(schedule));
    let mut missing = Vec::from_iter(wanted.filter(|part| !found.contains(part)));

    let is_empty = |rows: &String| store.sql(&format!("SELECT count(*) FROM {rows}")) == "0";
    missing.extend(store.tables().lines().map(String::from).filter(is_empty));
    let stored = store.sql("SELECT kind FROM tierce_records");
    let kinds = (0..256).filter_map(|number| RecordKind::try_from(number).ok());
    let kinds = kinds.filter(|&kind| !stored.lines().any(|number| number == (kind as i32).to_string()));
    missing.extend(kinds.map(|kind| format!("a record of the kind {kind:?}")));
    assert!(missing.is_empty(), "extend write.rs, as the data lacks {missing:#?}");
}

/// The message's fields, with one for each value of an enum.
fn parts(message: MessageDescriptor) -> Vec<String> {
    let parts = message.fields().flat_map(|field| {
        let name = format!("{}.{}", message.name(), field.name());
        match field.kind() {
            Kind::Enum(all) => all.values().skip(1).map(|value| format!("{name} = {}", value.name())).collect(),
            _ => vec![name],
        }
    });
    parts.collect()
}

fn schedule(field: &str) -> String {
    format!("a task whose schedule is `{field}`")
}

/// Adds the [`parts`] that `value` has, at any depth.
fn collect(message: &MessageDescriptor, value: &Value, found: &mut BTreeSet<String>) {
    if message.name() == "TaskSpec" {
        found.extend(SCHEDULES.into_iter().find(|field| value.get(field).is_some()).map(schedule));
    }
    for field in message.fields() {
        let Some(value) = value.get(field.name()) else { continue };
        let name = format!("{}.{}", message.name(), field.name());
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            match field.kind() {
                Kind::Message(inner) => collect(&inner, item, found),
                Kind::Enum(_) => drop(found.insert(format!("{name} = {}", item.as_str().unwrap()))),
                _ => {}
            }
        }
        found.insert(name);
    }
}
