//! Runs Fairlane's real client, broker and journal over faulty links and a faulty disk, in virtual
//! time, and checks what they do from outside. `docs/simulator.md` lists the faults and the rules.
//!
//! ```
//! let run = fairlane_sim::simulate(7, false);
//! assert_eq!(run.violation, None);
//! assert_eq!(run.fingerprint, fairlane_sim::simulate(7, false).fingerprint);
//! ```

#![forbid(unsafe_code)]

mod actors;
mod director;
mod ledger;
mod scenario;
mod tap;
mod world;

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use director::Director;

/// How often each kind of thing happened.
pub type Tally = BTreeMap<&'static str, u64>;

/// What came of one seed.
#[derive(Debug)]
pub struct Run {
    /// The first rule that was broken, and how.
    pub violation: Option<String>,
    /// What happened, by kind.
    pub tally: Tally,
    /// A hash of what happened and when. It is the same whenever the seed is.
    pub fingerprint: u64,
}

/// Runs the simulation that `seed` stands for. With `trace`, it prints all that happens.
pub fn simulate(seed: u64, trace: bool) -> Run {
    let mut director = Director::new(seed, trace);
    let world = director.world();
    let outcome = catch_unwind(AssertUnwindSafe(move || director.play()));
    let mut ledger = world.ledger();
    match outcome {
        Ok(Ok(())) => {}
        Ok(Err(error)) => ledger.violation(format!("{error:#}")),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            ledger.violation(format!("panic: {text}"));
        }
    }
    let log = std::mem::take(&mut ledger.log);
    Run { fingerprint: log.fingerprint(), violation: log.violation, tally: log.tally }
}
