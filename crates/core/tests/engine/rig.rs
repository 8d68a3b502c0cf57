//! An engine with a clock, and clients that are one call each.

use std::{collections::BTreeMap, time::Duration};

use fairlane_core::{
    Message, Name, Now, Properties, Table, Time, Value,
    engine::{Config, ConnectionId, Engine, Session},
    protocol::{
        Binding, Call, ConnectionEvent, Consume, DeliveryTag, Destination, Event, Fault, Notice,
        QueueDeclaration, Reply, Request, Verdict,
        arguments::{DEAD_LETTER_EXCHANGE, DEAD_LETTER_ROUTING_KEY, DEATH},
    },
};

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn name(name: &str) -> Name {
    Name::new(name).unwrap()
}

/// The arguments that dead-letter to the queue `dead`.
pub(crate) fn to_dead() -> Table {
    Table::new().with(DEAD_LETTER_EXCHANGE, "").with(DEAD_LETTER_ROUTING_KEY, "dead")
}

pub(crate) fn message(queue: &str, body: impl ToString, properties: &Properties) -> Message {
    let mut encoded = Vec::new();
    properties.encode(&mut encoded).unwrap();
    Message::new("", queue, &encoded, body.to_string().as_bytes()).unwrap()
}

pub(crate) fn with_header(header: &str, value: impl Into<Value>) -> Properties {
    let headers = Some(Table::new().with(header, value));
    Properties { headers, delivery_mode: Some(2), ..Properties::default() }
}

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(crate) worker: ConnectionId,
    pub(crate) tag: DeliveryTag,
    pub(crate) redelivered: bool,
    pub(crate) message: Message,
}

impl Job {
    pub(crate) fn body(&self) -> &str {
        str::from_utf8(self.message.body()).unwrap()
    }

    /// The reason of its latest death.
    pub(crate) fn reason(&self) -> String {
        let deaths = self.message.header(DEATH).unwrap();
        let latest = deaths.as_array().unwrap()[0].as_table().unwrap();
        latest.get("reason").unwrap().as_str().unwrap().into()
    }
}

pub(crate) fn bodies(jobs: &[Job]) -> Vec<&str> {
    jobs.iter().map(Job::body).collect()
}

/// Every connection uses channel 1.
pub(crate) struct Rig {
    pub(crate) engine: Engine,
    pub(crate) admin: ConnectionId,
    pub(crate) elapsed: Duration,
    inboxes: BTreeMap<ConnectionId, Vec<Event>>,
}

impl Rig {
    /// With the queues `jobs`, which has `arguments`, and `dead`.
    pub(crate) fn new(arguments: Table) -> Self {
        Self::with_config(Config::default(), arguments)
    }

    pub(crate) fn with_config(config: Config, arguments: Table) -> Self {
        let mut rig =
            Self::around(Engine::new(config, Now::simulated(Duration::ZERO)), Duration::ZERO);
        rig.declare("jobs", arguments).unwrap();
        rig.declare("dead", Table::new()).unwrap();
        rig
    }

    pub(crate) fn around(engine: Engine, elapsed: Duration) -> Self {
        let mut rig =
            Self { engine, admin: ConnectionId::default(), elapsed, inboxes: BTreeMap::new() };
        rig.admin = rig.connect();
        rig
    }

    pub(crate) fn now(&self) -> Now {
        Now::simulated(self.elapsed)
    }

    /// Moves the clock, stopping at each deadline on the way.
    pub(crate) fn advance(&mut self, by: Duration) {
        let end = self.elapsed + by;
        while let Some(deadline) = self.engine.next_deadline().filter(|&at| at <= Time::ZERO + end)
        {
            self.elapsed = self.elapsed.max(deadline.since(Time::ZERO));
            self.engine.advance(self.now());
        }
        self.elapsed = end;
    }

    pub(crate) fn connect(&mut self) -> ConnectionId {
        self.connect_as(Session::default())
    }

    pub(crate) fn connect_as(&mut self, session: Session) -> ConnectionId {
        let connection = self.engine.connect(session);
        self.call(connection, Call::OpenChannel).unwrap();
        connection
    }

    pub(crate) fn disconnect(&mut self, connection: ConnectionId) {
        self.engine.disconnect(self.now(), connection);
    }

    pub(crate) fn send(&mut self, connection: ConnectionId, request: Request) {
        self.engine.handle(self.now(), connection, [request]);
    }

    /// Reads all of a connection's events, and takes out those that `pick` wants.
    pub(crate) fn take<T>(
        &mut self,
        connection: ConnectionId,
        pick: impl Fn(&Event) -> Option<T>,
    ) -> Vec<T> {
        let now = self.now();
        let inbox = self.inboxes.entry(connection).or_default();
        while self.engine.has_events(connection) {
            self.engine.take_events(now, connection, inbox);
        }
        let mut picked = Vec::new();
        inbox.retain(|event| pick(event).map(|it| picked.push(it)).is_none());
        picked
    }

    /// The replies and faults that have arrived.
    pub(crate) fn answers(&mut self, connection: ConnectionId) -> Vec<Result<Reply, Fault>> {
        self.take(connection, |event| match event {
            Event::Reply { reply, .. } => Some(Ok((**reply).clone())),
            Event::Notice { notice, .. } => {
                if let Notice::Closed(fault) = &**notice {
                    Some(Err(fault.clone()))
                } else {
                    None
                }
            }
            Event::Connection(event) => {
                if let ConnectionEvent::Close(fault) = &**event {
                    Some(Err(fault.clone()))
                } else {
                    None
                }
            }
            _ => None,
        })
    }

    pub(crate) fn call(&mut self, connection: ConnectionId, call: Call) -> Result<Reply, Fault> {
        self.send(connection, Request::call(1, call));
        self.answers(connection).pop().unwrap()
    }

    /// Declares a durable queue on a connection of its own, since a fault would close the channel.
    pub(crate) fn declare(&mut self, queue: &str, arguments: Table) -> Result<Reply, Fault> {
        let connection = self.connect();
        let answer = self.call(connection, declaration(queue, arguments));
        self.disconnect(connection);
        answer
    }

    /// A new connection that consumes from `jobs`.
    pub(crate) fn worker(&mut self, prefetch: u16) -> ConnectionId {
        self.worker_with(prefetch, Table::new())
    }

    pub(crate) fn worker_with(&mut self, prefetch: u16, arguments: Table) -> ConnectionId {
        let worker = self.connect();
        self.call(worker, Call::Qos { prefetch, global: false }).unwrap();
        self.call(
            worker,
            Call::Consume(Consume { queue: name("jobs"), arguments, ..Consume::default() }),
        )
        .unwrap();
        worker
    }

    pub(crate) fn publish_message(&mut self, message: Message) {
        self.send(self.admin, Request::Publish { channel: 1, mandatory: false, message });
    }

    /// Publishes persistent messages to `jobs`.
    pub(crate) fn publish(&mut self, bodies: impl IntoIterator<Item: ToString>) {
        let persistent = Properties { delivery_mode: Some(2), ..Properties::default() };
        bodies
            .into_iter()
            .for_each(|body| self.publish_message(message("jobs", body, &persistent)));
    }

    /// Publishes to `jobs` in one batch, so that the first dispatch sees the whole backlog.
    pub(crate) fn publish_at_once(&mut self, bodies: impl IntoIterator<Item: ToString>) {
        let messages = bodies.into_iter().map(|body| message("jobs", body, &Properties::default()));
        let publishes =
            messages.map(|message| Request::Publish { channel: 1, mandatory: false, message });
        self.engine.handle(self.now(), self.admin, publishes);
    }

    /// What has been delivered to `worker` since the last call.
    pub(crate) fn jobs(&mut self, worker: ConnectionId) -> Vec<Job> {
        self.take(worker, |event| {
            let Event::Deliver { tag, redelivered, message, .. } = event.clone() else {
                return None;
            };
            Some(Job { worker, tag, redelivered, message })
        })
    }

    /// Exactly these bodies have been delivered to `worker` since the last call.
    #[track_caller]
    pub(crate) fn expect<const N: usize>(
        &mut self,
        worker: ConnectionId,
        expected: [&str; N],
    ) -> [Job; N] {
        let jobs = self.jobs(worker);
        assert_eq!(bodies(&jobs), expected);
        jobs.try_into().unwrap()
    }

    pub(crate) fn settle(&mut self, job: &Job, verdict: Verdict) {
        self.send(
            job.worker,
            Request::Settle { channel: 1, tag: job.tag, multiple: false, verdict },
        );
    }

    /// Takes every ready message out of `queue`.
    pub(crate) fn drain(&mut self, queue: &str) -> Vec<Job> {
        let worker = self.admin;
        std::iter::from_fn(|| {
            match self.call(worker, Call::Get { queue: name(queue), auto_ack: true }).unwrap() {
                Reply::Got { tag, redelivered, message, .. } => {
                    Some(Job { worker, tag, redelivered, message })
                }
                _ => None,
            }
        })
        .collect()
    }

    pub(crate) fn ready(&mut self, queue: &str) -> usize {
        match self.call(self.admin, Call::CheckQueue(name(queue))).unwrap() {
            Reply::Queue { messages, .. } => messages as usize,
            other => panic!("{other:?} answers no declare"),
        }
    }
}

pub(crate) fn declaration(queue: &str, arguments: Table) -> Call {
    Call::DeclareQueue(QueueDeclaration {
        name: name(queue),
        durable: true,
        arguments,
        ..QueueDeclaration::default()
    })
}

/// Binds `jobs` to `exchange`.
pub(crate) fn bind_with(exchange: &str, key: &str, arguments: Table) -> Call {
    let destination = Destination::Queue(name("jobs"));
    Call::Bind(Binding { source: name(exchange), destination, key: name(key), arguments })
}
