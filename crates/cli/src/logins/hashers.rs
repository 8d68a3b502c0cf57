//! Taking turns at the few threads that may hash at once.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
    thread,
};

use async_lock::Semaphore;
use fairlane::{link::Peer, runtime::Runtime};
use futures::channel::oneshot;

const MAX_THREADS: usize = 4;
/// Peers wait in lanes by their address, so a machine with many wrong passwords delays few others.
const LANES: usize = 64;

pub(super) struct Hashers {
    runtime: Arc<dyn Runtime>,
    threads: Arc<Semaphore>,
    lanes: [Semaphore; LANES],
    lane_of: RandomState,
}

impl Hashers {
    /// Uses at most half of the cores, and leaves the rest to deliveries.
    pub(super) fn new(runtime: Arc<dyn Runtime>) -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let count = (cores / 2).clamp(1, MAX_THREADS);
        Self {
            runtime,
            threads: Arc::new(Semaphore::new(count)),
            lanes: std::array::from_fn(|_| Semaphore::new(count)),
            lane_of: RandomState::new(),
        }
    }

    /// Runs `check` in its turn, unless the future is dropped before that.
    pub(super) async fn run(
        &self,
        peer: Peer,
        check: impl FnOnce() -> bool + Send + 'static,
    ) -> bool {
        let address = if let Peer::Socket(socket) = peer { Some(socket.ip()) } else { None };
        let _lane = self.lanes[self.lane_of.hash_one(address) as usize % LANES].acquire().await;
        let thread = self.threads.acquire_arc().await;
        let (tell, verdict) = oneshot::channel();
        self.runtime.spawn_blocking(Box::new(move || {
            let passed = check();
            drop(thread);
            let _ = tell.send(passed);
        }));
        verdict.await.unwrap_or(false)
    }
}
