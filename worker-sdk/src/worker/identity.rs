use std::sync::Arc;

use rcgen::{CertifiedKey, KeyPair};
use rustls::ServerConfig;
use tierce_proto::WORKER_TLS_NAME;
use tokio_rustls::TlsAcceptor;
use tonic::transport::{self, ServerTlsConfig};

use super::port::STRANGER_TIME;
use crate::{ALPN_H2, Error, crypto};

/// A key that never leaves this process, and its self-signed certificate, which the center pins.
pub(super) struct Identity(CertifiedKey<KeyPair>);

impl Identity {
    pub fn new() -> Result<Self, Error> {
        rcgen::generate_simple_self_signed([WORKER_TLS_NAME.to_owned()]).map(Self).map_err(unusable)
    }

    pub fn certificate(&self) -> String {
        self.0.cert.pem()
    }

    pub fn acceptor(&self) -> Result<TlsAcceptor, Error> {
        let (chain, key) = (vec![self.0.cert.der().clone()], self.0.signing_key.serialize_der());
        let versions = ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let builder = versions.expect("ring has the default versions").with_no_client_auth();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(key.into());
        let mut config = builder.with_single_cert(chain, key).map_err(unusable)?;
        config.alpn_protocols = vec![ALPN_H2.into()];
        Ok(Arc::new(config).into())
    }

    pub fn for_tonic(&self) -> ServerTlsConfig {
        let identity = transport::Identity::from_pem(self.certificate(), self.0.signing_key.serialize_pem());
        ServerTlsConfig::new().identity(identity).timeout(STRANGER_TIME)
    }
}

fn unusable(error: impl std::error::Error) -> Error {
    Error::System(format!("cannot make the worker's certificate: {error}; set TIERCE_WORKER_PULL=true to need none"))
}
