//! Gives an endpoint its turns at a socket: each is short, and none waits.

use std::collections::VecDeque;
use std::fmt;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, SystemTime};

use super::Error;
use super::batch::Incoming;
use super::clock::{self, Clock};
use super::port::Port;
use super::shedding::Shedder;
use super::socket::Socket;
use crate::transport::{Closed, Endpoint, Event, PeerId, Route};

/// Datagrams read between chances to send.
const BATCH: usize = 256;
/// The time that one poll or flush may take, so that a flood cannot hold the game's frame. Each
/// connection adds several times what a datagram each way costs, so that a crowd is still served.
const SLICE: Duration = Duration::from_millis(2);
const SLICE_PER_PEER: Duration = Duration::from_micros(15);
/// A game with a long tick has as much more to move in each, so a slice is at least this part of it.
const SLICES_PER_TICK: u32 = 5;
/// The system's timers stand still during a suspend, so the clock is read again this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// The longest that a host goes unserviced while its game loads.
const LOADING_REST: Duration = Duration::from_millis(5);
const BETWEEN_DATES: Duration = Duration::from_secs(1);
/// How soon a full send buffer is tried again.
const STALL: Duration = Duration::from_millis(1);

/// What every host can do without waiting. What a call causes is sent at the next poll or flush.
pub struct Driver<S> {
    pub(super) endpoint: Endpoint,
    pub(super) port: Port<S>,
    clock: Clock,
    /// When the endpoint is next told the date.
    date_due: Duration,
    /// The time spent receiving since a poll last found no event.
    receiving: Duration,
    /// When that was, unless this host has slept since.
    pub(super) idle_since: Option<Duration>,
    /// The socket may hold more datagrams.
    backlog: bool,
    /// Those that were read when the time ran out.
    carried: VecDeque<(Route, Vec<u8>)>,
    shedder: Shedder,
    /// The events that a shutdown has passed over, for the game to take.
    unread: VecDeque<Event>,
}

impl<S: Socket> Driver<S> {
    pub(super) fn bind(address: impl ToSocketAddrs, mut endpoint: Endpoint) -> io::Result<Self> {
        let port = Port::bind(address)?;
        if endpoint.is_server() {
            endpoint.name_server_port(port.address.port());
            endpoint.set_local_addr(port.address);
        }
        endpoint.set_stopwatch(clock::read);
        endpoint.note_date(Duration::ZERO, SystemTime::now());
        Ok(Self {
            endpoint,
            port,
            clock: Clock::start(),
            date_due: Duration::ZERO,
            receiving: Duration::ZERO,
            idle_since: None,
            backlog: false,
            carried: VecDeque::new(),
            shedder: Shedder::default(),
            unread: VecDeque::new(),
        })
    }

    /// The socket's own address.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.port.address)
    }

    /// The endpoint's time. It counts through a system suspend.
    pub fn now(&self) -> Duration {
        self.clock.now()
    }

    /// Goes on with a new socket at this address, such as `0.0.0.0:0`. A client's sealed connections
    /// follow. A socket that the system has killed is replaced without this.
    pub fn rebind(&mut self, address: impl ToSocketAddrs) -> io::Result<()> {
        self.port.rebind(&mut self.endpoint, address)
    }

    fn slice(&self, now: Duration) -> Duration {
        let least = SLICE + SLICE_PER_PEER * self.endpoint.peer_count() as u32;
        least.max(self.endpoint.tick(now) / SLICES_PER_TICK)
    }

    /// Sends what is due. Call it at the end of a frame. What the socket does not take, or what is
    /// left after about 2 ms and 15 µs for each connection, or a fifth of the game's tick if that is
    /// longer, goes at the next poll or flush.
    pub fn flush(&mut self) {
        let now = self.now();
        self.flush_until(now, now + self.slice(now));
    }

    fn flush_until(&mut self, now: Duration, end: Duration) {
        let (mut more, mut first) = (true, true);
        while self.port.send(&mut self.endpoint, now) && more {
            self.port.outgoing.fill(self.port.address, |datagram| {
                more = std::mem::take(&mut first) || self.clock.now() < end;
                let route = more.then(|| self.endpoint.poll_routed(now, datagram))?;
                more = route.is_some();
                route
            });
        }
    }

    /// Receives, sends, and returns the next event, without blocking. A game loop calls it until
    /// it returns nothing. Under a flood it still comes to that, once it has spent as long on
    /// receiving as a [`flush`](Self::flush) may take.
    pub fn poll(&mut self) -> io::Result<Option<Event>> {
        if !self.unread.is_empty() {
            return Ok(self.unread.pop_front());
        }
        if let Some(since) = self.idle_since.take() {
            self.endpoint.note_tick(since, self.now());
        }
        if !self.endpoint.has_events() {
            self.service(|endpoint| endpoint.has_events())?;
        }
        let event = self.endpoint.poll_event();
        if event.is_none() {
            (self.receiving, self.idle_since) = (Duration::ZERO, Some(self.now()));
        }
        Ok(event)
    }

    /// Receives and sends, and leaves every event for later.
    fn tend(&mut self) -> io::Result<()> {
        self.receiving = Duration::ZERO;
        self.service(|_| false)
    }

    /// Receives and sends by turns, for at most one slice, until the socket is empty or it is `done`.
    fn service(&mut self, done: fn(&Endpoint) -> bool) -> io::Result<()> {
        let mut now = self.now();
        let slice = self.slice(now);
        let end = now + slice;
        if now >= self.date_due {
            self.date_due = now + BETWEEN_DATES;
            self.endpoint.note_date(now, SystemTime::now());
        }
        loop {
            self.port.renew(&mut self.endpoint, now)?;
            self.backlog = true;
            if self.receiving < slice {
                // Half of the time that is left is kept for answering.
                Incoming::with(|incoming| self.receive(incoming, now, (now + end) / 2));
                let before = std::mem::replace(&mut now, self.now());
                self.receiving += now - before;
            }
            self.flush_until(now, end);
            if done(&self.endpoint) || !self.backlog && self.port.killed.is_none() {
                return Ok(());
            }
            now = self.now();
            if now >= end || self.receiving >= slice {
                self.shedder.time_ran_out(now);
                return Ok(());
            }
        }
    }

    fn receive(&mut self, incoming: &mut Incoming, mut now: Duration, end: Duration) {
        while let Some((route, datagram)) = self.carried.pop_front() {
            now = self.take(now, route, &datagram);
            if now >= end {
                return;
            }
        }
        let mut count = 0;
        while count < BATCH {
            self.backlog = self.port.receive(incoming);
            now = self.now();
            if !self.backlog {
                self.shedder.socket_is_empty();
                return self.endpoint.note_socket_empty(now);
            }
            for (route, datagram) in incoming.datagrams() {
                if self.sheds(now, route) {
                    continue;
                } else if count == 0 || now < end {
                    now = self.take(now, route, datagram);
                } else {
                    self.carried.push_back((route, datagram.to_vec()));
                }
                count += 1;
            }
            if now >= end {
                return;
            }
        }
    }

    fn sheds(&mut self, now: Duration, route: Route) -> bool {
        let peers = self.endpoint.peer_count();
        let sheds = self.endpoint.is_server() && self.shedder.drops(now, route.remote, peers);
        if sheds {
            self.endpoint.count_shed();
        }
        sheds
    }

    /// Handles a datagram, and returns the time afterwards.
    fn take(&mut self, now: Duration, route: Route, datagram: &[u8]) -> Duration {
        self.endpoint.handle_datagram(now, route, datagram);
        self.now()
    }

    /// After a poll with no event: how long to sleep unless a datagram comes. None is for ever.
    pub(super) fn sleep_time(&self) -> Option<Duration> {
        if self.backlog || self.port.killed.is_some() {
            return Some(Duration::ZERO);
        }
        if !self.port.outgoing.is_empty() {
            return Some(STALL);
        }
        self.endpoint
            .next_timeout()
            .map(|time| time.saturating_sub(self.now()).min(LONGEST_SLEEP))
    }

    /// One turn while the game loads. Returns the time until the next.
    pub(super) fn tend_loading(&mut self) -> Duration {
        // A socket that has failed is tried again, and the game's next poll reports it.
        let sleep_time = self.tend().ok().and_then(|()| self.sleep_time());
        sleep_time.map_or(LOADING_REST, |sleep_time| sleep_time.min(LOADING_REST))
    }

    pub(super) fn end_loading(&mut self) {
        self.endpoint.set_loading(false);
        self.flush();
    }

    /// One turn of a shutdown. Says whether every connection has ended.
    pub(super) fn wind_down(&mut self, endings: &mut Vec<(PeerId, Closed)>) -> io::Result<bool> {
        self.tend()?;
        while let Some(event) = self.endpoint.poll_event() {
            match event {
                Event::Closed { peer, closed } => endings.push((peer, *closed)),
                Event::Message { .. } | Event::Receipt { .. } => self.unread.push_back(event),
                _ => {}
            }
        }
        Ok(self.endpoint.peers().next().is_none())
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

impl<S> fmt::Debug for Driver<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.fmt(f)
    }
}
