//! The request of one delivery, signed as Standard Webhooks specifies.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderValue, Method, header};
use sha2::Sha256;

use crate::{
    engine::Delivery,
    model::{ChannelKind, SigningKey, Trace, parse_header},
};

pub fn headers(delivery: &Delivery, method: &Method) -> HeaderMap {
    let (request, mut headers) = (&delivery.target.request, HeaderMap::with_capacity(8));
    if !request.body.is_empty() || ![Method::GET, Method::HEAD].contains(method) {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        // hyper leaves it out for an empty body, which some servers answer with 411.
        headers.insert(header::CONTENT_LENGTH, request.body.len().into());
    }
    // Each layer replaces the headers that it names, and keeps its own repeats.
    for layer in [&delivery.endpoint.spec.headers, &request.headers] {
        headers.extend(layer.iter().filter_map(|header| parse_header(header).ok()).collect::<HeaderMap>());
    }
    // A chat service has its own way of signing.
    if delivery.channel.as_ref().is_some_and(|channel| channel.kind != ChannelKind::Webhook) {
        return headers;
    }
    let (id, seconds) = (delivery.run.to_string(), delivery.sent_at.as_second().to_string());
    let signatures =
        delivery.endpoint.signing_keys(delivery.sent_at).map(|key| sign(key, &id, &seconds, &request.body));
    // A `traceparent` among those headers stands, and another trace's state must not go with it.
    let trace = delivery.trace.as_ref().filter(|_| !headers.contains_key("traceparent")).map(Trace::record);
    let (traceparent, tracestate) = trace.map(|trace| (trace.traceparent, trace.tracestate)).unzip();
    let own = [
        ("traceparent", traceparent),
        ("tracestate", tracestate.filter(|state| !state.is_empty())),
        ("webhook-signature", Some(signatures.collect::<Vec<_>>().join(" "))),
        ("webhook-id", Some(id)),
        ("webhook-timestamp", Some(seconds)),
        ("tierce-attempt", Some(delivery.attempt.to_string())),
        ("tierce-timestamp", delivery.subject_timestamp.map(|at| format!("{at:.6}"))),
    ];
    for (name, value) in own {
        headers.extend(value.and_then(|value| Some((header::HeaderName::from_static(name), value.try_into().ok()?))));
    }
    headers
}

fn sign(key: &SigningKey, id: &str, seconds: &str, body: &[u8]) -> String {
    format!("v1,{}", BASE64_STANDARD.encode(hmac(&key.0, [id.as_bytes(), b".", seconds.as_bytes(), b".", body])))
}

pub fn hmac<const N: usize>(key: &[u8], parts: [&[u8]; N]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.into_iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().into()
}
