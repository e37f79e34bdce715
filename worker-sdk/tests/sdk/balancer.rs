//! A TCP load balancer, behind which a node can freeze.

use std::future::pending;

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

pub struct Balancer {
    pub url: String,
    freezes: watch::Sender<()>,
    _task: AbortOnDropHandle<()>,
}

impl Balancer {
    /// Gives each new connection to the next of these URLs, in rotation.
    pub async fn over(urls: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let nodes: Vec<_> = urls.iter().map(|url| url.split_once("://").unwrap().1.to_owned()).collect();
        let freezes = watch::Sender::new(());
        let sender = freezes.clone();
        let task = tokio::spawn(async move {
            let mut relays = JoinSet::new();
            for node in nodes.iter().cycle() {
                let caller = listener.accept().await.unwrap().0;
                relays.spawn(relay(caller, TcpStream::connect(node).await.unwrap(), sender.subscribe()));
            }
        });
        Self { url, freezes, _task: AbortOnDropHandle::new(task) }
    }

    /// The connections made so far stay open, and carry nothing more.
    pub fn freeze(&self) {
        self.freezes.send_replace(());
    }
}

async fn relay(mut caller: TcpStream, mut node: TcpStream, mut freezes: watch::Receiver<()>) {
    tokio::select! {
        biased;
        _ = freezes.changed() => pending().await,
        _ = copy_bidirectional(&mut caller, &mut node) => {}
    }
}
