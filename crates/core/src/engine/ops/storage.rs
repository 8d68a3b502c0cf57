//! The engine's dealings with a store: starting from it, feeding it, and stopping.

use std::mem;

use foldhash::HashMap;

use crate::{
    Message, Now, Time,
    delivery::Death,
    engine::{
        Config, Engine,
        entry::Flags,
        ids::QueueId,
        router::Exchange,
        services::{agenda::DeadLetter, journal::Commit},
    },
    protocol::QueueDeclaration,
    store::{Definition, History, Item, ItemId, Placement, Record, Store, StoreError},
};

/// One round of work for a [`Store`].
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "the engine has forgotten these records"]
pub struct StoreWork {
    /// To [append](Store::append) as one group.
    pub records: Vec<Record>,
    /// To pass to [`Engine::synced`] once the records are safe.
    pub commit: Commit,
    /// Whether a confirm or a reply waits for that.
    pub awaited: bool,
    /// To [load](Store::load) after the append, and pass to [`Engine::loaded`].
    pub loads: Vec<ItemId>,
}

/// What is needed only while a store is read.
#[derive(Default)]
struct Recovery {
    /// Each stored queue, and when its latest message became ready.
    queues: HashMap<ItemId, (QueueId, Option<Time>)>,
    /// Items that belong to something that is gone.
    strays: Vec<ItemId>,
}

impl Engine {
    /// An engine that holds what `store` does, and keeps its durable state there.
    pub fn recover(config: Config, now: Now, store: &mut dyn Store) -> Result<Self, StoreError> {
        let mut engine = Self::new(config, now);
        let mut recovery = Recovery::default();
        let mut restored = Ok(());
        let highest = store.recover(&mut |item| match item {
            Item::Message(id, placement, history) => {
                engine.restore_message(id, placement, history, &mut recovery)
            }
            Item::Definition(id, definition) if restored.is_ok() => {
                restored = engine.restore_definition(id, *definition, &mut recovery);
            }
            Item::Definition(..) => {}
        })?;
        restored.map_err(|reason| StoreError::Failed(reason.into()))?;
        engine.services.journal.enable(highest);
        recovery.strays.into_iter().for_each(|id| engine.services.journal.remove(id));
        engine.run_agenda();
        Ok(engine)
    }

    fn restore_definition(
        &mut self,
        id: ItemId,
        definition: Definition,
        recovery: &mut Recovery,
    ) -> Result<(), String> {
        match definition {
            Definition::Queue(declaration) => {
                let queue = self.restore_queue(declaration)?;
                self.queues[queue].stored = Some(id);
                recovery.queues.insert(id, (queue, None));
            }
            Definition::Exchange(declaration) => {
                let name = declaration.name.clone();
                let exchange = Exchange::new(declaration);
                let mut exchange =
                    exchange.map_err(|error| format!("stored exchange {name:?}: {error}"))?;
                exchange.stored = Some(id);
                self.router.insert(exchange);
            }
            Definition::Binding(binding) => {
                let identity = self.identify(&binding).ok();
                let identity =
                    identity.filter(|identity| self.router.find_binding(identity).is_none());
                let bound = identity
                    .map(|identity| self.router.bind(identity, &binding.arguments, || Some(id)));
                if bound != Some(Ok(())) {
                    recovery.strays.push(id);
                }
            }
        }
        Ok(())
    }

    fn restore_queue(&mut self, declaration: QueueDeclaration) -> Result<QueueId, String> {
        let name = &declaration.name;
        let options = self.config.options(name, &declaration.arguments);
        let options = options.map_err(|error| format!("stored queue {name:?}: {error}"))?;
        let policy = self.config.policy(&options).unwrap_or_else(|error| {
            tracing::warn!(queue = ?name, %error, "its policy is not registered; using the fair one");
            None
        });
        Ok(self.add_queue(declaration, options, policy))
    }

    fn restore_message(
        &mut self,
        id: ItemId,
        placement: Placement,
        history: History,
        recovery: &mut Recovery,
    ) {
        let Some((queue, latest)) = recovery.queues.get_mut(&placement.queue) else {
            return recovery.strays.push(id);
        };
        let now = self.services.now;
        let mut ready_at = now.time_at(placement.ready_at);
        if !placement.delayed {
            // The order holds even if the wall clock has stepped.
            ready_at = latest.map_or(ready_at, |latest| latest.max(ready_at)).min(now.time);
            *latest = Some(ready_at);
        }
        self.queues[*queue].restore(id, placement, history, ready_at, &mut self.services);
    }

    /// Whether [`take_store_work`](Self::take_store_work) would give anything to do.
    #[inline]
    pub fn has_store_work(&self) -> bool {
        !self.services.journal.is_empty() || self.services.pager.has_requests()
    }

    /// The bytes of messages that have not been taken for the store. A driver keeps this bounded.
    pub fn unwritten_bytes(&self) -> usize {
        self.services.journal.unwritten_bytes
    }

    /// Everything that the store should do since the last call.
    pub fn take_store_work(&mut self) -> StoreWork {
        let (records, commit, awaited) = self.services.journal.take();
        StoreWork { records, commit, awaited, loads: self.services.pager.take_requests() }
    }

    /// Says that all records up to `commit` are safe, which releases confirms and replies.
    pub fn synced(&mut self, commit: Commit) {
        self.services.journal.synced = commit.max(self.services.journal.synced);
        self.peers.release(self.services.journal.synced);
    }

    /// Hands over payloads. One that failed for any reason but damage is asked for again.
    pub fn loaded(
        &mut self,
        now: Now,
        payloads: impl IntoIterator<Item = (ItemId, Result<Message, StoreError>)>,
    ) {
        self.advance(now);
        for (id, payload) in payloads {
            if let Some(queue) =
                self.services.pager.fill(id, payload).and_then(|id| self.queues.get_mut(id))
            {
                queue.schedule(&mut self.services);
            }
        }
        self.retry_postponed();
        self.run_agenda();
    }

    /// Goes on with the channels that wait for a payload, which may have come or gone.
    pub(in crate::engine) fn retry_postponed(&mut self) {
        for channel in mem::take(&mut self.awaiting_payloads) {
            self.replay(channel, |_| true);
        }
    }

    /// Ends the engine, and returns the last records to append before the store is closed.
    ///
    /// What is unacked comes back marked redelivered, and the stop does not count as an attempt.
    pub fn stop(mut self) -> Vec<Record> {
        let held = self.peers.channels.values().flat_map(|channel| channel.unacked.iter());
        let held = held.filter_map(|(_, delivery)| delivery.entry.as_ref());
        let held = held.map(|entry| (entry, entry.is(Flags::SUSPECT)));
        let dead = self.services.agenda.dead.values().flat_map(|line| &line.letters);
        let dead = dead.map(|DeadLetter { entry, death, .. }| {
            (entry, entry.is(Flags::SUSPECT) && *death != Death::DeliveryLimit)
        });
        for (entry, suspect) in held.chain(dead).filter(|(entry, _)| entry.is(Flags::DURABLE)) {
            let history = History { redelivered: true, suspect, ..entry.history(None) };
            self.services.journal.write(Record::Update(entry.id, history));
        }
        self.take_store_work().records
    }
}
