//! Messages: an address, properties and a body in one shared allocation.

mod edit;
mod properties;
mod raw;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use triomphe::Arc;

pub use edit::Edit;
pub use properties::Properties;
use raw::RawProperties;
pub(crate) use raw::{Property, Traits};

use crate::{
    encoding::{EncodingError, Reader, short_len},
    table::{RawFields, Value},
};

/// One byte of [`Traits`], then the lengths of the exchange (1), key (1) and properties (3).
const PREFIX_LEN: usize = 6;
const MAX_PROPERTIES_LEN: usize = (1 << 24) - 1;

/// A message with its address. It never changes, and cloning it copies nothing.
///
/// Properties stay in their wire form, validated once, and are parsed only when asked for. A
/// message owns exactly its own bytes, so one that waits in a queue keeps no read buffer alive.
///
/// ```
/// use fairlane_core::{Message, Properties};
///
/// let message = Message::new("", "jobs", Properties::NONE, b"resize 1.png")?;
/// assert_eq!(message.routing_key(), b"jobs");
/// assert_eq!(message.body(), b"resize 1.png");
/// # Ok::<(), fairlane_core::encoding::EncodingError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Message(Arc<[u8]>);

/// The parts of a [`Message`], for code that needs them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts<'a> {
    /// The exchange that it was published to.
    pub exchange: &'a [u8],
    /// The key that it was published with.
    pub routing_key: &'a [u8],
    /// The encoded property flags and list.
    pub properties: &'a [u8],
    /// The payload.
    pub body: &'a [u8],
}

impl Message {
    /// Builds a message. `properties` is [`Properties::NONE`] or what [`Properties::encode`] wrote.
    ///
    /// Fails if the exchange or key is over 255 bytes, or the properties are malformed.
    #[inline]
    pub fn new(
        exchange: impl AsRef<[u8]>,
        routing_key: impl AsRef<[u8]>,
        properties: &[u8],
        body: &[u8],
    ) -> Result<Self, EncodingError> {
        let (exchange, routing_key) = (exchange.as_ref(), routing_key.as_ref());
        Self::from_parts(Parts { exchange, routing_key, properties, body })
    }

    fn from_parts(parts: Parts<'_>) -> Result<Self, EncodingError> {
        let Parts { exchange, routing_key, properties, body } = parts;
        let (len, max) = (properties.len(), MAX_PROPERTIES_LEN);
        if len > max {
            return Err(EncodingError::TooLong { what: "the property list", len, max });
        }
        let [_, high, middle, low] = (len as u32).to_be_bytes();
        let prefix: [u8; PREFIX_LEN] = [
            Traits::of(properties)?.0,
            short_len("the exchange name", exchange)?,
            short_len("the routing key", routing_key)?,
            high,
            middle,
            low,
        ];
        Ok(Self(concat([&prefix, exchange, routing_key, properties, body])))
    }

    /// Reads what [`as_bytes`](Self::as_bytes) gave, and validates it again.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, EncodingError> {
        let mut reader = Reader::new(bytes);
        let [_traits, exchange_len, key_len, high, middle, low] = reader.array()?;
        Self::from_parts(Parts {
            exchange: reader.take(exchange_len.into())?,
            routing_key: reader.take(key_len.into())?,
            properties: reader.take(u32::from_be_bytes([0, high, middle, low]) as usize)?,
            body: reader.rest(),
        })
    }

    /// The whole message, in a stable form that stores may keep: a byte that readers ignore, the
    /// big-endian lengths of the exchange (1 byte), key (1) and properties (3), then the four parts.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// All four parts at once.
    #[inline]
    pub fn parts(&self) -> Parts<'_> {
        let [key, properties, body] = self.starts();
        Parts {
            exchange: &self.0[PREFIX_LEN..key],
            routing_key: &self.0[key..properties],
            properties: &self.0[properties..body],
            body: &self.0[body..],
        }
    }

    /// Where the key, the properties and the body start.
    #[inline]
    fn starts(&self) -> [usize; 3] {
        let &[_, exchange, lengths @ ..] =
            self.0.first_chunk::<PREFIX_LEN>().expect("it is built so");
        let lengths = u32::from_be_bytes(lengths) as usize;
        let key = PREFIX_LEN + usize::from(exchange);
        let properties = key + (lengths >> 24);
        [key, properties, properties + (lengths & MAX_PROPERTIES_LEN)]
    }

    /// The exchange that it was published to; empty for the default exchange.
    #[inline]
    pub fn exchange(&self) -> &[u8] {
        &self.0[PREFIX_LEN..self.starts()[0]]
    }

    /// The key that it was published with. Like RabbitMQ, Fairlane does not require UTF-8.
    #[inline]
    pub fn routing_key(&self) -> &[u8] {
        let [key, properties, _] = self.starts();
        &self.0[key..properties]
    }

    /// The payload.
    #[inline]
    pub fn body(&self) -> &[u8] {
        &self.0[self.starts()[2]..]
    }

    /// The body, parsed as JSON.
    #[cfg(feature = "json")]
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_slice(self.body())
    }

    /// Parses all the properties.
    pub fn properties(&self) -> Properties {
        Properties::decode(self.parts().properties).expect("validated when the message was built")
    }

    /// Parses one header.
    pub fn header(&self, name: &str) -> Option<Value> {
        let mut headers = self.raw_headers();
        loop {
            let (key, value) = headers.try_next().ok()??;
            if key == name.as_bytes() {
                return value.decode(1).ok();
            }
        }
    }

    /// Whether its delivery mode asks for it to survive a restart.
    #[inline]
    pub fn is_persistent(&self) -> bool {
        self.traits().has(Traits::PERSISTENT)
    }

    /// How deep its headers nest: 1 if none of them is a table or an array.
    #[inline]
    pub fn header_depth(&self) -> u8 {
        match self.traits().has(Traits::NESTED) {
            true => self.raw_headers().deepest(1).expect("validated when the message was built"),
            false => 1,
        }
    }

    #[inline]
    pub(crate) fn traits(&self) -> Traits {
        Traits(self.0[0])
    }

    pub(crate) fn property(&self, property: Property) -> Option<&[u8]> {
        RawProperties::new(self.parts().properties).ok()?.find(property)
    }

    pub(crate) fn raw_headers(&self) -> RawFields<'_> {
        RawFields::new(self.property(Property::Headers).unwrap_or_default())
    }
}

#[inline]
fn concat<const N: usize>(pieces: [&[u8]; N]) -> Arc<[u8]> {
    let len = pieces.iter().map(|piece| piece.len()).sum();
    // Filling from an iterator ends in a loop over single bytes, which a short message would feel.
    let mut bytes = match [0; 4096].get(..len) {
        Some(zeros) => Arc::from(zeros),
        None => std::iter::repeat_n(0, len).collect(),
    };
    let mut rest = Arc::get_mut(&mut bytes).expect("it is not shared yet");
    for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
        let place;
        (place, rest) = rest.split_at_mut(piece.len());
        place.copy_from_slice(piece);
    }
    bytes
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("exchange", &String::from_utf8_lossy(self.exchange()))
            .field("routing_key", &String::from_utf8_lossy(self.routing_key()))
            .field("body_len", &self.body().len())
            .finish_non_exhaustive()
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.as_bytes())
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bytes(&bytes::Bytes::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
