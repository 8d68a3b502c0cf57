//! Tables, questions and progress. What clients chose is shown, and never obeyed by the terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::active::is_active;

/// In a log, only every so many reports of progress get a line.
const REPORTS_PER_LINE: usize = 10;

fn replace_active(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) { safe += &escape(character) } else { safe.push(character) }
    }
    safe
}

pub(super) fn printable(text: &str) -> String {
    replace_active(text, |character| character.escape_default().to_string())
}

/// One line of JSON. The serialiser escapes only what JSON requires.
pub(super) fn json(value: &impl Serialize) -> Result<String> {
    let escape = |character| format!("\\u{:04x}", u32::from(character));
    Ok(replace_active(&serde_json::to_string(value)?, escape))
}

/// A reader that has seen enough, such as `head`, is no error.
pub(super) fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A heading that starts with `>` is that of a column of numbers, which are set to the right.
pub(super) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows = rows.map(|row| row.map(|cell| printable(&cell)));
    let rows: Vec<_> = std::iter::once(titles).chain(rows).collect();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = (0..N).map(|column| {
            let (cell, gap) = (&row[column], " ".repeat(widths[column] - row[column].width()));
            if headings[column].starts_with('>') { gap + cell } else { format!("{cell}{gap}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[derive(clap::Args)]
pub(super) struct Consent {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// Says what is about to be done, and fails unless the operator agrees.
    pub(super) fn obtain(&self, plan: &str) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        eprint!("{plan}\nGo on? [y/N] ");
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            eprintln!();
            bail!("nothing was changed; with nobody to answer, pass --yes");
        }
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was changed");
        }
        Ok(())
    }
}

/// A line on standard error that is rewritten in place, and cleared at the end.
#[derive(Default)]
pub(super) struct Progress {
    reports: usize,
    width: usize,
}

impl Progress {
    pub(super) fn show(&mut self, text: &str) {
        if io::stderr().is_terminal() {
            self.width = self.width.max(text.len());
            eprint!("\r{text:0$}", self.width);
        } else if self.reports.is_multiple_of(REPORTS_PER_LINE) {
            eprintln!("{text}");
        }
        self.reports += 1;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.width > 0 {
            eprint!("\r{:1$}\r", "", self.width);
        }
    }
}
