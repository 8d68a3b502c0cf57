//! One virtual host: an engine behind a lock, with its timers and its store.

mod errands;
mod feed;
mod signal;
mod storing;
mod timers;
mod visits;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fairlane_core::{
    Name, Now, Runtime, Time,
    engine::{Config, ConnectionId, Engine, Session},
    protocol::Fault,
    store::{Record, Store, StoreError},
};
use feed::{Feed, Outcome, Round};
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
pub(crate) use signal::Signal;
use smallvec::SmallVec;

use crate::{
    lifecycle::Lifecycle,
    pressure::{Load, Pressure},
};

/// How far a store may fall behind before publishers pause, unless the budget is small.
const MAX_UNWRITTEN: usize = 16 << 20;

/// How a virtual host ends, and what its connections are told.
pub(crate) enum Ending {
    Clean(Fault),
    /// Nothing more is written, as in a crash.
    Abrupt(Option<Fault>),
}

pub(crate) struct Host {
    pub(crate) name: Name,
    state: Mutex<State>,
    store: Mutex<Option<Box<dyn Store>>>,
    runtime: Arc<dyn Runtime>,
    /// [`Time::ZERO`] on the runtime's clock.
    origin: Instant,
    deadline_moved: Arc<Signal>,
    max_unwritten: usize,
    pressure: Arc<Pressure>,
    lifecycle: Arc<Lifecycle>,
}

struct State {
    /// `None` once the host has ended.
    engine: Option<Engine>,
    signals: HashMap<ConnectionId, Arc<Signal>>,
    feed: Feed,
    /// The deadline that the timer task knows of.
    timer_at: Option<Time>,
    load: Load,
    /// The time spent under the lock.
    busy: Duration,
    farewell: Option<Fault>,
    /// What closes the store, once the round that is running has finished.
    last_records: Option<Vec<Record>>,
}

impl State {
    fn next_deadline(&self) -> Option<Time> {
        self.engine.as_ref()?.next_deadline().into_iter().chain(self.feed.next_deadline()).min()
    }
}

impl Host {
    pub(crate) fn start(
        config: Config,
        mut store: Option<Box<dyn Store>>,
        runtime: &Arc<dyn Runtime>,
        pressure: &Arc<Pressure>,
        lifecycle: &Arc<Lifecycle>,
    ) -> Result<Arc<Self>, StoreError> {
        let (name, max_unwritten) =
            (config.virtual_host.clone(), MAX_UNWRITTEN.min(config.limits.memory_budget / 4));
        let (origin, now) = (runtime.now(), Now { time: Time::ZERO, wall: runtime.wall_time() });
        let engine = match &mut store {
            Some(store) => Engine::recover(config, now, &mut **store)?,
            None => Engine::new(config, now),
        };
        lifecycle.update(|state| state.open_stores += usize::from(store.is_some()));
        let state = State {
            engine: Some(engine),
            signals: HashMap::default(),
            feed: Feed::default(),
            timer_at: None,
            load: Load::default(),
            busy: Duration::ZERO,
            farewell: None,
            last_records: None,
        };
        let host = Arc::new(Self {
            name,
            state: Mutex::new(state),
            store: Mutex::new(store),
            runtime: runtime.clone(),
            origin,
            deadline_moved: Arc::default(),
            max_unwritten,
            pressure: pressure.clone(),
            lifecycle: lifecycle.clone(),
        });
        runtime.spawn(Box::pin(timers::run(
            Arc::downgrade(&host),
            host.deadline_moved.clone(),
            runtime.clone(),
        )));
        host.with(Engine::advance);
        Ok(host)
    }

    /// Runs `work` on the engine, and sets in motion whatever follows from it. `None` once ended.
    pub(crate) fn with<T>(self: &Arc<Self>, work: impl FnOnce(&mut Engine, Now) -> T) -> Option<T> {
        self.on_behalf_of(None, work)
    }

    /// [`with`](Self::with), for a connection that need not be woken for the events it has taken.
    pub(crate) fn on_behalf_of<T>(
        self: &Arc<Self>,
        caller: Option<ConnectionId>,
        work: impl FnOnce(&mut Engine, Now) -> T,
    ) -> Option<T> {
        let mut state = self.state.lock();
        let now = self.now();
        let result = work(state.engine.as_mut()?, now);
        self.follow_up(state, caller, now.time);
        Some(result)
    }

    /// Releases the lock, and sets in motion whatever follows from the work under it.
    fn follow_up(
        self: &Arc<Self>,
        guard: MutexGuard<'_, State>,
        caller: Option<ConnectionId>,
        now: Time,
    ) {
        if let Some(round) = self.release(guard, caller, now) {
            let host = self.clone();
            self.runtime.spawn_blocking(Box::new(move || host.run_rounds(round)));
        }
    }

    /// Releases the lock, and then wakes connections and the timer. Returns the store's next round.
    fn release(
        &self,
        mut guard: MutexGuard<'_, State>,
        caller: Option<ConnectionId>,
        now: Time,
    ) -> Option<Round> {
        let state = &mut *guard;
        let engine = state.engine.as_mut()?;
        let skip = caller.filter(|&caller| !engine.has_events(caller));
        let woken = engine.drain_woken().filter(|&id| Some(id) != skip);
        let mut signals: SmallVec<[_; 8]> =
            woken.filter_map(|id| state.signals.get(&id).cloned()).collect();
        let round = state.feed.start(engine, now);
        let load = Load {
            memory: engine.memory() + state.feed.stalled_bytes(),
            short_of_disk: state.feed.short_of_disk,
            store_behind: engine.unwritten_bytes() > self.max_unwritten,
        };
        if load != state.load {
            self.pressure.update(std::mem::replace(&mut state.load, load), load);
        }
        if let Some(deadline) =
            state.next_deadline().filter(|&it| state.timer_at.is_none_or(|at| it < at))
        {
            state.timer_at = Some(deadline);
            signals.push(self.deadline_moved.clone());
        }
        state.busy += self.time().since(now);
        drop(guard);

        signals.iter().for_each(|signal| signal.raise());
        round
    }

    fn now(&self) -> Now {
        Now { time: self.time(), wall: self.runtime.wall_time() }
    }

    fn time(&self) -> Time {
        Time::ZERO + self.runtime.now().saturating_duration_since(self.origin)
    }

    /// The deadline for the timer task to wait for, if there is one. `None` once ended.
    fn aim_timer(&self) -> Option<Option<Instant>> {
        let mut state = self.state.lock();
        state.engine.as_ref()?;
        state.timer_at = state.next_deadline();
        Some(state.timer_at.and_then(|at| self.origin.checked_add(at.since(Time::ZERO))))
    }

    /// Returns the next round, if there is work for one.
    fn finish_round(&self, outcome: &Outcome) -> Option<Round> {
        let mut state = self.state.lock();
        let now = self.time();
        state.feed.finish(outcome, now);
        if let Some(records) = state.last_records.take() {
            drop(state);
            self.release_store(Some(records));
            None
        } else {
            self.release(state, None, now)
        }
    }

    pub(crate) fn connect(&self, session: Session, signal: Arc<Signal>) -> Option<ConnectionId> {
        let mut state = self.state.lock();
        let id = state.engine.as_mut()?.connect(session);
        state.signals.insert(id, signal);
        Some(id)
    }

    pub(crate) fn disconnect(self: &Arc<Self>, id: ConnectionId) {
        self.state.lock().signals.remove(&id);
        self.with(|engine, now| engine.disconnect(now, id));
    }

    /// What connections are told once the host has ended.
    pub(crate) fn farewell(&self) -> Option<Fault> {
        self.state.lock().farewell.clone()
    }

    pub(crate) fn busy_time(&self) -> Duration {
        self.state.lock().busy
    }

    pub(crate) fn end(self: &Arc<Self>, ending: Ending) {
        let mut state = self.state.lock();
        let (engine, signals) = (state.engine.take(), std::mem::take(&mut state.signals));
        self.pressure.update(std::mem::take(&mut state.load), Load::default());
        state.feed.errands = Default::default();
        match (ending, engine) {
            (Ending::Clean(_), None) => return,
            (Ending::Clean(farewell), Some(engine)) => {
                state.farewell = Some(farewell);
                state.last_records = Some(engine.stop());
                let idle = !state.feed.running;
                if let Some(records) = state.last_records.take_if(|_| idle) {
                    let host = self.clone();
                    self.runtime
                        .spawn_blocking(Box::new(move || host.release_store(Some(records))));
                }
                drop(state);
            }
            (Ending::Abrupt(farewell), _) => {
                (state.farewell, state.last_records) = (farewell, None);
                drop(state);
                self.release_store(None);
            }
        }
        // In order, so that a simulation can be replayed.
        let mut signals: Vec<_> = signals.into_iter().collect();
        signals.sort_unstable_by_key(|(id, _)| *id);
        signals.iter().for_each(|(_, signal)| signal.raise());
        self.deadline_moved.raise();
    }
}

impl Drop for Host {
    /// A broker that is dropped without a shutdown still closes its store.
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if let Some(engine) = state.engine.take().filter(|_| !state.feed.running) {
            self.release_store(Some(engine.stop()));
        }
        self.deadline_moved.raise();
    }
}
