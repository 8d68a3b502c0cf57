//! Space comes back, and a full disk is ridden out.

use std::collections::BTreeSet;

use fairlane_core::store::{ItemId, Record, StoreError};
use fairlane_store::MemoryDisk;
use fastrand::Rng;

use crate::support::*;

#[test]
fn space_comes_back_around_messages_that_stay() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    for id in 1..5000 {
        let settled = (id % 500 != 1).then_some(id);
        opened.commit(vec![enqueue(id), update(1, id as u16)]);
        opened.commit(vec![remove(settled)]);
        assert!(disk.used() < 6 * SEGMENT, "{} bytes at message {id}", disk.used());
    }
    assert!(disk.files().len() < 10);
    disk.cut_power();
    let mut opened = open(&disk);
    let stayed: Vec<u64> = (1..5000).step_by(500).collect();
    assert_eq!(opened.message_ids(), stayed);
    assert_eq!(opened.histories()[&1].attempts, 4999);
    opened.assert_loads(&stayed);
}

#[test]
fn a_backlog_that_is_settled_out_of_order_shrinks() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.fill(1..3000);
    let full = disk.used();
    opened.commit(vec![remove((1..3000).filter(|id| id % 10 != 0))]);
    assert!(disk.used() < full / 3, "{} of {full} bytes", disk.used());
    opened.assert_loads(&Vec::from_iter((10..3000).step_by(10)));
}

/// Appends and syncs, and says whether the group is safe yet.
fn offer(opened: &mut Opened, records: Vec<Record>) -> bool {
    let outcomes = [opened.store.append(records), opened.store.sync()];
    assert!(outcomes.iter().all(|it| matches!(it, Ok(()) | Err(StoreError::Exhausted(_)))));
    opened.tidy();
    opened.store.sync().is_ok()
}

#[test]
fn publishers_are_warned_before_the_disk_is_full() {
    let disk = MemoryDisk::new();
    disk.set_capacity(Some(20 * SEGMENT));
    let mut opened = open(&disk);
    let warned = (1..2000).find(|&id| {
        opened.commit(vec![enqueue(id)]);
        opened.tidy().low_on_space
    });
    assert!(warned.unwrap() > 400);
    opened.commit(vec![remove(1..100)]);
    assert!(!opened.tidy().low_on_space);
}

#[test]
fn settling_old_messages_makes_room_for_a_group_far_larger_than_the_reserve() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.fill(1..1000);
    disk.set_capacity(Some(disk.used()));
    assert!(!offer(&mut opened, (1000..1500).map(enqueue).collect()));
    assert!(opened.tidy().low_on_space);
    opened.assert_loads(&[1, 999, 1000, 1499]);

    let settled = (1..1000).find(|&id| offer(&mut opened, vec![remove([id])])).unwrap();
    disk.cut_power();
    assert_eq!(open(&disk).message_ids(), Vec::from_iter(settled + 1..1500));
}

#[test]
fn a_move_that_cannot_be_written_keeps_its_source() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.commit(vec![define(1)]);
    opened.fill(2..100);
    disk.set_capacity(Some(disk.used()));
    assert!(!offer(&mut opened, (100..900).map(enqueue).chain([remove([2])]).collect()));
    assert!(!offer(&mut opened, vec![remove([1].into_iter().chain(3..100))]));
    assert!(matches!(opened.store.close(), Err(StoreError::Exhausted(_))));
    disk.cut_power();
    let opened = open(&disk);
    assert_eq!((opened.items.len(), opened.message_ids()), (2, vec![2]));
}

#[test]
fn acks_free_space_for_the_group_that_they_came_in() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.fill(1..1000);
    disk.set_capacity(Some(disk.used()));
    let acks = Record::Ack((1..1000).map(ItemId).collect());
    assert!(offer(&mut opened, (1000..1500).map(enqueue).chain([acks]).collect()));
    disk.cut_power();
    assert_eq!(open(&disk).message_ids(), Vec::from_iter(1000..1500));
}

#[test]
fn attempts_counted_on_a_full_disk_outlive_the_older_count_in_the_segment() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.commit(vec![enqueue(1), update(1, 1)]);
    disk.set_capacity(Some(disk.used()));
    assert!(!offer(&mut opened, (2..900).map(enqueue).collect()));
    assert!(offer(&mut opened, vec![update(1, 2), remove(2..900)]));
    disk.cut_power();
    assert_eq!(open(&disk).histories()[&1].attempts, 2);
}

#[test]
fn a_segment_that_a_crash_left_behind_is_removed_at_the_next_start() {
    let disk = MemoryDisk::new();
    open(&disk).fill(1..3);
    let stray = "vhost-%2F/0000000099.segment";
    disk.replace_file(stray, Some(b"half a compaction"));
    assert_eq!(open(&disk).message_ids(), [1, 2]);
    assert!(disk.files().iter().all(|(path, _)| !path.ends_with(stray)));
}

#[test]
fn space_is_set_aside_again_as_soon_as_the_journal_is_open() {
    let disk = MemoryDisk::new();
    open(&disk).fill(1..200);
    let mut opened = open(&disk);
    disk.set_capacity(Some(disk.used()));
    assert!(offer(&mut opened, vec![remove((1..200).step_by(2))]));
    assert!(!opened.tidy().low_on_space);
}

#[test]
fn a_queue_can_be_deleted_when_no_group_fits() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.commit(vec![define(1), define(2)]);
    opened.fill(3..20);
    disk.set_capacity(Some(disk.used()));
    for _ in 0..1000 {
        opened.store.append(vec![remove([3])]).unwrap();
    }
    opened.store.append(vec![remove([2])]).unwrap();
    opened.store.sync().unwrap();
    disk.cut_power();
    let opened = open(&disk);
    assert_eq!((opened.items.len(), opened.message_ids()), (17, Vec::from_iter(4..20)));
}

#[test]
fn a_large_group_leaves_enough_space_to_get_rid_of_it() {
    for spare in (20 * SEGMENT..30 * SEGMENT).step_by(1500) {
        let disk = MemoryDisk::new();
        let mut opened = open(&disk);
        opened.commit(vec![define(1)]);
        disk.set_capacity(Some(spare));
        offer(&mut opened, (2..800).map(enqueue).collect());
        assert!(offer(&mut opened, vec![remove(2..800)]));
        assert!(!opened.tidy().low_on_space, "with {spare} bytes");
    }
}

#[test]
fn a_full_disk_always_recovers_once_everything_is_settled() {
    for seed in 0..40 {
        let (disk, mut rng) = (MemoryDisk::with_seed(seed), Rng::with_seed(seed));
        let mut opened = open(&disk);
        let (mut live, mut next) = (BTreeSet::new(), 1);
        for round in 0..60 {
            if round == 20 {
                disk.set_capacity(Some(disk.used() + rng.u64(..SEGMENT)));
            }
            let added = next..next + rng.u64(..20);
            let settled: Vec<u64> = live.iter().copied().filter(|_| rng.u8(..100) == 0).collect();
            live.retain(|id| !settled.contains(id));
            live.extend(added.clone());
            next = added.end;
            let group = added.map(enqueue).chain([remove(settled), update(next - 1, round)]);
            offer(&mut opened, group.collect());
        }
        let mut order = Vec::from_iter(live);
        rng.shuffle(&mut order);
        let stay = order.split_off(order.len() - 3);
        for ids in order.chunks(10) {
            opened.assert_loads(ids);
            offer(&mut opened, vec![remove(ids.iter().copied())]);
        }
        assert!(offer(&mut opened, vec![enqueue(next)]), "seed {seed}");
        assert!(!opened.tidy().low_on_space, "seed {seed}");
        disk.cut_power();
        let expected = BTreeSet::from_iter(stay.into_iter().chain([next]));
        assert_eq!(open(&disk).message_ids(), Vec::from_iter(expected), "seed {seed}");
    }
}
