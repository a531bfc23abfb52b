//! Opens sockets, and chooses addresses.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use quinn_udp::UdpSocketState;
use socket2::{Domain, SockRef, Type};

/// The most datagrams in one send.
pub(super) const MAX_SEND: usize = 32;

/// Asked for each way, so that a burst outlasts a frame. The system may grant less.
const BUFFER: usize = 4 << 20;

/// A socket that never blocks. It is public only in name.
pub trait Socket: Sized {
    fn adopt(socket: UdpSocket) -> io::Result<Self>;
    fn handle(&self) -> SockRef<'_>;
    /// Runs a send, so that whatever waits on the socket learns if it would block.
    fn try_write<R>(&self, send: impl FnOnce() -> io::Result<R>) -> io::Result<R>;
    /// The same for receiving.
    fn try_read<R>(&self, receive: impl FnOnce() -> io::Result<R>) -> io::Result<R>;
}

/// Reads in batches, learns each datagram's local address, and forbids fragments. A system that lacks
/// any of the options for that, as Wine does, gets none of them.
pub(super) type Extras = Option<UdpSocketState>;

/// Binds the first address that will do. `[::]` takes IPv4 too, on every system that can, and IPv4
/// alone where there is no IPv6.
pub(super) fn bind(addresses: impl ToSocketAddrs) -> io::Result<(UdpSocket, Extras)> {
    let mut outcome = Err(no_address());
    for address in addresses.to_socket_addrs()? {
        outcome = outcome.or_else(|_| match bind_best(address) {
            Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED && !has_ipv6() => {
                bind_best((Ipv4Addr::UNSPECIFIED, address.port()).into())
            }
            outcome => outcome,
        });
    }
    outcome
}

pub(super) fn has_ipv6() -> bool {
    UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)).is_ok()
}

fn bind_best(address: SocketAddr) -> io::Result<(UdpSocket, Extras)> {
    let socket = bind_plain(address)?;
    let Ok(extras) = UdpSocketState::new((&socket).into()) else {
        // Some options may have been set, such as one that joins datagrams.
        drop(socket);
        return Ok((bind_plain(address)?, None));
    };
    Ok((socket, Some(extras)))
}

fn bind_plain(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // The socket works without any of these three.
    if address.is_ipv6() {
        _ = socket.set_only_v6(false);
    }
    _ = socket.set_recv_buffer_size(BUFFER);
    _ = socket.set_send_buffer_size(BUFFER);
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket.into())
}

fn no_address() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, "the name has no address")
}

/// Any port on any interface of the server's family.
pub(super) fn wildcard_for(server: SocketAddr) -> SocketAddr {
    match server {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    }
}

/// The first address that this machine has a route to, IPv4 first: more servers listen on it.
pub(super) fn choose_server(addresses: impl Iterator<Item = SocketAddr>) -> io::Result<SocketAddr> {
    let mut addresses: Vec<_> = addresses.map(as_answered).collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    // Connecting a UDP socket looks up the route and sends nothing.
    let routed = |&&server: &&SocketAddr| {
        UdpSocket::bind(wildcard_for(server))
            .and_then(|socket| socket.connect(server))
            .is_ok()
    };
    addresses
        .iter()
        .find(routed)
        .or(addresses.first())
        .copied()
        .ok_or_else(no_address)
}

/// The address that a datagram sent to this one is answered from.
pub(super) fn as_answered(mut address: SocketAddr) -> SocketAddr {
    address.set_ip(match address.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    });
    address
}

pub(super) fn is_busy(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// Whether an error from receiving is only about one datagram, as an ICMP message is.
pub(super) fn concerns_one_peer(error: &io::Error) -> bool {
    use ErrorKind::{
        ConnectionRefused, ConnectionReset, HostUnreachable, Interrupted, NetworkDown,
        NetworkUnreachable,
    };
    // These have no kind: WSAEMSGSIZE, and WSAENETRESET for an expired TTL.
    cfg!(windows) && matches!(error.raw_os_error(), Some(10040 | 10052))
        || matches!(
            error.kind(),
            ConnectionRefused
                | ConnectionReset
                | HostUnreachable
                | NetworkUnreachable
                | NetworkDown
                | Interrupted
        )
}

/// Whether an error from sending says that the system has taken the socket away, as phones do.
pub(super) fn is_killed(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, NotConnected};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | NotConnected)
}
