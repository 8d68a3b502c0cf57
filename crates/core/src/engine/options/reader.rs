//! Typed access to a table of arguments.

use std::{ops::RangeInclusive, time::Duration};

use crate::{Name, Table, Value};

/// Ten years, which is RabbitMQ's bound on any time to live.
pub(crate) const MAX_MILLIS: u64 = 315_360_000_000;

/// An argument whose value makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid arg '{name}': {problem}")]
#[non_exhaustive]
pub struct InvalidArgument {
    /// The argument's name.
    pub name: String,
    /// What is wrong with it.
    pub problem: String,
}

impl InvalidArgument {
    pub(crate) fn new(name: &str, problem: impl Into<String>) -> Self {
        Self { name: name.into(), problem: problem.into() }
    }
}

type Result<T> = std::result::Result<Option<T>, InvalidArgument>;

#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a>(pub(crate) &'a Table);

impl<'a> Arguments<'a> {
    fn read<T>(
        self,
        name: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
        expected: impl FnOnce() -> String,
    ) -> Result<T> {
        let invalid = || InvalidArgument::new(name, format!("expected {}", expected()));
        self.0.get(name).map(|value| convert(value).ok_or_else(invalid)).transpose()
    }

    pub(crate) fn signed(self, name: &str) -> Result<i64> {
        self.read(name, Value::as_i64, || "an integer".into())
    }

    pub(crate) fn integer<T>(self, name: &str, range: RangeInclusive<T>) -> Result<T>
    where
        T: TryFrom<i64> + PartialOrd + std::fmt::Display,
    {
        let convert = |value: &Value| value.as_i64()?.try_into().ok().filter(|n| range.contains(n));
        self.read(name, convert, || format!("an integer from {} to {}", range.start(), range.end()))
    }

    pub(crate) fn millis(self, name: &str, least: u64) -> Result<Duration> {
        Ok(self.integer(name, least..=MAX_MILLIS)?.map(Duration::from_millis))
    }

    pub(crate) fn flag(self, name: &str) -> Result<bool> {
        self.read(name, Value::as_bool, || "true or false".into())
    }

    pub(crate) fn name(self, name: &str) -> Result<Name> {
        let convert = |value: &Value| Name::new(value.as_str()?).ok();
        self.read(name, convert, || "a string of at most 255 bytes".into())
    }

    pub(crate) fn choice<T: Copy>(self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let convert = |value: &Value| {
            let word = value.as_str()?;
            choices.iter().find_map(|(choice, meaning)| (*choice == word).then_some(*meaning))
        };
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        self.read(name, convert, || format!("one of {}", words()))
    }
}
