//! What `#[bean]` makes, seen through the test kit.

use std::{collections::HashMap, error::Error, fmt::Display, io, time::Duration};

use anyhow::Context as _;
use jiff::civil::Date;
use serde_json::json;
use tierce_sdk::{
    Context, Failure, Handler, Outcome, bean,
    testing::{Ending, TestKit},
};

use crate::harness::{NO_HEARTBEAT, Pair, Probe};

struct Billing;

#[bean]
impl Billing {
    /// Settles every account.
    ///
    /// Twice does no harm.
    #[handler]
    async fn settle(&self, day: Date) -> Outcome<String> {
        Ok(format!("all on {day}"))
    }

    #[handler(name = "settle")]
    async fn settle_one(&self, cx: &Context, day: Date, account: i64) -> Outcome<String> {
        Ok(format!("{account} on {day}, in attempt {} of {}", cx.attempt(), cx.run_id()))
    }

    #[handler(name = "settle")]
    async fn settle_named(&self, _cx: Context, _: Date, mut r#ref: String) -> Outcome<String> {
        r#ref.push('!');
        Ok(r#ref)
    }

    #[cfg(false)]
    #[handler]
    async fn absent(&self) -> Outcome {}
}

struct HTTPSync2Cache<T>(T);

#[bean]
impl<T: Display> HTTPSync2Cache<T> {
    #[handler]
    async fn r#type(&self) -> Outcome<String> {
        Ok(self.0.to_string())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot settle")]
struct Outer(#[source] io::Error);

fn outer() -> Result<(), Outer> {
    Err(Outer(io::Error::other("disk on fire")))
}

struct Faults;

#[bean(name = "fail-with")]
impl Faults {
    #[handler]
    async fn a(&self, kind: String) -> Outcome {
        match kind.as_str() {
            "error" => outer()?,
            "anyhow" => outer().context("nightly")?,
            "box" => outer().map_err(Box::<dyn Error + Send + Sync>::from)?,
            "local box" => outer().map_err(Box::<dyn Error>::from).map_err(Failure::local)?,
            "str" => Err("plain")?,
            "permanent" => outer().map_err(Failure::permanent)?,
            "snooze" => return Err(Failure::snooze(Duration::from_secs(9))),
            _ => Err(format!("no {kind}"))?,
        }
        Ok(())
    }
}

#[test]
fn beans_and_handlers_are_named_after_their_types_and_methods() {
    assert_eq!(
        TestKit::new().bean(Billing).bean(HTTPSync2Cache(1)).bean(Faults).signatures(),
        [
            "billing.settle(date)",
            "billing.settle(date,int64)",
            "billing.settle(date,string)",
            "http_sync2_cache.type()",
            "fail-with.a(string)"
        ]
    );
}

#[tokio::test]
async fn doc_comments_and_parameter_names_are_registered() {
    let handlers = Pair::with(NO_HEARTBEAT, |worker| worker.bean(Billing)).await.registration.handlers;
    assert_eq!(handlers[0].doc, "Settles every account.\n\nTwice does no harm.");
    let names = |index: usize| handlers[index].parameters.iter().map(|p| p.name.as_str()).collect::<Vec<_>>();
    assert_eq!([names(1), names(2)], [["day", "account"], ["arg1", "ref"]]);
}

#[tokio::test]
async fn the_kit_chooses_an_overload_by_count_or_signature() {
    let kit = TestKit::new().bean(Billing);
    let on_a_day = |call| kit.call(call).arg("2027-03-01");
    assert_eq!(on_a_day("billing.settle").await.unwrap(), Ending::Succeeded(json!("all on 2027-03-01")));
    let exact = on_a_day("billing.settle(date,int64)").arg(7).run_id("r").attempt(2).await.unwrap();
    assert_eq!(exact, Ending::Succeeded(json!("7 on 2027-03-01, in attempt 2 of r")));
    let tie = on_a_day("billing.settle").arg(7).await.unwrap_err().to_string();
    assert!(tie.contains("more than one") && tie.contains("billing.settle(date,string)"), "{tie}");
    assert!(on_a_day("billing.setle").await.unwrap_err().to_string().contains("fits no handler"));
}

#[tokio::test]
async fn arguments_that_do_not_decode_are_permanent_and_name_the_parameter() {
    let kit = TestKit::new().bean(Billing);
    for (call, problem) in [
        (kit.call("billing.settle").arg("yesterday"), "`day` is not a valid date"),
        (kit.call("billing.settle(date,int64)").arg("2027-03-01").arg(1.5), "`account` is not a valid int64"),
        (kit.call("billing.settle(date)"), "takes 1 argument(s), and was given 0"),
    ] {
        let ending = call.await.unwrap();
        assert!(matches!(&ending, Ending::Permanent(text) if text.contains(problem)), "{ending:?}");
    }
}

#[tokio::test]
async fn any_error_fails_the_attempt_with_its_whole_chain() {
    let kit = TestKit::new().bean(Faults);
    let chain = || "cannot settle: disk on fire".to_owned();
    for (kind, ending) in [
        ("error", Ending::Failed(chain())),
        ("anyhow", Ending::Failed(format!("nightly: {}", chain()))),
        ("box", Ending::Failed(chain())),
        ("local box", Ending::Failed(chain())),
        ("str", Ending::Failed("plain".into())),
        ("string", Ending::Failed("no string".into())),
        ("permanent", Ending::Permanent(chain())),
        ("snooze", Ending::Snoozed(Duration::from_secs(9))),
    ] {
        assert_eq!(kit.call("fail-with.a").arg(kind).await.unwrap(), ending);
    }
}

#[tokio::test]
async fn a_result_that_is_not_json_is_permanent() {
    let kit = TestKit::new().handler(Handler::new("a.b", || async { Ok(HashMap::from([((1, 2), 3)])) }));
    assert!(matches!(kit.call("a.b").await.unwrap(), Ending::Permanent(text) if text.contains("result")));
}

#[tokio::test]
async fn a_closure_takes_twelve_parameters_in_order() {
    let twelve = |a: u8, b: u8, c: u8, d: u8, e: u8, f: u8, g: u8, h: u8, i: u8, j: u8, k: u8, l: u8| async move {
        Ok([a, b, c, d, e, f, g, h, i, j, k, l])
    };
    let call = (0..12).fold(TestKit::new().handler(Handler::new("a.b", twelve)).call("a.b"), |call, n| call.arg(n));
    assert_eq!(call.await.unwrap(), Ending::Succeeded((0..12).collect()));
}

#[tokio::test]
async fn the_kit_drains_an_attempt() {
    let attempt = TestKit::new().bean(Probe::new()).call("probe.hand_back").start().unwrap();
    attempt.drain();
    assert_eq!(attempt.ending().await, Ending::Snoozed(Duration::ZERO));
}
