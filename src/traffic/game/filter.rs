//! What the user says of the server.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::traffic::summary::Connection;
use crate::traffic::{Error, HostAddress, Ports, Protocol};

const LISTED: usize = 20;

/// Narrows the search for the game. By default it is what behaves most like one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// The server's ports, if there are any in it. All of them are taken.
    pub ports: Ports,
    /// The server's address. Without a port, its matches on all ports are taken.
    pub host: Option<HostAddress>,
    /// The server's protocol.
    pub protocol: Option<Protocol>,
    /// Takes the payloads as ENet's datagrams, and gives of each what ENet would give a compressor.
    pub enet: bool,
}

impl Filter {
    /// Whether it names a server in any way.
    pub fn is_narrow(&self) -> bool {
        !self.ports.is_empty() || self.host.is_some() || self.protocol.is_some()
    }

    /// Whether each end may be the server.
    pub(super) fn allows(&self, connection: &Connection) -> [bool; 2] {
        connection.ends.map(|end| {
            self.protocol
                .is_none_or(|protocol| protocol == connection.protocol)
                && (self.ports.is_empty() || self.ports.contains(end.port))
                && self.host.is_none_or(|host| host.owns(end))
        })
    }

    /// Says what there is instead.
    pub(super) fn error(&self, connections: &[Connection]) -> Error {
        let mut ends = connections.iter().flat_map(|it| it.ends);
        if let Some(host) = self.host.filter(|host| !ends.any(|end| host.owns(end))) {
            return Error::NoSuchHost(host);
        }
        let mut bytes = HashMap::<_, u64>::default();
        for connection in connections {
            for end in connection.ends {
                *bytes.entry((end.port, connection.protocol)).or_default() += connection.bytes();
            }
        }
        let mut ports: Vec<_> = bytes.into_iter().collect();
        ports.sort_unstable_by_key(|&(port, bytes)| (Reverse(bytes), port));
        let listed = ports.iter().take(LISTED);
        let mut names: Vec<_> = listed
            .map(|((port, kind), _)| format!("{kind} {port}"))
            .collect();
        if ports.len() > LISTED {
            names.push(format!("and {} more", ports.len() - LISTED));
        }
        let wanted = [
            self.protocol.map(|protocol| protocol.to_string()),
            (!self.ports.is_empty()).then(|| format!("port {}", self.ports)),
            self.host.map(|host| format!("at {host}")),
        ];
        Error::NoSuchPort {
            wanted: Vec::from_iter(wanted.into_iter().flatten()).join(" "),
            present: names.join(", "),
        }
    }
}
