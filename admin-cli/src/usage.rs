//! Errors of usage. clap quotes what was typed as it is, with its terminal escapes and its credentials.

use clap::{
    Error,
    error::{ContextKind, ContextValue, ErrorKind},
};
use tierce_center::model::credentials::hide_in_url;

use crate::output::Line;

const MASK: &str = "***";

/// Makes the error of the command line `words` safe to show, and adds a tip where quotes seem to be missing.
pub fn mend(mut error: Error, words: &[String]) -> Error {
    let is_stray = error.kind() == ErrorKind::UnknownArgument;
    let has_header = words.iter().any(|word| word.starts_with("--header"));
    let mut tip = (is_stray && has_unquoted_cron(words))
        .then_some("put the cron expression in quotes, as in '0 2 * * *', or the shell splits and expands it");
    let kinds = [ContextKind::InvalidValue, ContextKind::InvalidSubcommand];
    for kind in kinds.into_iter().chain(is_stray.then_some(ContextKind::InvalidArg)) {
        let Some(ContextValue::String(typed)) = error.get(kind).cloned() else { continue };
        let shown = if is_stray && has_header && !typed.starts_with("--") {
            tip = Some("put each header in quotes, as in --header 'Name: value', or read them with --header @FILE");
            MASK.into()
        } else {
            Line::from(without_credentials(&typed)).render(false)
        };
        if shown != typed {
            // clap's own tips quote it again.
            error.remove(ContextKind::Suggested);
            error.insert(kind, ContextValue::String(shown));
        }
    }
    if let Some(tip) = tip {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// Hides what may be a URL's credentials, a header or a signing secret.
fn without_credentials(typed: &str) -> String {
    let is_header = typed.split_once(':').is_some_and(|(name, _)| name.ends_with(char::is_alphabetic));
    match typed {
        _ if typed.starts_with("http://") || typed.starts_with("https://") => hide_in_url(typed),
        _ if is_header || typed.contains(['@', '?']) || typed.contains(": ") || typed.contains("whsec_") => MASK.into(),
        _ => typed.into(),
    }
}

fn has_unquoted_cron(words: &[String]) -> bool {
    words.windows(3).any(|words| {
        ["--cron", "preview"].contains(&words[0].as_str())
            && words[1..].iter().all(|word| !word.contains(' ') && !word.starts_with('-'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(line: &str) -> String {
        let words = shlex::split(line).unwrap();
        mend(crate::help::command().try_get_matches_from(&words).unwrap_err(), &words).to_string()
    }

    #[test]
    fn no_error_of_usage_quotes_a_credential() {
        for line in [
            "tierce callback send shop erp --header X-Key: s3cret",
            "tierce callback send shop erp --header=X-Key: s3cret",
            "tierce callback send shop erp 'X-Key: s3cret'",
            "tierce callback send shop erp '--header X-Key: s3cret'",
            "tierce callback send shop erp --heder=X-Key:s3cret",
            "tierce callback send https://bob:s3cret@erp.example shop",
            "tierce callback https://erp.example/?key=s3cret",
            "tierce endpoint edit shop/erp bob:s3cret@erp.example",
            "tierce endpoint rotate shop/erp whsec_s3cret",
            "tierce task create shop/a --manual https://bob:s3cret@erp.example",
        ] {
            let text = refusal(line);
            assert!(!text.contains("s3cret"), "{line}: {text}");
        }
    }

    #[test]
    fn a_harmless_mistake_is_quoted_and_missing_quotes_get_a_tip() {
        for (line, said) in [
            ("tierce callback send shop erp --header A:1 --bdy x", "'--bdy'"),
            ("tierce run list --limit 09:00", "'09:00'"),
            ("tierce callback send shop erp --header A: 1", "put each header in quotes"),
            ("tierce task create shop/a --call a.b --cron 0 2 x", "put the cron expression in quotes"),
        ] {
            assert!(refusal(line).contains(said), "{line}: {}", refusal(line));
        }
    }
}
