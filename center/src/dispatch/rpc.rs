//! What calls to workers and to other nodes have in common.

use std::{error::Error, time::Duration};

use tonic::{Status, transport::Endpoint};

use crate::model::limits;

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);

pub fn is_address(text: &str) -> bool {
    endpoint(text).is_ok()
}

pub fn endpoint(address: &str) -> Result<Endpoint, String> {
    let is_host_and_port = |endpoint: &Endpoint| {
        endpoint.uri().authority().is_some_and(|authority| authority.as_str() == address && authority.port().is_some())
    };
    let endpoint = Endpoint::from_shared(format!("http://{address}")).ok().filter(is_host_and_port);
    Ok(endpoint.ok_or("that is not a HOST:PORT")?.connect_timeout(CONNECT_DEADLINE))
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
