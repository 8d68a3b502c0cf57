//! What a binding to a headers exchange asks of a message.

use foldhash::HashMap;

use crate::{
    Table, Value,
    engine::options::{Arguments, InvalidArgument},
    protocol::arguments::MATCH,
};

/// The first value under each name, so that no condition has to search for its header.
pub(super) fn by_name(headers: &Table) -> HashMap<&str, &Value> {
    let mut index = HashMap::default();
    headers.iter().for_each(|(name, value)| _ = index.entry(name).or_insert(value));
    index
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

    pub(super) fn matches(&self, headers: &HashMap<&str, &Value>) -> bool {
        // A void value asks only that the header be there.
        let holds = |(name, wanted): &(String, Value)| {
            headers
                .get(name.as_str())
                .is_some_and(|got| *wanted == Value::Void || wanted.is_equivalent(got))
        };
        if self.all { self.conditions.iter().all(holds) } else { self.conditions.iter().any(holds) }
    }
}
