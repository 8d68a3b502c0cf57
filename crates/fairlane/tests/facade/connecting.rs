use std::{
    io,
    net::TcpListener,
    sync::{Arc, mpsc},
};

use fairlane::{
    Broker, Credentials, Error, Name, Status, async_trait,
    broker::{Account, Authenticator, Unrestricted},
    link::{BatchLink, ClientLink, Connector, LinkError, Peer},
    protocol::ReplyCode,
};
use futures::{SinkExt, StreamExt};

use crate::assert_works;

struct OnlyAda;

#[async_trait]
impl Authenticator for OnlyAda {
    async fn authenticate(&self, given: &Credentials, _: Peer) -> Option<Arc<dyn Account>> {
        (*given == Credentials::new("ada", "hunter2")).then(|| Arc::new(Unrestricted) as _)
    }
}

fn listening() -> (Broker, String) {
    let broker = Broker::in_memory();
    let address = broker.listen("127.0.0.1:0").expect("a loopback port is free");
    (broker, format!("amqp://{address}"))
}

#[tokio::test]
async fn a_host_name_is_looked_up() {
    let (_broker, url) = listening();
    assert_works(fairlane::connect(url.replace("127.0.0.1", "localhost")).await).await;
}

#[tokio::test]
async fn a_failed_connect_names_the_address_and_not_the_password() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let connecting =
        fairlane::connect(format!("amqp://ada:hunter2@{address}?connection_timeout=1"))
            .sockets(|_, _| std::future::pending::<std::io::Result<async_std::net::TcpStream>>());
    assert!(!format!("{connecting:?}").contains("hunter2"));
    let error = connecting.await.unwrap_err();
    assert!(matches!(error, Error::Connect(_)));
    assert!(error.to_string().contains(&format!("amqp://{address}: timed out")), "{error}");
    assert!(!format!("{error:?}").contains("hunter2"));
}

#[tokio::test]
async fn a_wrong_url_anywhere_in_the_list_is_an_error_at_once() {
    let (_broker, url) = listening();
    let error = fairlane::connect_any([&url, "localhost:5672"]).await.unwrap_err();
    assert_eq!(error.to_string(), "the address must start with amqp:// or amqps://");
    assert!(matches!(fairlane::connect_any([""; 0]).await, Err(Error::Invalid(_))));
}

#[cfg(not(feature = "tls"))]
#[tokio::test]
async fn amqps_without_the_feature_says_so() {
    let (_broker, url) = listening();
    let error = fairlane::connect(url.replace("amqp", "amqps")).await.unwrap_err();
    assert!(error.to_string().contains("`tls` feature"), "{error}");
}

#[tokio::test]
async fn the_client_fails_over_to_the_next_url() {
    let ((first, first_url), (second, second_url)) = (listening(), listening());
    let client = fairlane::connect_any([first_url, second_url]).await.unwrap();
    let jobs = client.queue("jobs").declare().await.unwrap();
    let mut changes = client.watch().skip(1);

    first.shutdown().await.unwrap();
    while !matches!(changes.next().await.unwrap(), Status::Connected) {}
    jobs.publish("after").await.unwrap();

    let there = second.connect().await.unwrap().queue("jobs").existing().await.unwrap();
    assert_eq!(there.counts().await.unwrap().ready, 1);
}

#[tokio::test]
async fn a_login_and_a_virtual_host_come_from_the_url_or_are_set() {
    let orders = Name::from_static("orders");
    let broker = Broker::builder().authenticator(OnlyAda).virtual_host(orders).start().unwrap();
    let address = broker.listen("127.0.0.1:0").unwrap();
    let refusal = broker.connect().await.unwrap_err();
    assert_eq!(refusal.code(), Some(ReplyCode::ACCESS_REFUSED));

    assert_works(fairlane::connect(format!("amqp://ada:hunter2@{address}/orders")).await).await;
    let at_root = broker.connect().login("ada", "hunter2").await.unwrap();
    assert!(at_root.queue("jobs").existing().await.is_err());
    let overridden = fairlane::connect(format!("amqp://bob:wrong@{address}/elsewhere"));
    let in_orders = overridden.login("ada", "hunter2").virtual_host("orders").await.unwrap();
    assert!(in_orders.queue("jobs").existing().await.is_ok());
}

#[tokio::test]
async fn sockets_of_the_users_own_are_given_the_host_and_port() {
    let broker = Broker::in_memory();
    let (address, (tell, told)) = (broker.listen("127.0.0.1:0").unwrap(), mpsc::channel());
    let client = fairlane::connect("amqp://queue.invalid:7").sockets(move |host, port| {
        tell.send((host, port)).unwrap();
        async_std::net::TcpStream::connect(address)
    });
    assert_works(client.await).await;
    assert_eq!(told.try_recv(), Ok(("queue.invalid".to_owned(), 7)));
}

#[tokio::test]
async fn a_client_in_memory_ends_with_its_broker() {
    let broker = Broker::in_memory();
    let client = broker.connect().await.unwrap();
    broker.shutdown().await.unwrap();
    let last = client.watch().collect::<Vec<_>>().await.pop();
    let Some(Status::Closed(error)) = last else { panic!("the client is {last:?}") };
    assert_eq!(error.code(), Some(ReplyCode::CONNECTION_FORCED));
    assert!(broker.connect().await.is_err());
}

#[tokio::test]
async fn a_folder_keeps_jobs_and_takes_one_broker_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let broker = Broker::open(&folder).unwrap();
    let jobs = broker.connect().await.unwrap().queue("jobs").declare().await.unwrap();
    jobs.publish("kept").await.unwrap();
    assert!(Broker::open(&folder).is_err());
    broker.shutdown().await.unwrap();

    let client = Broker::open(&folder).unwrap().connect().await.unwrap();
    let jobs = client.queue("jobs").existing().await.unwrap();
    assert_eq!(jobs.get().await.unwrap().unwrap().body(), b"kept");
}

#[tokio::test]
async fn sockets_that_need_another_runtime_fail_at_the_first_connect() {
    let (_broker, url) = listening();
    let connecting = fairlane::connect(url).sockets(|host, port| async move {
        tokio::time::sleep(std::time::Duration::ZERO).await;
        async_std::net::TcpStream::connect((host.as_str(), port)).await
    });
    let error = connecting.await.unwrap_err().to_string();
    assert!(error.contains("`Connecting::runtime`"), "{error}");
}

#[tokio::test]
async fn a_named_client_in_memory_still_ends_with_its_broker() {
    let broker = Broker::in_memory();
    let client = broker.connect().name("resizer").await.unwrap();
    let mut changes = client.watch().skip(1);
    broker.shutdown().await.unwrap();
    assert!(matches!(changes.next().await, Some(Status::Closed(_))));
}

#[tokio::test]
async fn guest_needs_a_link_that_says_it_is_local() {
    struct At(Broker, Peer);

    #[async_trait]
    impl Connector for At {
        async fn connect(&self) -> Result<ClientLink, LinkError> {
            let (to_broker, requests) = futures::channel::mpsc::channel(4);
            let (to_client, events) = futures::channel::mpsc::channel(4);
            let closed = |_| LinkError::Closed;
            let end = BatchLink::new(to_client.sink_map_err(closed), requests.map(io::Result::Ok));
            self.0.serve(Box::new(end.with_peer(self.1)));
            Ok(Box::new(BatchLink::new(to_broker.sink_map_err(closed), events.map(io::Result::Ok))))
        }
    }

    let broker = Broker::in_memory();
    assert_works(fairlane::connect_via(At(broker.clone(), Peer::Local)).await).await;
    let error = fairlane::connect_via(At(broker, Peer::Unknown)).await.unwrap_err().to_string();
    assert!(error.contains("`Peer`"), "{error}");
}
