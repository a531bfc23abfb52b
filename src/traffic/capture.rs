//! One game's traffic in a capture.

use std::io::{Read, Seek};
use std::time::Duration;

use super::hints::Hints;
use super::reader::read_parts;
use super::{Channel, Error, Filter, Flow, Game, Packet, Server, Summary, Warning, enet, recorder};
use crate::codec::{Direction, MAX_PACKET};

/// A whole payload to or from the server: from 1 to [`MAX_PACKET`] bytes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Message<'a> {
    /// Numbers the connection within its capture.
    pub connection: u64,
    /// Which way it went.
    pub direction: Direction,
    /// When it was captured, since the Unix epoch.
    pub time: Duration,
    /// Its bytes.
    pub payload: &'a [u8],
    /// Bytes of IP header and UDP or TCP header that it travelled with, and of WebSocket's or ENet's.
    pub headers: usize,
    /// The channel that the game sent it on, if a [recording](super::Recorder) says so.
    pub channel: Option<Channel>,
}

/// A capture whose game is known. Finding the game takes a pass or two over the input and reading
/// its messages another, so that memory does not grow with the file.
#[derive(Debug)]
pub struct Capture<R> {
    parts: Vec<R>,
    hints: Hints,
    summary: Summary,
    game: Game,
    /// The layout of ENet's header, if its datagrams are to be unwrapped.
    enet: Option<enet::Layout>,
}

impl<R: Read + Seek> Capture<R> {
    /// Reads the input through, and finds the game.
    pub fn open(input: R, filter: Filter) -> Result<Self, Error> {
        Self::join(vec![input], filter)
    }

    /// The same for a capture that goes on over several files, which come in the order of time.
    pub fn join(mut parts: Vec<R>, filter: Filter) -> Result<Self, Error> {
        let mut summary = pass(&mut parts, &Hints::default(), |_| {})?;
        let hints = Hints::new(&summary);
        if hints.change_payloads() {
            drop(summary);
            summary = pass(&mut parts, &hints, |_| {})?;
        }
        let mut capture = Self {
            game: Game::find(&summary, &filter)?,
            parts,
            hints,
            summary,
            enet: None,
        };
        capture.unwrap_enet(filter.enet)?;
        Ok(capture)
    }

    /// Turns to another game in the same capture. If there is none, the choice is unchanged.
    pub fn select(&mut self, filter: Filter) -> Result<(), Error> {
        self.game = Game::find(&self.summary, &filter)?;
        self.unwrap_enet(filter.enet)
    }

    fn unwrap_enet(&mut self, wanted: bool) -> Result<(), Error> {
        self.enet = None;
        if wanted {
            let mut survey = enet::Survey::default();
            self.read(|message| survey.add(message.payload))?;
            self.enet = survey.layout()?;
        }
        Ok(())
    }

    /// Whether its messages are ENet's commands, as [`Filter::enet`] asks.
    pub fn unwraps_enet(&self) -> bool {
        self.enet.is_some()
    }

    fn is_recording(&self) -> bool {
        self.server().endpoint.address == recorder::SERVER
    }

    /// All that the capture holds, other servers' traffic too.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// What was chosen, and what was not.
    #[doc(hidden)]
    pub fn game(&self) -> &Game {
        &self.game
    }

    /// The chosen server.
    pub fn server(&self) -> Server {
        self.game.server
    }

    /// What is wrong with the file, then what is with the game's traffic.
    pub fn warnings(&self) -> impl Iterator<Item = &Warning> {
        self.summary.warnings().iter().chain(&self.game.warnings)
    }

    /// Every flow, the game's or not, but for those that repeat another past a relay.
    pub fn all_flows(&self) -> impl Iterator<Item = Flow> {
        (self.summary.flows()).filter(|flow| !self.game.relayed.contains(&flow.connection))
    }

    /// The game's flows in one direction, one for each client's connection.
    pub fn flows(&self, direction: Direction) -> impl Iterator<Item = Flow> {
        (self.summary.flows()).filter(move |flow| {
            self.game.direction(flow.connection, flow.source) == Some(direction)
        })
    }

    /// Whether any of the game's traffic is [generated](super::generate).
    pub fn is_generated(&self) -> bool {
        let mut flows = Direction::ALL.into_iter().flat_map(|way| self.flows(way));
        flows.any(|flow| flow.generated)
    }

    /// Visits every payload of [`all_flows`](Self::all_flows), with its direction if it is the game's.
    pub(super) fn read_all(
        &mut self,
        mut visit: impl FnMut(&Packet<'_>, Option<Direction>),
    ) -> Result<(), Error> {
        let (game, enet) = (&self.game, self.enet);
        let visit = |packet: &Packet<'_>| {
            let direction = game.direction(packet.connection, packet.source);
            match (direction, enet) {
                (None, _) if game.relayed.contains(&packet.connection) => {}
                (Some(_), Some(layout)) => {
                    if let Some(commands) = enet::unwrap(packet, layout) {
                        visit(&commands, direction);
                    }
                }
                _ => visit(packet, direction),
            }
        };
        pass(&mut self.parts, &self.hints, visit).map(drop)
    }

    /// Visits the game's messages, each flow's in order. Those that a snap length cut are left
    /// out, and a longer one than [`MAX_PACKET`] comes in pieces.
    pub fn read(&mut self, mut visit: impl FnMut(&Message<'_>)) -> Result<(), Error> {
        let is_recording = self.is_recording();
        self.read_all(|packet, direction| {
            let Some(direction) = direction.filter(|_| packet.is_whole()) else {
                return;
            };
            // The recorder's headers are its own, and larger than the game's are likely to be.
            let recorded = || Channel::from_flow_label(packet.flow_label);
            let (headers, channel) = match is_recording {
                true => (crate::IPV4_UDP_HEADERS, recorded()),
                false => (packet.headers, None),
            };
            for payload in packet.payload.chunks(MAX_PACKET) {
                let (connection, time) = (packet.connection, packet.time);
                visit(&Message {
                    connection,
                    direction,
                    time,
                    payload,
                    headers,
                    channel,
                });
            }
        })
    }
}

fn pass<R: Read + Seek>(
    parts: &mut [R],
    hints: &Hints,
    mut visit: impl FnMut(&Packet<'_>),
) -> Result<Summary, Error> {
    let mut rewound = (parts.iter_mut()).map(|it| it.rewind().map(|()| it as &mut dyn Read));
    read_parts(&mut rewound, hints, &mut visit)
}
