//! `cargo xtask fuzz TARGET`: runs one target of `fuzz/` under libFuzzer.

use anyhow::{Context, Result};
use xtask::process::run;
use xtask::workspace::cargo;

/// Ten minutes in all, with long inputs from the start. An input that takes 10 s is a hang.
const FLAGS: [&str; 5] = [
    "-max_total_time=600",
    "-timeout=10",
    "-len_control=0",
    "-rss_limit_mb=1024",
    "-print_final_stats=1",
];

/// A flag in `flags` overrides the same one in [`FLAGS`].
pub(crate) fn fuzz(target: &str, flags: &[&str]) -> Result<()> {
    run(cargo().args(["fuzz", "--version"]))
        .context("install the fuzzer with `cargo install --locked cargo-fuzz`")?;
    // Sanitizers need a nightly compiler, and have nothing to find where no code is unsafe.
    run(cargo().args(["fuzz", "run", "--sanitizer", "none", target, "--"]).args(FLAGS).args(flags))
}
