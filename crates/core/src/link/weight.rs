//! Measuring batches, for links that bound what they hold.

use crate::protocol::{self, Event, Reply, Request};

/// What an item without a message counts for.
const PLAIN: usize = 64;

/// Something that travels over a link, and takes up room there.
pub trait Weighed {
    /// Roughly the bytes that it keeps alive.
    fn weight(&self) -> usize;
}

impl Weighed for Request {
    #[inline]
    fn weight(&self) -> usize {
        match self {
            Self::Publish { message, .. } => protocol::weight(message),
            _ => PLAIN,
        }
    }
}

impl Weighed for Event {
    #[inline]
    fn weight(&self) -> usize {
        match self {
            Self::Deliver { message, .. } | Self::Return { message, .. } => {
                protocol::weight(message)
            }
            Self::Reply { reply, .. } => match &**reply {
                Reply::Got { message, .. } => protocol::weight(message),
                _ => PLAIN,
            },
            _ => PLAIN,
        }
    }
}

/// How many items from the front of `batch` it takes to fill `room`, and what they weigh.
///
/// The last may overshoot, so that no item is too heavy ever to be sent.
#[inline]
pub fn fill<T: Weighed>(batch: &[T], room: usize) -> (usize, usize) {
    let mut weight = 0;
    for (count, item) in batch.iter().enumerate() {
        if weight >= room {
            return (count, weight);
        }
        weight += item.weight();
    }
    (batch.len(), weight)
}
