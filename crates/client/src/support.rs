//! What the broker at the other end can do. RabbitMQ ignores arguments that it does not know,
//! so the client refuses them for it.

use fairlane_core::{
    Table, Value,
    protocol::{Hello, arguments},
};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Support {
    /// It is a Fairlane broker.
    pub(crate) extensions: bool,
    /// It is RabbitMQ 4.3 or later, which has linear backoff and lacks global prefetch.
    rabbitmq_4_3: bool,
}

impl Support {
    pub(crate) fn of(hello: &Hello) -> Self {
        let version = hello.version.split('.').map_while(|part| part.parse::<u32>().ok());
        Self {
            extensions: hello.capabilities.extensions,
            rabbitmq_4_3: hello.product == "RabbitMQ" && version.ge([4, 3]),
        }
    }

    pub(crate) fn require_extensions(self, feature: &'static str) -> Result<()> {
        if self.extensions { Ok(()) } else { Err(Error::Unsupported(feature)) }
    }

    pub(crate) fn check_global_prefetch(self) -> Result<()> {
        if self.rabbitmq_4_3 { Err(Error::Unsupported("global prefetch")) } else { Ok(()) }
    }

    pub(crate) fn check_queue(self, given: &Table) -> Result<()> {
        let is = |name, value| given.get(name).and_then(Value::as_str) == Some(value);
        let quorum = is(arguments::QUEUE_TYPE, "quorum");
        let backs_off =
            self.rabbitmq_4_3 && quorum && !is(arguments::DELAYED_RETRY_BACKOFF, "exponential");
        let features = [
            (arguments::ACK_TIMEOUT, false, "ack timeouts"),
            (arguments::DISPATCH, is(arguments::DISPATCH, "fair"), "dispatch policies"),
            (arguments::KEY_HEADER, false, "keys"),
            (arguments::KEY_CONCURRENCY, false, "keys"),
            (arguments::DELAYED_RETRY_TYPE, backs_off, "this backoff on this queue"),
            (arguments::DELIVERY_LIMIT, quorum, "a delivery limit unless the queue is replicated"),
        ];
        features
            .into_iter()
            .filter(|(argument, standard, _)| !standard && given.get(argument).is_some())
            .try_for_each(|(.., feature)| self.require_extensions(feature))
    }
}
