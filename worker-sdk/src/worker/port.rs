//! The worker's own port. A connection is a stranger until one of its calls shows the secret, and strangers get little
//! time and room.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hyper::{Request, body::Incoming, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tonic::{body::Body, codegen::Service};

use super::WorkerService;

/// The center gives up a call after this long, the dialling included.
pub(super) const STRANGER_TIME: Duration = Duration::from_secs(5);
/// Few, since the file descriptors are the app's. The oldest makes room, so that the center always gets its chance.
const MOST_STRANGERS: usize = 64;
/// The center makes one call at a time.
const MOST_STREAMS: u32 = 16;
const HEADER_BYTES: u32 = 16 << 10;
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Goes with each of a connection's requests, and records whether any has shown the secret.
#[derive(Clone, Default)]
pub(super) struct Standing(Arc<AtomicBool>);

impl Standing {
    pub fn trust(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_trusted(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Serves until dropped, which closes the port and its connections.
pub(super) async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, service: WorkerService) -> Infallible {
    let (mut connections, mut strangers) = (JoinSet::new(), VecDeque::<(Standing, AbortHandle)>::new());
    loop {
        let accepted = tokio::select! {
            biased;
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept() => accepted,
        };
        // That is for want of file descriptors, and trying again at once would spin.
        let Ok((stream, _)) = accepted else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        strangers.retain(|(standing, task)| !standing.is_trusted() && !task.is_finished());
        if strangers.len() >= MOST_STRANGERS {
            strangers.pop_front().into_iter().for_each(|(_, oldest)| oldest.abort());
        }
        let standing = Standing::default();
        strangers
            .push_back((standing.clone(), connections.spawn(host(stream, tls.clone(), service.clone(), standing))));
        // An aborted task holds its descriptor until it has had a turn.
        tokio::task::yield_now().await;
    }
}

async fn host(stream: TcpStream, tls: Option<TlsAcceptor>, service: WorkerService, standing: Standing) {
    let mut connection = Box::pin(async {
        stream.set_nodelay(true).ok()?;
        match tls {
            Some(tls) => answer(tls.accept(stream).await.ok()?, service, standing.clone()).await,
            None => answer(stream, service, standing.clone()).await,
        }
    });
    if timeout(STRANGER_TIME, &mut connection).await.is_err() && standing.is_trusted() {
        connection.await;
    }
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    service: WorkerService,
    standing: Standing,
) -> Option<()> {
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(standing.clone());
        service.clone().call(request.map(Body::new))
    });
    let mut http2 = http2::Builder::new(TokioExecutor::new());
    http2.timer(TokioTimer::new()).keep_alive_interval(KEEPALIVE);
    http2.max_concurrent_streams(MOST_STREAMS).max_header_list_size(HEADER_BYTES);
    http2.serve_connection(TokioIo::new(stream), service).await.ok()
}
