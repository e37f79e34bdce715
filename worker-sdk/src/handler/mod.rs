mod catalogue;
mod function;
mod parameter;
mod type_name;

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;

pub(crate) use self::catalogue::Catalogue;
use self::function::{Arguments, encoding_result};
pub use self::{function::HandlerFn, parameter::Parameter};
use crate::{Context, Outcome, proto};

/// A value whose methods are handlers. [`#[bean]`](macro@crate::bean) implements it.
///
/// An `Arc` of a bean is a bean too, so the rest of the app can share it with the worker.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bean",
    note = "put `#[bean]` on its `impl` block, and `#[handler]` on the methods that the center may call"
)]
pub trait Bean: Send + Sync + 'static {
    /// Its handlers, each holding on to the bean.
    fn handlers(self: Arc<Self>) -> Vec<Handler>;
}

impl<B: Bean> Bean for Arc<B> {
    fn handlers(self: Arc<Self>) -> Vec<Handler> {
        B::handlers(Arc::unwrap_or_clone(self))
    }
}

/// A function that the center can call, with its name and its parameters.
///
/// ```
/// use jiff::civil::Date;
/// use tierce_sdk::Handler;
///
/// let settle = Handler::new("billing.settle", |day: Date, account: i64| async move { Ok(format!("{account} {day}")) })
///     .parameter_names(["day", "account"])
///     .doc("Settles one account for one day.");
/// assert_eq!(settle.signature(), "billing.settle(date,int64)");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Handler {
    name: String,
    parameters: Vec<proto::Parameter>,
    doc: String,
    /// How many names `parameter_names` was given, for the catalogue to check.
    names_given: Option<usize>,
    function: Arc<Start>,
}

/// Decodes the arguments, and calls the app's function.
type Start = dyn Fn(Context, Arguments<'_>) -> Outcome<Call> + Send + Sync;

/// A call under way. Its result is JSON text.
type Call = BoxFuture<'static, Outcome<String>>;

impl Handler {
    /// A handler named `bean.method`, from an async function of up to 12 [`Parameter`]s that returns an [`Outcome`].
    pub fn new<Args, F: HandlerFn<(), Args>>(name: impl Into<String>, function: F) -> Self {
        Self::from_function(name.into(), function)
    }

    /// As [`new`](Self::new), for a function that takes a [`Context`] before its parameters.
    pub fn with_context<Args, F: HandlerFn<Context, Args>>(name: impl Into<String>, function: F) -> Self {
        Self::from_function(name.into(), function)
    }

    /// A handler whose parameters are known only at run time. The function gets one JSON text for each.
    ///
    /// ```
    /// use tierce_sdk::{Handler, proto::Parameter, testing::{Ending, TestKit}};
    ///
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), tierce_sdk::Error> {
    /// let text = Parameter { name: "text".into(), r#type: "string".into(), schema: r#"{"type":"string"}"#.into() };
    /// let measure = Handler::dynamic("json.measure", vec![text], |_cx, args| async move { Ok(args[0].len()) });
    /// assert_eq!(measure.signature(), "json.measure(string)");
    /// assert_eq!(TestKit::new().handler(measure).call("json.measure").arg("a").await?, Ending::Succeeded(3.into()));
    /// # Ok(())
    /// # }
    /// ```
    pub fn dynamic<T: serde::Serialize, Fut: Future<Output = Outcome<T>> + Send + 'static>(
        name: impl Into<String>,
        parameters: Vec<proto::Parameter>,
        function: impl Fn(Context, Vec<String>) -> Fut + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(move |cx, args: Arguments<'_>| Ok(encoding_result(function(cx, args.into_texts()))));
        Self { name: name.into(), parameters, doc: String::new(), names_given: None, function }
    }

    fn from_function<Cx, Args, F: HandlerFn<Cx, Args>>(name: String, function: F) -> Self {
        let mut parameters = F::parameters();
        for (parameter, number) in parameters.iter_mut().zip(1..) {
            parameter.name = format!("arg{number}");
        }
        let function = Arc::new(move |cx, args: Arguments<'_>| function.start(cx, args));
        Self { name, parameters, doc: String::new(), names_given: None, function }
    }

    /// Names all its parameters, for people to read. They are `arg1`, `arg2` and so on otherwise.
    pub fn parameter_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        self.names_given = Some(names.len());
        for (parameter, name) in self.parameters.iter_mut().zip(names) {
            parameter.name = name;
        }
        self
    }

    /// Sets the text that `tierce handler show` prints.
    pub fn doc(self, doc: impl Into<String>) -> Self {
        Self { doc: doc.into(), ..self }
    }

    /// The name by which tasks and runs know it, such as `billing.settle(date,int64)`.
    pub fn signature(&self) -> String {
        let types: Vec<&str> = self.parameters.iter().map(|parameter| parameter.r#type.as_str()).collect();
        format!("{}({})", self.name, types.join(","))
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) async fn call(&self, cx: Context, args: Vec<String>) -> Outcome<String> {
        let call = (self.function)(cx, Arguments::new(&self.parameters, args)?)?;
        call.await
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handler").field(&self.signature()).finish()
    }
}
