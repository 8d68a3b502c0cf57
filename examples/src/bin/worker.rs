//! Does the jobs that `producer` publishes, until Ctrl-C. Start several to share the work:
//!
//! ```text
//! cargo run -p fairlane-examples --bin worker
//! ```
//!
//! `AMQP_URL` names the broker, which may be Fairlane or RabbitMQ.

use std::{env, time::Duration};

use fairlane::Failure;
use serde::Deserialize;

#[derive(Deserialize)]
struct Resize {
    path: String,
    width: u32,
}

/// `Ok` acks the job. An error has it retried with backoff, and at last moved to `images.dead`.
async fn resize(job: Resize) -> Result<(), Failure> {
    if !job.path.ends_with(".png") {
        return Err(Failure::permanent("only PNG images can be resized"));
    }
    tokio::time::sleep(Duration::from_millis(100)).await;
    println!("resized {:?} to {} pixels", job.path, job.width);
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let client =
        fairlane::connect(env::var("AMQP_URL").unwrap_or("amqp://localhost".into())).await?;
    let jobs = client.queue("images").declare().await?;
    jobs.worker().concurrency(4).until(tokio::signal::ctrl_c()).run(resize).await?;
    Ok(client.close().await?)
}
