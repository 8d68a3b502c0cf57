//! What this crate adds to its parts: connecting, listening, the default runtime and `testing`.
//! Also an operator's view of a broker, which takes real clients to set up.

mod connecting;
mod listening;
mod ops;
mod runtime;
mod testing;

use fairlane::{Client, Result};

/// Sends a job through a queue, and returns what comes out.
async fn round_trip(client: &Client) -> Result<Vec<u8>> {
    let jobs = client.queue("jobs").declare().await?;
    jobs.publish("resize 1.png").await?;
    let delivery = jobs.get().await?.expect("the job was confirmed");
    let body = delivery.body().to_vec();
    delivery.ack().await?;
    Ok(body)
}

async fn assert_works(client: Result<Client>) {
    let body = async { round_trip(&client?).await }.await;
    assert_eq!(body.expect("the client should work"), b"resize 1.png");
}
