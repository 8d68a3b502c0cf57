//! The broker over memory links and a memory disk, on the manual clock.

#![allow(clippy::unwrap_used, reason = "helpers of tests are tests too")]

mod login;
mod peer;
mod pressure;
mod stopping;
