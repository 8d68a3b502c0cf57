//! Finishing times as SVG: a panel for each load, and in it a bar for each setting.

use super::comparison::{Comparison, FIXED};
use super::tables::{heading, show};
use crate::report::{WIDTH, svg};

const PANELS_ACROSS: usize = 3;
const PANEL_WIDTH: usize = WIDTH / PANELS_ACROSS;
const PANEL_HEIGHT: usize = 184;
const TOP: usize = 72;
const ROW_HEIGHT: usize = 18;
const BARS_LEFT: usize = 84;
/// The length of the best fixed prefetch's bar.
const UNIT: f64 = 30.0;
/// A longer bar is cut off.
const LONGEST_RATIO: f64 = 5.0;

pub(super) fn chart(loads: &[(&str, Comparison)]) -> String {
    let mut body = String::from(
        r#"<text class="strong" x="16" y="26">Time to finish a backlog, over that of the best fixed prefetch; shorter is better</text>
<g transform="translate(16 46)">
<rect class="baseline" y="-10" width="11" height="11"/><text x="17">a fixed prefetch</text>
<rect class="fairlane" x="140" y="-10" width="11" height="11"/><text x="157">Adaptive, with one setting</text>
</g>
"#,
    );
    for (index, (name, comparison)) in loads.iter().enumerate() {
        let left = index % PANELS_ACROSS * PANEL_WIDTH + BARS_LEFT;
        let top = index / PANELS_ACROSS * PANEL_HEIGHT + TOP;
        let bars: String = comparison.ratios.iter().copied().enumerate().map(bar).collect();
        body += &format!(
            "<g transform=\"translate({left} {top})\">\n\
             <text class=\"strong\" y=\"10\">{name}</text>\n{bars}</g>\n"
        );
    }
    let height = TOP + loads.len().div_ceil(PANELS_ACROSS) * PANEL_HEIGHT;
    svg("Finishing time by load and prefetch", height, &body)
}

fn bar((column, ratio): (usize, f64)) -> String {
    let (top, length) = ((column + 1) * ROW_HEIGHT, ratio.min(LONGEST_RATIO) * UNIT);
    let (fill, text) = if column < FIXED { ("baseline", "note") } else { ("fairlane", "strong") };
    let cut = match ratio > LONGEST_RATIO {
        true => format!(r#"<path class="page" d="M{} 15l5-16h4l-5 16z"/>"#, length - 22.0),
        false => String::new(),
    };
    format!(
        r#"<g transform="translate(0 {top})"><text x="-8" y="11" text-anchor="end">{}</text><rect class="{fill}" width="{length:.1}" height="14"/>{cut}<text class="{text}" x="{length:.1}" dx="6" y="11">{}</text></g>
"#,
        heading(column),
        show(ratio)
    )
}
