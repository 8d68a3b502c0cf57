//! Publishes a job for each path that it is given, for `worker` to do:
//!
//! ```text
//! cargo run -p fairlane-examples --bin producer -- 1.png 2.png
//! ```
//!
//! `AMQP_URL` names the broker, which may be Fairlane or RabbitMQ.

use std::env;

use serde_json::json;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let paths: Vec<_> = env::args().skip(1).collect();
    anyhow::ensure!(!paths.is_empty(), "usage: producer PATH...");

    let client =
        fairlane::connect(env::var("AMQP_URL").unwrap_or("amqp://localhost".into())).await?;
    let jobs = client.queue("images").declare().await?;
    for path in paths {
        // This returns once the broker has taken responsibility for the job.
        jobs.publish_json(&json!({ "path": path, "width": 640 })).await?;
        println!("queued {path:?}");
    }
    Ok(client.close().await?)
}
