//! What the HTTP API is asked and what it answers, for the server and the commands alike.
//!
//! A request's fields travel in its query string. An unknown one is an error, so that a mistyped
//! limit cannot widen a redrive.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};

use fairlane::{
    Name,
    broker::ops::{ConsumerSummary, Diagnosis, MessageStatus, Obituary, QueueSummary, State},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) const DEFAULT_ADDRESS: SocketAddr =
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 15672));
/// The `Server` header, by which the commands tell Fairlane from RabbitMQ on the same port.
pub(crate) const SERVER: &str = "Fairlane";
/// The most queues or consumers in one answer.
pub(crate) const MAX_ROWS: usize = 100_000;
/// The most messages in one answer.
pub(crate) const MAX_MESSAGES: usize = 1000;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OneQueue {
    pub(crate) queue: Name,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct QueuesQuery {
    pub(crate) search: String,
    pub(crate) sort: Sort,
    pub(crate) offset: usize,
    pub(crate) limit: Option<usize>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sort {
    /// By name
    #[default]
    Name,
    /// The most messages first
    Depth,
    /// Those in trouble first, and then those that have had messages
    Attention,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConsumersQuery {
    pub(crate) queue: Option<Name>,
    pub(crate) limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PeekQuery {
    pub(crate) queue: Name,
    #[serde(default)]
    pub(crate) state: State,
    #[serde(default)]
    pub(crate) offset: usize,
    pub(crate) limit: Option<usize>,
    /// The most of each body to send. The default is all of it.
    pub(crate) bytes: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReleaseQuery {
    pub(crate) queue: Name,
    pub(crate) consumer: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RedriveQuery {
    pub(crate) queue: Name,
    pub(crate) limit: Option<usize>,
    /// Separated by commas.
    pub(crate) ids: Option<String>,
    pub(crate) origin: Option<Name>,
    pub(crate) reason: Option<String>,
}

/// A page of queues, with the totals of all that the user may read.
#[derive(Serialize, Deserialize)]
pub(crate) struct Overview {
    pub(crate) virtual_host: Name,
    pub(crate) virtual_hosts: Vec<Name>,
    pub(crate) memory: usize,
    pub(crate) memory_budget: usize,
    pub(crate) blocked: Option<Diagnosis>,
    pub(crate) totals: Totals,
    /// How many queues match the search.
    pub(crate) matching: usize,
    pub(crate) queues: Vec<QueueSummary>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) queues: usize,
    pub(crate) in_trouble: usize,
    pub(crate) consumers: usize,
    pub(crate) ready: usize,
    pub(crate) unacked: usize,
    pub(crate) delayed: usize,
    pub(crate) published: u64,
    pub(crate) acked: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct QueueDetail {
    pub(crate) queue: QueueSummary,
    pub(crate) why: Vec<Diagnosis>,
    /// The first hundred.
    pub(crate) consumers: Vec<ConsumerSummary>,
    pub(crate) dead_letter_queues: Vec<QueueSummary>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct MessageView {
    #[serde(flatten)]
    pub(crate) status: MessageStatus,
    pub(crate) death: Option<Obituary>,
    pub(crate) exchange: String,
    pub(crate) routing_key: String,
    pub(crate) properties: Map<String, Value>,
    pub(crate) headers: Map<String, Value>,
    /// Of the whole body, in bytes.
    pub(crate) size: usize,
    pub(crate) truncated: bool,
    /// Whether `body` is in Base64, because it is not UTF-8.
    pub(crate) base64: bool,
    pub(crate) body: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Paused {
    pub(crate) paused: bool,
    pub(crate) changed: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Released {
    pub(crate) released: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Purged {
    pub(crate) purged: usize,
}

/// One line of a long operation's answer. An [`Error`](Self::Error) is also the body of a refusal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step<T> {
    Progress(T),
    Done(T),
    Error(String),
}
