//! The game's calls for a hand-off, and the dialling that follows one or a fail-over.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use super::Endpoint;
use super::peers::State;
use crate::transport::connection::Ending;
use crate::transport::handoff::Departure;
use crate::transport::handshake::{Credential, Dialer};
use crate::transport::time::nanos;
use crate::transport::{CloseReason, Error, PeerId, Server, Target};

impl Endpoint {
    /// Server: what other servers need to hand clients to this one, which those reach at `address`.
    /// It is good until this endpoint is dropped or loses its first key. `wall` is the date at `now`.
    pub fn target(
        &self,
        now: Duration,
        wall: SystemTime,
        address: SocketAddr,
    ) -> Result<Target, Error> {
        let listener = self.listener.as_ref().ok_or(Error::NotServer)?;
        let key = listener.key().ok_or(Error::NotSealed)?;
        Ok(listener
            .tickets
            .target(nanos(now), wall, Server { address, key }))
    }

    /// Server: says that `wall` is the date at `now`. Call it at the start and every few seconds, as
    /// hosts do, so that hand-offs are not upset when the date is stepped.
    pub fn note_date(&self, now: Duration, wall: SystemTime) {
        if let Some(listener) = &self.listener {
            listener.tickets.origin(nanos(now), wall);
        }
    }

    /// Server: starts a hand-off. The client finishes what it has sent and keeps later messages for
    /// the next server, and then comes [`Event::Drained`](crate::transport::Event::Drained).
    pub fn drain(&mut self, peer: PeerId) -> Result<(), Error> {
        let connection = self.peers.woken(peer).ok_or(Error::NotConnected)?;
        connection.drain(&self.shared)
    }

    /// Server: once all that it was sent has arrived, sends a drained client to `target`. The game
    /// there is given `state`, which the client can neither read nor change. `wall` is the date.
    pub fn hand_off(
        &mut self,
        wall: SystemTime,
        peer: PeerId,
        target: &Target,
        state: &[u8],
    ) -> Result<(), Error> {
        let listener = self.listener.as_ref().ok_or(Error::NotServer)?;
        let departure = Departure {
            target: target.clone(),
            state: state.to_vec(),
            origin: listener.tickets.origin(self.shared.now, wall),
        };
        let connection = self.peers.woken(peer).ok_or(Error::NotConnected)?;
        connection.hand_off(&self.shared, departure)
    }

    /// Server: changes [`Config::backups`](crate::transport::Config::backups) for new connections.
    pub fn set_backups(&mut self, backups: Vec<Server>) -> Result<(), Error> {
        let listener = self.listener.as_ref().ok_or(Error::NotServer)?;
        let mut config = self.shared.config.clone();
        config.backups = backups;
        config.check()?;
        if listener.key().is_none() {
            config.check_for_plain()?;
        }
        self.shared.config = config;
        Ok(())
    }

    /// Starts a handshake in place of the peer in `slot`, unless another uses that address.
    fn redial(
        &mut self,
        slot: usize,
        server: Server,
        credential: Credential,
    ) -> Result<Box<Dialer>, CloseReason> {
        let found = self.peers.find(server.address);
        let is_taken =
            found.is_some_and(|found| found != slot && !self.peers.slots[found].reported);
        match self.dialer(server.key.into(), credential) {
            Err(Error::WeakKey) => Err(CloseReason::WEAK_KEY),
            Ok(dialer) if !is_taken => Ok(dialer),
            _ => Err(CloseReason::Unreachable),
        }
    }

    /// If this client has been handed off, starts to connect to the new server under the same id,
    /// and says so. If it cannot, that is the reason for its ending.
    pub(super) fn follow_redirect(&mut self, slot: usize, ending: &mut Ending) -> bool {
        let Some((redirect, binding)) = &ending.redirect else {
            return false;
        };
        let ticket = Credential::Ticket(&redirect.ticket, binding);
        let dialer = self.redial(slot, redirect.server, ticket);
        let Ok(dialer) = dialer.map_err(|reason| ending.closed.reason = reason) else {
            return false;
        };
        self.past.total.absorb(&ending.closed.stats);
        let peer = &mut self.peers.slots[slot];
        if let Some(reconnect) = &mut peer.reconnect {
            reconnect.on_handed_off(ending.held.take(), ending.paused);
        }
        // The old connection stays, unseen, to answer its CLOSE.
        let old = std::mem::replace(&mut peer.state, State::Dialing(dialer));
        let old_route = peer.route;
        let lingering = self.peers.insert(old_route, old);
        self.peers.slots[lingering].reported = true;
        self.peers.reroute(slot, redirect.server.address.into());
        true
    }

    /// Starts to connect to the next backup of the peer in `slot`, if it has one.
    pub(super) fn fail_over(&mut self, slot: usize) -> Option<PeerId> {
        let mut reconnect = self.peers.slots[slot].reconnect.take()?;
        loop {
            let backup = reconnect.next_backup()?;
            if let Ok(dialer) = self.redial(slot, backup, Credential::Token(reconnect.token())) {
                return Some(self.start_dialing(backup.address, dialer, reconnect));
            }
        }
    }
}
