//! Many publishes at once, for one turn of the session's lock.

use std::{
    collections::VecDeque,
    future::poll_fn,
    task::{Poll, ready},
};

use fairlane_core::protocol::weight;

use crate::{
    error::Result,
    session::{ChannelId, Outgoing, Posted},
    shared::Shared,
};

/// The weight of the messages that are posted together.
const BATCH_WEIGHT: usize = 16 << 10;
/// The most confirms that are waited for at once.
const DEPTH: usize = 8192;

/// Publishes `messages` in order, and waits for their confirms or the first error.
pub(crate) async fn publish_all(
    shared: &Shared,
    mut messages: impl Iterator<Item = Result<Outgoing>>,
) -> Result<()> {
    let mut pipeline = Pipeline { shared, posted: VecDeque::new() };
    let (mut batch, mut batch_weight) = (Vec::new(), 0);
    while let Some(message) = messages.next() {
        let added = message.map(|outgoing| {
            batch_weight += weight(&outgoing.message);
            batch.push(outgoing);
        });
        // An iterator that promises no more may be about to block, so nothing waits for it.
        if added.is_err() || batch_weight >= BATCH_WEIGHT || messages.size_hint().0 == 0 {
            batch_weight = 0;
            pipeline.post(&mut batch).await?;
            added?;
        }
    }
    pipeline.post(&mut batch).await?;
    pipeline.confirm_all_but(0).await
}

/// Publishes whose outcomes are yet to be collected, and are given up if this is dropped.
struct Pipeline<'a> {
    shared: &'a Shared,
    posted: VecDeque<Posted>,
}

impl Pipeline<'_> {
    /// Waits until all of `batch` is on its way.
    async fn post(&mut self, batch: &mut Vec<Outgoing>) -> Result<()> {
        self.shared.with(|session| {
            batch.drain(..).try_for_each(|outgoing| {
                session.publish(ChannelId::PUBLISH, outgoing).map(|it| self.posted.push_back(it))
            })
        })?;
        if let Some(&last) = self.posted.back().filter(|last| last.had_to_wait()) {
            poll_fn(|cx| self.shared.poll(cx, |session, waker| session.poll_sent(last, waker)))
                .await?;
        }
        self.confirm_all_but(DEPTH).await
    }

    async fn confirm_all_but(&mut self, newest: usize) -> Result<()> {
        poll_fn(|cx| {
            self.shared.poll(cx, |session, waker| {
                while self.posted.len() > newest {
                    let outcome = ready!(session.poll_outcome(self.posted[0], waker));
                    self.posted.pop_front();
                    outcome?;
                }
                Poll::Ready(Ok(()))
            })
        })
        .await
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        // Newest first, so that giving up on one never lets a later one be sent.
        let newest_first = self.posted.drain(..).rev();
        self.shared.with(|session| newest_first.for_each(|posted| session.abandon_outcome(posted)));
    }
}
