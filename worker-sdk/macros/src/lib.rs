//! The `#[bean]` macro. Use it through `tierce-sdk`.

#![deny(missing_docs)]

mod bean;
mod method;
mod name;

use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::quote;
use syn::{Error, Item, parse_macro_input};

/// Makes the `#[handler]` methods of an `impl` block callable by the center, by implementing `tierce_sdk::Bean`.
///
/// The bean is named after its type, in snake_case, or by `#[bean(name = "…")]`. A handler is named after its method, or
/// by `#[handler(name = "…")]`; handlers of one name and different parameter types are overloads.
///
/// A handler is `async`, takes `&self`, then perhaps `&Context`, then up to 12 owned parameters, and returns
/// `Outcome<T>`. Its doc comment is shown by `tierce handler show`.
#[proc_macro_attribute]
pub fn bean(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut item = parse_macro_input!(item as Item);
    let implementation = match &mut item {
        Item::Impl(block) => bean::implement(arguments.into(), block),
        _ => Err(Error::new(Span::call_site(), "`#[bean]` goes on the `impl` block that holds the handlers")),
    };
    // The item stays even beside an error, or every use of it would be an error too.
    let implementation = implementation.unwrap_or_else(Error::into_compile_error);
    quote!(#item #implementation).into()
}

/// Marks a method of a [`#[bean]`](macro@bean) block as a handler. Inside such a block it needs no import.
#[proc_macro_attribute]
pub fn handler(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    let message = "`#[handler]` works only inside a bean; put `#[bean]` on this method's `impl` block";
    let mut output = TokenStream::from(Error::new(Span::call_site(), message).into_compile_error());
    output.extend(item);
    output
}
