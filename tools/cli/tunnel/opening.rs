//! A connection's first message, in which the client says where its flow came in.

use std::net::SocketAddr;

use pgtp::traffic::Protocol;

use super::connection::CloseCode;
use super::ports::{self, PortList};

/// An end's addresses on the game's side.
#[derive(Clone, Default)]
pub struct Game {
    pub udp: PortList,
    pub tcp: PortList,
}

impl Game {
    pub fn of(&self, protocol: Protocol) -> &PortList {
        match protocol {
            Protocol::Udp => &self.udp,
            Protocol::Tcp => &self.tcp,
        }
    }
}

pub struct Opening {
    /// The protocol and the port. None: the client only tries the server.
    pub flow: Option<(Protocol, u16)>,
    /// The port that the connection leaves from.
    pub source: u16,
    pub game: Game,
}

impl Opening {
    pub fn bytes(&self) -> Vec<u8> {
        let (kind, port) = self
            .flow
            .map_or(("try".into(), 0), |it| (it.0.to_string(), it.1));
        let Game { udp, tcp } = &self.game;
        format!("{kind};{port};{};{udp};{tcp}", self.source).into()
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let mut fields = str::from_utf8(bytes).ok()?.split(';');
        let (kind, port) = (fields.next()?, fields.next()?.parse().ok()?);
        let protocol = Protocol::ALL.into_iter().find(|it| it.to_string() == kind);
        Some(Self {
            flow: protocol.map(|it| (it, port)),
            source: fields.next()?.parse().ok()?,
            game: Game {
                udp: fields.next()?.parse().ok()?,
                tcp: fields.next()?.parse().ok()?,
            },
        })
    }

    /// Where the flow of a client at this address goes, or why it ends here.
    pub fn route(
        &self,
        client: SocketAddr,
        targets: &Game,
    ) -> Result<(Protocol, SocketAddr), CloseCode> {
        if self.loops(client, targets) {
            return Err(CloseCode::Loop);
        }
        let (protocol, port) = self.flow.ok_or(CloseCode::Done)?;
        let targets = targets.of(protocol);
        match targets.target(self.game.of(protocol), port) {
            Some(target) => Ok((protocol, target)),
            None if targets.0.is_empty() => Err(CloseCode::NotForwarded),
            None => Err(CloseCode::NoSuchPort),
        }
    }

    /// Whether the client itself listens at one of the targets.
    fn loops(&self, client: SocketAddr, targets: &Game) -> bool {
        // Behind a relay, the client's address is the relay's, and says nothing of its machine.
        if client.port() != self.source {
            return false;
        }
        let same_machine = |target: SocketAddr| match ports::is_local(target.ip()) {
            true => ports::is_local(client.ip()),
            false => client.ip() == target.ip(),
        };
        Protocol::ALL.into_iter().any(|protocol| {
            let listeners = &self.game.of(protocol).0;
            let taken =
                |target: &&SocketAddr| listeners.iter().any(|&it| ports::takes(it, **target));
            let mut taken = targets.of(protocol).0.iter().filter(taken);
            taken.any(|&target| same_machine(target))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_port_at_both_ends_loops_only_on_one_machine() {
        let opening = Opening::read(b"udp;7777;5000;127.0.0.1:7777;").unwrap();
        assert_eq!(opening.bytes(), b"udp;7777;5000;127.0.0.1:7777;");
        let loops = |client: &str| opening.loops(client.parse().unwrap(), &opening.game);
        assert!(loops("127.0.0.1:5000"));
        assert!(!loops("192.0.2.1:5000") && !loops("127.0.0.1:6000"));
    }
}
