//! The test kit as a center for shards, fan-outs and results.

use std::collections::HashMap;

use tierce_sdk::{
    Context, Error, Outcome, Submission, bean,
    serde_json::json,
    testing::{Ending, TestKit},
};

use crate::results::failed;

struct Billing;

#[bean]
impl Billing {
    #[handler]
    async fn split(&self, cx: &Context, accounts: Vec<i64>) -> Outcome {
        cx.reduce(Submission::new("billing.unwanted")).await?;
        cx.reduce(Submission::new("billing.sum")).await?;
        cx.fan_out(accounts.iter().map(|account| Submission::new("billing.settle").types(["int64"]).arg(account)))
            .await?;
        if accounts.contains(&0) { Err("there is no account 0".into()) } else { Ok(()) }
    }

    #[handler]
    async fn settle(&self, cx: &Context, account: i64) -> Outcome<String> {
        Ok(format!("{account} as {} of {}", cx.shard().index, cx.shard().total))
    }

    #[handler(name = "settle")]
    async fn settle_named(&self, name: String) -> Outcome<String> {
        Ok(name)
    }

    #[handler]
    async fn report(&self, cx: &Context) -> Outcome<(Vec<u64>, Vec<u64>, Vec<String>)> {
        let runs = cx.run_results().all().await?.into_iter();
        let runs = runs.map(|run| format!("{}#{} {:?}", run.task, run.index, run.state())).collect();
        Ok((cx.partial_results().await?, cx.results_of("shop/b").await?, runs))
    }
}

#[tokio::test]
async fn a_fan_out_shows_its_children_which_can_be_called_in_turn() {
    let kit = TestKit::new().bean(Billing);
    let mut fan_out = kit.call("billing.split").arg(Vec::from_iter(1..=1001)).fan_out().await.unwrap();
    assert_eq!((fan_out.ending, fan_out.children.len()), (Ending::Succeeded(json!(null)), 1001));
    assert_eq!(fan_out.reduce, Some(Submission::new("billing.sum")));

    let last = kit.call_with(fan_out.children.pop().unwrap()).shard(1000, 1001);
    assert_eq!(last.await.unwrap(), Ending::Succeeded(json!("1001 as 1000 of 1001")));
}

#[tokio::test]
async fn an_attempt_that_fails_has_no_children() {
    let fan_out = TestKit::new().bean(Billing).call("billing.split").arg([1, 0]).fan_out().await.unwrap();
    assert_eq!(fan_out.ending, Ending::Failed("there is no account 0".into()));
    assert_eq!((fan_out.children, fan_out.reduce), (vec![], None));
}

#[tokio::test]
async fn given_results_are_read_in_the_centers_order() {
    let call = TestKit::new().bean(Billing).call("billing.report");
    let call = call.result_of("shop/b", 2).result_of("shop/a", 1).result_of("shop/b", 3).run_result(failed("no"));
    let runs = ["#0 Failed", "shop/a#0 Succeeded", "shop/b#0 Succeeded", "shop/b#1 Succeeded"];
    assert_eq!(call.await.unwrap(), Ending::Succeeded(json!([[1, 2, 3], [2, 3], runs])));
}

#[tokio::test]
async fn a_result_that_is_no_json_fails_the_call() {
    let call = TestKit::new().bean(Billing).call("billing.report").result(HashMap::from([((1, 2), 3)])).result(1);
    assert!(matches!(call.await, Err(Error::Invalid(text)) if text.contains("a result cannot be written as JSON")));
}
