//! One thread's round: ask the system what has happened, ring timers, run tasks.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    io, process, ptr,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use async_task::Runnable;
use futures::future::BoxFuture;
use mio::{Events, Interest, Registry, Token, event::Source};
use parking_lot::Mutex;
use slab::Slab;

use super::{
    flag::{Flag, Readiness},
    poller::{NUDGE, Poller},
};

/// How long busy tasks may run before the sockets of quiet ones are looked at.
const TIME_SLICE: Duration = Duration::from_micros(100);
const EVENTS_PER_WAIT: usize = 1024;

thread_local! {
    static CURRENT: OnceCell<Arc<EventLoop>> = const { OnceCell::new() };
    /// The tasks that this thread's loop is to run.
    static READY: RefCell<VecDeque<Runnable>> = const { RefCell::new(VecDeque::new()) };
}

/// A deadline, and a serial number that tells equal ones apart.
pub(super) type TimerKey = (Instant, u64);

pub(super) struct EventLoop {
    registry: Registry,
    nudge: mio::Waker,
    sockets: Mutex<Slab<Arc<Readiness>>>,
    agenda: Mutex<Agenda>,
}

/// The work that any thread can give a loop.
#[derive(Default)]
struct Agenda {
    woken: Vec<Runnable>,
    timers: BTreeMap<TimerKey, Arc<Flag>>,
    timers_set: u64,
    /// The loop is waiting, or is about to, and will not look here again unless it is nudged.
    asleep: bool,
}

impl EventLoop {
    pub(super) fn start(number: usize) -> io::Result<Arc<Self>> {
        let poll = mio::Poll::new()?;
        let this = Arc::new(Self {
            registry: poll.registry().try_clone()?,
            nudge: mio::Waker::new(poll.registry(), NUDGE)?,
            sockets: Mutex::default(),
            agenda: Mutex::default(),
        });
        let (poller, running) = (Poller::new(poll)?, this.clone());
        thread::Builder::new().name(format!("loop-{number}")).spawn(move || {
            let Err(error) = CURRENT.with(|current| current.get_or_init(|| running).run(poller));
            tracing::error!(%error, "an event loop has failed");
            process::exit(1);
        })?;
        Ok(this)
    }

    /// The loop that this thread runs.
    pub(super) fn current() -> Option<Arc<Self>> {
        CURRENT.with(|current| current.get().cloned())
    }

    pub(super) fn is_current(&self) -> bool {
        // This fails only while a thread is ending, which a loop's never does.
        let is_it =
            |current: &OnceCell<Arc<Self>>| current.get().is_some_and(|it| ptr::eq(&**it, self));
        CURRENT.try_with(is_it).unwrap_or(false)
    }

    pub(super) fn spawn(self: &Arc<Self>, task: BoxFuture<'static, ()>) {
        let home = self.clone();
        // A panic is printed and ends its task. The other connections go on.
        let builder = async_task::Builder::new().propagate_panic(true);
        let (runnable, handle) = builder.spawn(|()| task, move |task| home.schedule(task));
        handle.detach();
        runnable.schedule();
    }

    fn schedule(&self, task: Runnable) {
        if self.is_current() {
            READY.with_borrow_mut(|ready| ready.push_back(task));
        } else {
            self.add_to_agenda(|agenda| agenda.woken.push(task));
        }
    }

    pub(super) fn set_timer(&self, deadline: Instant, rung: Arc<Flag>) -> TimerKey {
        self.add_to_agenda(|agenda| {
            agenda.timers_set += 1;
            let key = (deadline, agenda.timers_set);
            agenda.timers.insert(key, rung);
            key
        })
    }

    pub(super) fn cancel_timer(&self, key: TimerKey) {
        self.agenda.lock().timers.remove(&key);
    }

    fn add_to_agenda<T>(&self, add: impl FnOnce(&mut Agenda) -> T) -> T {
        let mut agenda = self.agenda.lock();
        let added = add(&mut agenda);
        let was_asleep = std::mem::take(&mut agenda.asleep);
        drop(agenda);
        if was_asleep && let Err(error) = self.nudge.wake() {
            tracing::error!(%error, "cannot wake an event loop");
        }
        added
    }

    /// Keeps `readiness` up to date until the token is given to [`forget`](Self::forget).
    pub(super) fn watch(
        &self,
        socket: &mut impl Source,
        readiness: Arc<Readiness>,
    ) -> io::Result<Token> {
        let mut sockets = self.sockets.lock();
        let token = Token(sockets.vacant_key());
        self.registry.register(socket, token, Interest::READABLE | Interest::WRITABLE)?;
        sockets.insert(readiness);
        Ok(token)
    }

    pub(super) fn forget(&self, socket: &mut impl Source, token: Token) -> io::Result<()> {
        let outcome = self.registry.deregister(socket);
        self.sockets.lock().remove(token.0);
        outcome
    }

    fn run(&self, mut poller: Poller) -> io::Result<Infallible> {
        let mut events = Events::with_capacity(EVENTS_PER_WAIT);
        loop {
            let now = run_tasks();
            match self.take_events(&mut poller, &mut events, now) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => outcome.map(|()| self.take_agenda(now))?,
            }
        }
    }

    /// Takes all the events that there are, and waits for one if there is nothing else to do.
    fn take_events(
        &self,
        poller: &mut Poller,
        events: &mut Events,
        now: Instant,
    ) -> io::Result<()> {
        let mut agenda = self.agenda.lock();
        let deadline = agenda.timers.first_key_value().map(|(&(deadline, _), _)| deadline);
        let is_idle = READY.with_borrow(VecDeque::is_empty)
            && agenda.woken.is_empty()
            && deadline.is_none_or(|deadline| deadline > now);
        agenda.asleep = is_idle;
        drop(agenda);
        if is_idle { poller.wait(events, now, deadline) } else { poller.check(events) }?;
        while self.announce(events) == EVENTS_PER_WAIT {
            poller.check(events)?;
        }
        Ok(())
    }

    /// Tells sockets of their events, and returns how many there were.
    fn announce(&self, events: &Events) -> usize {
        let sockets = self.sockets.lock();
        let announce = |event: &&mio::event::Event| {
            sockets.get(event.token().0).inspect(|readiness| readiness.note(event));
        };
        events.iter().inspect(announce).count()
    }

    /// `now` is from before the events were taken. So after a pause of the whole process, no timer
    /// finds a peer silent whose bytes are waiting.
    fn take_agenda(&self, now: Instant) {
        let mut agenda = self.agenda.lock();
        agenda.asleep = false;
        READY.with_borrow_mut(|ready| ready.extend(agenda.woken.drain(..)));
        let mut due = Vec::new();
        while let Some(timer) = agenda.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            due.push(timer.remove());
        }
        drop(agenda);
        due.iter().for_each(|rung| rung.raise());
    }
}

/// Runs tasks until none is ready or their time is up, and returns the time.
fn run_tasks() -> Instant {
    let mut now = Instant::now();
    let end = now + TIME_SLICE;
    while now < end
        && let Some(task) = READY.with_borrow_mut(VecDeque::pop_front)
    {
        task.run();
        now = Instant::now();
    }
    now
}
