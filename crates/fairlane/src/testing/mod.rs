//! A real broker for unit tests, with a virtual clock, links that can fail and a disk that can lose
//! power. It needs no thread, socket or real time.
//!
//! An hour of retries:
//!
//! ```
//! use std::time::Duration;
//!
//! use fairlane::{Backoff, testing::TestBroker};
//!
//! const MINUTE: Duration = Duration::from_secs(60);
//!
//! let broker = TestBroker::new();
//! broker.block_on(async {
//!     let jobs = broker.connect().await?.queue("jobs").declare().await?;
//!     jobs.publish_json("1.png").await?;
//!     let worker = jobs.worker().max_attempts(7).backoff(Backoff::linear(10 * MINUTE, 10 * MINUTE));
//!     broker.spawn(worker.run(|_: String| async { Err("no disk") }));
//!
//!     broker.advance(59 * MINUTE).await;
//!     assert_eq!(broker.queue("jobs").await.dead.len(), 0);
//!     broker.advance(MINUTE).await;
//!     assert_eq!(broker.queue("jobs").await.dead.len(), 1);
//!     Ok::<_, fairlane::Error>(())
//! })?;
//! # Ok::<(), fairlane::Error>(())
//! ```
//!
//! Under `#[tokio::test]` or any other executor, leave out [`block_on`](TestBroker::block_on). The
//! clock then moves only in [`advance`](TestBroker::advance) and [`run`](TestBroker::run).

mod broker;
mod contents;
mod link;
#[cfg(feature = "tcp")]
mod port;
mod stage;
mod time;

pub use broker::TestBroker;
pub use contents::Contents;
pub use fairlane_transport_mem::{Clock, Task};
pub use link::TestLink;
