//! The names of the arguments and headers that mean something to a broker. Times are milliseconds.

/// The queue that keeps dead letters whose target leads to no queue.
pub const ORPHANS_QUEUE: &str = "fairlane.orphans";
/// The pseudo-queue of direct reply-to.
pub const REPLY_TO_QUEUE: &str = "amq.rabbitmq.reply-to";

/// Queue: `classic` or `quorum`.
pub const QUEUE_TYPE: &str = "x-queue-type";
/// Queue: how long a message may wait.
pub const MESSAGE_TTL: &str = "x-message-ttl";
/// Queue: how long the queue may go unused.
pub const EXPIRES: &str = "x-expires";
/// Queue: the most ready messages.
pub const MAX_LENGTH: &str = "x-max-length";
/// Queue: the most bytes in the bodies of ready messages.
pub const MAX_LENGTH_BYTES: &str = "x-max-length-bytes";
/// Queue: `drop-head`, `reject-publish` or `reject-publish-dlx`.
pub const OVERFLOW: &str = "x-overflow";
/// Queue: the highest priority that it tells apart.
pub const MAX_PRIORITY: &str = "x-max-priority";
/// Queue: where dead letters are published.
pub const DEAD_LETTER_EXCHANGE: &str = "x-dead-letter-exchange";
/// Queue: the routing key that dead letters get in place of their own.
pub const DEAD_LETTER_ROUTING_KEY: &str = "x-dead-letter-routing-key";
/// Queue: `at-most-once` or `at-least-once`. Fairlane's moves are atomic under both.
pub const DEAD_LETTER_STRATEGY: &str = "x-dead-letter-strategy";
/// Queue: how many failed attempts a message may have had and still be delivered.
pub const DELIVERY_LIMIT: &str = "x-delivery-limit";
/// Queue: whether one consumer gets everything until it leaves.
pub const SINGLE_ACTIVE_CONSUMER: &str = "x-single-active-consumer";
/// Queue: how long until an unsettled delivery is dead-lettered.
pub const ACK_TIMEOUT: &str = "x-ack-timeout";
/// Queue or consumer: how long until an unsettled delivery is requeued.
pub const CONSUMER_TIMEOUT: &str = "x-consumer-timeout";
/// Queue: `fair`, `adaptive`, or the name of a policy that is registered on the broker.
pub const DISPATCH: &str = "x-dispatch";
/// Queue: which requeues wait: `disabled`, `all`, `failed` or `returned`.
pub const DELAYED_RETRY_TYPE: &str = "x-delayed-retry-type";
/// Queue: the wait after the first attempt.
pub const DELAYED_RETRY_MIN: &str = "x-delayed-retry-min";
/// Queue: the longest wait.
pub const DELAYED_RETRY_MAX: &str = "x-delayed-retry-max";
/// Queue: `linear` or `exponential`.
pub const DELAYED_RETRY_BACKOFF: &str = "x-delayed-retry-backoff";
/// Queue: the header whose value is a message's key.
pub const KEY_HEADER: &str = "x-key-header";
/// Queue: the most messages per key that are unacked or waiting to be retried.
pub const KEY_CONCURRENCY: &str = "x-key-concurrency";

/// Exchange: the exchange that gets what this one cannot route.
pub const ALTERNATE_EXCHANGE: &str = "alternate-exchange";
/// Exchange: the type that an `x-delayed-message` exchange routes as.
pub const DELAYED_TYPE: &str = "x-delayed-type";
/// Binding: `all`, `any`, `all-with-x` or `any-with-x`.
pub const MATCH: &str = "x-match";

/// Consumer: higher is served first.
pub const CONSUMER_PRIORITY: &str = "x-priority";
/// Consumer: how many jobs it runs at once. It gets adaptive windows unless its queue names a
/// policy, and [`DELIVERY_COUNT`] on any queue.
pub const CONCURRENCY: &str = "x-concurrency";
/// Consumer: it sends [`Extend`](super::Request::Extend) as it starts each job that has a timeout,
/// and answers [`Reclaim`](super::Notice::Reclaim). Time in its buffer is not held against a job.
pub const REPORTS_STARTS: &str = "x-reports-starts";
/// Consumer: the queue that takes what it rejects, if its own queue has no dead-letter target.
pub const DEAD_LETTER_QUEUE: &str = "x-dead-letter-queue";

/// Header: how long the message is held before it is ready.
pub const DELAY: &str = "x-delay";
/// Header: the failed attempts so far, on a quorum queue or one with a delivery limit.
pub const DELIVERY_COUNT: &str = "x-delivery-count";
/// Header: where and why the message has been dead-lettered, newest first.
pub const DEATH: &str = "x-death";
/// Header: what the worker said as it rejected the message.
pub const REJECTION_REASON: &str = "x-rejection-reason";

/// Where the dead letters of `queue` go if nobody has chosen a place.
pub fn default_dead_letter_queue(queue: &str) -> String {
    format!("{queue}.dead")
}
