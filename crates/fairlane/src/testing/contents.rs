//! Looking into the test broker's queues.

use fairlane_broker::{
    Broker,
    ops::{Obituary, OpsError, State},
};
use fairlane_core::{Counts, Message};

use super::broker::TestBroker;

/// What a queue holds at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contents {
    /// The messages that wait for a consumer, next first.
    pub ready: Vec<Message>,
    /// The messages that workers hold.
    pub unacked: Vec<Message>,
    /// The messages that wait for a delay or a backoff to end.
    pub delayed: Vec<Message>,
    /// The messages in other queues that last died in this one.
    pub dead: Vec<Message>,
    /// What the queue has done since the broker last started, with discards by reason.
    pub counts: Counts,
}

impl TestBroker {
    /// [Runs until idle](Self::run_until_idle), then looks at a queue of the virtual host `/`.
    /// Looking changes nothing.
    ///
    /// # Panics
    ///
    /// If there is no such queue, or the broker has crashed.
    pub async fn queue(&self, name: &str) -> Contents {
        self.run_until_idle().await;
        let contents = contents(&self.handle(), name).await;
        contents.unwrap_or_else(|error| panic!("cannot look at the queue: {error}"))
    }
}

async fn contents(broker: &Broker, name: &str) -> Result<Contents, OpsError> {
    let counts = broker.queue(name)?.counts;
    let mut dead = Vec::new();
    // A worker may have moved them itself, to a queue that this one knows nothing of.
    for other in broker.queues()?.into_iter().filter(|other| other.name != name) {
        for state in [State::Unacked, State::Ready, State::Delayed] {
            dead.extend(messages(broker, &other.name, state).await?);
        }
    }
    dead.retain(|message| Obituary::of(message).is_some_and(|death| death.queue == name));
    Ok(Contents {
        ready: messages(broker, name, State::Ready).await?,
        unacked: messages(broker, name, State::Unacked).await?,
        delayed: messages(broker, name, State::Delayed).await?,
        dead,
        counts,
    })
}

async fn messages(broker: &Broker, queue: &str, state: State) -> Result<Vec<Message>, OpsError> {
    let mut messages = Vec::new();
    loop {
        let slice = broker.peek(queue, state, messages.len()..usize::MAX).await?;
        if slice.is_empty() {
            return Ok(messages);
        }
        messages.extend(slice.into_iter().map(|peeked| peeked.message));
    }
}
