//! The client's test suite.
//!
//! Most tests are written once and run in memory and over TCP, under tokio, async-std and
//! `futures::executor`, and with Fairlane's extensions hidden. To run them on RabbitMQ:
//!
//! ```text
//! AMQP_URL=amqp://localhost cargo test -p fairlane --test client -- --ignored rabbitmq::
//! ```
//!
//! Those that are about time, or about what only Fairlane does, run on the manual clock.

#![cfg(all(feature = "broker", feature = "json", feature = "tcp"))]

/// Runs each `async fn(Place) -> Test` in every setting.
macro_rules! everywhere {
    (@in $setting:ident, $transport:ident, $executor:ident, #[$kind:meta], $($test:ident)*) => {
        mod $setting {
            use crate::place::{Executor, Transport, run};
            $(
                #[test]
                #[$kind]
                fn $test() {
                    run(Transport::$transport, Executor::$executor, |it| Box::pin(super::$test(it)));
                }
            )*
        }
    };
    ($($test:ident),* $(,)?) => {
        everywhere!(@in memory_tokio, Memory, Tokio, #[cfg(test)], $($test)*);
        everywhere!(@in memory_async_std, Memory, AsyncStd, #[cfg(test)], $($test)*);
        everywhere!(@in memory_futures, Memory, Futures, #[cfg(test)], $($test)*);
        everywhere!(@in tcp_tokio, Tcp, Tokio, #[cfg(test)], $($test)*);
        everywhere!(@in tcp_async_std, Tcp, AsyncStd, #[cfg(test)], $($test)*);
        everywhere!(@in tcp_futures, Tcp, Futures, #[cfg(test)], $($test)*);
        everywhere!(@in no_extensions, NoExtensions, Futures, #[cfg(test)], $($test)*);
        everywhere!(@in rabbitmq, RabbitMq, Tokio, #[ignore = "needs RabbitMQ at AMQP_URL"], $($test)*);
    };
}

mod channels;
mod consuming;
mod flow;
mod heartbeats;
mod place;
mod publishing;
mod reconnecting;
mod stage;
mod tap;
mod timing;
mod topology;
mod worker_timing;
mod working;
