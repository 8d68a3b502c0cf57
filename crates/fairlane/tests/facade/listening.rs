use std::{
    io::{self, ErrorKind},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_std::net::TcpStream;
use fairlane::{Broker, broker::Limits, net::ListenOptions, runtime::ManualRuntime};
use futures::{StreamExt, channel::oneshot, stream};

use crate::assert_works;

#[test]
fn listening_beyond_loopback_needs_a_user() {
    // The port is taken, so that this opens nothing even if the rule is broken.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let error =
        Broker::in_memory().bind(("0.0.0.0", taken.local_addr().unwrap().port())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
    assert!(error.to_string().contains("authenticator"), "{error}");
}

#[test]
fn a_port_in_use_is_named() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = other.local_addr().unwrap();
    let error = Broker::in_memory().listen(address).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
    assert!(error.to_string().contains(&address.to_string()), "{error}");
}

#[tokio::test]
async fn the_port_is_free_once_the_broker_has_shut_down() {
    let broker = Broker::in_memory();
    let address = broker.listen("127.0.0.1:0").unwrap();
    assert_works(fairlane::connect(format!("amqp://{address}")).await).await;
    broker.shutdown().await.unwrap();
    assert_eq!(Broker::in_memory().listen(address).unwrap(), address);
}

#[tokio::test]
async fn dropping_the_broker_stops_its_accepting() {
    let broker = Broker::in_memory();
    let (held, dropped) = oneshot::channel::<()>();
    let incoming = stream::pending::<io::Result<(TcpStream, _)>>().inspect(move |_| _ = &held);
    broker.accept(incoming, ListenOptions::default());
    drop(broker);
    assert!(dropped.await.is_err());
}

#[test]
fn a_lack_of_descriptors_neither_ends_nor_spins_the_accept_loop() {
    let (runtime, tries) = (ManualRuntime::new(), Arc::new(AtomicUsize::new(0)));
    let broker = Broker::builder_on(runtime.handle()).start().unwrap();
    let counter = tries.clone();
    let incoming = stream::repeat_with(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        Err::<(TcpStream, _), _>(io::Error::other("too many open files"))
    });
    broker.accept(incoming, ListenOptions::default());
    runtime.advance(Duration::from_secs(10));
    assert_eq!(tries.load(Ordering::Relaxed), 201);
}

#[tokio::test]
async fn the_brokers_limit_on_message_size_holds_at_its_ports() {
    let mut limits = Limits::default();
    limits.message_size = 20 << 20;
    let broker = Broker::builder().limits(limits).start().unwrap();
    let address = broker.listen("127.0.0.1:0").unwrap();
    let client = fairlane::connect(format!("amqp://{address}")).await.unwrap();
    let jobs = client.queue("jobs").declare().await.unwrap();
    jobs.publish(vec![0; 17 << 20]).await.unwrap();
}

#[cfg(feature = "tls")]
mod tls {
    use fairlane::net::tls::TlsAcceptor;
    use futures::AsyncReadExt;

    use super::*;

    /// A broker with a TLS port, and a URL that trusts it.
    fn secure(limits: Limits) -> io::Result<(Broker, u16, String, tempfile::TempDir)> {
        let folder = tempfile::tempdir()?;
        let (cert, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
        let made =
            rcgen::generate_simple_self_signed(["localhost".into()]).map_err(io::Error::other)?;
        std::fs::write(&cert, made.cert.pem())?;
        std::fs::write(&key, made.signing_key.serialize_pem())?;
        let acceptor = TlsAcceptor::new(&cert, &key, None).map_err(io::Error::other)?;
        let broker = Broker::builder().limits(limits).start().map_err(io::Error::other)?;
        let port =
            broker.listen_with("127.0.0.1:0", ListenOptions::default().tls(acceptor))?.port();
        Ok((
            broker,
            port,
            format!("amqps://localhost:{port}?cacertfile={}", cert.display()),
            folder,
        ))
    }

    #[tokio::test]
    async fn a_silent_handshake_holds_up_nobody() {
        let mut limits = Limits::default();
        limits.login_timeout = Duration::MAX;
        let (_broker, port, url, _folder) = secure(limits).unwrap();
        let _silent = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        assert_works(fairlane::connect(&url).await).await;

        let wrong_name = fairlane::connect(url.replace("localhost", "127.0.0.1")).await;
        assert!(wrong_name.unwrap_err().to_string().contains("certificate"));
    }

    #[tokio::test]
    async fn a_silent_handshake_times_out() {
        let mut limits = Limits::default();
        limits.login_timeout = Duration::from_millis(20);
        let (_broker, port, ..) = secure(limits).unwrap();
        let mut silent = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        assert_eq!(silent.read(&mut [0]).await.unwrap(), 0);
    }
}
