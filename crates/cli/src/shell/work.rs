//! `fairlane work`.

use std::{ffi::OsString, pin::pin, process::Command, time::Duration};

use anyhow::{Context, Result, anyhow};
use fairlane::{Backoff, Connecting, Job, Queue, Worker};
use futures::{
    FutureExt, StreamExt,
    channel::{mpsc, oneshot},
    executor::block_on,
    future::pending,
    select_biased,
};

use super::{Target, job::Process};
use crate::signals::stop_requests;

const LONGEST_BACKOFF: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: Target,
    /// How many jobs run at once
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,
    /// How often a job is tried [default: what the queue's delivery limit allows, or 5]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max_attempts: Option<u32>,
    /// The first wait of a failed job, which then doubles [default: the queue's backoff, or 1s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    backoff: Option<Duration>,
    /// Where a job goes after its last attempt [default: the queue's target, or QUEUE.dead]
    #[arg(long, value_name = "QUEUE")]
    dead_letter_to: Option<String>,
    /// Kill a job that has run this long, such as 5min, and count the attempt as failed
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// The program and its arguments. It acks its job by exiting with 0
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Arguments {
    fn worker(&self, queue: &Queue) -> Worker {
        let mut worker = queue.worker().concurrency(self.concurrency);
        if let Some(attempts) = self.max_attempts {
            worker = worker.max_attempts(attempts);
        }
        if let Some(first) = self.backoff {
            worker = worker.backoff(Backoff::exponential(first, first.max(LONGEST_BACKOFF)));
        }
        if let Some(name) = &self.dead_letter_to {
            worker = worker.dead_letter_to(name);
        }
        if let Some(limit) = self.time_limit {
            worker = worker.time_limit(limit);
        }
        worker
    }

    fn start(&self, job: &Job) -> Result<Process> {
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env("FAIRLANE_QUEUE", &self.target.queue)
            .env("FAIRLANE_ATTEMPT", job.failed_attempts().saturating_add(1).to_string());
        Process::start(command).with_context(|| self.cannot_run())
    }

    fn cannot_run(&self) -> String {
        format!("cannot run {:?}", self.command[0])
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    which::which(&arguments.command[0]).with_context(|| arguments.cannot_run())?;
    block_on(async {
        let options = |it: Connecting| it.name("fairlane work");
        let (client, queue) = arguments.target.open(options).await?;
        let outcome = work(&arguments, &queue).await;
        let closed = client.close().await;
        outcome.and(closed.map_err(Into::into))
    })
}

/// Works until it is told to stop. The jobs that are still running when this ends are killed, and
/// go back to their queue.
async fn work(arguments: &Arguments, queue: &Queue) -> Result<()> {
    let mut stop_requests = stop_requests()?;
    let (finish_up, finishing) = oneshot::channel::<()>();
    let signals = async {
        stop_requests.next().await;
        tracing::info!("finishing the jobs that have started; signal again to kill them");
        drop(finish_up);
        stop_requests.next().await;
    };
    // A command that cannot start is not its job's fault, and must not use up the whole queue.
    let (give_up, mut troubles) = mpsc::unbounded();
    let worker = arguments.worker(queue).until(finishing).run_raw(|job| {
        let started = arguments.start(&job).map_err(|error| give_up.unbounded_send(error));
        async move {
            let Ok(process) = started else { return pending().await };
            process.run(job.body()).await
        }
    });
    tracing::info!(queue = ?arguments.target.queue, "waiting for jobs");
    select_biased! {
        () = pin!(signals.fuse()) => Err(anyhow!("stopped at once; unfinished jobs will run again")),
        trouble = troubles.select_next_some() => Err(trouble),
        outcome = pin!(worker.fuse()) => Ok(outcome?),
    }
}
