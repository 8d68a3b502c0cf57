//! The logins that are being checked, so that identical ones share a check.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use async_lock::OnceCell;
use blake2::{Blake2s256, Digest};
use fairlane::Credentials;
use parking_lot::Mutex;

/// Stands for a name and a password. It is keyed with a secret of this process, so it tells
/// nothing about them, and neither does the time that comparing two takes.
pub(super) type Fingerprint = [u8; 32];

type Register = Mutex<HashMap<Fingerprint, Weak<Attempt>>>;

pub(super) struct Attempts {
    key: [u8; 32],
    register: Arc<Register>,
}

/// It lives for as long as some connection waits for its verdict.
pub(super) struct Attempt {
    pub(super) verdict: OnceCell<bool>,
    fingerprint: Fingerprint,
    register: Arc<Register>,
}

impl Attempts {
    pub(super) fn new() -> Result<Self, getrandom::Error> {
        let mut key = [0; 32];
        getrandom::fill(&mut key)?;
        Ok(Self { key, register: Arc::default() })
    }

    pub(super) fn fingerprint(&self, credentials: &Credentials) -> Fingerprint {
        Blake2s256::new_with_prefix(self.key)
            .chain_update(credentials.user.len().to_le_bytes())
            .chain_update(&credentials.user)
            .chain_update(credentials.password.expose())
            .finalize()
            .into()
    }

    pub(super) fn join(&self, fingerprint: Fingerprint) -> Arc<Attempt> {
        let mut register = self.register.lock();
        let entry = register.entry(fingerprint).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let (verdict, register) = (OnceCell::new(), self.register.clone());
            let attempt = Arc::new(Attempt { verdict, fingerprint, register });
            *entry = Arc::downgrade(&attempt);
            attempt
        })
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let mut register = self.register.lock();
        // A newer attempt may have taken the place.
        if register.get(&self.fingerprint).is_some_and(|entry| entry.strong_count() == 0) {
            register.remove(&self.fingerprint);
        }
    }
}
