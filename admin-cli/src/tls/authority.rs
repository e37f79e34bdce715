//! A private CA in a folder, and the certificates that it signs.

use std::{
    error::Error as StdError,
    path::{Path, PathBuf},
    str::FromStr,
    time::{Duration, SystemTime},
};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::{
    RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier},
    crypto::ring,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use crate::{
    error::{Error, Result},
    files, output,
};

pub const STEM: &str = "ca";
pub const LIFE: Duration = Duration::from_secs(7300 * 86_400);
/// A certificate starts this early, for clients whose clocks are behind.
const HEAD_START: Duration = Duration::from_secs(3600);

/// A host name, which may start with `*.`, or an IP address.
#[derive(Clone)]
pub struct Name {
    text: String,
    /// One that a client might ask for.
    example: ServerName<'static>,
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_start_matches('[').trim_end_matches([']', '.']).to_ascii_lowercase();
        let example = text.strip_prefix("*.").map_or(text.clone(), |domain| format!("any.{domain}"));
        match ServerName::try_from(example) {
            Ok(ServerName::IpAddress(ip)) if std::net::IpAddr::from(ip).is_unspecified() => {
                Err("no client dials that; give the address or the host name that is in their URLs")
            }
            Ok(example) => Ok(Self { text, example }),
            Err(_) => Err("give a host name in ASCII or an IP address, with no scheme or port, as in node1.internal"),
        }
    }
}

pub struct Authority {
    /// Of its certificate.
    pub path: PathBuf,
    issuer: Issuer<'static, KeyPair>,
}

/// In PEM.
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    /// Makes one if the folder has none.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let [path, key_path] = ["pem", "key"].map(|extension| folder.join(STEM).with_extension(extension));
        let is_new = !path.exists();
        if is_new {
            // The key comes first and the certificate follows from it, so the next run completes one that was cut short.
            files::create(&key_path, &KeyPair::generate().map_err(failed)?.serialize_pem(), files::PRIVATE, "--dir")?;
        } else if !key_path.exists() {
            let (path, key_path) = (path.display(), key_path.display());
            return Err(Error::Input(format!(
                "{path} is there without {key_path}; run this where the CA was made, or give an empty --dir for a new one"
            )));
        }
        let key = KeyPair::from_pem(&files::read(&key_path)?).map_err(|_| {
            Error::Input(format!("{} holds no key in PEM; restore it, or give an empty --dir", key_path.display()))
        })?;
        let params = own_params(&key);
        if is_new {
            files::create(&path, &params.self_signed(&key).map_err(failed)?.pem(), files::PUBLIC, "--dir")?;
            output::say(format!("Made a CA. Clients trust {}; keep {} private.", path.display(), key_path.display()));
        }
        Ok(Self { path, issuer: Issuer::new(params, key) })
    }

    /// A server's certificate for one name or more, with a new key.
    pub fn issue(&self, names: &[Name], valid_for: Duration) -> Result<Issued> {
        let mut params =
            CertificateParams::new(Vec::from_iter(names.iter().map(|name| name.text.clone()))).map_err(failed)?;
        params.distinguished_name.push(DnType::CommonName, "Tierce server");
        start_now(&mut params, valid_for);
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().map_err(failed)?;
        let certificate = params.signed_by(&key, &self.issuer).map_err(failed)?;
        verify(certificate.der(), &files::read(&self.path)?, names).map_err(|cause| {
            Error::Input(format!(
                "a client that trusts {} would refuse the new certificate: {cause}\n\
                 This command signs only with a CA that it has made; give an empty --dir for a new one.",
                self.path.display()
            ))
        })?;
        Ok(Issued { certificate: certificate.pem(), key: key.serialize_pem() })
    }
}

/// A CA's name comes from its key, so the key is all that signing needs, and no two CAs are taken for each other.
fn own_params(key: &KeyPair) -> CertificateParams {
    let mut params = CertificateParams::default();
    let id: String = params.key_identifier(key).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    params.distinguished_name.push(DnType::CommonName, format!("Tierce CA {id}"));
    start_now(&mut params, LIFE);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}

fn start_now(params: &mut CertificateParams, life: Duration) {
    let now = SystemTime::now();
    (params.not_before, params.not_after) = ((now - HEAD_START).into(), (now + life).into());
}

/// Does what a client will, so that a renewal never replaces a certificate that works with one that does not.
fn verify(certificate: &CertificateDer, ca: &str, names: &[Name]) -> Result<(), Box<dyn StdError>> {
    let mut roots = RootCertStore::empty();
    for root in CertificateDer::pem_slice_iter(ca.as_bytes()) {
        roots.add(root?)?;
    }
    #[allow(deprecated, reason = "it is for want of a key exchange, and this only checks signatures")]
    let provider = ring::default_provider();
    let client = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.into()).build()?;
    for name in names {
        client.verify_server_cert(certificate, &[], &name.example, &[], UnixTime::now())?;
    }
    Ok(())
}

fn failed(error: rcgen::Error) -> Error {
    Error::Failed(format!("cannot make a certificate: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_what_a_url_has_between_its_scheme_and_its_port() {
        for (typed, name) in [
            (" Node1.Internal.", Some("node1.internal")),
            ("*.tierce.svc", Some("*.tierce.svc")),
            ("10.0.0.5", Some("10.0.0.5")),
            ("[::1]", Some("::1")),
            ("node1:7420", None),
            ("https://node1", None),
            ("0.0.0.0", None),
            ("10.0.0.256", None),
            ("bücher.example", None),
            ("", None),
        ] {
            assert_eq!(typed.parse::<Name>().ok().as_ref().map(Name::as_str), name, "{typed}");
        }
    }
}
