//! Declares, fills, purges and deletes a queue of its own, and checks that each answered step lasts.

use std::{sync::Arc, time::Duration};

use fairlane_client::{Client, Options, Result};
use fairlane_core::protocol::ReplyCode;
use fastrand::Rng;

use crate::world::World;

const QUEUE: &str = "scratch";

/// How many messages the queue has, if it exists.
type State = Option<u32>;

pub(super) async fn run(world: Arc<World>, mut rng: Rng) {
    // A step that was cut off leaves several states possible, until an answered step is synced.
    let mut possible: Vec<State> = vec![None];
    while !world.is_calm() {
        world.dawdle(&mut rng, 0..400).await;
        world.tolerate(visit(&world, &mut possible, &mut rng).await);
    }
    loop {
        let deleted = async {
            let client = world.connect(Options::default().no_reconnect()).await?;
            client.queue(QUEUE).declare().await?.delete().await
        };
        if world.tolerate(deleted.await).is_some() {
            return;
        }
        world.clock.sleep(Duration::from_millis(50)).await;
    }
}

/// Each visit has a new client, since one that reconnects would declare the queue again.
async fn visit(world: &Arc<World>, possible: &mut Vec<State>, rng: &mut Rng) -> Result<()> {
    let client = world.connect(Options::default().no_reconnect()).await?;
    let found = look(&client).await?;
    if !possible.contains(&found) {
        let problem =
            format!("definition: {QUEUE} is {found:?}, and should be one of {possible:?}");
        world.ledger().violation(problem);
    }
    let Some(count) = found else {
        return step(possible, Some(0), client.queue(QUEUE).declare()).await;
    };
    let queue = client.queue(QUEUE).existing().await?;
    match rng.u8(..4) {
        0 => {
            // On a full disk a queue's messages go first, to make room.
            possible.extend(world.ledger().has_noted("fault: disk filled").then_some(Some(0)));
            step(possible, None, queue.delete()).await
        }
        1 if count > 0 => step(possible, Some(0), queue.purge()).await,
        _ => step(possible, Some(count + 1), queue.publish("dust")).await,
    }
}

async fn step<T>(
    possible: &mut Vec<State>,
    next: State,
    action: impl Future<Output = Result<T>>,
) -> Result<()> {
    possible.push(next);
    action.await?;
    *possible = vec![next];
    Ok(())
}

async fn look(client: &Client) -> Result<State> {
    match client.queue(QUEUE).existing().await {
        Err(error) if error.code() == Some(ReplyCode::NOT_FOUND) => Ok(None),
        queue => Ok(Some(queue?.counts().await?.ready)),
    }
}
