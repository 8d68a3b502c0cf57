//! Why an operation was not done.

use fairlane_core::{Name, access::Access};

/// Why an operation was not done, or not to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpsError {
    /// The broker has no such virtual host.
    #[error("there is no virtual host {0:?}")]
    NoVirtualHost(Name),
    /// The virtual host has no such queue.
    #[error("there is no queue {0:?}")]
    NoQueue(String),
    /// The queue has no such consumer, or no longer.
    #[error("queue {queue:?} has no consumer {id}; list its consumers for their ids")]
    NoConsumer {
        /// The queue's name.
        queue: String,
        /// The id that was asked for.
        id: u64,
    },
    /// The handle's permissions do not allow it.
    #[error("this needs {access} permission on queue {queue:?}")]
    Forbidden {
        /// The queue's name.
        queue: String,
        /// What is needed.
        access: Access,
    },
    /// The store cannot write. What was done so far is kept.
    #[error("the store is low on disk; free some space and try again")]
    LowOnDisk,
    /// The broker has stopped.
    #[error("the broker has stopped")]
    Stopped,
}
