//! Passwords, hashed with Argon2.

use argon2::{
    Algorithm, Argon2, Params, Version,
    password_hash::{PasswordHasher, PasswordVerifier, phc},
};
use fairlane::broker::Secret;
use serde::Deserialize;

/// The most that checking one password may cost.
const MAX_KIB: u32 = 256 << 10;
const MAX_PASSES: u32 = 16;

/// A hash in the PHC string format. It has no `Debug` form, so that it cannot reach a log.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PasswordHash(phc::PasswordHash);

impl PasswordHash {
    pub(crate) fn of(password: &Secret) -> anyhow::Result<Self> {
        Ok(Self(Argon2::default().hash_password(password.expose().as_bytes())?))
    }

    /// Keeps the thread busy for tens of milliseconds.
    pub(super) fn accepts(&self, password: &Secret) -> bool {
        Argon2::default().verify_password(password.expose().as_bytes(), &self.0).is_ok()
    }

    pub(crate) fn expose(&self) -> String {
        self.0.to_string()
    }
}

impl TryFrom<String> for PasswordHash {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (hash, cost) =
            parse(&text).ok_or("expected an Argon2 hash, as `fairlane user add` writes it")?;
        if cost.m_cost() > MAX_KIB || cost.t_cost() > MAX_PASSES {
            return Err(format!("a hash may cost at most m={MAX_KIB} and t={MAX_PASSES}"));
        }
        Ok(Self(hash))
    }
}

fn parse(text: &str) -> Option<(phc::PasswordHash, Params)> {
    let hash = phc::PasswordHash::new(text).ok()?;
    hash.salt.and(hash.hash)?;
    hash.algorithm.as_str().parse::<Algorithm>().ok()?;
    hash.version.map(Version::try_from).transpose().ok()?;
    let cost = Params::try_from(&hash).ok()?;
    Some((hash, cost))
}
