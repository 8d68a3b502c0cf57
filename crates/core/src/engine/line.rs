//! A waiting line that can be left from any place at the same small cost.

use slab::Slab;

/// A member's place in a [`Line`]. It means nothing once that member has left.
#[derive(Clone, Copy)]
pub(crate) struct Ticket(u32);

struct Member<T> {
    value: T,
    before: Ticket,
    after: Ticket,
}

/// A ring, so that the back is just before the front.
pub(crate) struct Line<T> {
    members: Slab<Member<T>>,
    front: Option<Ticket>,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self { members: Slab::new(), front: None }
    }
}

impl<T: Copy> Line<T> {
    pub(crate) fn len(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn front(&self) -> Option<T> {
        self.front.map(|front| self.members[front.0 as usize].value)
    }

    pub(crate) fn join(&mut self, value: T) -> Ticket {
        let ticket = Ticket(self.members.vacant_key().try_into().expect("memory runs out first"));
        self.members.insert(Member { value, before: ticket, after: ticket });
        let front = *self.front.get_or_insert(ticket);
        self.link(self.members[front.0 as usize].before, ticket);
        self.link(ticket, front);
        ticket
    }

    pub(crate) fn leave(&mut self, ticket: Ticket) -> T {
        let Member { value, before, after } = self.members.remove(ticket.0 as usize);
        if self.members.is_empty() {
            self.front = None;
        } else {
            self.link(before, after);
            self.front = self.front.map(|front| if front.0 == ticket.0 { after } else { front });
        }
        value
    }

    pub(crate) fn pop_front(&mut self) -> Option<T> {
        self.front.map(|front| self.leave(front))
    }

    /// Every member, from the front.
    pub(crate) fn iter(&self) -> impl Iterator<Item = T> {
        let member = |ticket: Ticket| &self.members[ticket.0 as usize];
        let ring = std::iter::successors(self.front.map(member), move |it| Some(member(it.after)));
        ring.take(self.len()).map(|member| member.value)
    }

    fn link(&mut self, before: Ticket, after: Ticket) {
        self.members[before.0 as usize].after = after;
        self.members[after.0 as usize].before = before;
    }
}
