//! Running a function over a queue's jobs, with retries and dead letters.

mod attempt;
mod builder;
mod failure;
mod fate;
mod run;

pub use builder::Worker;
pub use failure::Failure;
