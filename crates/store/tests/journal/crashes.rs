//! Random work and random faults, against a model.

use std::collections::BTreeMap;

use fairlane_core::store::{Item, Record, StoreError};
use fairlane_store::MemoryDisk;
use fastrand::Rng;

use crate::support::*;

/// The attempts of each message, and `None` for each definition.
type State = BTreeMap<u64, Option<u16>>;

struct Model {
    rng: Rng,
    /// The state at the last sync, then after each later group.
    states: Vec<State>,
    last_id: u64,
}

impl Model {
    fn now(&self) -> &State {
        self.states.last().unwrap()
    }

    fn group(&mut self) -> Vec<Record> {
        let mut state = self.now().clone();
        let group = (0..self.rng.usize(1..8)).map(|_| self.record(&mut state)).collect();
        self.states.push(state);
        group
    }

    fn record(&mut self, state: &mut State) -> Record {
        let rng = &mut self.rng;
        match (rng.u8(..20), rng.choice(state.keys().copied())) {
            (0..3, Some(id)) if state[&id].is_some() => {
                let count = rng.u16(..);
                state.insert(id, Some(count));
                update(id, count)
            }
            (3..7, Some(id)) => {
                let ids: Vec<_> =
                    state.range(id..).map(|(id, _)| *id).take(rng.usize(1..7)).collect();
                state.retain(|id, _| !ids.contains(id));
                remove(ids)
            }
            (choice, _) => {
                self.last_id += rng.u64(1..3);
                state.insert(self.last_id, (choice != 19).then_some(0));
                if choice == 19 { define(self.last_id) } else { enqueue(self.last_id) }
            }
        }
    }

    fn work(&mut self, opened: &mut Opened) -> Result<(), StoreError> {
        for _ in 0..self.rng.usize(..60) {
            opened.store.append(self.group())?;
            if self.rng.bool() {
                opened.store.sync()?;
                self.states.drain(..self.states.len() - 1);
            }
            opened.store.tidy()?;
        }
        if self.rng.u8(..4) == 0 {
            opened.store.close()?;
            self.states.drain(..self.states.len() - 1);
        }
        Ok(())
    }

    fn check(&mut self, opened: &mut Opened, seed: u64) {
        let entry = |item: &Item| match item {
            Item::Definition(id, _) => (id.0, None),
            Item::Message(id, _, history) => (id.0, Some(history.attempts)),
        };
        let found: Vec<_> = opened.items.iter().map(entry).collect();
        assert!(found.is_sorted(), "seed {seed}");
        let found = State::from_iter(found);
        assert!(self.states.contains(&found), "seed {seed}: {found:?} is no prefix of the groups");
        opened.assert_loads(&opened.message_ids());
        // What a recovery has shown must not be taken back by the next crash.
        (self.states, self.last_id) = (vec![found], opened.highest.0);
    }
}

fn plan_fault(disk: &MemoryDisk, rng: &mut Rng) {
    let soon = rng.u32(..30);
    let after = if rng.bool() { soon } else { rng.u32(..200) };
    match rng.u8(..5) {
        0 => disk.fail_write_after(after),
        1 => disk.fail_sync_after(after / 2),
        2 => {}
        _ => disk.halt_after(after),
    }
}

#[test]
fn a_crash_keeps_whole_groups_in_order_and_all_that_were_synced() {
    for seed in 0..seeds() {
        let disk = MemoryDisk::with_seed(seed);
        let mut model = Model { rng: Rng::with_seed(seed), states: vec![State::new()], last_id: 0 };
        for _ in 0..12 {
            plan_fault(&disk, &mut model.rng);
            let journal = journal(&disk).segment_size(1 << model.rng.u8(10..14));
            let outcome = Opened::of(journal).and_then(|mut opened| {
                model.check(&mut opened, seed);
                model.work(&mut opened)
            });
            assert!(matches!(outcome, Ok(()) | Err(StoreError::Failed(_))), "{seed}: {outcome:?}");
            if model.rng.bool() { disk.cut_power() } else { disk.kill() }
        }
        assert!(journal(&disk).salvage().unwrap()[0].damage.is_empty(), "seed {seed}");
        model.check(&mut open(&disk), seed);
    }
}

fn seeds() -> u64 {
    std::env::var("FAIRLANE_SEEDS").map_or(60, |seeds| seeds.parse().unwrap())
}

#[test]
fn data_that_a_failed_sync_left_readable_is_written_again() {
    for seed in 0..20 {
        let disk = MemoryDisk::with_seed(seed);
        let mut first = open(&disk);
        first.fill(1..3);
        first.store.append((3..9).map(enqueue).collect()).unwrap();
        disk.fail_sync_after(0);
        first.store.sync().unwrap_err();
        disk.kill();
        assert_eq!(open(&disk).message_ids().len(), 8);
        disk.cut_power();
        open(&disk).assert_loads(&[1, 2, 3, 4, 5, 6, 7, 8]);
    }
}

#[test]
fn a_first_start_can_be_cut_short_anywhere() {
    for seed in 0..200 {
        let disk = MemoryDisk::with_seed(seed);
        disk.halt_after(seed as u32 % 12);
        drop(Opened::of(journal(&disk)));
        disk.cut_power();
        assert_eq!(open(&disk).items, []);
    }
}
