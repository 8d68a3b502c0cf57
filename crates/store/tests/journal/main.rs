//! The journal, through the `Store` trait.
#![allow(clippy::unwrap_used)]

mod basics;
mod crashes;
mod damage;
mod folder;
mod space;
mod support;
