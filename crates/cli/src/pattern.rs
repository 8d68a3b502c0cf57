//! Patterns for the names of queues and exchanges.

use std::str::FromStr;

use regex_lite::Regex;
use serde::Deserialize;

/// A regular expression that may match anywhere in a name. As in RabbitMQ's permissions, the empty
/// one matches nothing.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(Option<Regex>);

impl Pattern {
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(name))
    }

    pub(crate) fn as_str(&self) -> &str {
        self.0.as_ref().map_or("", Regex::as_str)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let regex = (!text.is_empty()).then(|| Regex::new(text)).transpose();
        regex
            .map(Self)
            .map_err(|why| format!("expected a regular expression such as '^jobs': {why}"))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
