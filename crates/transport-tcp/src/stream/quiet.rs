//! Noticing that one direction of a link has been quiet.

use std::{
    sync::Arc,
    task::Context,
    time::{Duration, Instant},
};

use fairlane_core::{Runtime, runtime::Alarm};

/// Times a spell without traffic, from the first moment that somebody asks about it.
pub(super) struct Quiet {
    runtime: Arc<dyn Runtime>,
    alarm: Alarm,
    since: Option<Instant>,
}

impl Quiet {
    pub(super) fn new(runtime: Arc<dyn Runtime>) -> Self {
        Self { alarm: Alarm::new(runtime.clone()), runtime, since: None }
    }

    /// Notes traffic.
    pub(super) fn interrupt(&mut self) {
        self.since = None;
    }

    /// Whether the spell has reached `limit`, where zero is no limit. If not, `cx` is woken then.
    pub(super) fn has_lasted(&mut self, cx: &mut Context<'_>, limit: Duration) -> bool {
        if limit.is_zero() {
            return false;
        }
        let since = *self.since.get_or_insert_with(|| self.runtime.now());
        self.alarm.has_rung(cx, since + limit)
    }
}
