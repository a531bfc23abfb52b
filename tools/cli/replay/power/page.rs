//! The power section of the page.

use std::ops::Range;
use std::time::Duration;

use pgtp::codec::Direction;
use pgtp::measure::power::{Row, Scheme};
use pgtp::power::GameState;

use super::{Power, text};
use crate::output::percent;
use crate::report::chart::{ACCENT, BLUE, Chart, GREY, INK, Mark, PALETTE, greatest};
use crate::report::{Axis, Section};

/// Makes a capture's section show the comparison.
pub fn fill(section: &mut Section, power: &Power) {
    let pgtp = power.row(Scheme::Pgtp);
    section.intro.extend(text::intro(power));
    section.highlight(
        percent(pgtp.saved),
        "of the radio's modelled energy is saved",
    );
    section.highlight(format!("{:.1} ms", pgtp.mean_latency_ms), "mean latency");
    section.highlight(percent(pgtp.lost), "of messages are lost");
    section.charts = vec![trade_off(power), timeline(power)];
    section.table = Some(text::table(power));
    section.notes = text::notes(power);
}

fn trade_off(power: &Power) -> Chart {
    let dot = |row: &Row| {
        let colour = match row.scheme {
            Scheme::Oracle => PALETTE[2],
            Scheme::Activity | Scheme::ActivityActions => BLUE,
            scheme if scheme.is_pgtp() => ACCENT,
            _ => GREY,
        };
        let label = match row.lost >= 0.005 {
            true => format!("{}, {:.0}% lost", row.scheme, 100.0 * row.lost),
            false => row.scheme.to_string(),
        };
        Mark::Dot((row.mean_latency_ms, 100.0 * row.saved), colour, label)
    };
    let most = |value: fn(&Row) -> f64| greatest(power.rows().iter().map(value));
    // Four schemes lie at zero, and their labels need room on both sides of it.
    let top = (115.0 * most(|row| row.saved)).clamp(5.0, 100.0);
    Chart {
        name: "power",
        title: format!("Modelled energy against latency: {}", power.radio),
        caption: "Higher and further left is better. A lost message adds no latency.".into(),
        x: Axis::linear(
            "mean latency, ms",
            0.0..1.35 * most(|row| row.mean_latency_ms),
        ),
        y: Axis::linear("percent saved", -0.16 * top..top),
        marks: power.rows().iter().map(dot).collect(),
        legend: Vec::new(),
    }
}

fn timeline(power: &Power) -> Chart {
    let trace = &power.comparison.trace;
    let ms = |latency: Duration| 1e3 * latency.as_secs_f64();
    let slowest = greatest(trace.messages.iter().map(|message| ms(message.latency))).max(1.0);
    let band = |times: &Range<Duration>, [low, high]: [f64; 2], colour, opacity| {
        let corners = [(times.start, low), (times.end, high)];
        let corners = corners.map(|(time, height)| (time.as_secs_f64(), height * slowest));
        Mark::Box(corners, colour, opacity)
    };
    let states = trace
        .states
        .iter()
        .filter_map(|(times, state)| match state {
            GameState::NonCritical => None,
            GameState::SemiCritical => Some(band(times, [1.06, 1.12], PALETTE[3], 1.0)),
            GameState::Critical => Some(band(times, [1.06, 1.12], ACCENT, 1.0)),
        });
    let sleeps = trace
        .sleeps
        .iter()
        .map(|times| band(times, [0.0, 1.04], GREY, 0.25));
    let width = (trace.times.end - trace.times.start) / 200;
    let messages = trace.messages.iter().map(|message| {
        let (height, times) = (
            ms(message.latency) / slowest,
            message.sent..message.sent + width,
        );
        let colour = match message.direction {
            Direction::Up => BLUE,
            Direction::Down => INK,
        };
        band(&times, [height - 0.005, height + 0.005], colour, 1.0)
    });
    let legend = [
        ("asleep", GREY),
        ("semi-critical", PALETTE[3]),
        ("critical", ACCENT),
        ("from the client", BLUE),
        ("from the server", INK),
    ];
    Chart {
        name: "radio",
        title: "The radio's timeline against latency".into(),
        caption: "PGTP on the busiest connection. Each dot is a message, at the time it was sent."
            .into(),
        x: Axis::linear(
            "seconds",
            trace.times.start.as_secs_f64()..trace.times.end.as_secs_f64(),
        ),
        y: Axis::linear("latency, ms", 0.0..1.12 * slowest),
        marks: sleeps.chain(states).chain(messages).collect(),
        legend: legend.map(|(name, colour)| (name.into(), colour)).into(),
    }
}
