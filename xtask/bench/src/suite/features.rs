//! Each feature that a user can turn on, against a plain queue.

use super::probes::brief;
use crate::benchmark::{Benchmark, Group, Target};
use crate::generator::Value::{Number, Text};
use crate::generator::{Load, Properties, Route, Value, Verdict};
use crate::reading::Metric;

const PLAIN: Load = Load::PLAIN;
/// A timeout or TTL that is kept track of and never reached.
const HOUR: Value<'_> = Number(3_600_000);

const fn with(arguments: &'static [(&str, Value<'_>)]) -> Load {
    Load { arguments, ..PLAIN }
}

const fn through(route: Route) -> Load {
    Load { route, ..PLAIN }
}

const CONFIRMED: Load = Load { confirms: Some(20_000), ..PLAIN };
const HEADERS: Load = Load { properties: Properties::Typical, ..through(Route::Headers) };
const PRIORITIES: Load =
    Load { properties: Properties::Priorities(10), ..with(&[("x-max-priority", Number(9))]) };
const DEAD_LETTERS: Load =
    Load { verdicts: &[Verdict::Reject, Verdict::Ack], consumers: 2, ..PLAIN };
const KEYS: Load =
    Load { properties: Properties::Keys(1000), ..with(&[("x-key-header", Text("key"))]) };
const ORDERED_KEYS: Load =
    Load { arguments: &[("x-key-header", Text("key")), ("x-key-concurrency", Number(1))], ..KEYS };
const DELAYED: Load = Load { properties: Properties::Delays { least: 1, spread: 2 }, ..PLAIN };

const FEATURES: [(&str, &str, Load); 17] = [
    ("confirms", "publisher confirms", CONFIRMED),
    ("direct", "a direct exchange", through(Route::Direct)),
    ("fanout", "a fanout exchange", through(Route::Fanout)),
    ("topic", "a topic exchange, three words and a wildcard", through(Route::Topic)),
    ("headers", "a headers exchange, five headers and two ids", HEADERS),
    ("priorities", "ten priorities", PRIORITIES),
    ("ttl", "`x-message-ttl`", with(&[("x-message-ttl", HOUR)])),
    ("max-length", "`x-max-length`", with(&[("x-max-length", Number(1_000_000))])),
    ("delivery-limit", "`x-delivery-limit`", with(&[("x-delivery-limit", Number(20))])),
    ("dead-letters", "each message rejected, then taken as a dead letter", DEAD_LETTERS),
    ("ack-timeout", "`x-ack-timeout`", with(&[("x-ack-timeout", HOUR)])),
    ("consumer-timeout", "`x-consumer-timeout`", with(&[("x-consumer-timeout", HOUR)])),
    ("keys", "1,000 keys", KEYS),
    ("ordered-keys", "1,000 keys, each in strict order", ORDERED_KEYS),
    ("delay", "an `x-delay` of 1 or 2 ms", DELAYED),
    ("adaptive", "`Adaptive`", with(&[("x-dispatch", Text("adaptive"))])),
    ("journal", "persistent messages, confirmed", Load { persistent: true, ..CONFIRMED }),
];

pub(super) fn group() -> Group {
    let benchmarks = FEATURES.map(|(name, title, load)| {
        Benchmark::pair(name, brief, [load, PLAIN]).row(title, Metric::Rate, Target::None)
    });
    Group { name: "features", columns: ["with it", "plain"], benchmarks: benchmarks.into() }
}
