//! The certificates that a node shows: the operator's, which may be renewed at any time, and its own.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, RwLock},
    time::Duration,
};

use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tierce_proto::NODE_TLS_NAME;
use tokio_rustls::TlsAcceptor;

use super::Error;
use crate::dispatch::crypto;

const BETWEEN_READS: Duration = Duration::from_secs(1);

/// Files in PEM, which are read again when they change.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    /// The certificate, followed by its chain.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

#[derive(Debug)]
pub struct Certificates {
    /// Other nodes read it from the database, so they need no CA, and the operator's need not name their addresses.
    pub own_pem: String,
    own: Arc<CertifiedKey>,
    operators: Option<(TlsFiles, RwLock<Arc<CertifiedKey>>)>,
    provider: Arc<CryptoProvider>,
}

impl Certificates {
    pub fn new(files: Option<TlsFiles>) -> Result<Arc<Self>, Error> {
        let provider = Arc::new(crypto());
        let made = rcgen::generate_simple_self_signed([NODE_TLS_NAME.to_owned()]);
        let made = made.map_err(|error| Error::Server(format!("cannot make a certificate: {error}")))?;
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let own = CertifiedKey::from_der(vec![made.cert.der().clone()], key, &provider);
        let own = own.map_err(|error| Error::Server(format!("cannot use a certificate: {error}")))?;
        let operators = files.map(|files| files.read(&provider).map(|read| (files, Arc::new(read).into())));
        let operators = operators.transpose().map_err(Error::Setting)?;
        Ok(Arc::new(Self { own_pem: made.cert.pem(), own: own.into(), operators, provider }))
    }

    pub fn acceptor(self: &Arc<Self>) -> TlsAcceptor {
        let versions = ServerConfig::builder_with_provider(self.provider.clone()).with_safe_default_protocol_versions();
        let mut config =
            versions.expect("ring has the default versions").with_no_client_auth().with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Arc::new(config).into()
    }

    /// Follows the operator's files, and never returns. A pair that is broken or half replaced leaves the last in use.
    pub async fn follow_renewals(self: Arc<Self>) {
        let Some((files, current)) = &self.operators else { return std::future::pending().await };
        let mut failures = 0;
        loop {
            tokio::time::sleep(BETWEEN_READS).await;
            let (files, provider) = (files.clone(), self.provider.clone());
            match tokio::task::spawn_blocking(move || files.read(&provider)).await {
                Ok(Ok(read)) => {
                    let mut current = current.write().expect("nothing panics under this lock");
                    if current.cert != read.cert {
                        tracing::info!("the certificate was renewed");
                    }
                    (*current, failures) = (read.into(), 0);
                }
                // The first failure may only have come between the writing of the two files.
                Ok(Err(cause)) if failures == 1 => {
                    tracing::warn!("the certificate stays as it was: {cause}");
                    failures = 2;
                }
                _ => failures = (failures + 1).min(2),
            }
        }
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        let operators = self.operators.as_ref().filter(|_| hello.server_name() != Some(NODE_TLS_NAME));
        Some(
            operators.map_or(self.own.clone(), |(_, current)| {
                current.read().expect("nothing panics under this lock").clone()
            }),
        )
    }
}

impl TlsFiles {
    fn read(&self, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
        let text = |flag: &str, path: &PathBuf| {
            let bytes = fs::read(path).map_err(|error| format!("{flag}: cannot read {}: {error}", path.display()))?;
            Ok::<_, String>(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        };
        let (certificate, key) = (self.certificate.display(), self.key.display());
        let chain = Result::<Vec<_>, _>::from_iter(CertificateDer::pem_slice_iter(
            text("--tls-cert", &self.certificate)?.as_bytes(),
        ));
        let chain = chain.ok().filter(|chain| !chain.is_empty());
        let chain = chain.ok_or_else(|| format!("--tls-cert: {certificate} holds no certificate in PEM"))?;
        // The parser's own message could quote a line of the key.
        let private = PrivateKeyDer::from_pem_slice(text("--tls-key", &self.key)?.as_bytes());
        let private =
            private.map_err(|_| format!("--tls-key: {key} holds no private key in PEM, or one under a password"))?;
        CertifiedKey::from_der(chain, private, provider).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                format!("--tls-key: {key} is not the key of the first certificate in {certificate}")
            }
            error => format!("{certificate} and {key} cannot be used: {error}"),
        })
    }
}
