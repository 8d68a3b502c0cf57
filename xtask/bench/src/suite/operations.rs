//! Looking into a broker and repairing it, and what that costs everyone else.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::probes::{beside, neighbour, steady, timed};
use crate::benchmark::Target::{AtMost, RatioAtLeast};
use crate::benchmark::{Benchmark, Group, Target};
use crate::generator::{Load, Run, Verdict};
use crate::reading::Metric::{CpuShare, P99Latency, Rate, Time, WorstLatency};
use crate::reading::Readings;
use crate::rig::{Fairlane, Http, Rig};
use crate::system::CpuClock;

const MILLION: u64 = 1_000_000;
/// Long enough that most of a million are paged out.
const STORED: Load = Load { body_len: 256, persistent: true, confirms: Some(4000), ..Load::PLAIN };
const NO_STALL: Target = AtMost(0.050);

/// A request, and a text that shows its answer to be the real one.
type Question = (&'static str, &'static str);

const PEEK: &[Question] = &[("/api/peek?queue=q000000&offset=999990", "\"size\":256")];
const WHY: &[Question] = &[("/api/why?queue=q000000", "1000000 messages are waiting")];
/// What the dashboard asks each second.
const PAGE: &[Question] = &[
    ("/api/queues?sort=attention&limit=50", "\"totals\""),
    ("/api/queue?queue=q000000", "\"why\""),
    ("/api/peek?queue=q000000&limit=10&bytes=16384", "["),
];
const PAGE_INTERVAL: Duration = Duration::from_secs(1);
const REFRESHES_PER_SCRAPE: u32 = 5;

pub(super) fn group() -> Group {
    let answer = |name, title, questions| {
        let benchmark = Benchmark::new(name, move |rig| answers(rig, questions));
        benchmark.row(title, WorstLatency, AtMost(0.100)).with_rounds(|_| 1)
    };
    let repair = |benchmark: Benchmark, title| {
        benchmark
            .row(title, Time, Target::None)
            .row("meanwhile, a quiet client's p99 latency", P99Latency, Target::None)
            .row("and its worst", WorstLatency, NO_STALL)
    };
    let removal = |name, title, load, remove: Removal| {
        repair(Benchmark::new(name, move |rig| removing(rig, load, remove)), title)
    };
    let (purge, delete): (Removal, Removal) = (|_, run| run.purge(), |_, run| run.delete());
    let benchmarks = vec![
        answer("peek", "the last ten of a million, at worst", PEEK),
        answer("why", "the verdict on a million, at worst", WHY),
        answer("page", "one refresh of the dashboard on a million, at worst", PAGE),
        repair(Benchmark::new("redrive", redrive), "redriving a million").with_rounds(|_| 1),
        removal("purge", "`fairlane purge` of a million", STORED, purge_as_operator),
        removal("amqp-purge", "`queue.purge` of a million", STORED, purge),
        removal("amqp-delete", "`queue.delete` of a million transient ones", Load::PLAIN, delete),
        Benchmark::pair("watching", busy, [true, false]).row(
            "the rate while it is watched",
            Rate,
            RatioAtLeast(0.98),
        ),
        Benchmark::new("watching-many", watching_many)
            .row("watching 10,000 queues, as a share of a core", CpuShare, AtMost(0.02))
            .with_rounds(|_| 1),
    ];
    Group { name: "operations", columns: ["Fairlane", "unwatched"], benchmarks }
}

fn ask(http: &Http, questions: &[Question]) -> Result<()> {
    questions.iter().try_for_each(|(path, proof)| expect(&http.get(path)?, proof))
}

fn expect(answer: &str, proof: &str) -> Result<()> {
    ensure!(answer.contains(proof), "expected {proof} in {answer:.300}");
    Ok(())
}

fn filled(broker: &Fairlane, load: Load) -> Result<Run> {
    let mut run = Run::prepare(broker.address(), load)?;
    run.fill(MILLION).map(|_| run)
}

fn answers(rig: &mut Rig, questions: &[Question]) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let _run = filled(&broker, STORED)?;
    let times = (0..20).map(|_| Ok(timed(|| ask(&broker.http, questions))?.0));
    Ok(Readings::default().and_latencies(&times.collect::<Result<Vec<_>>>()?))
}

/// Every message is rejected, redriven, and then has to arrive exactly once more.
fn redrive(rig: &mut Rig) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let load = Load { prefetch: 0, verdicts: &[Verdict::Reject, Verdict::Ack], ..STORED };
    let mut run = filled(&broker, load)?;
    let held = run.hold()?;
    run.settle(held)?;
    run.unsubscribe()?;
    let start = Instant::now();
    while run.count_ready(load.queues)? < MILLION {
        ensure!(start.elapsed() < Duration::from_secs(120), "not all became dead letters");
        thread::sleep(Duration::from_millis(50));
    }
    let readings = neighbour(&broker, || {
        let (time, answer) = timed(|| broker.http.post("/api/redrive?queue=q000001"))?;
        expect(&answer, "\"moved\":1000000").map(|()| Readings::time(time))
    })?;
    run.drain()?;
    run.finish().map(|()| readings)
}

/// Empties a run's queue, and says how many messages that was.
type Removal = fn(&Fairlane, &mut Run) -> Result<u64>;

fn purge_as_operator(broker: &Fairlane, _: &mut Run) -> Result<u64> {
    expect(&broker.http.post("/api/purge?queue=q000000")?, "\"purged\":1000000").map(|()| MILLION)
}

fn removing(rig: &mut Rig, load: Load, remove: Removal) -> Result<Readings> {
    /// The quiet client starts first, and outlasts whatever is left to do after the answer.
    const MARGIN: Duration = Duration::from_millis(300);
    let broker = rig.fairlane()?;
    let mut run = filled(&broker, load)?;
    neighbour(&broker, || {
        thread::sleep(MARGIN);
        let (time, removed) = timed(|| remove(&broker, &mut run))?;
        ensure!(removed == MILLION, "it removed {removed}");
        thread::sleep(MARGIN);
        Ok(Readings::time(time))
    })
}

/// Does for one `second` what an open dashboard and an eager Prometheus do.
fn watch(http: &Http, second: u32) -> Result<()> {
    if second.is_multiple_of(REFRESHES_PER_SCRAPE) {
        http.engine_busy()?;
    }
    ask(http, PAGE).inspect(|()| thread::sleep(PAGE_INTERVAL))
}

fn busy(rig: &mut Rig, is_watched: bool) -> Result<Readings> {
    let broker = rig.fairlane()?;
    // The page needs its queue before the load starts and after it ends.
    let _watched = Run::prepare(broker.address(), Load::PLAIN)?;
    let watcher = |done: &AtomicBool| {
        let mut seconds = (0..).take_while(|_| is_watched && !done.load(Ordering::Relaxed));
        seconds.try_for_each(|second| watch(&broker.http, second))
    };
    let load = Load { prefix: 'b', ..Load::PLAIN };
    Ok(beside(watcher, || steady(&broker, load, 3 * rig.duration))?.1.only(Rate))
}

fn watching_many(rig: &mut Rig) -> Result<Readings> {
    let broker = rig.fairlane()?;
    let mut run = Run::prepare(broker.address(), Load { queues: 10_000, ..Load::PLAIN })?;
    run.fill(100_000)?;
    let clock = CpuClock::start(broker.pid())?;
    let (time, ()) =
        timed(|| (0..REFRESHES_PER_SCRAPE).try_for_each(|it| watch(&broker.http, it)))?;
    Ok(Readings::of(CpuShare, clock.elapsed()?.div_duration_f64(time)))
}
