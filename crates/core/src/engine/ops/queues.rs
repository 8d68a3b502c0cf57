//! Declaring, purging and deleting queues.

use super::{
    Result,
    checks::{Resource, check_limit, check_unreserved, precondition, without_line_breaks},
    consume::wire_count,
};
use crate::{
    Name, Table, Value,
    access::Access,
    delivery::Removal,
    engine::{
        Engine,
        config::PolicyFactory,
        ids::{ChannelId, QueueId},
        options::{self, Options},
        queue::Queue,
        services::timers::Timer,
    },
    protocol::{
        Fault, Notice, QueueDeclaration, Reply, ReplyCode,
        arguments::{DEAD_LETTER_EXCHANGE, REPLY_TO_QUEUE},
    },
    store::Definition,
};

/// The most distinct unknown arguments that are logged.
const MAX_WARNINGS: usize = 256;

impl Engine {
    pub(super) fn declare_queue(
        &mut self,
        channel: ChannelId,
        mut declaration: QueueDeclaration,
    ) -> Result<Reply> {
        declaration.name = without_line_breaks(declaration.name);
        declaration.durable &= !declaration.exclusive;
        if declaration.name.starts_with(REPLY_TO_QUEUE) {
            return self.check_queue(channel, declaration.name);
        }
        check_unreserved(Resource::Queue(&declaration.name))?;
        let server_named = declaration.name.is_empty();
        if server_named {
            declaration.name = self.services.invent_name("amq.gen-");
        }
        self.permit(channel, Access::Configure, Resource::Queue(&declaration.name))?;
        let id = match self.look_up_queue(channel, &declaration.name)? {
            Some(id) => {
                self.check_equivalent(&self.queues[id].declaration, &declaration).map(|()| id)
            }
            None => self.create_queue(channel, declaration, server_named),
        }?;
        Ok(self.report_queue(channel, id))
    }

    pub(super) fn check_queue(&mut self, channel: ChannelId, name: Name) -> Result<Reply> {
        let name = without_line_breaks(name);
        if name == REPLY_TO_QUEUE || self.reply_addresses.contains_key(name.as_bytes()) {
            return Ok(Reply::Queue { name, messages: 0, consumers: 1 });
        }
        let id = self.existing_queue(channel, &name)?;
        Ok(self.report_queue(channel, id))
    }

    fn report_queue(&mut self, channel: ChannelId, id: QueueId) -> Reply {
        let queue = &mut self.queues[id];
        queue.last_used = self.services.now.time;
        self.peers.channels[channel].last_queue = queue.declaration.name.clone();
        Reply::Queue {
            name: queue.declaration.name.clone(),
            messages: wire_count(queue.ready.len()),
            consumers: wire_count(queue.consumers.running()),
        }
    }

    fn check_equivalent(
        &self,
        current: &QueueDeclaration,
        received: &QueueDeclaration,
    ) -> Result<()> {
        let resource = Resource::Queue(&current.name);
        if current.exclusive != received.exclusive {
            return Err(self.locked(&current.name));
        }
        let flags = [
            ("durable", [received.durable, current.durable]),
            ("auto_delete", [received.auto_delete, current.auto_delete]),
        ];
        self.check_flags(resource, &flags)?;
        let Some(name) = options::first_difference(&current.arguments, &received.arguments) else {
            return Ok(());
        };
        let values = [received, current].map(|it| options::compared(&it.arguments, name));
        Err(self.inequivalent(resource, name, values))
    }

    fn create_queue(
        &mut self,
        channel: ChannelId,
        declaration: QueueDeclaration,
        server_named: bool,
    ) -> Result<QueueId> {
        let QueueDeclaration { name, durable, exclusive, auto_delete, arguments } = &declaration;
        let resource = Resource::Queue(name);
        check_limit("queues", self.queues.len(), self.config.limits.queues)?;
        self.check_arguments(arguments)?;
        let options =
            self.config.options(name, arguments).map_err(|error| self.invalid(resource, error))?;
        let policy = self.config.policy(&options).map_err(|error| self.invalid(resource, error))?;
        if options.quorum && (server_named || !durable || *auto_delete) {
            return Err(precondition(format!(
                "{} is a quorum queue, so it must be named, durable, and neither exclusive nor auto-delete",
                self.describe(resource)
            )));
        }
        // A target that a rule supplies is the operator's choice, and needs no permission.
        if let Some(target) = arguments.get(DEAD_LETTER_EXCHANGE).and_then(Value::as_str) {
            self.permit(channel, Access::Read, resource)?;
            self.permit(channel, Access::Write, Resource::Exchange(target))?;
        }
        if options.quorum {
            tracing::info!(queue = ?name, "a quorum queue is kept as a durable queue on this one node");
        }
        self.warn_of_unknown(name, arguments);

        let owner = exclusive.then_some(self.peers.channels[channel].address.connection);
        let id = self.add_queue(declaration, options, policy);
        self.queues[id].owner = owner;
        owner.map(|owner| self.peers.connections[owner].exclusive_queues.insert(id, ()));
        Ok(id)
    }

    /// Adds a queue that has been checked, and stores it if it is durable.
    pub(super) fn add_queue(
        &mut self,
        declaration: QueueDeclaration,
        options: Options,
        policy: Option<PolicyFactory>,
    ) -> QueueId {
        let definition = || Definition::Queue(declaration.clone());
        let stored = self.services.journal.define(declaration.durable, definition);
        let now = self.services.now.time;
        let queue = self.queues.insert(|id| Queue::new(id, declaration, options, policy, now));
        queue.stored = stored;
        queue.schedule(&mut self.services);
        queue.id
    }

    fn warn_of_unknown(&mut self, queue: &str, arguments: &Table) {
        for (argument, nearest) in
            options::unknown(arguments).filter(|(name, _)| name.starts_with("x-"))
        {
            if self.warned_of.len() < MAX_WARNINGS && self.warned_of.insert(argument.into()) {
                tracing::warn!(
                    ?queue,
                    ?argument,
                    nearest = nearest(),
                    "ignoring an unknown queue argument"
                );
            }
        }
    }

    pub(super) fn purge_queue(&mut self, channel: ChannelId, name: Name) -> Result<Reply> {
        let id = self.readable_queue(channel, name)?;
        Ok(Reply::Purged(wire_count(self.queues[id].clear(Removal::Purged, &mut self.services))))
    }

    pub(super) fn delete_queue(
        &mut self,
        channel: ChannelId,
        name: Name,
        if_unused: bool,
        if_empty: bool,
    ) -> Result<Reply> {
        let name = self.queue_name(channel, without_line_breaks(name))?;
        let resource = Resource::Queue(&name);
        self.permit(channel, Access::Configure, resource)?;
        let Some(id) = self.look_up_queue(channel, &name)? else { return Ok(Reply::Deleted(0)) };
        let queue = &self.queues[id];
        if queue.options.quorum && (if_unused || if_empty) {
            let explanation =
                format!("cannot delete quorum {} on a condition", self.describe(resource));
            return Err(Fault::new(ReplyCode::NOT_IMPLEMENTED, explanation));
        }
        if if_unused && queue.consumers.running() > 0 {
            return Err(precondition(format!("{} in use", self.describe(resource))));
        }
        if if_empty && queue.ready.len() + queue.delayed.len() > 0 {
            return Err(precondition(format!("{} not empty", self.describe(resource))));
        }
        Ok(Reply::Deleted(wire_count(self.remove_queue_for(Some(channel), id))))
    }

    /// Ends the consumers of a queue that is being deleted, and sees that they are told.
    fn end_consumers(&mut self, id: QueueId, caller: Option<ChannelId>) {
        let consumers = self.queues[id].consumers.iter().map(|(_, consumer)| consumer);
        let running = consumers.filter(|consumer| !consumer.standing.cancelled);
        let running: Vec<_> = running.map(|it| (it.channel, it.address, it.tag.clone())).collect();
        for (channel, address, tag) in running {
            self.detach_consumer(channel, &tag);
            match self.session(channel).capabilities.consumer_cancel_notify {
                true if caller == Some(channel) => self.cancelled_by_call.push(tag),
                true => self.peers.notify(address, Notice::Cancelled(tag)),
                false => {}
            }
        }
    }

    /// Deletes a queue, and returns how many messages waited in it. Unacked ones end when settled.
    pub(super) fn remove_queue(&mut self, id: QueueId) -> usize {
        self.remove_queue_for(None, id)
    }

    fn remove_queue_for(&mut self, caller: Option<ChannelId>, id: QueueId) -> usize {
        if self.queues.get(id).is_none() {
            return 0;
        }
        self.end_consumers(id, caller);
        let mut queue = self.queues.remove(id).expect("it was found above");
        let messages = queue.clear(Removal::QueueDeleted, &mut self.services);
        // The keys of its unacked messages end with it.
        self.services.entry_bytes -= queue.ready.key_bytes();
        self.services.timers.disarm(Timer::Queue(id), &mut queue.timer);
        self.router.unbind_queue(id, &mut self.services.journal);
        queue.stored.into_iter().for_each(|stored| self.services.journal.remove(stored));
        if let Some(owner) = queue.owner {
            self.peers.connections[owner].exclusive_queues.swap_remove(&id);
        }
        messages
    }
}
