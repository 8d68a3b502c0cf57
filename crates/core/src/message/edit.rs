//! Changed copies of a message, which keep byte for byte whatever they do not change.

use super::{Message, Property, raw::put_properties};
use crate::{encoding::EncodingError, table::Value};

/// Room for what dead-lettering adds to the headers.
const USUAL_ADDITION: usize = 512;

/// A list of changes to a [`Message`]; see [`Message::edit`].
#[derive(Debug)]
#[must_use = "an edit does nothing until it is applied"]
pub struct Edit<'a> {
    original: &'a Message,
    exchange: &'a [u8],
    routing_key: &'a [u8],
    reply_to: Option<&'a [u8]>,
    expiration: Option<&'a [u8]>,
    /// The headers that are set or removed.
    replaced: Vec<&'a str>,
    /// The encoding of those that are set.
    added: Result<Vec<u8>, EncodingError>,
}

impl Message {
    /// Starts a changed copy.
    pub fn edit(&self) -> Edit<'_> {
        Edit {
            original: self,
            exchange: self.exchange(),
            routing_key: self.routing_key(),
            reply_to: self.property(Property::ReplyTo),
            expiration: self.property(Property::Expiration),
            replaced: Vec::new(),
            added: Ok(Vec::new()),
        }
    }
}

impl<'a> Edit<'a> {
    /// Gives the copy another exchange and routing key.
    pub fn address(self, exchange: &'a [u8], routing_key: &'a [u8]) -> Self {
        Self { exchange, routing_key, ..self }
    }

    /// Sets the `reply-to` property.
    pub fn reply_to(self, address: &'a str) -> Self {
        Self { reply_to: Some(address.as_bytes()), ..self }
    }

    /// Sets or, with `None`, removes the `expiration` property.
    pub fn expiration(self, milliseconds: Option<&'a str>) -> Self {
        Self { expiration: milliseconds.map(str::as_bytes), ..self }
    }

    /// Sets a header.
    pub fn header(mut self, name: &'a str, value: &Value) -> Self {
        self.added = self.added.and_then(|mut added| {
            added.reserve(USUAL_ADDITION.saturating_sub(added.len()));
            value.encode_field(name, &mut added, 1).map(|()| added)
        });
        self.without_header(name)
    }

    /// Removes a header, if it is there.
    pub fn without_header(mut self, name: &'a str) -> Self {
        self.replaced.push(name);
        self
    }

    /// Builds the copy. Fails if a new value is too long or too deep.
    pub fn apply(self) -> Result<Message, EncodingError> {
        let headers = self.encode_headers()?;
        let had_headers = self.original.property(Property::Headers).is_some();
        let mut properties =
            Vec::with_capacity(self.original.parts().properties.len() + 4 + headers.len());
        put_properties(&mut properties, |property| match property {
            Property::Headers => (had_headers || !headers.is_empty()).then_some(&headers[..]),
            Property::ReplyTo => self.reply_to,
            Property::Expiration => self.expiration,
            _ => self.original.property(property),
        })?;
        Message::new(self.exchange, self.routing_key, &properties, self.original.body())
    }

    fn encode_headers(&self) -> Result<Vec<u8>, EncodingError> {
        let mut old = self.original.raw_headers();
        let mut before = old.rest();
        let added = self.added.as_ref().map_err(Clone::clone)?;
        let mut encoded = Vec::with_capacity(before.len() + added.len());
        while let Some((name, _)) = old.try_next()? {
            if !self.replaced.iter().any(|replaced| replaced.as_bytes() == name) {
                encoded.extend_from_slice(&before[..before.len() - old.rest().len()]);
            }
            before = old.rest();
        }
        encoded.extend_from_slice(added);
        Ok(encoded)
    }
}
