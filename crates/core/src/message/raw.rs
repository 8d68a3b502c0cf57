//! A message's properties, read in place.

use crate::{
    encoding::{EncodingError, Reader},
    table::RawFields,
};

/// The basic properties, in the order of their flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Property {
    ContentType,
    ContentEncoding,
    Headers,
    DeliveryMode,
    Priority,
    CorrelationId,
    ReplyTo,
    Expiration,
    MessageId,
    Timestamp,
    Kind,
    UserId,
    AppId,
    ClusterId,
}

impl Property {
    pub(super) const ALL: [Self; 14] = [
        Self::ContentType,
        Self::ContentEncoding,
        Self::Headers,
        Self::DeliveryMode,
        Self::Priority,
        Self::CorrelationId,
        Self::ReplyTo,
        Self::Expiration,
        Self::MessageId,
        Self::Timestamp,
        Self::Kind,
        Self::UserId,
        Self::AppId,
        Self::ClusterId,
    ];

    pub(super) const fn flag(self) -> u16 {
        0x8000 >> self as u16
    }

    pub(super) fn label(self) -> &'static str {
        match self {
            Self::ContentType => "the content type",
            Self::ContentEncoding => "the content encoding",
            Self::Headers => "the header table",
            Self::DeliveryMode => "the delivery mode",
            Self::Priority => "the priority",
            Self::CorrelationId => "the correlation id",
            Self::ReplyTo => "the reply-to address",
            Self::Expiration => "the expiration",
            Self::MessageId => "the message id",
            Self::Timestamp => "the timestamp",
            Self::Kind => "the message type",
            Self::UserId => "the user id",
            Self::AppId => "the app id",
            Self::ClusterId => "the cluster id",
        }
    }
}

/// The properties that are present, each without its length prefix.
#[derive(Clone, Copy)]
pub(super) struct RawProperties<'a> {
    flags: u16,
    reader: Reader<'a>,
}

impl<'a> RawProperties<'a> {
    #[inline]
    pub(super) fn new(encoded: &'a [u8]) -> Result<Self, EncodingError> {
        let mut reader = Reader::new(encoded);
        Ok(Self { flags: reader.u16()?, reader })
    }

    #[inline]
    pub(super) fn try_next(&mut self) -> Result<Option<(Property, &'a [u8])>, EncodingError> {
        if self.flags == 0 {
            return self.reader.finish().map(|()| None);
        }
        let property = Property::ALL.get(self.flags.leading_zeros() as usize);
        let property = *property.ok_or(EncodingError::UnknownProperty)?;
        self.flags &= !property.flag();
        let content = match property {
            Property::Headers => self.reader.long_bytes(),
            Property::DeliveryMode | Property::Priority => self.reader.take(1),
            Property::Timestamp => self.reader.take(8),
            _ => self.reader.short_bytes(),
        }?;
        Ok(Some((property, content)))
    }

    /// One property of a list that is known to be valid.
    pub(super) fn find(mut self, wanted: Property) -> Option<&'a [u8]> {
        while self.flags & wanted.flag() != 0 {
            let (property, content) = self.try_next().ok()??;
            if property == wanted {
                return Some(content);
            }
        }
        None
    }
}

/// Appends a property list, asking `content` for each property without its length prefix.
pub(super) fn put_properties<'a>(
    out: &mut Vec<u8>,
    mut content: impl FnMut(Property) -> Option<&'a [u8]>,
) -> Result<(), EncodingError> {
    let start = out.len();
    let mut flags = 0;
    out.extend_from_slice(&[0, 0]);
    for property in Property::ALL {
        let Some(content) = content(property) else { continue };
        flags |= property.flag();
        match property {
            Property::Headers => crate::encoding::put_long(out, |out| {
                out.extend_from_slice(content);
                Ok(())
            })?,
            Property::DeliveryMode | Property::Priority | Property::Timestamp => {
                out.extend_from_slice(content);
            }
            _ => crate::encoding::put_short(out, property.label(), content)?,
        }
    }
    out[start..start + 2].copy_from_slice(&flags.to_be_bytes());
    Ok(())
}

/// What the broker must know of every message, found once, as it is validated.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits(pub(super) u8);

impl Traits {
    pub(crate) const PERSISTENT: Self = Self(1);
    pub(crate) const EXPIRES: Self = Self(1 << 1);
    pub(crate) const HAS_USER_ID: Self = Self(1 << 2);
    pub(crate) const HAS_REPLY_TO: Self = Self(1 << 3);
    pub(crate) const DELAYED: Self = Self(1 << 4);
    pub(crate) const COPIED: Self = Self(1 << 5);
    pub(crate) const NESTED: Self = Self(1 << 6);
    /// Any of those that a broker may have to refuse or rewrite.
    #[cfg(feature = "engine")]
    pub(crate) const CHECKED: Self =
        Self(Self::EXPIRES.0 | Self::HAS_USER_ID.0 | Self::HAS_REPLY_TO.0 | Self::COPIED.0);

    #[inline]
    pub(crate) fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }

    /// Validates `encoded` in full.
    #[inline]
    pub(super) fn of(encoded: &[u8]) -> Result<Self, EncodingError> {
        let mut properties = RawProperties::new(encoded)?;
        let mut traits = 0;
        while let Some((property, content)) = properties.try_next()? {
            traits |= match property {
                Property::DeliveryMode if content == [2] => Self::PERSISTENT,
                Property::Expiration => Self::EXPIRES,
                Property::UserId => Self::HAS_USER_ID,
                Property::ReplyTo => Self::HAS_REPLY_TO,
                Property::Headers => Self::of_headers(RawFields::new(content))?,
                _ => continue,
            }
            .0;
        }
        Ok(Self(traits))
    }

    fn of_headers(mut headers: RawFields<'_>) -> Result<Self, EncodingError> {
        let mut traits = 0;
        while let Some((name, value)) = headers.try_next()? {
            match name {
                b"x-delay" => traits |= Self::DELAYED.0,
                b"CC" | b"BCC" => traits |= Self::COPIED.0,
                _ => {}
            }
            if value.deepest(1)? > 1 {
                traits |= Self::NESTED.0;
            }
        }
        Ok(Self(traits))
    }
}
