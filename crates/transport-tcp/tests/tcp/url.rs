//! Addresses.

use std::time::Duration;

use fairlane_core::access::Credentials;
use fairlane_transport_tcp::{Mechanism, Url, UrlError};

#[test]
fn parts_are_decoded_and_absent_ones_have_defaults() {
    for (text, user, password, host, port, virtual_host) in [
        ("amqp://ada:pw@mq:1234/shop", "ada", "pw", "mq", 1234, "shop"),
        ("amqp://%61da:p%40w%3A+@m%71/a%2Fb", "ada", "p@w:+", "mq", 5672, "a/b"),
        ("amqp://", "guest", "guest", "localhost", 5672, "/"),
        ("amqp://:@/", "", "", "localhost", 5672, "/"),
        ("amqp://ada@", "ada", "guest", "localhost", 5672, "/"),
        ("amqp://ada:p:w@", "ada", "p:w", "localhost", 5672, "/"),
        ("amqp://:1234", "guest", "guest", "localhost", 1234, "/"),
        ("amqp:///shop", "guest", "guest", "localhost", 5672, "shop"),
        ("amqp://mq:/%2f", "guest", "guest", "mq", 5672, "/"),
        ("amqp://[::1]", "guest", "guest", "::1", 5672, "/"),
        ("AMQPS://127.0.0.1/%C3%A9?\r\n", "guest", "guest", "127.0.0.1", 5671, "é"),
    ] {
        let url: Url = text.parse().unwrap();
        assert_eq!(url.credentials, Credentials::new(user, password), "{text}");
        assert_eq!(
            (&*url.host, url.port, &*url.virtual_host),
            (host, port, virtual_host),
            "{text}"
        );
        assert_eq!(url.tls.is_some(), port == 5671);
        assert_eq!(url.options, Default::default());
    }
}

#[test]
fn parameters_become_options() {
    let text = "amqps://mq?heartbeat=5&connection_timeout=1500&channel_max=7&frame_max=9000\
        &auth_mechanism=external&auth_mechanism=PLAIN&cacertfile=/etc/my%20ca+1.pem";
    let Url { options, connection_timeout, tls, .. } = text.parse().unwrap();
    assert_eq!(options.heartbeat, Some(Duration::from_secs(5)));
    assert_eq!((options.channel_max, options.frame_max), (7, 9000));
    assert_eq!(options.mechanisms, [Mechanism::External, Mechanism::Plain]);
    assert_eq!(connection_timeout, Some(Duration::from_millis(1500)));
    assert_eq!(tls.unwrap().ca_file, Some("/etc/my ca+1.pem".into()));
}

#[test]
fn a_mistake_is_explained_without_quoting_the_address() {
    for (text, hint) in [
        ("ada:hunter2@mq", "must start with amqp://"),
        ("http://ada:hunter2@mq", "must start with amqp://"),
        ("amqp://ada:hunter2@x@mq", "percent-encode"),
        ("amqp://ada:12#hunter2@mq", "percent-encode"),
        ("amqp://ada:hunter2%FF@mq", "percent-encode"),
        ("amqp://ada:12?hunter2@mq", "unknown parameter"),
        ("amqp://ada:hunter2@mq:70000", "up to 65535"),
        ("amqp://ada:hunter2@mq//", "%2f"),
        ("amqp://mq?heartbeat=hunter2", "heartbeat in the address must be a whole number"),
        ("amqps://mq?verify=hunter2", "verify_peer or verify_none"),
        ("amqp://mq?keyfile=hunter2", "amqps://"),
    ] {
        let error: UrlError = text.parse::<Url>().unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains(hint) && !shown.contains("hunter2"), "{text}: {shown}");
    }
}

#[test]
fn an_address_never_shows_its_password() {
    let url: Url = "amqps://ada:hunter2@[::1]/shop".parse().unwrap();
    assert_eq!(url.to_string(), "amqps://[::1]:5671");
    assert!(!format!("{url:?}").contains("hunter2"));
}
