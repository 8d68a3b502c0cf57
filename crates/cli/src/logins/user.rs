//! A user, and what it may do.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use fairlane::broker::{Access, Account, Permissions};
use serde::Deserialize;

use super::{attempts::Fingerprint, password::PasswordHash};
use crate::pattern::Pattern;

pub(crate) struct User {
    pub(super) name: String,
    pub(super) password_hash: PasswordHash,
    /// The credentials that have been found to be right.
    pub(super) verified: OnceLock<Fingerprint>,
    grants: BTreeMap<String, Arc<Grant>>,
}

impl User {
    /// `grants` go by virtual host.
    pub(crate) fn new(
        name: String,
        password_hash: PasswordHash,
        grants: impl Iterator<Item = (String, Grant)>,
    ) -> Self {
        let grants = grants.map(|(host, grant)| (host, Arc::new(grant))).collect();
        Self { name, password_hash, verified: OnceLock::new(), grants }
    }
}

impl Account for User {
    fn permissions(&self, virtual_host: &str) -> Option<Arc<dyn Permissions>> {
        Some(self.grants.get(virtual_host)?.clone())
    }
}

/// What a user may do in one virtual host.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of configure, write and read patterns")]
pub(crate) struct Grant {
    configure: Pattern,
    write: Pattern,
    read: Pattern,
}

impl Permissions for Grant {
    fn allows(&self, access: Access, resource: &str) -> bool {
        let pattern = match access {
            Access::Configure => &self.configure,
            Access::Write => &self.write,
            Access::Read => &self.read,
        };
        pattern.matches(resource)
    }
}
