//! The bounds on what peers can ask for.

use std::time::Duration;

/// The most that peers can ask for. A request past a limit is refused with an error that names it.
///
/// ```
/// let mut limits = fairlane_core::engine::Limits::default();
/// limits.message_size = 64 << 20;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of messages in memory, at which publishers wait. The default is 1 GiB.
    pub memory_budget: usize,
    /// Bytes in the body of one message. The default is 16 MiB.
    pub message_size: usize,
    /// How deep a message's headers may nest, up to [`MAX_NESTING`](crate::MAX_NESTING). The
    /// default is 32.
    pub header_depth: u8,
    /// Connections to the broker. The default is 100,000.
    pub connections: usize,
    /// How long a connection has to log in. The default is 10 seconds.
    pub login_timeout: Duration,
    /// Channels on one connection. The default is 2,047.
    pub channels_per_connection: u16,
    /// Channels in a virtual host. The default is 1,000,000.
    pub channels: usize,
    /// Queues in a virtual host. The default is 1,000,000.
    pub queues: usize,
    /// Exchanges in a virtual host. The default is 100,000.
    pub exchanges: usize,
    /// Bindings in a virtual host. The default is 1,000,000.
    pub bindings: usize,
    /// Consumers in a virtual host. The default is 1,000,000.
    pub consumers: usize,
    /// Bytes in the arguments of all a virtual host's queues, exchanges and bindings, and in the
    /// words of its topic patterns. The default is 256 MiB.
    pub argument_bytes: usize,
    /// Bytes of messages in all a virtual host's open transactions. The default is 256 MiB, and
    /// half the memory budget applies if that is less.
    pub transaction_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_budget: 1 << 30,
            message_size: 16 << 20,
            header_depth: 32,
            connections: 100_000,
            login_timeout: Duration::from_secs(10),
            channels_per_connection: 2047,
            channels: 1_000_000,
            queues: 1_000_000,
            exchanges: 100_000,
            bindings: 1_000_000,
            consumers: 1_000_000,
            argument_bytes: 256 << 20,
            transaction_bytes: 256 << 20,
        }
    }
}
