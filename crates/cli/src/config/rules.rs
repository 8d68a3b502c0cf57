//! The `[[queue_rules]]` tables.

use std::collections::BTreeMap;

use fairlane::{Table, Value, broker::QueueRule};
use serde::Deserialize;
use toml::Spanned;

use crate::pattern::Pattern;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a pattern and arguments")]
pub(super) struct RuleTable {
    pattern: Pattern,
    arguments: Spanned<BTreeMap<String, Spanned<toml::Value>>>,
}

impl RuleTable {
    /// The rule, or what is wrong with it and where.
    pub(super) fn into_rule(self) -> Result<QueueRule, Spanned<String>> {
        let Self { pattern, arguments } = self;
        let mut table = Table::new();
        for (name, value) in arguments.get_ref() {
            let value = match value.get_ref() {
                toml::Value::String(text) => Value::from(text.as_str()),
                toml::Value::Integer(number) => Value::from(*number),
                toml::Value::Boolean(flag) => Value::from(*flag),
                _ => {
                    let problem = "expected text, a whole number, true or false";
                    return Err(Spanned::new(value.span(), problem.into()));
                }
            };
            table.insert(name, value);
        }
        QueueRule::new(move |queue| pattern.matches(queue), table).map_err(|invalid| {
            let span = arguments.get_ref().get(&invalid.name).map(Spanned::span);
            Spanned::new(span.unwrap_or(arguments.span()), invalid.to_string())
        })
    }
}
