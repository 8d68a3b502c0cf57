//! Tasks, run by whichever thread offers to.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, PoisonError, Weak},
    task::{Context, Wake, Waker},
};

use futures::future::BoxFuture;
use slab::Slab;

use crate::sync::{
    Condvar, Mutex, MutexGuard,
    thread::{self, ThreadId},
};

pub(super) struct Executor {
    state: Mutex<State>,
    vacated: Condvar,
}

#[derive(Default)]
struct State {
    tasks: Slab<Slot>,
    ready: VecDeque<usize>,
    /// Picks the next ready task. Without it they run in the order that they were woken.
    shuffle: Option<fastrand::Rng>,
    /// The thread that is running tasks. It sees whatever becomes ready meanwhile.
    runner: Option<ThreadId>,
    /// Those who will run tasks if they are told that there are some.
    assistants: Vec<Waker>,
    polls: u64,
    spawned: u64,
    is_closed: bool,
}

struct Slot {
    id: u64,
    is_ready: bool,
    /// Absent while it is being polled.
    task: Option<(BoxFuture<'static, ()>, Waker)>,
}

struct TaskWaker {
    executor: Weak<Executor>,
    key: usize,
    /// Tells this task from a later one with the same key.
    id: u64,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let Some(executor) = self.executor.upgrade() else { return };
        let mut state = executor.state.lock();
        if let Some(slot) = state.tasks.get_mut(self.key)
            && slot.id == self.id
            && !mem::replace(&mut slot.is_ready, true)
        {
            state.ready.push_back(self.key);
            call_assistants(state);
        }
    }
}

/// Wakes the assistants if there is work that nobody is doing.
fn call_assistants(state: MutexGuard<'_, State>) {
    if state.runner.is_none() && !state.ready.is_empty() {
        wake_assistants(state);
    }
}

fn wake_assistants(mut state: MutexGuard<'_, State>) {
    let assistants = mem::take(&mut state.assistants);
    drop(state);
    assistants.into_iter().for_each(Waker::wake);
}

impl Executor {
    pub(super) fn new(shuffle: Option<fastrand::Rng>) -> Self {
        Self { state: Mutex::new(State { shuffle, ..State::default() }), vacated: Condvar::new() }
    }

    pub(super) fn spawn(self: &Arc<Self>, future: BoxFuture<'static, ()>) {
        let mut state = self.state.lock();
        if state.is_closed {
            drop(state);
            return;
        }
        state.spawned += 1;
        let (key, id) = (state.tasks.vacant_key(), state.spawned);
        let waker = Arc::new(TaskWaker { executor: Arc::downgrade(self), key, id }).into();
        state.tasks.insert(Slot { id, is_ready: true, task: Some((future, waker)) });
        state.ready.push_back(key);
        call_assistants(state);
    }

    /// The right to run tasks, after waiting for any other thread that has it. `None` if the
    /// caller is one of the tasks.
    pub(super) fn take_turn(&self) -> Option<Turn<'_>> {
        let me = Some(thread::current().id());
        let mut state = self.state.lock();
        while state.runner.is_some() {
            if state.runner == me {
                return None;
            }
            state = self.vacated.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.runner = me;
        Some(Turn(self))
    }

    /// Has `waker` woken when there are tasks to run, and gives the right to run those that are
    /// ready now, unless somebody is at it.
    pub(super) fn volunteer(&self, waker: &Waker) -> Option<Turn<'_>> {
        let me = Some(thread::current().id());
        let mut state = self.state.lock();
        if state.runner == me || state.is_closed {
            return None;
        }
        // A caller that polls in a loop is the last one here. Any other repeat is only woken twice.
        if !state.assistants.iter().rev().take(8).any(|known| known.will_wake(waker)) {
            state.assistants.push(waker.clone());
        }
        if state.runner.is_some() || state.ready.is_empty() {
            return None;
        }
        state.runner = me;
        Some(Turn(self))
    }

    /// Tells the assistants of a new deadline, since one of them may be moving the clock.
    pub(super) fn announce_deadline(&self) {
        wake_assistants(self.state.lock());
    }

    pub(super) fn polls(&self) -> u64 {
        self.state.lock().polls
    }

    pub(super) fn task_count(&self) -> usize {
        self.state.lock().tasks.len()
    }

    /// Drops every task, and from now on each one as it is spawned.
    pub(super) fn close(&self) {
        let _turn = self.take_turn();
        let mut state = self.state.lock();
        state.is_closed = true;
        state.ready.clear();
        let left = (mem::take(&mut state.tasks), mem::take(&mut state.assistants));
        drop(state);
        drop(left);
    }
}

/// The right to run tasks, which one thread has at a time.
pub(super) struct Turn<'a>(&'a Executor);

impl Turn<'_> {
    /// Polls tasks until none is ready, which is `true`, or `budget` polls are used up.
    pub(super) fn run(&self, budget: usize) -> bool {
        (0..budget).any(|_| !self.poll_next())
    }

    /// Polls one task, if any is ready.
    pub(super) fn poll_next(&self) -> bool {
        let Some((key, mut future, waker)) = self.0.state.lock().next_ready() else { return false };
        let mut polled = Polled { executor: self.0, key, unfinished: None };
        if future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
            polled.unfinished = Some((future, waker));
        }
        true
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.runner = None;
        self.0.vacated.notify_one();
        call_assistants(state);
    }
}

/// Puts a task back after its poll, or frees its slot if it has ended or panicked.
struct Polled<'a> {
    executor: &'a Executor,
    key: usize,
    unfinished: Option<(BoxFuture<'static, ()>, Waker)>,
}

impl Drop for Polled<'_> {
    fn drop(&mut self) {
        let mut state = self.executor.state.lock();
        // The slot is gone if the task dropped its own runtime.
        let Some(slot) = state.tasks.get_mut(self.key) else { return };
        slot.task = self.unfinished.take();
        if slot.task.is_none() && state.tasks.remove(self.key).is_ready {
            let place = state.ready.iter().rposition(|&key| key == self.key);
            state.ready.remove(place.expect("a ready task is in the queue"));
        }
    }
}

impl State {
    fn next_ready(&mut self) -> Option<(usize, BoxFuture<'static, ()>, Waker)> {
        let key = match &mut self.shuffle {
            Some(rng) if !self.ready.is_empty() => {
                self.ready.swap_remove_front(rng.u32(..self.ready.len() as u32) as usize)
            }
            _ => self.ready.pop_front(),
        }?;
        self.polls += 1;
        let slot = &mut self.tasks[key];
        slot.is_ready = false;
        let (future, waker) = slot.task.take().expect("one task is polled at a time");
        Some((key, future, waker))
    }
}
