//! Which end of a connection is the server.

use std::net::IpAddr;
use std::time::Duration;

use foldhash::HashMap;

use crate::traffic::summary::{Connection, is_near};
use crate::traffic::{Endpoint, Protocol, recorder};

/// Systems give clients ports from here up.
const FIRST_EPHEMERAL_PORT: u16 = 32768;
/// A connection that starts this long after its capture was seen to open.
const SEEN_TO_OPEN: Duration = Duration::from_secs(1);
/// This many of an end's busiest connections are looked at for its peers.
const PEERS_COMPARED: usize = 16;
/// Outweighs all other signs together.
const CERTAIN: f64 = 100.0;

/// Weighs the signs. The unit is that of an end that sends twice as much, in packets twice as long.
pub(super) struct Ends<'a> {
    start: Duration,
    busiest: HashMap<(Protocol, Endpoint), Vec<&'a Connection>>,
}

impl<'a> Ends<'a> {
    /// The connections come busiest first.
    pub fn new(connections: impl Iterator<Item = &'a Connection>, start: Duration) -> Self {
        let mut busiest = HashMap::<_, Vec<_>>::default();
        for connection in connections {
            for end in connection.ends {
                let list = busiest.entry((connection.protocol, end)).or_default();
                if list.len() < PEERS_COMPARED {
                    list.reserve_exact(1);
                    list.push(connection);
                }
            }
        }
        Self { start, busiest }
    }

    /// The likelier server.
    pub fn server(&self, connection: &Connection) -> usize {
        usize::from(self.lead(connection, 1) >= 0.0)
    }

    /// By how much the signs favour this end over the other.
    pub fn lead(&self, connection: &Connection, end: usize) -> f64 {
        self.signs(connection, end) - self.signs(connection, 1 - end)
    }

    fn signs(&self, connection: &Connection, end: usize) -> f64 {
        let Endpoint { address, port, .. } = connection.ends[end];
        let seen_to_open = connection.first.saturating_sub(self.start) > SEEN_TO_OPEN;
        // Only an answer shows that the first packet opened anything.
        let answered = end == 1 && connection.sent[1].packets > 0;
        let broadcasts = connection.is_multicast() && connection.sent[end].packets > 0;
        let signs = [
            (connection.listener == Some(end as u8), CERTAIN),
            (address == recorder::SERVER, CERTAIN),
            (broadcasts, CERTAIN),
            (self.has_other_players(connection, end), 2.0),
            (answered && seen_to_open, 0.9),
            (answered && connection.ends[0].port != port, 0.1),
            (connection.generated && port < FIRST_EPHEMERAL_PORT, CERTAIN),
            (is_public(address), 0.35),
            (port < FIRST_EPHEMERAL_PORT, 0.4),
            (port < 1024, 0.25),
        ];
        let shown = signs.iter().filter(|(shows, _)| *shows);
        shown.map(|(_, weight)| weight).sum::<f64>() + sends_more(connection, end)
    }

    /// Whether this end talks in the same way to another at the same time. A console also talks to
    /// several from one port, but differently to each, or to one after the other.
    fn has_other_players(&self, connection: &Connection, end: usize) -> bool {
        let this = connection.ends[end];
        let is_alike = |other: &&Connection| {
            let side = usize::from(other.ends[0] != this);
            let together = (other.last.min(connection.last).saturating_add(SEEN_TO_OPEN))
                .checked_sub(other.first.max(connection.first));
            let alike_way = |way: usize| {
                let (mine, theirs) = (connection.sent[end ^ way], other.sent[side ^ way]);
                mine.has_lengths_like(theirs) && is_near(mine.packets, theirs.packets, 20)
            };
            other.ends[1 - side] != connection.ends[1 - end]
                && together >= Some((connection.last - connection.first).min(10 * SEEN_TO_OPEN) / 5)
                && alike_way(0)
                && alike_way(1)
        };
        self.busiest[&(connection.protocol, this)]
            .iter()
            .any(is_alike)
    }
}

/// A server sends more than its client, and above all in longer packets: a client may well send
/// more often. A few packets say little.
fn sends_more(connection: &Connection, end: usize) -> f64 {
    let (this, other) = (connection.sent[end], connection.sent[1 - end]);
    if this.packets == 0 || other.packets == 0 {
        // A capture filter left one direction, which may be either.
        return if this.packets > 0 { 0.1 } else { 0.0 };
    }
    let bytes = (this.bytes as f64 / other.bytes as f64).log2();
    let packets = (this.packets as f64 / other.packets as f64).log2();
    let seen = (connection.packets() as f64).powi(2);
    (bytes - packets / 2.0).clamp(0.0, 4.0) * seen / (seen + 100.0)
}

/// A player captures behind a router, at an address that the internet cannot reach.
fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            let is_carrier_grade = matches!(address.octets(), [100, 64..128, ..]);
            !(address.is_private()
                || address.is_link_local()
                || address.is_loopback()
                || is_carrier_grade)
        }
        IpAddr::V6(_) => false,
    }
}
