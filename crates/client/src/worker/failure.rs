//! How a handler says that a job has failed.

use std::fmt::Display;

/// Why a job failed. Any error converts into one that is retried, so `?` works in a handler that
/// returns `Result<(), Failure>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub(super) reason: String,
    pub(super) permanent: bool,
}

impl Failure {
    /// A failure that no retry can mend. The job is dead-lettered at once.
    pub fn permanent(reason: impl Display) -> Self {
        Self { permanent: true, ..Self::from(reason) }
    }
}

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        // The alternate form is where error libraries show an error's causes.
        Self { reason: format!("{error:#}"), permanent: false }
    }
}
