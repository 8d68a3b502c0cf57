//! Comparisons as Markdown tables.

use super::comparison::{Comparison, FIXED, SETTINGS};
use super::shop::Setting;
use crate::reading::{Metric, quantile};
use crate::report::markdown;

/// A line for each load, and one with each setting's worst case.
pub(super) fn each(loads: &[(&str, Comparison)]) -> String {
    let columns = 0..loads[0].1.ratios.len();
    let mut lines = vec![line("load", "best fixed", columns.clone().map(heading))];
    for (name, comparison) in loads {
        let cell = |column| match show(comparison.ratios[column]) {
            ratio if comparison.misses(column) => format!("**missed** {ratio}"),
            ratio => ratio,
        };
        lines.push(line(name, &Metric::Time.show(comparison.best), columns.clone().map(cell)));
    }
    let worst = columns.map(|column| show(worst(loads.iter().map(|load| &load.1), column)));
    lines.push(line("worst", "", worst));
    markdown(&lines, 1)
}

/// A line for each family of loads.
pub(super) fn summary(families: &[(&str, Vec<Comparison>)]) -> String {
    let adaptive = FIXED..SETTINGS.len();
    let headings = adaptive.clone().map(|column| heading(column) + ": median, worst, misses");
    let mut lines =
        vec![line("loads", "count", headings.chain(["any one prefetch: worst".into()]))];
    for (name, family) in families {
        let cell = |column| {
            let mut ratios = Vec::from_iter(family.iter().map(|load| load.ratios[column]));
            let median = quantile(&mut ratios, 0.5).unwrap_or(f64::NAN);
            let misses = family.iter().filter(|load| load.misses(column)).count();
            format!("{}, {}, {misses}", show(median), show(worst(family, column)))
        };
        let safest = (0..FIXED).map(|column| worst(family, column)).fold(f64::INFINITY, f64::min);
        let cells = adaptive.clone().map(cell).chain([format!("≥ {}", show(safest))]);
        lines.push(line(name, &family.len().to_string(), cells));
    }
    markdown(&lines, 1)
}

fn line(first: &str, second: &str, rest: impl Iterator<Item = String>) -> Vec<String> {
    [first.into(), second.into()].into_iter().chain(rest).collect()
}

fn worst<'a>(loads: impl IntoIterator<Item = &'a Comparison>, column: usize) -> f64 {
    loads.into_iter().map(|load| load.ratios[column]).fold(0.0, f64::max)
}

pub(super) fn heading(column: usize) -> String {
    match SETTINGS[column] {
        Setting::Prefetch(prefetch) => prefetch.to_string(),
        Setting::Adaptive => "acks only".into(),
        Setting::Worker => "Worker".into(),
    }
}

pub(super) fn show(ratio: f64) -> String {
    format!("{ratio:.*}", if ratio < 9.995 { 2 } else { 1 })
}
