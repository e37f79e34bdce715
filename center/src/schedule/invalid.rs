//! The error for text that a person typed, and the pieces of its message.

/// Refused input. The message quotes it, and gives the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

const MAX_QUOTED_CHARS: usize = 80;
/// A suggestion is worth some milliseconds: a look at this many names, and this many pairs of characters compared.
const NAMES_SEARCHED: usize = 100_000;
const COMPARISONS: usize = 8_000_000;

/// The text in backticks, shortened if it is long, with control characters escaped.
pub fn quoted(text: &str) -> String {
    let mut chars = text.chars();
    let mut out = String::from("`");
    for c in chars.by_ref().take(MAX_QUOTED_CHARS) {
        if c.is_control() {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out + if chars.next().is_some() { "…`" } else { "`" }
}

/// The known name that `name` most likely misspells: at most one edit for every three characters, ignoring case.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let allowed = (length / 3).clamp(1, 4);
    known
        .into_iter()
        .take(NAMES_SEARCHED)
        // The lengths bound the distance from below, which spares a huge name the comparison.
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= allowed)
        .take(COMPARISONS / length.max(1) / length.max(1))
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed && distance < length)
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_short_and_on_one_line() {
        assert_eq!(quoted("结算 it"), "`结算 it`");
        assert_eq!(quoted("a\n\u{1b}[0m"), "`a\\n\\u{1b}[0m`");
        assert_eq!(quoted(&"é".repeat(80)), format!("`{}`", "é".repeat(80)));
        assert_eq!(quoted(&"é".repeat(81)), format!("`{}…`", "é".repeat(80)));
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["billing.settle", "billing.refund", "shop", "x"];
        assert_eq!(nearest("billing.setle", known), Some("billing.settle"));
        assert_eq!(nearest("SOHP", known), Some("shop"));
        for far in ["mail.send", "y", "", &"shop".repeat(100_000)] {
            assert_eq!(nearest(far, known), None);
        }
    }

    #[test]
    fn the_search_ends_however_many_names_there_are() {
        assert_eq!(nearest("shop", std::iter::repeat("warehouse")), None);
    }
}
