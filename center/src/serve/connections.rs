//! Takes connections, with or without TLS on the one port, and keeps slow and idle ones from using it up.

use std::{
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use axum::Router;
use hyper::{Request, body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::{Id, JoinSet},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic::codegen::Service;

use crate::{
    api::{Standing, Visitor, is_api},
    model::{Map, limits},
};

const KEEPALIVE: Duration = Duration::from_secs(30);
/// For a connection that has been told to go, to take that in.
const FAREWELL: Duration = Duration::from_secs(2);
/// The first byte of a TLS handshake, and of no HTTP request.
const HANDSHAKE: u8 = 22;

#[derive(Clone)]
pub struct Server {
    pub routes: Router,
    pub pages: Router,
    pub tls: TlsAcceptor,
    pub allows_cleartext: bool,
    pub closing: CancellationToken,
}

impl Server {
    /// Returns once it is closing and every connection has ended. Dropping it drops them.
    pub async fn run(self, listener: TcpListener) {
        let most = limits::CONNECTIONS.min(raise_descriptor_limit() / 2);
        let (mut tasks, mut standings) = (JoinSet::new(), Map::<Id, Arc<Standing>>::default());
        let mut newcomers = Vec::new();
        loop {
            tokio::select! {
                biased;
                () = self.closing.cancelled() => break,
                Some(ended) = tasks.join_next_with_id() => drop(standings.remove(&ended.map_or_else(|error| error.id(), |(id, _)| id))),
                accepted = listener.accept() => {
                    // That is for want of descriptors, and trying again at once would spin.
                    let Ok((stream, _)) = accepted else { sleep(Duration::from_millis(100)).await; continue };
                    thin_out_strangers(&mut newcomers);
                    make_room(&mut standings, most);
                    let standing = Arc::<Standing>::default();
                    newcomers.push(Arc::downgrade(&standing));
                    let served = standing.evicted.clone().run_until_cancelled_owned(self.clone().greet(stream, standing.clone()));
                    standings.insert(tasks.spawn(served).id(), standing);
                }
            }
        }
        drop(listener);
        while tasks.join_next().await.is_some() {}
    }

    async fn greet(self, stream: TcpStream, standing: Arc<Standing>) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let is_private = self.allows_cleartext || stream.peer_addr().ok()?.ip().to_canonical().is_loopback();
        let mut first = [0];
        self.while_welcome(&standing, stream.peek(&mut first)).await?.ok()?;
        match first {
            [HANDSHAKE] => {
                let stream = self.while_welcome(&standing, self.tls.accept(stream)).await?.ok()?;
                Box::pin(self.serve(stream, Visitor { is_private: true, is_encrypted: true, standing })).await
            }
            _ => Box::pin(self.serve(stream, Visitor { is_private, is_encrypted: false, standing })).await,
        }
        Some(())
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, visitor: Visitor) {
        let (standing, visitor) = (visitor.standing.clone(), Arc::new(visitor));
        let (routes, pages) = (self.routes.clone(), self.pages.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(visitor.clone());
            let routes = if is_api(request.uri().path()) { &routes } else { &pages };
            routes.clone().call(request)
        });
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().max_buf_size(limits::REQUEST_HEADER_BYTES);
        let mut http2 = builder.http2();
        http2.timer(TokioTimer::new()).keep_alive_interval(KEEPALIVE);
        http2.max_concurrent_streams(limits::STREAMS).max_header_list_size(limits::REQUEST_HEADER_BYTES as u32);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        if self.while_welcome(&standing, connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            // A request may have crossed the farewell.
            while timeout(FAREWELL, connection.as_mut()).await.is_err() && standing.record().under_way > 0 {}
        }
    }

    async fn while_welcome<T>(&self, standing: &Standing, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            output = work => Some(output),
            () = standing.outstayed() => None,
            () = self.closing.cancelled() => None,
        }
    }
}

/// Drops the oldest quarter at a time, so that the looking costs each newcomer next to nothing.
fn thin_out_strangers(newcomers: &mut Vec<Weak<Standing>>) {
    if newcomers.len() >= limits::STRANGERS {
        newcomers.retain(|one| one.upgrade().is_some_and(|standing| !standing.record().is_trusted));
        let oldest = newcomers.drain(..newcomers.len().saturating_sub(limits::STRANGERS * 3 / 4));
        oldest.filter_map(|one| one.upgrade()).for_each(|standing| standing.evicted.cancel());
    }
}

/// Drops the oldest stranger, or else the longest idle connection, so that a newcomer always gets its chance.
fn make_room(standings: &mut Map<Id, Arc<Standing>>, most: usize) {
    if standings.len() >= most {
        let least = standings.iter().min_by_key(|(_, standing)| standing.record()).map(|(id, _)| *id);
        least.and_then(|id| standings.remove(&id)).into_iter().for_each(|standing| standing.evicted.cancel());
    }
}

/// The usual soft limit of 1,024 is only there for programs that use `select`. Returns the one that now holds.
fn raise_descriptor_limit() -> usize {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::debug!("the limit on open files stays at {:?}: {error}", limit.current);
    }
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize)
}
