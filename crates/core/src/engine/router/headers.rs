//! What a binding to a headers exchange asks of a message.

use crate::{
    Message, Table, Value,
    engine::options::{Arguments, InvalidArgument},
    protocol::arguments::MATCH,
};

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

    pub(super) fn matches(&self, message: &Message) -> bool {
        // A void value asks only that the header be there.
        let holds = |(name, wanted): &(String, Value)| {
            message
                .header(name)
                .is_some_and(|got| *wanted == Value::Void || wanted.is_equivalent(&got))
        };
        if self.all { self.conditions.iter().all(holds) } else { self.conditions.iter().any(holds) }
    }
}
