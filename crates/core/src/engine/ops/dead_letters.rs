//! Moving dead messages to their queues' dead-letter targets.
//!
//! The new entry and the end of the old one land in one group of records, so a move is atomic.

use std::mem;

use crate::{
    Message, Name,
    delivery::{self, Exit, Removal, Room, Target},
    engine::{
        Engine,
        death_record::Deaths,
        ids::QueueId,
        queue::Arrival,
        router::Routes,
        services::{
            agenda::{DeadLetter, DeadLetters},
            pager::Lookup,
        },
    },
    protocol::{QueueDeclaration, arguments::ORPHANS_QUEUE},
};

impl Engine {
    /// Moves the dead messages whose payloads are at hand. Returns whether there were any.
    pub(super) fn route_dead_letters(&mut self, fuel: &mut usize) -> bool {
        let before = *fuel;
        for (source, mut line) in mem::take(&mut self.services.agenda.dead) {
            while *fuel > 0 && self.route_first(source, &mut line) {
                *fuel -= 1;
            }
            self.put_back(source, line);
        }
        *fuel < before
    }

    /// Moves the messages that `work` kills at once, ahead of any that wait for their payloads.
    pub(super) fn with_dead_letters_first(&mut self, work: impl FnOnce(&mut Self)) {
        let waiting = mem::take(&mut self.services.agenda.dead);
        work(self);
        self.route_dead_letters(&mut { usize::MAX });
        waiting.into_iter().for_each(|(source, line)| self.put_back(source, line));
    }

    fn put_back(&mut self, source: QueueId, mut line: DeadLetters) {
        let newer = self.services.agenda.dead.remove(&source);
        line.letters.extend(newer.into_iter().flat_map(|newer| newer.letters));
        if !line.letters.is_empty() {
            self.services.agenda.dead.insert(source, line);
        }
    }

    fn route_first(&mut self, source: QueueId, line: &mut DeadLetters) -> bool {
        let Some(letter) = line.letters.front() else { return false };
        let pager = &mut self.services.pager;
        pager.read_ahead(source, &letter.entry, || line.letters.iter().map(|letter| &letter.entry));
        let exit = match pager.look_up(&letter.entry) {
            Lookup::Coming => return false,
            Lookup::Damaged => Exit::Removed(Removal::Damaged),
            Lookup::Here(message) => {
                let message = message.clone();
                delivery::from_dead(letter.death, self.republish(&message, letter, line))
            }
        };
        if let Some(queue) = self.queues.get_mut(source) {
            queue.counts.count_exit(exit);
        }
        self.services.retire(line.letters.pop_front().expect("it was at the front").entry, exit);
        true
    }

    fn republish(&mut self, message: &Message, letter: &DeadLetter, line: &DeadLetters) -> Target {
        let (queue_name, target) = (&line.queue_name, &letter.target);
        let deaths = Deaths::of(message, letter, queue_name, self.services.now.wall);
        let Ok(message) = deaths.write(message, letter, queue_name) else {
            return self.orphan(message.clone(), queue_name);
        };
        let mut routes = Routes::default();
        let exchange = self.router.find(target.exchange.as_bytes());
        if exchange.is_some() || target.exchange.is_empty() {
            self.route(exchange, &message, target.routing_key.is_none(), &mut routes);
        }
        let leads_somewhere = !routes.is_empty();
        routes.queues.retain(|&queue| !deaths.would_circle(&self.queues[queue].declaration.name));
        if leads_somewhere && routes.is_empty() {
            return Target::Cycle;
        }
        let mut taken = !routes.replies.is_empty();
        routes.replies.iter().for_each(|&requester| self.send_reply(requester, message.clone()));
        for queue in routes.queues {
            taken |= self.enqueue(queue, message.clone(), Arrival::DeadLettered) != Room::Full;
        }
        if taken { Target::Took } else { self.orphan(message, queue_name) }
    }

    fn orphan(&mut self, message: Message, source: &str) -> Target {
        if source == ORPHANS_QUEUE {
            return Target::Cycle;
        }
        let orphans = self.queues.find(ORPHANS_QUEUE.as_bytes()).unwrap_or_else(|| {
            tracing::warn!(queue = ?source, "dead letters lead to no queue; keeping them in {ORPHANS_QUEUE}");
            let name = Name::from_static(ORPHANS_QUEUE);
            let declaration = QueueDeclaration { name, durable: true, ..QueueDeclaration::default() };
            let options = self.config.options(ORPHANS_QUEUE, &declaration.arguments);
            self.add_queue(declaration, options.expect("its own arguments are valid"), None)
        });
        self.enqueue(orphans, message, Arrival::DeadLettered);
        Target::DeadEnd
    }
}
