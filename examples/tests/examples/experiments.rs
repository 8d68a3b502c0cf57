use std::time::Duration;

use anyhow::Result;
use fairlane::broker::Death;
use fairlane_examples::experiments::{
    Lab,
    failing::{self, Fate, Mishap},
    shared_channel::{self, BACKLOG},
    sharing::{self, Sharing},
};

/// Runs a test that has no timing in memory, and again over TCP.
fn on_both(test: impl AsyncFn(&Lab) -> Result<()>) -> Result<()> {
    [Lab::in_memory(), Lab::over_tcp()?].iter().try_for_each(|lab| lab.block_on(test(lab)))
}

/// How many each worker did, and when the last was done.
fn timed(load: Sharing) -> Result<(usize, usize, Duration)> {
    let lab = Lab::in_memory();
    let shares = lab.block_on(load.run(&lab))?;
    let mut all = [&shares.first[..], &shares.second].concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(1..=load.messages));
    Ok((shares.first.len(), shares.second.len(), shares.elapsed))
}

#[test]
fn with_no_prefetch_workers_take_turns() -> Result<()> {
    on_both(async |lab| {
        let shares = sharing::ROUND_ROBIN.run(lab).await?;
        assert_eq!(shares.first, Vec::from_iter((1..=20).step_by(2)));
        assert_eq!(shares.second, Vec::from_iter((2..=20).step_by(2)));
        Ok(())
    })
}

#[test]
fn with_no_prefetch_a_slow_worker_gets_half() {
    assert_eq!(timed(sharing::SLOW_WORKER).unwrap(), (25, 25, Duration::from_millis(5020)));
}

#[test]
fn with_prefetch_one_a_message_goes_to_whoever_is_free() {
    let (fast, slow, elapsed) = timed(sharing::FAIR_DISPATCH).unwrap();
    assert_eq!((fast, slow), (45, 5));
    assert!((1000..=1100).contains(&elapsed.as_millis()), "{elapsed:?}");
}

#[test]
fn a_backlog_is_shared_in_proportion_to_speed() {
    assert_eq!(timed(sharing::BACKLOG).unwrap(), (33, 17, Duration::from_secs(34)));
}

#[test]
fn a_straggler_holds_up_one_message() {
    assert_eq!(timed(sharing::STRAGGLER).unwrap(), (19, 1, Duration::from_secs(2)));
}

#[test]
fn what_a_lost_worker_held_is_redelivered() -> Result<()> {
    on_both(async |lab| {
        let own = (2..=20).step_by(2).map(|number| (number, false));
        let inherited = (1..=20).step_by(2).map(|number| (number, true));
        assert_eq!(sharing::lost_worker(lab).await?, Vec::from_iter(own.chain(inherited)));
        Ok(())
    })
}

#[test]
fn both_limits_hold_on_a_shared_channel_and_neither_queue_starves() -> Result<()> {
    on_both(async |lab| {
        let seen = shared_channel::run(lab).await?;
        assert_eq!(seen.most_each.iter().max(), Some(&10));
        assert_eq!(seen.most_together, 15);
        // Neither runs dry this early, so each must be served within any 15 messages.
        let mut windows = seen.order[..BACKLOG + 20].windows(15);
        assert!(windows.all(|window| window.contains(&0) && window.contains(&1)), "{seen:?}");
        Ok(())
    })
}

#[test]
fn a_message_that_is_not_acked_is_accounted_for() -> Result<()> {
    let cases = [
        (Mishap::NackWithRequeue, true, Fate::ReadyAgain),
        (Mishap::NackWithRequeue, false, Fate::ReadyAgain),
        (Mishap::NackWithoutRequeue, true, Fate::DeadLettered("rejected".into())),
        (Mishap::NackWithoutRequeue, false, Fate::Discarded(Death::Rejected)),
        (Mishap::AckTimeout, true, Fate::DeadLettered("timeout".into())),
        (Mishap::AckTimeout, false, Fate::Discarded(Death::Timeout)),
    ];
    cases.into_iter().try_for_each(|(mishap, with_dead_letters, fate)| {
        on_both(async |lab| {
            assert_eq!(failing::run(lab, mishap, with_dead_letters).await?, fate, "{mishap:?}");
            Ok(())
        })
    })
}
