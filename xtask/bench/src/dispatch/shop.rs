//! Runs a load through the real broker and the real client, in virtual time.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fairlane::runtime::{Clock, ManualRuntime};
use fairlane::{Broker, Delivery, Dispatch, Queue};
use futures::channel::mpsc::{self, UnboundedSender};
use futures::{StreamExt, TryStreamExt};

use super::load::{Habit, Load};
use super::route::Route;

pub(super) const QUEUE: &str = "jobs";
/// Long enough for every worker to have subscribed.
const SET_UP: Duration = Duration::from_secs(10);
const STALLED: Duration = Duration::from_secs(1_000_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setting {
    /// Clients that only ack, with this prefetch.
    Prefetch(u16),
    /// Clients that only ack, with no prefetch, on an adaptive queue.
    Adaptive,
    /// `Worker`s that are told their concurrency, on a queue that names no policy.
    Worker,
}

/// The time from the release of the backlog to the end of its last job.
///
/// Fails unless every job runs exactly once.
pub(super) fn finishing_time(load: &Load, setting: Setting) -> Result<Duration> {
    let runtime = ManualRuntime::new();
    let broker = Broker::builder_on(runtime.handle()).seed(0).start()?;
    runtime.block_on(stock_up(&broker, load, setting))?;

    let (finished, done) = mpsc::unbounded();
    let shop =
        Arc::new(Shop { load: load.clone(), clock: runtime.clock(), count: 0.into(), finished });
    for worker in 0..load.slowness.len() {
        let has_extensions = setting == Setting::Worker;
        let route = Route { broker: broker.clone(), round_trip: load.round_trip, has_extensions };
        let shop = shop.clone();
        runtime.spawn(async move {
            if let Err(error) = shop.staff(worker, route, setting).await {
                shop.report(Err(error));
            }
        });
    }
    runtime.advance(SET_UP);

    broker.resume(QUEUE)?;
    let done = runtime.block_on_for(STALLED, done.take(load.jobs.len()).try_collect::<Vec<_>>());
    let mut done = done.context("the queue has stalled")??;
    done.sort_unstable();
    ensure!(done.into_iter().eq(0..load.jobs.len()), "a job ran twice");
    Ok(runtime.elapsed() - SET_UP)
}

/// Fills a paused queue with the numbers of the jobs.
pub(super) async fn stock_up(broker: &Broker, load: &Load, setting: Setting) -> Result<Queue> {
    let mut queue = broker.connect().await?.queue(QUEUE);
    if setting == Setting::Adaptive {
        queue = queue.dispatch(Dispatch::Adaptive);
    }
    let queue = queue.declare().await?;
    broker.pause(QUEUE)?;
    queue.publish_all((0..load.jobs.len()).map(|job| job.to_string())).await?;
    Ok(queue)
}

/// What the workers of one run share.
struct Shop {
    load: Load,
    clock: Clock,
    /// How many jobs are done.
    count: AtomicUsize,
    finished: UnboundedSender<fairlane::Result<usize>>,
}

impl Shop {
    async fn staff(&self, worker: usize, route: Route, setting: Setting) -> fairlane::Result<()> {
        let runtime = route.broker.runtime().clone();
        let queue = fairlane::connect_via(route).runtime(runtime).await?.queue(QUEUE);
        let queue = queue.existing().await?;
        match setting {
            Setting::Prefetch(prefetch) => self.consume(worker, &queue, prefetch).await,
            Setting::Adaptive => self.consume(worker, &queue, 0).await,
            Setting::Worker => {
                let handler = async |job| {
                    self.work(worker, job).await;
                    fairlane::Result::<()>::Ok(())
                };
                queue.worker().concurrency(self.load.concurrency).run(&handler).await
            }
        }
    }

    async fn consume(&self, worker: usize, queue: &Queue, prefetch: u16) -> fairlane::Result<()> {
        let work = |delivery: Delivery| async move {
            self.work(worker, delivery.json()?).await;
            Ok(delivery)
        };
        let consumer = queue.consumer().prefetch(prefetch).start().await?;
        let mut done = consumer.map_ok(work).try_buffer_unordered(self.load.concurrency.into());
        let mut held = Vec::new();
        while let Some(delivery) = done.try_next().await? {
            match self.load.habit {
                Habit::Keeps(count) if held.len() < count => held.push(delivery),
                Habit::AcksEvery(batch) => {
                    held.push(delivery);
                    if held.len() == batch {
                        Delivery::ack_all(mem::take(&mut held)).await?;
                    }
                }
                _ => _ = delivery.ack().await?,
            }
        }
        Ok(())
    }

    async fn work(&self, worker: usize, job: usize) {
        let Load { jobs, slowness, change, .. } = &self.load;
        let has_changed = worker == 0 && self.count.load(Relaxed) >= jobs.len() / 2;
        let slowness = slowness[worker] * if has_changed { *change } else { 1.0 };
        self.clock.sleep(jobs[job].mul_f64(slowness)).await;
        self.count.fetch_add(1, Relaxed);
        self.report(Ok(job));
    }

    fn report(&self, outcome: fairlane::Result<usize>) {
        // Nobody listens once the run is over.
        let _ = self.finished.unbounded_send(outcome);
    }
}
