//! Consumers, from subscribing to handing deliveries to the application.

use std::task::{Poll, Waker};

use fairlane_core::{
    Name,
    protocol::{Call, Consume, Request, Terms},
};

use super::{
    channel::{ChannelId, Purpose, Receipt, Subscription},
    inbox::{Inbox, InboxId, Parcel},
    state::Session,
};
use crate::error::{Error, Result};

/// The two kinds of consumer tag. A delivery can arrive after its consumer is gone, and its tag
/// then tells whether it must be given back.
const MANUAL_ACK_TAG: &str = "fairlane-";
const AUTO_ACK_TAG: &str = "auto-ack-";

impl Session {
    /// Starts a consumer, and chooses its tag.
    pub(crate) fn subscribe(
        &mut self,
        id: ChannelId,
        mut consume: Consume,
        prefetch: u16,
    ) -> Result<(InboxId, Name)> {
        self.check_call(&Call::Consume(consume.clone()))?;
        let channel = &self.channels[id.0];
        let neighbour = channel.subscriptions.values().next();
        if channel.global_prefetch > 0 && neighbour.is_some_and(|other| other.prefetch != prefetch)
        {
            return Err(Error::invalid(
                "give the consumers that share a global prefetch the same prefetch of their own: \
                 AMQP lifts the shared limit while that one changes",
            ));
        }
        let kind = if consume.auto_ack { AUTO_ACK_TAG } else { MANUAL_ACK_TAG };
        let tag = Name::new(&format!("{kind}{}", self.next_serial()))?;
        consume.tag = tag.clone();
        let inbox = InboxId(self.inboxes.insert(Inbox::default()));
        let subscription = Subscription { consume, prefetch, inbox, sent: false };
        let errand = subscription.errand();
        self.channels[id.0].subscriptions.insert(tag.clone(), subscription);
        self.enqueue(id, errand);
        Ok((inbox, tag))
    }

    pub(crate) fn poll_started(&mut self, inbox: InboxId, waker: &Waker) -> Poll<Result<()>> {
        let inbox = &mut self.inboxes[inbox.0];
        match (inbox.started, inbox.ended) {
            (true, _) => Poll::Ready(Ok(())),
            (false, true) => Poll::Ready(Err(inbox.error.take().unwrap_or(Error::Closed))),
            (false, false) => self.wakeups.park(&mut inbox.waiter, waker),
        }
    }

    /// Takes the next delivery, and tells the broker that its time starts now.
    #[inline]
    pub(crate) fn poll_parcel(
        &mut self,
        id: ChannelId,
        inbox: InboxId,
        waker: &Waker,
    ) -> Poll<Option<(Receipt, Parcel, bool)>> {
        let inbox = &mut self.inboxes[inbox.0];
        let Some(parcel) = inbox.parcels.pop_front() else {
            return match inbox.ended {
                true => Poll::Ready(None),
                false => self.wakeups.park(&mut inbox.waiter, waker),
            };
        };
        let opening = self.channels[id.0].opening.as_ref();
        let terms = inbox.terms.unwrap_or_default();
        if let (Some(opening), Some(by)) = (opening, terms.timeout) {
            self.outbox.push(Request::Extend { channel: opening.number, tag: parcel.tag, by });
        }
        let receipt = Receipt { opening: opening.map_or(0, |open| open.serial), tag: parcel.tag };
        Poll::Ready(Some((receipt, parcel, terms.backs_off)))
    }

    /// Why a consumer has ended, the first time that this is asked.
    pub(crate) fn take_error(&mut self, inbox: InboxId) -> Option<Error> {
        self.inboxes[inbox.0].error.take()
    }

    pub(crate) fn terms(&self, inbox: InboxId) -> Option<Terms> {
        self.inboxes[inbox.0].terms
    }

    /// Whether the broker may be delivering to this consumer.
    pub(crate) fn is_subscribed(&self, id: ChannelId, tag: &Name) -> bool {
        self.channels[id.0].subscriptions.get(tag).is_some_and(|subscription| subscription.sent)
    }

    /// Cancels a consumer, and gives back what it has not started.
    pub(crate) fn unsubscribe(&mut self, id: ChannelId, inbox: InboxId, tag: &Name) {
        let channel = &mut self.channels[id.0];
        channel
            .unsent
            .retain(|errand| !matches!(&errand.purpose, Purpose::Subscribe(t) if t == tag));
        if let Some(subscription) = channel.subscriptions.get(tag) {
            let queue = subscription.consume.queue.clone();
            if subscription.sent {
                self.send(id, Call::Cancel(tag.clone()), Purpose::Pause);
            }
            self.end_subscription(id, tag, None);
            if self.topology.is_auto_delete(&queue) && !self.consumes_from(&queue) {
                self.topology.forget_queue(&queue);
            }
        }
        if tag.starts_with(MANUAL_ACK_TAG) {
            self.give_back_newest(id, inbox, usize::MAX);
        }
    }

    pub(crate) fn remove_inbox(&mut self, inbox: InboxId) {
        self.wakeups.wake(&mut self.inboxes.remove(inbox.0).waiter);
    }

    /// Sets the prefetch for a subscription that is about to be sent.
    pub(super) fn prepare_subscription(&mut self, id: ChannelId, tag: &Name) {
        let channel = &mut self.channels[id.0];
        let (Some(subscription), Some(opening)) =
            (channel.subscriptions.get_mut(tag), &mut channel.opening)
        else {
            return;
        };
        subscription.sent = true;
        if !self.greeting.support.extensions {
            self.inboxes[subscription.inbox.0].terms = None;
        }
        let (own, shared) = (subscription.prefetch, channel.global_prefetch);
        if opening.prefetch != own {
            opening.prefetch = own;
            // It erases the shared limit, so it goes first.
            self.send(id, Call::Qos { prefetch: own, global: false }, Purpose::Setup);
        }
        if shared > 0 {
            self.send(id, Call::Qos { prefetch: shared, global: true }, Purpose::Setup);
        }
    }

    pub(super) fn subscribed(&mut self, id: ChannelId, tag: &Name) {
        if let Some(inbox) = self.inbox_of(id, tag) {
            let inbox = &mut self.inboxes[inbox.0];
            inbox.started = true;
            self.wakeups.wake(&mut inbox.waiter);
        }
    }

    #[inline]
    pub(super) fn deliver(&mut self, id: ChannelId, consumer: &Name, parcel: Parcel) {
        let channel = &mut self.channels[id.0];
        let Some(opening) = &mut channel.opening else { return };
        if let Some(subscription) = channel.subscriptions.get(consumer) {
            if !subscription.consume.auto_ack {
                opening.unsettled.insert(parcel.tag);
            }
            let inbox = &mut self.inboxes[subscription.inbox.0];
            inbox.parcels.push_back(parcel);
            self.wakeups.wake(&mut inbox.waiter);
        } else if consumer.starts_with(MANUAL_ACK_TAG) {
            opening.unsettled.insert(parcel.tag);
            let receipt = Receipt { opening: opening.serial, tag: parcel.tag };
            self.give_back(id, receipt);
        }
    }

    pub(super) fn set_terms(&mut self, id: ChannelId, tag: &Name, mut terms: Terms) {
        if let Some(subscription) = self.channels[id.0].subscriptions.get(tag) {
            terms.timeout = terms.timeout.filter(|_| !subscription.consume.auto_ack);
            self.inboxes[subscription.inbox.0].terms = Some(terms);
        }
    }

    pub(super) fn reclaim(&mut self, id: ChannelId, tag: &Name, count: u32) {
        if let Some(inbox) = self.inbox_of(id, tag).filter(|_| tag.starts_with(MANUAL_ACK_TAG)) {
            self.give_back_newest(id, inbox, count as usize);
        }
    }

    pub(super) fn cancelled_by_broker(&mut self, id: ChannelId, tag: &Name) {
        if let Some(subscription) = self.channels[id.0].subscriptions.get(tag) {
            let queue = subscription.consume.queue.clone();
            let (inbox, manual) = (subscription.inbox, !subscription.consume.auto_ack);
            let error = Error::Cancelled(self.current_name(&queue));
            self.end_subscription(id, tag, Some(error));
            self.topology.forget_queue(&queue);
            if manual {
                self.give_back_newest(id, inbox, usize::MAX);
            }
        }
    }

    /// Deals with the subscriptions of a channel that has closed. If the whole connection has,
    /// those that were running will `resume`; the others end with `cause`.
    pub(super) fn interrupt_subscriptions(&mut self, id: ChannelId, cause: &Error, resume: bool) {
        let channel = &mut self.channels[id.0];
        let mut ended = Vec::new();
        for (tag, subscription) in channel.subscriptions.iter_mut().filter(|(_, s)| s.sent) {
            let inbox = &mut self.inboxes[subscription.inbox.0];
            subscription.sent = false;
            if !subscription.consume.auto_ack {
                inbox.parcels.clear();
            }
            match resume && inbox.started {
                true => channel.unsent.push_back(subscription.errand()),
                false => ended.push(tag.clone()),
            }
        }
        for tag in ended {
            self.end_subscription(id, &tag, Some(cause.clone()));
        }
    }

    pub(super) fn end_subscription(&mut self, id: ChannelId, tag: &Name, error: Option<Error>) {
        if let Some(subscription) = self.channels[id.0].subscriptions.remove(tag) {
            let inbox = &mut self.inboxes[subscription.inbox.0];
            (inbox.ended, inbox.error) = (true, error);
            self.wakeups.wake(&mut inbox.waiter);
        }
    }

    fn give_back_newest(&mut self, id: ChannelId, inbox: InboxId, count: usize) {
        let Some(opening) = self.channels[id.0].opening.as_ref().map(|open| open.serial) else {
            return;
        };
        let parcels = &mut self.inboxes[inbox.0].parcels;
        for Parcel { tag, .. } in parcels.split_off(parcels.len().saturating_sub(count)) {
            self.give_back(id, Receipt { opening, tag });
        }
    }

    fn inbox_of(&self, id: ChannelId, tag: &Name) -> Option<InboxId> {
        Some(self.channels[id.0].subscriptions.get(tag)?.inbox)
    }

    fn consumes_from(&self, queue: &Name) -> bool {
        let mut all = self.channels.iter().flat_map(|(_, channel)| channel.subscriptions.values());
        all.any(|subscription| subscription.consume.queue == *queue)
    }
}
