//! One direction of a link: a bounded buffer that is handed over whole.

use std::{
    collections::VecDeque,
    io, mem,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use fairlane_core::{
    Runtime,
    link::{LinkError, Weighed, fill},
    runtime::Alarm,
};

use crate::sync::Mutex;

/// The weight at which a pipe is full: about 3,000 small messages.
const CAPACITY: usize = 256 << 10;

pub(crate) struct Pipe<T> {
    state: Mutex<State<T>>,
    /// What delays are measured by. A pipe without it has none.
    clock: Option<Arc<dyn Runtime>>,
}

struct State<T> {
    arrived: Vec<T>,
    /// Delayed items, all younger than those that have arrived.
    travelling: VecDeque<Parcel<T>>,
    arrived_weight: usize,
    weight: usize,
    conditions: Conditions,
    reader: Option<Waker>,
    writer: Option<Waker>,
}

struct Parcel<T> {
    due: Instant,
    items: Vec<T>,
    weight: usize,
}

/// What has been done to a pipe, by its two ends or by a test.
#[derive(Default)]
pub(crate) struct Conditions {
    pub(crate) closed: bool,
    pub(crate) cut: bool,
    pub(crate) stalled: bool,
    pub(crate) delay: Duration,
}

impl Conditions {
    fn check_cut(&self) -> Result<(), LinkError> {
        match self.cut {
            true => Err(io::Error::new(io::ErrorKind::ConnectionReset, "the link was cut").into()),
            false => Ok(()),
        }
    }
}

impl<T: Weighed> Pipe<T> {
    pub(crate) fn new(clock: Option<Arc<dyn Runtime>>) -> Self {
        let state = State {
            arrived: Vec::new(),
            travelling: VecDeque::new(),
            arrived_weight: 0,
            weight: 0,
            conditions: Conditions::default(),
            reader: None,
            writer: None,
        };
        Self { state: Mutex::new(state), clock }
    }

    pub(crate) fn poll_write(
        &self,
        cx: &mut Context<'_>,
        batch: &mut Vec<T>,
    ) -> Poll<Result<(), LinkError>> {
        let mut state = self.state.lock();
        state.conditions.check_cut()?;
        if state.conditions.closed {
            return Poll::Ready(Err(LinkError::Closed));
        }
        let (count, weight) = fill(batch, CAPACITY.saturating_sub(state.weight));
        let mut reader = None;
        if count > 0 {
            state.accept(batch, count, weight, self.clock.as_deref());
            reader = state.reader.take();
        }
        let replaced = (!batch.is_empty()).then(|| state.writer.replace(cx.waker().clone()));
        drop(state);
        drop(replaced);
        wake(reader);
        if batch.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    /// `alarm` is the reader's own, and is set while the next items are still travelling.
    pub(crate) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        batch: &mut Vec<T>,
        alarm: &mut Option<Alarm>,
    ) -> Poll<Result<(), LinkError>> {
        let mut state = self.state.lock();
        state.conditions.check_cut()?;
        let mut due = None;
        if !state.conditions.stalled {
            due = self.clock.as_deref().and_then(|clock| state.land(clock));
            if !state.arrived.is_empty() {
                let count = state.arrived.len();
                transfer(&mut state.arrived, count, batch);
                state.weight -= mem::take(&mut state.arrived_weight);
                let writer = state.writer.take();
                drop(state);
                wake(writer);
                return Poll::Ready(Ok(()));
            }
            if state.conditions.closed && due.is_none() {
                return Poll::Ready(Err(LinkError::Closed));
            }
        }
        let replaced = state.reader.replace(cx.waker().clone());
        drop(state);
        drop(replaced);
        if let (Some(due), Some(clock)) = (due, &self.clock)
            && alarm.get_or_insert_with(|| Alarm::new(clock.clone())).has_rung(cx, due)
        {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Whether the reader could not yet see a close, because of unread items or a stall.
    pub(crate) fn is_behind(&self) -> bool {
        let state = self.state.lock();
        state.weight > 0 || state.conditions.stalled
    }
}

/// A pipe of any kind of item.
pub(crate) trait AnyPipe: Send + Sync {
    /// Changes the conditions, and has both ends look again.
    fn change(&self, change: &dyn Fn(&mut Conditions));
}

impl<T: Send> AnyPipe for Pipe<T> {
    fn change(&self, change: &dyn Fn(&mut Conditions)) {
        let mut state = self.state.lock();
        change(&mut state.conditions);
        let waiting = [state.reader.take(), state.writer.take()];
        drop(state);
        waiting.into_iter().for_each(wake);
    }
}

impl<T> State<T> {
    fn accept(
        &mut self,
        batch: &mut Vec<T>,
        count: usize,
        weight: usize,
        clock: Option<&dyn Runtime>,
    ) {
        self.weight += weight;
        let is_held_up = !self.conditions.delay.is_zero() || !self.travelling.is_empty();
        if let Some(clock) = clock.filter(|_| is_held_up) {
            let (due, items) =
                (clock.now() + self.conditions.delay, batch.drain(..count).collect());
            self.travelling.push_back(Parcel { due, items, weight });
        } else {
            transfer(batch, count, &mut self.arrived);
            self.arrived_weight += weight;
        }
    }

    /// Lets the parcels that are due arrive, in order, and tells when the next one is.
    fn land(&mut self, clock: &dyn Runtime) -> Option<Instant> {
        while self.travelling.front()?.due <= clock.now() {
            let mut parcel = self.travelling.pop_front()?;
            self.arrived.append(&mut parcel.items);
            self.arrived_weight += parcel.weight;
        }
        self.travelling.front().map(|parcel| parcel.due)
    }
}

/// Moves the first `count` items. Usually that is a swap, and the two buffers are used in turn.
fn transfer<T>(from: &mut Vec<T>, count: usize, to: &mut Vec<T>) {
    if to.is_empty() && count == from.len() {
        mem::swap(from, to);
    } else {
        to.extend(from.drain(..count));
    }
}

/// Wakers run foreign code as they are woken or dropped, so neither happens under the lock.
fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        waker.wake();
    }
}
