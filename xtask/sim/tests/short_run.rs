//! A short run of the simulator.

use fairlane_sim::{Tally, simulate};

#[test]
fn the_first_seeds_break_no_rule_and_reach_every_fault() {
    let mut reached = Tally::new();
    for seed in 0..60 {
        let run = simulate(seed, false);
        assert_eq!(run.violation, None, "replay it with: cargo xtask sim --seed {seed}");
        reached.extend(run.tally);
    }
    let expected = [
        "clean restart",
        "dead letters delivered",
        "fault: disk filled",
        "fault: link cut",
        "fault: power cut",
        "jobs given back",
        "late settlements",
        "publishers found blocked",
        "store failed",
        "transactions committed",
    ];
    for what in expected {
        assert!(reached.contains_key(what), "no seed reached {what:?}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    let fingerprints = || Vec::from_iter((100..110).map(|seed| simulate(seed, false).fingerprint));
    let first = fingerprints();
    assert_eq!(first, fingerprints());
    assert_ne!(first[0], first[1]);
}
