//! A group's outcomes as a Markdown table that also reads well on a terminal.

use crate::benchmark::{Outcome, Row, Target};
use crate::reading::{Metric, Readings, three_digits};

const COLUMNS: usize = 10;
/// The columns before this one are text, and the rest are aligned to the right.
const FIRST_NUMBER: usize = 2;

/// One line for each row.
pub(crate) fn table([subject, baseline]: [&str; 2], outcomes: &[Outcome]) -> String {
    let headings: [&str; COLUMNS] = [
        "name",
        "what",
        subject,
        baseline,
        "ratio",
        "target",
        "broker CPU",
        "client CPU",
        "lock",
        "ceiling",
    ];
    let mut lines = vec![headings.map(str::to_owned)];
    for outcome in outcomes {
        lines.extend(outcome.rows.iter().enumerate().map(|(i, row)| cells(outcome, row, i == 0)));
    }
    markdown(&lines, FIRST_NUMBER)
}

/// Lays out headings and the lines under them, leaving out columns that nothing fills.
pub(crate) fn markdown(lines: &[impl AsRef<[String]>], first_number: usize) -> String {
    let lines = Vec::from_iter(lines.iter().map(AsRef::as_ref));
    let mut text = vec![String::from("|"); lines.len() + 1];
    let is_filled = |&column: &usize| lines[1..].iter().any(|line| !line[column].is_empty());
    for column in (0..lines[0].len()).filter(is_filled) {
        let width = lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let is_number = column >= first_number;
        let pad = |cell: &str| match is_number {
            true => format!(" {cell:>width$} |"),
            false => format!(" {cell:<width$} |"),
        };
        let mut cells: Vec<String> = lines.iter().map(|line| pad(&line[column])).collect();
        cells.insert(1, "-".repeat(width + 1) + if is_number { ":|" } else { "-|" });
        text.iter_mut().zip(cells).for_each(|(line, cell)| line.push_str(&cell));
    }
    text.join("\n") + "\n"
}

/// A benchmark's first row also carries its name and its costs.
fn cells(outcome: &Outcome, row: &Row, is_first: bool) -> [String; COLUMNS] {
    let show = |readings: &Readings, metric| readings.get(metric).map(|value| metric.show(value));
    let cost = |metric| {
        let own = show(&outcome.subject, metric).filter(|_| is_first && metric != row.metric)?;
        Some(
            show(&outcome.baseline, metric).map_or(own.clone(), |other| format!("{own} ({other})")),
        )
    };
    [
        is_first.then(|| format!("`{}`", outcome.name)),
        Some(row.title.to_owned()),
        show(&outcome.subject, row.metric),
        show(&outcome.baseline, row.metric),
        outcome.ratio(row).map(|ratio| format!("{}×", three_digits(ratio))),
        target(outcome, row),
        cost(Metric::BrokerCpu),
        cost(Metric::OwnCpu),
        cost(Metric::LockShare),
        ceiling(&outcome.subject).filter(|_| row.metric == Metric::Rate),
    ]
    .map(Option::unwrap_or_default)
}

fn target(outcome: &Outcome, row: &Row) -> Option<String> {
    let target = match row.target {
        Target::None => return None,
        Target::AtMost(limit) => format!("≤ {}", row.metric.show(limit)),
        Target::RatioAtLeast(limit) => format!("≥ {}×", three_digits(limit)),
        Target::RatioAtMost(limit) => format!("≤ {}×", three_digits(limit)),
    };
    Some(if outcome.meets_target(row)? { target } else { format!("**missed** {target}") })
}

/// The rate at which the engine's lock would be held all the time.
fn ceiling(readings: &Readings) -> Option<String> {
    Some(Metric::Rate.show(readings.get(Metric::Rate)? / readings.get(Metric::LockShare)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_is_marked_and_empty_columns_are_left_out() {
        let outcome = |name, rate| Outcome {
            name,
            rows: vec![Row { title: "x", metric: Metric::Rate, target: Target::RatioAtLeast(3.0) }],
            subject: Readings::of(Metric::Rate, rate),
            baseline: Readings::of(Metric::Rate, 10.0),
        };
        let expected = "\
| name | what |    a |    b | ratio |          target |
|------|------|-----:|-----:|------:|----------------:|
| `up` | x    | 30/s | 10/s |    3× |            ≥ 3× |
| `no` | x    | 29/s | 10/s |  2.9× | **missed** ≥ 3× |
";
        assert_eq!(table(["a", "b"], &[outcome("up", 30.0), outcome("no", 29.0)]), expected);
    }
}
