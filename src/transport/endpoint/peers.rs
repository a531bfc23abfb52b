//! The table of peers, and which of them need attention. An idle one costs no time.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::net::SocketAddr;

use foldhash::HashMap;
use slab::Slab;

use crate::transport::connection::Connection;
use crate::transport::handoff::Reconnect;
use crate::transport::handshake::Dialer;
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::Attempt;
use crate::transport::{PeerId, Route};

pub(super) enum State {
    Dialing(Box<Dialer>),
    Live(Box<Connection>),
}

impl State {
    pub fn live(&self) -> Option<&Connection> {
        match self {
            Self::Live(connection) => Some(connection),
            Self::Dialing(_) => None,
        }
    }

    #[inline]
    pub fn live_mut(&mut self) -> Option<&mut Connection> {
        match self {
            Self::Live(connection) => Some(connection),
            Self::Dialing(_) => None,
        }
    }
}

/// Why a peer is to have a turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Woken {
    /// Only because the game has sent something. All its timers are set, and none is due.
    BySend,
    Otherwise,
}

pub(super) struct Peer {
    pub id: PeerId,
    pub route: Route,
    pub state: State,
    /// On a server, the OPEN that led to this connection.
    pub attempt: Option<Attempt>,
    /// On a client, what it needs to go on to another server.
    pub reconnect: Option<Box<Reconnect>>,
    /// The connection id by which a server finds a sealed client that has moved.
    migration_id: Option<[u8; 4]>,
    /// Since when it has held something in reassembly, if it does.
    pub holding_since: Time,
    /// The game has been given `Closed`, and only the goodbyes remain.
    pub reported: bool,
    /// Set while it is in the line for sending.
    ready: Option<Woken>,
    /// The earliest timer that is set for it.
    armed: Time,
}

#[derive(Default)]
pub(super) struct Peers {
    pub slots: Slab<Peer>,
    by_address: HashMap<SocketAddr, usize>,
    /// Ids are random, so two may be the same.
    by_id: BTreeSet<([u8; 4], usize)>,
    /// Datagrams tend to come in runs from one peer.
    last_found: Option<(SocketAddr, usize)>,
    next_serial: u64,
    ready: VecDeque<usize>,
    /// A timer is never moved later or removed: it fires, and its peer sets the next.
    timers: BinaryHeap<Reverse<(Time, usize)>>,
}

impl Peers {
    pub fn next_id(&self) -> PeerId {
        PeerId {
            serial: self.next_serial,
            slot: self.slots.vacant_key() as u32,
        }
    }

    /// Adds the peer that `next_id` named, and returns its slot.
    pub fn insert(&mut self, route: Route, state: State) -> usize {
        let id = self.next_id();
        self.next_serial += 1;
        let migration_id = state
            .live()
            .filter(|connection| connection.may_migrate())
            .map(Connection::id);
        let slot = self.slots.insert(Peer {
            id,
            route,
            state,
            attempt: None,
            reconnect: None,
            migration_id,
            holding_since: 0,
            reported: false,
            ready: None,
            armed: NEVER,
        });
        self.by_id.extend(migration_id.map(|id| (id, slot)));
        self.reroute(slot, route);
        slot
    }

    pub fn remove(&mut self, slot: usize) {
        self.release_address(slot);
        if let Some(id) = self.slots.remove(slot).migration_id {
            self.by_id.remove(&(id, slot));
        }
    }

    /// Gives a peer an address. Whoever had it keeps its connection, and may prove another.
    pub fn reroute(&mut self, slot: usize, route: Route) {
        self.release_address(slot);
        self.slots[slot].route = route;
        self.by_address.insert(route.remote, slot);
        self.wake(slot);
    }

    fn release_address(&mut self, slot: usize) {
        let address = self.slots[slot].route.remote;
        if self.by_address.get(&address) == Some(&slot) {
            self.by_address.remove(&address);
        }
        self.last_found = None;
    }

    #[inline(always)]
    pub fn find(&mut self, address: SocketAddr) -> Option<usize> {
        if self.last_found.is_none_or(|(last, _)| last != address) {
            self.last_found = Some((address, *self.by_address.get(&address)?));
        }
        self.last_found.map(|(_, slot)| slot)
    }

    /// The first slot from this one on whose client has this connection id.
    pub fn find_migrating(&self, id: [u8; 4], from: usize) -> Option<usize> {
        let mut found = self.by_id.range((id, from)..=(id, usize::MAX));
        found.next().map(|(_, slot)| *slot)
    }

    /// The peer, unless its connection is over.
    pub fn get(&self, id: PeerId) -> Option<&Peer> {
        self.slots
            .get(id.slot as usize)
            .filter(|peer| peer.id == id && !peer.reported)
    }

    /// What a client keeps for this peer, unless its connection is over.
    pub fn reconnect(&mut self, id: PeerId) -> Option<&mut Reconnect> {
        self.get(id)?;
        self.slots[id.slot as usize].reconnect.as_deref_mut()
    }

    #[inline]
    pub fn connection(&mut self, id: PeerId) -> Option<&mut Connection> {
        let peer = self.slots.get_mut(id.slot as usize)?;
        (peer.id == id && !peer.reported).then(|| peer.state.live_mut())?
    }

    /// The same, for a change after which it needs a turn to send.
    pub fn woken(&mut self, id: PeerId) -> Option<&mut Connection> {
        self.connection(id)?;
        self.wake(id.slot as usize);
        self.connection(id)
    }

    /// Puts a peer at the back of the line for sending, unless it is in it.
    #[inline]
    pub fn wake(&mut self, slot: usize) {
        if self.slots[slot].ready.replace(Woken::Otherwise).is_none() {
            self.ready.push_back(slot);
        }
    }

    /// The connection, which gets a turn to send what it is about to be given.
    #[inline]
    pub fn sender(&mut self, id: PeerId) -> Option<&mut Connection> {
        let peer = self.slots.get_mut(id.slot as usize)?;
        let connection = peer.state.live_mut()?;
        if peer.id != id || peer.reported {
            return None;
        }
        if peer.ready.is_none() {
            peer.ready = Some(Woken::BySend);
            self.ready.push_back(id.slot as usize);
        }
        Some(connection)
    }

    #[inline]
    pub fn wake_due(&mut self, now: Time) {
        if self.timers.peek().is_some_and(|timer| timer.0.0 <= now) {
            self.run_timers(now);
        }
    }

    #[inline(never)]
    fn run_timers(&mut self, now: Time) {
        while let Some(&Reverse((time, slot))) = self.timers.peek().filter(|timer| timer.0.0 <= now)
        {
            self.timers.pop();
            if let Some(peer) = self.slots.get_mut(slot).filter(|peer| peer.armed == time) {
                peer.armed = NEVER;
                self.wake(slot);
            }
        }
    }

    #[inline]
    pub fn next_ready(&mut self) -> Option<(usize, Woken)> {
        loop {
            let slot = self.ready.pop_front()?;
            if let Some(woken) = self.slots.get_mut(slot).and_then(|peer| peer.ready.take()) {
                return Some((slot, woken));
            }
        }
    }

    #[inline]
    pub fn arm(&mut self, slot: usize, time: Time) {
        let armed = &mut self.slots[slot].armed;
        if time < *armed {
            *armed = time;
            self.timers.push(Reverse((time, slot)));
        }
    }

    /// Wakes a peer at this time, or at once if that has come.
    #[inline(always)]
    pub fn schedule(&mut self, slot: usize, now: Time, time: Time) {
        if time <= now {
            self.wake(slot)
        } else {
            self.arm(slot, time)
        }
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        match self.timers.peek() {
            _ if !self.ready.is_empty() => 0,
            Some(Reverse((time, _))) => *time,
            None => NEVER,
        }
    }
}
