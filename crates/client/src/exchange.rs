//! Exchanges, and the patterns that bind to them.

use std::sync::Arc;

use fairlane_core::{
    Name, Table, Value,
    protocol::{Binding, Call, Destination, ExchangeDeclaration, arguments},
};

use crate::{
    error::Result,
    publish::{Address, Publish},
    shared::Connection,
};

/// How an exchange routes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Routing {
    /// To the bindings whose key equals the message's.
    Direct,
    /// To every binding.
    Fanout,
    /// To the bindings whose pattern matches the key, word by dotted word: `*` is one word, and
    /// `#` any number.
    Topic,
    /// To the bindings whose headers match the message's.
    Headers,
}

/// An [`Exchange`] that is yet to be declared. By default it is durable and direct.
#[derive(Clone, Debug)]
#[must_use = "an exchange does nothing until it is declared"]
pub struct ExchangeBuilder {
    connection: Arc<Connection>,
    name: String,
    routing: Routing,
    delayed: bool,
    declaration: ExchangeDeclaration,
}

impl ExchangeBuilder {
    pub(crate) fn new(connection: Arc<Connection>, name: String) -> Self {
        let declaration = ExchangeDeclaration { durable: true, ..ExchangeDeclaration::default() };
        Self { connection, name, routing: Routing::Direct, delayed: false, declaration }
    }

    /// How it routes.
    pub fn routing(self, routing: Routing) -> Self {
        Self { routing, ..self }
    }

    /// Makes it an `x-delayed-message` exchange, which RabbitMQ needs for
    /// [delays](Publish::delay) and gets from a plugin. That plugin reports every delayed message
    /// as unroutable, so publish them with [`allow_unroutable`](Publish::allow_unroutable).
    pub fn delayed(self) -> Self {
        Self { delayed: true, ..self }
    }

    /// Lets it be lost when the broker restarts.
    pub fn transient(mut self) -> Self {
        self.declaration.durable = false;
        self
    }

    /// Deletes it when the last binding from it is removed.
    pub fn auto_delete(mut self) -> Self {
        self.declaration.auto_delete = true;
        self
    }

    /// Lets only other exchanges send it messages.
    pub fn internal(mut self) -> Self {
        self.declaration.internal = true;
        self
    }

    /// Passes on to `other` whatever it cannot route.
    pub fn alternate(self, other: &Exchange) -> Self {
        self.argument(arguments::ALTERNATE_EXCHANGE, other.name())
    }

    /// Sets an argument that has no method here.
    pub fn argument(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.declaration.arguments.insert(name, value);
        self
    }

    /// Creates the exchange, or checks that it exists with the same options. It is declared again
    /// after a reconnect.
    pub async fn declare(self) -> Result<Exchange> {
        let exchange = self.handle()?;
        let mut declaration = self.declaration;
        let mut kind = match self.routing {
            Routing::Direct => "direct",
            Routing::Fanout => "fanout",
            Routing::Topic => "topic",
            Routing::Headers => "headers",
        };
        if self.delayed {
            declaration.arguments.insert(arguments::DELAYED_TYPE, kind);
            kind = "x-delayed-message";
        }
        (declaration.name, declaration.kind) = (exchange.name.clone(), Name::from_static(kind));
        self.connection.call(Call::DeclareExchange(declaration)).await?;
        Ok(exchange)
    }

    /// Uses an exchange that exists, whatever its options, such as `amq.topic`. Fails if there is
    /// none.
    pub async fn existing(self) -> Result<Exchange> {
        let exchange = self.handle()?;
        self.connection.call(Call::CheckExchange(exchange.name.clone())).await?;
        Ok(exchange)
    }

    fn handle(&self) -> Result<Exchange> {
        let name = Name::new(&self.name)?;
        Ok(Exchange { connection: self.connection.clone(), name, delayed: self.delayed })
    }
}

/// A handle to an exchange, which routes messages to the queues that are bound to it.
#[derive(Clone, Debug)]
pub struct Exchange {
    connection: Arc<Connection>,
    name: Name,
    delayed: bool,
}

impl Exchange {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Publishes bytes or text.
    #[inline]
    pub fn publish<'a, B: AsRef<[u8]>>(&'a self, routing_key: &'a str, body: B) -> Publish<'a, B> {
        let address = Address { delays: self.delayed, ..Address::new(&self.name, routing_key) };
        Publish::new(&self.connection, address, body)
    }

    /// Publishes `payload` as JSON.
    #[cfg(feature = "json")]
    pub fn publish_json<'a>(
        &'a self,
        routing_key: &'a str,
        payload: &(impl serde::Serialize + ?Sized),
    ) -> Publish<'a, Vec<u8>> {
        self.publish(routing_key, Vec::new()).json(payload)
    }

    /// Has `source` pass on to this exchange the messages that match `pattern`.
    pub async fn bind(&self, source: &Exchange, pattern: impl Into<Pattern>) -> Result<()> {
        let binding = pattern.into().binding(source, Destination::Exchange(self.name.clone()))?;
        self.connection.call(Call::Bind(binding)).await.map(drop)
    }

    /// Undoes [`bind`](Self::bind).
    pub async fn unbind(&self, source: &Exchange, pattern: impl Into<Pattern>) -> Result<()> {
        let binding = pattern.into().binding(source, Destination::Exchange(self.name.clone()))?;
        self.connection.call(Call::Unbind(binding)).await.map(drop)
    }

    /// Deletes the exchange and its bindings.
    pub async fn delete(&self) -> Result<()> {
        self.remove(false).await
    }

    /// Deletes the exchange, or fails if anything is bound to it.
    pub async fn delete_if_unused(&self) -> Result<()> {
        self.remove(true).await
    }

    async fn remove(&self, if_unused: bool) -> Result<()> {
        let call = Call::DeleteExchange { name: self.name.clone(), if_unused };
        self.connection.call(call).await.map(drop)
    }
}

/// Which of an exchange's messages a binding takes. A string is a routing key or a topic pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    key: String,
    arguments: Table,
}

impl Pattern {
    /// Messages that have all of these headers, for [`Routing::Headers`].
    pub fn all_headers(headers: Table) -> Self {
        Self::headers(headers, "all", "all-with-x")
    }

    /// Messages that have any of these headers, for [`Routing::Headers`].
    pub fn any_header(headers: Table) -> Self {
        Self::headers(headers, "any", "any-with-x")
    }

    /// Brokers skip headers that start with `x-`, unless they are told not to.
    fn headers(headers: Table, plain: &str, with_x: &str) -> Self {
        let has_x = headers.iter().any(|(name, _)| name.starts_with("x-"));
        let arguments = headers.with(arguments::MATCH, if has_x { with_x } else { plain });
        Self { key: String::new(), arguments }
    }

    pub(crate) fn binding(self, source: &Exchange, destination: Destination) -> Result<Binding> {
        let (source, key) = (source.name.clone(), Name::new(&self.key)?);
        Ok(Binding { source, destination, key, arguments: self.arguments })
    }
}

impl<K: Into<String>> From<K> for Pattern {
    fn from(key: K) -> Self {
        Self { key: key.into(), arguments: Table::new() }
    }
}
