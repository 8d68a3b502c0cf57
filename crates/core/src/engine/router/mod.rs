//! Exchanges and bindings: which queues a message goes to.

mod bindings;
mod exchange;
mod headers;
mod target;
mod topic;

use bindings::Bindings;
pub(crate) use bindings::Identity;
pub(crate) use exchange::Exchange;
use foldhash::HashMap;
use slotmap::SlotMap;
pub(crate) use target::{Routes, Target};

use super::{
    ids::{BindingId, ExchangeId, OrderedMap, QueueId},
    options::InvalidArgument,
    services::journal::Journal,
};
use crate::{Message, Name, Table, protocol::ExchangeDeclaration, store::ItemId};

const STANDARD: [(&str, &str); 7] = [
    ("amq.direct", "direct"),
    ("amq.fanout", "fanout"),
    ("amq.topic", "topic"),
    ("amq.headers", "headers"),
    ("amq.match", "headers"),
    ("amq.rabbitmq.log", "topic"),
    ("amq.rabbitmq.trace", "topic"),
];

/// Knows the named exchanges. The default exchange is only a look-up of a queue by its name.
#[derive(Default)]
pub(crate) struct Router {
    exchanges: SlotMap<ExchangeId, Exchange>,
    by_name: HashMap<Box<[u8]>, ExchangeId>,
    bindings: Bindings,
    exchange_argument_bytes: usize,
    pattern_bytes: usize,
    /// Scratch space for routing.
    visited: OrderedMap<ExchangeId, ()>,
    found: Vec<Target>,
}

impl Router {
    pub(crate) fn with_standard_exchanges() -> Self {
        let mut router = Self::default();
        for (name, kind) in STANDARD {
            let declaration = ExchangeDeclaration {
                name: Name::from_static(name),
                kind: Name::from_static(kind),
                durable: true,
                internal: name.starts_with("amq.rabbitmq."),
                ..ExchangeDeclaration::default()
            };
            router.insert(Exchange::new(declaration).expect("the standard types are known"));
        }
        router
    }

    #[inline]
    pub(crate) fn find(&self, name: &[u8]) -> Option<ExchangeId> {
        self.by_name.get(name).copied()
    }

    #[inline]
    pub(crate) fn exchange(&self, id: ExchangeId) -> &Exchange {
        &self.exchanges[id]
    }

    /// Not counting the standard ones.
    pub(crate) fn exchange_count(&self) -> usize {
        self.exchanges.len() - STANDARD.len()
    }

    pub(crate) fn binding_count(&self) -> usize {
        self.bindings.len()
    }

    pub(crate) fn argument_bytes(&self) -> usize {
        self.exchange_argument_bytes + self.pattern_bytes + self.bindings.argument_bytes
    }

    pub(crate) fn is_source(&self, id: ExchangeId) -> bool {
        self.bindings.leaving(id).next().is_some()
    }

    pub(crate) fn insert(&mut self, exchange: Exchange) {
        self.exchange_argument_bytes += exchange.declaration.arguments.footprint();
        self.by_name
            .insert(exchange.declaration.name.as_bytes().into(), self.exchanges.insert(exchange));
    }

    pub(crate) fn find_binding(&self, identity: &Identity) -> Option<BindingId> {
        self.bindings.find(identity)
    }

    /// Adds a binding that is not there yet. `store` is called if it is valid.
    pub(crate) fn bind(
        &mut self,
        identity: Identity,
        arguments: &Table,
        store: impl FnOnce() -> Option<ItemId>,
    ) -> Result<(), InvalidArgument> {
        let Identity { source, target, .. } = identity;
        let key = identity.key.clone();
        let id = self.bindings.insert(identity, arguments.footprint());
        let source = &mut self.exchanges[source];
        self.pattern_bytes -= source.pattern_bytes();
        let bound = source.bind(id, key.as_bytes(), arguments, target);
        self.pattern_bytes += source.pattern_bytes();
        match bound {
            Ok(()) => self.bindings.set_stored(id, store()),
            Err(_) => _ = self.bindings.remove(id),
        }
        bound
    }

    pub(crate) fn unbind_queue(&mut self, queue: QueueId, journal: &mut Journal) {
        self.unbind(self.bindings.reaching(Target::Queue(queue)).collect(), journal);
    }

    pub(crate) fn delete(&mut self, id: ExchangeId, journal: &mut Journal) {
        let mut doomed = Vec::new();
        self.remove_exchange(id, &mut doomed, journal);
        self.unbind(doomed, journal);
    }

    /// Removes bindings, and each auto-delete exchange that is thereby left without any.
    pub(crate) fn unbind(&mut self, mut doomed: Vec<BindingId>, journal: &mut Journal) {
        while let Some(binding) = doomed.pop() {
            let Some((identity, stored)) = self.bindings.remove(binding) else { continue };
            stored.into_iter().for_each(|id| journal.remove(id));
            let Some(source) = self.exchanges.get_mut(identity.source) else { continue };
            self.pattern_bytes -= source.pattern_bytes();
            source.unbind(binding, identity.key.as_bytes());
            self.pattern_bytes += source.pattern_bytes();
            if source.declaration.auto_delete && !self.is_source(identity.source) {
                self.remove_exchange(identity.source, &mut doomed, journal);
            }
        }
    }

    fn remove_exchange(
        &mut self,
        id: ExchangeId,
        doomed: &mut Vec<BindingId>,
        journal: &mut Journal,
    ) {
        let Some(exchange) = self.exchanges.remove(id) else { return };
        self.pattern_bytes -= exchange.pattern_bytes();
        let Exchange { declaration, stored, .. } = exchange;
        self.by_name.remove(declaration.name.as_bytes());
        self.exchange_argument_bytes -= declaration.arguments.footprint();
        stored.into_iter().for_each(|id| journal.remove(id));
        doomed
            .extend(self.bindings.leaving(id).chain(self.bindings.reaching(Target::Exchange(id))));
    }

    /// Appends the queues that `message` reaches from `start`, some perhaps twice.
    pub(crate) fn route(
        &mut self,
        start: ExchangeId,
        keys: &[&[u8]],
        message: &Message,
        queues: &mut Vec<QueueId>,
    ) {
        self.visited.clear();
        self.visited.insert(start, ());
        let mut next = 0;
        while let Some((&id, ())) = self.visited.get_index(next) {
            next += 1;
            let exchange = &mut self.exchanges[id];
            exchange.route(keys, message, &mut self.found);
            if let Some(alternate) = exchange.alternate.as_ref().filter(|_| self.found.is_empty()) {
                let alternate = self.by_name.get(alternate.as_bytes());
                self.found.extend(alternate.copied().map(Target::Exchange));
            }
            for target in self.found.drain(..) {
                match target {
                    Target::Queue(queue) => queues.push(queue),
                    Target::Exchange(exchange) => _ = self.visited.insert(exchange, ()),
                }
            }
        }
    }
}
