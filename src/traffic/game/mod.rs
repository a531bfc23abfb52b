//! Finds the game in a capture.

mod behaviour;
mod ends;
mod filter;
mod left_out;

use foldhash::{HashMap, HashSet};

use self::ends::Ends;
pub use self::filter::Filter;
pub use self::left_out::LeftOut;
use super::copies::RepeatCounts;
use super::summary::Connection;
use super::{Endpoint, Error, HostAddress, Ports, Protocol, Reason, Server, Summary, Warning};
use crate::codec::Direction;

/// A port with this share of the game's score is close to it.
const CLOSE: f64 = 0.2;
/// With a smaller lead than this, the other end may as well be the server.
const CLEAR_LEAD: f64 = 0.25;
/// The same for an end that the user named.
const NAMED_LEAD: f64 = -1.5;
/// A connection with fewer packets than this, beside one with as many times more, is a mere query.
const QUERY: u64 = 20;
/// A path with more relays than this is taken to end there.
const MAX_LEGS: usize = 8;

/// The connections that were taken for the game's, and what else there was.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Game {
    /// Its server.
    pub server: Server,
    /// The server's ports.
    pub ports: Ports,
    /// Whether its payloads are WebSocket messages.
    pub websocket: bool,
    /// Whether its payloads look like ENet's datagrams, which [`Filter::enet`] unwraps.
    pub enet: bool,
    /// The client of the likeliest connection, if the signs say that it may well be the server.
    pub other_end: Option<Endpoint>,
    /// What else passed the filter.
    pub left_out: Vec<LeftOut>,
    /// What is wrong with its traffic.
    pub warnings: Vec<Warning>,
    /// The server's end of each of its connections.
    servers: HashMap<u64, Endpoint>,
    /// The connections, the game's or not, that are a second leg of another.
    pub(super) relayed: HashSet<u64>,
}

/// A connection that passes the filter, and its server's end.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    connection: &'a Connection,
    end: usize,
}

impl Candidate<'_> {
    fn server(self) -> Server {
        Server {
            protocol: self.connection.protocol,
            endpoint: self.connection.ends[self.end],
        }
    }

    fn port(self) -> (Protocol, u16) {
        (self.connection.protocol, self.server().endpoint.port)
    }

    fn has_address_of(self, other: Self) -> bool {
        self.server().endpoint.address == other.server().endpoint.address
    }

    /// Whether its packets are as long as the other's, within a factor of two each way.
    fn is_like(self, other: Self) -> bool {
        (0..2).all(|way| {
            let sent = [self, other].map(|it| it.connection.sent[it.end ^ way]);
            sent[0].has_lengths_like(sent[1])
        })
    }
}

impl Game {
    pub(super) fn find(summary: &Summary, filter: &Filter) -> Result<Self, Error> {
        let relayed = second_legs(&summary.connections, filter);
        let (copies, distinct): (Vec<_>, Vec<_>) =
            (summary.connections.iter()).partition(|it| relayed.contains(&it.number));
        let ends = Ends::new(distinct.iter().copied(), summary.start());
        let candidate = |connection| {
            let end = match filter.allows(connection) {
                [true, true] => ends.server(connection),
                allowed => allowed.iter().position(|&allowed| allowed)?,
            };
            Some(Candidate { connection, end })
        };
        let candidates = Vec::from_iter(distinct.iter().copied().filter_map(candidate));
        let mut scores = HashMap::<_, f64>::default();
        for candidate in &candidates {
            *scores.entry(candidate.port()).or_default() += candidate.connection.score();
        }
        // Of equals the busiest wins, and that comes first.
        let rank =
            |it: &&Candidate<'_>| [scores[&it.port()], it.connection.score()].map(f64::to_bits);
        let main = candidates.iter().rev().max_by_key(rank);
        let main = *main.ok_or_else(|| filter.error(&summary.connections))?;

        let (mut taken, mut left_out) = (Vec::new(), Vec::new());
        for &candidate in &candidates {
            match join(main, candidate, filter, &ends) {
                Some(member) => taken.push(member),
                None => {
                    let is_close = scores[&candidate.port()] >= CLOSE * scores[&main.port()];
                    let reason = reason(main, candidate, is_close);
                    let is_named = matches!(filter.host, Some(HostAddress::Address(_)));
                    match reason {
                        Reason::OtherMatch if is_named => taken.push(candidate),
                        _ => left_out.push((candidate.connection, reason, candidate.port().1)),
                    }
                }
            }
        }
        let least_lead = match filter.allows(main.connection) {
            [true, true] => CLEAR_LEAD,
            _ => NAMED_LEAD,
        };
        let is_guess = main.connection.packets() >= QUERY
            && !main.connection.generated
            && ends.lead(main.connection, main.end) < least_lead;
        let repeats = taken.iter().flat_map(|it| &it.connection.repeats);
        let warnings = [
            Warning::of(copies.iter().map(|it| it.packets()).sum(), Warning::Relayed),
            Warning::of(repeats.map(RepeatCounts::doubtful).sum(), Warning::Repeated),
            offload(&taken),
        ];
        Ok(Self {
            server: main.server(),
            ports: taken.iter().map(|it| it.port().1).collect(),
            websocket: main.connection.websocket,
            enet: main.connection.sniffer.is_enet(),
            other_end: is_guess.then_some(main.connection.ends[1 - main.end]),
            left_out: left_out::sum(left_out.into_iter()),
            warnings: warnings.into_iter().flatten().collect(),
            servers: (taken
                .iter()
                .map(|it| (it.connection.number, it.server().endpoint)))
            .collect(),
            relayed,
        })
    }

    /// Which way a payload from this end goes, or `None` if the connection is not the game's.
    #[inline]
    pub fn direction(&self, connection: u64, source: Endpoint) -> Option<Direction> {
        Some(match *self.servers.get(&connection)? == source {
            true => Direction::Down,
            false => Direction::Up,
        })
    }
}

impl Summary {
    /// The server of the game, among the connections that pass the filter.
    pub fn server(&self, filter: Filter) -> Result<Server, Error> {
        Ok(Game::find(self, &filter)?.server)
    }
}

/// The candidate as a part of the main one's game, if it is one.
fn join<'a>(
    main: Candidate<'a>,
    mut candidate: Candidate<'a>,
    filter: &Filter,
    ends: &Ends<'_>,
) -> Option<Candidate<'a>> {
    let (connection, server) = (candidate.connection, main.server());
    if main.connection.is_recorded() || connection.is_recorded() {
        return (main.connection.is_recorded() == connection.is_recorded()).then_some(candidate);
    }
    let ports = connection.ends.map(|end| end.port);
    if ports[0] == ports[1] && ports[0] == server.endpoint.port || filter.ports.is_empty() {
        let way = server.direction(connection.protocol, connection.ends[0], connection.ends[1])?;
        candidate.end = usize::from(way == Direction::Up);
    }
    let is_same_kind = connection.protocol == server.protocol
        && connection.websocket == main.connection.websocket
        && connection.is_multicast() == main.connection.is_multicast();
    // At another address, the port may be the same by chance, or a server browser may be asking.
    let is_stranger = || {
        let kind = connection.other_kind();
        kind.is_some() && kind != main.connection.other_kind()
            || connection.packets() < QUERY.min(main.connection.packets() / QUERY)
            || ports[0] != ports[1]
                && filter.ports.is_empty()
                && ends.lead(connection, candidate.end) < -2.0
    };
    (is_same_kind
        && filter.allows(connection)[candidate.end]
        && (candidate.has_address_of(main) || !is_stranger()))
    .then_some(candidate)
}

fn reason(main: Candidate<'_>, candidate: Candidate<'_>, is_close: bool) -> Reason {
    let kind = candidate.connection.other_kind();
    let may_be_game = candidate.connection.packets() >= QUERY
        && candidate.port() != main.port()
        && (kind.is_none() || kind == main.connection.other_kind());
    let is_alike = candidate.port().0 == main.port().0 && candidate.is_like(main);
    match kind {
        _ if may_be_game && is_alike && candidate.has_address_of(main) => Reason::OtherMatch,
        _ if may_be_game && is_close => Reason::Close,
        None if may_be_game && is_alike && candidate.connection.score() > QUERY as f64 => {
            Reason::Close
        }
        Some(kind) => kind,
        None => Reason::Unlike,
    }
}

/// Of the legs of each relayed connection, all but the first that passes the filter.
fn second_legs(connections: &[Connection], filter: &Filter) -> HashSet<u64> {
    let before = |it: &Connection| Some((it.number, it.relayed_from?));
    let before: HashMap<u64, u64> = connections.iter().filter_map(before).collect();
    let firsts: HashSet<u64> = before.values().copied().collect();
    let mut legs = Vec::new();
    for connection in connections {
        let number = connection.number;
        if before.contains_key(&number) || firsts.contains(&number) {
            let path = std::iter::successors(Some(number), |leg| before.get(leg).copied());
            let (depth, first) = path.take(MAX_LEGS).enumerate().last().unwrap_or_default();
            let is_refused = filter.allows(connection) == [false; 2];
            legs.push((first, is_refused, depth, number));
        }
    }
    legs.sort_unstable();
    let paths = legs.chunk_by(|one, other| one.0 == other.0);
    paths.flat_map(|path| &path[1..]).map(|leg| leg.3).collect()
}

/// TCP cuts a long message anyway, so there only much merging matters.
fn offload(taken: &[Candidate<'_>]) -> Option<Warning> {
    let sum = |of: fn(&Connection) -> u64| taken.iter().map(|it| of(it.connection)).sum();
    let (oversized, packets): (u64, u64) = (sum(|it| it.oversized), sum(Connection::packets));
    let least = match taken.first()?.connection.protocol {
        Protocol::Udp => 1,
        Protocol::Tcp => packets.div_ceil(20),
    };
    (oversized >= least).then_some(Warning::Oversized(oversized))
}
