//! Where an experiment runs.

use std::time::{Duration, Instant};

use anyhow::Result;
use fairlane::{Broker, Client, broker::BrokerHandle, testing::TestBroker};

/// A broker, a way to reach it and a clock.
#[derive(Debug)]
pub enum Lab {
    /// In memory on a virtual clock, where results are exact and take no real time.
    InMemory(TestBroker),
    /// Over TCP, at this URL, on the real clock.
    OverTcp(Broker, String),
}

impl Lab {
    /// A new broker in memory.
    pub fn in_memory() -> Self {
        Self::InMemory(TestBroker::new())
    }

    /// A new broker on a loopback port.
    pub fn over_tcp() -> Result<Self> {
        let broker = Broker::in_memory();
        let url = format!("amqp://{}", broker.listen("127.0.0.1:0")?);
        Ok(Self::OverTcp(broker, url))
    }

    /// Runs an experiment to its end.
    pub fn block_on<T>(&self, experiment: impl Future<Output = T>) -> T {
        match self {
            Self::InMemory(broker) => broker.block_on(experiment),
            Self::OverTcp(..) => futures::executor::block_on(experiment),
        }
    }

    pub(super) async fn connect(&self) -> fairlane::Result<Client> {
        match self {
            Self::InMemory(broker) => broker.connect().await,
            Self::OverTcp(_, url) => fairlane::connect(url).await,
        }
    }

    pub(super) fn broker(&self) -> BrokerHandle {
        match self {
            Self::InMemory(broker) => broker.handle(),
            Self::OverTcp(broker, _) => BrokerHandle::clone(broker),
        }
    }

    pub(super) fn now(&self) -> Instant {
        self.broker().runtime().now()
    }

    pub(super) async fn sleep(&self, duration: Duration) {
        self.broker().runtime().sleep_until(self.now() + duration).await;
    }
}
