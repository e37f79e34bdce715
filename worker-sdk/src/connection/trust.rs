//! Which certificates a node may show, and what to say when it shows another.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

use crate::{ALPN_H2, Error, crypto};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone)]
pub(super) enum Trust {
    System,
    File(PathBuf),
}

/// A failure of TLS that lasts until someone changes a certificate or a setting: its cause, and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Distrust(pub String);

impl Trust {
    pub fn new(ca: Option<PathBuf>) -> Result<Self, Error> {
        // Errors quote the path, and pasted PEM may hold a key.
        if ca.as_ref().is_some_and(|path| path.to_string_lossy().contains("-----BEGIN")) {
            return Err(Error::Invalid("TIERCE_TLS_CA holds PEM; save that in a file, and give its path".to_owned()));
        }
        Ok(ca.map_or(Self::System, Self::File))
    }

    /// Reads the roots anew, and so blocks.
    pub fn read(&self) -> Result<ClientConfig, Distrust> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match self {
            Self::System => rustls_native_certs::load_native_certs().certs,
            Self::File(path) => certificates_in(path)?,
        });
        // With no revocation lists, it fails only for want of roots.
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto()).build();
        let verifier = verifier.map_err(|_| match self {
            Self::System => advise_ca("this system has no root certificates".to_owned()),
            Self::File(path) => advise_ca(format!("{} holds no certificate in PEM", path.display())),
        })?;
        let versions = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let builder = versions.expect("ring has the default versions").dangerous();
        let mut config = builder.with_custom_certificate_verifier(Arc::new(Verifier(verifier))).with_no_client_auth();
        config.alpn_protocols = vec![ALPN_H2.into()];
        Ok(config)
    }

    /// `None` if the handshake may well succeed the next time.
    pub fn explain(&self, error: &rustls::Error) -> Option<Distrust> {
        use CertificateError::*;
        let problem = match error {
            rustls::Error::InvalidCertificate(problem) => problem,
            rustls::Error::InvalidMessage(_) => {
                return Some(Distrust("it does not speak TLS; check the scheme and port in TIERCE_URL".to_owned()));
            }
            _ => return None,
        };
        let date = |time: &UnixTime| jiff::Timestamp::from_second(time.as_secs() as i64).unwrap_or_default();
        Some(Distrust(match problem {
            UnknownIssuer | BadSignature => {
                return Some(advise_ca(match self {
                    Self::System => "its certificate is not signed by a CA that this system trusts".to_owned(),
                    Self::File(path) => format!("its certificate is not signed by a CA in {}", path.display()),
                }));
            }
            ApplicationVerificationFailure => {
                "it has no certificate; start it with --tls-cert and --tls-key, or use http:// on loopback".to_owned()
            }
            NotValidForNameContext { .. } => {
                format!("{problem}; use such a name in TIERCE_URL, or give the center a --tls-cert for this one")
            }
            ExpiredContext { not_after, .. } => {
                format!("its certificate expired at {}; renew its --tls-cert, or check this clock", date(not_after))
            }
            NotValidYetContext { not_before, .. } => {
                format!(
                    "its certificate is not valid before {}; check this clock, and its --tls-cert",
                    date(not_before)
                )
            }
            _ => format!(
                "its certificate cannot be used: {problem}; give it a --tls-cert that is for a server, not marked as a CA's"
            ),
        }))
    }
}

fn certificates_in(path: &Path) -> Result<Vec<CertificateDer<'static>>, Distrust> {
    let bytes = fs::read(path).map_err(|error| advise_ca(format!("cannot read {}: {error}", path.display())))?;
    // Joining files leaves a mark ahead of each.
    let text = String::from_utf8_lossy(&bytes).replace(BYTE_ORDER_MARK, "");
    // The parser's own message could quote a line of a key.
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>();
    certificates.map_err(|_| advise_ca(format!("the PEM in {} is damaged", path.display())))
}

fn advise_ca(cause: String) -> Distrust {
    Distrust(format!("{cause}; set TIERCE_TLS_CA to a PEM file of the CA that signed the center's certificate"))
}

/// Accepts exactly what the usual verifier does. Among its refusals it marks that of a node's own certificate.
#[derive(Debug)]
struct Verifier(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.0.verify_server_cert(shown, intermediates, name, ocsp, now).map_err(|error| {
            let node = ServerName::try_from(tierce_proto::NODE_TLS_NAME).expect("the name is valid");
            match ParsedCertificate::try_from(shown).and_then(|shown| verify_server_name(&shown, &node)) {
                Ok(()) => CertificateError::ApplicationVerificationFailure.into(),
                Err(_) => error,
            }
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls12_signature(message, shown, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls13_signature(message, shown, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
