//! What Linux says about processes and the machine.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

/// Counts the CPU time, the kernel's included, that a process uses from now on.
///
/// It adds up threads, whose times are exact, and so misses one that ends in between.
#[derive(Debug)]
pub(crate) struct CpuClock {
    pid: u32,
    start: HashMap<PathBuf, Duration>,
}

impl CpuClock {
    pub(crate) fn start(pid: u32) -> Result<Self> {
        Ok(Self { pid, start: thread_times(pid)? })
    }

    /// A clock for the benchmark's own process.
    pub(crate) fn own() -> Result<Self> {
        Self::start(std::process::id())
    }

    pub(crate) fn elapsed(&self) -> Result<Duration> {
        let before = |thread: &Path| self.start.get(thread).copied().unwrap_or_default();
        Ok(thread_times(self.pid)?.iter().map(|(thread, &now)| now - before(thread)).sum())
    }
}

fn thread_times(pid: u32) -> Result<HashMap<PathBuf, Duration>> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).context("cannot read CPU times")?;
    let time = |thread: PathBuf| {
        let nanos = fs::read_to_string(thread.join("schedstat")).ok()?.split(' ').next()?.parse();
        Some((thread, Duration::from_nanos(nanos.ok()?)))
    };
    Ok(threads.filter_map(|thread| time(thread.ok()?.path())).collect())
}

/// The bytes of memory that a process has resident.
pub(crate) fn resident_memory(pid: u32) -> Result<f64> {
    bytes(&format!("/proc/{pid}/status"), "VmRSS")
}

/// The most bytes of memory that a process has had resident.
pub(crate) fn peak_memory(pid: u32) -> Result<f64> {
    bytes(&format!("/proc/{pid}/status"), "VmHWM")
}

/// The machine, in a phrase.
pub(crate) fn hardware() -> Result<String> {
    let cores = std::thread::available_parallelism()?;
    let processor = field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let memory = bytes("/proc/meminfo", "MemTotal")? / f64::from(1 << 30);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let kernel = kernel.trim().split('-').next().unwrap_or_default();
    Ok(format!("{cores} cores of {processor}, {memory:.0} GiB of memory, Linux {kernel}"))
}

fn bytes(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(key, _)| key.trim() == name).context(format!("no {name}"))?;
    Ok(value.trim().to_owned())
}
