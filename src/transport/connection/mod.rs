//! One connection, from the end of its handshake to its close.
//!
//! A [`Connection`] only passes word between its parts: the game's calls here, datagrams in
//! `receive`, and time in `transmit`. No other file sees its fields, and no part sees it.

mod channels;
mod flood;
mod flow;
mod lifecycle;
mod path_monitor;
mod prober;
mod receive;
mod reset;
mod shared;
mod transmit;

use std::net::SocketAddr;
use std::time::Duration;

use channels::Channels;
use lifecycle::Lifecycle;
use path_monitor::PathMonitor;
use reset::ResetTokens;
pub(crate) use shared::Shared;

use super::crypto::Secret;
use super::framing::Framer;
use super::handoff::{Departure, HandOff, HeldMessages, Progress};
use super::handshake::{Agreement, Negotiated};
use super::migration::{Migration, PathValidator};
use super::sleep::Sleep;
use super::time::Time;
use super::wire::{Cause, Close, Redirect, ResetToken};
use super::{
    CloseReason, Closed, Error, Event, Farewell, MessageId, PeerId, PeerInfo, SendOptions, Stats,
};
use crate::codec::Direction;

/// What is left of a connection that has ended.
pub(crate) struct Ending {
    pub closed: Closed,
    /// What a client held for the next server, and whether its game had paused.
    pub held: Option<HeldMessages>,
    pub paused: bool,
    /// Where it was sent, and the secret that goes with the ticket.
    pub redirect: Option<(Box<Redirect>, Secret)>,
}

pub(crate) struct Connection {
    negotiated: Negotiated,
    lifecycle: Lifecycle,
    framer: Framer,
    channels: Channels,
    path: PathMonitor,
    migration: Migration,
    validator: PathValidator,
    hand_off: HandOff,
    sleep: Sleep,
    reset: ResetTokens,
}

impl Connection {
    /// The connection starts out waiting; `admit` opens it.
    pub fn new(shared: &Shared, peer: PeerId, framer: Framer, agreement: Agreement) -> Box<Self> {
        let channels = Channels::new(shared, peer, &agreement);
        Box::new(Self {
            negotiated: agreement.summary(),
            lifecycle: Lifecycle::new(shared.now, &shared.config),
            path: PathMonitor::new(&shared.config, channels.outbox().limits.parameters),
            migration: Migration::new(framer.is_sealed() && !channels.is_server()),
            validator: PathValidator::default(),
            hand_off: HandOff::default(),
            sleep: Sleep::new(channels.is_server(), &shared.radio),
            reset: ResetTokens::default(),
            framer,
            channels,
        })
    }

    pub fn id(&self) -> [u8; 4] {
        self.framer.id
    }

    #[inline]
    pub fn is_server(&self) -> bool {
        self.channels.is_server()
    }

    /// Whether the peer is a client that may change its address.
    pub fn may_migrate(&self) -> bool {
        self.is_server() && self.framer.is_sealed()
    }

    pub fn awaits_verdict(&self) -> bool {
        self.is_server() && self.lifecycle.is_waiting()
    }

    pub fn admit(&mut self, shared: &mut Shared) {
        let peer = self.channels.peer;
        self.open_with(shared, Event::Connected { peer });
    }

    /// Opens the connection, and tells the game so with this event.
    pub fn open_with(&mut self, shared: &mut Shared, event: Event) {
        self.lifecycle.open();
        if self.is_server() {
            self.path.prober.restart();
        }
        shared.events.push(event);
        if self.negotiated.history_refused {
            shared.events.push(Event::HistoryRefused {
                peer: self.channels.peer,
            });
        }
    }

    #[inline]
    pub fn send(
        &mut self,
        shared: &mut Shared,
        data: &[u8],
        options: &SendOptions,
    ) -> Result<MessageId, Error> {
        if !self.lifecycle.is_open() {
            return Err(Error::NotConnected);
        }
        if let Some(held) = self.hand_off.held_mut() {
            return held.push(shared.now, data, options);
        }
        self.enqueue(shared, shared.now, data, options)
    }

    #[inline(always)]
    fn enqueue(
        &mut self,
        shared: &mut Shared,
        sent_at: Time,
        data: &[u8],
        options: &SendOptions,
    ) -> Result<MessageId, Error> {
        let id = self.channels.send(shared, sent_at, data, options)?;
        if !self.sleep.is_off() {
            (self.sleep).on_queued(shared.now, options.priority, &mut shared.radio);
        }
        Ok(id)
    }

    /// Queues what was held during a hand-off. If a message is refused, the connection closes and
    /// the game hears of all that did not go.
    pub fn send_held(&mut self, shared: &mut Shared, mut held: HeldMessages) {
        self.channels.prepare_for(shared.now, &held);
        if let Err(error) =
            held.release(|at, data, options| self.enqueue(shared, at, data, options))
        {
            self.hand_off.hold(held);
            self.fail(&error.to_string(), CloseReason::Unsendable(error));
        }
    }

    /// The game has taken a message. Says whether the peer may have to hear of that.
    #[inline]
    pub fn mark_read(&mut self, length: usize) -> bool {
        self.channels.mark_read(length);
        self.channels.flow().full
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.channels.set_paused(paused);
    }

    /// The endpoint's intake has changed.
    pub fn announce_intake(&mut self) {
        if self.lifecycle.carries_messages() {
            self.path.prober.restart();
        }
    }

    /// The route to the peer has changed, if only at this end.
    pub fn change_route(&mut self) {
        self.path.change_route();
        self.announce_address();
    }

    /// Shows the server where this client is now.
    fn announce_address(&mut self) {
        if self.migration.on_possible_move() {
            self.path.prober.restart();
        }
    }

    /// The hint of this end's key. Only a sealed server has one.
    pub fn key_hint(&self) -> [u8; 4] {
        self.negotiated.key_hint(self.is_server())
    }

    /// Gives the peer the token for the addresses that the connection now has.
    pub fn set_reset_token(&mut self, token: ResetToken) {
        if self.framer.is_sealed() {
            self.reset.untold = Some(token);
            self.path.prober.restart();
        }
    }

    /// Server: starts a hand-off.
    pub fn drain(&mut self, shared: &Shared) -> Result<(), Error> {
        if !self.is_server() {
            return Err(Error::NotServer);
        } else if !self.framer.is_sealed() {
            return Err(Error::NotSealed);
        } else if !self.lifecycle.is_open() {
            return Err(Error::NotConnected);
        }
        if !self.hand_off.is_active() {
            (self.hand_off).drain(shared.stall_deadline(), self.progress());
            self.path.prober.restart();
        }
        Ok(())
    }

    fn progress(&self) -> Progress {
        let messages = self.channels.stats.received.messages;
        Progress {
            received: (messages, self.reassembly_bytes()),
            all_acknowledged: self.channels.outbox().is_idle(),
            peer_paused: self.channels.flow().peer_full,
        }
    }

    /// Server: sends a drained client on, once all that it was sent has arrived.
    pub fn hand_off(&mut self, shared: &Shared, departure: Departure) -> Result<(), Error> {
        departure.check(self.channels.outbox().limits.parameters.max_datagram)?;
        if !self.lifecycle.is_open() {
            return Err(Error::NotConnected);
        }
        let redirect = Redirect {
            server: departure.target.server(),
            ticket: Vec::new(),
        };
        self.hand_off.depart(shared.stall_deadline(), departure)?;
        self.lifecycle.flush(Close::HandOff(Box::new(redirect)));
        Ok(())
    }

    /// Closes once what was sent is acknowledged, or at once if `flush` is not set.
    pub fn close(&mut self, shared: &mut Shared, farewell: Farewell, flush: bool) {
        // What was held for the next server goes to this one instead.
        if self.lifecycle.is_open()
            && let (Some(held), _) = self.hand_off.end()
        {
            self.send_held(shared, held);
        }
        let close = match self.awaits_verdict() {
            true => Close::Farewell(Cause::Refusal, farewell),
            false => Close::Farewell(Cause::Game, farewell),
        };
        if flush && self.lifecycle.carries_messages() {
            self.lifecycle.flush(close);
        } else if self.lifecycle.is_live() {
            self.start_closing(close, CloseReason::Local);
        }
    }

    /// Ends the connection because the peer broke a rule or a budget, and tells it so.
    pub fn fault(&mut self, rule: &'static str) {
        self.fail(rule, CloseReason::PeerFault(rule));
    }

    fn fail(&mut self, text: &str, reason: CloseReason) {
        let close = Close::Farewell(Cause::Fault, Farewell::new(0, text));
        self.start_closing(close, reason);
    }

    fn start_closing(&mut self, close: Close, reason: CloseReason) {
        self.path.prober.stop();
        self.channels.hurry_acks(false);
        self.lifecycle.close(close, reason);
    }

    /// Ends the connection without a word to the peer.
    pub fn end(&mut self, reason: CloseReason) {
        self.lifecycle.end(reason);
    }

    /// Whether it has an [`Ending`] to give, or is gone.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.lifecycle.has_ended()
    }

    /// Whether even the goodbyes are over.
    pub fn is_gone(&self) -> bool {
        self.lifecycle.is_gone()
    }

    /// Given once. It frees all that the goodbyes do not need, and restarts the counters.
    pub fn take_ending(&mut self, shared: &mut Shared) -> Option<Ending> {
        let reason = self.lifecycle.take_reason()?;
        let ((held, redirect), stats) = (self.hand_off.end(), self.statistics());
        Some(Ending {
            closed: self.channels.finish(shared, reason, stats),
            held,
            paused: self.channels.flow().paused.is_some(),
            redirect: redirect.and_then(|it| Some((it, self.framer.binding(false)?))),
        })
    }

    /// The bytes of reliable records that wait for others.
    #[inline]
    pub fn reassembly_bytes(&self) -> usize {
        self.channels.inbox().held()
    }

    /// Bytes a second, with headers.
    pub fn send_rate(&self) -> u64 {
        self.path.rate.allowed()
    }

    /// The charge of all that waits to be sent or acknowledged.
    pub fn unsent(&self) -> usize {
        self.channels.outbox().charge() + self.hand_off.held().map_or(0, HeldMessages::charge)
    }

    /// What the goodbyes have counted since the [`Ending`].
    pub fn last_counters(&self) -> &Stats {
        &self.channels.stats
    }

    pub fn statistics(&self) -> Stats {
        let (mut stats, path) = (self.channels.statistics(), &self.path.estimate);
        stats.queues.sending = self.unsent() as u64;
        stats.recovery.lost_datagrams = path.lost_datagrams();
        stats.rtt = Duration::from_nanos(path.rtt);
        stats.loss = path.loss(self.framer.sent()).into();
        stats
    }

    pub fn info(&self, address: SocketAddr) -> PeerInfo {
        let outbox = self.channels.outbox();
        let name = |way| (self.channels.codec(way)).map(|(method, _)| method.name.to_string());
        PeerInfo {
            address,
            server_key: self.negotiated.server_key,
            down: name(Direction::Down),
            up: name(Direction::Up),
            fell_back: self.negotiated.fell_back,
            history: self.negotiated.history,
            history_refused: self.negotiated.history_refused,
            max_message: outbox.limits.parameters.max_message as usize,
            max_whole: outbox.max_whole(),
            channels: outbox.limits.parameters.channels,
        }
    }
}
