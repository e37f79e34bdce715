//! Opens TLS connections to a node. tonic's own connector would keep the first CA that it read for every redial.

use std::{
    io,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use rustls::pki_types::ServerName;
use tokio::{net::TcpStream, task::spawn_blocking, time::timeout};
use tokio_rustls::{TlsConnector, client::TlsStream};
use tonic::codegen::{BoxFuture, Service, StdError, http::Uri};

use super::{
    Trust,
    line::{CONNECT_DEADLINE, silent_for},
    trust::Distrust,
};
use crate::ALPN_H2;

#[derive(Clone)]
pub(super) struct Dialler {
    pub uri: Uri,
    pub trust: Trust,
    pub handshake_deadline: Duration,
}

impl Dialler {
    async fn dial(self) -> Result<TokioIo<TlsStream<TcpStream>>, StdError> {
        let host = self.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned())
            .map_err(|_| Distrust(format!("no certificate can be for `{host}`; check TIERCE_URL")))?;
        let trust = self.trust.clone();
        let tls = TlsConnector::from(Arc::new(spawn_blocking(move || trust.read()).await??));

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_DEADLINE));
        let stream = tcp.call(self.uri.clone()).await?.into_inner();

        let shaken = timeout(self.handshake_deadline, tls.connect(name, stream)).await;
        let stream = shaken.map_err(|_| silent_for(self.handshake_deadline))?.map_err(|error| self.sort(error))?;
        if stream.get_ref().1.alpn_protocol() != Some(ALPN_H2) {
            let problem = "it does not offer HTTP/2; turn that on in the proxy, or check TIERCE_URL";
            return Err(Distrust(problem.to_owned()).into());
        }
        Ok(TokioIo::new(stream))
    }

    fn sort(&self, error: io::Error) -> StdError {
        let distrust = error.get_ref().and_then(|cause| self.trust.explain(cause.downcast_ref()?));
        distrust.map_or_else(|| error.into(), Into::into)
    }
}

impl Service<Uri> for Dialler {
    type Response = TokioIo<TlsStream<TcpStream>>;
    type Error = StdError;
    type Future = BoxFuture<Self::Response, StdError>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), StdError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        Box::pin(self.clone().dial())
    }
}
