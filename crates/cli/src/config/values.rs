//! The kinds of value in a config file. Each says what it expects, and none repeats what it got.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use bytesize::ByteSize;
use serde::{Deserialize, Deserializer, de::Error};
use toml::Value;

const ADDRESS: &str = "an IP address and a port, such as 127.0.0.1:5672 or [::1]:5672";

fn read<'de, D: Deserializer<'de>, T>(
    source: D,
    expected: &str,
    convert: impl FnOnce(Value) -> Option<T>,
) -> Result<T, D::Error> {
    convert(Value::deserialize(source)?)
        .ok_or_else(|| Error::custom(format_args!("expected {expected}")))
}

fn duration(value: &Value) -> Option<Duration> {
    humantime::parse_duration(value.as_str()?).ok()
}

fn from_one_to(max: usize, number: impl TryInto<usize>) -> Option<usize> {
    number.try_into().ok().filter(|number| (1..=max).contains(number))
}

pub(crate) fn parse_address(text: &str) -> Result<SocketAddr, String> {
    text.replacen("localhost:", "127.0.0.1:", 1).parse().map_err(|_| format!("expected {ADDRESS}"))
}

pub(super) struct Address(pub(super) SocketAddr);

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        read(source, ADDRESS, |value| parse_address(value.as_str()?).ok().map(Self))
    }
}

pub(super) struct FilePath(pub(super) PathBuf);

impl<'de> Deserialize<'de> for FilePath {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        // A key pasted in place of its path would be quoted by the error for a missing file.
        let is_path = |text: &&str| !text.is_empty() && !text.contains("-----BEGIN");
        read(source, "a path", |value| value.as_str().filter(is_path).map(|path| Self(path.into())))
    }
}

pub(super) struct Count<const MAX: usize = { u32::MAX as usize }>(pub(super) usize);

impl<'de, const MAX: usize> Deserialize<'de> for Count<MAX> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let expected = format!("a whole number from 1 to {MAX}");
        read(source, &expected, |value| from_one_to(MAX, value.as_integer()?).map(Self))
    }
}

/// A number of bytes.
pub(super) struct Size<const MAX: usize = { isize::MAX as usize }>(pub(super) usize);

impl<'de, const MAX: usize> Deserialize<'de> for Size<MAX> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let expected = format!("a size such as \"16 MiB\", from 1 B to {}", ByteSize(MAX as u64));
        read(source, &expected, |value| match value {
            Value::Integer(bytes) => from_one_to(MAX, bytes),
            other => from_one_to(MAX, other.as_str()?.parse::<ByteSize>().ok()?.0),
        })
        .map(Self)
    }
}

pub(super) struct Timeout(pub(super) Duration);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        read(source, "a time with its unit, such as \"10s\", above zero", |value| {
            duration(&value).filter(|time| !time.is_zero()).map(Self)
        })
    }
}

pub(super) struct Heartbeat(pub(super) Duration);

impl<'de> Deserialize<'de> for Heartbeat {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let fits = |time: &Duration| time.subsec_nanos() == 0 && time.as_secs() <= u16::MAX.into();
        read(source, "whole seconds with their unit, from \"0s\" to \"65535s\"", |value| {
            duration(&value).filter(fits).map(Self)
        })
    }
}

/// Where to serve HTTP.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Http {
    /// At the default address, if that is free.
    #[default]
    IfFree,
    At(SocketAddr),
    Off,
}

impl std::str::FromStr for Http {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "off" => Ok(Self::Off),
            _ => parse_address(text).map(Self::At).map_err(|error| format!("{error}, or `off`")),
        }
    }
}

impl TryFrom<String> for Http {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
