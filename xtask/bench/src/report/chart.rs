//! Fairlane's rates over RabbitMQ's, as an SVG bar chart that reads on light and dark pages.

use crate::benchmark::Outcome;
use crate::reading::{Metric, three_digits};

pub(crate) const WIDTH: usize = 860;
const TOP: usize = 44;
const ROW_HEIGHT: usize = 40;
const BARS_LEFT: f64 = 380.0;
const LONGEST_BAR: f64 = 330.0;

const STYLE: &str = "\
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.page { fill: #fff } .note { fill: #59636e } .strong { font-weight: 600 }
.fairlane { fill: #1a7f64 } .baseline { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .page { fill: #0d1117 } .note { fill: #9198a1 } .fairlane { fill: #3fb995 }
}";

/// One pair of bars for each outcome that is a rate. RabbitMQ's bar is the unit.
pub(super) fn chart(outcomes: &[Outcome]) -> String {
    let bars: Vec<Bar<'_>> = outcomes.iter().filter_map(Bar::of).collect();
    let unit = LONGEST_BAR / bars.iter().map(|bar| bar.ratio).fold(1.0, f64::max);
    let height = TOP + bars.len() * ROW_HEIGHT;
    let tops = (TOP..).step_by(ROW_HEIGHT);
    let rows: String = bars.iter().zip(tops).map(|(bar, top)| bar.draw(top, unit)).collect();
    let body = format!(
        r#"<g transform="translate({BARS_LEFT} 24)">
<text class="strong" x="-12" text-anchor="end">Messages a second, as a multiple of RabbitMQ's</text>
<rect class="fairlane" y="-10" width="11" height="11"/><text x="17">Fairlane</text>
<rect class="baseline" x="90" y="-10" width="11" height="11"/><text x="107">RabbitMQ</text>
</g>
{rows}"#
    );
    svg("Fairlane's rate as a multiple of RabbitMQ's", height, &body)
}

/// The page and the style that all charts share.
pub(crate) fn svg(title: &str, height: usize, body: &str) -> String {
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img">
<title>{title}</title>
<style>{STYLE}</style>
<rect class="page" width="{WIDTH}" height="{height}" rx="6"/>
{body}</svg>
"#
    )
}

struct Bar<'a> {
    title: &'a str,
    ratio: f64,
    rate: f64,
}

impl<'a> Bar<'a> {
    fn of(outcome: &'a Outcome) -> Option<Self> {
        let row = outcome.rows.iter().find(|row| row.metric == Metric::Rate)?;
        let rate = outcome.subject.get(Metric::Rate)?;
        Some(Self { title: row.title, ratio: outcome.ratio(row)?, rate })
    }

    fn draw(&self, top: usize, unit: f64) -> String {
        let (title, length) = (self.title, self.ratio * unit);
        let (ratio, rate) = (three_digits(self.ratio), Metric::Rate.show(self.rate));
        format!(
            r#"<g transform="translate({BARS_LEFT} {top})">
<text x="-12" y="17" text-anchor="end">{title}</text>
<rect class="fairlane" width="{length:.1}" height="17"/>
<rect class="baseline" y="19" width="{unit:.1}" height="7"/>
<text x="{length:.1}" dx="8" y="13"><tspan class="strong">{ratio}×</tspan> <tspan class="note">{rate}</tspan></text>
</g>
"#
        )
    }
}
