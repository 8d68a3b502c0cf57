//! A message as its receiver sees it.

use std::borrow::Cow;

use fairlane_core::{Message, Properties, Value, protocol::arguments};

/// Header: the failed attempts from before a worker published the job again.
pub(crate) const EARLIER_ATTEMPTS: &str = "x-earlier-attempts";

/// A message that has been received. Cloning it copies nothing.
#[derive(Clone, Debug)]
pub struct Job {
    pub(crate) message: Message,
    pub(crate) redelivered: bool,
}

impl Job {
    /// The payload.
    #[inline]
    pub fn body(&self) -> &[u8] {
        self.message.body()
    }

    /// The payload, parsed as JSON.
    #[cfg(feature = "json")]
    pub fn json<'a, T: serde::Deserialize<'a>>(&'a self) -> crate::error::Result<T> {
        Ok(self.message.json()?)
    }

    /// One header.
    pub fn header(&self, name: &str) -> Option<Value> {
        self.message.header(name)
    }

    /// All its properties, parsed anew on each call.
    pub fn properties(&self) -> Properties {
        self.message.properties()
    }

    /// The exchange that it was published to; empty if it was published straight to a queue.
    pub fn exchange(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.message.exchange())
    }

    /// The key that it was published with.
    pub fn routing_key(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.message.routing_key())
    }

    /// Whether it may have been delivered before.
    pub fn is_redelivered(&self) -> bool {
        self.redelivered
    }

    /// How many attempts at it are known to have failed.
    ///
    /// They are counted for a [`Worker`](crate::Worker), on a replicated queue, and on a queue
    /// with a delivery limit. Elsewhere this stays 0.
    pub fn failed_attempts(&self) -> u32 {
        let count = |name| {
            let count = self.header(name).and_then(|count| count.as_i64()).unwrap_or(0);
            count.clamp(0, u32::MAX.into()) as u32
        };
        // On a first delivery, the broker's count is left over from another queue.
        let here = if self.redelivered { count(arguments::DELIVERY_COUNT) } else { 0 };
        here.saturating_add(count(EARLIER_ATTEMPTS))
    }

    /// The message in its wire form.
    pub fn message(&self) -> &Message {
        &self.message
    }
}
