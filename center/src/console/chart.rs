//! Charts in SVG. Their coordinates are percentages, so they fill any width while their text keeps its size, and
//! their colours come from the stylesheet.

use std::time::Duration;

use maud::{Markup, html};

use super::widgets::number;
use crate::model::wording::rough;

#[derive(Clone, Copy)]
pub enum Unit {
    Count,
    Microseconds,
}

pub struct Bar {
    /// From the bottom up, each with its class.
    pub parts: Vec<(&'static str, u64)>,
    pub title: String,
    pub link: String,
    /// For the axis below, if it is one of the few that have a label there.
    pub label: String,
}

/// So that one failure among a million runs still shows, in percent.
const THINNEST: f64 = 1.5;
/// A few bars stay narrow.
const FEWEST_PLACES: usize = 30;

pub fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

pub fn bars(name: &str, unit: Unit, bars: &[Bar]) -> Markup {
    let tallest = bars.iter().map(|bar| bar.parts.iter().map(|(_, value)| value).sum()).max().unwrap_or(0);
    let (top, width) = (unit.top(tallest), 100.0 / bars.len().max(FEWEST_PLACES) as f64);
    html! {
        figure.chart {
            div.scale aria-hidden="true" { @for mark in [top, top / 2, 0] { span { (unit.label(mark)) } } }
            svg.plot role="img" aria-label=(name) {
                @for y in ["0%", "50%", "100%"] { line.rule x1="0" x2="100%" y1=(y) y2=(y) {} }
                @for (place, bar) in bars.iter().enumerate() { (column(bar, place as f64 * width, width, top)) }
            }
            (axis(bars.iter().enumerate().map(|(place, bar)| ((place as f64 + 0.5) * width, bar.label.clone()))))
        }
    }
}

/// Labels, each at its percentage of the width.
pub fn axis(labels: impl Iterator<Item = (f64, String)>) -> Markup {
    let is_shown = |(x, label): &(f64, String)| !label.is_empty() && *x < 97.0;
    html! {
        svg.axis aria-hidden="true" {
            @for (x, label) in labels.filter(is_shown) { text x=(percent(x)) y="14" { (label) } }
        }
    }
}

pub fn legend(entries: &[(&str, &str)]) -> Markup {
    html! { p.legend { @for (class, label) in entries { span class=(class) { (label) } } } }
}

fn column(bar: &Bar, x: f64, width: f64, top: u64) -> Markup {
    let stacked = bar.parts.iter().filter(|(_, value)| *value > 0).scan(100.0, |y, &(class, value)| {
        let height = (value as f64 * 100.0 / top as f64).max(THINNEST);
        *y -= height;
        Some((class, *y, height))
    });
    html! {
        a href=(bar.link) tabindex="-1" {
            title { (bar.title) }
            rect.place x=(percent(x)) width=(percent(width)) height="100%" {}
            @for (class, y, height) in stacked {
                rect class=(class) x=(percent(x + width * 0.15)) width=(percent(width * 0.7)) y=(percent(y))
                    height=(percent(height)) rx="1.5" {}
            }
        }
    }
}

impl Unit {
    /// A round number that is at least `tallest`, and whose half is round too.
    fn top(self, tallest: u64) -> u64 {
        const SECOND: u64 = 1_000_000;
        let step = match self {
            Self::Count => 1,
            Self::Microseconds => [3600 * SECOND, 60 * SECOND].into_iter().find(|&step| step < tallest).unwrap_or(1000),
        };
        let steps = tallest.div_ceil(step).max(1);
        let power = 10_u64.pow(steps.ilog10());
        let leading = steps.div_ceil(power);
        (if power > 1 && leading < 4 { leading } else { leading.next_multiple_of(2) }) * power * step
    }

    fn label(self, value: u64) -> String {
        match self {
            Self::Microseconds if value > 0 => rough(Duration::from_micros(value)),
            _ => number(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_ends_at_a_round_number_that_holds_the_tallest_bar() {
        assert_eq!(
            [0, 1, 3, 10, 11, 29, 41, 999].map(|tallest| Unit::Count.top(tallest)),
            [2, 2, 4, 10, 20, 30, 60, 1000]
        );
        let labels =
            [300, 1_250_000, 70_000_000].map(|tallest| Unit::Microseconds.label(Unit::Microseconds.top(tallest)));
        assert_eq!(labels, ["2ms", "2s", "2m"]);
    }
}
