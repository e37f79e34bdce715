//! Tasks store these names, so a change here breaks users.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};
use tierce_sdk::{Handler, Parameter, schema, schemars::JsonSchema, serde::Deserialize};

use crate::harness::{NO_HEARTBEAT, Pair};

#[derive(Deserialize, JsonSchema)]
struct Period {
    #[schemars(with = "schema::Date")]
    _from: jiff::civil::Date,
    _parts: Vec<Period>,
}

#[derive(Deserialize, JsonSchema)]
enum Region {
    North,
    South,
}

fn taking<T: Parameter<Via>, Via>() -> Handler {
    Handler::new("b.m", |_: T| async { Ok(()) })
}

macro_rules! check {
    ($($name:literal: $($ty:ty),+;)*) => {$($(
        assert_eq!(taking::<$ty, _>().signature(), concat!("b.m(", $name, ")"), stringify!($ty));
    )+)*};
}

#[test]
fn types_have_language_neutral_names() {
    check! {
        "string": String, char, std::path::PathBuf, std::net::IpAddr;
        "bool": bool;
        "uint8": u8;
        "int32": i32;
        "int64": i64, isize, Box<i64>;
        "uint64": u64, usize, std::num::NonZeroU64;
        "float32": f32;
        "float64": f64;
        "json": Value;
        "list<string>": Vec<String>, HashSet<String>, [String; 3];
        "map<string,int32>": HashMap<String, i32>, BTreeMap<u64, i32>;
        "map<string,json>": HashMap<String, Value>, serde_json::Map<String, Value>;
        "optional<int32>": Option<i32>, Option<Option<i32>>;
        "tuple<int32,string>": (i32, String);
        "Period": Period;
        "optional<Region>": Option<Region>;
        "optional<list<optional<Period>>>": Option<Vec<Option<Period>>>;
    }
}

#[test]
fn both_jiffs_and_chrono_register_alike() {
    check! {
        "date": jiff::civil::Date, jiff02::civil::Date, chrono::NaiveDate;
        "time": jiff::civil::Time, jiff02::civil::Time, chrono::NaiveTime;
        "datetime": jiff::civil::DateTime, jiff02::civil::DateTime, chrono::NaiveDateTime;
        "timestamp": jiff::Timestamp, jiff02::Timestamp, chrono::DateTime<chrono::Utc>;
        "duration": jiff::SignedDuration, jiff::Span, jiff02::SignedDuration;
        "zoned_datetime": jiff::ZonedDateTime;
        "optional<date>": Option<jiff::civil::Date>, Option<jiff02::civil::Date>, Option<chrono::NaiveDate>;
        "list<optional<timestamp>>": Vec<Option<jiff::Timestamp>>, Vec<Option<jiff02::Timestamp>>;
        "map<string,date>": HashMap<String, jiff::civil::Date>, BTreeMap<String, chrono::NaiveDate>;
    }
}

#[tokio::test]
async fn a_registered_schema_stands_alone_and_bounds_its_integers() {
    let handler = Handler::new("a.a", |_: i32, _: Vec<Period>| async { Ok(()) });
    let registration = Pair::with(NO_HEARTBEAT, |worker| worker.handler(handler)).await.registration;
    let schema = |index: usize| registration.handlers[0].parameters[index].schema.parse::<Value>().unwrap();
    assert_eq!((&schema(0)["minimum"], &schema(0)["maximum"]), (&json!(i32::MIN), &json!(i32::MAX)));
    assert_eq!(schema(1)["items"]["$ref"], "#/$defs/Period");
    assert_eq!(schema(1)["$defs"]["Period"]["properties"]["_from"], json!({"type": "string", "format": "date"}));
}
