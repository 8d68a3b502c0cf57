//! Damage is reported, torn tails are not, and salvage keeps the rest.

use std::path::PathBuf;

use fairlane_core::store::{Item, StoreError};
use fairlane_store::{MemoryDisk, Salvage};

use crate::support::*;

const CHECKPOINT: &str = "vhost-%2F/checkpoint";

/// A queue and messages up to `end`, in a journal whose broker was killed.
fn filled(end: u64) -> MemoryDisk {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.commit(vec![define(1)]);
    opened.fill(2..end);
    disk
}

fn copy_of(original: &[(PathBuf, Vec<u8>)]) -> MemoryDisk {
    let disk = MemoryDisk::new();
    original.iter().for_each(|(path, bytes)| disk.replace_file(path, Some(bytes)));
    disk
}

/// The first file that holds `text`, its bytes, and where the text is.
fn find(disk: &MemoryDisk, text: &[u8]) -> (PathBuf, Vec<u8>, usize) {
    let within = |(path, bytes): (PathBuf, Vec<u8>)| {
        let at = bytes.windows(text.len()).position(|window| window == text)?;
        Some((path, bytes, at))
    };
    disk.files().into_iter().find_map(within).unwrap()
}

fn spoil(disk: &MemoryDisk, text: &[u8]) -> (PathBuf, usize) {
    let (path, mut bytes, at) = find(disk, text);
    bytes[at] ^= 1;
    disk.replace_file(&path, Some(&bytes));
    (path, at)
}

fn damage_at_start(disk: &MemoryDisk) -> String {
    let before = disk.files();
    let Err(StoreError::Damaged(text)) = Opened::of(journal(disk)) else { panic!("it opened") };
    assert_eq!(disk.files(), before, "a refused start changes nothing");
    text
}

fn salvage(disk: &MemoryDisk) -> Salvage {
    journal(disk).salvage().unwrap().remove(0)
}

fn assert_points_at(text: &str, (path, at): (PathBuf, usize)) {
    let rest = text.strip_prefix(&format!("{} is damaged at offset ", path.display())).expect(text);
    let offset: usize = rest.split(':').next().unwrap().parse().unwrap();
    assert!((offset..offset + 64).contains(&at), "{text} does not point at {at}");
}

#[test]
fn a_torn_tail_is_cut_off_wherever_it_tears() {
    let disk = filled(4);
    open(&disk).store.append(vec![remove([2]), enqueue(4), enqueue(5)]).unwrap();
    let (path, bytes, last) = find(&disk, &body(5));
    let first = find(&disk, &body(4)).2 - 60;
    for at in (first..last + body(5).len()).step_by(7) {
        let mut holed = bytes.clone();
        holed[at] ^= 0xff;
        for torn in [&bytes[..at], &holed] {
            let disk = copy_of(&disk.files());
            disk.replace_file(&path, Some(torn));
            let mut opened = open(&disk);
            assert_eq!(opened.message_ids(), [2, 3]);
            opened.commit(vec![enqueue(4)]);
            drop(opened);
            assert_eq!(open(&disk).message_ids(), [2, 3, 4]);
        }
    }
}

#[test]
fn damage_to_synced_data_in_the_last_segment_is_no_torn_tail() {
    for id in [2, 5, 9] {
        let disk = filled(10);
        let spoilt = spoil(&disk, &body(id));
        assert_points_at(&damage_at_start(&disk), spoilt);

        let report = salvage(&disk);
        assert_eq!((report.messages, report.lost_messages, report.damage.len()), (7, 1, 1));
        assert_eq!(open(&disk).message_ids(), Vec::from_iter((2..10).filter(|it| *it != id)));
    }
}

#[test]
fn a_closed_journal_that_was_cut_short_is_damaged() {
    let disk = filled(10);
    open(&disk).store.close().unwrap();
    let (path, bytes, at) = find(&disk, &body(9));
    disk.replace_file(&path, Some(&bytes[..at]));
    assert_points_at(&damage_at_start(&disk), (path, at));
}

#[test]
fn a_damaged_body_is_reported_on_loading_even_after_compaction() {
    let disk = filled(200);
    let spoilt = spoil(&disk, &body(9));
    let mut opened = open(&disk);
    let [before, damaged, after] = opened.load(&[8, 9, 10]).try_into().unwrap();
    assert_eq!([before.unwrap(), after.unwrap()], [message(8), message(10)]);
    assert_points_at(&damaged.unwrap_err().to_string(), spoilt.clone());

    opened.commit(vec![remove((2..200).filter(|id| *id != 9))]);
    assert!(disk.files().iter().all(|(path, _)| *path != spoilt.0));
    assert!(matches!(opened.load(&[9])[..], [Err(StoreError::Damaged(_))]));
}

#[test]
fn a_missing_file_is_damage() {
    for name in ["0000000002.segment", "checkpoint"] {
        let disk = filled(200);
        disk.replace_file(format!("vhost-%2F/{name}"), None);
        let text = damage_at_start(&disk);
        assert!(text.contains(name) && text.contains("missing"), "{text}");

        let report = salvage(&disk);
        assert_eq!(report.messages == 198, name == "checkpoint");
        let mut opened = open(&disk);
        assert_eq!(opened.message_ids().len() as u64, report.messages);
        opened.assert_loads(&opened.message_ids());
    }
}

#[test]
fn no_changed_byte_goes_unnoticed_and_salvage_loses_at_most_its_record() {
    let disk = MemoryDisk::new();
    let mut opened = Opened::of(journal(&disk).segment_size(1024)).unwrap();
    opened.commit(vec![define(1)]);
    opened.fill(2..12);
    opened.commit(vec![remove([3]), update(4, 2)]);
    opened.store.close().unwrap();
    let original = disk.files();
    let expected = open(&disk).items;

    for (path, bytes) in &original {
        for at in (0..bytes.len()).step_by(if bytes.len() < 100 { 1 } else { 5 }) {
            let (disk, mut bytes) = (copy_of(&original), bytes.clone());
            bytes[at] ^= 0x10;
            disk.replace_file(path, Some(&bytes));
            let noticed =
                Opened::of(journal(&copy_of(&disk.files()))).map_or(true, |mut opened| {
                    assert_eq!(opened.items, expected);
                    opened.load(&opened.message_ids()).iter().any(Result::is_err)
                });

            let report = salvage(&disk);
            assert!(!noticed || report.damage.iter().any(|damage| damage.file == *path));
            assert_eq!(salvage(&disk).damage, []);
            let mut opened = open(&disk);
            let ids = opened.message_ids();
            assert!(ids.len() >= 8 + usize::from(!noticed) && !ids.contains(&3), "{path:?} {at}");
            assert!(ids.iter().all(|id| *id != 4 || opened.histories()[id].attempts == 2));
            opened.assert_loads(&ids);
        }
    }
}

#[test]
fn salvage_gives_messages_a_queue_when_theirs_is_lost() {
    let disk = filled(5);
    spoil(&disk, b"queue 1");
    let report = salvage(&disk);
    assert_eq!(report.substitute_queues, ["fairlane.salvaged.1"]);
    assert!(report.to_string().contains("fairlane.salvaged.1"));
    let opened = open(&disk);
    assert_eq!(opened.items[0], Item::Definition(QUEUE, queue("fairlane.salvaged.1")));
    assert_eq!(opened.message_ids(), [2, 3, 4]);
    assert!(disk.files().iter().any(|(path, _)| path.ends_with("0000000001.segment.damaged")));
}

#[test]
fn salvage_leaves_an_intact_journal_alone() {
    let disk = filled(200);
    let before = disk.files();
    assert_eq!(salvage(&disk).to_string(), "vhost-%2F is intact (messages: 198, definitions: 1)");
    assert_eq!(disk.files(), before);
}

#[test]
fn salvage_can_be_cut_short_and_run_again() {
    let disk = filled(100);
    spoil(&disk, &body(9));
    let original = disk.files();
    for operations in 0..40 {
        let disk = copy_of(&original);
        disk.halt_after(operations);
        drop(journal(&disk).salvage());
        disk.cut_power();
        assert_eq!(salvage(&disk).messages, 97);
        let mut opened = open(&disk);
        opened.assert_loads(&Vec::from_iter((2..100).filter(|id| *id != 9)));
    }
}

#[test]
fn another_version_is_refused_by_name() {
    let disk = filled(3);
    let (_, mut bytes) =
        disk.files().into_iter().find(|(path, _)| path.ends_with(CHECKPOINT)).unwrap();
    bytes[11] = 2;
    let checksum = crc32fast::hash(&bytes[..20]);
    bytes[20..24].copy_from_slice(&checksum.to_be_bytes());
    disk.replace_file(CHECKPOINT, Some(&bytes));
    for error in [Opened::of(journal(&disk)).err(), journal(&disk).salvage().err()] {
        assert!(error.unwrap().to_string().contains("has version 2"));
    }
}
