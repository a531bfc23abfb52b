//! Takes a handshake's datagrams, and makes a connection of one that is complete.

use super::peers::State;
use super::{Endpoint, MAX_ANSWERS};
use crate::transport::connection::Connection;
use crate::transport::framing::Discard;
use crate::transport::handoff::ValidTicket;
use crate::transport::handshake::Welcomed;
use crate::transport::wire::{Answer, Cursor, Header, MIN_OPEN, Open, PADDED_OPEN, Status};
use crate::transport::{Admission, CloseReason, Event, Route, VERSION};

impl Endpoint {
    /// Makes a connection, if the datagram proves a handshake.
    #[inline(never)]
    pub(super) fn handle_proof(
        &mut self,
        route: Route,
        header: Header,
        datagram: &[u8],
        decrypted: &mut Vec<u8>,
        otherwise: Discard,
    ) -> Result<(), Discard> {
        let listener = self.listener.as_ref().ok_or(otherwise)?;
        // A client that has moved since its welcome starts where it was welcomed, and is challenged.
        let welcomed_at = (header.connection_id(datagram)).and_then(|id| listener.welcomed_at(id));
        let from = welcomed_at.unwrap_or(route.remote);
        let slot = self.peers.find(from);
        let full = self.is_full(slot);
        let listener = self.listener.as_mut().ok_or(otherwise)?;
        let pending = listener.pending.get_mut(&from).filter(|_| !full);
        let framer = &mut pending.ok_or(otherwise)?.framer;
        let arrival = framer.open(self.shared.now, header, datagram, decrypted)?;
        if !arrival.proven {
            return Err(otherwise);
        }
        let pending = *listener.take(from).ok_or(otherwise)?;
        if (pending.ticket.as_ref()).is_some_and(|it| !listener.tickets.spend(self.shared.now, it))
        {
            return Err(Discard::Replayed);
        }
        if let Some(slot) = slot {
            self.end(slot, CloseReason::Replaced);
        }
        let (peer, shared) = (self.peers.next_id(), &mut self.shared);
        let mut connection = Connection::new(shared, peer, pending.framer, pending.agreement);
        match (pending.ticket, shared.config.admission) {
            (None, Admission::Ask) => shared.events.push(Event::Request {
                peer,
                token: pending.token,
            }),
            (None, Admission::Everyone) => connection.admit(shared),
            (Some(ValidTicket { state, .. }), _) => {
                shared.events.push(Event::Arrived { peer, state });
                connection.admit(shared);
            }
        }
        if from == route.remote {
            connection.on_proven_path();
        }
        let welcomed = Route {
            remote: from,
            ..route
        };
        let slot = self.peers.insert(welcomed, State::Live(connection));
        self.peers.slots[slot].attempt = Some(pending.attempt);
        if from != route.remote {
            self.validate_path(slot, route, &arrival);
        }
        self.occupied += 1;
        self.note_handshake(slot);
        self.deliver(slot, &arrival, datagram);
        Ok(())
    }

    /// Whether there is no room for a connection, even in place of the one in `slot`.
    fn is_full(&self, slot: Option<usize>) -> bool {
        self.occupied >= self.shared.config.limits.max_connections
            && slot.is_none_or(|slot| self.peers.slots[slot].reported)
    }

    fn note_handshake(&mut self, slot: usize) {
        self.issue_reset_token(slot);
        let peer = self.peers.slots[slot].id;
        if let Some(info) = self.info(peer) {
            self.past.handshakes.completed += 1;
            self.past.handshakes.codec_fallbacks += u64::from(info.fell_back);
            self.past.handshakes.history_refusals += u64::from(info.history_refused);
            self.log.connected(self.shared.now, peer, &info);
        }
    }

    #[inline(never)]
    pub(super) fn handle_open(
        &mut self,
        slot: Option<usize>,
        route: Route,
        mut cursor: Cursor,
    ) -> Result<(), Discard> {
        let full = self.is_full(slot);
        let listener = self.listener.as_mut().ok_or(Discard::Unexpected)?;
        let length = Header::LENGTH + cursor.0.len();
        let (version, attempt) = Open::read_invariant(&mut cursor)?;
        if length < MIN_OPEN || version == VERSION && length < PADDED_OPEN {
            return Err(Discard::Malformed);
        }
        if slot.is_some_and(|slot| self.peers.slots[slot].attempt == Some(attempt)) {
            return Err(Discard::Replayed);
        }
        if self.answers.len() >= MAX_ANSWERS {
            self.past.total.drops.handshake_overload += 1;
            return Ok(());
        }
        let answer = if version == VERSION {
            let open = Open::read(attempt, cursor)?;
            let (now, config) = (self.shared.now, &self.shared.config);
            listener.expire(now, &mut self.past);
            listener.answer(now, route.remote, &open, full, config, &mut self.past)
        } else {
            self.past.handshakes.wrong_version += 1;
            Some(Status::Version(VERSION).answer(attempt))
        };
        self.answers.extend(answer.map(|answer| (route, answer)));
        Ok(())
    }

    #[inline(never)]
    pub(super) fn handle_answer(
        &mut self,
        slot: Option<usize>,
        cursor: Cursor,
    ) -> Result<(), Discard> {
        let slot = slot.ok_or(Discard::Unexpected)?;
        let peer = &mut self.peers.slots[slot];
        let State::Dialing(dialer) = &mut peer.state else {
            return Err(Discard::Unexpected);
        };
        let answer = Answer::read(cursor)?;
        if let Some(welcomed) = dialer.receive(self.shared.now, &answer)? {
            self.finish_dialing(slot, welcomed);
        }
        self.peers.wake(slot);
        Ok(())
    }

    fn finish_dialing(&mut self, slot: usize, welcomed: Welcomed) {
        let peer = &mut self.peers.slots[slot];
        let shared = &mut self.shared;
        let mut connection = Connection::new(shared, peer.id, welcomed.framer, welcomed.agreement);
        let reconnect = peer.reconnect.as_mut();
        let requests = (reconnect.map(|it| it.on_welcome(welcomed.backups))).unwrap_or_default();
        connection.set_paused(requests.paused);
        if let Some(held) = requests.held {
            let (peer, address) = (peer.id, peer.route.remote);
            connection.open_with(shared, Event::HandedOff { peer, address });
            connection.send_held(shared, held);
        } else if welcomed.admitted {
            connection.admit(shared);
        }
        if let Some(farewell) = requests.close {
            connection.close(shared, farewell, true);
        }
        peer.state = State::Live(connection);
        self.note_handshake(slot);
    }
}
