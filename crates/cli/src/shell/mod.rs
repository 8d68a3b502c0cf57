//! Queues from the shell, on Fairlane or RabbitMQ.

mod job;
pub(crate) mod publish;
pub(crate) mod work;

use anyhow::Result;
use fairlane::{Client, Connecting, Queue, protocol::ReplyCode};

/// A queue, and the broker that has it.
#[derive(clap::Args)]
struct Target {
    /// The queue. It is used as it is, or declared as a durable one if it does not exist
    queue: String,
    /// The broker; can be repeated, to fail over. Keep a password in the variable
    #[arg(
        long = "url",
        value_name = "URL",
        env = "FAIRLANE_URL",
        hide_env_values = true,
        default_value = "amqp://127.0.0.1"
    )]
    urls: Vec<String>,
}

impl Target {
    async fn open(
        &self,
        options: impl FnOnce(Connecting) -> Connecting,
    ) -> Result<(Client, Queue)> {
        let client = options(fairlane::connect_any(&self.urls)).await?;
        let queue = match client.queue(&self.queue).existing().await {
            Err(error) if error.code() == Some(ReplyCode::NOT_FOUND) => {
                let queue = client.queue(&self.queue).declare().await?;
                tracing::info!(queue = ?self.queue, "declared a new queue");
                queue
            }
            existing => existing?,
        };
        Ok((client, queue))
    }
}
