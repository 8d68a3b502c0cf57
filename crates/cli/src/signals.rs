//! Being asked to stop.

use anyhow::{Context, Result};
use async_signal::{Signal, Signals};

const STOP: &[Signal] = if cfg!(unix) { &[Signal::Int, Signal::Term] } else { &[Signal::Int] };

/// A stream of each Ctrl-C and SIGTERM from now on, which then no longer end the process.
pub(crate) fn stop_requests() -> Result<Signals> {
    Signals::new(STOP).context("cannot listen for signals")
}
