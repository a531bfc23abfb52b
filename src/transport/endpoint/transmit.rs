//! Whose turn it is to send, and when the next is.

use std::net::SocketAddr;
use std::time::Duration;

use super::Endpoint;
use super::peers::{State, Woken};
use crate::transport::Route;
use crate::transport::framing::segments;
use crate::transport::handshake::Listener;
use crate::transport::path::mtu::FLOOR;
use crate::transport::time::{NEVER, Time};

impl Endpoint {
    /// Runs the timers that are due. If there is a datagram to send, replaces the contents of
    /// `datagram` with it and returns its destination. Connections take turns.
    #[inline]
    pub fn poll_transmit(&mut self, now: Duration, datagram: &mut Vec<u8>) -> Option<SocketAddr> {
        self.poll_routed(now, datagram).map(|route| route.remote)
    }

    /// As [`poll_transmit`](Self::poll_transmit), with the address to send from.
    #[inline]
    pub fn poll_routed(&mut self, now: Duration, datagram: &mut Vec<u8>) -> Option<Route> {
        self.set_time(now);
        if !self.hosted {
            self.shared.polled_at = self.shared.now;
        }
        // Most calls find nothing to do.
        if self.shared.now < self.deadline() && self.shared.radio.is_none() {
            return None;
        }
        self.next_datagram(datagram)
    }

    fn next_datagram(&mut self, datagram: &mut Vec<u8>) -> Option<Route> {
        let now = self.shared.now;
        if !self.unsent_segments.is_empty() {
            return self.next_segment(datagram);
        }
        if self.shared.coding.deadline() <= now {
            self.resume_decoding();
        }
        if !self.radio_is_on() {
            return None;
        }
        self.peers.wake_due(now);
        while let Some((slot, woken)) = self.peers.next_ready() {
            if let Some(route) = self.transmit(slot, woken, datagram) {
                return Some(route);
            }
        }
        self.next_answer(datagram)
    }

    #[cold]
    fn next_segment(&mut self, datagram: &mut Vec<u8>) -> Option<Route> {
        let route;
        (route, *datagram) = self.unsent_segments.pop_front()?;
        Some(route)
    }

    #[inline(never)]
    fn resume_decoding(&mut self) {
        while let Some(peer) = self.shared.coding.next_turn(self.shared.now) {
            if self.peers.get(peer).is_some() {
                self.feed(peer.slot as usize, |connection, shared, _| {
                    connection.resume_decoding(shared);
                    0
                });
            }
        }
    }

    /// Once no connection has anything to send.
    #[inline(never)]
    fn next_answer(&mut self, datagram: &mut Vec<u8>) -> Option<Route> {
        self.rest_radio();
        if let Some(listener) = &mut self.listener {
            listener.expire(self.shared.now, &mut self.past);
        }
        let (route, answer) = self.answers.pop_front()?;
        answer.clone_into(datagram);
        self.past.total.sent.count_datagram(datagram);
        Some(route)
    }

    #[inline(always)]
    fn transmit(&mut self, slot: usize, woken: Woken, datagram: &mut Vec<u8>) -> Option<Route> {
        let peer = &mut self.peers.slots[slot];
        let route = peer.route;
        // An error is the time until which the peer has nothing to send.
        let next_turn = match &mut peer.state {
            State::Live(connection) => {
                let turn = connection.transmit(&mut self.shared, woken == Woken::BySend, datagram);
                if turn.is_none() && connection.has_ended() {
                    self.settle(slot);
                    return None;
                }
                turn.ok_or_else(|| connection.deadline())
            }
            State::Dialing(dialer) => match dialer.transmit(self.shared.now, datagram) {
                Ok(true) => {
                    self.past.total.sent.count_datagram(datagram);
                    Ok(dialer.deadline())
                }
                Ok(false) => Err(dialer.deadline()),
                Err(reason) => {
                    self.end(slot, reason);
                    return None;
                }
            },
        };
        let deadline = next_turn
            .map_err(|idle_until| self.peers.arm(slot, idle_until))
            .ok()?;
        self.peers.schedule(slot, self.shared.now, deadline);
        if datagram.len() > FLOOR {
            self.fit_to_path(slot, datagram);
        }
        Some(route)
    }

    /// Replaces a datagram that is too long for the path with the first of its segments.
    #[inline(never)]
    fn fit_to_path(&mut self, slot: usize, datagram: &mut Vec<u8>) {
        let peer = &self.peers.slots[slot];
        let length = match &peer.state {
            State::Live(connection) => connection.segment_length(datagram),
            State::Dialing(dialer) => dialer.segment_length(datagram),
        };
        if let Some(length) = length {
            let whole = std::mem::take(datagram);
            let mut segments = segments::cut(&whole, length);
            *datagram = segments.next().unwrap_or_default();
            (self.unsent_segments).extend(segments.map(|segment| (peer.route, segment)));
        }
    }

    /// The time by which `poll_transmit` should be called, which may have passed, or none if
    /// nothing is going on.
    pub fn next_timeout(&self) -> Option<Duration> {
        let time = self.radio_timeout(self.deadline());
        let time = time.min(self.shared.coding.deadline());
        (time != NEVER).then(|| Duration::from_nanos(time))
    }

    #[inline(always)]
    fn deadline(&self) -> Time {
        if !self.answers.is_empty() || !self.unsent_segments.is_empty() {
            return 0;
        }
        let listener = self.listener.as_ref().map_or(NEVER, Listener::deadline);
        (self.peers.deadline().min(listener)).min(self.shared.coding.deadline())
    }
}
