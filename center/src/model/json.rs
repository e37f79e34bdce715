use super::limits;

/// Refuses an array or object that is nested too deeply to check on a thread's stack. Any other text passes.
pub fn check_nesting(text: &str) -> Result<(), String> {
    if !text.trim_start().starts_with(['[', '{']) {
        return Ok(());
    }
    let (mut depth, mut in_string, mut bytes) = (0usize, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) if depth == limits::NESTING => {
                return Err(format!("its nesting is over the limit of {depth} levels; flatten it"));
            }
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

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
