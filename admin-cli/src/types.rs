//! The `--types` flag, which every command that names a handler shares.

use clap::Args;

#[derive(Args)]
pub struct Types {
    /// Parameter types that select an overload exactly, such as date,int64
    #[arg(long, value_name = "T,...")]
    types: Option<String>,
}

impl Types {
    pub fn is_given(&self) -> bool {
        self.types.is_some()
    }

    /// One text for each type. A comma inside `<...>` is part of its type.
    pub fn list(&self) -> Vec<String> {
        let mut depth = 0;
        let separates = |character| {
            depth += i32::from(character == '<') - i32::from(character == '>');
            character == ',' && depth == 0
        };
        match self.types.as_deref().map(str::trim) {
            None | Some("") => Vec::new(),
            Some(types) => types.split(separates).map(|name| name.trim().into()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_split_only_at_their_outer_commas() {
        let list = |types: &str| Types { types: Some(types.into()) }.list();
        assert_eq!(list("date, map<string,list<int64>>,long"), ["date", "map<string,list<int64>>", "long"]);
        assert!(list(" ").is_empty());
    }
}
