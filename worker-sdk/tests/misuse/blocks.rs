use tierce_sdk::{Outcome, bean, handler};

#[bean]
struct OnAStruct;

struct Billing;

#[bean]
impl Billing {
    async fn unmarked(&self) -> Outcome { Ok(()) }
}

#[bean]
impl Default for Billing {
    fn default() -> Self { Self }
}

#[bean(app = "shop")]
impl Billing {}

impl Billing {
    #[handler]
    async fn outside(&self) -> Outcome { Ok(()) }
}

#[bean]
impl Billing {
    #[handler]
    async fn settle(&self, _account: i64) -> Outcome { Ok(()) }

    #[handler(name = "settle")]
    async fn settle_again(&self, _customer: i64) -> Outcome { Ok(()) }
}

fn main() {}
