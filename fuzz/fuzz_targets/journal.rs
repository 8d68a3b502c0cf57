//! A journal with any edits to its files is opened, used and salvaged. Nothing panics, memory
//! follows the size of the files and not the sizes that they declare, and what a salvage rebuilds
//! is intact.
//!
//! The store turns its checksums off under `cfg(fuzzing)`, so that edits reach the code behind them.

#![no_main]

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../crates/store/tests/journal/support.rs"]
mod support;

use std::{path::PathBuf, sync::LazyLock};

use fairlane_core::store::{ItemId, Record, StoreError};
use fairlane_store::{Journal, MemoryDisk};
use libfuzzer_sys::fuzz_target;

use support::{Opened, define, enqueue, remove, update};

const MEMORY_LIMIT: u64 = 4 << 20;

type Files = Vec<(PathBuf, Option<Vec<u8>>)>;

/// Sealed segments, a checkpoint with removals and histories, and groups that came after it.
static ORIGINAL: LazyLock<Files> = LazyLock::new(|| {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk).unwrap();
    opened.commit(vec![define(1), define(2)]);
    opened.fill(3..9);
    opened.commit(vec![remove([4, 5]), update(3, 1)]);
    opened.fill(9..15);
    opened.commit(vec![define(15), enqueue(17), remove([10]), update(9, 2)]);
    opened.store.append(vec![enqueue(18), update(17, 1)]).unwrap();
    let files = disk.files().into_iter().filter(|(path, _)| !path.ends_with("reserve"));
    files.map(|(path, bytes)| (path, Some(bytes))).collect()
});

fuzz_target!(|input: &[u8]| {
    let files = edited(input);
    let memory = allocation_counter::measure(|| {
        let _ = work(&disk_with(&files));
        salvage(&disk_with(&files));
    });
    assert!(memory.bytes_max < MEMORY_LIMIT, "{memory:?}");
});

fn edited(mut input: &[u8]) -> Files {
    let mut files = ORIGINAL.clone();
    while let [which, how, high, low, len, rest @ ..] = input {
        let new;
        (new, input) = rest.split_at(rest.len().min(usize::from(*len)));
        let file = &mut files[usize::from(*which) % ORIGINAL.len()].1;
        let bytes = file.get_or_insert_default();
        let at = usize::from(u16::from_be_bytes([*high, *low])) % (bytes.len() + 1);
        let end = bytes.len().min(at + new.len());
        match how % 16 {
            0 => *file = None,
            1 => bytes.truncate(at),
            2 => drop(bytes.drain(at..end)),
            3 => drop(bytes.splice(at..at, new.iter().copied())),
            _ => drop(bytes.splice(at..end, new.iter().copied())),
        }
    }
    files
}

fn disk_with(files: &Files) -> MemoryDisk {
    let disk = MemoryDisk::new();
    files.iter().for_each(|(path, bytes)| disk.replace_file(path, bytes.as_deref()));
    disk
}

fn journal(disk: &MemoryDisk) -> Journal {
    Journal::in_memory(disk).unwrap().segment_size(1024)
}

fn open(disk: &MemoryDisk) -> Result<Opened, StoreError> {
    Opened::of(journal(disk))
}

/// Reads every message, and settles enough of them to start a compaction.
fn work(disk: &MemoryDisk) -> Result<(), StoreError> {
    let mut opened = open(disk)?;
    let ids = opened.message_ids();
    opened.load(&ids);
    let queue = Record::Define(ItemId(opened.highest.0 + 1), support::queue("new"));
    opened.store.append(vec![queue, remove(ids.iter().copied().skip(1))])?;
    opened.store.sync()?;
    while opened.store.tidy()?.more {}
    opened.load(&ids);
    opened.store.close()
}

fn salvage(disk: &MemoryDisk) {
    let reports = journal(disk).salvage().unwrap_or_default();
    let Some(report) = reports.first().filter(|report| !report.damage.is_empty()) else { return };
    assert_eq!(journal(disk).salvage().unwrap()[0].damage, []);
    let mut opened = open(disk).unwrap();
    let ids = opened.message_ids();
    assert_eq!(opened.load(&ids).iter().flatten().count() as u64, report.messages);
}
