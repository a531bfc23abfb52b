//! What a connection does with a datagram.

use std::net::SocketAddr;

use super::{Connection, Shared};
use crate::transport::channel::{Acking, Intake, Rejection};
use crate::transport::crypto::Secret;
use crate::transport::framing::{Arrival, Discard};
use crate::transport::handoff::HeldMessages;
use crate::transport::migration::Validation;
use crate::transport::time::{Time, nanos};
use crate::transport::wire::sleep::{Announcement, Marker};
use crate::transport::wire::{
    Cause, Challenge, Close, Header, Keepalive, Lane, Reader, Reset, ResetToken, Type,
};
use crate::transport::{CloseReason, Event};

impl Connection {
    /// Checks a datagram whose header has been read. A sealed body is decrypted into `scratch`.
    #[inline(always)]
    pub fn open<'a>(
        &mut self,
        now: Time,
        header: Header,
        datagram: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<Arrival<'a>, Discard> {
        self.framer.open(now, header, datagram, scratch)
    }

    /// The last authentic datagram, new or not, came from the peer's proven address.
    #[inline]
    pub fn on_proven_path(&mut self) {
        self.validator.on_proven_path(self.framer.authentic);
    }

    /// The datagram that was just opened came from another address.
    pub fn on_new_path(
        &mut self,
        secret: &Secret,
        from: SocketAddr,
        arrival: &Arrival,
    ) -> Option<Validation> {
        let echo = (arrival.header.kind == Type::Path).then_some(arrival.body);
        let (key, counter) = ((secret, self.channels.peer), self.framer.authentic);
        let validation = self.validator.on_new_path(key, from, counter, echo);
        self.channels.stats.recovery.moves +=
            u64::from(matches!(validation, Some(Validation::Proven)));
        validation
    }

    pub fn on_discarded(&mut self, why: Discard) {
        why.count(&mut self.channels.stats.drops);
    }

    /// Takes an opened datagram, which may have come in segments. Says when `transmit` should be
    /// called, besides at the times already given.
    #[inline(always)]
    pub fn receive(
        &mut self,
        shared: &mut Shared,
        arrival: &Arrival,
        datagram: &[u8],
        in_segments: bool,
    ) -> Time {
        self.channels.stats.received.count_datagram(datagram);
        if !in_segments {
            self.path.prober.longest = self.path.prober.longest.max(datagram.len());
        }
        let is_lone = |lane| arrival.header.is_lone(lane) && self.lifecycle.is_open();
        let outcome = match arrival.header.kind {
            _ if is_lone(Lane::Unreliable) => {
                self.channels
                    .receive_lone(shared, arrival, Lane::Unreliable)
            }
            _ if is_lone(Lane::Ordered(0)) => {
                self.channels
                    .receive_lone(shared, arrival, Lane::Ordered(0))
            }
            Type::Data | Type::Ack => self.receive_records(shared, arrival),
            Type::Keepalive => self.receive_keepalive(shared, arrival),
            Type::Close => self.receive_close(shared.now, arrival),
            Type::Sleep => self.receive_sleep(shared, arrival),
            Type::Path => self.receive_path(arrival),
            Type::Padding => Ok(()),
            Type::Open | Type::Reset | Type::Segment => Err(Rejection::Malformed),
        };
        let hold = self.path.estimate.hold;
        match outcome {
            Ok(()) => {
                if !self.sleep.is_off() {
                    (self.sleep).on_received(shared.now, arrival.header.kind, &mut shared.radio);
                }
                self.migration.on_received(shared.now);
                self.lifecycle.on_heard(shared.now + hold);
            }
            Err(Rejection::Malformed) => self.on_discarded(Discard::Malformed),
            Err(Rejection::Fault(rule)) => self.fault(rule),
        }
        match arrival.header.kind {
            // Records alone change nothing in the outbox.
            Type::Data
                if !arrival.header.ack
                    && self.is_usual()
                    && !self.channels.is_flow_changing(shared) =>
            {
                (self.channels.inbox().deadline()).min(self.migration.deadline(hold))
            }
            Type::Data | Type::Ack => self.next_turn(shared),
            _ => 0,
        }
    }

    #[inline(never)]
    fn receive_records(&mut self, shared: &mut Shared, arrival: &Arrival) -> Result<(), Rejection> {
        // A server sends no data before it has accepted.
        if self.lifecycle.is_waiting() && !self.is_server() && arrival.proven {
            self.admit(shared);
        }
        let mut reader = Reader::new(&arrival.header, arrival.body);
        let mut acking = Acking {
            now: shared.now,
            stamp: arrival.stamp,
            path: &mut self.path.estimate,
            confirmed: &mut self.framer.confirmed,
        };
        let is_open = self.lifecycle.is_open();
        (self.channels).receive_acks(shared, &mut reader, &mut acking, is_open)?;
        if !self.lifecycle.carries_messages() {
            self.channels.stats.drops.unexpected += u64::from(arrival.header.kind == Type::Data);
            return Ok(());
        }
        self.channels.receive_records(shared, arrival, &mut reader)
    }

    /// Goes on with what there was no time to decode.
    pub fn resume_decoding(&mut self, shared: &mut Shared) {
        if self.lifecycle.carries_messages()
            && shared.intake != Intake::None
            && let Err(Rejection::Fault(rule)) =
                (self.channels).resume_decoding(shared, self.framer.stamp(shared.now))
        {
            self.fault(rule);
        }
    }

    #[inline(never)]
    fn receive_keepalive(
        &mut self,
        shared: &mut Shared,
        arrival: &Arrival,
    ) -> Result<(), Rejection> {
        let now = shared.now;
        let keepalive = Keepalive::read(arrival.body, arrival.header.ack)?;
        if keepalive.admitted && self.lifecycle.is_waiting() && !self.is_server() {
            self.admit(shared);
        }
        if keepalive.leaving && self.lifecycle.is_open() && self.framer.is_sealed() {
            if !self.is_server() {
                self.hand_off
                    .hold(HeldMessages::after(self.channels.outbox()));
            } else if self.hand_off.on_drained() {
                shared.events.push(Event::Drained {
                    peer: self.channels.peer,
                });
            }
        }
        self.reset.peers = keepalive.token.or(self.reset.peers);
        match keepalive.echo {
            Some(echo) => {
                if let Some(counter) = self.path.on_answer(now, keepalive.probe, echo) {
                    self.framer.confirmed = self.framer.confirmed.max(counter);
                    self.channels.set_datagram_length(self.path.mtu.size);
                    self.migration.on_probe_answered();
                    self.reset.untold = None;
                }
            }
            None => {
                let bytes = self.channels.stats.received.wire_bytes;
                let detail = (keepalive.wants_detail).then_some((bytes, now - shared.polled_at));
                (self.path.prober).owe(now, keepalive.probe, &self.framer, detail);
            }
        }
        // This word may be one that a later one overtook, so a change is checked by a probe.
        if self.channels.on_keepalive(now, &keepalive) {
            self.path.prober.hasten();
        }
        Ok(())
    }

    #[inline(never)]
    fn receive_close(&mut self, now: Time, arrival: &Arrival) -> Result<(), Rejection> {
        if arrival.header.ack {
            self.lifecycle.on_close_answered();
            return Ok(());
        }
        let reason = match Close::read(arrival.body)? {
            Close::Farewell(Cause::Game, farewell) => CloseReason::Peer(farewell),
            Close::Farewell(Cause::Refusal, farewell) => CloseReason::Refused(farewell),
            Close::Farewell(Cause::Fault, farewell) => CloseReason::Faulted(farewell.text),
            Close::HandOff(_) if !self.lifecycle.is_open() => CloseReason::Local,
            Close::HandOff(redirect) => {
                let fault = Rejection::Fault("it handed off a connection that had not drained");
                let may_go = self.hand_off.on_redirect(redirect);
                may_go.then_some(CloseReason::HandedOff).ok_or(fault)?
            }
        };
        self.path.prober.stop();
        self.channels.hurry_acks(true);
        self.lifecycle.on_close(now, reason);
        Ok(())
    }

    #[inline(never)]
    fn receive_sleep(&mut self, shared: &mut Shared, arrival: &Arrival) -> Result<(), Rejection> {
        let now = shared.now;
        match (self.is_server(), arrival.header.ack) {
            (true, false) => {
                let announcement = Announcement::read(arrival.body)?;
                if self.lifecycle.carries_messages() {
                    (self.sleep).on_announcement(now, announcement, nanos(shared.config.timeout));
                }
            }
            (false, true) if !self.sleep.is_off() => {
                let (marker, path) = (Marker::read(arrival.body)?, &mut self.path.estimate);
                self.sleep.on_marker(now, marker, path, &shared.radio);
            }
            _ => return Err(Rejection::Malformed),
        }
        Ok(())
    }

    #[inline(never)]
    fn receive_path(&mut self, arrival: &Arrival) -> Result<(), Rejection> {
        let challenge = Challenge::read(arrival.body)?;
        if !arrival.header.ack && self.migration.on_challenge(challenge) {
            self.path.prober.restart();
        }
        Ok(())
    }

    /// Someone says that a datagram of this connection belonged to none. Gives the query to send.
    pub fn on_reset_claim(&mut self, now: Time) -> Option<Reset> {
        (!self.lifecycle.has_heard_close() && self.reset.take_query(now)).then(|| {
            // A server does not know a client that has moved, either.
            self.announce_address();
            Reset::Query {
                id: self.id(),
                hint: self.negotiated.key_hint(!self.is_server()),
            }
        })
    }

    /// Ends the connection if the proof is good. On a plain one the id is enough, as for CLOSE.
    pub fn on_reset_proof(&mut self, id: [u8; 4], token: ResetToken) -> Result<(), Discard> {
        let proven = id == self.id() && (!self.framer.is_sealed() || self.reset.is_peers(token));
        proven
            .then(|| self.end(CloseReason::Reset))
            .ok_or(Discard::Forged)
    }
}
