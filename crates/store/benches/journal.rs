//! Measures the journal alone: `cargo bench -p fairlane-store -- [MESSAGES]`.
//!
//! It writes 1 KiB for each message, under the build folder.

use std::{
    env,
    error::Error,
    fs,
    path::Path,
    time::{Duration, Instant},
};

use fairlane_core::{
    Message, Properties,
    store::{ItemId, Placement, Record, Storage, Store},
};
use fairlane_store::{Journal, MemoryDisk};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const GROUP: u64 = 500;

fn main() -> Result<()> {
    let messages = env::args().find_map(|argument| argument.parse().ok()).unwrap_or(500_000);
    let temporary = || tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"));
    backlog(temporary()?.path(), messages)?;
    single_syncs(temporary()?.path())?;
    let starts = median(1000, |_| open(Journal::in_memory(&MemoryDisk::new())?).map(drop))?;
    println!("start on a memory disk: {starts:.1?}");
    Ok(())
}

fn open(mut journal: Journal) -> Result<(Box<dyn Store>, u64)> {
    let (mut store, mut items) = (journal.open("/")?, 0);
    store.recover(&mut |_| items += 1)?;
    Ok((store, items))
}

fn enqueue(message: &Message, id: u64) -> Record {
    let placement = Placement { ready_at: id << 30, body_len: 1024, ..Placement::default() };
    Record::Enqueue(ItemId(id), placement, message.clone())
}

fn job() -> Result<Message> {
    Ok(Message::new("", "jobs", Properties::NONE, &[b'x'; 1024])?)
}

fn median(runs: u64, mut run: impl FnMut(u64) -> Result<()>) -> Result<Duration> {
    let timed = |n| {
        let start = Instant::now();
        run(n).map(|()| start.elapsed())
    };
    let mut times = (1..=runs).map(timed).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2])
}

fn single_syncs(folder: &Path) -> Result<()> {
    let start = Instant::now();
    let ((mut store, _), job) = (open(Journal::in_folder(folder)?)?, job()?);
    println!("start in an empty folder: {:.1?}", start.elapsed());
    let round = median(5000, |id| {
        store.append(vec![enqueue(&job, id)])?;
        store.sync()?;
        Ok(store.tidy().map(drop)?)
    })?;
    println!("one message and a sync: {round:.1?}");
    Ok(())
}

fn backlog(folder: &Path, messages: u64) -> Result<()> {
    let groups = || (0..messages / GROUP).map(|n| n * GROUP + 1..=(n + 1) * GROUP);
    let rate = |start: Instant| messages as f64 / start.elapsed().as_secs_f64();
    let ((mut store, _), job) = (open(Journal::in_folder(folder)?)?, job()?);
    let start = Instant::now();
    for ids in groups() {
        store.append(ids.map(|id| enqueue(&job, id)).collect())?;
        store.sync()?;
        store.tidy()?;
    }
    println!("writing, with a sync per {GROUP}: {:.0} messages/s", rate(start));

    drop(store);
    forget_cached(folder)?;
    let start = Instant::now();
    let (mut store, restored) = open(Journal::in_folder(folder)?)?;
    println!("restart after a crash, with {restored} messages: {:.2?}", start.elapsed());

    let start = Instant::now();
    for ids in groups() {
        let ids: Vec<_> = ids.map(ItemId).collect();
        for message in store.load(&ids) {
            assert_eq!(message?, job);
        }
        store.append(vec![Record::Remove(ids)])?;
        store.tidy()?;
    }
    println!("loading and removing: {:.0} messages/s", rate(start));
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!("peak memory: {}", peak.unwrap_or("unknown").trim());
    Ok(())
}

/// Takes the journal's files out of the page cache, as a reboot would.
#[cfg(target_os = "linux")]
fn forget_cached(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder.join("vhost-%2F"))? {
        rustix::fs::fadvise(fs::File::open(entry?.path())?, 0, None, rustix::fs::Advice::DontNeed)?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn forget_cached(_folder: &Path) -> Result<()> {
    println!("the restart finds its files in the page cache");
    Ok(())
}
