//! A connection's messages in both directions, under flow control and the endpoint's budgets.

use std::time::Duration;

use super::flood;
use super::flow::Flow;
use super::path_monitor::PathMonitor;
use super::shared::Shared;
use crate::codec::Direction;
use crate::codec::compression::Method;
use crate::transport::channel::{
    Acking, Congestion, Inbox, Outbox, PeerLimits, Receiving, Rejection, Sending, Stamp, charge,
};
use crate::transport::compression::{Compressor, Decompressor, Turn};
use crate::transport::framing::{Arrival, Framer};
use crate::transport::handoff::HeldMessages;
use crate::transport::handshake::Agreement;
use crate::transport::rate::{Load, Rate};
use crate::transport::time::{RateLimit, SECOND, Time};
use crate::transport::wire::{Header, Keepalive, Lane, Parameters, Reader, Record, Writer};
use crate::transport::{
    CloseReason, Closed, CodecBytes, Error, MessageId, PeerId, Queues, SendOptions, Stats,
};

/// How long the new path gets to take what piled up during a hand-off.
const CATCHING_UP: Time = 3 * SECOND;

pub(super) struct Channels {
    pub peer: PeerId,
    pub stats: Stats,
    inbox: Inbox,
    outbox: Outbox,
    flow: Flow,
    /// The bundled messages that a client may send, whatever others do.
    allowance: RateLimit,
    /// Until then, unreliable messages may have piled up during a hand-off or a radio's sleep.
    excused_until: Time,
}

impl Channels {
    pub fn new(shared: &Shared, peer: PeerId, agreement: &Agreement) -> Self {
        let direction = agreement.direction;
        let (own, theirs, history) = (agreement.own, agreement.theirs, agreement.history());
        let (first, their_first) = (own.first_number.into(), theirs.first_number.into());
        let method = |direction: Direction| agreement.codecs[direction as usize].method.clone();
        let rate = theirs.decompression_rate;
        let compressor =
            method(direction).map(|it| Box::new(Compressor::new(it, first, rate, history)));
        let decompressor = method(direction.reversed())
            .map(|it| Box::new(Decompressor::new(it, their_first, own.decompression_rate)));
        let send_queue = shared.config.limits.send_queue;
        let parameters = Parameters {
            max_datagram: theirs.max_datagram.min(own.max_datagram),
            receive_budget: send_queue.min(theirs.receive_budget as usize) as u32,
            window: theirs.window.min(own.window),
            ..theirs
        };
        let limits = PeerLimits {
            parameters,
            direction,
        };
        let sealed = agreement.server_key.is_some();
        Self {
            peer,
            stats: Stats::default(),
            inbox: Inbox::new(Parameters { history, ..own }, their_first, decompressor),
            outbox: Outbox::new(limits, first, sealed, compressor),
            flow: Flow::default(),
            allowance: flood::ordinary_messages(),
            excused_until: 0,
        }
    }

    #[inline]
    pub fn is_server(&self) -> bool {
        self.outbox.limits.direction == Direction::Down
    }

    #[inline]
    pub fn inbox(&self) -> &Inbox {
        &self.inbox
    }

    #[inline]
    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    #[inline]
    pub fn flow(&self) -> &Flow {
        &self.flow
    }

    /// Queues a message that the game sent at this time.
    #[inline(always)]
    pub fn send(
        &mut self,
        shared: &mut Shared,
        sent_at: Time,
        data: &[u8],
        options: &SendOptions,
    ) -> Result<MessageId, Error> {
        let (budget, drops) = (&mut shared.send_budget, &mut self.stats.drops);
        let id = self.outbox.push(sent_at, data, options, budget, drops)?;
        self.stats.sent.count_message(data.len());
        if let Some(tap) = shared.config.tap.as_ref().filter(|_| !options.is_secret()) {
            let direction = self.outbox.limits.direction;
            let now = Duration::from_nanos(shared.now);
            tap.message(self.peer, direction, now, options.delivery, data);
        }
        Ok(id)
    }

    /// Readies the outbox for these messages, which keep their ids.
    pub fn prepare_for(&mut self, now: Time, held: &HeldMessages) {
        (self.outbox.next_id, self.excused_until) = (held.first_id(), now + CATCHING_UP);
    }

    /// What has piled up by now is not the path's doing.
    pub fn excuse_backlog(&mut self, now: Time) {
        self.excused_until = self.excused_until.max(now + 1);
    }

    /// The commonest datagrams need no reader.
    #[inline(always)]
    pub fn receive_lone(
        &mut self,
        shared: &mut Shared,
        arrival: &Arrival,
        lane: Lane,
    ) -> Result<(), Rejection> {
        let record = Record::lone(lane, arrival.header.priority, arrival.body)?;
        let (inbox, mut receiving) = self.receiving(shared, arrival.stamp);
        inbox.receive_lone(&mut receiving, &record)
    }

    /// Takes the acknowledgements that start a datagram. Late ones are counted while `is_open`.
    #[inline]
    pub fn receive_acks(
        &mut self,
        shared: &mut Shared,
        reader: &mut Reader,
        acking: &mut Acking,
        is_open: bool,
    ) -> Result<(), Rejection> {
        while let Some(ack) = reader.ack()? {
            let placed = self.outbox.acknowledge(&ack, acking);
            self.stats.drops.late += u64::from(!placed && is_open);
            self.outbox.recount(&mut shared.send_budget);
        }
        Ok(())
    }

    #[inline]
    pub fn receive_records(
        &mut self,
        shared: &mut Shared,
        arrival: &Arrival,
        reader: &mut Reader,
    ) -> Result<(), Rejection> {
        let may_flood = self.is_server() && arrival.header.is_bundle();
        if may_flood && !shared.flood.admits(shared.now, self.peer, &self.allowance) {
            self.stats.drops.flood += 1;
            return Ok(());
        }
        let mut count = 0;
        let (inbox, mut receiving) = self.receiving(shared, arrival.stamp);
        let outcome = inbox.receive(&mut receiving, reader, &mut count);
        if may_flood {
            shared.flood.count(shared.now, &mut self.allowance, count);
        }
        outcome
    }

    /// Goes on with what there was no time to decode.
    pub fn resume_decoding(&mut self, shared: &mut Shared, stamp: Stamp) -> Result<(), Rejection> {
        let (inbox, mut receiving) = self.receiving(shared, stamp);
        inbox.resume(&mut receiving)
    }

    #[inline(always)]
    fn receiving<'a>(
        &'a mut self,
        shared: &'a mut Shared,
        stamp: Stamp,
    ) -> (&'a mut Inbox, Receiving<'a>) {
        let receiving = Receiving {
            now: shared.now,
            stamp,
            peer: self.peer,
            direction: self.outbox.limits.direction.reversed(),
            config: &shared.config,
            intake: shared.intake,
            budget: &mut shared.coding,
            events: &mut shared.events,
            stats: &mut self.stats,
            scratch: &mut shared.decompressed,
        };
        (&mut self.inbox, receiving)
    }

    #[inline]
    pub fn is_flow_changing(&self, shared: &Shared) -> bool {
        self.flow.is_changing(self.inbox.unread(), shared)
    }

    /// Says whether the peer must be told of a change.
    #[inline]
    pub fn update_flow(&mut self, shared: &Shared) -> bool {
        let changes = self.is_flow_changing(shared);
        self.flow.full ^= changes;
        changes
    }

    /// Says whether the peer has started or ended a pause.
    pub fn on_keepalive(&mut self, now: Time, keepalive: &Keepalive) -> bool {
        let was_full = self.flow.on_keepalive(now, keepalive);
        if was_full {
            self.outbox.excuse(now);
        }
        was_full != keepalive.full
    }

    #[inline]
    pub fn mark_read(&mut self, length: usize) {
        match &mut self.flow.paused {
            Some(taken) => *taken += charge(length),
            None => self.inbox.mark_read(charge(length)),
        }
    }

    pub fn set_paused(&mut self, paused: bool) {
        if paused {
            self.flow.paused.get_or_insert(0);
        } else if let Some(taken) = self.flow.paused.take() {
            self.inbox.mark_read(taken);
        }
    }

    pub fn set_datagram_length(&mut self, length: usize) {
        self.outbox.set_datagram_length(length);
    }

    /// Makes the receipts that are owed due now and, with `all`, every acknowledgement.
    pub fn hurry_acks(&mut self, all: bool) {
        match all {
            true => self.inbox.acknowledge_all(),
            false => self.inbox.hurry_receipts(),
        }
    }

    /// Gives back the memory that a burst has left behind.
    pub fn trim(&mut self, now: Time) {
        self.outbox.trim();
        self.inbox.trim(now, &mut self.stats.drops);
    }

    #[inline]
    pub fn give_receipts(&mut self, shared: &mut Shared) {
        if self.outbox.receipts_at() <= shared.now {
            (shared.events).push_receipts(self.peer, self.outbox.receipts().take(shared.now));
        }
    }

    /// Runs the timers. Says what waits to be sent, and what the rate and the peer allow.
    #[inline]
    pub fn poll(
        &mut self,
        shared: &mut Shared,
        path: &mut PathMonitor,
        closes: bool,
    ) -> (Load, Load) {
        let (now, drops, excused_until) = (shared.now, &mut self.stats.drops, self.excused_until);
        let congestion = |rate: &Rate| match rate.is_congested() {
            true => Congestion::Proven,
            false if now < excused_until => Congestion::Excused,
            false => Congestion::Unproven,
        };
        let (mut wanted, mut allowed) = (Load::Bulk, Load::Nothing);
        if self.flow.peer_full {
            // A close does not wait for a pause to end only to deliver stale state.
            (self.outbox).abandon_unreliable(now, &path.estimate, closes, drops);
            self.outbox.shed(now, Congestion::Proven, drops);
        } else {
            wanted = (self.outbox).poll(now, &mut path.estimate, || congestion(&path.rate), drops);
            allowed = path.rate.admit(now, wanted);
            if allowed < wanted {
                self.outbox.shed(now, congestion(&path.rate), drops);
            }
        }
        self.outbox.recount(&mut shared.send_budget);
        (wanted, allowed)
    }

    /// Whether what is sent now cannot be work that the peer has arranged for this end.
    #[inline]
    fn is_peer_ordinary(&mut self, now: Time) -> bool {
        let (is_server, received) = (self.is_server(), self.stats.received.raw_bytes);
        self.outbox.compressor_mut().is_none_or(|compressor| {
            !is_server
                || compressor.is_peer_ordinary(now, received) && self.flow.catching_up_until <= now
        })
    }

    /// Appends the acknowledgements that are owed, and as much else as is allowed. If that is
    /// anything, gives the datagram's header and how many of its bytes are bulk.
    #[inline(always)]
    pub fn write(
        &mut self,
        shared: &mut Shared,
        (framer, path): (&Framer, &PathMonitor),
        allowed: Load,
        out: &mut Vec<u8>,
    ) -> Option<(Header, usize)> {
        let (now, tuning) = (shared.now, &shared.config.tuning);
        let ordinary = self.is_peer_ordinary(now);
        let mut sending = Sending {
            now,
            counter: framer.counter,
            copies: match tuning.redundancy && path.estimate.has_lost() {
                true => path.estimate.copies(framer.sent()),
                false => 1,
            },
            allowed,
            ordinary,
            turn: Turn {
                now,
                budget: &mut shared.coding,
                exempt: ordinary,
            },
            writer: Writer::new(out, path.mtu.size - framer.tag_length(), tuning.max_bundle),
            path: &path.estimate,
            stats: &mut self.stats,
            scratch: &mut shared.compressed,
        };
        self.inbox.write_acks(now, &mut sending.writer);
        let bulk = match allowed {
            Load::Nothing => 0,
            _ => self.outbox.fill(&mut sending),
        };
        Some((sending.writer.finish()?, bulk))
    }

    /// The codec of this direction, and what it has done.
    pub fn codec(&self, direction: Direction) -> Option<(&Method, CodecBytes)> {
        match direction == self.outbox.limits.direction {
            true => self.outbox.compressor().map(|it| (&*it.method, it.bytes)),
            false => self.inbox.decompressor().map(|it| (&*it.method, it.bytes)),
        }
    }

    /// The counters, with those of the codecs and the queues.
    pub fn statistics(&self) -> Stats {
        let mut stats = self.stats.clone();
        for (method, bytes) in Direction::ALL.into_iter().filter_map(|way| self.codec(way)) {
            *stats.codecs.entry(method.name.to_string()).or_default() += bytes;
        }
        stats.queues = Queues {
            waiting_messages: self.outbox.waiting() as u64,
            sending: self.outbox.charge() as u64,
            receiving: self.inbox.held_in_all() as u64,
            unread: self.inbox.unread() as u64,
        };
        stats
    }

    /// Gives the last receipts, says what may not have arrived, and frees all but what
    /// acknowledgements need.
    pub fn finish(&mut self, shared: &mut Shared, reason: CloseReason, stats: Stats) -> Closed {
        let (mut receipts, mut unacknowledged) =
            (self.outbox.last_receipts(), self.outbox.unacknowledged());
        receipts.sort_unstable();
        receipts.dedup();
        shared.events.push_receipts(self.peer, receipts);
        unacknowledged.sort_unstable();
        unacknowledged.dedup();
        self.outbox.discard(&mut shared.send_budget);
        self.inbox.discard();
        self.stats = Stats::default();
        Closed {
            reason,
            unacknowledged,
            successor: None,
            stats,
        }
    }
}
