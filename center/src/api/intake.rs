//! Reads a request's one message, and refuses one that is too large, too slow or too full before it is decoded.

use axum::{
    body::{Body, BodyDataStream},
    extract::Request,
};
use futures_util::TryStreamExt;
use prost::encoding::{WireType, decode_key, decode_varint};
use prost_reflect::{Kind, MessageDescriptor, MethodDescriptor};
use tonic::Status;

use super::{json, quotas::Share};
use crate::model::{
    contract,
    limits::{self, REQUEST_TIME},
};

/// gRPC puts a flag and the length before a message.
pub const PREFIX: usize = 5;

/// With `as_json`, the body is that RPC's request in JSON.
pub async fn read(
    request: Request,
    mut share: Share,
    as_json: Option<&MethodDescriptor>,
) -> Result<(Request, Share), Status> {
    let (head, body) = request.into_parts();
    if head.uri.path().rsplit('/').next().is_some_and(|rpc| rpc.starts_with("List")) {
        share.grow(limits::LIST_BYTES)?;
    }
    let bytes =
        tokio::time::timeout(REQUEST_TIME, read_message(body.into_data_stream(), &mut share, as_json.is_none())).await;
    let bytes = bytes.map_err(|_| {
        Status::deadline_exceeded(format!(
            "the request took over the limit of {REQUEST_TIME:?} to arrive; nothing was changed"
        ))
    })??;
    let bytes = match as_json {
        Some(rpc) => json::to_grpc(rpc, &bytes)?,
        None => bytes,
    };
    // An item takes two bytes at least.
    if bytes.len() > 2 * limits::REQUEST_ITEMS
        && input_of(head.uri.path()).is_some_and(|input| count_items(&input, &bytes[PREFIX..]) > limits::REQUEST_ITEMS)
    {
        let most = limits::REQUEST_ITEMS;
        return Err(Status::invalid_argument(format!(
            "the request's lists are over the limit of {most} items in all; split it"
        )));
    }
    Ok((Request::from_parts(head, Body::from(bytes)), share))
}

async fn read_message(mut body: BodyDataStream, share: &mut Share, is_framed: bool) -> Result<Vec<u8>, Status> {
    let (mut bytes, mut length) = (Vec::new(), None);
    while let Some(chunk) = body.try_next().await.map_err(|_| Status::cancelled("the request was cut off"))? {
        share.grow(bytes.len() + chunk.len())?;
        bytes.extend_from_slice(&chunk);
        if !is_framed {
            limits::check_size("the request so far", bytes.len(), limits::REQUEST_BYTES, "split it")?;
        } else if let (None, Some([_, declared @ ..])) = (length, bytes.first_chunk::<PREFIX>()) {
            let declared = u32::from_be_bytes(*declared) as usize;
            limits::check_size("the request", declared, limits::REQUEST_BYTES, "split it")?;
            length = Some(PREFIX + declared);
        }
        if length.is_some_and(|length| bytes.len() > length) {
            return Err(Status::invalid_argument("the request holds more than one message"));
        }
    }
    Ok(bytes)
}

fn input_of(path: &str) -> Option<MessageDescriptor> {
    contract::method(path).map(|rpc| rpc.input())
}

/// Counts the items of a message's lists, at any depth. It stops at what is malformed, where the decoder will too.
fn count_items(message: &MessageDescriptor, mut bytes: &[u8]) -> usize {
    let mut items = 0;
    while items <= limits::REQUEST_ITEMS
        && let Ok((number, wire_type)) = decode_key(&mut bytes)
    {
        if wire_type != WireType::LengthDelimited {
            match prost::encoding::skip_field(wire_type, number, &mut bytes, Default::default()) {
                Ok(()) => continue,
                Err(_) => break,
            }
        }
        let Some(value) = decode_varint(&mut bytes).ok().and_then(|length| bytes.split_off(..length as usize)) else {
            break;
        };
        let Some(field) = message.get_field(number) else { continue };
        items += usize::from(field.is_list() || field.is_map());
        if let Kind::Message(inner) = field.kind() {
            items += count_items(&inner, value);
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use tierce_proto as pb;

    use super::*;

    #[test]
    fn items_are_counted_at_every_depth_and_before_any_damage() {
        let run = pb::Submission { call: "a.b".into(), args: vec![String::new(); 3], ..Default::default() };
        let request = pb::SubmitRequest { runs: vec![run; 2], bare_strings: true, ..Default::default() };
        let (input, bytes) = (input_of("/tierce.v1.Runs/Submit").unwrap(), request.encode_to_vec());
        assert_eq!(count_items(&input, &bytes), 8);
        assert_eq!(count_items(&input, &[&bytes[..], &[0x12, 0xff]].concat()), 8);
    }
}
