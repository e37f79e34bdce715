//! What the flags of several commands have in common.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::error::{Error, Result};

/// A flag that an edit's `--clear` can name, and its field in the API.
pub type Clearable = (&'static str, &'static str);

/// The names in one value of a flag. Under this alias clap takes them for one value.
pub type Names = Vec<String>;

/// Splits a value at its commas. One with no name is refused, as it is most often an unset shell variable.
pub fn names(text: &str) -> Result<Names, &'static str> {
    let names: Names = text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
    if names.is_empty() { Err("give at least one name, or leave the flag out") } else { Ok(names) }
}

/// The names of the fields that were given, for an edit.
pub fn named<const N: usize>(fields: [(&str, bool); N]) -> Vec<String> {
    fields.into_iter().filter(|(_, given)| *given).map(|(field, _)| field.into()).collect()
}

/// Reads a value of `--clear`, which is a flag's name or its field's.
pub fn one_of(all: &'static [Clearable]) -> impl TypedValueParser<Value = Clearable> {
    let values = PossibleValuesParser::new(all.iter().map(|&(flag, field)| PossibleValue::new(flag).alias(field)));
    values.map(|name| *all.iter().find(|(flag, field)| name == *flag || name == *field).expect("it is one of them"))
}

/// The fields that an edit names: those that flags have `given` a value, and those that are to have none.
pub fn with_cleared(mut given: Vec<String>, cleared: &[Clearable]) -> Result<Vec<String>> {
    if let Some((flag, _)) = cleared.iter().find(|(_, field)| given.iter().any(|given| given == field)) {
        return Err(Error::Input(format!("--{flag} and --clear {flag} contradict each other; give only one")));
    }
    given.extend(cleared.iter().map(|&(_, field)| field.into()));
    Ok(given)
}

/// Refuses an edit of a `noun` that names no field, and suggests the flag `example`.
pub fn require_change(fields: &[String], noun: &str, example: &str) -> Result {
    if fields.is_empty() {
        let text = format!("name what to change, as in {example}; `tierce {noun} edit --help` lists the flags");
        return Err(Error::Input(text));
    }
    Ok(())
}
