//! TLS between both ends, with certificates made on the spot.

use std::{fs, io, path::PathBuf};

use fairlane_core::link::suite;
use fairlane_transport_tcp::{
    Stream, Url,
    tls::{TlsAcceptor, TlsConnector, TlsError},
};
use futures::future::join;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tempfile::TempDir;

use crate::sockets::{links, socket_pair};

/// A folder with `ca.pem`, and a `.pem` and a `.key` each for `broker` and `client`.
struct Pki(TempDir);

impl Pki {
    fn new() -> Self {
        let pki = Self(TempDir::new().unwrap());
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        pki.write("ca.pem", issuer.pem());
        for name in ["broker", "client"] {
            let (params, key) =
                (CertificateParams::new([name.into()]), KeyPair::generate().unwrap());
            pki.write(
                &format!("{name}.pem"),
                params.unwrap().signed_by(&key, &issuer).unwrap().pem(),
            );
            pki.write(&format!("{name}.key"), key.serialize_pem());
        }
        pki
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: String) {
        fs::write(self.path(name), text).unwrap();
    }

    fn acceptor(&self, client_ca: Option<&str>) -> Result<TlsAcceptor, TlsError> {
        let client_ca = client_ca.map(|name| self.path(name));
        TlsAcceptor::new(&self.path("broker.pem"), &self.path("broker.key"), client_ca.as_deref())
    }

    /// Reads the parameters of an address, whose files are in this folder.
    fn connector(&self, query: &str) -> Result<TlsConnector, TlsError> {
        let mut options = format!("amqps://?{query}").parse::<Url>().unwrap().tls.unwrap();
        for file in [&mut options.ca_file, &mut options.cert_file, &mut options.key_file] {
            *file = file.as_ref().map(|name| self.0.path().join(name));
        }
        TlsConnector::new(&options)
    }

    fn shake_hands(
        &self,
        acceptor: &TlsAcceptor,
        host: &str,
        query: &str,
    ) -> io::Result<(impl Stream + use<>, impl Stream + use<>)> {
        let ([client, broker], connector) = (socket_pair(), self.connector(query).unwrap());
        let ends =
            async_io::block_on(join(connector.connect(host, client), acceptor.accept(broker)));
        Ok((ends.0?, ends.1?))
    }
}

#[test]
fn passes_the_link_suite() {
    let pki = Pki::new();
    let acceptor = pki.acceptor(None).unwrap();
    futures::executor::block_on(suite::run(async || {
        let (client, broker) = pki.shake_hands(&acceptor, "broker", "cacertfile=ca.pem").unwrap();
        links(client, broker)
    }));
}

#[test]
fn a_client_checks_the_authority_and_the_name_unless_told_not_to() {
    let pki = Pki::new();
    pki.write("other.pem", Pki::new().read("ca.pem"));
    let acceptor = pki.acceptor(None).unwrap();
    for (host, query, trusted) in [
        ("broker", "cacertfile=ca.pem", true),
        ("broker", "cacertfile=other.pem", false),
        ("127.0.0.1", "cacertfile=ca.pem", false),
        ("127.0.0.1", "cacertfile=ca.pem&server_name_indication=broker", true),
        ("impostor", "cacertfile=ca.pem&server_name_indication=disable", false),
        ("impostor", "verify=verify_none", true),
    ] {
        assert_eq!(pki.shake_hands(&acceptor, host, query).is_ok(), trusted, "{host}?{query}");
    }
}

#[test]
fn a_broker_can_demand_a_certificate_from_its_own_authority() {
    let (pki, other) = (Pki::new(), Pki::new());
    pki.write("both.pem", pki.read("client.key") + &pki.read("client.pem"));
    pki.write("stranger.pem", other.read("client.key") + &other.read("client.pem"));
    let acceptor = pki.acceptor(Some("ca.pem")).unwrap();
    for (query, admitted) in [
        ("certfile=client.pem&keyfile=client.key", true),
        ("certfile=both.pem", true),
        ("certfile=stranger.pem", false),
        ("", false),
    ] {
        let outcome = pki.shake_hands(&acceptor, "broker", &format!("cacertfile=ca.pem&{query}"));
        assert_eq!(outcome.is_ok(), admitted, "{query}");
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let pki = Pki::new();
    for name in ["ca.pem", "broker.pem", "broker.key"] {
        pki.write(name, format!("\u{feff}{}\n\n", pki.read(name)).replace('\n', "\r\n"));
    }
    assert!(pki.shake_hands(&pki.acceptor(None).unwrap(), "broker", "cacertfile=ca.pem").is_ok());
}

#[test]
fn a_bad_file_is_named() {
    let pki = Pki::new();
    for (query, expected) in [
        ("cacertfile=missing.pem", "missing.pem\": "),
        ("cacertfile=client.key", "client.key\" must hold a certificate"),
        ("cacertfile=ca.pem&certfile=client.pem", "client.pem\" must hold a private key"),
        ("cacertfile=ca.pem&certfile=client.pem&keyfile=broker.key", "cannot use the certificate"),
        ("cacertfile=ca.pem&keyfile=client.key", "without a certificate"),
    ] {
        let error = pki.connector(query).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
