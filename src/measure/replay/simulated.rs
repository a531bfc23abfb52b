//! One connection on a virtual clock.

use std::time::Duration;

use super::network::{Network, Sent};
use super::{Error, Message, Settings};
use crate::codec::Direction;
use crate::sim::{Pair, SERVER, Side};
use crate::transport::{
    Config, Endpoint, EndpointStats, Event, Identity, PeerId, SendOptions, Trust,
};

pub(in crate::measure) struct Simulated {
    connection: usize,
    pub pair: Pair,
    /// As the server knows the client, and as the client knows the server.
    peers: (PeerId, PeerId),
    /// When both ends were connected.
    pub opened: Duration,
}

impl Simulated {
    pub fn open(
        connection: usize,
        settings: &Settings,
        (config, identity, trust): &(Config, Identity, Trust),
    ) -> Result<Self, Error> {
        let mut client = Endpoint::client(config.clone())?;
        client.connect(Duration::ZERO, SERVER, *trust, &[])?;
        let server = Endpoint::server(config.clone(), identity.clone())?;
        let seed = settings.seed ^ (connection as u64) << 32;
        let mut pair = Pair::new(server, client, settings.conditions, seed);
        let mut peers = (None, None);
        loop {
            match pair.next_event(pair.now() + config.timeout) {
                Some((Side::Server, Event::Connected { peer })) => peers.0 = Some(peer),
                Some((Side::Client, Event::Connected { peer })) => peers.1 = Some(peer),
                Some((_, Event::Closed { closed, .. })) => {
                    return Err(Error::Broken(closed.reason));
                }
                _ => {}
            }
            if let Some(peers) = peers.0.zip(peers.1) {
                return Ok(Self {
                    connection,
                    opened: pair.now(),
                    pair,
                    peers,
                });
            }
        }
    }

    pub fn sender(&self, message: &Message) -> (Side, PeerId) {
        match message.direction {
            Direction::Down => (Side::Server, self.peers.0),
            Direction::Up => (Side::Client, self.peers.1),
        }
    }
}

pub(in crate::measure) fn arriving_at(side: Side) -> Direction {
    match side {
        Side::Server => Direction::Up,
        Side::Client => Direction::Down,
    }
}

impl Network for Simulated {
    fn now(&self) -> Duration {
        self.pair.now() - self.opened
    }

    fn send(&mut self, message: &Message, data: &[u8], options: SendOptions) -> Sent {
        let (side, peer) = self.sender(message);
        self.pair.send(side, peer, data, options)
    }

    fn next_event(&mut self, until: Duration) -> Result<Option<(usize, Direction, Event)>, Error> {
        let event = self.pair.next_event(self.opened + until);
        Ok(event.map(|(side, event)| (self.connection, arriving_at(side), event)))
    }

    fn stats(&self) -> Vec<EndpointStats> {
        vec![self.pair.server.stats(), self.pair.client.stats()]
    }
}
