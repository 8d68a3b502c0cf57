//! Waiting for the system's events, up to a precise deadline.

use std::{io, time::Duration, time::Instant};

use mio::{Events, Poll, Token};

/// The token of events that only end a wait.
pub(super) const NUDGE: Token = Token(usize::MAX);

pub(super) struct Poller {
    poll: Poll,
    timer: Timer,
}

impl Poller {
    pub(super) fn new(poll: Poll) -> io::Result<Self> {
        Ok(Self { timer: Timer::new(poll.registry())?, poll })
    }

    /// Takes the events that there are now.
    pub(super) fn check(&mut self, events: &mut Events) -> io::Result<()> {
        self.poll.poll(events, Some(Duration::ZERO))
    }

    /// Waits for an event, or until `deadline` at the latest.
    pub(super) fn wait(
        &mut self,
        events: &mut Events,
        now: Instant,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        let timeout = deadline.map(|deadline| self.timer.timeout(now, deadline)).transpose()?;
        self.poll.poll(events, timeout.flatten())
    }
}

/// `epoll` counts in whole milliseconds, so a timer of the kernel's ends the wait instead.
#[cfg(target_os = "linux")]
struct Timer {
    descriptor: std::os::fd::OwnedFd,
    set_for: Option<Instant>,
}

#[cfg(target_os = "linux")]
impl Timer {
    fn new(registry: &mio::Registry) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        use rustix::time::{TimerfdClockId, TimerfdFlags, timerfd_create};

        let descriptor = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        let source = &mut mio::unix::SourceFd(&descriptor.as_raw_fd());
        registry.register(source, NUDGE, mio::Interest::READABLE)?;
        Ok(Self { descriptor, set_for: None })
    }

    /// A timer that will ring too early is left as it is, which saves a call for most deadlines.
    fn timeout(&mut self, now: Instant, deadline: Instant) -> io::Result<Option<Duration>> {
        use rustix::time::{Itimerspec, TimerfdTimerFlags, Timespec, timerfd_settime};

        if !self.set_for.is_some_and(|at| now < at && at <= deadline) {
            // Zero would turn the timer off.
            let wait = (deadline - now).max(Duration::from_nanos(1));
            let it_value = Timespec::try_from(wait).map_err(io::Error::other)?;
            let once = Itimerspec { it_value, it_interval: Timespec::default() };
            timerfd_settime(&self.descriptor, TimerfdTimerFlags::empty(), &once)?;
            self.set_for = Some(deadline);
        }
        Ok(None)
    }
}

#[cfg(not(target_os = "linux"))]
struct Timer;

#[cfg(not(target_os = "linux"))]
impl Timer {
    fn new(_: &mio::Registry) -> io::Result<Self> {
        Ok(Self)
    }

    fn timeout(&mut self, now: Instant, deadline: Instant) -> io::Result<Option<Duration>> {
        Ok(Some(deadline - now))
    }
}
