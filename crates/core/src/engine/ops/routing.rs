//! Finding the queues and requesters that a message goes to.

use slotmap::Key;

use crate::{
    Message, Value,
    engine::{
        Engine,
        ids::{ChannelId, ExchangeId},
        router::Routes,
        services::INVENTED_NAME_LEN,
    },
    message::Traits,
    protocol::arguments::REPLY_TO_QUEUE,
};

/// The headers that name further routing keys.
pub(super) const COPY_HEADERS: [&str; 2] = ["CC", "BCC"];

impl Engine {
    /// Finds where a message goes: by its routing key, and if `with_copies` by `CC` and `BCC`.
    #[inline]
    pub(in crate::engine) fn route(
        &mut self,
        exchange: Option<ExchangeId>,
        message: &Message,
        with_copies: bool,
        routes: &mut Routes,
    ) {
        routes.queues.clear();
        routes.replies.clear();
        if with_copies && message.traits().has(Traits::COPIED) {
            self.route_with_copies(exchange, message, routes);
        } else {
            self.route_keys(exchange, &[message.routing_key()], message, routes);
        }
        if routes.queues.len() > 1 {
            routes.queues.sort_unstable();
            routes.queues.dedup();
        }
    }

    #[cold]
    fn route_with_copies(
        &mut self,
        exchange: Option<ExchangeId>,
        message: &Message,
        routes: &mut Routes,
    ) {
        let copies = COPY_HEADERS.map(|name| message.header(name));
        let copies = copies.iter().flatten().filter_map(Value::as_array).flatten();
        let copies = copies.filter_map(Value::as_str).map(str::as_bytes);
        let mut keys: Vec<_> = copies.chain([message.routing_key()]).collect();
        keys.sort_unstable();
        keys.dedup();
        self.route_keys(exchange, &keys, message, routes);
    }

    #[inline(always)]
    fn route_keys(
        &mut self,
        exchange: Option<ExchangeId>,
        keys: &[&[u8]],
        message: &Message,
        routes: &mut Routes,
    ) {
        if let Some(exchange) = exchange {
            return self.router.route(exchange, keys, message, &mut routes.queues);
        }
        for &key in keys {
            if let Some(queue) = self.queues.find(key) {
                routes.queues.push(queue);
            } else if key
                .strip_prefix(REPLY_TO_QUEUE.as_bytes())
                .is_some_and(|id| id.len() == 1 + INVENTED_NAME_LEN)
            {
                // As in RabbitMQ, a reply to a requester that has gone still counts as routed.
                routes
                    .replies
                    .push(self.reply_addresses.get(key).copied().unwrap_or_else(ChannelId::null));
            }
        }
    }
}
