//! What calls to workers and to other nodes have in common.

use std::{error::Error, time::Duration};

use tonic::{
    Status,
    transport::{Certificate, ClientTlsConfig, Endpoint},
};

use crate::model::limits;

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);

pub fn is_address(text: &str) -> bool {
    endpoint(text, None).is_ok()
}

/// With `pinned`, a name and the one certificate to trust for it, the connection is over TLS.
pub fn endpoint(address: &str, pinned: Option<(&str, &str)>) -> Result<Endpoint, String> {
    let is_host_and_port = |endpoint: &Endpoint| {
        endpoint.uri().authority().is_some_and(|authority| authority.as_str() == address && authority.port().is_some())
    };
    let scheme = if pinned.is_some() { "https" } else { "http" };
    let endpoint = Endpoint::from_shared(format!("{scheme}://{address}")).ok().filter(is_host_and_port);
    let endpoint = endpoint.ok_or("that is not a HOST:PORT")?.connect_timeout(CONNECT_DEADLINE);
    let Some((name, certificate)) = pinned else { return Ok(endpoint) };
    let tls = ClientTlsConfig::new().domain_name(name).ca_certificate(Certificate::from_pem(certificate));
    endpoint.tls_config(tls.timeout(CONNECT_DEADLINE)).map_err(|_| "its certificate is not in PEM".into())
}

/// tonic never sends a request twice, so this is the one failure which proves that it never left.
pub fn never_left(status: &Status) -> bool {
    causes(status).any(|cause| cause.is::<tonic::ConnectError>())
}

pub fn root_cause(status: &Status) -> String {
    let answered = || format!("{:?}: {}", status.code(), status.message());
    limits::cut(&causes(status).last().map_or_else(answered, ToString::to_string), 300, 0)
}

fn causes(status: &Status) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(status.source(), |&cause| cause.source())
}

pub fn this_host() -> String {
    hostname::get().unwrap_or_default().to_string_lossy().into_owned()
}
