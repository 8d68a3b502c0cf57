//! Publishes in bursts, and tells the ledger what it was promised.

use fairlane_client::{Confirmation, Error, Exchange, Result};
use fastrand::Rng;

use super::Program;
use crate::{
    ledger::{Job, JobId},
    scenario::{Draw, FANOUT, KEY_HEADER, Length},
};

pub(super) struct Publisher {
    program: Program,
    fanout: Exchange,
    rng: Rng,
}

impl Publisher {
    pub(super) async fn new(program: Program, rng: Rng) -> Result<Self> {
        let fanout = program.client.exchange(FANOUT).existing().await?;
        Ok(Self { program, fanout, rng })
    }

    /// Its last burst comes after the faults have stopped.
    pub(super) async fn run(mut self) {
        let world = self.program.world.clone();
        let (bursts, burst_len) = (self.rng.u64(2..8), self.rng.usize(2..12));
        let pause = 2 * world.scenario.storm.as_millis() as u64 / bursts;
        for _ in 0..bursts {
            self.burst(burst_len).await;
            world.dawdle(&mut self.rng, 0..pause).await;
        }
        while !world.is_calm() {
            world.dawdle(&mut self.rng, 200..400).await;
        }
        self.burst(2).await;
    }

    async fn burst(&mut self, longest: usize) {
        let world = self.program.world.clone();
        let mut confirmations = Vec::new();
        for _ in 0..self.rng.usize(1..=longest) {
            let job = self.draw_job();
            let (id, body) = world.ledger().plan(job.clone());
            match self.send(&job, body).await {
                Ok(confirmation) => confirmations.push((id, job, confirmation)),
                Err(error) => self.record(id, &job, Err(error)),
            }
        }
        for (id, job, confirmation) in confirmations {
            self.record(id, &job, confirmation.await);
        }
    }

    fn draw_job(&mut self) -> Job {
        let (scenario, rng) = (&self.program.world.scenario, &mut self.rng);
        let queue = rng.usize(..scenario.work_queues);
        Job {
            queues: if rng.one_in(6) { scenario.fanout() } else { queue..queue + 1 },
            len: rng.usize(..scenario.longest_body),
            transient: rng.one_in(8),
            delay: rng.one_in(6).then(|| rng.millis(1..1500)),
            ttl: rng.one_in(15).then(|| rng.millis(1..500)),
            priority: rng.u8(..3),
            key: rng.choice([None, Some(1), Some(1), Some(2), Some(3)]).flatten(),
        }
    }

    async fn send(&self, job: &Job, body: Vec<u8>) -> Result<Confirmation> {
        let mut publish = match job.queues.len() {
            1 => self.program.queues[job.queues.start].publish(body),
            _ => self.fanout.publish("", body),
        };
        publish = job.key.into_iter().fold(publish, |it, key| it.header(KEY_HEADER, key));
        publish = job.delay.into_iter().fold(publish, |it, delay| it.delay(delay));
        publish = job.ttl.into_iter().fold(publish, |it, ttl| it.ttl(ttl));
        publish = if job.transient { publish.transient() } else { publish };
        publish.priority(job.priority).pipelined().await
    }

    fn record(&self, id: JobId, job: &Job, outcome: Result<()>) {
        let world = &self.program.world;
        let mut queues = world.scenario.queues[job.queues.clone()].iter();
        let may_refuse = queues.any(|queue| matches!(queue.length, Some(Length::Refuse(_))));
        match outcome {
            Ok(()) => world.ledger().confirmed(id),
            Err(Error::Nacked) if may_refuse => world.ledger().refused(id),
            outcome => drop(world.tolerate(outcome)),
        }
    }
}
