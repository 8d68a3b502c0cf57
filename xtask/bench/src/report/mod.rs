//! Outcomes as tables and a chart, on the terminal and in the docs.

mod chart;
mod table;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use xtask::workspace;

pub(crate) use chart::{WIDTH, svg};
pub(crate) use table::{markdown, table};

use crate::benchmark::{Group, Outcome};
use crate::system;

/// The group that the chart shows.
const CHARTED: &str = "loads";

/// A group's name, and under it those of its benchmarks.
pub(crate) fn listing(group: &Group) -> String {
    let lines = group.benchmarks.iter().map(|b| format!("\n  {:<20}{}", b.name, b.rows[0].title));
    group.name.to_owned() + &lines.collect::<String>()
}

/// Puts a group's figures into `docs/performance.md`, with the command and the hardware.
pub(crate) fn publish(
    group: &str,
    columns: [&str; 2],
    outcomes: &[Outcome],
    command: &str,
) -> Result<()> {
    let docs = workspace::root().join("docs");
    let (table, hardware) = (table(columns, outcomes), system::hardware()?);
    let mut figures = format!("{table}\n<sub>`{command}` on {hardware}.</sub>\n");
    if group == CHARTED {
        fs::write(docs.join("performance.svg"), chart::chart(outcomes))?;
        figures.insert_str(0, "![Fairlane's rate over RabbitMQ's, by load](performance.svg)\n\n");
    }
    replace_figures(&docs.join("performance.md"), group, &figures)
}

pub(crate) fn replace_figures(page: &Path, group: &str, figures: &str) -> Result<()> {
    Ok(fs::write(page, splice(&fs::read_to_string(page)?, group, figures)?)?)
}

/// Replaces what stands between a group's markers.
fn splice(page: &str, group: &str, figures: &str) -> Result<String> {
    let (open, close) = (format!("<!-- figures: {group} -->"), "<!-- end -->");
    let (before, rest) =
        page.split_once(&open).with_context(|| format!("the page lacks {open}"))?;
    let (_, after) = rest.split_once(close).with_context(|| format!("{open} is never closed"))?;
    Ok(format!("{before}{open}\n\n{figures}\n{close}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_replace_only_their_own_section() {
        let page = "a\n<!-- figures: x -->\nold\n<!-- end -->\n<!-- figures: y -->\n<!-- end -->";
        let expected = page.replace("\nold\n", "\n\nnew\n\n");
        assert_eq!(splice(page, "x", "new\n").unwrap(), expected);
        assert!(splice(page, "z", "new\n").is_err());
    }

    #[test]
    fn the_page_has_a_section_for_every_group() {
        let page = fs::read_to_string(workspace::root().join("docs/performance.md")).unwrap();
        for group in crate::suite::groups() {
            splice(&page, group.name, "").unwrap();
        }
    }
}
