//! What this client has declared, so that it can declare it again after a reconnect.

use std::collections::BTreeMap;

use fairlane_core::{
    Name,
    protocol::{Binding, Call, Destination, ExchangeDeclaration, QueueDeclaration, Reply},
};

use super::channel::{Errand, Purpose};

/// Bindings to one destination, by source and key. They may differ in their arguments.
type Bindings = BTreeMap<(Name, Name), Vec<Binding>>;

/// A server-named queue gets a new name from each connection. It is known here, and to its
/// handles, by its first.
#[derive(Default)]
pub(super) struct Topology {
    exchanges: BTreeMap<Name, ExchangeDeclaration>,
    queues: BTreeMap<Name, QueueDeclaration>,
    queue_bindings: BTreeMap<Name, Bindings>,
    exchange_bindings: BTreeMap<Name, Bindings>,
    renamed: BTreeMap<Name, Name>,
}

impl Topology {
    /// Notes a call that has succeeded.
    pub(super) fn record(&mut self, call: Call, reply: &Reply) {
        match (call, reply) {
            (Call::DeclareQueue(queue), Reply::Queue { name, .. }) => {
                self.queues.insert(name.clone(), queue);
            }
            (Call::DeclareExchange(exchange), _) => {
                self.exchanges.insert(exchange.name.clone(), exchange);
            }
            (Call::DeleteQueue { name, .. }, _) => self.forget_queue(&name),
            (Call::DeleteExchange { name, .. }, _) => self.forget_exchange(&name),
            (Call::Bind(binding), _) => self.set_binding(binding, true),
            (Call::Unbind(binding), _) => self.set_binding(binding, false),
            _ => {}
        }
    }

    pub(super) fn is_auto_delete(&self, queue: &Name) -> bool {
        self.queues.get(queue).is_some_and(|queue| queue.auto_delete)
    }

    pub(super) fn forget_queue(&mut self, name: &Name) {
        self.queues.remove(name);
        self.queue_bindings.remove(name);
        self.renamed.remove(name);
    }

    fn forget_exchange(&mut self, name: &Name) {
        self.exchanges.remove(name);
        self.exchange_bindings.remove(name);
        for bindings in self.queue_bindings.values_mut().chain(self.exchange_bindings.values_mut())
        {
            bindings.retain(|(source, _), _| source != name);
        }
    }

    fn set_binding(&mut self, binding: Binding, bound: bool) {
        let bindings = match binding.destination.clone() {
            Destination::Queue(name) => self.queue_bindings.entry(name).or_default(),
            Destination::Exchange(name) => self.exchange_bindings.entry(name).or_default(),
        };
        let route = (binding.source.clone(), binding.key.clone());
        let mut alike = bindings.remove(&route).unwrap_or_default();
        let arguments = &binding.arguments;
        alike.retain(|other| {
            other.arguments.len() != arguments.len()
                || other.arguments.iter().any(|(name, value)| arguments.get(name) != Some(value))
        });
        alike.extend(bound.then_some(binding));
        if !alike.is_empty() {
            bindings.insert(route, alike);
        }
    }

    /// The calls that declare it all again, each after what it depends on.
    pub(super) fn restoration(&self) -> impl Iterator<Item = Errand> {
        let restore = |call, first_name| Errand { call, purpose: Purpose::Restore(first_name) };
        let exchanges = self.exchanges.values().cloned().map(Call::DeclareExchange);
        let queues = self.queues.iter().map(move |(name, queue)| {
            restore(Call::DeclareQueue(queue.clone()), queue.name.is_empty().then(|| name.clone()))
        });
        let bindings = self.queue_bindings.values().chain(self.exchange_bindings.values());
        let bindings = bindings.flat_map(BTreeMap::values).flatten().cloned().map(Call::Bind);
        let unnamed = move |call| restore(call, None);
        exchanges.map(unnamed).chain(queues).chain(bindings.map(unnamed))
    }

    pub(super) fn rename(&mut self, first: Name, current: Name) {
        self.renamed.insert(first, current);
    }

    pub(super) fn current_name(&self, queue: &Name) -> Name {
        self.renamed.get(queue).unwrap_or(queue).clone()
    }

    /// `call`, with its queue called what the broker calls it now.
    pub(super) fn addressed(&self, mut call: Call) -> Call {
        let queue = match &mut call {
            Call::CheckQueue(queue)
            | Call::PurgeQueue(queue)
            | Call::DeleteQueue { name: queue, .. }
            | Call::Bind(Binding { destination: Destination::Queue(queue), .. })
            | Call::Unbind(Binding { destination: Destination::Queue(queue), .. })
            | Call::Get { queue, .. } => queue,
            Call::Consume(consume) => &mut consume.queue,
            _ => return call,
        };
        *queue = self.current_name(queue);
        call
    }
}
