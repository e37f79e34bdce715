//! Makes the HTTP exchange of one delivery, and judges its reply.

use std::{
    error::Error,
    net::IpAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{Method, StatusCode, header};
use jiff::{Timestamp, fmt::rfc2822};
use reqwest::{Client, Response, dns, redirect};
use tokio::time::{Instant, timeout_at};
use url::{Host, Url};

use super::{
    chat,
    guard::{Forbidden, Guard},
    mail, request,
};
use crate::{
    engine::{Delivered, Delivery, Undelivered},
    model::{Alert, Expectation, credentials, instant, limits},
    schedule::format_duration,
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// Once the status has decided, the body is read only for the record, and for no longer than this.
const BODY_FOR_THE_RECORD: Duration = Duration::from_secs(1);
/// Under the 5 s after which Node and Apache close an idle connection, as a request that meets the close fails.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);

/// A node's HTTP clients. A connection that an operator's request opened is never reused for a bare URL.
pub struct Courier {
    for_operators: Guarded,
    for_bare_urls: Guarded,
}

struct Guarded {
    guard: Guard,
    /// Made at first use, since reading the system's certificates takes time and memory.
    client: OnceLock<Client>,
}

impl Courier {
    pub fn new(for_bare_urls: Guard) -> Self {
        let guarded = |guard| Guarded { guard, client: OnceLock::new() };
        Self { for_operators: guarded(Guard::trusting()), for_bare_urls: guarded(for_bare_urls) }
    }

    /// Always ends, and within the delivery's timeout.
    pub async fn deliver(&self, mut delivery: Delivery) -> Delivered {
        if let Some(channel) = delivery.channel.clone() {
            let (began, &Delivery { epoch, run, attempt, .. }) = (Instant::now(), &delivery);
            let result = match (serde_json::from_slice::<Alert>(&delivery.target.request.body), &channel.mail) {
                (Err(error), _) => Err(Undelivered::Permanent(format!("the alert cannot be read: {error}"))),
                (Ok(alert), Some(it)) => {
                    Box::pin(mail::deliver(&delivery, it, &alert, &self.for_operators.guard)).await
                }
                (Ok(alert), None) => {
                    chat::address(&mut delivery, &channel, &alert);
                    return Box::pin(self.exchange(delivery)).await;
                }
            };
            return Delivered { epoch, run, attempt, took: began.elapsed(), status: 0, reply: Vec::new(), result };
        }
        self.exchange(delivery).await
    }

    async fn exchange(&self, delivery: Delivery) -> Delivered {
        let (began, Delivery { endpoint, target, .. }) = (Instant::now(), &delivery);
        let deadline = began + delivery.timeout;
        let url = endpoint.url_for(&target.request.to);
        let via = if delivery.is_operators { &self.for_operators } else { &self.for_bare_urls };
        let (mut status, mut body) = (0, Vec::new());
        let result = async {
            let sent = timeout_at(deadline, via.send(&delivery, url.clone())).await;
            let response = sent.map_err(|_| timed_out("no reply", &delivery))??;
            status = response.status().as_u16();
            judge(&delivery, response, &mut body, deadline).await
        };
        let result = result.await;
        let reply = credentials::hide_in_reply(
            &body,
            limits::REPLY_BYTES,
            &url,
            endpoint.spec.headers.iter().chain(&target.request.headers),
        );
        Delivered {
            epoch: delivery.epoch,
            run: delivery.run,
            attempt: delivery.attempt,
            took: began.elapsed(),
            status,
            reply,
            result,
        }
    }
}

impl Guarded {
    async fn send(&self, delivery: &Delivery, url: Url) -> Result<Response, Undelivered> {
        // The resolver, which judges all other addresses, is not asked about these.
        let literal: Option<IpAddr> = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        literal
            .map_or(Ok(()), |address| self.guard.judge(address))
            .map_err(|forbidden| Undelivered::Permanent(forbidden.to_string()))?;
        let method: Method = delivery.target.request.method.parse().unwrap_or(Method::POST);
        let headers = request::headers(delivery, &method);
        let request = self.client.get_or_init(|| client(&self.guard)).request(method, url).headers(headers);
        request.body(delivery.target.request.body.clone()).send().await.map_err(undelivered)
    }
}

fn client(guard: &Guard) -> Client {
    // Another part of the process may have installed it already.
    let _ = super::crypto().install_default();
    let builder = || {
        Client::builder()
            .dns_resolver(Arc::new(guard.clone()))
            // Through a proxy or a redirect, the guard would not see where a request really goes.
            .no_proxy()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_DEADLINE)
            .pool_idle_timeout(IDLE_CONNECTION)
            .user_agent(concat!("tierce/", env!("CARGO_PKG_VERSION")))
    };
    builder().build().unwrap_or_else(|error| {
        tracing::error!(
            "https callbacks will fail until the system has CA certificates and the center restarts: {error:?}"
        );
        builder().tls_certs_only([]).build().expect("with no certificates to read, nothing can fail")
    })
}

/// The client connects only to the addresses that this returns, so a name cannot pass the guard and then change.
impl dns::Resolve for Guard {
    fn resolve(&self, name: dns::Name) -> dns::Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let verdicts = tokio::net::lookup_host((name.as_str(), 0))
                .await?
                .map(|address| guard.judge(address.ip()).map(|()| address));
            let (open, forbidden): (Vec<_>, Vec<_>) = verdicts.partition(Result::is_ok);
            match forbidden.into_iter().find_map(Result::err) {
                Some(forbidden) if open.is_empty() => Err(forbidden.into()),
                _ => Ok(Box::new(open.into_iter().flatten()) as dns::Addrs),
            }
        })
    }
}

async fn judge(
    delivery: &Delivery,
    mut response: Response,
    body: &mut Vec<u8>,
    deadline: Instant,
) -> Result<(), Undelivered> {
    let (own, spec, status) = (&delivery.target.request, &delivery.endpoint.spec, response.status());
    let mut expectations = [(&own.expect_text, &own.expect_json), (&spec.expect_text, &spec.expect_json)].into_iter();
    let expectation =
        expectations.find_map(|(text, json)| Expectation::parse(text, json).ok().filter(|it| !it.is_empty()));
    let expectation = delivery.channel.as_ref().map_or(expectation, |channel| channel.expectation());
    let retry_after = retry_after(&response, delivery.sent_at);
    let failed = |cause| Undelivered::Failed { cause, retry_after };

    if let Some(expectation) = expectation.filter(|_| status.is_success()) {
        let read = timeout_at(deadline, read(&mut response, body, limits::JUDGED_REPLY_BYTES)).await;
        read.map_err(|_| timed_out("the reply did not end", delivery))?.map_err(undelivered)?;
        let cut = if body.len() >= limits::JUDGED_REPLY_BYTES { ", as far as its first MiB" } else { "" };
        return expectation.check(body).map_err(|cause| failed(format!("HTTP {status}, but {cause}{cut}")));
    }
    // With room for a credential that straddles the end of what is kept.
    let for_the_record = read(&mut response, body, limits::REPLY_BYTES + limits::HEADER_BYTES);
    let _ = timeout_at(deadline.min(Instant::now() + BODY_FOR_THE_RECORD), for_the_record).await;
    match status {
        _ if status.is_success() => Ok(()),
        StatusCode::GONE => Err(Undelivered::Permanent(format!("HTTP {status}"))),
        _ if status.is_redirection() => {
            Err(failed(format!("HTTP {status}; redirects are not followed, so give the final URL")))
        }
        _ => Err(failed(format!("HTTP {status}"))),
    }
}

async fn read(response: &mut Response, body: &mut Vec<u8>, limit: usize) -> reqwest::Result<()> {
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(&chunk[..chunk.len().min(limit - body.len())]);
    }
    Ok(())
}

/// RFC 9110 gives it as seconds or as a date.
fn retry_after(response: &Response, now: Timestamp) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Duration::from_secs(text.parse().unwrap_or(u64::MAX)));
    }
    Some(instant::between(now, rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?))
}

pub(super) fn timed_out(what: &str, delivery: &Delivery) -> Undelivered {
    Undelivered::TimedOut(format!("timed out: {what} within {}", format_duration(delivery.timeout)))
}

/// Only the root cause is told, as the error around it holds the URL.
fn undelivered(error: reqwest::Error) -> Undelivered {
    let error = error.without_url();
    let causes = || std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    if let Some(forbidden) = causes().find_map(|cause| cause.downcast_ref::<Forbidden>()) {
        return Undelivered::Permanent(forbidden.to_string());
    }
    let stage = if error.is_connect() { "cannot connect" } else { "the exchange broke off" };
    let root = causes().last().map(ToString::to_string).unwrap_or_default();
    Undelivered::Failed { cause: format!("{stage}: {root}"), retry_after: None }
}
