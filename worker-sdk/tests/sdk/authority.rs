//! A private CA, and the file that names it.

use std::{fs, path::PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use tierce_sdk::Connection;
use tonic::transport::Identity;

use crate::center::{Center, ClosedPort};

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pub file: PathBuf,
    _dir: TempDir,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test CA");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("ca.pem");
        fs::write(&file, issuer.pem()).unwrap();
        Self { issuer, file, _dir: dir }
    }

    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    pub fn center(&self) -> Center {
        self.center_as("127.0.0.1", |_| {})
    }

    pub fn center_as(&self, name: &str, change: impl FnOnce(&mut CertificateParams)) -> Center {
        let (mut params, key) = (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        change(&mut params);
        let certificate = params.signed_by(&key, &self.issuer).unwrap();
        ClosedPort::new().open_with_tls(Identity::from_pem(certificate.pem(), key.serialize_pem()))
    }

    /// Over TLS, whatever scheme the URLs have.
    pub fn connection_to(&self, urls: &[&str]) -> Connection {
        let urls = urls.join(",").replace("http://", "https://");
        Connection::builder().url(urls).tls_ca(&self.file).token("given-token").build().unwrap()
    }
}
