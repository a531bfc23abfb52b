//! The endpoint: all the connections on one socket.

mod control;
mod ending;
mod handoff;
mod handshake;
mod log;
mod migration;
mod peers;
mod power;
mod receive;
mod reset;
mod transmit;

use std::collections::VecDeque;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use log::Log;
use peers::{Peers, State};

use super::connection::Shared;
use super::crypto::{Secret, random};
use super::framing::segments::Segments;
use super::handoff::Reconnect;
use super::handshake::{Credential, Dialer, Listener};
use super::time::{RateLimit, nanos};
use super::{
    CloseReason, Config, EndpointStats, Error, Event, Identity, MessageId, PeerId, Route,
    SendOptions, Trust,
};

/// The most answers to OPENs, challenges and resets that wait to be sent.
const MAX_ANSWERS: usize = 1024;
/// The most RESETs a second, and at once: enough to tell a full server's clients within seconds.
const RESETS: (u64, u64) = (20_000, 512);

/// One end of any number of connections, with no socket and no clock.
///
/// Every `now` is the time since a moment of the caller's choice. After anything that changes the
/// endpoint, call [`poll_transmit`](Self::poll_transmit) and [`poll_event`](Self::poll_event) until
/// they have nothing more, and call them again by [`next_timeout`](Self::next_timeout).
///
/// ```
/// use std::time::Duration;
/// use pgtp::transport::{Admission, Config, Endpoint, Event, SecretKey};
///
/// let (key, now) = (SecretKey::generate(), Duration::ZERO);
/// let here: std::net::SocketAddr = "192.0.2.1:1000".parse()?;
/// let there: std::net::SocketAddr = "192.0.2.2:2000".parse()?;
/// let mut config = Config::default();
/// config.admission = Admission::Everyone;
/// let mut client = Endpoint::client(config.clone())?;
/// client.connect(now, there, key.public(), b"")?;
/// let mut server = Endpoint::server(config, key)?;
///
/// let mut datagram = Vec::new();
/// while client.poll_transmit(now, &mut datagram).is_some() {
///     server.handle_datagram(now, here, &datagram);
/// }
/// while server.poll_transmit(now, &mut datagram).is_some() {
///     client.handle_datagram(now, there, &datagram);
/// }
/// assert!(matches!(client.poll_event(), Some(Event::Connected { .. })));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Endpoint {
    shared: Shared,
    peers: Peers,
    listener: Option<Listener>,
    /// Signs the challenges to new addresses, and the reset tokens that no server's key does.
    secret: Secret,
    local_addr: SocketAddr,
    resets: RateLimit,
    segments: Segments,
    /// The datagram that is being handled came in segments.
    joined: bool,
    /// The segments that are to follow the last one sent.
    unsent_segments: VecDeque<(Route, Vec<u8>)>,
    /// A host says when its socket is empty. Otherwise each `poll_transmit` is taken to.
    hosted: bool,
    /// Datagrams for addresses that have no connection.
    answers: VecDeque<(Route, Vec<u8>)>,
    /// The counters of ended connections, and of datagrams that belonged to none.
    past: EndpointStats,
    /// The peers whose `Closed` event the game has not taken yet, live ones included.
    occupied: usize,
    /// The bytes that all connections hold in reassembly.
    held: usize,
    decrypted: Vec<u8>,
    log: Log,
    server_port: Option<u16>,
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("peers", &self.peers.slots.len())
            .finish_non_exhaustive()
    }
}

impl Endpoint {
    const UNBOUND: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

    /// An endpoint that makes connections and accepts none.
    pub fn client(config: Config) -> Result<Self, Error> {
        Self::new(config, None)
    }

    /// An endpoint that accepts connections. It can make them too.
    pub fn server(config: Config, identity: impl Into<Identity>) -> Result<Self, Error> {
        Self::new(config, Some(identity.into()))
    }

    fn new(config: Config, identity: Option<Identity>) -> Result<Self, Error> {
        let shared = Shared::new(config, identity.is_some())?;
        Ok(Self {
            peers: Peers::default(),
            listener: identity
                .map(|it| Listener::new(&shared.config, it))
                .transpose()?,
            shared,
            secret: Secret::new(random()),
            local_addr: Self::UNBOUND,
            resets: RateLimit::new(RESETS.0, RESETS.1),
            segments: Segments::default(),
            joined: false,
            unsent_segments: VecDeque::new(),
            hosted: false,
            answers: VecDeque::new(),
            past: EndpointStats::default(),
            occupied: 0,
            held: 0,
            decrypted: Vec::new(),
            log: Log::new(),
            server_port: None,
        })
    }

    /// Server: says which address its socket is bound to. Servers that share a key need that to tell
    /// their proofs of a [reset](CloseReason::Reset) apart. A [`Host`](crate::net::Host) does it.
    pub fn set_local_addr(&mut self, address: SocketAddr) {
        self.local_addr = address;
    }

    /// Lends it a clock that runs during its calls. [`coding_rate`](crate::transport::Limits::coding_rate)
    /// then bounds the time of heavy coding, and not only its bytes. A [`Host`](crate::net::Host) does it.
    pub fn set_stopwatch(&mut self, read: fn() -> Duration) {
        self.shared.coding.stopwatch = Some(read);
    }

    /// Says that no datagram was waiting at this time, so none that comes later has waited longer.
    pub(crate) fn note_socket_empty(&mut self, now: Duration) {
        self.set_time(now);
        (self.shared.polled_at, self.hosted) = (self.shared.now, true);
    }

    /// Says that the game has been away since then. Unless told, an endpoint goes by how late it is called.
    pub(crate) fn note_tick(&mut self, since: Duration, now: Duration) {
        self.shared.coding.note_tick(nanos(now), nanos(now - since));
    }

    /// How long the game goes between polls, as far as that is made up for.
    pub(crate) fn tick(&self, now: Duration) -> Duration {
        Duration::from_nanos(self.shared.coding.tick(nanos(now)))
    }

    /// Time never runs backwards, whatever the caller says.
    #[inline]
    pub(crate) fn set_time(&mut self, now: Duration) {
        self.shared.now = self.shared.now.max(nanos(now));
    }

    /// Starts to connect. [`Event::Connected`] or [`Event::Closed`] follows. The `token`, which
    /// may be empty, is shown to the server's game, and needs a named key.
    pub fn connect(
        &mut self,
        now: Duration,
        server: SocketAddr,
        trust: impl Into<Trust>,
        token: &[u8],
    ) -> Result<PeerId, Error> {
        self.set_time(now);
        let dialer = self.dialer(trust.into(), Credential::Token(token))?;
        match self.peers.find(server) {
            Some(slot) if self.peers.slots[slot].reported => self.end(slot, CloseReason::Replaced),
            Some(_) => return Err(Error::AddressInUse),
            None => {}
        }
        Ok(self.start_dialing(server, dialer, Reconnect::new(token)))
    }

    fn dialer(&self, trust: Trust, credential: Credential) -> Result<Box<Dialer>, Error> {
        Dialer::new(self.shared.now, &self.shared.config, trust, credential).map(Box::new)
    }

    fn start_dialing(
        &mut self,
        server: SocketAddr,
        dialer: Box<Dialer>,
        reconnect: Box<Reconnect>,
    ) -> PeerId {
        let slot = self.peers.insert(server.into(), State::Dialing(dialer));
        self.peers.slots[slot].reconnect = Some(reconnect);
        self.occupied += 1;
        self.peers.slots[slot].id
    }

    /// Queues a message. Those queued between two calls to `poll_transmit` share datagrams.
    #[inline]
    pub fn send(
        &mut self,
        now: Duration,
        peer: PeerId,
        data: &[u8],
        options: impl Into<SendOptions>,
    ) -> Result<MessageId, Error> {
        self.set_time(now);
        self.queue(peer, data, &options.into())
    }

    /// Queues one message for each of these peers, and gives what [`send`](Self::send) would for
    /// each, in their order. A peer that refuses it keeps it from no other.
    pub fn broadcast(
        &mut self,
        now: Duration,
        peers: impl IntoIterator<Item = PeerId>,
        data: &[u8],
        options: impl Into<SendOptions>,
    ) -> Vec<Result<MessageId, Error>> {
        self.set_time(now);
        let (peers, options) = (peers.into_iter(), options.into());
        peers.map(|peer| self.queue(peer, data, &options)).collect()
    }

    fn queue(
        &mut self,
        peer: PeerId,
        data: &[u8],
        options: &SendOptions,
    ) -> Result<MessageId, Error> {
        let Some(connection) = self.peers.sender(peer) else {
            let held = self.peers.reconnect(peer).and_then(Reconnect::held);
            return (held.ok_or(Error::NotConnected)?).push(self.shared.now, data, options);
        };
        connection.send(&mut self.shared, data, options)
    }

    /// The next event, in the order in which they happened.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        match self.shared.events.peek()? {
            Event::Message { peer, data, .. } => {
                let (peer, length) = (*peer, data.len());
                if (self.peers.connection(peer)).is_some_and(|it| it.mark_read(length)) {
                    self.peers.wake(peer.slot as usize);
                }
            }
            Event::Closed { .. } => self.occupied -= 1,
            _ => {}
        }
        self.shared.events.pop()
    }

    /// Whether [`poll_event`](Self::poll_event) has something.
    #[inline]
    #[doc(hidden)]
    pub fn has_events(&self) -> bool {
        !self.shared.events.is_empty()
    }
}
