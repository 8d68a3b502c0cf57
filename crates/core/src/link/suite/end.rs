//! One end of a link under test, driven by a thread of its own.

use std::{
    collections::VecDeque,
    fmt::Debug,
    sync::{Arc, mpsc},
    task::{Context, Poll, Wake, Waker, ready},
    time::Duration,
};

use crate::link::{Link, LinkError};

/// How long a link may leave its owner waiting before that counts as a lost wake-up.
const PATIENCE: Duration = Duration::from_secs(30);

struct Bell(mpsc::Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // Nobody listens to the waker of an earlier poll.
        let _ = self.0.send(());
    }
}

/// Polls until ready, with a new waker each time: as if every wait were given up and begun again.
fn wait<T>(what: &str, mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> T {
    loop {
        let (bell, rung) = mpsc::channel();
        let waker = Waker::from(Arc::new(Bell(bell)));
        if let Poll::Ready(result) = poll(&mut Context::from_waker(&waker)) {
            return result;
        }
        assert!(rung.recv_timeout(PATIENCE).is_ok(), "the link never woke its owner to {what}");
    }
}

pub(super) struct End<Out, In> {
    link: Box<dyn Link<Out, In>>,
    unsent: Vec<Out>,
    received: VecDeque<In>,
}

impl<Out, In: Debug + PartialEq> End<Out, In> {
    pub(super) fn new(link: Box<dyn Link<Out, In>>) -> Self {
        Self { link, unsent: Vec::new(), received: VecDeque::new() }
    }

    /// Leaves `items` to be sent while this end next waits.
    pub(super) fn queue(&mut self, items: impl IntoIterator<Item = Out>) {
        self.unsent.extend(items);
    }

    /// Sends `items` and whatever was queued, without reading.
    pub(super) fn send(&mut self, items: impl IntoIterator<Item = Out>) {
        self.queue(items);
        wait("send", |cx| self.link.poll_send(cx, &mut self.unsent)).expect("the peer is there");
        assert!(self.unsent.is_empty(), "poll_send was ready before it had taken the whole batch");
    }

    /// Offers `item` once, and gives up at once if the link does not move it on.
    pub(super) fn offer(&mut self, item: Out) -> Poll<Result<(), LinkError>> {
        self.unsent.push(item);
        self.link.poll_send(&mut Context::from_waker(Waker::noop()), &mut self.unsent)
    }

    fn receive(&mut self) -> Result<In, LinkError> {
        wait("receive", |cx| {
            // If sending has failed, what arrived before must still be handed over.
            let _ = self.link.poll_send(cx, &mut self.unsent);
            if self.received.is_empty() {
                let mut batch = Vec::new();
                ready!(self.link.poll_recv(cx, &mut batch))?;
                self.received = batch.into();
            }
            Poll::Ready(Ok(self.received.pop_front().expect("a ready poll_recv appends an item")))
        })
    }

    /// Checks that exactly these items come next.
    pub(super) fn expect(&mut self, items: impl IntoIterator<Item = In>) {
        for expected in items {
            match self.receive() {
                Ok(item) => assert_eq!(item, expected),
                Err(error) => panic!("the link ended before {expected:?}: {error}"),
            }
        }
    }

    /// Checks that the link ends with nothing more.
    pub(super) fn expect_end(&mut self) {
        if let Ok(item) = self.receive() {
            panic!("received {item:?}, which was never sent");
        }
    }

    /// Checks that sending fails before `items` run out, and that the link can be polled after that.
    pub(super) fn expect_failure(&mut self, mut items: impl Iterator<Item = Out>) {
        let failed = items.any(|item| {
            self.unsent.push(item);
            wait("send", |cx| self.link.poll_send(cx, &mut self.unsent)).is_err()
        });
        assert!(failed, "a link whose peer is gone must fail to send");
        let _ = wait("send", |cx| self.link.poll_send(cx, &mut self.unsent));
        let _ = wait("close", |cx| self.link.poll_close(cx));
    }

    /// Checks that `poll_recv` adds to a batch, and leaves alone what is in it.
    pub(super) fn expect_appended(&mut self, held: impl Fn() -> In, next: In) {
        let mut batch = vec![held()];
        wait("receive", |cx| self.link.poll_recv(cx, &mut batch)).expect("the peer is there");
        assert_eq!(batch, [held(), next], "poll_recv must append");
    }

    pub(super) fn close(&mut self) {
        wait("close", |cx| self.link.poll_close(cx)).expect("the peer is there");
    }
}
