//! `Adaptive` against fixed prefetches. `docs/dispatch.md` holds the figures.
//!
//! [`shop`] runs a [`load`] in virtual time and [`pika`] in real time. A [`comparison`] does that
//! under each setting, and [`tables`] and [`chart`] write it down.

mod chart;
mod comparison;
mod load;
mod pika;
mod retries;
mod route;
mod shop;
mod tables;
#[cfg(test)]
mod tests;

use std::fs;
use std::ops::Range;

use anyhow::Result;
use xtask::workspace;

use self::comparison::Comparison;
use self::load::{Habit, Load, equal};
use self::shop::{Setting, finishing_time};
use crate::reading::Metric;
use crate::{report, system};

pub(crate) const NAME: &str = "dispatch";

/// Tune the policy on other seeds than these.
const SEEDS: Range<u64> = 1_000_000..1_000_200;
/// A run of fewer round trips than this is over about as soon as a window has been found.
const BRIEF_ROUND_TRIPS: f64 = 20.0;
const CHANGES: [f64; 2] = [10.0, 0.1];

/// Prints the figures, and with `write` puts them into the manual.
pub(crate) fn run(write: bool) -> Result<()> {
    eprintln!("measuring {NAME}");
    let standard = load::standard().map(|(name, load)| Ok((name, compare(load)?)));
    let standard = standard.into_iter().collect::<Result<Vec<_>>>()?;
    let figures = [
        tables::each(&standard),
        tables::summary(&families()?),
        habits()?,
        "With pika over loopback TCP, in real time:\n".into(),
        tables::each(&pika::compare()?),
        format!("An hour of retries on the test broker takes {}.\n", retries::measure()?),
    ]
    .join("\n");
    println!("\n{figures}");
    if write {
        let docs = workspace::root().join("docs");
        fs::write(docs.join("dispatch.svg"), chart::chart(&standard))?;
        let figures = format!(
            "![Finishing time by load and prefetch](dispatch.svg)\n\n{figures}\n\
             <sub>`cargo xtask bench {NAME}` on {}.</sub>\n",
            system::hardware()?
        );
        report::replace_figures(&docs.join("dispatch.md"), NAME, &figures)?;
    }
    Ok(())
}

fn compare(load: Load) -> Result<Comparison> {
    Comparison::in_virtual_time(&load)
}

/// Kinds of load that are too many to list one by one.
fn families() -> Result<Vec<(&'static str, Vec<Comparison>)>> {
    let changing = load::standard()
        .into_iter()
        .flat_map(|(_, load)| CHANGES.map(|change| Load { change, ..load.clone() }));
    let (mut brief, mut steady, mut unsteady) = (Vec::new(), Vec::new(), Vec::new());
    for (seed, change) in SEEDS.zip([1.0, CHANGES[0], 1.0, CHANGES[1]].into_iter().cycle()) {
        let load = Load { change, ..Load::random(seed) };
        let comparison = Comparison::in_virtual_time(&load)?;
        let is_brief = comparison.best < BRIEF_ROUND_TRIPS * load.round_trip.as_secs_f64();
        let lasting = if change == 1.0 { &mut steady } else { &mut unsteady };
        if is_brief { &mut brief } else { lasting }.push(comparison);
    }
    let long = [1000.0, 10_000.0, 60_000.0].into_iter().flat_map(|milliseconds| {
        [1.0, 2.0, 10.0].map(|slowness| Load::new(equal(300, milliseconds), 4).straggler(slowness))
    });
    Ok(vec![
        ("the six, with a change of speed", changing.map(compare).collect::<Result<_>>()?),
        ("random", steady),
        ("random, with a change of speed", unsteady),
        ("random, and brief", brief),
        ("long jobs", long.map(compare).collect::<Result<_>>()?),
    ])
}

/// How long a client that holds acks back waits for its window, against an ample prefetch.
fn habits() -> Result<String> {
    let headings = ["a stock client that", "jobs of 1 ms", "workers", "time lost, once"];
    let mut lines = vec![headings.map(String::from)];
    for (name, habit, jobs, workers) in [
        ("keeps its first 5", Habit::Keeps(5), 300, 2),
        ("acks 10 at a time", Habit::AcksEvery(10), 300, 2),
        ("acks 100 at a time", Habit::AcksEvery(100), 300, 2),
        ("acks 100 at a time", Habit::AcksEvery(100), 2000, 8),
        ("acks 100 at a time", Habit::AcksEvery(100), 300, 8),
    ] {
        let load = Load { habit, ..Load::new(equal(jobs, 1.0), workers) };
        let seconds = |setting| finishing_time(&load, setting).map(|time| time.as_secs_f64());
        let lost = seconds(Setting::Adaptive)? - seconds(Setting::Prefetch(1000))?;
        lines.push([name.into(), jobs.to_string(), workers.to_string(), Metric::Time.show(lost)]);
    }
    Ok(report::markdown(&lines, 1))
}
