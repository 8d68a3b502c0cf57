//! The waking code under loom. A lost wake-up shows as a deadlock.

use std::{future::poll_fn, sync::Arc, task::Poll, time::Duration};

use fairlane_core::{
    Message, Properties, Runtime,
    link::{BrokerLink, LinkError},
    protocol::Request,
};
use loom::{future::block_on, thread};

use crate::{ManualRuntime, faulty_pair, pair, sync::Mutex};

/// Runs `model` in every interleaving with up to two preemptions.
fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(model);
}

/// Counts what arrives, and tells how the link ended.
fn drain(mut link: BrokerLink) -> (usize, LinkError) {
    let mut batch = Vec::new();
    loop {
        if let Err(error) = block_on(poll_fn(|cx| link.poll_recv(cx, &mut batch))) {
            return (batch.len(), error);
        }
    }
}

/// Two requests, each of which fills a pipe.
fn bulky() -> Vec<Request> {
    let message = Message::new("", "", Properties::NONE, &[0; 256 << 10][..]).unwrap();
    vec![Request::Publish { channel: 1, mandatory: false, message }; 2]
}

#[test]
fn a_full_pipe_hands_over_everything_and_then_the_close() {
    let requests = bulky();
    check(move || {
        let ((mut client, broker), mut batch) = (pair(), requests.clone());
        thread::spawn(move || block_on(poll_fn(|cx| client.poll_send(cx, &mut batch))).unwrap());
        assert!(matches!(drain(broker), (2, LinkError::Closed)));
    });
}

#[test]
fn a_cut_ends_a_waiting_reader_and_a_waiting_writer() {
    let requests = bulky();
    check(move || {
        let runtime = ManualRuntime::new();
        let ((mut client, broker, faults), mut batch) =
            (faulty_pair(runtime.handle()), requests.clone());
        faults.stall();
        let reader = thread::spawn(move || drain(broker));
        thread::spawn(move || faults.cut());
        assert!(block_on(poll_fn(|cx| client.poll_send(cx, &mut batch))).is_err());
        assert!(matches!(reader.join().unwrap(), (0, LinkError::Io(_))));
    });
}

#[test]
fn a_task_spawned_on_another_thread_is_run_by_an_assistant_or_by_that_thread() {
    check(|| {
        let runtime = Arc::new(ManualRuntime::new());
        let (clock, other) = (runtime.clock(), runtime.clone());
        let state = Arc::new(Mutex::new((false, None::<std::task::Waker>)));
        let shared = state.clone();
        let spawner = thread::spawn(move || {
            other.spawn(async {});
            other.run_until_idle();
            other.spawn(async move {
                let mut state = shared.lock();
                state.0 = true;
                state.1.take().into_iter().for_each(std::task::Waker::wake);
            });
        });
        block_on(poll_fn(|cx| {
            clock.assist(cx);
            let mut state = state.lock();
            state.1 = Some(cx.waker().clone());
            if state.0 { Poll::Ready(()) } else { Poll::Pending }
        }));
        spawner.join().unwrap();
    });
}

#[test]
fn a_sleeper_on_another_thread_is_woken_by_the_clock() {
    check(|| {
        let runtime = ManualRuntime::new();
        let sleep = runtime.clock().sleep(Duration::from_secs(1));
        let sleeper = thread::spawn(move || block_on(sleep));
        runtime.advance(Duration::from_secs(1));
        sleeper.join().unwrap();
    });
}
