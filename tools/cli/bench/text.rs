//! The table of `pgtp bench`, and the lines around it.

use std::collections::BTreeSet;

use indicatif::HumanCount;
use pgtp::codec::{Direction, Mode};
use pgtp::measure::{Class, Report, Row};

use super::{Outcome, paper};
use crate::output::{self, Table, percent};

pub const CLASSES: [&str; 4] = ["1-10", "11-20", "21-100", "101+"];
/// A longer name of a model would take the table past 100 columns.
const MODEL_WIDTH: usize = 10;

pub fn render(outcome: &Outcome) -> String {
    let mut lines = intro(outcome);
    lines.push(format!("\n{}\n", table(&outcome.report)));
    lines.extend(conclusions(outcome));
    lines.extend(cautions(outcome));
    lines.join("\n") + "\n"
}

pub fn intro(outcome: &Outcome) -> Vec<String> {
    let mut lines = Vec::from_iter(outcome.captures.iter().map(ToString::to_string));
    lines.extend(outcome.training.iter().map(|it| format!("Trained on {it}")));
    lines.extend(outcome.keeps_secrets_out.map(crate::train::way));
    lines.extend([traffic(&outcome.report), path(&outcome.report)]);
    lines
}

pub fn table(report: &Report) -> Table {
    let rows = report.codecs.iter().map(|row| cells(row, report));
    let classes = CLASSES.join("|");
    let header = format!("codec|mode|trained|ratio|{classes}|enc ns|dec ns|memory");
    Table::new(&header, 3, rows.chain(shares(report)))
}

pub fn conclusions(outcome: &Outcome) -> Vec<String> {
    let report = &outcome.report;
    let numbered = models(report).into_iter().filter_map(|model| {
        let short = short_name(model, report);
        (short != model).then(|| format!("{short} is {}.", output::plain(model)))
    });
    let mut lines: Vec<_> = numbered.collect();
    lines.extend(notes(report));
    let streams =
        "In every row, each reliable ordered channel is coded as a stream, as PGTP would.";
    let enet =
        "These are whole ENet datagrams. --enet measures what the ENet hook would see of them.";
    let packed = "These payloads look bit-packed. Byte-aligned fields compress better: see \
                  `pgtp explain`, and docs/layout.md.";
    lines.extend(report.bit_packed.then(|| packed.into()));
    lines.extend(outcome.streams.then(|| streams.into()));
    lines.extend(outcome.whole_enet.then(|| enet.into()));
    if outcome.paper {
        lines.push(paper::comparison(report));
    } else {
        lines.extend(verdict(report));
    }
    lines
}

/// Why the figures may not be those of the game.
pub fn cautions(outcome: &Outcome) -> Vec<String> {
    let generated =
        "This traffic is generated. Its bytes are made up, so ratios on it mean little.";
    let opaque = "These payloads look encrypted or already compressed. To measure the messages \
                  inside, save them with the recorder: pgtp::traffic::Recorder, in docs/captures.md.";
    let generated = outcome.generated.then(|| generated.into());
    let opaque = outcome.report.opaque.then(|| opaque.into());
    generated.into_iter().chain(opaque).collect()
}

fn traffic(report: &Report) -> String {
    let way = match report.direction {
        Direction::Down => "Server to client",
        Direction::Up => "Client to server",
    };
    format!(
        "{way}: {} packets, {} bytes ({:.1} a packet), {}{} connection{}.",
        HumanCount(report.packets),
        HumanCount(report.bytes),
        report.bytes as f64 / report.packets as f64,
        if report.sampled { "a sample from " } else { "" },
        HumanCount(report.connections as u64),
        if report.connections == 1 { "" } else { "s" },
    )
}

fn path(report: &Report) -> String {
    let loss = percent(report.loss);
    let path = match report.mode {
        Mode::Stream => String::new(),
        Mode::Datagram => format!(", {loss} loss"),
        Mode::Acked => format!(", {} ms round trip, {loss} loss", report.rtt_ms),
    };
    format!(
        "Mode {}{path}. Ratios are output over input, by packet size.",
        report.mode
    )
}

fn models(report: &Report) -> BTreeSet<&str> {
    report
        .codecs
        .iter()
        .filter_map(|row| row.model.as_deref())
        .collect()
}

pub fn short_name(model: &str, report: &Report) -> String {
    if model.len() <= MODEL_WIDTH && model.chars().all(|c| c.is_ascii_graphic()) {
        return model.to_owned();
    }
    format!("model {}", models(report).range(..=model).count())
}

fn cells(row: &Row, report: &Report) -> Vec<String> {
    let trained = match &row.model {
        Some(model) => short_name(model, report),
        None => (if row.trained { "yes" } else { "no" }).to_owned(),
    };
    let time = |nanos: f64| HumanCount(nanos.round() as u64).to_string();
    let mut cells = vec![
        row.name.clone(),
        row.mode.to_string(),
        trained,
        percent(row.ratio),
    ];
    cells.extend(row.classes.map(|it| it.ratio().map_or("-".into(), percent)));
    cells.push(time(row.encode_ns));
    cells.push(if row.lost < report.packets {
        time(row.decode_ns)
    } else {
        "-".into()
    });
    cells.push(match row.memory {
        None => "unknown".into(),
        Some(0) => "none".into(),
        // One unit all down the column, so that rows compare at a glance.
        Some(bytes) => format!("{} KiB", HumanCount(bytes.div_ceil(1024))),
    });
    cells
}

/// How the packets and their bytes divide among the size classes.
fn shares(report: &Report) -> Vec<Vec<String>> {
    let line = |name: &str, part: fn(&Class) -> u64, whole: u64| {
        let classes = report.codecs[0].classes.iter();
        let shares = classes.map(|class| percent(part(class) as f64 / whole as f64));
        ["share of", name, "", ""]
            .map(String::from)
            .into_iter()
            .chain(shares)
            .collect()
    };
    vec![
        vec![String::new()],
        line("packets", |class| class.packets, report.packets),
        line("bytes", |class| class.raw, report.bytes),
    ]
}

fn notes(report: &Report) -> Vec<String> {
    let (rows, mut notes) = (&report.codecs, Vec::new());
    let has_asked_mode = |name| rows.iter().any(|r| r.name == name && r.mode == report.mode);
    let mut stand_ins: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    stand_ins.retain(|&name| !has_asked_mode(name));
    stand_ins.dedup();
    for (names, what) in [
        (
            stand_ins.join(", "),
            "Run as datagram, for lack of an acked",
        ),
        (report.skipped.join(", "), "Not run, for lack of this"),
    ] {
        notes.extend((!names.is_empty()).then(|| format!("{what} mode: {names}.")));
    }
    let refusing = Vec::from_iter(rows.iter().filter(|row| row.refused > 0));
    if rows[0].lost > 0 {
        let rest = refusing
            .is_empty()
            .then_some(" None that arrived was refused.");
        let (lost, rest) = (HumanCount(rows[0].lost), rest.unwrap_or_default());
        notes.push(format!(
            "{lost} packets were lost; their bytes count.{rest}"
        ));
    }
    for row in refusing {
        let (name, count) = (title(row), HumanCount(row.refused));
        notes.push(format!("{name} refused {count} packets that arrived."));
    }
    notes
}

/// Tells a row from the others of its name.
pub fn title(row: &Row) -> String {
    match &row.model {
        Some(model) => format!("{} ({}, {})", row.name, row.mode, output::plain(model)),
        None if row.trained => format!("{} ({}, trained)", row.name, row.mode),
        None => format!("{} ({})", row.name, row.mode),
    }
}

fn verdict(report: &Report) -> Vec<String> {
    let Some(best) = report.best().filter(|best| best.bytes < report.bytes) else {
        return vec![
            "Best choice: no compression. No codec here makes these packets smaller.".into(),
        ];
    };
    let peer = report.best_peer().filter(|_| !best.peer).map(|peer| {
        let (share, name) = (best.ratio / peer.ratio, &peer.name);
        format!(", with {share:.2} of the bytes of the best peer, {name}")
    });
    let websocket = (report.codecs.iter()).find(|row| row.name == "permessage-deflate");
    let websocket = websocket.map(|row| {
        let share = best.ratio / row.ratio;
        format!(
            "That is {share:.2} of the bytes of permessage-deflate, which WebSocket itself offers."
        )
    });
    let per_packet = |payload: u64| (payload + report.header_bytes) as f64 / report.packets as f64;
    let mut lines = vec![
        format!("Best choice: {}{}.", title(best), peer.unwrap_or_default()),
        format!(
            "It saves {} of payload, and {} on the wire with headers ({:.1} to {:.1} bytes a packet).",
            percent(1.0 - best.ratio),
            percent(report.wire_saving(best)),
            per_packet(report.bytes),
            per_packet(best.bytes),
        ),
    ];
    lines.splice(1..1, websocket);
    lines
}
