//! Deliveries that have arrived for a consumer, and that the application has not yet taken.

use std::collections::VecDeque;

use fairlane_core::{
    Message,
    protocol::{DeliveryTag, Terms},
};

use crate::{error::Error, wake::Waiter};

#[derive(Clone, Copy, Debug)]
pub(crate) struct InboxId(pub(super) usize);

pub(crate) struct Parcel {
    pub(crate) tag: DeliveryTag,
    pub(crate) redelivered: bool,
    pub(crate) message: Message,
}

/// It lives as long as its consumer's handle, across reconnects.
#[derive(Default)]
pub(super) struct Inbox {
    pub(super) parcels: VecDeque<Parcel>,
    pub(super) waiter: Waiter,
    pub(super) terms: Option<Terms>,
    /// Whether the broker has ever accepted the consumer.
    pub(super) started: bool,
    /// Whether nothing more will arrive.
    pub(super) ended: bool,
    /// Why it ended, until the application has been told.
    pub(super) error: Option<Error>,
}
