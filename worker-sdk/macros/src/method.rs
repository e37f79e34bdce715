//! One `#[handler]` method: checking it, and writing the closure that calls it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Attribute, Error, Expr, FnArg, Ident, ImplItemFn, Lit, Meta, Pat, PatType, ReceiverKind, Result, ReturnType,
    Signature, Type, ext::IdentExt, spanned::Spanned,
};

use crate::name;

const MAX_PARAMETERS: usize = 12;

pub struct Method {
    ident: Ident,
    name: String,
    doc: String,
    /// Its `#[cfg]` attributes, which its registration must share.
    conditions: Vec<Attribute>,
    context: Option<Passed>,
    parameters: Vec<(String, Type)>,
    returns: Span,
}

enum Passed {
    ByReference,
    ByValue,
}

impl Method {
    /// Takes the mark off a function. `None` if it had none.
    pub fn take(function: &mut ImplItemFn) -> Result<Option<Self>> {
        let is_mark = |attr: &mut Attribute| attr.path().segments.last().is_some_and(|last| last.ident == "handler");
        let marks: Vec<Attribute> = function.attrs.extract_if(.., is_mark).collect();
        let arguments = match marks.as_slice() {
            [] => return Ok(None),
            [Attribute { meta: Meta::Path(_), .. }] => TokenStream::new(),
            [mark] => mark.meta.require_list()?.tokens.clone(),
            [_, second, ..] => return Err(Error::new_spanned(second, "a method takes one `#[handler]`")),
        };
        let signature = &function.sig;
        let ident = signature.ident.clone();
        let name = match name::given("handler", arguments)? {
            Some(name) => name,
            None => name::checked(ident.unraw().to_string(), ident.span())?,
        };
        let returns = check_shape(signature)?;

        let inputs = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let mut inputs = inputs.peekable();
        let context = inputs.peek().and_then(|first| as_context(&first.ty));
        let inputs = inputs.skip(context.is_some().into());
        let parameters = inputs.zip(1..).map(parameter).collect::<Result<_>>()?;
        let conditions = function.attrs.iter().filter(|attr| attr.path().is_ident("cfg")).cloned().collect();
        Ok(Some(Self { ident, name, doc: doc(&function.attrs), conditions, context, parameters, returns }))
    }

    /// Catches overloads whose types are spelled alike. The worker catches the rest when it starts.
    pub fn check_differs_from(&self, other: &Self) -> Result<()> {
        let spelling = |method: &Self| {
            let (conditions, types) = (&method.conditions, method.parameters.iter().map(|(_, ty)| ty));
            quote!(#(#conditions)* #(#types),*).to_string()
        };
        if self.name == other.name && spelling(self) == spelling(other) {
            let message = format!("`{}` has the same signature; overloads must differ in parameter types", other.ident);
            return Err(Error::new(self.ident.span(), message));
        }
        Ok(())
    }

    /// An expression that makes its `Handler` from `self: Arc<Self>`.
    pub fn registration(&self, bean: &str) -> TokenStream {
        let Self { ident, doc, conditions, .. } = self;
        let name = format!("{bean}.{}", self.name);
        let (names, types): (Vec<_>, Vec<_>) = self.parameters.iter().map(|(name, ty)| (name, ty)).unzip();
        let args: Vec<Ident> = (0..types.len()).map(|index| format_ident!("__arg{index}")).collect();
        let count = names.len();
        let context = self.context.as_ref().map(|passed| match passed {
            Passed::ByReference => quote!(&__cx,),
            Passed::ByValue => quote!(__cx,),
        });
        let (bean, cx) = (quote!(__bean), quote!(__cx));
        let call = quote_spanned! {self.returns=>
            let returned = Self::#ident(&#bean, #context #(#args),*).await;
            ::tierce_sdk::__private::Returned::outcome(returned)
        };
        // With the types spelled out, the compiler blames the one that is no parameter, and not the whole closure.
        let handler = quote_spanned! {ident.span()=>
            ::tierce_sdk::Handler::with_context::<(#((#types, _),)*), _>(
                #name,
                move |#cx: ::tierce_sdk::Context, #(#args: #types),*| {
                    let #bean = ::std::sync::Arc::clone(&#bean);
                    async move { #call }
                },
            )
        };
        quote! {
            #(#conditions)*
            {
                let __bean = ::std::sync::Arc::clone(&self);
                #handler.parameter_names({ let names: [&str; #count] = [#(#names),*]; names }).doc(#doc)
            }
        }
    }
}

/// Checks all but the parameters, and finds the return type.
fn check_shape(signature: &Signature) -> Result<Span> {
    if signature.asyncness.is_none() {
        return Err(Error::new_spanned(signature.fn_token, "a handler must be an `async fn`; it may still block"));
    }
    match signature.receiver() {
        Some(receiver) if matches!(receiver.kind, ReceiverKind::Reference(_, _, None)) => {}
        Some(receiver) => {
            let message = "a handler takes `&self`, as attempts run at the same time; keep what changes in a `Mutex`";
            return Err(Error::new_spanned(receiver, message));
        }
        None => return Err(Error::new_spanned(&signature.ident, "a handler takes `&self` first")),
    }
    if !signature.generics.params.is_empty() {
        let message = "a handler cannot be generic, as its signature names its types; write an overload for each";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    match &signature.output {
        ReturnType::Type(_, ty) => Ok(ty.span()),
        ReturnType::Default => Err(Error::new_spanned(
            &signature.ident,
            "a handler must return `Outcome` or `Outcome<T>`; add `-> Outcome`",
        )),
    }
}

fn parameter((input, number): (&PatType, usize)) -> Result<(String, Type)> {
    let problem = match bare(&input.ty) {
        _ if number > MAX_PARAMETERS => "a handler takes at most 12 parameters; gather some in a struct",
        Type::Reference(reference) if is_named(&reference.elem, "Context") => {
            "the context is a `&Context`, and comes first, right after `&self`"
        }
        Type::Reference(reference) if is_named(&reference.elem, "str") => {
            "a handler owns its arguments; take a `String`"
        }
        Type::Reference(reference) if matches!(bare(&reference.elem), Type::Slice(_)) => {
            "a handler owns its arguments; take a `Vec`"
        }
        Type::Reference(_) => "a handler owns its arguments; take this one by value",
        Type::ImplTrait(_) => "a handler cannot be generic, as its signature names its types; take a concrete type",
        _ => {
            let name = match &*input.pat {
                Pat::Ident(pattern) => pattern.ident.unraw().to_string().trim_start_matches('_').to_owned(),
                _ => String::new(),
            };
            return Ok((if name.is_empty() { format!("arg{number}") } else { name }, (*input.ty).clone()));
        }
    };
    Err(Error::new_spanned(&input.ty, problem))
}

fn as_context(ty: &Type) -> Option<Passed> {
    match bare(ty) {
        Type::Reference(to) if to.mutability.is_none() && is_named(&to.elem, "Context") => Some(Passed::ByReference),
        ty => is_named(ty, "Context").then_some(Passed::ByValue),
    }
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(bare(ty), Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

/// A type without its parentheses, or the invisible ones that `macro_rules!` adds.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        ty => ty,
    }
}

fn doc(attrs: &[Attribute]) -> String {
    let line = |attr: &Attribute| {
        let Meta::NameValue(pair) = &attr.meta else { return None };
        let Expr::Lit(literal) = &pair.value else { return None };
        let Lit::Str(text) = &literal.lit else { return None };
        let text = text.value();
        pair.path.is_ident("doc").then(|| text.strip_prefix(' ').unwrap_or(&text).to_owned())
    };
    attrs.iter().filter_map(line).collect::<Vec<_>>().join("\n").trim().to_owned()
}
