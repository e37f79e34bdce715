use std::fmt;

use serde::Serialize;

use crate::{Error, Time, proto, setters::shared_setters, text::time_text};

/// One HTTP request for the center to deliver; see [`Client::callback`](crate::Client::callback).
///
/// Its `Debug` form leaves out the URL, the headers' values and the body, which may hold credentials.
#[derive(Clone)]
#[must_use]
pub struct Callback {
    request: proto::HttpRequest,
    /// Without its request.
    message: proto::Callback,
    /// The first thing that could not be encoded, kept for the send to report.
    problem: Option<String>,
}

impl Callback {
    /// A POST to an `http` or `https` URL, or to the app's endpoint of this name.
    pub fn to(destination: impl Into<String>) -> Self {
        let request = proto::HttpRequest { to: destination.into(), ..Default::default() };
        Self { request, message: proto::Callback::default(), problem: None }
    }

    /// Sets the body to this value in JSON, which may take 256 KiB.
    pub fn json(mut self, value: impl Serialize) -> Self {
        let json = serde_json::to_vec(&value).map_err(|error| format!("its body cannot be written as JSON: {error}"));
        self.request.body = self.or_note(json);
        self
    }

    /// Sets the body, byte for byte: at most 256 KiB. `Content-Type` is `application/json` unless a header sets it.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.request.body = body.into();
        self
    }

    /// Sets the method, in place of `POST`.
    pub fn method(mut self, method: impl Into<String>) -> Self {
        self.request.method = method.into();
        self
    }

    /// Adds a header. Together they may take 16 KiB.
    pub fn header(mut self, name: impl AsRef<str>, value: impl fmt::Display) -> Self {
        let (name, number) = (name.as_ref(), self.request.headers.len() + 1);
        let header = match name.contains(':') {
            true => Err(format!("the name of header {number} holds a `:`; give its name and its value apart")),
            false => Ok(format!("{name}: {value}")),
        };
        let header = self.or_note(header);
        self.request.headers.push(header);
        self
    }

    /// Makes a 2xx reply a success only if its body holds this text.
    pub fn expect_text(mut self, text: impl Into<String>) -> Self {
        self.request.expect_text = text.into();
        self
    }

    /// Makes a 2xx reply a success only if it is JSON in which `field`, such as `code` or `data.status`, has this
    /// value. A number or a boolean also matches its text in a string: `0` takes `"0"`.
    pub fn expect_json(mut self, field: impl AsRef<str>, value: impl Serialize) -> Self {
        let field = field.as_ref();
        let expectation = match serde_json::to_string(&value) {
            _ if field.contains('=') => Err(format!("the field `{field}` holds a `=`; give its value apart")),
            Ok(json) => Ok(format!("{field}={json}")),
            Err(error) => Err(format!("the value of `{field}` cannot be written as JSON: {error}")),
        };
        self.request.expect_json = self.or_note(expectation);
        self
    }

    shared_setters!();

    /// Says what it is about, such as `order-7`, in at most 500 bytes. An endpoint gets the callbacks of one subject
    /// one at a time, in order.
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.message.subject = subject.into();
        self
    }

    /// Says when the change that it tells of happened, so that a duplicate or outdated callback of its subject is
    /// skipped. Compared to the microsecond.
    pub fn timestamp(mut self, time: impl Time) -> Self {
        self.message.timestamp = self.or_note(time_text("its timestamp", time));
        self
    }

    /// Supersedes the callbacks of its subject that have not been delivered.
    pub fn latest(mut self) -> Self {
        self.message.latest = true;
        self
    }

    pub(crate) fn into_message(self) -> Result<proto::Callback, Error> {
        match self.problem {
            Some(problem) => Err(Error::Invalid(format!("cannot send a callback: {problem}"))),
            None => {
                let trace = self.message.trace.or_else(crate::trace::current);
                Ok(proto::Callback { request: Some(self.request), trace, ..self.message })
            }
        }
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.request.headers.iter().filter_map(|header| Some(header.split_once(':')?.0));
        f.debug_struct("Callback")
            .field("method", &self.request.method)
            .field("headers", &names.collect::<Vec<_>>())
            .field("body_bytes", &self.request.body.len())
            .field("key", &self.message.key)
            .field("subject", &self.message.subject)
            .field("timestamp", &self.message.timestamp)
            .finish_non_exhaustive()
    }
}
