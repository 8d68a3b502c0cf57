//! `cargo xtask sim`

#![forbid(unsafe_code)]

use std::{num::NonZeroUsize, process::ExitCode, thread, time::Instant};

use clap::Parser;
use fairlane_sim::{Tally, simulate};

const FAILURES_SHOWN: usize = 20;

/// Runs the client, broker and journal under simulated faults, and checks what they do.
#[derive(Parser)]
#[command(bin_name = "cargo xtask sim")]
struct Arguments {
    /// How many seeds to run.
    #[arg(long, default_value_t = 1000)]
    seeds: u64,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Replay this seed alone, and print all that happens.
    #[arg(long, conflicts_with_all = ["seeds", "from"])]
    seed: Option<u64>,
    /// How many threads to use. The default is one per core.
    #[arg(long)]
    threads: Option<NonZeroUsize>,
}

#[derive(Default)]
struct Totals {
    tally: Tally,
    failures: Vec<(u64, String)>,
}

impl Totals {
    fn of(seed: u64, trace: bool) -> Self {
        let run = simulate(seed, trace);
        Self { tally: run.tally, failures: Vec::from_iter(run.violation.map(|it| (seed, it))) }
    }

    fn plus(mut self, other: Self) -> Self {
        other.tally.into_iter().for_each(|(what, n)| *self.tally.entry(what).or_default() += n);
        self.failures.extend(other.failures);
        self
    }
}

fn main() -> ExitCode {
    let Arguments { seeds, from, seed, threads } = Arguments::parse();
    let (from, seeds) = seed.map_or((from, seeds), |seed| (seed, 1));
    let threads = threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let started = Instant::now();
    let share = |first: usize| {
        let mine = (0..seeds).skip(first).step_by(threads).map(|n| from.wrapping_add(n));
        mine.map(|it| Totals::of(it, seed.is_some())).fold(Totals::default(), Totals::plus)
    };
    let Totals { tally, mut failures } = thread::scope(|scope| {
        let shares: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        let shares = shares.into_iter().map(|share| share.join().expect("panics are caught"));
        shares.fold(Totals::default(), Totals::plus)
    });

    tally.iter().for_each(|(what, count)| println!("{count:>12}  {what}"));
    failures.sort();
    for (seed, violation) in failures.iter().take(FAILURES_SHOWN) {
        println!("seed {seed}: {violation}");
    }
    println!("{} of {seeds} seeds failed, in {:.1?}", failures.len(), started.elapsed());
    let Some((first, _)) = failures.first() else { return ExitCode::SUCCESS };
    println!("replay one with: cargo xtask sim --seed {first}");
    ExitCode::FAILURE
}
