//! One queue: its messages in each state, and its consumers.

mod arrival;
pub(crate) mod consumers;
mod delayed;
mod dispatch;
mod expiry;
mod order;
mod registry;

use std::collections::VecDeque;

pub(crate) use arrival::Arrival;
use consumers::{Consumers, Scene};
use delayed::Delayed;
pub(crate) use dispatch::{Next, Receiver};
pub(crate) use expiry::own_ttl;
use order::Backlog;
pub(crate) use order::Place;
pub(crate) use registry::Queues;

use super::{
    config::PolicyFactory,
    entry::{Entry, Flags},
    ids::{ConnectionId, QueueId},
    options::{DeadLetterTarget, Options},
    peers::Channels,
    services::{
        Services,
        agenda::{DeadLetter, DeadLetters},
        timers::Armed,
    },
};
use crate::{
    AckTimes, Counts, Message, Name, Time,
    delivery::{
        self, Death, Exit, Fate, Removal, Requeue, Target, WhileDelayed, WhileReady, WhileUnacked,
    },
    protocol::QueueDeclaration,
    store::{ItemId, Record},
};

/// A message that has failed and is still in its queue.
pub(crate) struct Repeater {
    pub(crate) id: ItemId,
    pub(crate) attempts: u16,
    /// Unless it is paged out.
    pub(crate) message: Option<Message>,
}

pub(crate) struct Queue {
    pub(crate) id: QueueId,
    pub(crate) declaration: QueueDeclaration,
    pub(crate) options: Options,
    /// The connection that an exclusive queue belongs to.
    pub(crate) owner: Option<ConnectionId>,
    /// The id of its definition, if the store has it.
    pub(crate) stored: Option<ItemId>,
    pub(crate) ready: Backlog,
    pub(crate) delayed: Delayed,
    /// How many of its messages channels hold.
    pub(crate) unacked: usize,
    pub(crate) consumers: Consumers,
    /// While it is, nothing is delivered.
    pub(crate) paused: bool,
    /// When it was last declared, fetched from or left by a consumer.
    pub(crate) last_used: Time,
    pub(crate) counts: Counts,
    pub(crate) ack_times: AckTimes,
    /// The message that has failed most often. When it leaves, the next to fail takes its place.
    pub(crate) repeater: Option<Repeater>,
    pub(crate) timer: Armed,
    /// The footprint of its entries whose payloads are in memory.
    resident_bytes: usize,
    on_agenda: bool,
}

/// What a worker adds as it rejects a message.
pub(crate) struct Rejection<'a> {
    pub(crate) remark: Option<&'a str>,
    /// Where the message goes if its queue has no dead-letter target.
    pub(crate) queue: Option<Name>,
}

impl Queue {
    pub(crate) fn new(
        id: QueueId,
        declaration: QueueDeclaration,
        options: Options,
        policy: Option<PolicyFactory>,
        now: Time,
    ) -> Self {
        Self {
            id,
            declaration,
            owner: None,
            stored: None,
            ready: Backlog::new(&options),
            delayed: Delayed::default(),
            unacked: 0,
            consumers: Consumers::new(&options, policy),
            options,
            paused: false,
            last_used: now,
            counts: Counts::default(),
            ack_times: AckTimes::default(),
            repeater: None,
            timer: Armed::default(),
            resident_bytes: 0,
            on_agenda: false,
        }
    }

    /// Has the queue served before the current batch ends.
    #[inline]
    pub(crate) fn schedule(&mut self, services: &mut Services) {
        if !std::mem::replace(&mut self.on_agenda, true) {
            services.agenda.queues.push_back(self.id);
        }
    }

    #[inline]
    pub(crate) fn scene<'a>(&self, channels: &'a Channels, services: &Services) -> Scene<'a> {
        Scene { now: services.now.time, backlog: self.ready.len(), channels }
    }

    /// Takes back a message that a channel held.
    #[inline]
    pub(crate) fn settle(
        &mut self,
        mut entry: Entry,
        event: WhileUnacked,
        rejection: Option<&Rejection<'_>>,
        services: &mut Services,
    ) {
        self.unacked -= 1;
        let Options { delivery_limit, backoff, .. } = &self.options;
        let fate = delivery::from_unacked(
            event,
            &mut entry.attempts,
            *delivery_limit,
            |cause, attempts| {
                let backoff = backoff.filter(|backoff| backoff.covers(cause))?;
                Some(backoff.delay(attempts, &mut services.rng))
            },
        );
        if let (WhileUnacked::Requeued(cause), Fate::Ready | Fate::Delayed(_)) = (event, fate) {
            self.note_requeue(&mut entry, cause, fate, services);
        }
        self.carry_out(entry, fate, rejection, services);
    }

    fn note_requeue(
        &mut self,
        entry: &mut Entry,
        cause: Requeue,
        fate: Fate,
        services: &mut Services,
    ) {
        self.counts.requeued += 1;
        services.counts.requeued += 1;
        entry.flags.insert(Flags::REDELIVERED);
        self.note_attempts(entry);
        if matches!(cause, Requeue::WorkerLost { .. }) && self.options.delivery_limit.is_some() {
            entry.flags.insert(Flags::SUSPECT);
        }
        if entry.is(Flags::DURABLE) {
            let now = services.now;
            let delay = if let Fate::Delayed(delay) = fate { Some(delay) } else { None };
            let retry_at = delay.map(|delay| now.to_wall(now.time + delay));
            services.journal.write(Record::Update(entry.id, entry.history(retry_at)));
        }
    }

    fn note_attempts(&mut self, entry: &Entry) {
        let Entry { id, attempts, .. } = *entry;
        if attempts > self.repeater.as_ref().map_or(0, |worst| worst.attempts) {
            self.repeater = Some(Repeater { id, attempts, message: entry.resident().cloned() });
        }
    }

    /// Takes out every ready and delayed message, and returns how many there were.
    pub(crate) fn clear(&mut self, removal: Removal, services: &mut Services) -> usize {
        let count = self.ready.len() + self.delayed.len();
        for entry in self.ready.take_all() {
            self.carry_out(
                entry,
                delivery::from_ready(WhileReady::Removed(removal)),
                None,
                services,
            );
        }
        for entry in self.delayed.take_all() {
            let fate = delivery::from_delayed(WhileDelayed::Removed(removal));
            self.carry_out(entry, fate, None, services);
        }
        count
    }

    /// Puts an entry where the state machine says. An unacked one is handed back, for its channel.
    #[inline(always)]
    pub(crate) fn carry_out(
        &mut self,
        mut entry: Entry,
        fate: Fate,
        rejection: Option<&Rejection<'_>>,
        services: &mut Services,
    ) -> Option<Entry> {
        match fate {
            Fate::Ready => self.ready.push(entry),
            Fate::Delayed(delay) => self.delayed.push(services.now.time + delay, entry),
            Fate::Unacked => {
                self.unacked += 1;
                self.ready.hold_key(&mut entry);
                return Some(entry);
            }
            Fate::Dead(death) => self.send_to_target(entry, death, rejection, services),
            Fate::Gone(exit) => {
                self.disown(&mut entry, services);
                self.retire(entry, exit, services);
            }
        }
        None
    }

    fn send_to_target(
        &mut self,
        mut entry: Entry,
        death: Death,
        rejection: Option<&Rejection<'_>>,
        services: &mut Services,
    ) {
        self.disown(&mut entry, services);
        let fallback = || rejection?.queue.clone().map(DeadLetterTarget::queue);
        let Some(target) = self.options.dead_letter.clone().or_else(fallback) else {
            return self.retire(entry, delivery::from_dead(death, Target::Absent), services);
        };
        let line = services.agenda.dead.entry(self.id).or_insert_with(|| DeadLetters {
            queue_name: self.declaration.name.clone(),
            letters: VecDeque::new(),
        });
        let remark = rejection.and_then(|it| it.remark).map(Into::into);
        line.letters.push_back(DeadLetter { entry, death, target, remark });
    }

    #[inline]
    fn disown(&mut self, entry: &mut Entry, services: &mut Services) {
        self.ready.forget(entry, &mut services.entry_bytes);
        self.repeater.take_if(|repeater| repeater.id == entry.id);
        if entry.resident().is_some() {
            self.resident_bytes -= entry.footprint();
        }
    }

    #[inline]
    fn retire(&mut self, entry: Entry, exit: Exit, services: &mut Services) {
        self.counts.count_exit(exit);
        services.retire(entry, exit);
    }
}
