//! A host for threads and game loops.

use std::io::{self, ErrorKind};
use std::net::ToSocketAddrs;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use mio::{Events, Interest, Poll, Token};
use socket2::SockRef;

use super::driver::connect_outcome;
use super::socket::{Socket, choose_server, wildcard_for};
use super::{Driver, Error};
use crate::transport::{Closed, Config, Endpoint, Event, Identity, PeerId, Trust};

/// A server or a client on one UDP socket, polled or blocking. Its methods are under [`Driver`].
pub type Host = Driver<Polled>;

pub struct Polled {
    socket: mio::net::UdpSocket,
    poll: Poll,
    events: Events,
}

impl Socket for Polled {
    fn adopt(socket: std::net::UdpSocket) -> io::Result<Self> {
        let (mut socket, poll) = (mio::net::UdpSocket::from_std(socket), Poll::new()?);
        (poll.registry()).register(&mut socket, Token(0), Interest::READABLE)?;
        Ok(Self {
            socket,
            poll,
            events: Events::with_capacity(1),
        })
    }

    fn handle(&self) -> SockRef<'_> {
        (&self.socket).into()
    }

    fn try_write<R>(&self, send: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.socket.try_io(send)
    }

    fn try_read<R>(&self, receive: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.socket.try_io(receive)
    }
}

impl Host {
    /// A server. `[::]:PORT` takes both IPv6 and IPv4, or whichever the machine has.
    pub fn listen(
        address: impl ToSocketAddrs,
        config: Config,
        identity: impl Into<Identity>,
    ) -> Result<Self, Error> {
        Ok(Self::bind(address, Endpoint::server(config, identity)?)?)
    }

    /// A client that has started to connect; `Connected` or `Closed` will be its first event. It
    /// blocks only to look up a name. The `token` may be empty.
    pub fn dial(
        server: impl ToSocketAddrs,
        config: Config,
        trust: impl Into<Trust>,
        token: &[u8],
    ) -> Result<(Self, PeerId), Error> {
        let server = choose_server(server.to_socket_addrs()?)?;
        let mut host = Self::bind(wildcard_for(server), Endpoint::client(config)?)?;
        let peer = host.dial_another(server, trust, token)?;
        Ok((host, peer))
    }

    /// As [`dial`](Self::dial), but blocks until the server has accepted.
    pub fn connect(
        server: impl ToSocketAddrs,
        config: Config,
        trust: impl Into<Trust>,
        token: &[u8],
    ) -> Result<(Self, PeerId), Error> {
        let (mut host, peer) = Self::dial(server, config, trust, token)?;
        loop {
            if let Some(outcome) = host.wait(None)?.and_then(connect_outcome) {
                return outcome.map(|()| (host, peer));
            }
        }
    }

    /// Blocks until there is an event, or returns nothing after `timeout`.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Option<Event>> {
        let end = timeout.map(|timeout| self.now().saturating_add(timeout));
        loop {
            let event = self.poll()?;
            let left = end.map(|end| end.saturating_sub(self.now()));
            if event.is_some() || left == Some(Duration::ZERO) {
                return Ok(event);
            }
            self.sleep(left)?;
        }
    }

    /// Returns when a datagram comes or a timer is due, and after `limit` at the latest.
    fn sleep(&mut self, limit: Option<Duration>) -> io::Result<()> {
        self.idle_since = None;
        let sleep = self.sleep_time().into_iter().chain(limit).min();
        let socket = &mut self.port.socket;
        match socket.poll.poll(&mut socket.events, sleep) {
            Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
            _ => Ok(()),
        }
    }

    /// Runs `work`, which may take any time, while another thread keeps the connections alive.
    ///
    /// Meanwhile peers are asked to wait, as by [`Endpoint::set_loading`]. Afterwards the game gets
    /// every reliable message, and none of the state that went stale.
    pub fn while_loading<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.endpoint.set_loading(true);
        let (running, ended) = mpsc::channel::<()>();
        let host = &mut *self;
        let outcome = thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(host.tend_loading()) == Err(RecvTimeoutError::Timeout) {}
            });
            // A panic drops it too.
            let _running = running;
            work()
        });
        self.end_loading();
        outcome
    }

    /// Closes every connection as [`Endpoint::shut_down`] does, blocks until all have ended, and says
    /// how each did.
    ///
    /// Messages that had arrived unread are left for [`poll`](Self::poll), since their senders take
    /// them as delivered. Later ones are not acknowledged. The counters can still be read.
    pub fn shutdown(&mut self, code: u32, text: &str) -> io::Result<Vec<(PeerId, Closed)>> {
        self.endpoint.shut_down(code, text);
        let mut endings = Vec::new();
        while !self.wind_down(&mut endings)? {
            self.sleep(None)?;
        }
        Ok(endings)
    }
}
