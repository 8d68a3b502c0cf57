//! What goes in comes out.

use fairlane_core::{
    Message, Properties,
    store::{Item, ItemId, Record, Storage, StoreError},
};
use fairlane_store::MemoryDisk;

use crate::support::*;

#[test]
fn items_come_back_in_order_from_many_segments() {
    let disk = MemoryDisk::new();
    let mut first = open(&disk);
    first.commit(vec![define(1)]);
    first.fill(2..400);
    first.commit(vec![remove((2..400).rev().filter(|id| id % 3 == 0)), update(7, 2)]);
    first.store.close().unwrap();

    let mut second = open(&disk);
    let kept: Vec<u64> = (2..400).filter(|id| id % 3 != 0).collect();
    let item =
        |&id| Item::Message(ItemId(id), placement(id), attempts(if id == 7 { 2 } else { 0 }));
    assert_eq!(second.items[0], Item::Definition(QUEUE, queue("queue 1")));
    assert_eq!(second.items[1..], kept.iter().map(item).collect::<Vec<_>>());
    assert_eq!(second.highest, ItemId(399));
    second.assert_loads(&kept);
    second.assert_loads(&[398, 2, 200, 2]);
}

#[test]
fn messages_that_lived_through_a_crash_stay_redelivered() {
    let disk = MemoryDisk::new();
    open(&disk).store.close().unwrap();
    open(&disk).fill(1..3);

    let mut after_crash = open(&disk);
    after_crash.commit(vec![enqueue(3), update(1, 1)]);
    after_crash.store.close().unwrap();

    let redelivered =
        |opened: Opened| Vec::from_iter(opened.histories().values().map(|it| it.redelivered));
    assert_eq!(redelivered(open(&disk)), [true, true, false]);
    // That run wrote nothing, and may still have delivered.
    assert_eq!(redelivered(open(&disk)), [true, true, true]);
}

#[test]
fn the_highest_id_outlives_its_segment() {
    let disk = MemoryDisk::new();
    let mut first = open(&disk);
    first.commit((1..100).map(enqueue).chain([remove(1..100)]).collect());
    disk.cut_power();
    let second = open(&disk);
    assert_eq!((second.items, second.highest), (vec![], ItemId(99)));
}

#[test]
fn changes_to_unknown_ids_are_harmless() {
    let disk = MemoryDisk::new();
    let mut first = open(&disk);
    first.commit(vec![enqueue(2), enqueue(4), remove([4, 4])]);
    first.commit(vec![remove([0, 1, 3, 4, 5, u64::MAX]), update(4, 1), update(5, 1), remove([])]);
    first.commit(vec![enqueue(5)]);
    assert!(matches!(first.load(&[4])[..], [Err(StoreError::Damaged(_))]));
    first.store.close().unwrap();
    assert_eq!(open(&disk).histories(), [(2, attempts(0)), (5, attempts(0))].into());
}

#[test]
fn ids_may_be_far_apart_and_groups_larger_than_a_segment() {
    let disk = MemoryDisk::new();
    let ids: Vec<u64> = (1..3000).chain([1 << 33, 1 << 34, (1 << 34) + 1, 1 << 50]).collect();
    let large = Message::new("", "", Properties::NONE, &vec![7; 1 << 20]).unwrap();
    let last = Record::Enqueue(ItemId(1 << 51), placement(1), large.clone());
    open(&disk).commit(ids.iter().copied().map(enqueue).chain([last]).collect());

    let mut second = open(&disk);
    second.assert_loads(&ids);
    assert_eq!(second.load(&[1 << 51]).remove(0).unwrap(), large);
    second.commit(vec![remove((1000..2500).chain([1 << 34]))]);
    drop(second);
    let expected = (1..1000).chain(2500..3000).chain([1 << 33, (1 << 34) + 1, 1 << 50, 1 << 51]);
    assert_eq!(open(&disk).message_ids(), expected.collect::<Vec<_>>());
}

#[test]
fn misuse_is_refused_and_harms_nothing() {
    let disk = MemoryDisk::new();
    assert!(matches!(journal(&disk).open("/").unwrap().sync(), Err(StoreError::Failed(_))));
    let mut first = open(&disk);
    assert!(first.store.recover(&mut drop).is_err());
    first.commit(vec![enqueue(5)]);
    let error = first.store.append(vec![enqueue(5)]).unwrap_err();
    assert!(error.to_string().contains("must increase"), "{error}");
    assert_eq!(open(&disk).message_ids(), [5]);
}

#[test]
fn nothing_succeeds_after_a_failed_sync() {
    let disk = MemoryDisk::new();
    let mut opened = open(&disk);
    opened.store.append(vec![enqueue(1)]).unwrap();
    disk.fail_sync_after(0);
    for outcome in [opened.store.sync(), opened.store.sync(), opened.store.close()] {
        assert!(outcome.unwrap_err().to_string().contains("0000000001.segment: the sync failed"));
    }
}
