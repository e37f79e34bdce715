//! Every RPC as JSON over HTTP, at its own path. A request becomes the gRPC call, and the answer JSON again.

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use prost::Message;
use prost_reflect::{DynamicMessage, MethodDescriptor};
use serde_json::{Deserializer, Serializer, json};
use tonic::{Code, Status};

use super::intake::PREFIX;
use crate::model::{contract::JSON_FORM, json, limits};

const CONTENT_TYPE: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];

/// A JSON value takes far more memory than it takes bytes to send. This leaves each item of a list a few fields.
const VALUES: usize = 4 * limits::REQUEST_ITEMS;

/// Has a request that came as JSON pass for gRPC, but for its body.
pub fn disguise(request: &mut Request) -> Result<(), Status> {
    if request.method() != Method::POST {
        return Err(Status::invalid_argument("every call is a POST; send the request as JSON, or an empty body"));
    }
    request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    request.headers_mut().remove(header::CONTENT_LENGTH);
    Ok(())
}

/// The body of the gRPC call that a JSON body stands for.
pub fn to_grpc(rpc: &MethodDescriptor, body: &[u8]) -> Result<Vec<u8>, Status> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Status::invalid_argument(format!("the body is not a {} in JSON: {cause}", rpc.input().name()))
    };
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(body);
    if is_damaged {
        return Err(refuse(&"it is not UTF-8"));
    }
    if json::outside_strings(&text).filter(|(_, c)| matches!(c, ',' | '[' | '{')).count() > VALUES {
        return Err(refuse(&format_args!("it is over the limit of {VALUES} values; split it")));
    }
    let mut reader = Deserializer::from_str(if text.trim().is_empty() { "{}" } else { &text });
    let message = DynamicMessage::deserialize(rpc.input(), &mut reader).and_then(|it| reader.end().map(|()| it));
    let message = message.map_err(|cause| refuse(&limits::cut(&cause.to_string(), 500, 0)))?.encode_to_vec();
    Ok([&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat())
}

pub async fn from_grpc(rpc: &MethodDescriptor, response: Response) -> Result<Response, Status> {
    let (head, body) = response.into_parts();
    let body = body.collect().await.map_err(|_| Status::internal("the answer was cut off"))?;
    let status = Status::from_header_map(body.trailers().unwrap_or(&head.headers));
    if let Some(failure) = status.filter(|status| status.code() != Code::Ok) {
        return Err(failure);
    }
    let unwritten = |cause: &dyn std::error::Error| Status::internal(format!("the answer has no JSON form: {cause}"));
    let (bytes, mut text) = (body.to_bytes(), Vec::new());
    let message = DynamicMessage::decode(rpc.output(), bytes.get(PREFIX..).unwrap_or_default());
    let message = message.map_err(|cause| unwritten(&cause))?;
    message.serialize_with_options(&mut Serializer::new(&mut text), &JSON_FORM).map_err(|cause| unwritten(&cause))?;
    text.push(b'\n');
    Ok((CONTENT_TYPE, Body::from(text)).into_response())
}

/// The HTTP codes are those of `google/rpc/code.proto`.
pub fn failure(status: &Status) -> Response {
    let (http, code) = in_http(status.code());
    let body = format!("{}\n", json!({ "code": code, "message": status.message() }));
    let challenge = (http == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (http, CONTENT_TYPE, challenge, body).into_response()
}

pub fn http_status(code: Code) -> StatusCode {
    in_http(code).0
}

fn in_http(code: Code) -> (StatusCode, &'static str) {
    match code {
        Code::InvalidArgument => (StatusCode::BAD_REQUEST, "invalid_argument"),
        Code::FailedPrecondition => (StatusCode::BAD_REQUEST, "failed_precondition"),
        Code::Unauthenticated => (StatusCode::UNAUTHORIZED, "unauthenticated"),
        Code::PermissionDenied => (StatusCode::FORBIDDEN, "permission_denied"),
        Code::NotFound => (StatusCode::NOT_FOUND, "not_found"),
        Code::AlreadyExists => (StatusCode::CONFLICT, "already_exists"),
        Code::Aborted => (StatusCode::CONFLICT, "aborted"),
        Code::ResourceExhausted => (StatusCode::TOO_MANY_REQUESTS, "resource_exhausted"),
        // Here that only ever means a path which leads nowhere.
        Code::Unimplemented => (StatusCode::NOT_FOUND, "unimplemented"),
        Code::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
        Code::DeadlineExceeded => (StatusCode::GATEWAY_TIMEOUT, "deadline_exceeded"),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
    }
}
