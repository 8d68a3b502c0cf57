//! Fairlane without a network or a clock: a [`Link`](fairlane_core::Link) over memory whose
//! [`Faults`] a test controls, and the [`ManualRuntime`], whose time is virtual.
//!
//! ```
//! use std::{future::poll_fn, time::Duration};
//!
//! use fairlane_core::protocol::{Call, Request};
//! use fairlane_transport_mem::{ManualRuntime, faulty_pair};
//!
//! let runtime = ManualRuntime::new();
//! let (mut client, mut broker, faults) = faulty_pair(runtime.handle());
//! faults.delay(Duration::from_secs(3));
//!
//! let (mut sent, mut received) = (vec![Request::call(1, Call::OpenChannel)], Vec::new());
//! runtime.block_on(poll_fn(|cx| client.poll_send(cx, &mut sent)))?;
//! runtime.block_on(poll_fn(|cx| broker.poll_recv(cx, &mut received)))?;
//! assert_eq!(received, [Request::call(1, Call::OpenChannel)]);
//! assert_eq!(runtime.elapsed(), Duration::from_secs(3));
//! # Ok::<(), fairlane_core::link::LinkError>(())
//! ```

#![forbid(unsafe_code)]

mod faults;
mod link;
#[cfg(test)]
mod loom_models;
mod manual;
mod pipe;
mod sync;

pub use faults::Faults;
pub use link::{faulty_pair, pair};
pub use manual::{Clock, ManualRuntime, Task};
