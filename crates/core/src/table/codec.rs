//! The wire form of tables, as RabbitMQ's errata define it.

use bytes::Bytes;

use super::{Table, Value};
use crate::encoding::{EncodingError, Reader, put_long, put_short};

type Result<T> = std::result::Result<T, EncodingError>;

/// The deepest that tables and arrays can nest, the outermost table included.
pub const MAX_NESTING: u8 = 64;

fn descend(depth: u8) -> Result<u8> {
    if depth < MAX_NESTING { Ok(depth + 1) } else { Err(EncodingError::TooDeep(MAX_NESTING)) }
}

impl Table {
    /// Reads a table and its length prefix. Bytes in a name that are not UTF-8 are replaced.
    pub fn decode(reader: &mut Reader<'_>) -> Result<Self> {
        RawFields::new(reader.long_bytes()?).decode(1)
    }

    /// Appends the table and its length prefix.
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.encode_at(out, 1)
    }

    fn encode_at(&self, out: &mut Vec<u8>, depth: u8) -> Result<()> {
        put_long(out, |out| {
            self.iter().try_for_each(|(name, value)| value.encode_field(name, out, depth))
        })
    }
}

impl Value {
    /// Appends this as one field of a table that is `depth` deep.
    pub(crate) fn encode_field(&self, name: &str, out: &mut Vec<u8>, depth: u8) -> Result<()> {
        put_short(out, "a name in a table", name.as_bytes())?;
        self.encode(out, depth)
    }

    fn encode(&self, out: &mut Vec<u8>, depth: u8) -> Result<()> {
        let mut put = |kind: u8, bytes: &[u8]| {
            out.push(kind);
            out.extend_from_slice(bytes);
        };
        match self {
            Self::Bool(flag) => put(b't', &[u8::from(*flag)]),
            Self::I8(n) => put(b'b', &n.to_be_bytes()),
            Self::U8(n) => put(b'B', &n.to_be_bytes()),
            Self::I16(n) => put(b's', &n.to_be_bytes()),
            Self::U16(n) => put(b'u', &n.to_be_bytes()),
            Self::I32(n) => put(b'I', &n.to_be_bytes()),
            Self::U32(n) => put(b'i', &n.to_be_bytes()),
            Self::I64(n) => put(b'l', &n.to_be_bytes()),
            Self::F32(n) => put(b'f', &n.to_be_bytes()),
            Self::F64(n) => put(b'd', &n.to_be_bytes()),
            Self::Timestamp(n) => put(b'T', &n.to_be_bytes()),
            Self::Void => put(b'V', &[]),
            Self::Decimal { scale, value } => {
                put(b'D', &[*scale]);
                out.extend_from_slice(&value.to_be_bytes());
            }
            Self::String(bytes) | Self::Bytes(bytes) => {
                put(if matches!(self, Self::String(_)) { b'S' } else { b'x' }, &[]);
                put_long(out, |out| {
                    out.extend_from_slice(bytes);
                    Ok(())
                })?;
            }
            Self::Array(items) => {
                put(b'A', &[]);
                let depth = descend(depth)?;
                put_long(out, |out| items.iter().try_for_each(|item| item.encode(out, depth)))?;
            }
            Self::Table(table) => {
                put(b'F', &[]);
                table.encode_at(out, descend(depth)?)?;
            }
        }
        Ok(())
    }
}

/// The fields of an encoded table, read in place.
#[derive(Clone, Copy)]
pub(crate) struct RawFields<'a>(Reader<'a>);

impl<'a> RawFields<'a> {
    /// `fields` excludes the table's length prefix.
    pub(crate) fn new(fields: &'a [u8]) -> Self {
        Self(Reader::new(fields))
    }

    /// The encoding of the fields not yet read.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.0.rest()
    }

    #[inline]
    pub(crate) fn try_next(&mut self) -> Result<Option<(&'a [u8], RawValue<'a>)>> {
        if self.rest().is_empty() {
            return Ok(None);
        }
        Ok(Some((self.0.short_bytes()?, RawValue::read(&mut self.0)?)))
    }

    /// Validates a table that is `depth` deep, and returns the depth of its deepest part.
    pub(crate) fn deepest(mut self, depth: u8) -> Result<u8> {
        let mut deepest = depth;
        while let Some((_, value)) = self.try_next()? {
            deepest = deepest.max(value.deepest(depth)?);
        }
        Ok(deepest)
    }

    pub(crate) fn decode(mut self, depth: u8) -> Result<Table> {
        let mut fields = Vec::new();
        while let Some((name, value)) = self.try_next()? {
            fields.push((String::from_utf8_lossy(name).into_owned(), value.decode(depth)?));
        }
        Ok(Table(fields))
    }
}

/// An encoded value: its type octet, and its content without any length prefix.
#[derive(Clone, Copy)]
pub(crate) struct RawValue<'a> {
    kind: u8,
    content: &'a [u8],
}

impl<'a> RawValue<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let kind = reader.u8()?;
        let content = match kind {
            b'S' | b'x' | b'A' | b'F' => reader.long_bytes(),
            b'V' => reader.take(0),
            b't' | b'b' | b'B' => reader.take(1),
            b's' | b'u' => reader.take(2),
            b'I' | b'i' | b'f' => reader.take(4),
            b'D' => reader.take(5),
            b'l' | b'L' | b'd' | b'T' => reader.take(8),
            _ => Err(EncodingError::UnknownType(kind)),
        }?;
        Ok(Self { kind, content })
    }

    /// Validates a value inside a table that is `depth` deep, and returns its deepest depth.
    #[inline]
    pub(crate) fn deepest(self, depth: u8) -> Result<u8> {
        match self.kind {
            b'F' => RawFields::new(self.content).deepest(descend(depth)?),
            b'A' => self.deepest_item(descend(depth)?),
            _ => Ok(depth),
        }
    }

    fn deepest_item(self, depth: u8) -> Result<u8> {
        self.items().try_fold(depth, |deepest, item| Ok(deepest.max(item?.deepest(depth)?)))
    }

    fn items(self) -> impl Iterator<Item = Result<Self>> {
        let mut items = Reader::new(self.content);
        std::iter::from_fn(move || (!items.rest().is_empty()).then(|| Self::read(&mut items)))
    }

    pub(crate) fn decode(self, depth: u8) -> Result<Value> {
        let mut content = Reader::new(self.content);
        Ok(match self.kind {
            b't' => Value::Bool(content.u8()? != 0),
            b'b' => Value::I8(i8::from_be_bytes(content.array()?)),
            b'B' => Value::U8(content.u8()?),
            b's' => Value::I16(i16::from_be_bytes(content.array()?)),
            b'u' => Value::U16(content.u16()?),
            b'I' => Value::I32(i32::from_be_bytes(content.array()?)),
            b'i' => Value::U32(content.u32()?),
            b'l' | b'L' => Value::I64(i64::from_be_bytes(content.array()?)),
            b'f' => Value::F32(f32::from_be_bytes(content.array()?)),
            b'd' => Value::F64(f64::from_be_bytes(content.array()?)),
            b'D' => Value::Decimal { scale: content.u8()?, value: content.u32()?.cast_signed() },
            b'T' => Value::Timestamp(content.u64()?),
            b'S' => Value::String(Bytes::copy_from_slice(self.content)),
            b'x' => Value::Bytes(Bytes::copy_from_slice(self.content)),
            b'F' => Value::Table(RawFields::new(self.content).decode(descend(depth)?)?),
            b'A' => {
                let depth = descend(depth)?;
                Value::Array(self.items().map(|item| item?.decode(depth)).collect::<Result<_>>()?)
            }
            _ => Value::Void,
        })
    }
}
