use tierce_sdk::{Context, Outcome, bean};

struct Billing;

#[bean]
impl Billing {
    #[handler]
    fn not_async(&self) -> Outcome { Ok(()) }

    #[handler]
    async fn no_self() -> Outcome { Ok(()) }

    #[handler]
    async fn mut_self(&mut self) -> Outcome { Ok(()) }

    #[handler]
    async fn generic<T>(&self, _value: T) -> Outcome { Ok(()) }

    #[handler]
    async fn impl_trait(&self, _value: impl ToString) -> Outcome { Ok(()) }

    #[handler]
    async fn borrowed_str(&self, _name: &str) -> Outcome { Ok(()) }

    #[handler]
    async fn borrowed(&self, _account: &i64) -> Outcome { Ok(()) }

    #[handler]
    async fn late_context(&self, _account: i64, _cx: &Context) -> Outcome { Ok(()) }

    #[handler]
    async fn no_return(&self) {}

    #[handler(nmae = "settle")]
    async fn unknown_key(&self) -> Outcome { Ok(()) }

    #[handler(name = "settle.all")]
    async fn bad_name(&self) -> Outcome { Ok(()) }
}

fn main() {}
