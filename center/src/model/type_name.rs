//! Parameter type names.

/// Splits `a,map<b,c>` at the commas outside angle brackets.
pub fn split(types: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = types.split(move |c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0
    });
    parts.filter(move |_| !types.is_empty())
}

/// Whether each `<` has a `>` after it, and each `>` a `<` before it.
pub fn is_balanced(name: &str) -> bool {
    name.chars().try_fold(0usize, |depth, c| (depth + usize::from(c == '<')).checked_sub(usize::from(c == '>')))
        == Some(0)
}

/// Gives a list of types their language-neutral names, where Java's were used.
pub fn neutral(types: &str) -> String {
    split(types).map(neutral_one).collect::<Vec<_>>().join(",")
}

fn neutral_one(name: &str) -> String {
    if let Some(item) = name.strip_suffix("[]") {
        return format!("list<{}>", neutral_one(item));
    }
    if let Some((outer, inner)) = name.strip_suffix('>').and_then(|name| name.split_once('<')) {
        return format!("{}<{}>", neutral_one(outer), neutral(inner));
    }
    // What has brackets in its midst has no package that could be dropped without one of them.
    let simple = name.rsplit(['.', '$']).find(|part| !part.is_empty() && !name.contains(['<', '>'])).unwrap_or(name);
    let neutral = match simple {
        "String" | "CharSequence" => "string",
        "boolean" | "Boolean" => "bool",
        "byte" | "Byte" => "int8",
        "short" | "Short" => "int16",
        "int" | "Integer" => "int32",
        "long" | "Long" => "int64",
        "float" | "Float" => "float32",
        "double" | "Double" => "float64",
        "LocalDate" => "date",
        "LocalDateTime" => "datetime",
        "LocalTime" => "time",
        "Instant" | "OffsetDateTime" | "ZonedDateTime" | "Date" => "timestamp",
        "UUID" => "uuid",
        "List" | "ArrayList" | "Collection" | "Set" => "list",
        "Map" | "HashMap" => "map",
        "Optional" => "optional",
        own => own,
    };
    neutral.to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn java_names_become_neutral() {
        for (java, neutral) in [
            ("java.lang.String,long", "string,int64"),
            ("java.util.Map<String,java.util.List<Integer>>,double[]", "map<string,list<int32>>,list<float64>"),
            ("com.acme.Billing$Order,date", "Order,date"),
            ("jl.,Billing$,$", "jl,Billing,$"),
            ("a<b>.c<d>,x<a.b>y", "a<b>.c<d>,x<a.b>y"),
            ("", ""),
        ] {
            assert_eq!(super::neutral(java), neutral);
        }
    }
}
