//! Durations as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::{Invalid, limits, quoted};

/// Reads `500ms`, `1h30m`, `1.5h`, `2d`, `5 minutes` or `PT5M`. A day is 24 hours. Zero is allowed.
pub fn parse_duration(text: &str) -> Result<Duration, Invalid> {
    exact(text).map_err(|why| Invalid(format!("{} is not a duration: {why}", quoted(text))))
}

/// The compact form, such as `1m30s` or `7d`, which [`parse_duration`] reads back.
pub fn format_duration(duration: Duration) -> String {
    const SECOND: u128 = 1_000_000_000;
    const UNITS: [(&str, u128); 7] = [
        ("d", 86_400 * SECOND),
        ("h", 3_600 * SECOND),
        ("m", 60 * SECOND),
        ("s", SECOND),
        ("ms", 1_000_000),
        ("us", 1_000),
        ("ns", 1),
    ];
    let mut rest = duration.as_nanos();
    let mut text = String::new();
    for (unit, nanos) in UNITS {
        if rest >= nanos {
            text += &format!("{}{unit}", rest / nanos);
            rest %= nanos;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}

fn exact(text: &str) -> Result<Duration, String> {
    let span = parse_span(text)?;
    if span.get_years() != 0 || span.get_months() != 0 {
        return Err("months and years vary in length; write days, such as `30d`".into());
    }
    span.to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()
        .map(|signed| signed.unsigned_abs())
        .filter(|duration| *duration <= limits::DURATION)
        .ok_or_else(|| "it is over 100 years; write a shorter one".into())
}

/// Reads an amount of time that is not negative, calendar units included. The error is the cause and the next step.
pub(super) fn parse_span(text: &str) -> Result<Span, String> {
    limits::check_length(text, limits::TIME_TEXT_BYTES, "write one such as `1h30m`")?;
    let text = text.trim();
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        && let Ok(number) = text.parse::<f64>()
    {
        return if number == 0.0 {
            Ok(Span::new())
        } else {
            Err(format!("it has no unit; write one, as in `{text}s`"))
        };
    }
    let is_iso = text.contains(['P', 'p']);
    if !is_iso && text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err("`M` could mean minutes or months; write `m` for minutes".into());
    }
    match text.to_lowercase().parse::<Span>() {
        Ok(span) if span.is_negative() => Err("it is negative; write it without `-` or `ago`".into()),
        Ok(span) => Ok(span),
        Err(_) => Err("write numbers with units (w, d, h, m, s, ms), largest first, such as `90s` or `1h30m`, \
                       up to 100 years; only hours and smaller units take a fraction"
            .into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_write_them() {
        for (text, millis, compact) in [
            ("0", 0, "0s"),
            ("500ms", 500, "500ms"),
            (" 90s ", 90_000, "1m30s"),
            ("1h30m", 5_400_000, "1h30m"),
            ("1.5h", 5_400_000, "1h30m"),
            ("2D", 172_800_000, "2d"),
            ("1w", 604_800_000, "7d"),
            ("5 Minutes", 300_000, "5m"),
            ("PT5M", 300_000, "5m"),
            ("P1DT0.5S", 86_400_500, "1d500ms"),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
            assert_eq!(format_duration(Duration::from_millis(millis)), compact);
        }
    }

    #[test]
    fn a_refusal_names_the_cause() {
        for (text, cause) in [
            ("", "numbers with units"),
            ("soon", "numbers with units"),
            ("30", "`30s`"),
            ("-5s", "negative"),
            ("5m ago", "negative"),
            ("1M", "minutes or months"),
            ("1mo", "vary in length"),
            ("P1M", "vary in length"),
            ("1y", "vary in length"),
            ("1.5d", "fraction"),
            ("36526d", "over 100 years"),
            ("99999999999999999999999h", "100 years"),
            (&"9".repeat(1_000), "limit of 200 bytes"),
        ] {
            let Invalid(message) = parse_duration(text).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn the_compact_form_reads_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            let duration = Duration::from_nanos(rng.u64(..=limits::DURATION.as_nanos() as u64) >> rng.u32(..64));
            assert_eq!(parse_duration(&format_duration(duration)), Ok(duration));
        }
    }
}
