//! What a binding to a headers exchange asks of a message.

use std::{cell::OnceCell, iter};

use crate::{
    Message, Table, Value,
    engine::options::{Arguments, InvalidArgument},
    protocol::arguments::MATCH,
    table::RawValue,
};

const USUAL_HEADERS: usize = 8;

/// A message's headers in order of name. Each is decoded once at most, when a condition asks for it.
pub(super) struct Headers<'a>(Vec<Header<'a>>);

/// A name, its value as it is encoded, and the same once decoded.
type Header<'a> = (&'a [u8], RawValue<'a>, OnceCell<Option<Value>>);

impl<'a> Headers<'a> {
    pub(super) fn of(message: &'a Message) -> Self {
        let mut fields = message.raw_headers();
        let fields = iter::from_fn(|| fields.try_next().ok()?);
        let mut all = Vec::with_capacity(USUAL_HEADERS);
        all.extend(fields.map(|(name, value)| (name, value, OnceCell::new())));
        all.sort_by_key(|&(name, ..)| (name.len(), name));
        Self(all)
    }

    /// The first value called `wanted`.
    fn get(&self, wanted: &[u8]) -> Option<&Value> {
        let index =
            self.0.partition_point(|&(name, ..)| (name.len(), name) < (wanted.len(), wanted));
        let (_, raw, value) = self.0.get(index).filter(|(name, ..)| *name == wanted)?;
        value.get_or_init(|| raw.decode(1).ok()).as_ref()
    }
}

pub(super) struct HeaderMatch {
    all: bool,
    conditions: Vec<(String, Value)>,
}

impl HeaderMatch {
    pub(super) fn new(arguments: &Table) -> Result<Self, InvalidArgument> {
        let modes = [
            ("all", (true, false)),
            ("any", (false, false)),
            ("all-with-x", (true, true)),
            ("any-with-x", (false, true)),
        ];
        let (all, with_x) = Arguments(arguments).choice(MATCH, &modes)?.unwrap_or((true, false));
        let counts = |name: &str| name != MATCH && (with_x || !name.starts_with("x-"));
        let conditions = arguments.iter().filter(|(name, _)| counts(name));
        let conditions = conditions.map(|(name, value)| (name.into(), value.clone())).collect();
        Ok(Self { all, conditions })
    }

    pub(super) fn matches(&self, headers: &Headers<'_>) -> bool {
        // A void value asks only that the header be there.
        let holds = |(name, wanted): &(String, Value)| {
            headers
                .get(name.as_bytes())
                .is_some_and(|got| *wanted == Value::Void || wanted.is_equivalent(got))
        };
        if self.all { self.conditions.iter().all(holds) } else { self.conditions.iter().any(holds) }
    }
}
