//! Lengths, gaps and rates of a capture's flows, as Lang and Armitage's pkthisto gives them.
//!
//! Memory does not grow with the number of packets: each window is visited as it fills, and only
//! sums are kept.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use pgtp::traffic::{Capture, Filter, stats};
//!
//! let mut capture = Capture::open(std::fs::File::open("match.pcapng")?, Filter::default())?;
//! let stats = stats::analyse(&mut capture, &stats::Settings::default(), |_, _, _| {})?;
//! for series in &stats.flows {
//!     println!("{}: median gap {:?} ms", series.subject, series.whole.gaps.quantile(0.5));
//! }
//! # Ok(())
//! # }
//! ```

mod series;
mod settings;
mod window;

use std::io::{Read, Seek};

use foldhash::HashMap;

use self::series::Tracker;
pub use self::series::{Series, Subject};
pub use self::settings::{Layer, Settings};
pub use self::window::Window;
use super::opacity::{Nature, Probe};
use super::{Capture, Endpoint, Error, Flow, Game, HostAddress, Protocol};
use crate::codec::Direction;

/// Past this many flows, the smaller ones count only in the aggregates.
pub const MAX_FLOWS: usize = 1000;
const DEFAULT_MIN_PACKETS: u64 = 200;

/// What [`analyse`] found.
#[derive(Clone, Debug)]
pub struct Stats {
    /// Whose traffic the aggregates are.
    pub host: HostAddress,
    /// From the host and to it, as far as there is any. They include the flows that are left out.
    pub aggregates: Vec<Series>,
    /// The busiest first.
    pub flows: Vec<Series>,
    /// The threshold that was applied.
    pub min_packets: u64,
    /// The number of flows below it.
    pub below_threshold: usize,
    /// The number of other flows past [`MAX_FLOWS`].
    pub over_limit: usize,
}

/// Reads the capture once more, and visits each window with its number in its series, from 0. The
/// last of a series may be short.
pub fn analyse<R: Read + Seek>(
    capture: &mut Capture<R>,
    settings: &Settings,
    mut visit: impl FnMut(&Subject, u64, &Window),
) -> Result<Stats, Error> {
    let host = settings
        .host
        .unwrap_or(HostAddress::Server(capture.server()));
    let scope = Scope {
        host,
        game: capture.game().clone(),
    };
    let mut flows: Vec<_> = capture.all_flows().collect();
    flows.retain(|flow| !settings.only_host || scope.of_flow(flow) != [false; 2]);
    let mut aggregates = aggregates(&scope, &flows, settings)?;
    let (min_packets, below_threshold) = apply_threshold(&mut flows, settings);
    let over_limit = flows.len().saturating_sub(MAX_FLOWS);
    flows.truncate(MAX_FLOWS);
    let mut followed = follow(&flows, &scope, &aggregates, settings);
    let keys = flows
        .iter()
        .map(|flow| (flow.connection, flow.source.precedes(&flow.destination)));
    let indices: HashMap<_, usize> = keys.zip(0..).collect();

    capture.read_all(|packet, direction| {
        let length = settings.layer.length(packet);
        let ends = [packet.source, packet.destination];
        let sides = scope.sides(packet.protocol, ends, direction);
        for (aggregate, _) in aggregates.iter_mut().zip(sides).filter(|(_, has)| *has) {
            aggregate.add(packet.time, length, &mut visit);
        }
        let way = packet.source.precedes(&packet.destination);
        if let Some(&place) = indices.get(&(packet.connection, way)) {
            let (tracker, probe) = &mut followed[place];
            tracker.add(packet.time, length, &mut visit);
            probe.add(packet.payload);
        }
    })?;

    let opaque = Vec::from_iter(followed.iter().map(|(_, probe)| probe.is_opaque()));
    let is_mostly_opaque = |side: usize| {
        let nature = |&opaque| {
            if opaque {
                Nature::Opaque
            } else {
                Nature::Plain
            }
        };
        let all = flows.iter().zip(opaque.iter().map(nature));
        let members = all.filter(|(flow, _)| scope.of_flow(flow)[side]);
        Nature::of_most(members.map(|(flow, nature)| (flow.totals.bytes, nature))) == Nature::Opaque
    };
    let mut finish = |(tracker, opaque): (Tracker, _)| tracker.finish(opaque, &mut visit);
    let aggregates = aggregates.into_iter().zip([0, 1].map(is_mostly_opaque));
    let followed = followed.into_iter().map(|it| it.0).zip(opaque);
    Ok(Stats {
        host,
        aggregates: aggregates.filter_map(&mut finish).collect(),
        flows: followed.filter_map(finish).collect(),
        min_packets,
        below_threshold,
        over_limit,
    })
}

/// Whose traffic is aggregated.
struct Scope {
    host: HostAddress,
    game: Game,
}

impl Scope {
    /// Whether traffic between these ends is from the host, and whether it is to it. `direction` is
    /// its way in the game.
    #[inline]
    fn sides(
        &self,
        protocol: Protocol,
        ends: [Endpoint; 2],
        direction: Option<Direction>,
    ) -> [bool; 2] {
        let direction = match self.host {
            HostAddress::Server(server) if server == self.game.server => direction,
            HostAddress::Server(server) => server.direction(protocol, ends[0], ends[1]),
            host => return ends.map(|end| host.owns(end)),
        };
        Direction::ALL.map(|way| direction == Some(way))
    }

    fn of_flow(&self, flow: &Flow) -> [bool; 2] {
        let direction = self.game.direction(flow.connection, flow.source);
        self.sides(flow.protocol, [flow.source, flow.destination], direction)
    }
}

fn aggregates(scope: &Scope, flows: &[Flow], settings: &Settings) -> Result<[Tracker; 2], Error> {
    let host = scope.host;
    let both = [(0, Subject::From(host)), (1, Subject::To(host))].map(|(side, subject)| {
        let members = flows.iter().filter(|flow| scope.of_flow(flow)[side]);
        let packets = members.map(|flow| flow.totals.packets).sum();
        Tracker::new(subject, packets, true, settings)
    });
    if both.iter().all(|tracker| tracker.expected == 0) {
        return Err(Error::NoSuchHost(host));
    }
    Ok(both)
}

/// Returns the threshold, and the number of flows that it removed.
fn apply_threshold(flows: &mut Vec<Flow>, settings: &Settings) -> (u64, usize) {
    let reaches = |flow: &Flow| flow.totals.packets >= DEFAULT_MIN_PACKETS;
    let default = DEFAULT_MIN_PACKETS * u64::from(flows.iter().any(reaches));
    let (least, before) = (settings.min_packets.unwrap_or(default), flows.len());
    flows.retain(|flow| flow.totals.packets >= least);
    (least, before - flows.len())
}

fn follow(
    flows: &[Flow],
    scope: &Scope,
    aggregates: &[Tracker; 2],
    settings: &Settings,
) -> Vec<(Tracker, Probe)> {
    let samples = [0, 1].map(|side| {
        let busiest = flows.iter().find(|flow| scope.of_flow(flow)[side]);
        busiest.filter(|flow| flow.totals.packets < aggregates[side].expected)
    });
    let follow = |flow: &Flow| {
        let (subject, is_sample) = (Subject::Flow(*flow), samples.contains(&Some(flow)));
        let tracker = Tracker::new(subject, flow.totals.packets, is_sample, settings);
        (tracker, Probe::new(flow.totals.captured_bytes))
    };
    flows.iter().map(follow).collect()
}
