//! The ratios as an SVG bar chart, on a logarithmic scale: twice as fast and twice as slow are equally far from 1.

use std::fmt;

use crate::report::Report;
use crate::statistics::Estimate;

const WIDTH: f64 = 900.0;
const PLOT_LEFT: f64 = 320.0;
const PLOT_WIDTH: f64 = 550.0;
const TOP: usize = 60;
const ROW: usize = 18;

pub struct Chart<'a>(pub &'a Report);

/// Its ends, as powers of two.
struct Axis {
    low: f64,
    high: f64,
}

impl Axis {
    fn x(&self, ratio: f64) -> f64 {
        let power = ratio.max(0.0).log2().clamp(self.low, self.high);
        (PLOT_LEFT + PLOT_WIDTH * (power - self.low) / (self.high - self.low)).round()
    }
}

impl fmt::Display for Chart<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(report) = self;
        let mut rows = Vec::new();
        for section in &report.sections {
            rows.push((format!("{}: geometric mean", section.title), "bold", section.geometric_mean));
            rows.extend(section.benchmarks.iter().map(|each| (each.name.clone(), "normal", each.ratio)));
        }
        let powers = || rows.iter().map(|(_, _, ratio)| ratio.mean.log2());
        let axis = Axis { low: powers().fold(-1.0, f64::min).floor(), high: powers().fold(1.0, f64::max).ceil() };
        let bottom = TOP + ROW * rows.len();

        write!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{}" "#, bottom + ROW)?;
        writeln!(out, r#"font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>"#)?;
        let title = format!("rjvm-jit's {} time over the faster HotSpot's (lower is better)", report.schedule.clock);
        writeln!(out, r#"<text x="10" y="22" font-size="15">{title}, JDK {}</text>"#, report.jdk)?;
        for power in axis.low as i32..=axis.high as i32 {
            let ratio = 2f64.powi(power);
            let (x, stroke) = (axis.x(ratio), if power == 0 { "black" } else { "#ddd" });
            writeln!(out, r#"<path d="M{x} {TOP}V{bottom}" stroke="{stroke}"/>"#)?;
            writeln!(out, r#"<text x="{x}" y="{}" text-anchor="middle">{ratio}</text>"#, TOP - 6)?;
        }
        for (index, (label, weight, Estimate { mean, error })) in rows.into_iter().enumerate() {
            let y = TOP + ROW * index + ROW / 2;
            let colour = if mean <= 1.0 { "#4c9ed9" } else { "#e69f00" };
            writeln!(out, r#"<g font-weight="{weight}"><text x="10" y="{}">{label}</text>"#, y + 4)?;
            writeln!(out, r#"<text x="{}" y="{}" text-anchor="end">{mean:.2}</text></g>"#, PLOT_LEFT - 12.0, y + 4)?;
            writeln!(out, r#"<path d="M{} {y}H{}" stroke="{colour}" stroke-width="12"/>"#, axis.x(1.0), axis.x(mean))?;
            writeln!(out, r#"<path d="M{} {y}H{}" stroke="black"/>"#, axis.x(mean - error), axis.x(mean + error))?;
        }
        writeln!(out, "</svg>")
    }
}
