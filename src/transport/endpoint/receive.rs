//! Finds whom a datagram is for: a connection, a handshake, or nobody.

use std::net::SocketAddr;
use std::time::Duration;

use super::Endpoint;
use super::peers::State;
use crate::transport::connection::{Connection, Shared};
use crate::transport::framing::{Arrival, Discard};
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::{Cursor, Header, Reset, Segment, Type};
use crate::transport::{MAX_DATAGRAM, Route};

impl Endpoint {
    /// Takes a datagram. Whatever its bytes, one that is not valid is only counted.
    pub fn handle_datagram(&mut self, now: Duration, from: impl Into<Route>, datagram: &[u8]) {
        self.set_time(now);
        let route = from.into();
        let slot = self.peers.find(route.remote);
        self.handle(slot, route, datagram);
    }

    fn handle(&mut self, slot: Option<usize>, route: Route, datagram: &[u8]) {
        let mut cursor = Cursor(datagram);
        let outcome = match Header::read(&mut cursor) {
            Ok(header) if datagram.len() <= MAX_DATAGRAM => match header.kind {
                Type::Open if header.id => Err(Discard::Malformed),
                Type::Open if header.ack => self.handle_answer(slot, cursor),
                Type::Open => self.handle_open(slot, route, cursor),
                Type::Reset => (Reset::read(&header, cursor).map_err(Discard::from))
                    .and_then(|reset| self.handle_reset(slot, route, reset)),
                Type::Segment => match self.handle_segment(slot, route, cursor) {
                    Ok(()) => return,
                    malformed => malformed,
                },
                _ => return self.handle_framed(slot, route, header, datagram),
            },
            _ => Err(Discard::Malformed),
        };
        match outcome {
            Ok(()) => self.past.total.received.count_datagram(datagram),
            Err(why) => self.count_drop(slot, route.remote, why),
        }
    }

    #[inline(never)]
    fn handle_segment(
        &mut self,
        slot: Option<usize>,
        route: Route,
        cursor: Cursor,
    ) -> Result<(), Discard> {
        let segment = Segment::read(cursor).ok().filter(|_| !self.joined);
        let segment = segment.ok_or(Discard::Malformed)?;
        if let Some(datagram) = self.segments.add(route.remote, &segment) {
            self.joined = true;
            self.handle(slot, route, &datagram);
            self.joined = false;
        }
        Ok(())
    }

    fn count_drop(&mut self, slot: Option<usize>, from: SocketAddr, why: Discard) {
        match slot.and_then(|slot| self.peers.slots[slot].state.live_mut()) {
            Some(connection) => connection.on_discarded(why),
            None => why.count(&mut self.past.total.drops),
        }
        self.log.dropped(self.shared.now, from, &why);
    }

    #[inline(always)]
    fn handle_framed(
        &mut self,
        slot: Option<usize>,
        route: Route,
        header: Header,
        datagram: &[u8],
    ) {
        let (mut outcome, in_segments) = (Err(Discard::Unexpected), self.joined);
        if let Some(slot) = slot {
            self.feed(
                slot,
                #[inline(always)]
                |connection, shared, scratch| {
                    let arrival = connection.open(shared.now, header, datagram, scratch);
                    outcome = arrival.as_ref().map(drop).map_err(|why| *why);
                    if matches!(outcome, Ok(()) | Err(Discard::Replayed)) {
                        connection.on_proven_path();
                    }
                    match &arrival {
                        Ok(arrival) => connection.receive(shared, arrival, datagram, in_segments),
                        Err(_) => NEVER,
                    }
                },
            );
        }
        if let Err(why) = outcome {
            self.handle_stray(slot, route, header, datagram, why);
        }
    }

    /// Takes a datagram that the connection at its address, if there is one, did not.
    #[inline(never)]
    fn handle_stray(
        &mut self,
        slot: Option<usize>,
        route: Route,
        header: Header,
        datagram: &[u8],
        why: Discard,
    ) {
        let mut decrypted = std::mem::take(&mut self.decrypted);
        if !self.handle_migration(route, header, datagram, &mut decrypted)
            && let Err(why) = self.handle_proof(route, header, datagram, &mut decrypted, why)
        {
            self.count_drop(slot, route.remote, why);
            if slot.is_none() && matches!(why, Discard::Unexpected) {
                self.send_reset(route, Reset::Unknown);
            }
        }
        self.decrypted = decrypted;
    }

    #[inline(never)]
    pub(super) fn deliver(&mut self, slot: usize, arrival: &Arrival, datagram: &[u8]) {
        let in_segments = self.joined;
        self.feed(slot, |connection, shared, _| {
            connection.receive(shared, arrival, datagram, in_segments)
        });
    }

    /// Lets a connection take something in, and sees to what follows. `take` is lent a buffer to
    /// decrypt into, and says when it needs a turn to send, besides the timers that are set.
    #[inline(always)]
    pub(super) fn feed(
        &mut self,
        slot: usize,
        take: impl FnOnce(&mut Connection, &mut Shared, &mut Vec<u8>) -> Time,
    ) {
        let peer = &mut self.peers.slots[slot];
        let State::Live(connection) = &mut peer.state else {
            return;
        };
        let before = connection.reassembly_bytes();
        let turn = take(connection, &mut self.shared, &mut self.decrypted);
        let held = connection.reassembly_bytes();
        if held != before {
            self.held = self.held - before + held;
            if before == 0 {
                peer.holding_since = self.shared.now;
            }
        }
        if connection.has_ended() {
            self.settle(slot);
        } else {
            self.peers.schedule(slot, self.shared.now, turn);
        }
        if held > before && self.held > self.shared.config.limits.total_receive_budget {
            self.evict();
        }
    }

    /// Closes the peer that has held more than its share of reassembly for longest. One whose
    /// messages get finished is thus spared while others sit on theirs.
    #[cold]
    fn evict(&mut self) {
        let share = self.shared.config.limits.total_receive_budget / self.peers.slots.len().max(1);
        let slots = self.peers.slots.iter_mut();
        let holders = slots.filter_map(|(slot, peer)| match &mut peer.state {
            State::Live(it) if it.reassembly_bytes() > share => {
                Some((peer.holding_since, slot, it))
            }
            _ => None,
        });
        if let Some((_, slot, connection)) = holders.min_by_key(|(since, ..)| *since) {
            connection.fault("it took more than its share of the memory for reassembly");
            self.settle(slot);
        }
    }
}
