//! The test broker.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use fairlane_store::{Journal, MemoryDisk};
use fairlane_transport_mem::{Clock, ManualRuntime, Task};

use super::{link::TestLink, stage::Stage, time};
use crate::{
    broker::{Broker, BrokerBuilder, BrokerHandle},
    connecting::Connecting,
};

/// The real broker and journal, on a virtual clock and a disk in memory. See the [module](super).
///
/// Its methods are for the test itself. A task that it has [spawned](Self::spawn) waits with a
/// [`Clock`]. Dropping it ends its tasks and its clients.
pub struct TestBroker {
    #[cfg(feature = "tcp")]
    pub(super) ports: crate::tasks::Tasks,
    /// Whether something outside the test is given real time to answer.
    pub(super) has_port: AtomicBool,
    pub(super) runtime: ManualRuntime,
    pub(super) stage: Arc<Stage>,
    disk: MemoryDisk,
    configure: Box<dyn Fn(BrokerBuilder) -> BrokerBuilder + Send + Sync>,
}

impl TestBroker {
    /// Starts a broker with the default settings.
    pub fn new() -> Self {
        Self::with(|builder| builder)
    }

    /// Starts a broker with policies, limits or users. `configure` runs again at each restart.
    ///
    /// # Panics
    ///
    /// If it sets a storage that cannot be opened.
    pub fn with(
        configure: impl Fn(BrokerBuilder) -> BrokerBuilder + Send + Sync + 'static,
    ) -> Self {
        let broker = Self {
            #[cfg(feature = "tcp")]
            ports: crate::tasks::Tasks::default(),
            has_port: AtomicBool::new(false),
            runtime: ManualRuntime::new(),
            stage: Arc::default(),
            disk: MemoryDisk::new(),
            configure: Box::new(configure),
        };
        broker.start();
        broker
    }

    fn start(&self) {
        let journal =
            Journal::in_memory(&self.disk).expect("the last broker has let go of the disk");
        // Runs repeat, yet the names that a restarted broker invents are new.
        let builder = Broker::builder_on(self.runtime.handle()).seed(self.runtime.polls());
        let broker = (self.configure)(builder.storage(journal)).start();
        self.stage.enter((*broker.expect("the test broker's storage should open")).clone());
    }

    /// Connects a client over a link of its own.
    pub fn connect(&self) -> Connecting {
        self.link().connect()
    }

    /// A new link to connect clients over, and then to cut, stall or delay.
    pub fn link(&self) -> TestLink {
        TestLink::new(self.stage.clone(), self.runtime.handle())
    }

    /// Runs `future`, such as a worker, in the background. Its panic fails the test.
    ///
    /// This is exact, whereas a task on a multi-threaded executor may lag behind the clock.
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.runtime.spawn(future)
    }

    /// What a handler sleeps with, to take virtual time.
    pub fn clock(&self) -> Clock {
        self.runtime.clock()
    }

    /// How much virtual time has passed.
    pub fn elapsed(&self) -> Duration {
        self.runtime.elapsed()
    }

    /// Lets everything happen that can without the clock moving.
    pub async fn run_until_idle(&self) {
        time::settle(&self.runtime).await;
    }

    /// Moves the clock on by `duration`, and lets everything happen on the way, each at its time.
    pub async fn advance(&self, duration: Duration) {
        time::advance(&self.runtime, duration).await;
    }

    /// Awaits `future`, and jumps the clock to the next deadline whenever everything waits. Once a
    /// port is open, only [`advance`](Self::advance) moves the clock.
    pub async fn run<T>(&self, future: impl Future<Output = T>) -> T {
        time::drive(&self.runtime, future, || self.may_jump() && self.jump()).await
    }

    /// [`run`](Self::run), for a test that has no executor.
    ///
    /// # Panics
    ///
    /// If everything waits, no timer is set and no port is open. So `future` must not wait for
    /// another thread.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        futures::executor::block_on(time::drive(&self.runtime, future, || {
            let may_jump = self.may_jump();
            assert!(
                !may_jump || self.jump(),
                "the test would wait forever: nothing is left to happen"
            );
            may_jump
        }))
    }

    fn may_jump(&self) -> bool {
        !self.has_port.load(Ordering::Relaxed)
    }

    fn jump(&self) -> bool {
        self.runtime.advance_to_next_deadline()
    }

    /// Cuts the broker's power: its links break, and what it had not synced is lost or torn. It
    /// stays down until it is [restarted](Self::restart).
    pub fn crash(&self) {
        self.disk.cut_power();
        if let Some(broker) = self.stage.leave() {
            broker.abort();
        }
        self.runtime.run_until_idle();
    }

    /// Starts the broker from its disk, after a clean shutdown if it was running, and lets the
    /// clients reconnect.
    ///
    /// # Panics
    ///
    /// If its storage cannot be opened.
    pub async fn restart(&self) {
        if let Some(broker) = self.stage.leave() {
            // If the store has failed, recovering from that is what the test is after.
            let _ = time::drive(&self.runtime, broker.shutdown(), || self.jump()).await;
            self.disk.kill();
        }
        self.start();
        self.run_until_idle().await;
    }

    /// The disk, which can be filled or made to fail.
    pub fn disk(&self) -> &MemoryDisk {
        &self.disk
    }

    /// The broker that is running now, for all that an operator can see and do.
    ///
    /// # Panics
    ///
    /// If it has crashed and has not been restarted.
    #[track_caller]
    pub fn handle(&self) -> BrokerHandle {
        self.stage.current().expect("the test broker has crashed; restart it first")
    }
}

impl Default for TestBroker {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for TestBroker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestBroker")
            .field("elapsed", &self.elapsed())
            .field("is_running", &self.stage.current().is_some())
            .finish_non_exhaustive()
    }
}
