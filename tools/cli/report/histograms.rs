//! Charts of histograms.

use pgtp::traffic::Histogram;

use super::Axis;
use super::chart::{ACCENT, BLUE, Chart, INK, Mark, greatest};
use crate::output::percent;

const MAX_BARS: usize = 128;

/// Equal classes from 0, over all of a histogram but a far tail.
pub struct Classes {
    step: f64,
    /// The histogram's steps in each class.
    steps: f64,
    count: usize,
}

impl Classes {
    pub fn new(histogram: &Histogram, most: usize) -> Self {
        let step = histogram.step();
        let [bulk, all] = [0.97, 1.0].map(|share| histogram.quantile(share).unwrap_or(0.0) / step);
        let span = (1.1 * if all <= 2.0 * bulk { all } else { bulk }).max(9.0) + 1.0;
        let steps = (span / most as f64).ceil();
        let count = (span / steps).ceil() as usize;
        Self { step, steps, count }
    }

    /// Where a class begins. A value lies in the middle of its step.
    pub fn edge(&self, class: usize) -> f64 {
        (class as f64 * self.steps - 0.5) * self.step
    }

    pub fn axis(&self, title: &str) -> Axis {
        Axis::linear(title, self.edge(0)..self.edge(self.count))
    }

    pub fn shares(&self, histogram: &Histogram) -> Vec<f64> {
        let mut shares = vec![0.0; self.count];
        for bin in histogram.bins() {
            let class = (bin.value / self.step).round() / self.steps;
            if let Some(share) = shares.get_mut(class as usize) {
                *share += bin.share;
            }
        }
        shares
    }
}

/// Bars, and their running sum as a line. `known` are points of such a line from elsewhere.
pub fn distribution(
    (name, title): (&'static str, &str),
    (what, unit): (&str, &str),
    histogram: &Histogram,
    known: &[(f64, f64, &str)],
) -> Chart {
    let classes = Classes::new(histogram, MAX_BARS);
    let shares = classes.shares(histogram);
    let top = (1.1 * greatest(shares.iter().copied())).min(1.0);
    let (mut marks, mut line, mut sum) = (Vec::new(), Vec::new(), 0.0);
    for (class, &share) in shares.iter().enumerate() {
        let (left, right) = (classes.edge(class), classes.edge(class + 1));
        marks.extend((share > 0.0).then_some(Mark::Box([(left, share), (right, 0.0)], BLUE, 1.0)));
        line.push((right, sum * top));
        sum += share;
        line.push((right, sum * top));
    }
    marks.push(Mark::Line(line, ACCENT));
    let end = classes.edge(shares.len());
    for percent in [0.0, 25.0, 50.0, 75.0, 100.0] {
        let place = (end, top * percent / 100.0);
        marks.push(Mark::Beside(place, format!("{percent}%")));
    }
    let dot = |&(value, share, label): &(f64, f64, &str)| {
        Mark::Dot((value, share * top), INK, label.into())
    };
    marks.extend(known.iter().map(dot));
    Chart {
        name,
        title: title.into(),
        caption: caption(histogram, unit, 1.0 - sum),
        x: classes.axis(unit),
        y: Axis::percent("", top),
        marks,
        legend: vec![
            (format!("share of {what}"), BLUE),
            ("cumulative, on the right".into(), ACCENT),
        ],
    }
}

fn caption(histogram: &Histogram, unit: &str, unshown: f64) -> String {
    let [median, p99, most] = [0.5, 0.99, 1.0].map(|q| histogram.quantile(q).unwrap_or(0.0));
    let tail = match unshown {
        ..0.0005 => String::new(),
        _ => format!(" {} lie beyond the right edge.", percent(unshown)),
    };
    format!("Median {median}, 99th percentile {p99}, greatest {most} ({unit}).{tail}")
}
