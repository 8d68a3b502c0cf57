//! Checking logins against the config file's users.
//!
//! A hash is slow on purpose, so a fleet of workers pays for one: identical attempts share a
//! check, and credentials that have passed are remembered.

mod attempts;
mod hashers;
mod password;
mod user;

use std::sync::Arc;

use fairlane::{
    Credentials, async_trait,
    broker::{Account, Authenticator},
    link::Peer,
    runtime::Runtime,
};

use self::{attempts::Attempts, hashers::Hashers};
pub(crate) use password::PasswordHash;
pub(crate) use user::{Grant, User};

pub(crate) struct Logins {
    /// In order of name.
    users: Vec<Arc<User>>,
    attempts: Attempts,
    hashers: Hashers,
}

impl Logins {
    pub(crate) fn new(mut users: Vec<User>, runtime: Arc<dyn Runtime>) -> anyhow::Result<Self> {
        users.sort_by(|a, b| a.name.cmp(&b.name));
        let users = users.into_iter().map(Arc::new).collect();
        Ok(Self { users, attempts: Attempts::new()?, hashers: Hashers::new(runtime) })
    }

    /// The user of this name, or else the next one. Checking that one's hash takes as long as a
    /// wrong password does, so the time of a refusal does not tell which names exist.
    fn nearest(&self, name: &str) -> Option<&Arc<User>> {
        let index = self.users.partition_point(|user| user.name.as_str() < name);
        self.users.get(index).or(self.users.first())
    }
}

#[async_trait]
impl Authenticator for Logins {
    async fn authenticate(
        &self,
        credentials: &Credentials,
        peer: Peer,
    ) -> Option<Arc<dyn Account>> {
        let user = self.nearest(&credentials.user)?;
        let fingerprint = self.attempts.fingerprint(credentials);
        if user.verified.get() == Some(&fingerprint) {
            return Some(user.clone());
        }
        let (checked, credentials) = (user.clone(), credentials.clone());
        let check = move || {
            let accepted = checked.password_hash.accepts(&credentials.password);
            let passed = accepted && checked.name == credentials.user;
            if passed {
                checked.verified.get_or_init(|| fingerprint);
            }
            passed
        };
        let attempt = self.attempts.join(fingerprint);
        let passed = *attempt.verdict.get_or_init(|| self.hashers.run(peer, check)).await;
        passed.then(|| user.clone() as _)
    }
}
