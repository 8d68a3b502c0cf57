//! The types that a method's fields have, each with its wire form.

use std::time::Duration;

use fairlane_core::{
    Name, Table,
    encoding::{EncodingError, Reader, clip, put_long, put_short},
};

type Result<T> = std::result::Result<T, EncodingError>;

/// A type that a field can have.
pub(crate) trait Field<'a>: Sized {
    fn read(fields: &mut FieldReader<'a>) -> Result<Self>;
    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()>;
}

/// Reads fields in order. Consecutive flags share a byte, lowest bit first.
pub(crate) struct FieldReader<'a> {
    reader: Reader<'a>,
    flags: u8,
    /// The bit of the next flag; 0 if it starts a new byte.
    bit: u8,
}

impl<'a> FieldReader<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { reader: Reader::new(bytes), flags: 0, bit: 0 }
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> &mut Reader<'a> {
        self.bit = 0;
        &mut self.reader
    }
}

/// Writes what [`FieldReader`] reads.
pub(crate) struct FieldWriter<'a> {
    out: &'a mut Vec<u8>,
    bit: u8,
}

impl<'a> FieldWriter<'a> {
    #[inline]
    pub(super) fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, bit: 0 }
    }

    #[inline]
    fn bytes(&mut self) -> &mut Vec<u8> {
        self.bit = 0;
        self.out
    }
}

impl Field<'_> for bool {
    #[inline]
    fn read(fields: &mut FieldReader<'_>) -> Result<Self> {
        if fields.bit == 0 {
            (fields.flags, fields.bit) = (fields.reader.u8()?, 1);
        }
        let flag = fields.flags & fields.bit != 0;
        fields.bit <<= 1;
        Ok(flag)
    }

    #[inline]
    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        match fields.out.last_mut() {
            Some(flags) if fields.bit != 0 => *flags |= fields.bit * u8::from(*self),
            _ => {
                fields.out.push(u8::from(*self));
                fields.bit = 1;
            }
        }
        fields.bit <<= 1;
        Ok(())
    }
}

macro_rules! integer_fields {
    ($($integer:ty),*) => {$(
        impl Field<'_> for $integer {
            #[inline]
            fn read(fields: &mut FieldReader<'_>) -> Result<Self> {
                fields.bytes().array().map(Self::from_be_bytes)
            }

            #[inline]
            fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
                fields.bytes().extend_from_slice(&self.to_be_bytes());
                Ok(())
            }
        }
    )*};
}

integer_fields!(u8, u16, u32, u64);

/// A short string, read in place and not checked for UTF-8.
impl<'a> Field<'a> for &'a [u8] {
    #[inline]
    fn read(fields: &mut FieldReader<'a>) -> Result<Self> {
        fields.bytes().short_bytes()
    }

    #[inline]
    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        put_short(fields.bytes(), "a short string", self)
    }
}

/// A short string of UTF-8.
impl Field<'_> for Name {
    fn read(fields: &mut FieldReader<'_>) -> Result<Self> {
        Self::new(fields.bytes().short_str()?)
    }

    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        self.as_bytes().write(fields)
    }
}

/// A short string for people. It is cut to fit, and mended if a peer cut it inside a character.
#[derive(Default)]
pub(crate) struct Text(pub(crate) String);

impl Field<'_> for Text {
    fn read(fields: &mut FieldReader<'_>) -> Result<Self> {
        Ok(Self(String::from_utf8_lossy(fields.bytes().short_bytes()?).into()))
    }

    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        clip(&self.0, Name::MAX_LEN).as_bytes().write(fields)
    }
}

/// A long string.
impl Field<'_> for Vec<u8> {
    fn read(fields: &mut FieldReader<'_>) -> Result<Self> {
        fields.bytes().long_bytes().map(Self::from)
    }

    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        put_long(fields.bytes(), |out| {
            out.extend_from_slice(self);
            Ok(())
        })
    }
}

impl Field<'_> for Table {
    fn read(fields: &mut FieldReader<'_>) -> Result<Self> {
        Self::decode(fields.bytes())
    }

    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        self.encode(fields.bytes())
    }
}

/// Nanoseconds in 64 bits, which saturate after 584 years.
impl Field<'_> for Duration {
    fn read(fields: &mut FieldReader<'_>) -> Result<Self> {
        u64::read(fields).map(Self::from_nanos)
    }

    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        u64::try_from(self.as_nanos()).unwrap_or(u64::MAX).write(fields)
    }
}

/// A byte that says whether the value follows.
impl<'a, T: Field<'a>> Field<'a> for Option<T> {
    fn read(fields: &mut FieldReader<'a>) -> Result<Self> {
        (u8::read(fields)? != 0).then(|| T::read(fields)).transpose()
    }

    fn write(&self, fields: &mut FieldWriter<'_>) -> Result<()> {
        u8::from(self.is_some()).write(fields)?;
        self.iter().try_for_each(|value| value.write(fields))
    }
}
