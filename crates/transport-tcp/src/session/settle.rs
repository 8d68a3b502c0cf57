//! Verdicts on deliveries, to and from their methods.

use fairlane_core::{
    encoding::clip,
    protocol::{ChannelNumber, DeliveryTag, Request, Verdict},
};

use super::{
    contract::RawMethod,
    fault::{Received, Unsendable},
};
use crate::wire::{
    Output,
    method::{Ack, Method, Nack, Reject, RejectBecause, Release, RetryAfter},
};

/// A reason is cut to this many bytes, so that it fits the smallest frame.
const MAX_REASON_LEN: usize = 4096;

#[inline]
pub(super) fn write(
    out: &mut Output,
    channel: ChannelNumber,
    tag: DeliveryTag,
    multiple: bool,
    verdict: &Verdict,
    extensions: bool,
) -> Result<(), Unsendable> {
    Ok(match verdict {
        Verdict::Ack => out.method(channel, Ack { tag, multiple }),
        Verdict::Fail if !multiple => out.method(channel, Reject { tag, requeue: true }),
        Verdict::Reject if !multiple => out.method(channel, Reject { tag, requeue: false }),
        Verdict::Fail | Verdict::Return => {
            out.method(channel, Nack { tag, multiple, requeue: true })
        }
        Verdict::Reject => out.method(channel, Nack { tag, multiple, requeue: false }),
        _ if !extensions => return Err(Unsendable::NoExtensions),
        Verdict::Release => out.method(channel, Release { tag, multiple }),
        &Verdict::RetryAfter(delay) => out.method(channel, RetryAfter { tag, multiple, delay }),
        Verdict::RejectBecause(reason) => {
            let reason = clip(reason, MAX_REASON_LEN).into();
            out.method(channel, RejectBecause { tag, multiple, reason })
        }
    }?)
}

/// Reads `method` if it settles a delivery.
#[inline]
pub(super) fn read(channel: ChannelNumber, method: RawMethod<'_>) -> Received<Option<Request>> {
    let (tag, multiple, verdict) = match method.id {
        Ack::ID => {
            let Ack { tag, multiple } = method.decode()?;
            (tag, multiple, Verdict::Ack)
        }
        Reject::ID => {
            let Reject { tag, requeue } = method.decode()?;
            (tag, false, if requeue { Verdict::Fail } else { Verdict::Reject })
        }
        Nack::ID => {
            let Nack { tag, multiple, requeue } = method.decode()?;
            (tag, multiple, if requeue { Verdict::Return } else { Verdict::Reject })
        }
        Release::ID => {
            let Release { tag, multiple } = method.decode()?;
            (tag, multiple, Verdict::Release)
        }
        RetryAfter::ID => {
            let RetryAfter { tag, multiple, delay } = method.decode()?;
            (tag, multiple, Verdict::RetryAfter(delay))
        }
        RejectBecause::ID => {
            let RejectBecause { tag, multiple, reason } = method.decode()?;
            let reason = clip(&String::from_utf8_lossy(&reason), MAX_REASON_LEN).into();
            (tag, multiple, Verdict::RejectBecause(reason))
        }
        _ => return Ok(None),
    };
    Ok(Some(Request::Settle { channel, tag, multiple, verdict }))
}
