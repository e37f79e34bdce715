//! The other system: an HTTP server on loopback that reads each request whole and answers 200.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::Result;

/// It serves until the program ends.
pub struct Receiver {
    pub url: String,
    ids: Arc<Mutex<Vec<Uuid>>>,
}

impl Receiver {
    /// A request with another body than `expected` gets no reply, and is not counted.
    pub async fn start(expected: &'static [u8]) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let receiver = Self { url: format!("http://{}/hook", listener.local_addr()?), ids: Arc::default() };
        let ids = receiver.ids.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let ids = ids.clone();
                let service = service_fn(move |request| receive(request, expected, ids.clone()));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(receiver)
    }

    /// The `webhook-id` of each request.
    pub fn ids(&self) -> MutexGuard<'_, Vec<Uuid>> {
        self.ids.lock().unwrap()
    }
}

async fn receive(request: Request<Incoming>, expected: &[u8], ids: Arc<Mutex<Vec<Uuid>>>) -> Result<Response<String>> {
    let id = request.headers().get("webhook-id").ok_or("no id")?.to_str()?.parse()?;
    if request.into_body().collect().await?.to_bytes() != expected {
        return Err("another body".into());
    }
    ids.lock().unwrap().push(id);
    Ok(Response::new("ok".into()))
}
