//! The names of beans and handlers.

use proc_macro2::{Span, TokenStream};
use syn::{Error, LitStr, Result, meta, parse::Parser};

/// Reads an attribute's arguments: nothing, or `name = "…"`.
pub fn given(attribute: &str, arguments: TokenStream) -> Result<Option<String>> {
    let mut name = None;
    let parser = meta::parser(|meta| {
        if !meta.path.is_ident("name") {
            return Err(meta.error(format!("unknown key; `#[{attribute}]` takes only `name = \"…\"`")));
        }
        let literal: LitStr = meta.value()?.parse()?;
        match name.replace(checked(literal.value(), literal.span())?) {
            Some(_) => Err(meta.error("`name` is given twice")),
            None => Ok(()),
        }
    });
    parser.parse2(arguments)?;
    Ok(name)
}

pub fn checked(name: String, span: Span) -> Result<String> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(Error::new(
            span,
            "a name holds only ASCII letters, digits, `-` and `_`; set one with `name = \"…\"`",
        ));
    }
    Ok(name)
}

/// `DailyReport` is `daily_report`, and `HTTPSync` is `http_sync`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut snake = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| letters[index]).filter(|&before| before != '_');
        let before_lowercase = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && before.is_some_and(|before| !before.is_uppercase() || before_lowercase) {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}
