//! One run: set up, cause faults, stop them, and demand that all the work gets done.

mod storm;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use fairlane_broker::Broker;
use fairlane_client::{Options, Queue};
use fairlane_core::{
    engine::Limits,
    store::{Item, Storage, StoreError},
};
use fairlane_store::{Journal, MemoryDisk};
use fairlane_transport_mem::{ManualRuntime, Task};
use fastrand::Rng;
use futures::FutureExt;

use self::storm::Fault;
use crate::{
    actors,
    scenario::{Draw, Scenario},
    world::World,
};

/// How long anything may take once the faults have stopped.
const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than any delay, backoff or timeout of a scenario.
const LONGEST_WAIT: Duration = Duration::from_secs(11);
/// The broker syncs within this time, even what nobody waits for.
const SYNCED_WITHIN: Duration = Duration::from_secs(1);

pub(crate) struct Director {
    runtime: ManualRuntime,
    world: Arc<World>,
    rng: Rng,
    disk: MemoryDisk,
    capacity: Option<u64>,
    /// Since when the disk may have kept this broker from syncing.
    troubled_since: Option<Duration>,
    disk_fault_planned: bool,
}

impl Director {
    pub(crate) fn new(seed: u64, trace: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let scenario = Scenario::draw(&mut rng);
        let runtime = ManualRuntime::seeded(rng.u64(..));
        runtime.set_blocking_latency(Duration::ZERO..=scenario.disk_latency);
        let world = Arc::new(World::new(scenario, runtime.clock(), trace));
        let disk = MemoryDisk::with_seed(rng.u64(..));
        let (capacity, troubled_since, disk_fault_planned) = Default::default();
        Self { runtime, world, rng, disk, capacity, troubled_since, disk_fault_planned }
    }

    pub(crate) fn world(&self) -> Arc<World> {
        self.world.clone()
    }

    pub(crate) fn play(&mut self) -> Result<()> {
        self.note("scenario", &self.world.scenario);
        self.start_broker()?;
        let (world, rng) = (self.world(), self.rng.fork());
        let publishers = self.wait("setting up", actors::start(&world, rng))??;
        self.storm()?;
        self.calm_down()?;
        self.drain(publishers).inspect_err(|_| self.note_disk())?;
        self.inspect_disk()
    }

    fn note(&self, what: &'static str, detail: &dyn std::fmt::Debug) {
        self.world.ledger().note(what, format_args!("{detail:?}"));
    }

    fn note_disk(&self) {
        let files = self.disk.files().into_iter().map(|(path, bytes)| (path, bytes.len()));
        self.note("disk", &(self.capacity, Vec::from_iter(files), self.broker().memory()));
    }

    fn wait<T>(&self, what: &str, future: impl Future<Output = T>) -> Result<T> {
        let output = self.runtime.block_on_for(PATIENCE, future);
        output.with_context(|| format!("progress: {what} never ends"))
    }

    fn broker(&self) -> Broker {
        self.world.broker.lock().clone().expect("the director leaves the broker running")
    }

    /// Takes the broker out of the clients' reach.
    fn withdraw_broker(&self) -> Broker {
        let broker = self.broker();
        *self.world.broker.lock() = None;
        self.world.ledger().end_all_links();
        broker
    }

    fn revive_if_failed(&mut self) -> Result<()> {
        let broker = self.broker();
        if broker.shortage().is_some() {
            self.note("publishers found blocked", &broker.shortage());
        }
        if broker.stopping().now_or_never().is_none() {
            return Ok(());
        }
        let cause = self.wait("a failed broker's shutdown", broker.shutdown())?;
        ensure!(self.disk_fault_planned, "store: it failed on a sound disk: {cause:?}");
        self.note("store failed", &cause);
        self.crash()
    }

    fn crash(&mut self) -> Result<()> {
        self.withdraw_broker().abort();
        self.end_process();
        self.start_broker()
    }

    /// Accounts for a broker that has ended without closing its store.
    fn end_process(&mut self) {
        if self.rng.one_in(3) {
            self.disk.kill();
            self.note("fault: broker killed", &());
        } else {
            self.disk.cut_power();
            self.note("fault: power cut", &());
        }
        self.disk_fault_planned = false;
        let sound_until = self.troubled_since.unwrap_or(self.runtime.elapsed());
        self.world.ledger().restart(Some(sound_until.saturating_sub(SYNCED_WITHIN)));
        self.runtime.advance(self.rng.millis(0..100));
    }

    fn restart(&mut self) -> Result<()> {
        self.stop_broker()?;
        self.start_broker()
    }

    fn stop_broker(&mut self) -> Result<()> {
        match self.wait("a shutdown", self.withdraw_broker().shutdown())? {
            Ok(()) => {
                // A clean stop owes nothing to luck.
                self.disk.cut_power();
                self.disk_fault_planned = false;
                self.note("clean restart", &());
                self.world.ledger().restart(None);
            }
            Err(error) if self.troubled_since.is_none() => {
                bail!("store: it did not close: {error:?}")
            }
            Err(_) => self.end_process(),
        }
        Ok(())
    }

    fn journal(&self) -> Result<Journal> {
        Ok(Journal::in_memory(&self.disk)?.segment_size(self.world.scenario.segment_size))
    }

    fn start_broker(&mut self) -> Result<()> {
        self.troubled_since = self.capacity.map(|_| self.runtime.elapsed());
        if self.runtime.elapsed() > Duration::ZERO && !self.world.is_calm() && self.rng.one_in(8) {
            self.plan_disk_fault(Fault::HaltDisk);
        }
        let mut limits = Limits::default();
        limits.memory_budget = self.world.scenario.memory_budget;
        let builder = fairlane_broker::Builder::new(self.runtime.handle())
            .limits(limits)
            .seed(self.rng.u64(..));
        let error = match builder.storage(self.journal()?).start() {
            Ok(broker) => {
                *self.world.broker.lock() = Some(broker);
                return Ok(());
            }
            Err(error) => error,
        };
        match (error.store_error(), self.capacity) {
            // A power cut can undo deletions and so overfill the disk, and then someone makes room.
            (StoreError::Exhausted(_), Some(capacity)) => {
                self.note("start found the disk full", &error);
                self.limit_disk(capacity.max(self.disk.used()) + 256);
            }
            (StoreError::Failed(_), _) if self.disk_fault_planned => {
                self.note("start cut short", &error)
            }
            _ => bail!("store: the broker cannot start: {error:?}"),
        }
        self.end_process();
        self.start_broker()
    }

    /// Stops the faults. A small disk stays small: it must recover as messages are settled.
    fn calm_down(&mut self) -> Result<()> {
        self.world.calm_down();
        self.revive_if_failed()?;
        if self.disk_fault_planned || self.rng.one_in(4) {
            self.crash()?;
        }
        if let Some(capacity) = self.capacity {
            // Definitions are never settled, so the reserve must have room to move them.
            self.limit_disk(capacity.max(self.world.scenario.work_queues as u64 * (8 << 10)));
        }
        for link in self.world.links.lock().iter() {
            link.delay(Duration::ZERO);
            link.resume();
        }
        self.note("calm", &());
        Ok(())
    }

    fn drain(&mut self, publishers: Vec<Task<()>>) -> Result<()> {
        let world = self.world();
        let queues = self.wait("connecting", async {
            actors::consume_the_rest(&world, &world.connect(Options::default()).await?).await
        })??;
        self.wait("publishing", futures::future::join_all(publishers))?;
        let end = self.runtime.elapsed() + PATIENCE;
        loop {
            let deliveries = world.ledger().deliveries();
            self.runtime.advance(LONGEST_WAIT);
            if world.ledger().deliveries() == deliveries {
                break;
            }
            ensure!(self.runtime.elapsed() < end, "progress: deliveries never end");
        }
        self.revive_if_failed()?;
        self.expect_nothing_left(&queues)?;
        world.ledger().close_accounts();
        Ok(())
    }

    fn expect_nothing_left(&self, queues: &[Queue]) -> Result<()> {
        for queue in queues {
            let ready = self.wait("counting", queue.counts())??.ready;
            ensure!(ready == 0, "progress: {ready} messages are stuck in {}", queue.name());
        }
        let (shortage, memory) = (self.broker().shortage(), self.broker().memory());
        ensure!(shortage.is_none(), "progress: an empty broker is {shortage:?}");
        ensure!(memory == 0, "leak: an empty broker counts {memory} bytes of messages");
        Ok(())
    }

    fn inspect_disk(&mut self) -> Result<()> {
        let (used, allowed) = (self.disk.used(), 5 * self.world.scenario.segment_size + (8 << 10));
        ensure!(used <= allowed, "leak: an empty broker takes {used} bytes of disk");
        self.disk.set_capacity(None);
        self.troubled_since = None;
        self.stop_broker()?;
        let mut journal = self.journal()?;
        for report in journal.salvage()? {
            ensure!(report.damage.is_empty(), "store: {report}");
        }
        let mut left = Vec::new();
        journal.open("/")?.recover(&mut |item| left.push(item))?;
        left.retain(|item| matches!(item, Item::Message(..)));
        ensure!(left.is_empty(), "leak: an empty broker still stores {left:?}");
        Ok(())
    }
}

impl Drop for Director {
    /// The broker's links lead back to the world, which would keep both alive.
    fn drop(&mut self) {
        self.world.broker.lock().take().inspect(|broker| broker.abort());
    }
}
