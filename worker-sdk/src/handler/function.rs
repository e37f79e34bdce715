//! From async functions of any arity to one shape: JSON in, JSON out.

use std::{slice, vec};

use serde::{Serialize, de::DeserializeOwned};

use super::{Call, Parameter};
use crate::{Context, Failure, Outcome, proto};

/// An async function that can be a [`Handler`](crate::Handler): up to 12 [`Parameter`]s, and an [`Outcome`] whose
/// value is `Serialize`. `Cx` is [`Context`] if it takes one first, else `()`. `Args` is inferred.
#[diagnostic::on_unimplemented(
    message = "this function cannot be a handler",
    note = "a handler takes up to 12 owned parameters that are `Deserialize + JsonSchema`, with their types written out",
    note = "it returns a `Send` future of `Outcome<T>`, where `T` is `Serialize`",
    note = "if it takes a `Context` first, use `Handler::with_context`"
)]
pub trait HandlerFn<Cx, Args>: Send + Sync + 'static {
    #[doc(hidden)]
    fn parameters() -> Vec<proto::Parameter>;

    #[doc(hidden)]
    fn start(&self, cx: Context, args: Arguments<'_>) -> Outcome<Call>;
}

/// One JSON text for each parameter.
pub struct Arguments<'a> {
    parameters: slice::Iter<'a, proto::Parameter>,
    texts: vec::IntoIter<String>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(parameters: &'a [proto::Parameter], texts: Vec<String>) -> Outcome<Self> {
        if texts.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), texts.len());
            return Err(Failure::permanent(format!("the handler takes {wanted} argument(s), and was given {given}")));
        }
        Ok(Self { parameters: parameters.iter(), texts: texts.into_iter() })
    }

    pub(super) fn into_texts(self) -> Vec<String> {
        self.texts.collect()
    }

    fn decode_next<T: DeserializeOwned>(&mut self) -> Outcome<T> {
        let (parameter, text) = self.parameters.next().zip(self.texts.next()).ok_or("an argument is missing")?;
        serde_json::from_str(&text).map_err(|error| {
            let proto::Parameter { name, r#type, .. } = parameter;
            Failure::permanent(format!("the argument for `{name}` is not a valid {type}: {error}"))
        })
    }
}

pub(super) fn encoding_result<T: Serialize>(call: impl Future<Output = Outcome<T>> + Send + 'static) -> Call {
    Box::pin(async move {
        // Permanent, as another attempt would do the work again only to fail in the same way.
        serde_json::to_string(&call.await?)
            .map_err(|error| Failure::permanent(format!("the handler's result cannot be written as JSON: {error}")))
    })
}

macro_rules! arity {
    ($($param:ident $via:ident)*) => {
        arity!(@impl (), _cx, [], [], $($param $via)*);
        arity!(@impl Context, cx, [Context,], [cx,], $($param $via)*);
    };
    (@impl $marker:ty, $cx:ident, [$($cx_type:tt)*], [$($cx_arg:tt)*], $($param:ident $via:ident)*) => {
        impl<Function, Fut, T, $($param, $via,)*> HandlerFn<$marker, ($(($param, $via),)*)> for Function
        where
            Function: Fn($($cx_type)* $($param),*) -> Fut + Send + Sync + 'static,
            Fut: Future<Output = Outcome<T>> + Send + 'static,
            T: Serialize,
            $($param: Parameter<$via>,)*
        {
            fn parameters() -> Vec<proto::Parameter> {
                vec![$($param::describe()),*]
            }

            fn start(&self, $cx: Context, mut _args: Arguments<'_>) -> Outcome<Call> {
                Ok(encoding_result(self($($cx_arg)* $(_args.decode_next::<$param>()?),*)))
            }
        }
    };
}

macro_rules! arities {
    () => { arity!(); };
    ($param:ident $via:ident $($rest:ident)*) => {
        arity!($param $via $($rest)*);
        arities!($($rest)*);
    };
}

arities!(A ViaA B ViaB C ViaC D ViaD E ViaE F ViaF G ViaG H ViaH I ViaI J ViaJ K ViaK L ViaL);
