//! A channel's mode: confirms, or transactions.

use std::{iter, mem};

use super::{
    Result,
    checks::{check_limit, precondition},
};
use crate::{
    Message,
    engine::{
        Engine,
        ids::{ChannelId, QueueId},
        peers::{
            channel::{Mode, RoutedPublish, Transaction},
            unacked::Outstanding,
        },
        router::Routes,
        services::pager::Lookup,
    },
    protocol::{Call, Reply, Verdict, weight},
};

impl Engine {
    pub(super) fn select_confirms(&mut self, channel: ChannelId) -> Result<()> {
        match &mut self.peers.channels[channel].mode {
            Mode::Transactions(_) => {
                return Err(precondition("cannot switch from tx to confirm mode"));
            }
            Mode::Confirms(_) => {}
            plain => *plain = Mode::Confirms(Default::default()),
        }
        Ok(())
    }

    pub(super) fn select_transactions(&mut self, channel: ChannelId) -> Result<()> {
        match &mut self.peers.channels[channel].mode {
            Mode::Confirms(_) => return Err(precondition("cannot switch from confirm to tx mode")),
            Mode::Transactions(_) => {}
            plain => *plain = Mode::Transactions(Transaction::default()),
        }
        Ok(())
    }

    pub(super) fn defer_publish(
        &mut self,
        channel: ChannelId,
        message: Message,
        mandatory: bool,
        routes: Routes,
    ) -> Result<()> {
        // Transactions that filled the budget could never be committed.
        let limits = &self.config.limits;
        let limit = limits.transaction_bytes.min(limits.memory_budget / 2);
        let bytes = weight(&message)
            + size_of::<RoutedPublish>()
            + routes.queues.capacity() * size_of::<QueueId>();
        check_limit("bytes in open transactions", self.transaction_bytes + bytes, limit)?;
        if let Mode::Transactions(transaction) = &mut self.peers.channels[channel].mode {
            self.transaction_bytes += bytes;
            transaction.bytes += bytes;
            transaction.publishes.push(RoutedPublish { message, mandatory, routes });
        }
        Ok(())
    }

    /// All of it lands in one group of records, which is what makes it atomic.
    pub(super) fn commit(&mut self, channel: ChannelId) -> Result<Option<Reply>> {
        if self.lacks_rejected_payloads(channel) {
            self.postpone(channel, Call::Commit);
            return Ok(None);
        }
        let Transaction { publishes, settlements, .. } = self.take_transaction(channel)?;
        let mut complete = true;
        for RoutedPublish { message, mandatory, mut routes } in publishes {
            // If all its queues have been deleted since, it is unroutable after all.
            routes.queues.retain(|&queue| self.queues.get(queue).is_some());
            complete &= self.distribute(channel, message, mandatory, &routes);
        }
        self.with_dead_letters_first(|engine| {
            engine.services.journal.in_transaction = true;
            for (tag, verdict) in settlements {
                engine.apply_verdict(channel, tag, &verdict);
            }
            engine.services.journal.in_transaction = false;
        });
        if !complete {
            return Err(precondition("partial tx completion: a queue was full"));
        }
        Ok(Some(Reply::Done(Call::Commit.method())))
    }

    /// Asks for the payloads that the transaction's dead letters need, and says if any is missing.
    fn lacks_rejected_payloads(&mut self, channel: ChannelId) -> bool {
        let (channel, pager) = (&mut self.peers.channels[channel], &mut self.services.pager);
        let Mode::Transactions(transaction) = &channel.mode else { return false };
        let mut is_lacking = false;
        for (tag, verdict) in &transaction.settlements {
            if let Verdict::Reject | Verdict::RejectBecause(_) = verdict
                && let Some(Outstanding { queue, entry: Some(entry), .. }) =
                    channel.unacked.get_mut(*tag)
                && self.queues.get(*queue).is_some_and(|it| it.options.dead_letter.is_some())
            {
                pager.read_ahead(*queue, entry, iter::empty);
                is_lacking |= matches!(pager.look_up(entry), Lookup::Coming);
            }
        }
        is_lacking
    }

    pub(super) fn roll_back(&mut self, channel: ChannelId) -> Result<()> {
        for (tag, _) in self.take_transaction(channel)?.settlements {
            if let Some(delivery) = self.peers.channels[channel].unacked.get_mut(tag) {
                delivery.claimed = false;
            }
        }
        Ok(())
    }

    pub(super) fn discard_transaction(&mut self, channel: ChannelId) {
        if let Mode::Transactions(transaction) = &mut self.peers.channels[channel].mode {
            self.transaction_bytes -= mem::take(transaction).bytes;
        }
    }

    fn take_transaction(&mut self, channel: ChannelId) -> Result<Transaction> {
        let Mode::Transactions(transaction) = &mut self.peers.channels[channel].mode else {
            return Err(precondition("channel is not transactional"));
        };
        self.transaction_bytes -= transaction.bytes;
        Ok(mem::take(transaction))
    }
}
