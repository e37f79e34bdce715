use tierce_sdk::{Outcome, Worker, bean};

struct Underived;

#[derive(serde::Deserialize)]
struct NoSchema;

struct Billing;

#[bean]
impl Billing {
    #[handler]
    async fn underived(&self, _account: i64, _value: Underived) -> Outcome { Ok(()) }

    #[handler]
    async fn no_schema(&self, _values: Vec<NoSchema>) -> Outcome { Ok(()) }

    #[handler]
    async fn bare_value(&self) -> u64 { 1 }

    #[handler]
    async fn other_error(&self) -> Result<u64, std::io::Error> { Ok(1) }
}

fn main() {
    let _ = Worker::new("shop").bean(Underived);
}
