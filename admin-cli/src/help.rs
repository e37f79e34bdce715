//! Parsing the command line, with help that leads with examples.
//!
//! Each command lists its examples in `before_help`, one to a line; a line that ends in `\` goes on in the next.

use clap::{
    Command, CommandFactory, FromArgMatches,
    builder::{NonEmptyStringValueParser, StyledStr},
};

use crate::{cli::Cli, usage};

const TEMPLATE: &str = "{about-with-newline}\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";

pub fn command() -> Command {
    lead_with_examples(Cli::command())
}

/// Reads the process's arguments. Exits after printing help, or with 2 on wrong usage.
pub fn parse() -> Cli {
    let parsed = command().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        usage::mend(error, &words).exit()
    })
}

/// Refuses an empty value, which the API would read as "not given". It is most often an unset shell variable.
pub fn filled() -> NonEmptyStringValueParser {
    NonEmptyStringValueParser::new()
}

fn lead_with_examples(command: Command) -> Command {
    let examples = command.get_before_help().map(StyledStr::to_string).unwrap_or_default();
    let header = *command.get_styles().get_header();
    let mut text = format!("{header}Examples:{header:#}");
    for line in examples.trim().lines().map(str::trim) {
        text += if text.ends_with('\\') { "\n      " } else { "\n  " };
        text += line;
    }
    command.before_help(text).help_template(TEMPLATE).mut_subcommands(lead_with_examples)
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;

    use super::*;

    /// Every command, with the words that lead to it.
    fn commands(command: &Command, path: &str) -> Vec<(String, Command)> {
        let path = format!("{path}{}", command.get_name());
        let mut all: Vec<_> = command.get_subcommands().flat_map(|sub| commands(sub, &format!("{path} "))).collect();
        all.push((path, command.clone()));
        all
    }

    fn refusal(line: &str) -> Option<ErrorKind> {
        command().try_get_matches_from(shlex::split(line).unwrap()).err().map(|error| error.kind())
    }

    #[test]
    fn the_definition_is_consistent() {
        command().debug_assert();
    }

    #[test]
    fn every_command_has_examples_of_itself_that_parse() {
        for (path, command) in commands(&command(), "") {
            let help = command.get_before_help().unwrap().to_string().replace("\\\n", "");
            let examples: Vec<_> = help.lines().skip(1).map(str::trim).collect();
            assert!(!examples.is_empty(), "`{path}` has no example");
            for example in examples {
                assert!(example.starts_with(&path), "`{example}` is no example of `{path}`");
                assert_eq!(refusal(example.split(" > ").next().unwrap()), None, "{example}");
            }
        }
    }

    #[test]
    fn examples_fit_a_narrow_terminal_where_wrapping_would_break_them() {
        for (_, command) in commands(&command(), "") {
            for line in command.get_before_help().unwrap().to_string().lines() {
                assert!(line.len() < 80, "{line}");
            }
        }
    }

    #[test]
    fn help_hides_the_values_of_variables() {
        for (path, command) in commands(&command(), "") {
            for arg in command.get_arguments().filter(|arg| arg.get_env().is_some()) {
                assert!(arg.is_hide_env_values_set(), "{path} {}", arg.get_id());
            }
        }
    }

    #[test]
    fn usage_is_checked_before_the_center_is_asked() {
        use ErrorKind::*;
        for (line, expected) in [
            ("tierce call shop/math.add -5 -0.5 --json", None),
            ("tierce task create shop/a --call math.add --arg -5 --arg -x --manual", None),
            ("tierce task create shop/a --call a.b --tiers 1s", None),
            ("tierce task create shop/a --call a.b --tiers 1s --cron ''", Some(InvalidValue)),
            ("tierce task create shop/a --call a.b --cron '0 2 * * *' --zone ''", Some(InvalidValue)),
            ("tierce task edit shop/a --tiers ''", Some(InvalidValue)),
            ("tierce task edit shop/a --timeout ''", Some(InvalidValue)),
            ("tierce task edit shop/a --overlap ''", Some(InvalidValue)),
            ("tierce task edit shop/a --catch-up ''", Some(InvalidValue)),
            ("tierce task edit shop/a --dialect ''", Some(InvalidValue)),
            ("tierce run retry ID --call ''", Some(InvalidValue)),
            ("tierce task create shop/a --call a.b --every 1s --manual", Some(ArgumentConflict)),
            ("tierce task create shop/a --manual", Some(MissingRequiredArgument)),
            ("tierce task edit shop/a --arg 1 --no-args", Some(ArgumentConflict)),
            ("tierce submit shop/a.b --in 1m --at 2030-01-01", Some(ArgumentConflict)),
            ("tierce task create shop/a --http erp --body '' --manual", None),
            ("tierce task create shop/a --http erp --call a.b --manual", Some(ArgumentConflict)),
            ("tierce callback send shop erp --latest", Some(MissingRequiredArgument)),
            ("tierce callback send shop erp --expect-text ''", Some(InvalidValue)),
            ("tierce endpoint edit shop/erp --header A:1 --no-headers", Some(ArgumentConflict)),
            ("tierce run retry ID --to erp --call a.b", Some(ArgumentConflict)),
            ("tierce submit a.b", Some(ValueValidation)),
            ("tierce run cancel --app '' --state waiting", Some(InvalidValue)),
            ("tierce run cancel ID --app shop", Some(ArgumentConflict)),
            ("tierce run watch ID --app shop", Some(ArgumentConflict)),
            ("tierce task create shop/a --call a.b --after ''", Some(ValueValidation)),
            ("tierce task create shop/a --call a.b --after shop/b --every 1s", Some(ArgumentConflict)),
            ("tierce task edit shop/a --clear after", Some(InvalidValue)),
            ("tierce task backfill shop/a --to 2027-03-01", Some(MissingRequiredArgument)),
            ("tierce task backfill shop/a --stop --dry-run", Some(ArgumentConflict)),
            ("tierce call shop/a.b --shards 0", Some(ValueValidation)),
            ("tierce call shop/a.b --shards 2 --broadcast", Some(ArgumentConflict)),
            ("tierce limit set shop --task a", Some(MissingRequiredArgument)),
            ("tierce limit set shop --task a --group b --rate 1/s", Some(ArgumentConflict)),
            ("tierce limit set shop --concurrency 0", Some(ValueValidation)),
            ("tierce limit delete shop --task ''", Some(InvalidValue)),
            ("tierce app resume", Some(MissingRequiredArgument)),
            ("tierce app resume shop --all", Some(ArgumentConflict)),
            ("tierce run list --limit 0", Some(ValueValidation)),
        ] {
            assert_eq!(refusal(line), expected, "{line}");
        }
    }
}
