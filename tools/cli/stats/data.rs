//! The JSON and CSV of `pgtp stats`. They hold every window, so neither is built in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use pgtp::traffic::stats::{Layer, Series, Subject, Window};
use pgtp::traffic::{Histogram, HostAddress, Protocol};
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::Outcome;
use crate::input::Origin;
use crate::output;
use crate::report::Sheet;

/// The other end of an aggregate.
const ANYONE: &str = "*";

/// A window, or a whole series.
#[derive(Serialize)]
pub struct Record<'a> {
    #[serde(flatten)]
    head: Head,
    #[serde(skip_serializing_if = "Option::is_none")]
    opaque: Option<bool>,
    lengths: &'a Histogram,
    gaps_ms: &'a Histogram,
}

#[derive(Serialize)]
struct Head {
    protocol: Option<Protocol>,
    source: String,
    destination: String,
    connection: Option<u64>,
    window: Option<u64>,
    start: f64,
    seconds: f64,
    packets: u64,
    bytes: u64,
    packets_per_second: Option<f64>,
    bits_per_second: Option<f64>,
}

#[derive(Serialize)]
struct Kind<'a> {
    length: Layer,
    histogram: &'a str,
}

impl<'a> Record<'a> {
    pub fn new(
        subject: &Subject,
        number: Option<u64>,
        window: &'a Window,
        start: Duration,
    ) -> Self {
        let (flow, source, destination) = match subject {
            Subject::From(host) => (None, host.to_string(), ANYONE.into()),
            Subject::To(host) => (None, ANYONE.into(), host.to_string()),
            Subject::Flow(flow) => (
                Some(flow),
                flow.source.to_string(),
                flow.destination.to_string(),
            ),
        };
        let head = Head {
            protocol: flow.map(|flow| flow.protocol),
            source,
            destination,
            connection: flow.map(|flow| flow.connection),
            window: number,
            start: window.start.saturating_sub(start).as_secs_f64(),
            seconds: (window.end - window.start).as_secs_f64(),
            packets: window.packets,
            bytes: window.bytes,
            packets_per_second: window.packets_per_second(),
            bits_per_second: window.bits_per_second(),
        };
        Self {
            head,
            opaque: None,
            lengths: &window.lengths,
            gaps_ms: &window.gaps,
        }
    }

    pub fn whole(series: &'a Series, start: Duration) -> Self {
        Self {
            opaque: Some(series.opaque),
            ..Self::new(&series.subject, None, &series.whole, start)
        }
    }

    /// One row for each bin.
    pub fn write(&self, length: Layer, sheet: &mut Sheet<'_>) {
        for (histogram, bins) in [("lengths", self.lengths), ("gaps_ms", self.gaps_ms)] {
            for bin in bins.bins() {
                sheet.add((&self.head, Kind { length, histogram }, bin));
            }
        }
    }
}

/// Windows as lines of JSON, in a nameless file.
pub struct Spool {
    file: BufWriter<File>,
    written: io::Result<()>,
}

impl Spool {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().context("cannot make a temporary file")?;
        Ok(Self {
            file: BufWriter::new(file),
            written: Ok(()),
        })
    }

    pub fn add(&mut self, record: &Record<'_>) {
        if self.written.is_ok() {
            let line = serde_json::to_writer(&mut self.file, record).map_err(io::Error::from);
            self.written = line.and_then(|()| writeln!(self.file));
        }
    }

    fn finish(mut self) -> io::Result<File> {
        self.written?;
        self.file.rewind()?;
        Ok(self.file.into_inner()?)
    }
}

#[derive(Serialize)]
struct Json<'a> {
    capture: &'a Origin,
    host: HostAddress,
    length: Layer,
    window: u64,
    min_packets: u64,
    left_out: usize,
    aggregates: Vec<Record<'a>>,
    flows: Vec<Record<'a>>,
    #[serde(serialize_with = "lines")]
    windows: File,
}

fn lines<S: Serializer>(file: &File, serializer: S) -> Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(None)?;
    for line in BufReader::new(file).lines() {
        let value = RawValue::from_string(line.map_err(Error::custom)?);
        list.serialize_element(&value.map_err(Error::custom)?)?;
    }
    list.end()
}

pub fn print_json(outcome: &Outcome, spool: Spool) -> Result<()> {
    let (settings, stats) = (&outcome.settings, &outcome.stats);
    let whole = |series| Record::whole(series, outcome.start);
    output::print_json(&Json {
        capture: &outcome.origin,
        host: stats.host,
        length: settings.layer,
        window: settings.window.get(),
        min_packets: stats.min_packets,
        left_out: stats.below_threshold + stats.over_limit,
        aggregates: stats.aggregates.iter().map(whole).collect(),
        flows: stats.flows.iter().map(whole).collect(),
        windows: spool.finish().context("cannot write a temporary file")?,
    })
}
