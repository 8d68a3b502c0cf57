//! Programs that use the client as an application would, only less tidily.

mod consumer;
mod janitor;
mod publisher;

use std::sync::Arc;

use fairlane_client::{Backoff, Client, Options, Overflow, Queue, QueueBuilder, Result, Routing};
use fairlane_transport_mem::Task;
use fastrand::Rng;

use self::{consumer::Consumer, publisher::Publisher};
use crate::{
    scenario::{Draw, FANOUT, KEY_HEADER, Length, Order, QueueId, Scenario, Style},
    world::World,
};

/// A client with a handle to each queue. It declares none of them, so a queue that a restart
/// loses stays lost.
#[derive(Clone)]
struct Program {
    world: Arc<World>,
    client: Client,
    queues: Vec<Queue>,
}

impl Program {
    async fn on(world: &Arc<World>, client: Client) -> Result<Self> {
        let mut queues = Vec::new();
        for spec in &world.scenario.queues {
            queues.push(client.queue(&spec.name).existing().await?);
        }
        Ok(Self { world: world.clone(), client, queues })
    }

    fn consume(&self, queue: QueueId, style: Style, rng: Rng) {
        self.world.clock.spawn(Consumer { program: self.clone(), queue, style }.run(rng));
    }
}

/// Declares the queues and starts every actor. Returns the tasks that end by themselves.
pub(crate) async fn start(world: &Arc<World>, mut rng: Rng) -> Result<Vec<Task<()>>> {
    let scenario = &world.scenario;
    declare_all(scenario, world.connect(Options::default()).await?).await?;
    let mut programs = Vec::new();
    for _ in 0..scenario.clients {
        programs.push(Program::on(world, world.connect(Options::default()).await?).await?);
    }
    for &(queue, style) in &scenario.consumers {
        rng.pick(&programs).consume(queue, style, rng.fork());
    }
    let mut tasks = Vec::new();
    for _ in 0..scenario.publishers {
        let publisher = Publisher::new(rng.pick(&programs), rng.fork()).await?;
        tasks.push(world.clock.spawn(publisher.run()));
    }
    if rng.one_in(4) {
        tasks.push(world.clock.spawn(janitor::run(world.clone(), rng.fork())));
    }
    Ok(tasks)
}

/// Starts a consumer on each queue that has none. The others must get going again by themselves.
pub(crate) async fn consume_the_rest(world: &Arc<World>, client: &Client) -> Result<Vec<Queue>> {
    let program = Program::on(world, client.clone()).await?;
    let has_none = |queue: &QueueId| world.scenario.consumers.iter().all(|(it, _)| it != queue);
    for queue in (0..program.queues.len()).filter(has_none) {
        program.consume(queue, Style::Prefetch(10), Rng::with_seed(0));
    }
    Ok(program.queues)
}

async fn declare_all(scenario: &Scenario, client: Client) -> Result<()> {
    let fanout = client.exchange(FANOUT).routing(Routing::Fanout).declare().await?;
    for id in (0..scenario.queues.len()).rev() {
        let queue = configure(scenario, id, &client).declare().await?;
        if scenario.fanout().contains(&id) {
            queue.bind(&fanout, "").await?;
        }
    }
    client.close().await
}

fn configure(scenario: &Scenario, id: QueueId, client: &Client) -> QueueBuilder {
    let spec = &scenario.queues[id];
    let mut queue = client.queue(&spec.name);
    if let Some(dead) = scenario.dead_letters_of(id) {
        queue = queue.dead_letter_to(&scenario.queues[dead].name);
    }
    queue = match spec.order {
        Order::FirstIn => queue,
        Order::Priority => queue.priorities(2),
        Order::Keyed(None) => queue.keyed_by(KEY_HEADER),
        Order::Keyed(Some(limit)) => queue.keyed_by(KEY_HEADER).key_concurrency(limit),
    };
    queue = match spec.length {
        None => queue,
        Some(Length::DropHead(limit)) => queue.max_length(limit),
        Some(Length::Refuse(limit)) => queue.max_length(limit).overflow(Overflow::Refuse),
    };
    queue = match spec.timeout {
        None => queue,
        Some(timeout) if spec.timeout_dead_letters => queue.ack_timeout(timeout),
        Some(timeout) => queue.consumer_timeout(timeout),
    };
    queue = spec.ttl.into_iter().fold(queue, QueueBuilder::message_ttl);
    queue = spec.delivery_limit.into_iter().fold(queue, QueueBuilder::delivery_limit);
    let backoff = spec.backoff.map(|wait| Backoff::linear(wait, 3 * wait));
    queue = backoff.into_iter().fold(queue, QueueBuilder::backoff);
    if spec.single_active { queue.single_active_consumer() } else { queue }
}
