use std::fs;
use std::net::IpAddr;
use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use uuid::Uuid;

use crate::Folder;

/// A private CA. Its files last as long as it does.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: Folder,
}

/// A server's files, in PEM.
pub struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Authority {
    pub fn create() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, Uuid::new_v4().to_string());
        let issuer = CertifiedIssuer::self_signed(params, new_key()).expect("cannot make a CA");
        let authority = Self { issuer, folder: Folder::create() };
        authority.write("ca.pem", &authority.issuer.pem());
        authority
    }

    /// The file by which a client trusts it.
    pub fn certificate(&self) -> PathBuf {
        self.folder.join("ca.pem")
    }

    pub fn issue(&self, ip: IpAddr) -> Identity {
        let (key, name) = (new_key(), Uuid::new_v4().simple());
        let params = CertificateParams::new([ip.to_string()]).expect("an address is a name");
        let certificate = params.signed_by(&key, &self.issuer).expect("cannot sign a certificate");
        Identity {
            certificate: self.write(&format!("{name}.pem"), &certificate.pem()),
            key: self.write(&format!("{name}.key"), &key.serialize_pem()),
        }
    }

    fn write(&self, name: &str, pem: &str) -> PathBuf {
        let path = self.folder.join(name);
        fs::write(&path, pem).expect("cannot write a file under $TMPDIR");
        path
    }
}

fn new_key() -> KeyPair {
    KeyPair::generate().expect("cannot make a key")
}
