use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, ImplItem, ItemImpl, Result, Type, ext::IdentExt, parse_quote};

use crate::{
    method::{Method, bare},
    name,
};

/// Takes the `#[handler]` marks off the block, and writes its `impl Bean`.
pub fn implement(arguments: TokenStream, block: &mut ItemImpl) -> Result<TokenStream> {
    let methods = take_methods(block);
    if let Some((path, _)) = &block.trait_ {
        let message = "`#[bean]` cannot go on the `impl` of a trait; put the handlers in a plain `impl` block";
        return Err(Error::new_spanned(path, message));
    }
    let bean = match name::given("bean", arguments)? {
        Some(name) => name,
        None => default_name(&block.self_ty)?,
    };
    let methods = methods?;
    if methods.is_empty() {
        let message = "this bean has no handlers; put `#[handler]` on the methods that the center may call";
        return Err(Error::new(Span::call_site(), message));
    }
    for (index, method) in methods.iter().enumerate() {
        methods[..index].iter().try_for_each(|earlier| method.check_differs_from(earlier))?;
    }

    let registrations = methods.iter().map(|method| method.registration(&bean));
    let self_ty = &block.self_ty;
    let mut generics = block.generics.clone();
    if !generics.params.is_empty() {
        let bound = parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
        generics.make_where_clause().predicates.push(bound);
    }
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        impl #impl_generics ::tierce_sdk::Bean for #self_ty #where_clause {
            fn handlers(self: ::std::sync::Arc<Self>) -> ::std::vec::Vec<::tierce_sdk::Handler> {
                ::std::vec![#(#registrations),*]
            }
        }
    })
}

/// Reads every marked method, and reports all their errors together.
fn take_methods(block: &mut ItemImpl) -> Result<Vec<Method>> {
    let (mut methods, mut errors) = (Vec::new(), Vec::new());
    for item in &mut block.items {
        if let ImplItem::Fn(function) = item {
            match Method::take(function) {
                Ok(method) => methods.extend(method),
                Err(error) => errors.push(error),
            }
        }
    }
    let combined = errors.into_iter().reduce(|mut all, error| {
        all.combine(error);
        all
    });
    combined.map_or(Ok(methods), Err)
}

fn default_name(self_ty: &Type) -> Result<String> {
    if let Type::Path(path) = bare(self_ty)
        && let Some(last) = path.path.segments.last()
    {
        return name::checked(name::snake_case(&last.ident.unraw().to_string()), last.ident.span());
    }
    Err(Error::new_spanned(self_ty, "this type gives the bean no name; write `#[bean(name = \"…\")]`"))
}
