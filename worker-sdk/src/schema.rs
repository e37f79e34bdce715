//! Schemas for the types of jiff 1, which schemars does not know.
//!
//! A parameter needs none of this. A field of a derived struct names its stand-in. The two `crate` lines are for an app
//! that does not depend on serde and schemars itself.
//!
//! ```
//! use tierce_sdk::{schema, schemars::JsonSchema, serde::Deserialize};
//!
//! #[derive(Deserialize, JsonSchema)]
//! #[serde(crate = "tierce_sdk::serde")]
//! #[schemars(crate = "tierce_sdk::schemars")]
//! struct Period {
//!     #[schemars(with = "schema::Date")]
//!     from: jiff::civil::Date,
//!     #[schemars(with = "Option<schema::Date>")]
//!     until: Option<jiff::civil::Date>,
//! }
//! ```

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

/// A type of jiff 1, or a collection of them, whose schema another type supplies.
pub trait HasStandIn {
    /// The type that has the schema.
    type StandIn: JsonSchema;
}

/// The formats are those that schemars gives to jiff 0.2 and chrono, so all three register alike.
macro_rules! stand_ins {
    ($($name:ident for $real:ty => $format:literal,)*) => {$(
        #[doc = concat!("Stands in for [`", stringify!($real), "`].")]
        pub enum $name {}

        impl HasStandIn for $real {
            type StandIn = $name;
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn schema_id() -> Cow<'static, str> {
                concat!(module_path!(), "::", stringify!($name)).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "format": $format })
            }
        }
    )*};
}

stand_ins! {
    Date for jiff::civil::Date => "date",
    DateTime for jiff::civil::DateTime => "partial-date-time",
    Time for jiff::civil::Time => "partial-time",
    Timestamp for jiff::Timestamp => "date-time",
    ZonedDateTime for jiff::ZonedDateTime => "zoned-date-time",
    SignedDuration for jiff::SignedDuration => "duration",
    Span for jiff::Span => "duration",
}

macro_rules! containers {
    ($($container:ident $(<$key:ident>)?),*) => {$(
        impl<$($key: JsonSchema,)? T: HasStandIn> HasStandIn for $container<$($key,)? T> {
            type StandIn = $container<$($key,)? T::StandIn>;
        }
    )*};
}

containers!(Option, Vec, VecDeque, BTreeSet, HashSet, BTreeMap<K>, HashMap<K>);
