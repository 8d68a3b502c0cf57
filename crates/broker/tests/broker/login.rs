//! Who gets in, where, and how soon.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use fairlane_broker::{Account, Authenticator};
use fairlane_core::{
    Name,
    access::{Credentials, Permissions, Secret, Unrestricted},
    engine::Limits,
    link,
    protocol::{ConnectionEvent, ConnectionRequest, Fault, ReplyCode},
};
use fairlane_transport_mem::ManualRuntime;

use crate::peer::{Peer, consume, login, open, publish, start};

/// Admits `billing`, with any password that starts with `token`, to the virtual host of that name.
struct Billing;

#[async_trait]
impl Authenticator for Billing {
    async fn authenticate(
        &self,
        credentials: &Credentials,
        _: link::Peer,
    ) -> Option<Arc<dyn Account>> {
        let is_good =
            credentials.user == "billing" && credentials.password.expose().starts_with("token");
        is_good.then(|| Arc::new(Self) as _)
    }
}

impl Account for Billing {
    fn permissions(&self, virtual_host: &str) -> Option<Arc<dyn Permissions>> {
        (virtual_host == "billing").then(|| Arc::new(Unrestricted) as _)
    }
}

#[test]
fn an_authenticator_replaces_guest_and_decides_the_virtual_hosts() {
    let runtime = ManualRuntime::new();
    let broker =
        start(&runtime, |it| it.authenticator(Billing).virtual_host(Name::from_static("billing")));
    let cases = [
        (Credentials::default(), "billing", Some(ReplyCode::ACCESS_REFUSED)),
        (Credentials::new("billing", "hunter2"), "billing", Some(ReplyCode::ACCESS_REFUSED)),
        (Credentials::new("billing", "token"), "/", Some(ReplyCode::NOT_ALLOWED)),
        (Credentials::new("billing", "token"), "missing", Some(ReplyCode::NOT_ALLOWED)),
        (Credentials::new("billing", "token"), "billing", None),
    ];
    for (credentials, virtual_host, expected) in cases {
        let mut peer = Peer::dial(&runtime, &broker);
        peer.send([login(credentials), open(virtual_host)]);
        let fault = peer.fault();
        assert!(!format!("{fault:?}").contains("hunter2"));
        assert_eq!(fault.map(|fault| fault.code), expected);
    }
}

#[test]
fn a_new_secret_is_checked() {
    let runtime = ManualRuntime::new();
    let broker =
        start(&runtime, |it| it.authenticator(Billing).virtual_host(Name::from_static("billing")));
    let mut peer = Peer::dial(&runtime, &broker);
    let update = |secret| ConnectionRequest::UpdateSecret(Secret::new(secret)).into();
    peer.send([login(Credentials::new("billing", "token 1")), open("billing"), update("token 2")]);
    assert_eq!(peer.news().pop(), Some(ConnectionEvent::SecretUpdated));
    peer.send([update("expired")]);
    assert_eq!(peer.fault().unwrap().code, ReplyCode::NOT_ALLOWED);
}

#[test]
fn work_before_the_login_is_refused() {
    let runtime = ManualRuntime::new();
    let broker = start(&runtime, |it| it);
    for requests in
        [vec![publish(1)], vec![open("/")], vec![login(Credentials::default()), consume(true)]]
    {
        let mut peer = Peer::dial(&runtime, &broker);
        peer.send(requests);
        assert_eq!(peer.fault().unwrap().code, ReplyCode::COMMAND_INVALID);
    }
}

#[test]
fn a_close_that_crosses_the_brokers_own_is_answered() {
    let runtime = ManualRuntime::new();
    let mut peer = Peer::ready(&runtime, &start(&runtime, |it| it));
    peer.send([open("/")]);
    peer.send([ConnectionRequest::Close(Fault::goodbye()).into()]);
    assert!(
        matches!(peer.news()[..], [ConnectionEvent::Close(_), ConnectionEvent::CloseOk])
            && peer.ended
    );
}

#[test]
fn a_peer_that_does_not_log_in_is_dropped_on_time_and_frees_its_place() {
    let runtime = ManualRuntime::new();
    let mut limits = Limits::default();
    limits.connections = 1;
    let broker = start(&runtime, |it| it.limits(limits));
    let mut silent = Peer::dial(&runtime, &broker);
    let mut second = Peer::dial(&runtime, &broker);
    second.send([login(Credentials::default())]);
    assert!(second.fault().unwrap().text.contains("the limit of 1 connections"));

    runtime.advance(limits.login_timeout - Duration::from_millis(1));
    assert!(second.fault().is_none() && second.ended, "it has had time enough to answer the close");
    assert!(silent.fault().is_none() && !silent.ended);
    runtime.advance(Duration::from_millis(1));
    assert!(silent.fault().is_none() && silent.ended);
    Peer::ready(&runtime, &broker);
}

#[test]
fn an_idle_broker_has_no_timer_and_a_dropped_one_no_task() {
    let runtime = ManualRuntime::new();
    let broker = start(&runtime, |it| it);
    let mut peer = Peer::ready(&runtime, &broker);
    assert_eq!(runtime.until_next_deadline(), None);
    drop(broker);
    peer.send([publish(1), consume(true)]);
    assert_eq!(peer.deliveries(), [false]);
    drop(peer);
    runtime.run_until_idle();
    assert_eq!(runtime.task_count(), 0);
}
