//! Moves datagrams between an endpoint and a socket, without ever waiting.

use std::fmt;
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

use quinn_udp::{RecvMeta, Transmit, UdpSocketState};

use super::Error;
use super::socket::{Socket, as_answered, concerns_one_peer};
use crate::transport::{
    self, Closed, Endpoint, Event, MessageId, PeerId, Route, SendOptions, Trust,
};

/// Datagrams read between chances to send.
const BATCH: usize = 256;
/// Batches in one poll, so that a flood cannot hold the game's frame for long.
const MAX_BATCHES: usize = 32;
/// How soon a full send buffer is tried again.
const STALL: Duration = Duration::from_millis(1);

/// What every host can do without waiting. It also has all the methods of its [`Endpoint`], such as
/// `accept`, `close` and `stats`; what they cause is sent at the next poll or flush.
pub struct Driver<S> {
    endpoint: Endpoint,
    pub(super) socket: S,
    /// Learns and sets the local address of each datagram.
    udp: UdpSocketState,
    ipv6: bool,
    started: Instant,
    incoming: Box<[u8]>,
    outgoing: Vec<u8>,
    /// Where `outgoing` is bound, if the socket had no room for it.
    stalled: Option<Route>,
    /// The socket may hold more datagrams.
    backlog: bool,
}

impl<S: Socket> Driver<S> {
    pub(super) fn with_socket(endpoint: Endpoint, socket: S) -> io::Result<Self> {
        Ok(Self {
            endpoint,
            udp: UdpSocketState::new(socket.handle())?,
            ipv6: socket.address()?.is_ipv6(),
            socket,
            started: Instant::now(),
            // Any datagram fits, so none is ever cut to a length that looks valid.
            incoming: vec![0; 1 << 16].into(),
            outgoing: Vec::new(),
            stalled: None,
            backlog: false,
        })
    }

    /// The socket's own address.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.address()
    }

    /// The endpoint's time.
    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    /// Starts one more connection from this socket; see [`Endpoint::connect`].
    pub fn open(
        &mut self,
        server: SocketAddr,
        trust: impl Into<Trust>,
        token: &[u8],
    ) -> Result<PeerId, transport::Error> {
        self.endpoint
            .connect(self.now(), as_answered(server), trust, token)
    }

    /// Queues a message. It leaves, bundled with others, at the next flush, or at the next poll or
    /// wait that finds no event ready.
    pub fn send(
        &mut self,
        peer: PeerId,
        data: &[u8],
        options: impl Into<SendOptions>,
    ) -> Result<MessageId, transport::Error> {
        self.endpoint.send(self.now(), peer, data, options)
    }

    /// Sends all that is due, as far as the socket takes it. Call it at the end of a frame.
    pub fn flush(&mut self) {
        let now = self.now();
        while let Some(route) = self
            .stalled
            .take()
            .or_else(|| self.endpoint.poll_routed(now, &mut self.outgoing))
        {
            match self.try_send(route) {
                Ok(()) => {}
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    self.stalled = Some(route);
                    return;
                }
                // No route, a firewall, a bad address: to the protocol, all are loss.
                Err(error) => self.endpoint.count_unsendable(route.remote, &error),
            }
        }
    }

    fn try_send(&self, route: Route) -> io::Result<()> {
        let transmit = Transmit {
            destination: match route.remote {
                SocketAddr::V4(to) if self.ipv6 => (to.ip().to_ipv6_mapped(), to.port()).into(),
                to => to,
            },
            ecn: None,
            contents: &self.outgoing,
            segment_size: None,
            src_ip: route.local,
        };
        self.socket
            .try_write(|| self.udp.try_send(self.socket.handle(), &transmit))
    }

    /// Receives, sends, and returns the next event, without blocking. A game loop calls it until
    /// it returns nothing.
    pub fn poll(&mut self) -> io::Result<Option<Event>> {
        for _ in 0..MAX_BATCHES {
            if self.endpoint.has_events() {
                break;
            }
            self.receive()?;
            self.flush();
            if !self.backlog {
                break;
            }
        }
        Ok(self.endpoint.poll_event())
    }

    fn receive(&mut self) -> io::Result<()> {
        self.backlog = true;
        let mut count = 0;
        while count < BATCH {
            match self.try_receive() {
                Ok(datagrams) => count += datagrams,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.backlog = false;
                    break;
                }
                Err(error) if concerns_one_peer(&error) => count += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Reads once, and says how many datagrams the system had joined together.
    fn try_receive(&mut self) -> io::Result<usize> {
        let mut meta = [RecvMeta::default()];
        self.socket.try_read(|| {
            let buffers = &mut [IoSliceMut::new(&mut self.incoming)];
            self.udp.recv(self.socket.handle(), buffers, &mut meta)
        })?;
        let [
            RecvMeta {
                addr: mut remote,
                dst_ip: local,
                len,
                stride,
                ..
            },
        ] = meta;
        remote.set_ip(remote.ip().to_canonical());
        let (now, stride) = (self.now(), stride.max(1));
        // An empty datagram is one too.
        let starts = (0..len.max(1)).step_by(stride);
        let count = starts.len();
        for start in starts {
            let datagram = &self.incoming[start..len.min(start + stride)];
            self.endpoint
                .handle_datagram(now, Route { remote, local }, datagram);
        }
        Ok(count)
    }

    /// After a poll with no event: how long to sleep unless a datagram comes. None is for ever.
    pub(super) fn patience(&self) -> Option<Duration> {
        match self.stalled {
            _ if self.backlog => Some(Duration::ZERO),
            Some(_) => Some(STALL),
            None => self
                .endpoint
                .next_timeout()
                .map(|time| time.saturating_sub(self.now())),
        }
    }

    /// Closes everything, and takes no new connections.
    pub(super) fn begin_shutdown(&mut self, code: u32, text: &str) {
        // A client has nothing to stop.
        _ = self.endpoint.set_accepting(false);
        self.endpoint.close_all(code, text);
    }

    pub(super) fn is_shut_down(&self) -> bool {
        !self.endpoint.has_events() && self.endpoint.peers().next().is_none()
    }
}

/// What an event says of a client's only attempt to connect.
pub(super) fn connect_outcome(event: Event) -> Option<Result<(), Error>> {
    match event {
        Event::Connected { .. } => Some(Ok(())),
        Event::Closed { closed, .. } => Some(Err(Error::NotConnected(closed))),
        _ => None,
    }
}

pub(super) fn ending(event: Event) -> Option<(PeerId, Closed)> {
    match event {
        Event::Closed { peer, closed } => Some((peer, *closed)),
        _ => None,
    }
}

impl<S> fmt::Debug for Driver<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.fmt(f)
    }
}

impl<S> Deref for Driver<S> {
    type Target = Endpoint;

    fn deref(&self) -> &Endpoint {
        &self.endpoint
    }
}

impl<S> DerefMut for Driver<S> {
    fn deref_mut(&mut self) -> &mut Endpoint {
        &mut self.endpoint
    }
}
