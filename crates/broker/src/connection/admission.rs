//! Which of a connection's requests may reach the engine while publishers are blocked.

use std::task::Context;

use event_listener::EventListener;
use fairlane_core::protocol::{ConnectionEvent, PUBLISH_WINDOW, Request, weight};
use futures::FutureExt;

use crate::pressure::{Level, Pressure, Shortage};

#[derive(Default)]
pub(super) struct Admission {
    /// Why the connection is blocked, which it is only once it has published during a shortage.
    blocked: Option<Shortage>,
    told_blocked: bool,
    /// The weight that it has published since, and that of its largest message among them.
    spent: usize,
    largest: usize,
    change: Option<EventListener>,
}

impl Admission {
    /// How many of `requests` may go on now. If that is not all, `cx` is woken when more may.
    pub(super) fn admit(
        &mut self,
        cx: &mut Context<'_>,
        pressure: &Pressure,
        requests: &[Request],
    ) -> usize {
        let mut admitted = 0;
        loop {
            admitted += self.count(pressure.level(), &requests[admitted..]);
            if admitted == requests.len() && self.blocked.is_none() {
                self.change = None;
                return admitted;
            }
            // The level is read once more after listening starts, so that no change is missed.
            match self.change.as_mut().map(|change| change.poll_unpin(cx).is_ready()) {
                Some(false) => return admitted,
                Some(true) | None => self.change = Some(pressure.listen()),
            }
        }
    }

    fn count(&mut self, level: Level, requests: &[Request]) -> usize {
        if level.shortage.is_none() {
            (self.blocked, self.spent, self.largest) = (None, 0, 0);
        }
        if level == Level::default() {
            return requests.len();
        }
        requests.iter().take_while(|request| self.allows(level, request)).count()
    }

    fn allows(&mut self, level: Level, request: &Request) -> bool {
        let Request::Publish { message, .. } = request else { return true };
        self.blocked = level.shortage;
        let (spent, largest) = (self.spent + weight(message), self.largest.max(weight(message)));
        let allowed = !level.halted && spent - largest <= PUBLISH_WINDOW;
        if allowed {
            (self.spent, self.largest) = (spent, largest);
        }
        allowed
    }

    /// What the connection has not yet been told.
    pub(super) fn news(&mut self) -> Option<ConnectionEvent> {
        let was_told = std::mem::replace(&mut self.told_blocked, self.blocked.is_some());
        match self.blocked {
            Some(shortage) => (!was_told).then(|| ConnectionEvent::Blocked(shortage.to_string())),
            None => was_told.then_some(ConnectionEvent::Unblocked),
        }
    }
}
