//! Results that someone is waiting for. Slots are reused, so a ticket allocates nothing.

use std::task::{Poll, Waker};

use slab::Slab;

use crate::wake::{Waiter, Wakeups};

/// A claim on one result. It is resolved once, and collected or abandoned once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub(super) usize);

enum Slot<T> {
    Awaited(Waiter),
    Resolved(T),
    Abandoned,
}

pub(super) struct Tickets<T>(Slab<Slot<T>>);

impl<T> Tickets<T> {
    pub(super) fn new() -> Self {
        Self(Slab::new())
    }

    pub(super) fn issue(&mut self) -> Ticket {
        Ticket(self.0.insert(Slot::Awaited(Waiter::default())))
    }

    /// Hands `result` back if nobody wants it any more.
    pub(super) fn resolve(
        &mut self,
        ticket: Ticket,
        result: T,
        wakeups: &mut Wakeups,
    ) -> Option<T> {
        let slot = &mut self.0[ticket.0];
        if let Slot::Awaited(waiter) = slot {
            wakeups.wake(waiter);
            *slot = Slot::Resolved(result);
            return None;
        }
        self.0.remove(ticket.0);
        Some(result)
    }

    /// Wakes the holder, to look at something other than the result.
    pub(super) fn nudge(&mut self, ticket: Ticket, wakeups: &mut Wakeups) {
        if let Slot::Awaited(waiter) = &mut self.0[ticket.0] {
            wakeups.wake(waiter);
        }
    }

    pub(super) fn peek(&self, ticket: Ticket) -> Option<&T> {
        if let Slot::Resolved(result) = &self.0[ticket.0] { Some(result) } else { None }
    }

    pub(super) fn poll(&mut self, ticket: Ticket, waker: &Waker, wakeups: &mut Wakeups) -> Poll<T> {
        match &mut self.0[ticket.0] {
            Slot::Awaited(waiter) => wakeups.park(waiter, waker),
            _ => self.void(ticket, wakeups).map_or(Poll::Pending, Poll::Ready),
        }
    }

    /// Gives up a ticket that is, or will be, resolved. Returns its result if that has come.
    pub(super) fn abandon(&mut self, ticket: Ticket, wakeups: &mut Wakeups) -> Option<T> {
        let slot = &mut self.0[ticket.0];
        let Slot::Awaited(waiter) = slot else { return self.void(ticket, wakeups) };
        wakeups.wake(waiter);
        *slot = Slot::Abandoned;
        None
    }

    /// Frees a ticket that nothing else refers to.
    pub(super) fn void(&mut self, ticket: Ticket, wakeups: &mut Wakeups) -> Option<T> {
        match self.0.remove(ticket.0) {
            Slot::Resolved(result) => return Some(result),
            Slot::Awaited(mut waiter) => wakeups.wake(&mut waiter),
            Slot::Abandoned => {}
        }
        None
    }
}
