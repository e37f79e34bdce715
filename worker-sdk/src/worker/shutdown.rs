//! Requests to shut down, as a stream that never ends. The first starts the drain, and the second hurries it.

use futures_util::{Stream, StreamExt, stream};

use crate::Error;

pub(super) fn once(request: impl Future<Output = ()>) -> impl Stream<Item = ()> {
    stream::once(request).chain(stream::pending())
}

/// SIGTERM and Ctrl-C, caught from this call on.
pub(super) fn signals() -> Result<impl Stream<Item = ()>, Error> {
    #[cfg(unix)]
    let listeners = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate()), signal(SignalKind::interrupt()))
    };
    #[cfg(windows)]
    let listeners = (tokio::signal::windows::ctrl_shutdown(), tokio::signal::windows::ctrl_c());

    let denied = |error| Error::System(format!("cannot listen for signals: {error}; use `run_until`"));
    let (mut terminate, mut interrupt) = (listeners.0.map_err(denied)?, listeners.1.map_err(denied)?);
    let terminate = stream::poll_fn(move |cx| terminate.poll_recv(cx));
    let interrupt = stream::poll_fn(move |cx| interrupt.poll_recv(cx));
    Ok(stream::select(terminate, interrupt))
}
