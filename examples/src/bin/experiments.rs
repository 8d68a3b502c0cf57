//! Shows who gets what from a work queue, on a virtual clock: `cargo experiments`.

use anyhow::Result;
use fairlane_examples::experiments::{
    Lab,
    failing::{self, Fate, Mishap},
    shared_channel,
    sharing::{self, Sharing},
};

fn main() -> Result<()> {
    show_sharing("With no prefetch, workers take turns", sharing::ROUND_ROBIN)?;
    show_sharing("So a slow worker gets half, and holds everything up", sharing::SLOW_WORKER)?;
    show_sharing("With prefetch 1, a message goes to whoever is free", sharing::FAIR_DISPATCH)?;
    show_sharing("A backlog is shared in proportion to speed", sharing::BACKLOG)?;
    show_sharing("A straggler holds up one message only", sharing::STRAGGLER)?;
    show_lost_worker()?;
    show_shared_channel()?;
    show_failures()
}

/// Runs `experiment` on a new broker.
fn observe<T>(experiment: impl AsyncFnOnce(&Lab) -> T) -> T {
    let lab = Lab::in_memory();
    lab.block_on(experiment(&lab))
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}

fn show_sharing(title: &str, load: Sharing) -> Result<()> {
    let shares = observe(async |lab| load.run(lab).await)?;
    let pace = if load.gap.is_zero() { "at once".into() } else { format!("{:?} apart", load.gap) };
    println!("{title}\n  {} messages {pace}, prefetch {}", load.messages, load.prefetch);
    for (name, work, got) in [("A", load.work[0], shares.first), ("B", load.work[1], shares.second)]
    {
        println!(
            "  {name} ({:>4} ms a job) got {:>2}: {}",
            work.as_millis(),
            got.len(),
            list(&got)
        );
    }
    println!("  all done in {:.2} s\n", shares.elapsed.as_secs_f64());
    Ok(())
}

fn show_lost_worker() -> Result<()> {
    let received = observe(sharing::lost_worker)?;
    let with_mark = |mark| list(received.iter().filter(|job| job.1 == mark).map(|job| job.0));
    println!("A lost worker loses nothing\n  20 messages; A never acks, then disconnects");
    println!("  B got its own:     {}", with_mark(false));
    println!("  then, redelivered: {}\n", with_mark(true));
    Ok(())
}

fn show_shared_channel() -> Result<()> {
    let seen = observe(shared_channel::run)?;
    let ([a, b], together) = (seen.most_each, seen.most_together);
    println!("Two limits hold at once, and neither queue starves");
    println!("  queues a and b on one channel; 10 per consumer, 15 per channel");
    println!("  most held: {a} of a, {b} of b, {together} together");
    println!("  order: {}\n", String::from_iter(seen.order.iter().map(|&queue| ["a", "b"][queue])));
    Ok(())
}

fn show_failures() -> Result<()> {
    println!("A message that is not acked is accounted for");
    println!("  {:22}{:28}without one", "", "with a dead-letter queue");
    for mishap in Mishap::ALL {
        let fate = |dead_letters| {
            observe(async |lab| failing::run(lab, mishap, dead_letters).await).map(describe)
        };
        let name = match mishap {
            Mishap::NackWithRequeue => "nack with requeue",
            Mishap::NackWithoutRequeue => "nack without requeue",
            Mishap::AckTimeout => "ack timeout",
        };
        println!("  {name:22}{:28}{}", fate(true)?, fate(false)?);
    }
    Ok(())
}

fn describe(fate: Fate) -> String {
    match fate {
        Fate::ReadyAgain => "ready again".into(),
        Fate::DeadLettered(reason) => format!("dead-lettered ({reason})"),
        Fate::Discarded(why) => format!("discarded and counted ({})", why.as_str()),
    }
}
