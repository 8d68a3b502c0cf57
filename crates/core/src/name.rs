//! Names short enough for AMQP.

use std::{borrow::Borrow, fmt, ops::Deref};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::encoding::EncodingError;

/// The name of a queue, exchange, consumer or virtual host, or a binding key.
///
/// It is at most 255 bytes of UTF-8, and cloning it never allocates.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Name(SmolStr);

impl Name {
    /// The longest name, in bytes.
    pub const MAX_LEN: usize = 255;

    /// Copies `name`, or fails if it is longer than [`Name::MAX_LEN`].
    pub fn new(name: &str) -> Result<Self, EncodingError> {
        match name.len() {
            ..=Self::MAX_LEN => Ok(Self(SmolStr::new(name))),
            len => Err(EncodingError::TooLong { what: "a name", len, max: Self::MAX_LEN }),
        }
    }

    /// A name that is written in the source.
    ///
    /// # Panics
    ///
    /// If it is longer than [`Name::MAX_LEN`].
    pub const fn from_static(name: &'static str) -> Self {
        assert!(name.len() <= Self::MAX_LEN, "a name is at most 255 bytes");
        Self(SmolStr::new_static(name))
    }

    /// The name as text.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl TryFrom<String> for Name {
    type Error = EncodingError;

    fn try_from(name: String) -> Result<Self, EncodingError> {
        Self::new(&name)
    }
}

impl std::str::FromStr for Name {
    type Err = EncodingError;

    fn from_str(name: &str) -> Result<Self, EncodingError> {
        Self::new(name)
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0.into()
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}
