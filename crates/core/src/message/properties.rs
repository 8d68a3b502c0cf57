//! A message's properties as typed fields.

use serde::{Deserialize, Serialize};

use super::raw::{Property, RawProperties, put_properties};
use crate::{
    encoding::{EncodingError, Reader},
    table::{RawFields, Table},
};

/// The properties of a message. Each string is at most 255 bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Properties {
    /// The body's MIME type.
    pub content_type: Option<String>,
    /// The body's MIME encoding.
    pub content_encoding: Option<String>,
    /// Whatever the application wants to say beside the body.
    pub headers: Option<Table>,
    /// 2 if the message is persistent; otherwise it is transient.
    pub delivery_mode: Option<u8>,
    /// Higher goes first, on a queue with priorities.
    pub priority: Option<u8>,
    /// Ties a reply to its request.
    pub correlation_id: Option<String>,
    /// Where a reply should go.
    pub reply_to: Option<String>,
    /// The time to live, as decimal milliseconds.
    pub expiration: Option<String>,
    /// The application's name for this message.
    pub message_id: Option<String>,
    /// Seconds since the Unix epoch.
    pub timestamp: Option<u64>,
    /// The application's name for this kind of message; AMQP's `type`.
    pub kind: Option<String>,
    /// The publisher's user name, which the broker checks.
    pub user_id: Option<String>,
    /// The publishing application.
    pub app_id: Option<String>,
    /// Reserved by AMQP, and carried unchanged.
    pub cluster_id: Option<String>,
}

impl Properties {
    /// The encoding of no properties at all.
    pub const NONE: &'static [u8] = &[0, 0];

    /// Reads the property flags and list. Bytes in a string that are not UTF-8 are replaced.
    pub fn decode(encoded: &[u8]) -> Result<Self, EncodingError> {
        let mut raw = RawProperties::new(encoded)?;
        let mut typed = Self::default();
        while let Some((property, content)) = raw.try_next()? {
            let text = || Some(String::from_utf8_lossy(content).into_owned());
            match property {
                Property::ContentType => typed.content_type = text(),
                Property::ContentEncoding => typed.content_encoding = text(),
                Property::Headers => typed.headers = Some(RawFields::new(content).decode(1)?),
                Property::DeliveryMode => typed.delivery_mode = content.first().copied(),
                Property::Priority => typed.priority = content.first().copied(),
                Property::CorrelationId => typed.correlation_id = text(),
                Property::ReplyTo => typed.reply_to = text(),
                Property::Expiration => typed.expiration = text(),
                Property::MessageId => typed.message_id = text(),
                Property::Timestamp => typed.timestamp = Some(Reader::new(content).u64()?),
                Property::Kind => typed.kind = text(),
                Property::UserId => typed.user_id = text(),
                Property::AppId => typed.app_id = text(),
                Property::ClusterId => typed.cluster_id = text(),
            }
        }
        Ok(typed)
    }

    /// Appends the property flags and list.
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<(), EncodingError> {
        fn text(field: &Option<String>) -> Option<&[u8]> {
            field.as_deref().map(str::as_bytes)
        }
        let mut headers = Vec::new();
        if let Some(table) = &self.headers {
            table.encode(&mut headers)?;
        }
        let timestamp = self.timestamp.map(u64::to_be_bytes);
        put_properties(out, |property| match property {
            Property::ContentType => text(&self.content_type),
            Property::ContentEncoding => text(&self.content_encoding),
            Property::Headers => headers.get(4..),
            Property::DeliveryMode => self.delivery_mode.as_ref().map(std::slice::from_ref),
            Property::Priority => self.priority.as_ref().map(std::slice::from_ref),
            Property::CorrelationId => text(&self.correlation_id),
            Property::ReplyTo => text(&self.reply_to),
            Property::Expiration => text(&self.expiration),
            Property::MessageId => text(&self.message_id),
            Property::Timestamp => timestamp.as_ref().map(|bytes| &bytes[..]),
            Property::Kind => text(&self.kind),
            Property::UserId => text(&self.user_id),
            Property::AppId => text(&self.app_id),
            Property::ClusterId => text(&self.cluster_id),
        })
    }
}
