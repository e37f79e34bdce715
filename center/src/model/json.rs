use super::limits;

/// Refuses an array or object that is nested too deeply to check on a thread's stack. Any other text passes.
pub fn check_nesting(text: &str) -> Result<(), String> {
    if !text.trim_start().starts_with(['[', '{']) {
        return Ok(());
    }
    let mut depth = 0usize;
    for (_, c) in outside_strings(text) {
        match c {
            '[' | '{' if depth == limits::NESTING => {
                return Err(format!("its nesting is over the limit of {depth} levels; flatten it"));
            }
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// Drops the spaces between tokens. Parsing it and writing it again would change its numbers.
pub fn compact(json: &str) -> String {
    let spaces = outside_strings(json).filter(|(_, c)| c.is_ascii_whitespace()).map(|(at, _)| at);
    let mut from = 0;
    spaces.chain([json.len()]).map(|to| &json[std::mem::replace(&mut from, to + 1)..to]).collect()
}

/// Gives each member of an object a line, for people to read. Any other text stays as it is, and so does every number.
pub fn indent(text: &str) -> String {
    if check_nesting(text).is_err() || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return text.into();
    }
    let (json, mut shown, mut from, mut open) = (compact(text), String::new(), 0, Vec::new());
    for (at, c) in outside_strings(&json).filter(|(_, c)| "{}[],:".contains(*c)) {
        shown += &json[std::mem::replace(&mut from, at + 1)..at];
        match c {
            '{' | '[' => open.push(c),
            '}' | ']' => drop(open.pop()),
            _ => {}
        }
        let line = || format!("\n{}", "  ".repeat(open.iter().filter(|&&bracket| bracket == '{').count()));
        shown += &match c {
            '{' if !json[from..].starts_with('}') => format!("{c}{}", line()),
            '}' if !shown.ends_with('{') => format!("{}{c}", line()),
            ',' if open.last() == Some(&'{') => format!("{c}{}", line()),
            ',' | ':' => format!("{c} "),
            _ => c.into(),
        };
    }
    shown + &json[from..]
}

/// The bytes of a JSON text that are in none of its strings, each with its place.
pub fn outside_strings(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    text.bytes().map(char::from).enumerate().filter(move |&(_, c)| {
        is_in_string ^= c == '"' && !is_escaped;
        is_escaped = is_in_string && c == '\\' && !is_escaped;
        !is_in_string
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spaces_outside_strings_are_dropped() {
        assert_eq!(
            compact(" {\"é \\\" \\\\\" : [1.0,\n 18446744073709551616] } "),
            r#"{"é \" \\":[1.0,18446744073709551616]}"#
        );
    }

    #[test]
    fn members_get_lines_and_nothing_else_changes() {
        let shown = "{\n  \"a,{\": [18446744073709551616, {}],\n  \"b\": {\n    \"c\": 1.0\n  }\n}";
        assert_eq!(indent(&compact(shown)), shown);
        assert_eq!(indent("{cut: 1,"), "{cut: 1,");
    }

    #[test]
    fn only_brackets_outside_strings_nest() {
        let (most, over) = ("[".repeat(limits::NESTING), "[".repeat(limits::NESTING + 1));
        for text in [most.clone(), format!(r#"["\"{over}"]"#), "[]".repeat(500), format!("log: {over}")] {
            assert_eq!(check_nesting(&text), Ok(()), "{text}");
        }
        for text in [over, format!(r#" {{"a\\":{most}"#)] {
            assert!(check_nesting(&text).unwrap_err().contains("limit of 64 levels"), "{text}");
        }
    }
}
