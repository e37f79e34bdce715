//! Calls to the center: their deadlines, and what their failures mean to the user.

use std::{error::Error as _, iter, time::Duration};

use tierce_center::model::credentials::hide_in_url;
use tierce_proto::{
    access_client::AccessClient, alerts_client::AlertsClient, apps_client::AppsClient,
    calendars_client::CalendarsClient, callbacks_client::CallbacksClient, definitions_client::DefinitionsClient,
    ledger_client::LedgerClient, limits_client::LimitsClient, logs_client::LogsClient, runs_client::RunsClient,
    tasks_client::TasksClient, troubles_client::TroublesClient,
};
use tierce_sdk::{Connection, ConnectionBuilder};
use tokio::time::{Instant, sleep, timeout};
use tonic::{Code, Response, Status};
use tonic_health::pb::health_client::HealthClient;

use crate::{
    cli::Globals,
    error::{Error, Result},
    output::{self, Line, Tone},
};

const DEADLINE: Duration = Duration::from_secs(15);
/// For a call that may carry tens of thousands of definitions.
const LONG_DEADLINE: Duration = Duration::from_secs(120);
/// How long the center may hold a call that carries a cursor.
const LONG_POLL: Duration = Duration::from_secs(20);
/// How long a live view waits for a center that has gone away, and long work for one that is at a limit.
const PATIENCE: Duration = Duration::from_secs(300);
/// How long a call that is safe to repeat is repeated.
const INSISTENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(250);
const UNCLEAR: &str = "If this command changes something, check whether it did before you repeat it.";
const ANSWER_LIMIT: usize = 256 << 20;
/// The most that the center puts in one page of a list.
pub const PAGE_LIMIT: u32 = 1000;

type Answer<T> = Result<Response<T>, Status>;

pub struct Api {
    connection: Connection,
    /// The flags that chose this center.
    flags: Vec<String>,
}

impl Api {
    pub fn new(globals: &Globals) -> Result<Self> {
        Self::with(Connection::builder(), globals)
    }

    pub fn without_token(globals: &Globals) -> Result<Self> {
        Self::with(Connection::builder().without_token(), globals)
    }

    fn with(mut builder: ConnectionBuilder, globals: &Globals) -> Result<Self> {
        let mut flags = Vec::new();
        if let Some(url) = &globals.url {
            builder = builder.url(url);
            flags.extend(["--url".into(), url.clone()]);
        }
        if let Some(data_dir) = &globals.data_dir {
            builder = builder.data_dir(data_dir);
            flags.extend(["--data-dir".into(), data_dir.display().to_string()]);
        }
        if let Some(ca) = &globals.tls_ca {
            builder = builder.tls_ca(ca);
            flags.extend(["--tls-ca".into(), ca.display().to_string()]);
        }
        if globals.allow_cleartext {
            builder = builder.allow_cleartext();
            flags.push("--allow-cleartext".into());
        }
        Ok(Self { connection: builder.build().map_err(|error| refuse(&error, globals.url.as_deref()))?, flags })
    }

    pub fn over(connection: Connection) -> Self {
        Self { connection, flags: Vec::new() }
    }

    pub fn connection(&self) -> Connection {
        self.connection.clone()
    }

    pub fn url(&self) -> &str {
        self.connection.url()
    }

    pub fn access(&self) -> AccessClient<Connection> {
        AccessClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn alerts(&self) -> AlertsClient<Connection> {
        AlertsClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn apps(&self) -> AppsClient<Connection> {
        AppsClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn calendars(&self) -> CalendarsClient<Connection> {
        CalendarsClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn callbacks(&self) -> CallbacksClient<Connection> {
        CallbacksClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn definitions(&self) -> DefinitionsClient<Connection> {
        DefinitionsClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn health(&self) -> HealthClient<Connection> {
        HealthClient::new(self.connection.clone())
    }

    pub fn ledger(&self) -> LedgerClient<Connection> {
        LedgerClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn limits(&self) -> LimitsClient<Connection> {
        LimitsClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn logs(&self) -> LogsClient<Connection> {
        LogsClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn runs(&self) -> RunsClient<Connection> {
        RunsClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn tasks(&self) -> TasksClient<Connection> {
        TasksClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    pub fn troubles(&self) -> TroublesClient<Connection> {
        TroublesClient::new(self.connection.clone()).max_decoding_message_size(ANSWER_LIMIT)
    }

    /// A command to suggest, ready to paste, that reaches the same center.
    pub fn command<'a>(&'a self, words: impl IntoIterator<Item = &'a str>) -> String {
        let words = iter::once("tierce").chain(self.flags.iter().map(String::as_str)).chain(words);
        words.map(output::quote).collect::<Vec<_>>().join(" ")
    }

    /// Makes one call, once.
    pub async fn ask<T>(&self, call: impl Future<Output = Answer<T>>) -> Result<T> {
        self.within(DEADLINE, call).await
    }

    /// Makes one call of many, and repeats it while the center turns it away for a limit, which changes nothing.
    pub async fn in_bulk<T>(&self, call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.when_there_is_room(DEADLINE, call).await
    }

    /// As [`Self::in_bulk`], for one call that is much work.
    pub async fn at_length<T>(&self, call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.when_there_is_room(LONG_DEADLINE, call).await
    }

    async fn when_there_is_room<T>(&self, deadline: Duration, mut call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        let began = Instant::now();
        loop {
            match self.within(deadline, call()).await {
                Err(Error::Busy(_)) if began.elapsed() < PATIENCE => sleep(PAUSE).await,
                outcome => return outcome,
            }
        }
    }

    /// Makes a call that is safe to repeat, and repeats it for a short while if no answer comes.
    pub async fn insist<T>(&self, mut call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.repeat(INSISTENCE, async || self.ask(call()).await).await
    }

    /// Makes a long poll, and repeats it through the loss of a node or a restart of the center.
    pub async fn poll<T>(&self, mut call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.patiently(async || self.within(LONG_POLL + DEADLINE, call()).await).await
    }

    /// Repeats a live view's `look` through a restart of the center.
    pub async fn patiently<T>(&self, look: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        self.repeat(PATIENCE, look).await
    }

    async fn repeat<T>(&self, patience: Duration, mut work: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let (mut failing_since, mut failures) = (None, 0);
        loop {
            let outcome = work().await;
            let is_away = matches!(outcome, Err(Error::Away(_)));
            let may_pass = is_away || matches!(outcome, Err(Error::Busy(_)));
            if !may_pass || failing_since.get_or_insert_with(Instant::now).elapsed() >= patience {
                return outcome;
            }
            failures += u32::from(is_away);
            // The first failure may be one node's alone, and the next try goes to another.
            if is_away && failures == 2 {
                let news = format!("The center at {} is away; waiting for it to return.", self.connection.url());
                output::say(Line::toned(Tone::Warning, news));
            }
            sleep(PAUSE).await;
        }
    }

    async fn within<T>(&self, deadline: Duration, call: impl Future<Output = Answer<T>>) -> Result<T> {
        match timeout(deadline, call).await {
            Ok(answer) => answer.map(Response::into_inner).map_err(|status| explain(&status, &self.connection)),
            Err(_) => Err(Error::Away(format!(
                "the center at {} did not answer within {}s\nLook at its log. {UNCLEAR}",
                self.url(),
                deadline.as_secs()
            ))),
        }
    }
}

/// A `--url` with a path or a query may have been meant for a receiver, and may hold its credentials.
fn refuse(error: &tierce_sdk::Error, url: Option<&str>) -> Error {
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

fn explain(status: &Status, connection: &Connection) -> Error {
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
