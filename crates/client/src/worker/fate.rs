//! What becomes of a job that has failed: another attempt, or the dead letters.
//!
//! The broker does this where it can. Where it cannot, the job is published again, and acked
//! only once the copy is confirmed.

use std::time::Duration;

use fairlane_core::{
    Name, Properties, Table, Value,
    protocol::{Call, QueueDeclaration, Terms, arguments},
    runtime::within,
};

use super::failure::Failure;
use crate::{
    backoff::Backoff,
    declare::ensure_dead_letter_queue,
    delivery::{Delivery, shortened},
    error::{Error, Result},
    job::EARLIER_ATTEMPTS,
    publish::{Address, Publish},
    queue::Queue,
    session::Settled,
    status::Status,
    time::{millis, since_epoch},
};

const DEFAULT_ATTEMPTS: u32 = 5;
const DEFAULT_BACKOFF: Backoff =
    Backoff::exponential(Duration::from_secs(1), Duration::from_secs(600));
/// How long a job waits when its copy could not be published.
const WAIT_AFTER_TROUBLE: Duration = Duration::from_secs(10);
/// How long publishing a copy may take.
const COPY_TIMEOUT: Duration = Duration::from_secs(30);

/// The application's choices. Where it has made none, the queue's hold, and then the defaults.
#[derive(Clone, Debug, Default)]
pub(super) struct Retries {
    pub(super) max_attempts: Option<u32>,
    pub(super) backoff: Option<Backoff>,
    pub(super) dead_letter_queue: Option<String>,
}

impl Retries {
    /// Where the jobs of `queue` end if it has no dead-letter target.
    pub(super) fn fallback_queue(&self, queue: &Queue) -> String {
        let usual = || arguments::default_dead_letter_queue(&queue.name);
        self.dead_letter_queue.clone().unwrap_or_else(usual)
    }
}

/// The rules for the failures of one queue.
pub(super) struct Fate<'a> {
    queue: &'a Queue,
    /// Whether the broker can hold a failed job for a while, and count its attempts.
    fairlane: bool,
    max_attempts: u32,
    /// `None` leaves the wait to the queue.
    backoff: Option<Backoff>,
    /// `None` leaves dead-lettering to the queue.
    dead_letter_queue: Option<String>,
    /// Whether the broker moves a rejected job to `dead_letter_queue`, as the consumer asked it to.
    broker_moves: bool,
}

impl<'a> Fate<'a> {
    /// Makes the rules, and the dead-letter queue that they need.
    pub(super) async fn new(
        queue: &'a Queue,
        chosen: Retries,
        terms: Option<Terms>,
    ) -> Result<Self> {
        let known = terms.unwrap_or_else(|| declared_terms(queue));
        let by_limit = known.delivery_limit.map(|limit| limit.saturating_add(1));
        let wanted = chosen.max_attempts.or(by_limit).unwrap_or(DEFAULT_ATTEMPTS);
        // RabbitMQ's own dead letters cannot show a reason, so there a copy is better.
        let declared = terms.is_none().then(|| declared_dead_letter_queue(queue)).flatten();
        let fallback = (!known.dead_letters).then(|| chosen.fallback_queue(queue));
        let fate = Self {
            queue,
            fairlane: terms.is_some(),
            // Past its limit, the broker would dispose of the job before the worker could.
            max_attempts: wanted.min(by_limit.unwrap_or(u32::MAX)),
            backoff: chosen.backoff.or((!known.backs_off).then_some(DEFAULT_BACKOFF)),
            dead_letter_queue: chosen.dead_letter_queue.or(declared).or(fallback),
            broker_moves: terms.is_some_and(|terms| !terms.dead_letters),
        };
        if let Some(dead) = &fate.dead_letter_queue {
            ensure_dead_letter_queue(&queue.connection, dead, queue.is_replicated()).await?;
        }
        Ok(fate)
    }

    /// Settles a delivery that has failed. `seed` varies its wait.
    pub(super) async fn fail(&self, it: Delivery, failure: Failure, seed: u64) -> Result<Settled> {
        let failures = it.failed_attempts().saturating_add(1);
        let last = failure.permanent || failures >= self.max_attempts;
        let (queue, reason) = (&self.queue.name, &failure.reason);
        tracing::warn!(?queue, ?reason, failures, dead_lettered = last, "a job has failed");
        let copied = match (last, &self.dead_letter_queue, self.backoff) {
            (true, None, _) => return it.reject_because(reason).await,
            // After a failover to RabbitMQ, a rejection would discard the job.
            (true, ..) if self.broker_moves && self.is_on_fairlane() => {
                return it.reject_because(reason).await;
            }
            (false, _, None) => return it.retry().await,
            (false, _, Some(backoff)) if self.fairlane => {
                let wait = backoff.jittered(failures, &mut fastrand::Rng::with_seed(seed));
                return it.retry_after(wait).await;
            }
            // The broker has the job back, so a copy would be a duplicate.
            _ if it.is_stale() => Ok(()),
            (true, Some(dead), _) => self.copy_to_dead_letters(&it, dead, reason).await,
            (false, _, Some(backoff)) => self.copy_to_wait(&it, backoff, failures).await,
        };
        match copied {
            Ok(()) => it.ack().await,
            Err(error) => {
                tracing::error!(?queue, %error, "a failed job could not be moved, and is requeued");
                it.retry_after(WAIT_AFTER_TROUBLE).await
            }
        }
    }

    fn is_on_fairlane(&self) -> bool {
        self.queue.connection.with(|session| session.support().extensions)
    }

    async fn copy_to_dead_letters(&self, job: &Delivery, dead: &str, reason: &str) -> Result<()> {
        let connection = &self.queue.connection;
        let queue = self.queue.name();
        let death = Table::new()
            .with("count", 1i64)
            .with("reason", "rejected")
            .with("queue", queue.as_str())
            .with("time", Value::Timestamp(since_epoch(&*connection.runtime).as_secs()))
            .with("exchange", &*job.exchange())
            .with("routing-keys", vec![Value::from(&*job.routing_key())]);
        let mut properties = for_copy(job);
        let headers = properties.headers.get_or_insert_default();
        headers.insert(arguments::DEATH, vec![Value::from(death)]);
        headers.insert(arguments::REJECTION_REASON, shortened(reason));
        let declare = || ensure_dead_letter_queue(connection, dead, self.queue.is_replicated());
        self.copy(job, dead, properties, declare).await
    }

    /// Parks the job in a queue that has no consumer, and returns it when its time to live is up.
    /// Each wait has its own queue, so that a short one never stands behind a long one.
    async fn copy_to_wait(&self, job: &Delivery, backoff: Backoff, failures: u32) -> Result<()> {
        let (home, wait) = (self.queue.name(), millis(backoff.after(failures)));
        let name = Name::new(&format!("{home}.retry.{wait}"))?;
        let arguments = Table::new()
            .with(arguments::QUEUE_TYPE, "quorum")
            .with(arguments::MESSAGE_TTL, wait)
            .with(arguments::DEAD_LETTER_EXCHANGE, "")
            .with(arguments::DEAD_LETTER_ROUTING_KEY, home.as_str())
            .with(arguments::DEAD_LETTER_STRATEGY, "at-least-once")
            .with(arguments::OVERFLOW, "reject-publish");
        let waiting =
            QueueDeclaration { name: name.clone(), durable: true, arguments, ..Default::default() };
        let mut properties = for_copy(job);
        properties.headers.get_or_insert_default().insert(EARLIER_ATTEMPTS, i64::from(failures));
        let connection = &self.queue.connection;
        let declare = || async { connection.call(Call::DeclareQueue(waiting)).await.map(drop) };
        self.copy(job, &name, properties, declare).await
    }

    /// Publishes a copy to `queue`, which is declared if it turns out to be missing.
    async fn copy<F: Future<Output = Result<()>>>(
        &self,
        job: &Delivery,
        queue: &str,
        properties: Properties,
        declare: impl FnOnce() -> F,
    ) -> Result<()> {
        let connection = &self.queue.connection;
        let publish = || {
            Publish::new(connection, Address::new("", queue), job.body())
                .properties(|all| all.clone_from(&properties))
        };
        let copying = async {
            match publish().await {
                Err(Error::Unroutable(_)) => declare().await?,
                outcome => return outcome,
            }
            publish().await
        };
        // RabbitMQ could discard a job that went back too often, so there it is safer to wait.
        if !self.is_on_fairlane() {
            return copying.await;
        }
        // A broker that is out of room needs its workers to go on and make some.
        if let Status::Blocked(_) = connection.with(|session| session.status()) {
            return Err(Error::TimedOut("the broker to unblock publishers"));
        }
        let outcome = within(&*connection.runtime, COPY_TIMEOUT, copying).await;
        outcome.unwrap_or(Err(Error::TimedOut("a confirm")))
    }
}

/// A job's properties, without those that would misdirect a copy or have it refused.
fn for_copy(job: &Delivery) -> Properties {
    let mut properties = Properties { expiration: None, user_id: None, ..job.properties() };
    if let Some(headers) = &mut properties.headers {
        for name in ["CC", arguments::DELAY, arguments::DELIVERY_COUNT, EARLIER_ATTEMPTS] {
            headers.remove(name);
        }
    }
    properties
}

/// What is known of a queue whose broker does not say: only what this client declared.
fn declared_terms(queue: &Queue) -> Terms {
    let limit = queue.argument(arguments::DELIVERY_LIMIT).and_then(Value::as_i64);
    Terms {
        delivery_limit: limit.and_then(|limit| limit.try_into().ok()),
        dead_letters: queue.argument(arguments::DEAD_LETTER_EXCHANGE).is_some(),
        backs_off: queue.argument(arguments::DELAYED_RETRY_TYPE).is_some(),
        timeout: None,
    }
}

fn declared_dead_letter_queue(queue: &Queue) -> Option<String> {
    let text = |name| queue.argument(name).and_then(Value::as_str);
    text(arguments::DEAD_LETTER_EXCHANGE).filter(|exchange| exchange.is_empty())?;
    text(arguments::DEAD_LETTER_ROUTING_KEY).map(String::from)
}
