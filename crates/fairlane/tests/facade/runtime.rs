use std::time::Duration;

use fairlane::{
    Broker,
    runtime::{DefaultRuntime, Runtime},
};
use futures::{FutureExt, channel::oneshot, executor::block_on};

use crate::assert_works;

#[test]
fn it_works_under_any_executor() {
    let work = || async { assert_works(Broker::in_memory().connect().await).await };
    block_on(work());
    async_std::task::block_on(work());
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work());
}

#[test]
fn tasks_that_panic_do_not_use_up_its_threads() {
    for _ in 0..=std::thread::available_parallelism().unwrap().get() {
        let (held, dropped) = oneshot::channel::<()>();
        DefaultRuntime.spawn(async move { std::panic::resume_unwind(Box::new(held)) }.boxed());
        assert!(block_on(dropped).is_err());
    }
    let deadline = DefaultRuntime.now() + Duration::from_millis(5);
    let (sleep, slept) = DefaultRuntime.sleep_until(deadline).remote_handle();
    DefaultRuntime.spawn(sleep.boxed());
    block_on(slept);
    assert!(DefaultRuntime.now() >= deadline);
}
