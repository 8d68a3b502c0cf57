//! Declaring and deleting exchanges, and binding to them.

use super::{
    Result,
    checks::{
        RESERVED_PREFIX, Resource, check_limit, check_unreserved, precondition, without_line_breaks,
    },
};
use crate::{
    Name, Value,
    access::Access,
    engine::{
        Engine,
        ids::ChannelId,
        router::{Exchange, Identity, Target},
    },
    protocol::{
        Binding, Destination, ExchangeDeclaration, Fault, ReplyCode, arguments::ALTERNATE_EXCHANGE,
    },
    store::Definition,
};

/// The name of an exchange that is not the default one.
fn exchange_name(name: Name) -> Result<Name> {
    let name = without_line_breaks(name);
    match name.is_empty() {
        true => Err(Fault::new(
            ReplyCode::ACCESS_REFUSED,
            "operation not permitted on the default exchange",
        )),
        false => Ok(name),
    }
}

fn resource(destination: &Destination) -> Resource<'_> {
    match destination {
        Destination::Queue(name) => Resource::Queue(name),
        Destination::Exchange(name) => Resource::Exchange(name),
    }
}

impl Engine {
    pub(super) fn declare_exchange(
        &mut self,
        channel: ChannelId,
        mut declaration: ExchangeDeclaration,
    ) -> Result<()> {
        let name = exchange_name(declaration.name)?;
        declaration.name = name.clone();
        let resource = Resource::Exchange(&name);
        let mut exchange =
            Exchange::new(declaration).map_err(|error| self.invalid(resource, error))?;
        self.permit(channel, Access::Configure, resource)?;
        if let Some(id) = self.router.find(name.as_bytes()) {
            return self.check_equivalent_exchange(self.router.exchange(id), &exchange);
        }
        check_unreserved(resource)?;
        check_limit("exchanges", self.router.exchange_count(), self.config.limits.exchanges)?;
        self.check_arguments(&exchange.declaration.arguments)?;
        if let Some(alternate) = &exchange.alternate {
            self.permit(channel, Access::Read, resource)?;
            self.permit(channel, Access::Write, Resource::Exchange(alternate))?;
        }
        let definition = || Definition::Exchange(exchange.declaration.clone());
        exchange.stored = self.services.journal.define(exchange.declaration.durable, definition);
        self.router.insert(exchange);
        Ok(())
    }

    fn check_equivalent_exchange(&self, current: &Exchange, received: &Exchange) -> Result<()> {
        let alternates = [received, current].map(|it| it.alternate.as_deref().map(Value::from));
        let (current, received) = (&current.declaration, &received.declaration);
        let resource = Resource::Exchange(&current.name);
        if received.kind != current.kind {
            let kinds = [received, current].map(|it| Some(it.kind.as_str().into()));
            return Err(self.inequivalent(resource, "type", kinds));
        }
        if alternates[0] != alternates[1] {
            return Err(self.inequivalent(resource, ALTERNATE_EXCHANGE, alternates));
        }
        let flags = [
            ("durable", [received.durable, current.durable]),
            ("auto_delete", [received.auto_delete, current.auto_delete]),
            ("internal", [received.internal, current.internal]),
        ];
        self.check_flags(resource, &flags)
    }

    pub(super) fn check_exchange(&self, name: Name) -> Result<()> {
        self.existing_exchange(&exchange_name(name)?).map(drop)
    }

    pub(super) fn delete_exchange(
        &mut self,
        channel: ChannelId,
        name: Name,
        if_unused: bool,
    ) -> Result<()> {
        let name = exchange_name(name)?;
        let resource = Resource::Exchange(&name);
        if name.starts_with(RESERVED_PREFIX) {
            let explanation = format!("deletion of system {} not allowed", self.describe(resource));
            return Err(Fault::new(ReplyCode::ACCESS_REFUSED, explanation));
        }
        self.permit(channel, Access::Configure, resource)?;
        let Some(id) = self.router.find(name.as_bytes()) else { return Ok(()) };
        if if_unused && self.router.is_source(id) {
            return Err(precondition(format!("{} in use", self.describe(resource))));
        }
        self.router.delete(id, &mut self.services.journal);
        Ok(())
    }

    pub(super) fn bind(&mut self, channel: ChannelId, binding: Binding) -> Result<()> {
        let binding = self.check_binding(channel, binding)?;
        let identity = self.identify(&binding)?;
        self.check_unlocked(channel, &binding)?;
        if self.router.find_binding(&identity).is_some() {
            return Ok(());
        }
        check_limit("bindings", self.router.binding_count(), self.config.limits.bindings)?;
        self.check_argument_bytes(&binding.arguments)?;
        let durable = self.router.exchange(identity.source).declaration.durable
            && match identity.target {
                Target::Queue(queue) => self.queues[queue].declaration.durable,
                Target::Exchange(exchange) => self.router.exchange(exchange).declaration.durable,
            };
        let store =
            || self.services.journal.define(durable, || Definition::Binding(binding.clone()));
        let bound = self.router.bind(identity, &binding.arguments, store);
        bound.map_err(|error| self.invalid(Resource::Exchange(&binding.source), error))
    }

    pub(super) fn unbind(&mut self, channel: ChannelId, binding: Binding) -> Result<()> {
        let binding = self.check_binding(channel, binding)?;
        let found =
            self.identify(&binding).ok().and_then(|identity| self.router.find_binding(&identity));
        if let Some(found) = found {
            self.check_unlocked(channel, &binding)?;
            self.router.unbind(vec![found], &mut self.services.journal);
        }
        Ok(())
    }

    /// Refuses a binding to a queue that is exclusive to another connection.
    fn check_unlocked(&self, channel: ChannelId, binding: &Binding) -> Result<()> {
        match &binding.destination {
            Destination::Queue(name) => self.look_up_queue(channel, name).map(drop),
            Destination::Exchange(_) => Ok(()),
        }
    }

    /// Fills in the names that a binding may leave out, and checks that the user may make it.
    fn check_binding(&self, channel: ChannelId, binding: Binding) -> Result<Binding> {
        let Binding { source, destination, mut key, arguments } = binding;
        let destination = match destination {
            Destination::Exchange(name) => Destination::Exchange(exchange_name(name)?),
            Destination::Queue(given) => {
                let both_implied = given.is_empty() && key.is_empty();
                let name = self.queue_name(channel, without_line_breaks(given))?;
                if both_implied {
                    key = name.clone();
                }
                Destination::Queue(name)
            }
        };
        let source = exchange_name(source)?;
        self.permit(channel, Access::Write, resource(&destination))?;
        self.permit(channel, Access::Read, Resource::Exchange(&source))?;
        Ok(Binding { source, destination, key, arguments })
    }

    pub(super) fn identify(&self, binding: &Binding) -> Result<Identity> {
        let source = self.existing_exchange(&binding.source)?;
        let target = match &binding.destination {
            Destination::Queue(name) => self.queues.find(name.as_bytes()).map(Target::Queue),
            Destination::Exchange(name) => self.router.find(name.as_bytes()).map(Target::Exchange),
        };
        let target = target.ok_or_else(|| self.not_found(resource(&binding.destination)))?;
        Identity::new(source, target, binding.key.clone(), &binding.arguments).map_err(precondition)
    }
}
