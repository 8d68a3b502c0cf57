//! The loop that keeps a number of jobs running.

use std::{
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use fairlane_core::Runtime;
use futures::{StreamExt, future::join, stream::FuturesUnordered};

use crate::{consumer::Consumer, delivery::Delivery, error::Result};

/// How long handlers that never wait may keep the thread from other tasks, such as the one that
/// sends their acks.
const TIME_SLICE: Duration = Duration::from_micros(200);

/// Runs `start` for each delivery, `concurrency` at a time, until `stop` is ready or the consumer
/// ends. Then the started jobs finish, and the rest go back.
pub(super) async fn run_jobs<F: Future<Output = ()>>(
    runtime: &dyn Runtime,
    mut consumer: Consumer,
    concurrency: usize,
    mut stop: Pin<&mut impl Future>,
    mut start: impl FnMut(Delivery) -> F,
) -> Result<()> {
    let mut running = FuturesUnordered::new();
    let outcome = poll_fn(|cx| {
        runtime.assist(cx);
        let slice_end = runtime.now() + TIME_SLICE;
        loop {
            reap(&mut running, cx);
            if stop.as_mut().poll(cx).is_ready() {
                return Poll::Ready(Ok(()));
            }
            if running.len() == concurrency {
                return Poll::Pending;
            }
            if runtime.now() > slice_end {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            // A job is taken only when it can start, so that the rest can still be given back.
            match std::task::ready!(consumer.poll_next_unpin(cx)) {
                Some(delivery) => running.push(start(delivery?)),
                None => return Poll::Ready(Ok(())),
            }
        }
    })
    .await;
    let finish = poll_fn(|cx| {
        runtime.assist(cx);
        reap(&mut running, cx);
        if running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    });
    join(consumer.cancel(), finish).await;
    // Once more, so that the broker has the last verdicts.
    consumer.cancel().await;
    outcome
}

/// Lets the jobs make progress, and removes those that are finished.
fn reap(running: &mut FuturesUnordered<impl Future<Output = ()>>, cx: &mut Context<'_>) {
    while !running.is_empty() && running.poll_next_unpin(cx).is_ready() {}
}
