//! What a failure to reach the center, or its refusal, means to the user.

use std::{error::Error as _, iter};

use tierce_center::model::credentials::hide_in_url;
use tierce_sdk::Connection;
use tonic::{Code, Status};

use crate::error::Error;

pub const UNCLEAR: &str = "If this command changes something, check whether it did before you repeat it.";

/// A `--url` with a path or a query may have been meant for a receiver, and may hold its credentials.
pub fn refuse(error: &tierce_sdk::Error, url: Option<&str>) -> Error {
    let has_more_than_a_host = |rest: &str| rest.trim_end_matches('/').contains(['/', '?', '@']);
    let is_a_receivers =
        |url: &&str| !url.contains(',') && url.split_once("://").is_some_and(|(_, rest)| has_more_than_a_host(rest));
    Error::Input(match url.map(str::trim).filter(is_a_receivers) {
        Some(url) => format!(
            "{}\n--url names the center. For a receiver's URL, see the command's --help.",
            error.to_string().replace(url, &hide_in_url(url))
        ),
        None => with_flags(&error.to_string()),
    })
}

/// The SDK's advice is for a program, which has no flags.
fn with_flags(text: &str) -> String {
    text.replace("set TIERCE_ALLOW_CLEARTEXT=true", "give --allow-cleartext or TIERCE_ALLOW_CLEARTEXT=true")
        .replace("TIERCE_TLS_CA", "--tls-ca or TIERCE_TLS_CA")
        .replace(", or the token given in code", "")
}

pub fn explain(status: &Status, connection: &Connection) -> Error {
    let (message, url) = (status.message(), connection.url());
    // Only a status made on this side, out of a transport's error, has a source.
    if let Some(cause) = iter::successors(status.source(), |&error| error.source()).last() {
        // It names no URL, as the connection has already turned to the next.
        return Error::Away(format!(
            "the connection to the center broke: {cause}\nCheck that --url or TIERCE_URL names a center. {UNCLEAR}"
        ));
    }
    match status.code() {
        Code::InvalidArgument | Code::NotFound | Code::AlreadyExists | Code::OutOfRange => Error::Input(message.into()),
        // Its text says whether anything may have changed.
        Code::Unavailable => Error::Away(message.into()),
        Code::DeadlineExceeded | Code::Cancelled => Error::Away(format!("{message}\n{UNCLEAR}")),
        Code::Unauthenticated => {
            // The center's own advice follows its cause, and cannot know where the token came from.
            let cause = message.split(';').next().unwrap_or_default();
            Error::Denied(format!("{cause}\nTo use the center at {url}: {}", with_flags(&connection.token_advice())))
        }
        Code::PermissionDenied => {
            let advice = if message.contains(';') { "" } else { "; set TIERCE_TOKEN to such a token" };
            Error::Denied(format!("permission denied: {message}{advice}"))
        }
        Code::ResourceExhausted => Error::Busy(message.into()),
        Code::FailedPrecondition => Error::Failed(with_flags(message)),
        Code::Unimplemented => Error::Failed(format!(
            "the server at {url} does not know this call\n\
             Check that --url or TIERCE_URL names a center, and one as new as this command."
        )),
        _ => Error::Failed(message.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::{io, process::ExitCode};

    use super::*;

    fn connection() -> Connection {
        Connection::builder().url("https://center:7420").token("token").build().unwrap()
    }

    #[test]
    fn wrong_input_exits_2_and_other_failures_1() {
        for (code, exit) in [
            (Code::InvalidArgument, 2),
            (Code::NotFound, 2),
            (Code::AlreadyExists, 2),
            (Code::OutOfRange, 2),
            (Code::FailedPrecondition, 1),
            (Code::Unauthenticated, 1),
            (Code::PermissionDenied, 1),
            (Code::ResourceExhausted, 1),
            (Code::Unavailable, 1),
            (Code::Internal, 1),
        ] {
            assert_eq!(explain(&Status::new(code, "why"), &connection()).exit_code(), ExitCode::from(exit), "{code}");
        }
    }

    #[test]
    fn a_receivers_url_in_the_centers_place_is_refused_without_its_credentials() {
        let url = "https://chat.example/hooks/s3cret-0123456789";
        let error = Connection::builder().url(url).build().unwrap_err();
        let Error::Input(text) = refuse(&error, Some(url)) else { panic!("it is not wrong input") };
        assert!(text.contains("--url names the center") && !text.contains("s3cret"), "{text}");
    }

    #[test]
    fn a_broken_connection_is_worth_another_try_whatever_its_code() {
        let status = Status::from_error(Box::new(io::Error::other("connection reset")));
        let Error::Away(text) = explain(&status, &connection()) else { panic!("it is final") };
        assert!(text.starts_with("the connection to the center broke: connection reset\n"), "{text}");
    }
}
