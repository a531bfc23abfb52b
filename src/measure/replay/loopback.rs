//! All connections at once, on real sockets and in real time. Each client reaches the server
//! through a relay, which applies the path's conditions.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use foldhash::HashMap;

use super::network::{Network, Sent};
use super::{Error, Message, Settings};
use crate::codec::Direction;
use crate::net::Host;
use crate::sim::Pipe;
use crate::transport::{
    self, CloseReason, EndpointStats, Event, MAX_DATAGRAM, PeerId, SendOptions,
};

/// Each takes three file descriptors, and one thread serves them all.
const MAX_CONNECTIONS: usize = 256;
const NAP: Duration = Duration::from_micros(200);

struct Client {
    host: Host,
    /// As the client knows the server.
    server: PeerId,
    /// As the server knows the client.
    peer: Option<PeerId>,
    relay: UdpSocket,
    /// The server's address and the link to it, then the client's.
    legs: [(SocketAddr, Pipe); 2],
}

impl Client {
    fn relay(&mut self, now: Duration) -> io::Result<()> {
        let mut buffer = [0; MAX_DATAGRAM];
        loop {
            match self.relay.recv_from(&mut buffer) {
                Ok((length, from)) => {
                    if let Some(source) = self.legs.iter().position(|leg| leg.0 == from) {
                        let (_, link) = &mut self.legs[1 - source];
                        link.send(now, length, buffer[..length].to_vec());
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        for (address, link) in &mut self.legs {
            while let Some(datagram) = link.receive(now) {
                // A full buffer is loss, as on any path.
                _ = self.relay.send_to(&datagram, *address);
            }
        }
        Ok(())
    }
}

pub(super) struct Loopback {
    server: Host,
    clients: Vec<Client>,
    by_peer: HashMap<PeerId, usize>,
    opened: Duration,
}

impl Loopback {
    pub fn open(connections: usize, settings: &Settings) -> Result<Self, Error> {
        if connections > MAX_CONNECTIONS {
            return Err(Error::TooLarge(
                "256 connections, the most for real sockets",
            ));
        }
        let (config, identity, trust) = settings.ends();
        let server = Host::listen((Ipv4Addr::LOCALHOST, 0), config.clone(), identity)?;
        let mut seeds = fastrand::Rng::with_seed(settings.seed);
        let mut clients = Vec::new();
        for _ in 0..connections {
            let relay = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
            relay.set_nonblocking(true)?;
            let (host, peer) = Host::dial(relay.local_addr()?, config.clone(), trust, &[])?;
            let addresses = [
                server.local_addr()?,
                (Ipv4Addr::LOCALHOST, host.local_addr()?.port()).into(),
            ];
            let legs =
                addresses.map(|address| (address, Pipe::new(settings.conditions, seeds.u64(..))));
            clients.push(Client {
                host,
                server: peer,
                peer: None,
                relay,
                legs,
            });
        }
        let mut network = Self {
            server,
            clients,
            by_peer: HashMap::default(),
            opened: Duration::ZERO,
        };
        for _ in 0..2 * connections {
            match network
                .next_event(network.now() + config.tuning.connect_timeout + config.timeout)?
            {
                Some((_, _, Event::Closed { closed, .. })) => {
                    return Err(Error::Broken(closed.reason));
                }
                Some(_) => {}
                None => return Err(Error::Broken(CloseReason::Timeout)),
            }
        }
        network.opened = network.server.now();
        Ok(network)
    }

    fn poll_server(&mut self) -> io::Result<Option<(usize, Direction, Event)>> {
        while let Some(event) = self.server.poll()? {
            let Some(peer) = event.peer() else { continue };
            if let Event::Connected { .. } = event {
                let address = self.server.info(peer).map(|info| info.address);
                if let Some(index) = self
                    .clients
                    .iter()
                    .position(|client| client.relay.local_addr().ok() == address)
                {
                    self.clients[index].peer = Some(peer);
                    self.by_peer.insert(peer, index);
                }
            }
            if let Some(&index) = self.by_peer.get(&peer) {
                return Ok(Some((index, Direction::Up, event)));
            }
        }
        Ok(None)
    }
}

impl Network for Loopback {
    fn now(&self) -> Duration {
        self.server.now() - self.opened
    }

    fn send(&mut self, message: &Message, data: &[u8], options: SendOptions) -> Sent {
        let client = &mut self.clients[message.connection];
        match (message.direction, client.peer) {
            (Direction::Down, Some(peer)) => self.server.send(peer, data, options),
            (Direction::Down, None) => Err(transport::Error::NotConnected),
            (Direction::Up, _) => client.host.send(client.server, data, options),
        }
    }

    fn next_event(&mut self, until: Duration) -> Result<Option<(usize, Direction, Event)>, Error> {
        loop {
            if let Some(found) = self.poll_server()? {
                return Ok(Some(found));
            }
            for (index, client) in self.clients.iter_mut().enumerate() {
                client.host.flush();
                client.relay(self.server.now())?;
                if let Some(event) = client.host.poll()? {
                    return Ok(Some((index, Direction::Down, event)));
                }
            }
            match until.saturating_sub(self.now()) {
                Duration::ZERO => return Ok(None),
                left => std::thread::sleep(left.min(NAP)),
            }
        }
    }

    fn stats(&self) -> Vec<EndpointStats> {
        let clients = self.clients.iter().map(|client| client.host.stats());
        clients.chain([self.server.stats()]).collect()
    }
}
