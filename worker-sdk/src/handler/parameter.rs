use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::type_name::type_name;
use crate::{proto, schema::HasStandIn};

/// A type that a handler can take: any that is `Deserialize + JsonSchema`, or one of jiff 1's. The default features
/// `chrono` and `jiff02` add the types of those crates.
///
/// `Via` is inferred. It says where the schema comes from, which lets the two kinds share a trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter of a handler",
    label = "must be `Deserialize + JsonSchema`",
    note = "for a type of your own, add `#[derive(serde::Deserialize, schemars::JsonSchema)]`"
)]
pub trait Parameter<Via>: DeserializeOwned {
    #[doc(hidden)]
    fn describe() -> proto::Parameter;
}

pub enum ViaSchemars {}
pub enum ViaStandIn {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Parameter<ViaSchemars> for T {
    fn describe() -> proto::Parameter {
        describe::<T>()
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + HasStandIn> Parameter<ViaStandIn> for T {
    fn describe() -> proto::Parameter {
        describe::<T::StandIn>()
    }
}

fn describe<T: JsonSchema>() -> proto::Parameter {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(bound_integer));
    let schema = settings.into_generator().into_root_schema_for::<T>();
    proto::Parameter { name: String::new(), r#type: type_name::<T>(), schema: schema.as_value().to_string() }
}

/// schemars leaves the wider integers unbounded, which would let the center accept arguments that cannot decode.
fn bound_integer(schema: &mut Schema) {
    let (minimum, maximum): (i64, u64) = match schema.get("format").and_then(Value::as_str) {
        Some("int32") => (i32::MIN.into(), i32::MAX as u64),
        Some("uint32") => (0, u32::MAX.into()),
        Some("int64" | "int") => (i64::MIN, i64::MAX as u64),
        Some("uint64" | "uint") => (0, u64::MAX),
        _ => return,
    };
    let keywords = schema.ensure_object();
    keywords.entry("minimum").or_insert(minimum.into());
    keywords.entry("maximum").or_insert(maximum.into());
}
