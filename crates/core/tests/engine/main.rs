//! The engine's behaviour, through its public interface and on a simulated clock.

#![allow(clippy::unwrap_used, reason = "helpers of tests are tests too")]

mod adaptive;
mod crowds;
mod dead_letters;
mod exits;
mod keys;
mod limits;
mod model;
mod policies;
mod retries;
mod rig;
mod shelf;
mod storage;
mod timeouts;
