//! The recordings that are built into the program.

use pgtp::traffic::{Filter, Protocol};

use crate::input::Source;

/// A recording to score, and another of the same game to train on.
pub struct Game {
    pub scored: Source,
    pub training: Source,
    server: (Protocol, u16),
}

impl Game {
    fn is_served_by(&self, filter: Filter) -> bool {
        let (protocol, port) = self.server;
        filter.protocol.unwrap_or(protocol) == protocol && filter.port.unwrap_or(port) == port
    }
}

/// The games whose server the filter names. If it names none they all stay, so that opening one
/// says which servers there are.
pub fn games(filter: Filter) -> Vec<Game> {
    let (served, rest): (Vec<_>, _) = GAMES
        .into_iter()
        .partition(|game| game.is_served_by(filter));
    if served.is_empty() { rest } else { served }
}

pub const GAMES: [Game; 2] = [
    Game {
        scored: Source::BuiltIn("TomeNET", include_bytes!("../../corpus/tomenet.pcap.gz")),
        training: Source::BuiltIn(
            "another TomeNET world",
            include_bytes!("../../corpus/tomenet-train.pcap.gz"),
        ),
        server: (Protocol::Tcp, 18348),
    },
    Game {
        scored: Source::BuiltIn("Cube 2", include_bytes!("../../corpus/cube2.pcap.gz")),
        training: Source::BuiltIn(
            "another Cube 2 map",
            include_bytes!("../../corpus/cube2-train.pcap.gz"),
        ),
        server: (Protocol::Udp, 28785),
    },
];
