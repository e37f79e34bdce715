//! Switches off the calls to some URIs.

use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Refusal, limits},
    schedule::quoted,
};

impl Command for pb::EditSkipPatternsRequest {
    type Reply = pb::SkipPatterns;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::SkipPatterns, Refusal> {
        check_count(self.add.len().max(self.remove.len()))?;
        let mut patterns = engine.ledger.skips.clone();
        if let Some(unknown) = self.remove.iter().find(|pattern| !patterns.contains(pattern)) {
            let missing = format!("app `{}` does not skip {}", engine.app, quoted(unknown));
            return Err(Refusal::unknown(
                missing,
                unknown,
                patterns.iter().map(String::as_str),
                "see `tierce ledger skip list`",
            ));
        }
        patterns.retain(|pattern| !self.remove.contains(pattern));
        for pattern in &self.add {
            limits::check_size("the pattern", pattern.len(), limits::LEDGER_NAME_BYTES, "shorten it")?;
            if pattern.is_empty() || pattern.contains(char::is_control) {
                return Err(Refusal::Invalid(format!(
                    "{} can match no URI; write one such as `erp://*`",
                    quoted(pattern)
                )));
            }
            patterns.push(pattern.clone());
        }
        patterns.sort();
        patterns.dedup();
        check_count(patterns.len())?;
        if patterns != engine.ledger.skips {
            engine.turn.changes.skips = Some(pb::SkipPatterns { patterns: patterns.clone() });
            engine.ledger.skips.clone_from(&patterns);
        }
        Ok(pb::SkipPatterns { patterns })
    }
}

fn check_count(count: usize) -> Result<(), Refusal> {
    limits::check_count(count, "patterns", limits::SKIP_PATTERNS, "join some with `*`")
}

/// Whether the whole of `uri` fits `pattern`, in which `*` is any text and nothing else is special.
pub fn matches(pattern: &str, uri: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == uri };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = uri.strip_prefix(start).and_then(|uri| uri.strip_suffix(end));
    inside.and_then(|inside| middle.split('*').try_fold(inside, |left, part| Some(left.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_matches_a_whole_uri() {
        for (pattern, uri, matches) in [
            ("erp://*", "erp://orders", true),
            ("erp://*", "old-erp://orders", false),
            ("erp://orders", "erp://orders/7", false),
            ("*/orders/*/status", "https://a/orders/7/status", true),
            ("a*b*c*d", "acbd", false),
            ("ab*ba", "aba", false),
            ("a?c", "abc", false),
            ("*", "anything", true),
        ] {
            assert_eq!(super::matches(pattern, uri), matches, "{pattern} {uri}");
        }
    }
}
