//! Puts an alert as a chat service's bot takes it. It is done for each attempt, as a signature holds for an hour.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use url::Url;

use super::request::hmac;
use crate::{
    engine::Delivery,
    model::{Alert, Channel, ChannelKind, Endpoint},
};

/// More would bury the rest of a chat.
const LISTED: usize = 10;
/// DingTalk and Feishu take 20,000 bytes of JSON, in which a text may take twice its own.
const TEXT_BYTES: usize = 9000;
const WECOM_TEXT_BYTES: usize = 2048;

/// Gives the delivery the body and the URL that its service wants.
pub fn address(delivery: &mut Delivery, channel: &Channel, alert: &Alert) {
    let (secret, mut url) = (&channel.spec.secret, delivery.endpoint.url.clone());
    let plain = |bytes| json!({ "msgtype": "text", "text": { "content": alert.text(LISTED, bytes) } });
    let body = match channel.kind {
        ChannelKind::Slack => slack(alert),
        ChannelKind::WeCom => plain(WECOM_TEXT_BYTES),
        ChannelKind::DingTalk => {
            if !secret.is_empty() {
                sign_for_dingtalk(&mut url, secret, delivery.sent_at.as_millisecond());
            }
            plain(TEXT_BYTES)
        }
        ChannelKind::Feishu => {
            let mut body = json!({ "msg_type": "text", "content": { "text": alert.text(LISTED, TEXT_BYTES) } });
            if !secret.is_empty() {
                // The time and the secret are the key, and what is signed is empty.
                let seconds = delivery.sent_at.as_second().to_string();
                body["sign"] = BASE64_STANDARD.encode(hmac(format!("{seconds}\n{secret}").as_bytes(), [])).into();
                body["timestamp"] = seconds.into();
            }
            body
        }
        ChannelKind::Webhook | ChannelKind::Email => return,
    };
    delivery.endpoint = Arc::new(Endpoint { url, ..Endpoint::clone(&delivery.endpoint) });
    Arc::make_mut(&mut delivery.target).request.body = body.to_string().into();
}

fn sign_for_dingtalk(url: &mut Url, secret: &str, millisecond: i64) {
    let sign = BASE64_STANDARD.encode(hmac(secret.as_bytes(), [format!("{millisecond}\n{secret}").as_bytes()]));
    url.query_pairs_mut().append_pair("timestamp", &millisecond.to_string()).append_pair("sign", &sign);
}

/// Only the links are markup. A paragraph is far under a section's 3,000 characters.
fn slack(alert: &Alert) -> Value {
    let plain =
        |text: &str| json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } });
    let mut blocks = vec![plain(&alert.title())];
    for (text, url) in alert.paragraphs(LISTED, TEXT_BYTES) {
        let link = json!({ "type": "mrkdwn", "text": format!("<{url}|Open in Tierce>") });
        blocks.extend([plain(&text), json!({ "type": "context", "elements": [link] })]);
    }
    json!({ "text": alert.title(), "blocks": blocks, "unfurl_links": false })
}
