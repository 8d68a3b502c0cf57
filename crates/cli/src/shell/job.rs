//! One job as a process.

use std::{
    io::{self, ErrorKind},
    pin::pin,
    process::{self, Stdio},
};

use anyhow::{Result, ensure};
use async_process::{Child, Command};
use futures::{
    AsyncWriteExt,
    future::{Either, select},
};

/// Dropping it before it has ended kills it, with whatever it has started.
pub(super) struct Process(Child);

impl Process {
    pub(super) fn start(mut command: process::Command) -> io::Result<Self> {
        // In a group of its own, it does not hear the Ctrl-C that tells the worker to finish up.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Command::from(command).stdin(Stdio::piped()).kill_on_drop(true).spawn().map(Self)
    }

    /// Gives it `input`, which it need not read, and waits for it to succeed.
    pub(super) async fn run(mut self, input: &[u8]) -> Result<()> {
        let mut pipe = self.0.stdin.take().expect("it was started with a pipe");
        let feed = async move { pipe.write_all(input).await };
        let status = match select(pin!(feed), pin!(self.0.status())).await {
            Either::Left((Err(error), _)) if error.kind() != ErrorKind::BrokenPipe => Err(error),
            Either::Left((_, status)) => status.await,
            Either::Right((status, _)) => status,
        }?;
        ensure!(status.success(), "the command ended with {status}");
        Ok(())
    }
}

#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // Once it has been waited for, its id may be another's.
        if matches!(self.0.try_status(), Ok(None))
            && let Some(group) = self.0.id().try_into().ok().and_then(Pid::from_raw)
            && let Err(error) = kill_process_group(group, Signal::KILL)
        {
            tracing::warn!(%error, "cannot end a job's processes");
        }
    }
}
