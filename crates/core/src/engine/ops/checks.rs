//! Permissions and limits, and the words in which RabbitMQ refuses.

use std::fmt;

use super::Result;
use crate::{
    Name, Table, Value,
    access::Access,
    engine::{
        Engine,
        ids::{ChannelId, ExchangeId, QueueId},
        options::InvalidArgument,
        peers::connection::Session,
    },
    protocol::{Fault, ReplyCode},
};

pub(super) const RESERVED_PREFIX: &str = "amq.";

/// A queue or an exchange, by name.
#[derive(Clone, Copy)]
pub(super) enum Resource<'a> {
    Queue(&'a str),
    Exchange(&'a str),
}

impl<'a> Resource<'a> {
    fn kind_and_name(self) -> (&'static str, &'a str) {
        match self {
            Self::Queue(name) => ("queue", name),
            Self::Exchange(name) => ("exchange", name),
        }
    }
}

pub(super) fn precondition(explanation: impl fmt::Display) -> Fault {
    Fault::new(ReplyCode::PRECONDITION_FAILED, explanation)
}

/// Refuses one more of `what` if there are `count` already.
pub(super) fn check_limit(what: &str, count: usize, limit: usize) -> Result<()> {
    if count < limit {
        Ok(())
    } else {
        Err(precondition(format!("the limit of {limit} {what} is reached")))
    }
}

/// RabbitMQ drops line breaks from a name that is declared, deleted or bound.
pub(super) fn without_line_breaks(name: Name) -> Name {
    match name.contains(['\r', '\n']) {
        true => Name::new(&name.replace(['\r', '\n'], "")).expect("it has only got shorter"),
        false => name,
    }
}

pub(super) fn check_unreserved(resource: Resource<'_>) -> Result<()> {
    let (kind, name) = resource.kind_and_name();
    if !name.starts_with(RESERVED_PREFIX) {
        return Ok(());
    }
    let explanation = format!("{kind} name '{name}' contains reserved prefix '{RESERVED_PREFIX}*'");
    Err(Fault::new(ReplyCode::ACCESS_REFUSED, explanation))
}

fn quote(value: Option<Value>) -> String {
    let Some(value) = value else { return "none".into() };
    match (value.as_str(), value.as_i64(), value.as_bool()) {
        (Some(text), ..) => format!("'{text}'"),
        (_, Some(number), _) => format!("'{number}'"),
        (.., Some(flag)) => format!("'{flag}'"),
        _ => "a value of another type".into(),
    }
}

impl Engine {
    pub(super) fn describe(&self, resource: Resource<'_>) -> String {
        let (kind, name) = resource.kind_and_name();
        format!("{kind} '{name}' in vhost '{}'", self.config.virtual_host)
    }

    pub(super) fn not_found(&self, resource: Resource<'_>) -> Fault {
        Fault::new(ReplyCode::NOT_FOUND, format!("no {}", self.describe(resource)))
    }

    pub(super) fn invalid(&self, resource: Resource<'_>, invalid: InvalidArgument) -> Fault {
        let InvalidArgument { name, problem } = invalid;
        precondition(format!("invalid arg '{name}' for {}: {problem}", self.describe(resource)))
    }

    pub(super) fn inequivalent(
        &self,
        resource: Resource<'_>,
        field: &str,
        values: [Option<Value>; 2],
    ) -> Fault {
        let (resource, [received, current]) = (self.describe(resource), values.map(quote));
        precondition(format!(
            "inequivalent arg '{field}' for {resource}: received {received} but current is {current}"
        ))
    }

    /// Refuses a second declaration in which any of these flags, as received and current, differs.
    pub(super) fn check_flags(
        &self,
        resource: Resource<'_>,
        flags: &[(&str, [bool; 2])],
    ) -> Result<()> {
        match flags.iter().find(|(_, [received, current])| received != current) {
            Some((field, values)) => {
                Err(self.inequivalent(resource, field, values.map(|flag| Some(flag.into()))))
            }
            None => Ok(()),
        }
    }

    pub(super) fn session(&self, channel: ChannelId) -> &Session {
        &self.peers.connections[self.peers.channels[channel].address.connection].session
    }

    pub(super) fn permit(
        &self,
        channel: ChannelId,
        access: Access,
        resource: Resource<'_>,
    ) -> Result<()> {
        let resource = if let Resource::Exchange("") = resource {
            Resource::Exchange("amq.default")
        } else {
            resource
        };
        let (Resource::Queue(name) | Resource::Exchange(name)) = resource;
        let Session { permissions, user, .. } = self.session(channel);
        if permissions.allows(access, name) {
            return Ok(());
        }
        let resource = self.describe(resource);
        let explanation = format!("{access} access to {resource} refused for user '{user}'");
        Err(Fault::new(ReplyCode::ACCESS_REFUSED, explanation))
    }

    /// Refuses arguments that no link could carry and no store could keep, or that are too many.
    pub(super) fn check_arguments(&self, arguments: &Table) -> Result<()> {
        if arguments.is_empty() {
            return Ok(());
        }
        arguments.encode(&mut Vec::new()).map_err(precondition)?;
        self.check_argument_bytes(arguments)
    }

    pub(super) fn check_argument_bytes(&self, arguments: &Table) -> Result<()> {
        let bytes =
            self.queues.argument_bytes + self.router.argument_bytes() + arguments.footprint();
        check_limit("bytes of arguments", bytes, self.config.limits.argument_bytes)
    }

    /// An empty name stands for the queue that the channel last declared.
    pub(super) fn queue_name(&self, channel: ChannelId, name: Name) -> Result<Name> {
        let name =
            if name.is_empty() { self.peers.channels[channel].last_queue.clone() } else { name };
        match name.is_empty() {
            true => Err(Fault::new(ReplyCode::NOT_FOUND, "no previously declared queue")),
            false => Ok(name),
        }
    }

    /// The queue called `name` if there is one, unless it is exclusive to another connection.
    pub(super) fn look_up_queue(&self, channel: ChannelId, name: &str) -> Result<Option<QueueId>> {
        let Some(id) = self.queues.find(name.as_bytes()) else { return Ok(None) };
        let connection = self.peers.channels[channel].address.connection;
        match self.queues[id].owner {
            Some(owner) if owner != connection => Err(self.locked(name)),
            _ => Ok(Some(id)),
        }
    }

    pub(super) fn existing_queue(&self, channel: ChannelId, name: &str) -> Result<QueueId> {
        self.look_up_queue(channel, name)?.ok_or_else(|| self.not_found(Resource::Queue(name)))
    }

    /// The queue that `name` stands for, which the user must be free to read.
    pub(super) fn readable_queue(&self, channel: ChannelId, name: Name) -> Result<QueueId> {
        let name = self.queue_name(channel, name)?;
        self.permit(channel, Access::Read, Resource::Queue(&name))?;
        self.existing_queue(channel, &name)
    }

    pub(super) fn existing_exchange(&self, name: &str) -> Result<ExchangeId> {
        self.router.find(name.as_bytes()).ok_or_else(|| self.not_found(Resource::Exchange(name)))
    }

    pub(super) fn locked(&self, queue: &str) -> Fault {
        let queue = self.describe(Resource::Queue(queue));
        let explanation = format!(
            "cannot obtain exclusive access to locked {queue}. It belongs to another connection, \
             or its exclusive flag differs."
        );
        Fault::new(ReplyCode::RESOURCE_LOCKED, explanation)
    }
}
