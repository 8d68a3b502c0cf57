//! Lengths of time, for people and for scripts.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// A length of time that displays as `3m 12s` and serialises as seconds.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(into = "f64", try_from = "f64")]
pub struct Span(pub Duration);

impl From<Span> for f64 {
    fn from(span: Span) -> Self {
        span.0.as_millis() as f64 / 1000.0
    }
}

impl TryFrom<f64> for Span {
    type Error = std::time::TryFromFloatSecsError;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        Duration::try_from_secs_f64(seconds).map(Self)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() {
            0 => write!(f, "{}ms", self.0.as_millis()),
            seconds @ ..60 => write!(f, "{seconds}s"),
            seconds @ ..3600 => write!(f, "{}m {}s", seconds / 60, seconds % 60),
            seconds @ ..86_400 => write!(f, "{}h {}m", seconds / 3600, seconds % 3600 / 60),
            seconds => write!(f, "{}d {}h", seconds / 86_400, seconds % 86_400 / 3600),
        }
    }
}
