//! The bytes and the latency of a recording through each transport.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result};
use pgtp::measure::replay::{DeliveryTracker, Message, Report};
use pgtp::sim::Conditions;

use crate::ends::{Lane, Sealing, Transport, Tuning};
use crate::network::{DELAY, Network, TIMEOUT, Volume};
use crate::recording::Recording;
use crate::table::{self, Bound, count, target};

const LOSS: f64 = 0.05;
/// Time for the last acks.
const TAIL: Duration = Duration::from_secs(1);

/// The first four are those that the targets name.
fn transports(recording: &Recording) -> Vec<(&'static str, Transport)> {
    let pgtp = |sealing| Transport::Pgtp(sealing, Some(recording.compression()));
    let renet = |resend| Transport::Renet {
        frame: Duration::from_secs(1) / 60,
        resend: Duration::from_millis(resend),
    };
    let mut all = vec![
        ("PGTP, plain, compressed", pgtp(Sealing::Plain)),
        ("PGTP, sealed, compressed", pgtp(Sealing::Sealed)),
        ("quinn, sealed", Transport::Quinn(Tuning::Lean)),
        ("ENet, range coder", Transport::Enet { range_coder: true }),
        ("ENet", Transport::Enet { range_coder: false }),
        ("PGTP, plain", Transport::Pgtp(Sealing::Plain, None)),
        ("PGTP, sealed", Transport::Pgtp(Sealing::Sealed, None)),
        ("renet", renet(300)),
    ];
    if recording.lane == Lane::Reliable {
        all.extend([("renet, 35 ms resends", renet(35)), ("KCP", Transport::Kcp)]);
    }
    all
}

/// Plays one connection's lines, and counts all that both ends send, lost or not.
fn play<'a>(
    recording: &'a Recording,
    mut lines: VecDeque<&Message>,
    mut network: Network,
    tracker: &mut DeliveryTracker<'a>,
    volume: &mut Volume,
) -> Result<()> {
    let (opened, first, connection) = (network.now, lines[0].time, lines[0].connection);
    let lane = |direction| (connection, direction, recording.lane.delivery());
    let (mut missing, mut last_news) = (0_i64, opened);
    loop {
        while let Some(&line) = lines.front()
            && let due = opened + (line.time - first)
            && due <= network.now
        {
            let message = recording.script.payload(line);
            network.send(0, line.direction, recording.lane, message)?;
            tracker.sent(lane(line.direction), due, message);
            (missing, last_news) = (missing + 1, network.now);
            lines.pop_front();
        }
        network.tick(|arrival| {
            tracker.delivered(lane(arrival.direction), arrival.time, arrival.message);
            (missing, last_news) = (missing - 1, arrival.time);
        })?;
        let waiting = missing > 0 && recording.lane == Lane::Reliable;
        if lines.is_empty() && network.now > last_news + if waiting { TIMEOUT } else { TAIL } {
            break;
        }
    }
    for link in &network.path {
        volume.add(link.stats().datagrams, link.stats().bytes);
    }
    Ok(())
}

struct Run {
    volume: Volume,
    report: Report,
}

impl Run {
    /// Each connection has a path of its own.
    fn measure(recording: &Recording, transport: &Transport, loss: f64, seed: u64) -> Result<Self> {
        let conditions = Conditions {
            delay: DELAY,
            loss,
            ..Conditions::default()
        };
        let mut tracker = DeliveryTracker::new(false, DELAY);
        let mut volume = Volume::default();
        for lines in recording.script.by_connection() {
            let seed = seed ^ (lines[0].connection as u64) << 32;
            let network = Network::open(vec![transport.ends(false, seed)?], conditions, seed)?;
            play(recording, lines.into(), network, &mut tracker, &mut volume)?;
        }
        let report = tracker.report();
        crate::check(&report, recording.lane)?;
        Ok(Self { volume, report })
    }
}

struct Outcome {
    clean: Run,
    lossy: Vec<Run>,
}

impl Outcome {
    fn measure(recording: &Recording, transport: &Transport, seeds: u64) -> Result<Self> {
        let lossy = (1..=seeds).map(|seed| Run::measure(recording, transport, LOSS, seed));
        Ok(Self {
            clean: Run::measure(recording, transport, 0.0, 0)?,
            lossy: lossy.collect::<Result<_>>()?,
        })
    }

    /// A mean would count against quinn the odd seed in which it sends a quarter more datagrams.
    fn lossy_median(&self, figure: impl Fn(&Run) -> u64) -> u64 {
        let mut figures: Vec<_> = self.lossy.iter().map(figure).collect();
        figures.sort_unstable();
        figures[figures.len() / 2]
    }

    fn lossy_p99(&self) -> (f64, f64) {
        table::range(self.lossy.iter().map(|run| run.report.latency_ms.p99))
    }

    fn row(&self, name: &str) -> Vec<String> {
        let (Run { volume, report }, (best, worst)) = (&self.clean, self.lossy_p99());
        vec![
            name.into(),
            count(volume.bytes),
            count(volume.with_headers()),
            count(volume.datagrams),
            format!("{:.0}", report.latency_ms.p99),
            count(report.lost),
            count(self.lossy_median(|run| run.volume.bytes)),
            count(self.lossy_median(|run| run.volume.with_headers())),
            format!("{best:.0}-{worst:.0}"),
            count(self.lossy_median(|run| run.report.lost)),
        ]
    }
}

fn targets(lane: Lane, [plain, sealed, quinn, enet]: &[Outcome; 4]) -> Vec<Vec<String>> {
    use Bound::{AtMost, Under};
    let bytes =
        |a: &Outcome, b: &Outcome| a.clean.volume.bytes as f64 / b.clean.volume.bytes as f64;
    let datagrams = |outcome: &Outcome| outcome.clean.volume.datagrams as f64;
    let lossy = |outcome: &Outcome| outcome.lossy_median(|run| run.volume.bytes) as f64;
    let (of_enet, of_quinn) = match lane {
        Lane::Unreliable => (0.55, 0.55),
        _ => (0.40, 0.45),
    };
    let mut rows = vec![
        target(
            "Plain bytes over ENet's, range coder",
            bytes(plain, enet),
            AtMost(of_enet),
        ),
        target(
            "Sealed bytes over quinn's",
            bytes(sealed, quinn),
            AtMost(of_quinn),
        ),
    ];
    if lane == Lane::Reliable {
        rows.extend([
            target(
                "Sealed bytes over ENet's, range coder",
                bytes(sealed, enet),
                Under(1.0),
            ),
            target(
                "Plain datagrams over quinn's",
                datagrams(plain) / datagrams(quinn),
                AtMost(1.0),
            ),
            target(
                "5% loss: plain p99, ms, worst seed",
                plain.lossy_p99().1,
                AtMost(105.0),
            ),
            target(
                "5% loss: plain bytes over ENet's, range coder",
                lossy(plain) / lossy(enet),
                AtMost(0.5),
            ),
        ]);
    }
    rows
}

pub fn run(recording: &Recording, seeds: u64) -> Result<()> {
    let (mut rows, mut outcomes) = (Vec::new(), Vec::new());
    for (name, transport) in transports(recording) {
        let outcome = Outcome::measure(recording, &transport, seeds).context(name)?;
        rows.push(outcome.row(name));
        outcomes.push(outcome);
    }
    let report = &outcomes[0].clean.report;
    let title = format!(
        "`{}`: {} {} messages, {} bytes, {:.0} s. Compressed is {} with history. A row that does not say so neither seals nor compresses. Under loss, {seeds} seeds:",
        recording.name,
        count(report.sent),
        recording.lane.name(),
        count(report.payload_bytes),
        recording.script.duration().as_secs_f64(),
        recording.codec_name(),
    );
    let header = [
        "Transport",
        "Bytes",
        "With headers",
        "Datagrams",
        "p99 ms",
        "Lost",
        "5% loss: bytes",
        "With headers",
        "p99 ms",
        "Lost",
    ];
    table::print(&title, &header, rows);
    let named = outcomes.first_chunk().context("a transport is missing")?;
    table::print_targets(targets(recording.lane, named));
    Ok(())
}
