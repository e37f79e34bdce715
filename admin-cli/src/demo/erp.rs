//! The demo's outside system: a flaky receiver of callbacks, on loopback.

use std::{io, net::Ipv4Addr};

use http_body_util::BodyExt;
use hyper::{Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, task::JoinSet};

use crate::error::{Error, Result};

/// It turns away this many attempts of every callback, and takes the next.
pub const REFUSED_ATTEMPTS: u32 = 3;

pub struct Erp {
    listener: TcpListener,
    pub url: String,
}

impl Erp {
    pub async fn bind() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        Ok(Self { url: format!("http://{}/work-orders", listener.local_addr().map_err(failed)?), listener })
    }

    /// Goes on until it fails or is dropped.
    pub async fn serve(&self) -> Result {
        let mut connections = JoinSet::new();
        loop {
            let (stream, _) = self.listener.accept().await.map_err(failed)?;
            while connections.try_join_next().is_some() {}
            connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)));
        }
    }
}

async fn answer(mut request: Request<Incoming>) -> hyper::Result<Response<String>> {
    // A reply that comes before the body is read may reset the connection.
    while request.body_mut().frame().await.transpose()?.is_some() {}
    let attempt = request.headers().get("tierce-attempt").and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
    let (status, body) = match attempt {
        Some(..=REFUSED_ATTEMPTS) => (StatusCode::SERVICE_UNAVAILABLE, r#"{"code":1,"error":"the ERP is busy"}"#),
        _ => (StatusCode::OK, r#"{"code":0}"#),
    };
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    Ok(response)
}

fn failed(error: io::Error) -> Error {
    Error::Failed(format!("the demo's receiver cannot listen on 127.0.0.1: {error}"))
}
