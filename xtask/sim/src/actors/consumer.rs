//! Consumes in every style that the client has, comes and goes, and settles at random.

use std::{pin::pin, time::Duration};

use fairlane_client::{Backoff, Channel, ConsumerBuilder, Delivery, Job, Queue, Result};
use fastrand::Rng;
use futures::{
    FutureExt, TryStreamExt,
    future::{self, Either},
};

use super::Program;
use crate::{
    scenario::{Draw, Length, QueueId, Role, Style},
    world::World,
};

pub(super) struct Consumer {
    pub(super) program: Program,
    pub(super) queue: QueueId,
    pub(super) style: Style,
}

impl Consumer {
    fn world(&self) -> &World {
        &self.program.world
    }

    fn handle(&self) -> &Queue {
        &self.program.queues[self.queue]
    }

    pub(super) async fn run(self, mut rng: Rng) {
        loop {
            self.world().dawdle(&mut rng, 0..300).await;
            let (shift, abandon) = (rng.millis(50..4000), rng.bool());
            // A worker that is not abandoned stops by itself, and in good order.
            let limit = if self.style == Style::Worker && !abandon { shift * 2 } else { shift };
            let work = self.work(shift, rng.fork()).boxed();
            if let Either::Left((outcome, _)) =
                future::select(work, self.shift_end(limit).boxed()).await
            {
                self.world().tolerate(outcome);
                self.world().clock.sleep(Duration::from_millis(50)).await;
            }
        }
    }

    /// Comes after `shift`, unless the faults have stopped by then.
    async fn shift_end(&self, shift: Duration) {
        self.world().clock.sleep(shift).await;
        if self.world().is_calm() {
            future::pending().await
        }
    }

    async fn work(&self, shift: Duration, mut rng: Rng) -> Result<()> {
        let consumer = self.handle().consumer();
        match self.style {
            Style::Prefetch(limit) => self.stream(self.queue, consumer.prefetch(limit), rng).await,
            Style::Concurrency(jobs) => {
                self.stream(self.queue, consumer.concurrency(jobs), rng).await
            }
            Style::AutoAck => self.stream(self.queue, consumer.auto_ack(), rng).await,
            Style::Get => {
                self.poll(&mut rng).await?;
                self.stream(self.queue, consumer, rng).await
            }
            Style::SharedWith(other) => {
                let channel =
                    self.program.client.channel().global_prefetch(rng.u16(1..5)).open().await?;
                let mut on_channel = |queue: QueueId| {
                    let consumer = self.program.queues[queue].consumer().prefetch(3).on(&channel);
                    self.stream(queue, consumer, rng.fork())
                };
                future::try_join(on_channel(self.queue), on_channel(other)).await.map(drop)
            }
            Style::Worker => self.worker(shift, rng).await,
            Style::Transactions => {
                self.transactions(consumer, &mut rng).await?;
                self.world().ledger().note("transactions given up", format_args!(""));
                self.stream(self.queue, self.handle().consumer(), rng).await
            }
        }
    }

    async fn stream(&self, queue: QueueId, consumer: ConsumerBuilder, mut rng: Rng) -> Result<()> {
        let (at_once, slowest) = (rng.usize(1..4), rng.pick(&[1, 30, 300]));
        let settle = |delivery| self.settle(queue, delivery, slowest, rng.fork());
        consumer.start().await?.try_for_each_concurrent(at_once, settle).await
    }

    async fn poll(&self, rng: &mut Rng) -> Result<()> {
        while !self.world().is_calm() {
            match self.handle().get().await? {
                Some(delivery) => self.settle(self.queue, delivery, 30, rng.fork()).await?,
                None => self.world().dawdle(rng, 50..300).await,
            }
            if let Some(Length::DropHead(limit)) = self.world().scenario.queues[self.queue].length {
                let ready = self.handle().counts().await?.ready;
                self.world().ledger().counted(self.queue, ready, limit);
            }
        }
        Ok(())
    }

    async fn settle(&self, queue: QueueId, it: Delivery, slowest: u64, mut rng: Rng) -> Result<()> {
        let world = self.world();
        let spec = &world.scenario.queues[queue];
        let is_wayward = |rng: &mut Rng, n| {
            spec.role == Role::Work
                && self.style != Style::AutoAck
                && !world.is_calm()
                && rng.one_in(n)
        };
        if is_wayward(&mut rng, 12) {
            world.dawdle(&mut rng, 1..20).await;
            return it.release().await.map(drop);
        }
        world.ledger().started(queue, it.body());
        if let Some(timeout) = spec.timeout.filter(|_| is_wayward(&mut rng, 4)) {
            it.extend(2 * timeout).await?;
        }
        world.dawdle(&mut rng, 0..slowest).await;
        if !is_wayward(&mut rng, 3) {
            world.ledger().finished(queue, it.body());
            return it.ack().await.map(drop);
        }
        world.dawdle(&mut rng, 1..5).await;
        match rng.u8(..6) {
            0 | 1 => it.retry().await.map(drop),
            2 => it.retry_after(rng.millis(1..800)).await.map(drop),
            3 => it.reject().await.map(drop),
            4 => it.reject_because("unlucky").await.map(drop),
            _ => Ok(()),
        }
    }

    async fn worker(&self, shift: Duration, mut rng: Rng) -> Result<()> {
        let (world, queue) = (self.world(), self.queue);
        let mut worker =
            self.handle().worker().concurrency(rng.u16(1..4)).max_attempts(rng.u32(1..4));
        if rng.bool() {
            worker = worker.backoff(Backoff::linear(rng.millis(1..200), Duration::from_secs(1)));
        }
        if let Some(dead) = world.scenario.dead_letters_of(queue).filter(|_| rng.one_in(4)) {
            worker = worker.dead_letter_to(&world.scenario.queues[dead].name);
        }
        let slowest = rng.pick(&[1, 30, 600]);
        let handler = move |job: Job| {
            let mut rng = rng.fork();
            async move {
                world.ledger().started(queue, job.body());
                world.dawdle(&mut rng, 0..slowest).await;
                if !world.is_calm() && rng.one_in(3) {
                    return Err("unlucky");
                }
                world.ledger().finished(queue, job.body());
                Ok(())
            }
        };
        worker.until(self.shift_end(shift)).run_raw(handler).await
    }

    /// Ends if a commit takes too long. It waits in a shortage as a publish does, and for good if
    /// only this consumer could end the shortage.
    async fn transactions(&self, consumer: ConsumerBuilder, rng: &mut Rng) -> Result<()> {
        let channel = self.program.client.channel().transactional().open().await?;
        let mut deliveries = consumer.prefetch(rng.u16(1..4)).on(&channel).start().await?;
        while let Some(delivery) = deliveries.try_next().await? {
            let commit = pin!(self.transact(&channel, delivery, rng));
            let patience = pin!(self.world().clock.sleep(Duration::from_secs(2)));
            if let Either::Right(_) = future::select(commit, patience).await {
                break;
            }
        }
        Ok(())
    }

    /// Settles a delivery and publishes two results, all or nothing.
    async fn transact(&self, channel: &Channel, delivery: Delivery, rng: &mut Rng) {
        let world = self.world();
        world.dawdle(rng, 1..30).await;
        let (rejects, rolls_back) = (rng.one_in(5), !world.is_calm() && rng.one_in(6));
        let results = &self.program.queues[world.scenario.results()];
        let (id, bodies) = world.ledger().plan_transaction(self.queue, delivery.body());
        if !rejects {
            world.ledger().finished(self.queue, delivery.body());
        }
        let publish = |it: fairlane_client::Transaction, body| it.publish(results.publish(body));
        let transaction = bodies.into_iter().fold(channel.transaction(), publish);
        let transaction =
            if rejects { transaction.reject(delivery) } else { transaction.ack(delivery) };
        if !rolls_back && world.tolerate(transaction.commit().await).is_some() {
            world.ledger().committed(id);
        }
    }
}
