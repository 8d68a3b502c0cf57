use std::{
    future::{pending, poll_fn},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    task::Poll,
    time::Duration,
};

use fairlane_core::Runtime;
use fairlane_transport_mem::ManualRuntime;
use futures::{FutureExt, channel::oneshot};

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn advancing_fires_each_timer_at_its_own_time() {
    let runtime = ManualRuntime::new();
    let (log, logged) = mpsc::channel();
    for period in [3, 2] {
        let (clock, log) = (runtime.clock(), log.clone());
        runtime.spawn(async move {
            while log.send((period, clock.elapsed().as_secs())).is_ok() {
                clock.sleep(period * SECOND).await;
            }
        });
    }
    let (clock, start) = (runtime.clock(), (runtime.clock().now(), runtime.clock().wall_time()));
    runtime.advance(5 * SECOND);
    assert_eq!(logged.try_iter().collect::<Vec<_>>(), [(3, 0), (2, 0), (2, 2), (3, 3), (2, 4)]);
    assert_eq!((clock.now(), clock.wall_time()), (start.0 + 5 * SECOND, start.1 + 5 * SECOND));

    assert!(runtime.advance_to_next_deadline());
    assert_eq!(logged.try_iter().collect::<Vec<_>>(), [(3, 6), (2, 6)]);
}

#[test]
fn a_dropped_sleep_leaves_no_deadline() {
    let runtime = ManualRuntime::new();
    let task = runtime.spawn(runtime.clock().sleep(SECOND));
    runtime.run_until_idle();
    assert_eq!(runtime.until_next_deadline(), Some(SECOND));
    task.cancel();
    assert!(!runtime.advance_to_next_deadline());
    assert_eq!((runtime.elapsed(), runtime.task_count()), (Duration::ZERO, 0));
}

#[test]
fn the_clock_does_not_jump_while_the_future_can_go_on() {
    let runtime = ManualRuntime::new();
    runtime.spawn(runtime.clock().sleep(SECOND));
    let mut yields = 0..10;
    runtime.block_on(poll_fn(|cx| {
        cx.waker().wake_by_ref();
        yields.next().map_or(Poll::Ready(()), |_| Poll::Pending)
    }));
    assert_eq!(runtime.elapsed(), Duration::ZERO);
}

#[test]
#[should_panic = "would wait forever"]
fn a_future_that_nothing_can_wake_is_reported() {
    let runtime = ManualRuntime::new();
    runtime.block_on(runtime.clock().sleep(Duration::MAX));
}

#[test]
fn a_limit_ends_the_wait() {
    let runtime = ManualRuntime::new();
    assert_eq!(runtime.block_on_for(SECOND, runtime.clock().sleep(2 * SECOND)), None);
    assert_eq!(runtime.elapsed(), SECOND);
    assert_eq!(runtime.block_on_for(SECOND, runtime.clock().sleep(SECOND)), Some(()));
}

/// The order in which 20 tasks and 20 pieces of blocking work ran, and when.
fn schedule(runtime: &ManualRuntime) -> Vec<(u32, Duration)> {
    runtime.set_blocking_latency(SECOND..=2 * SECOND);
    let (log, logged) = mpsc::channel();
    for number in 0..40 {
        let (clock, log) = (runtime.clock(), log.clone());
        let note = move || log.send((number, clock.elapsed())).expect("the log is open");
        match number {
            ..20 => runtime.handle().spawn(async move { note() }.boxed()),
            _ => runtime.handle().spawn_blocking(Box::new(note)),
        }
    }
    assert!(logged.try_recv().is_err());
    runtime.advance(2 * SECOND);
    logged.try_iter().collect()
}

#[test]
fn a_seed_decides_order_and_latency() {
    let [plain, one, again, other] = [None, Some(1), Some(1), Some(2)]
        .map(|seed| schedule(&seed.map_or_else(ManualRuntime::new, ManualRuntime::seeded)));
    assert!(plain[..20].iter().map(|(number, _)| *number).eq(0..20));
    assert_eq!(one, again);
    assert_ne!(one[..20], other[..20]);
    assert_ne!(one[20..], other[20..]);
    assert_eq!(one.iter().filter(|(_, at)| *at >= SECOND).count(), 20);
}

#[test]
fn dropping_the_runtime_drops_tasks_that_hold_it() {
    let runtime = ManualRuntime::new();
    let (witness, clock) = (Arc::new(()), runtime.clock());
    let holder = || {
        let held = (witness.clone(), clock.clone());
        async move {
            held.1.sleep(SECOND).await;
            drop(held)
        }
    };
    runtime.spawn(holder());
    runtime.run_until_idle();
    runtime.spawn(holder());
    drop(runtime);
    clock.spawn(holder());
    assert_eq!(Arc::strong_count(&witness), 1);
}

#[test]
fn a_panic_in_a_task_reaches_the_caller_and_spares_the_others() {
    let runtime = ManualRuntime::new();
    runtime.spawn(async { panic!("on purpose") });
    let other = runtime.spawn(async { 7 });
    assert!(catch_unwind(AssertUnwindSafe(|| runtime.run_until_idle())).is_err());
    assert_eq!((runtime.block_on(other), runtime.task_count()), (7, 0));
}

#[test]
fn a_task_that_wakes_itself_as_it_ends_is_not_polled_again() {
    let runtime = ManualRuntime::new();
    runtime.spawn(poll_fn(|cx| {
        cx.waker().wake_by_ref();
        Poll::Ready(())
    }));
    runtime.spawn(pending::<()>());
    runtime.run_until_idle();
    assert_eq!((runtime.polls(), runtime.task_count()), (2, 1));
}

async fn is_lent_a_thread() {
    let runtime = ManualRuntime::new();
    let (send, receive) = oneshot::channel();
    let awaited = tokio::spawn(runtime.spawn(receive));
    tokio::task::yield_now().await;
    send.send(7).expect("the task waits");
    assert_eq!(awaited.await.ok(), Some(Ok(7)));
}

#[tokio::test(start_paused = true)]
async fn tasks_run_when_awaited_under_tokio() {
    is_lent_a_thread().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_run_when_awaited_on_other_threads() {
    for _ in 0..200 {
        is_lent_a_thread().await;
    }
}
