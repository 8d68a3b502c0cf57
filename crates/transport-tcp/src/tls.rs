//! TLS around any [`Stream`], for both ends. Secure the stream first, then make a link of it.
//!
//! ```no_run
//! use fairlane_transport_tcp::{Stream, TlsOptions, tls::TlsConnector};
//!
//! async fn secure(socket: impl Stream) -> Result<impl Stream, Box<dyn std::error::Error>> {
//!     let connector = TlsConnector::new(&TlsOptions::default())?;
//!     Ok(connector.connect("queue.example", socket).await?)
//! }
//! ```

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The TLS library, for those who build its configuration themselves.
pub use futures_rustls::rustls;
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::WebPkiClientVerifier,
};

use crate::{options::TlsOptions, stream::Stream};

/// Why TLS could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TlsError {
    /// A file cannot be read.
    #[error("cannot read {path:?}: {error}")]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        error: io::Error,
    },
    /// A file does not hold what it should.
    #[error("{path:?} must hold {expected}, in PEM format")]
    Content {
        /// The file.
        path: PathBuf,
        /// What it should hold.
        expected: &'static str,
    },
    /// A key was given without its certificate.
    #[error("a key file was given without a certificate file")]
    KeyWithoutCertificate,
    /// The system trusts no authority.
    #[error("the system has no trusted certificates; install some, or name a file of authorities")]
    NoSystemRoots,
    /// The certificate and key cannot be used, or do not belong together.
    #[error("cannot use the certificate and key: {0}")]
    Rejected(rustls::Error),
}

/// Secures the connections that a broker accepts. Clones share their configuration.
#[derive(Clone)]
pub struct TlsAcceptor(futures_rustls::TlsAcceptor);

impl TlsAcceptor {
    /// Reads the broker's certificate chain and private key from PEM files.
    ///
    /// With `client_ca_file`, a client must show a certificate from one of the authorities in it.
    pub fn new(
        cert_file: &Path,
        key_file: &Path,
        client_ca_file: Option<&Path>,
    ) -> Result<Self, TlsError> {
        let clients = match client_ca_file {
            Some(path) => {
                WebPkiClientVerifier::builder_with_provider(authorities(path)?.into(), provider())
                    .build()
                    .map_err(|_| must_hold(path, AUTHORITIES))?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(TlsError::Rejected)?
            .with_client_cert_verifier(clients)
            .with_single_cert(certificates(cert_file)?, private_key(key_file)?)
            .map_err(TlsError::Rejected)?;
        Ok(Arc::new(config).into())
    }

    /// Shakes hands with a client. The caller sets the time limit.
    pub async fn accept<S: Stream>(&self, stream: S) -> io::Result<impl Stream + use<S>> {
        self.0.accept(stream).await
    }
}

impl From<Arc<ServerConfig>> for TlsAcceptor {
    fn from(config: Arc<ServerConfig>) -> Self {
        Self(config.into())
    }
}

impl fmt::Debug for TlsAcceptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TlsAcceptor").finish_non_exhaustive()
    }
}

/// Secures the connections that a client opens. Clones share their configuration.
#[derive(Clone)]
pub struct TlsConnector {
    inner: futures_rustls::TlsConnector,
    server_name: Option<String>,
}

impl TlsConnector {
    /// Reads the files that `options` names, or the system's authorities.
    pub fn new(options: &TlsOptions) -> Result<Self, TlsError> {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(TlsError::Rejected)?;
        let builder = match &options.ca_file {
            _ if options.danger_accept_any_certificate => {
                let verifier = AnyCertificate(provider().signature_verification_algorithms);
                builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
            }
            Some(path) => builder.with_root_certificates(authorities(path)?),
            None => builder.with_root_certificates(system_authorities()?),
        };
        let mut config = match (&options.cert_file, &options.key_file) {
            (Some(cert), key) => builder
                .with_client_auth_cert(
                    certificates(cert)?,
                    private_key(key.as_ref().unwrap_or(cert))?,
                )
                .map_err(TlsError::Rejected)?,
            (None, Some(_)) => return Err(TlsError::KeyWithoutCertificate),
            (None, None) => builder.with_no_client_auth(),
        };
        config.enable_sni = !options.omit_server_name;
        Ok(Self { server_name: options.server_name.clone(), ..Arc::new(config).into() })
    }

    /// Shakes hands with the broker at `host`. The caller sets the time limit.
    pub async fn connect<S: Stream>(
        &self,
        host: &str,
        stream: S,
    ) -> io::Result<impl Stream + use<S>> {
        let name = ServerName::try_from(self.server_name.as_deref().unwrap_or(host).to_owned())
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        self.inner.connect(name, stream).await
    }
}

impl From<Arc<ClientConfig>> for TlsConnector {
    fn from(config: Arc<ClientConfig>) -> Self {
        Self { inner: config.into(), server_name: None }
    }
}

impl fmt::Debug for TlsConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TlsConnector").finish_non_exhaustive()
    }
}

/// Named, because rustls will not choose when a program links two providers.
fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::aws_lc_rs::default_provider())
}

const AUTHORITIES: &str = "the certificates of one or more authorities";

fn must_hold(path: &Path, expected: &'static str) -> TlsError {
    TlsError::Content { path: path.into(), expected }
}

fn read_pem(path: &Path) -> Result<Vec<u8>, TlsError> {
    let bytes =
        std::fs::read(path).map_err(|error| TlsError::Unreadable { path: path.into(), error })?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_pem(path)?).collect();
    chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| must_hold(path, "a certificate"))
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, TlsError> {
    // The parser's own error may quote a line of the key.
    PrivateKeyDer::from_pem_slice(&read_pem(path)?)
        .map_err(|_| must_hold(path, "a private key without a passphrase"))
}

fn authorities(path: &Path) -> Result<RootCertStore, TlsError> {
    trust(certificates(path)?).ok_or_else(|| must_hold(path, AUTHORITIES))
}

fn system_authorities() -> Result<RootCertStore, TlsError> {
    trust(rustls_native_certs::load_native_certs().certs).ok_or(TlsError::NoSystemRoots)
}

/// Bundles often hold a few certificates too old to parse, so one usable authority is enough.
fn trust(certificates: Vec<CertificateDer<'static>>) -> Option<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    (!roots.is_empty()).then_some(roots)
}

/// Checks that the broker holds the key of its certificate, and nothing about the certificate.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
