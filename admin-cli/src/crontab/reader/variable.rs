//! A line that sets a variable. Cron expands nothing in it, and takes a `#` as part of the value.

const QUOTES: [char; 2] = ['"', '\''];

pub struct Variable<'a> {
    pub name: &'a str,
    pub value: &'a str,
}

/// `None` for any other line.
pub fn read(text: &str) -> Option<Result<Variable<'_>, &'static str>> {
    let (name, value) = text.split_once('=')?;
    let name = name.trim_ascii_end();
    if !name.starts_with(QUOTES) && name.contains([' ', '\t']) {
        return None;
    }
    let name = unquoted(name).filter(|name| !name.is_empty())?;
    let value = unquoted(value.trim_ascii()).ok_or("its value opens a quote, so it must end where that closes");
    Some(value.map(|value| Variable { name, value }))
}

fn unquoted(text: &str) -> Option<&str> {
    let Some(quote) = text.chars().next().filter(|first| QUOTES.contains(first)) else { return Some(text) };
    text[1..].strip_suffix(quote).filter(|inner| !inner.contains(quote))
}
