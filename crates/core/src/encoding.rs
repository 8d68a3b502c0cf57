//! AMQP's big-endian integers and length-prefixed strings, for transports and stores.

/// Why bytes could not be read, or a value could not be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodingError {
    /// The bytes end in the middle of a value.
    #[error("the data ends in the middle of a value")]
    Truncated,
    /// Bytes follow the last value.
    #[error("unexpected bytes follow the last value")]
    TrailingBytes,
    /// A value does not fit its length prefix.
    #[error("{what} is {len} bytes long, and the limit is {max}")]
    TooLong {
        /// What kind of value it is.
        what: &'static str,
        /// Its length in bytes.
        len: usize,
        /// The most that fits.
        max: usize,
    },
    /// Text is not UTF-8.
    #[error("a name is not valid UTF-8")]
    NotUtf8,
    /// A table holds a value of a type that AMQP does not have.
    #[error("a table holds a value of the unknown type {0:#04x}")]
    UnknownType(u8),
    /// The property flags announce a property that AMQP does not have.
    #[error("the property flags name an unknown property")]
    UnknownProperty,
    /// Tables and arrays are nested deeper than [`MAX_NESTING`](crate::MAX_NESTING).
    #[error("tables and arrays are nested more than {0} deep")]
    TooDeep(u8),
}

type Result<T> = std::result::Result<T, EncodingError>;

/// A cursor over bytes from a peer or a disk. Reading past the end is an error.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Starts at the first of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes not yet read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// Fails unless every byte has been read.
    #[inline]
    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(EncodingError::TrailingBytes) }
    }

    /// The next `len` bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or(EncodingError::Truncated)
    }

    /// The next `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk().ok_or(EncodingError::Truncated)?;
        self.0 = rest;
        Ok(*head)
    }

    /// One byte.
    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    /// Two bytes, as an integer.
    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    /// Four bytes, as an integer.
    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    /// Eight bytes, as an integer.
    #[inline]
    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// Bytes that follow a one-byte length.
    #[inline]
    pub fn short_bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.u8()?;
        self.take(len.into())
    }

    /// UTF-8 that follows a one-byte length.
    #[inline]
    pub fn short_str(&mut self) -> Result<&'a str> {
        str::from_utf8(self.short_bytes()?).map_err(|_| EncodingError::NotUtf8)
    }

    /// Bytes that follow a four-byte length.
    #[inline]
    pub fn long_bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.u32()?;
        self.take(len as usize)
    }
}

/// Appends `bytes` after a one-byte length. `what` names them if they do not fit.
#[inline]
pub fn put_short(out: &mut Vec<u8>, what: &'static str, bytes: &[u8]) -> Result<()> {
    out.push(short_len(what, bytes)?);
    out.extend_from_slice(bytes);
    Ok(())
}

/// The whole characters in the first `max_len` bytes of `text`.
pub fn clip(text: &str, max_len: usize) -> &str {
    (0..=max_len.min(text.len())).rev().find_map(|len| text.get(..len)).unwrap_or_default()
}

/// Appends whatever `write` does, after a four-byte length.
pub fn put_long(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    let start = out.len() + 4;
    out.resize(start, 0);
    write(out)?;
    let len = out.len() - start;
    let too_long = |_| EncodingError::TooLong { what: "a value", len, max: u32::MAX as usize };
    out[start - 4..start].copy_from_slice(&u32::try_from(len).map_err(too_long)?.to_be_bytes());
    Ok(())
}

#[inline]
pub(crate) fn short_len(what: &'static str, bytes: &[u8]) -> Result<u8> {
    let len = bytes.len();
    u8::try_from(len).map_err(|_| EncodingError::TooLong { what, len, max: u8::MAX.into() })
}
