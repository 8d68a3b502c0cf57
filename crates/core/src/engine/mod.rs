//! The broker of one virtual host, as a state machine.
//!
//! An [`Engine`] takes requests and the time. It gives back events, work for a store and its next
//! deadline. It has no sockets, clock, threads or locks, and the same inputs give the same outputs.
//! This is the whole of a driver:
//!
//! ```
//! use std::time::Duration;
//!
//! use fairlane_core::{
//!     Message, Name, Now, Properties,
//!     engine::{Config, Engine, Session},
//!     protocol::{Call, Consume, Event, QueueDeclaration, Request},
//! };
//!
//! let now = Now::simulated(Duration::ZERO);
//! let mut engine = Engine::new(Config::default(), now);
//! let worker = engine.connect(Session::default());
//!
//! // Whenever a connection has sent something:
//! let jobs = Name::from_static("jobs");
//! let message = Message::new("", "jobs", Properties::NONE, b"resize 1.png")?;
//! engine.handle(now, worker, [
//!     Request::call(1, Call::OpenChannel),
//!     Request::call(1, Call::DeclareQueue(QueueDeclaration { name: jobs.clone(), ..Default::default() })),
//!     Request::call(1, Call::Consume(Consume { queue: jobs, ..Default::default() })),
//!     Request::Publish { channel: 1, mandatory: false, message },
//! ]);
//!
//! // Whenever its deadline has come:
//! if engine.next_deadline().is_some_and(|deadline| deadline <= now.time) {
//!     engine.advance(now);
//! }
//!
//! // After either, for each connection whose link has room:
//! let mut events = Vec::new();
//! for connection in engine.drain_woken().collect::<Vec<_>>() {
//!     engine.take_events(now, connection, &mut events);
//! }
//! assert!(matches!(events.last(), Some(Event::Deliver { tag: 1, .. })));
//! # Ok::<(), fairlane_core::encoding::EncodingError>(())
//! ```
//!
//! With a store, start from [`Engine::recover`] and also feed it [`Engine::take_store_work`].

mod config;
mod death_record;
mod entry;
mod ids;
pub mod inspect;
mod limits;
mod line;
mod ops;
mod options;
mod peers;
mod queue;
mod router;
mod services;

use std::{collections::BTreeSet, fmt, mem};

pub use config::{Config, QueueRule};
use foldhash::HashMap;
use ids::ChannelId;
pub use ids::ConnectionId;
pub use limits::Limits;
pub use ops::storage::StoreWork;
pub use options::InvalidArgument;
pub use peers::connection::{ConnectionStatus, Session};
use peers::{Peers, connection::Connection};
use queue::Queues;
use router::{Router, Routes};
use services::Services;
pub use services::journal::Commit;

use crate::{
    Counts, Now, Time,
    protocol::{ConnectionEvent, Event, Fault, Request},
};

/// The queues, exchanges and connections of one virtual host. See the [module](self).
///
/// Every method that is given the time first does whatever is due by then. A connection that is
/// unknown or closed is ignored.
pub struct Engine {
    config: Config,
    queues: Queues,
    router: Router,
    peers: Peers,
    services: Services,
    consumer_count: usize,
    transaction_bytes: usize,
    /// The channels that consume direct replies, by their addresses.
    reply_addresses: HashMap<Box<[u8]>, ChannelId>,
    /// The channels whose get waits for a payload.
    awaiting_payloads: Vec<ChannelId>,
    /// The unknown arguments that have been logged.
    warned_of: BTreeSet<String>,
    /// The channel that its client has closed last in the current batch.
    just_closed: Option<peers::channel::Address>,
    /// The consumers that the current call has ended on its own channel, which hears of them after
    /// the reply.
    cancelled_by_call: Vec<crate::Name>,
    /// Whether the last call stopped at its work limit.
    unfinished: bool,
    /// Scratch space, so that routing allocates nothing.
    spare_routes: Routes,
}

impl Engine {
    /// An empty engine with no store, in which nothing is durable.
    pub fn new(config: Config, now: Now) -> Self {
        Self {
            queues: Queues::default(),
            router: Router::with_standard_exchanges(),
            peers: Peers::default(),
            services: Services::new(now, &config.limits, config.seed),
            config,
            consumer_count: 0,
            transaction_bytes: 0,
            reply_addresses: HashMap::default(),
            awaiting_payloads: Vec::new(),
            warned_of: BTreeSet::new(),
            just_closed: None,
            cancelled_by_call: Vec::new(),
            unfinished: false,
            spare_routes: Routes::default(),
        }
    }

    /// Admits a client that has logged in.
    pub fn connect(&mut self, session: Session) -> ConnectionId {
        self.peers.connections.insert(Connection::new(session))
    }

    /// Carries out a batch of requests, in order.
    pub fn handle(
        &mut self,
        now: Now,
        connection: ConnectionId,
        requests: impl IntoIterator<Item = Request>,
    ) {
        self.advance(now);
        for request in requests {
            self.request(connection, request);
        }
        self.just_closed = None;
        self.run_agenda();
    }

    /// Moves a connection's events to `batch`. Call it only when the link has taken the last
    /// batch: that is how the engine learns that a link is full, and passes over its consumers.
    pub fn take_events(&mut self, now: Now, connection: ConnectionId, batch: &mut Vec<Event>) {
        self.advance(now);
        self.peers.with_outbox(connection, |outbox| outbox.take(batch));
        self.resume_link(connection);
    }

    /// The connections that have had new events, or a change of status, since the last call.
    pub fn drain_woken(&mut self) -> impl Iterator<Item = ConnectionId> {
        self.peers.woken.drain(..)
    }

    /// Whether [`take_events`](Self::take_events) would give anything.
    pub fn has_events(&self, connection: ConnectionId) -> bool {
        self.peers.connections.get(connection).is_some_and(|it| it.outbox.has_events())
    }

    /// What the driver should do with a connection.
    pub fn status(&self, connection: ConnectionId) -> ConnectionStatus {
        self.peers.connections.get(connection).map_or(ConnectionStatus::Closed, Connection::status)
    }

    /// Closes a connection from this side: requeues what it holds, and tells it why.
    pub fn close(&mut self, now: Now, connection: ConnectionId, fault: Fault) {
        self.advance(now);
        self.close_connection(connection, ConnectionEvent::Close(fault));
        self.run_agenda();
    }

    /// Forgets a connection whose link has ended, closed or not, and requeues what it holds.
    pub fn disconnect(&mut self, now: Now, connection: ConnectionId) {
        self.close(now, connection, Fault::goodbye());
        if let Some(gone) = self.peers.connections.remove(connection) {
            self.peers.outbox_bytes -= gone.outbox.weight();
        }
    }

    /// Does whatever is due by `now`, up to a limit; the rest stays due.
    #[inline]
    pub fn advance(&mut self, now: Now) {
        self.services.now = Now { time: now.time.max(self.services.now.time), ..now };
        if self.next_deadline().is_some_and(|deadline| deadline <= self.services.now.time) {
            self.fire_timers();
            if mem::take(&mut self.services.pager.has_abandoned) {
                self.retry_postponed();
            }
            self.run_agenda();
        }
    }

    /// When [`advance`](Self::advance) should next be called.
    #[inline]
    pub fn next_deadline(&self) -> Option<Time> {
        let has_work = self.unfinished || self.services.pager.has_abandoned;
        if has_work { Some(self.services.now.time) } else { self.services.timers.next() }
    }

    /// About how many bytes of messages are in memory.
    pub fn memory(&self) -> usize {
        let Services { entry_bytes, pager, .. } = &self.services;
        entry_bytes + pager.bytes + self.peers.outbox_bytes + self.transaction_bytes
    }

    /// The totals of all queues, past and present.
    pub fn counts(&self) -> &Counts {
        &self.services.counts
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("virtual_host", &self.config.virtual_host)
            .field("queues", &self.queues.len())
            .field("connections", &self.peers.connections.len())
            .finish_non_exhaustive()
    }
}
