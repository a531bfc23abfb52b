//! The addresses at which an end takes or forwards one protocol.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::str::FromStr;
use std::{fmt, io};

use pgtp::traffic::Ports;
use socket2::{Domain, Socket, Type};

/// For each protocol. `connect` has a socket for each.
const MAX_PORTS: usize = 1000;

/// In the order of their ports. As text, it is `[HOST:]PORTS` for each host, with spaces between.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortList(pub Vec<SocketAddr>);

impl PortList {
    pub fn join(addresses: impl IntoIterator<Item = SocketAddr>) -> Result<Self, String> {
        let mut all = Vec::from_iter(addresses.into_iter().take(MAX_PORTS + 1));
        all.sort_by_key(SocketAddr::port);
        let repeated =
            |pair: &&[SocketAddr]| pair[0].port() == pair[1].port() && pair[0].port() != 0;
        match all.windows(2).find(repeated) {
            _ if all.len() > MAX_PORTS => {
                Err(format!("a protocol takes at most {MAX_PORTS} ports"))
            }
            Some(pair) => Err(format!("port {} is named twice", pair[0].port())),
            None => Ok(Self(all)),
        }
    }

    /// What a user wrote, whose host may be a name.
    pub fn resolve(text: &str) -> Result<Self, String> {
        Self::parse(text, |host| {
            let found = (host, 0)
                .to_socket_addrs()
                .map_err(|error| error.to_string())?;
            // More games listen on IPv4.
            let first = found.min_by_key(SocketAddr::is_ipv6);
            Ok(first.ok_or("the name has no address")?)
        })
    }

    fn parse(
        text: &str,
        find: impl Fn(&str) -> Result<SocketAddr, String>,
    ) -> Result<Self, String> {
        let (host, ports) = match text.rsplit_once(':') {
            Some((host, ports)) => match format!("{host}:0").parse() {
                Ok(numeric) => (numeric, ports),
                Err(_) => (find(host)?, ports),
            },
            None => ((Ipv4Addr::LOCALHOST, 0).into(), text),
        };
        Self::join(ports.parse::<Ports>()?.iter().map(|port| {
            let mut address = host;
            address.set_port(port);
            address
        }))
    }

    fn find(&self, port: u16) -> Option<usize> {
        self.0.binary_search_by_key(&port, SocketAddr::port).ok()
    }

    /// The target for one of a client's ports. Ports go by number. If the ends have none in common
    /// but name equally many, they pair off in order.
    pub fn target(&self, client: &Self, port: u16) -> Option<SocketAddr> {
        let shared = client.0.iter().any(|it| self.find(it.port()).is_some());
        let index = match !shared && client.0.len() == self.0.len() {
            true => client.find(port),
            false => self.find(port),
        };
        Some(self.0[index?])
    }
}

impl FromStr for PortList {
    type Err = String;

    /// It looks up no name, since the text may be a client's.
    fn from_str(text: &str) -> Result<Self, String> {
        text.split_whitespace()
            .try_fold(Self::default(), |all, group| {
                let more = Self::parse(group, |_| Err("not an IP address".into()))?;
                Self::join(all.0.into_iter().chain(more.0))
            })
    }
}

impl fmt::Display for PortList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = self.0.chunk_by(|a, b| a.ip() == b.ip()).map(|group| {
            let ports = Ports::from_iter(group.iter().map(SocketAddr::port));
            match group[0].ip() {
                IpAddr::V4(ip) => format!("{ip}:{ports}"),
                IpAddr::V6(ip) => format!("[{ip}]:{ports}"),
            }
        });
        f.write_str(&Vec::from_iter(groups).join(" "))
    }
}

/// A socket that never blocks. `[::]` takes IPv4 too, which Windows must be told.
pub fn bind(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    _ = socket.set_only_v6(false);
    // A restart need not wait for old connections. On Windows, this would let two programs share a port.
    _ = socket.set_reuse_address(cfg!(unix) && kind == Type::STREAM);
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

/// A UDP socket that never blocks, connected from a port that the system chooses.
pub fn connect(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    _ = socket.set_only_v6(false);
    socket.connect(&address.into())?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

/// Whether this machine has the address. Nothing is sent.
pub fn is_local(ip: IpAddr) -> bool {
    // Some machines let a socket bind any address, so this asks where the route to it starts.
    let ip = ip.to_canonical();
    let source = connect((ip, 9).into()).and_then(|it| it.local_addr());
    ip.is_loopback() || ip.is_unspecified() || source.is_ok_and(|source| source.ip() == ip)
}

/// Whether what this machine sends to `to` comes back to its own `listener`.
pub fn feeds(listener: SocketAddr, to: SocketAddr) -> bool {
    takes(listener, to) && is_local(to.ip())
}

/// Whether a socket that is bound to `listener` gets what is sent to `to`, if that is an address of
/// its own machine.
pub fn takes(listener: SocketAddr, to: SocketAddr) -> bool {
    let [bound, sent] = [listener, to].map(|address| address.ip().to_canonical());
    let wildcard = bound.is_unspecified() && (bound.is_ipv6() || sent.is_ipv4());
    // What is sent to a wildcard goes to loopback.
    let same = bound == sent
        || sent.is_unspecified() && bound.is_loopback() && bound.is_ipv4() == sent.is_ipv4();
    listener.port() == to.port() && (wildcard || same)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ports(text: &str) -> PortList {
        text.parse().unwrap()
    }

    #[test]
    fn text_reads_back() {
        let text = "127.0.0.1:7,9-11 [::1]:20";
        assert_eq!(ports("[::1]:20 9-11,7").to_string(), text);
        assert_eq!(ports(text).0.len(), 5);
        for bad in ["7 [::1]:7", "1-1001", "localhost:7", "9-7"] {
            assert!(bad.parse::<PortList>().is_err(), "{bad}");
        }
    }

    #[test]
    fn ports_go_by_number_or_else_in_order() {
        let target = |client, port| Some(ports("10-12").target(&ports(client), port)?.port());
        assert_eq!(target("11", 11), Some(11));
        assert_eq!(target("20,30,40", 30), Some(11));
        assert_eq!(target("11-13", 12), Some(12));
        assert_eq!(target("11-13", 13), None);
        assert_eq!(target("20", 20), None);
    }
}
