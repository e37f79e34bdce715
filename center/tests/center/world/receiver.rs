//! Every endpoint's receiver. A request's body is its script, with a step for each attempt: `2s 503; 0s 200`.
//! A third word in a step is its `Retry-After`.

use std::time::Duration;

use jiff::Timestamp;
use tierce_center::{
    engine::{Delivered, Delivery, Undelivered},
    schedule::parse_duration,
};

#[derive(Default)]
pub struct Receiver {
    /// Every request, as the receiver saw it.
    pub journal: Vec<Request>,
    /// The channels that answer 503, and 410. The others take every message.
    pub down: Vec<&'static str>,
    pub gone: Vec<&'static str>,
    replies: Vec<(Duration, Delivered)>,
}

pub struct Request {
    pub run: String,
    pub endpoint: String,
    pub body: Vec<u8>,
    pub timestamp: Option<Timestamp>,
    pub secrets: usize,
    pub is_operators: bool,
    pub began: Duration,
    pub status: u16,
}

impl Receiver {
    pub fn receive(&mut self, now: Duration, delivery: Delivery) {
        let script = match delivery.channel {
            Some(_) if self.down.contains(&delivery.endpoint.name.as_str()) => "0s 503".into(),
            Some(_) if self.gone.contains(&delivery.endpoint.name.as_str()) => "0s 410".into(),
            Some(_) => "0s 200".into(),
            None => String::from_utf8_lossy(&delivery.target.request.body),
        };
        let words: Vec<_> =
            script.split(';').take(delivery.attempt as usize).last().unwrap().split_whitespace().collect();
        let (took, status) = (parse_duration(words[0]).unwrap(), words[1].parse().unwrap());
        let result = match status {
            200 => Ok(()),
            410 => Err(Undelivered::Permanent("HTTP 410".into())),
            _ => Err(Undelivered::Failed {
                cause: format!("HTTP {status}"),
                retry_after: words.get(2).map(|wait| parse_duration(wait).unwrap()),
            }),
        };
        let Delivery { epoch, run, attempt, .. } = delivery;
        self.replies
            .push((now + took, Delivered { epoch, run, attempt, took, status, reply: b"\xff\0".into(), result }));
        self.journal.push(Request {
            run: run.to_string(),
            endpoint: delivery.endpoint.name.to_string(),
            body: delivery.target.request.body.clone(),
            timestamp: delivery.subject_timestamp,
            secrets: delivery.endpoint.signing_keys(delivery.sent_at).count(),
            is_operators: delivery.is_operators,
            began: now,
            status,
        });
    }

    pub fn next_reply(&self) -> Option<Duration> {
        self.replies.iter().map(|(at, _)| *at).min()
    }

    pub fn take_replies(&mut self, now: Duration) -> Vec<Delivered> {
        self.replies.extract_if(.., |(at, _)| *at <= now).map(|(_, reply)| reply).collect()
    }
}
