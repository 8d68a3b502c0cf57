//! The real time that an hour of retries takes on the test broker.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fairlane::Backoff;
use fairlane::testing::TestBroker;

use crate::reading::Metric;

const MINUTE: Duration = Duration::from_secs(60);
const RUNS: u32 = 100;

/// The mean time of the whole test, from starting its broker to dropping it.
pub(super) fn measure() -> Result<String> {
    let start = Instant::now();
    for _ in 0..RUNS {
        let broker = TestBroker::new();
        broker.block_on(an_hour_of_retries(&broker))?;
    }
    Ok(Metric::Time.show((start.elapsed() / RUNS).as_secs_f64()))
}

async fn an_hour_of_retries(broker: &TestBroker) -> Result<()> {
    let jobs = broker.connect().await?.queue("jobs").declare().await?;
    let worker = jobs.worker().max_attempts(9).backoff(Backoff::linear(2 * MINUTE, 11 * MINUTE));
    broker.spawn(worker.run_raw(|_| async { Err("it always fails") }));
    jobs.publish("job").await?;
    broker.advance(63 * MINUTE).await;
    ensure!(broker.queue("jobs").await.dead.len() == 1, "the job was not dead-lettered");
    Ok(())
}
