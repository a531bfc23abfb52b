//! What a connection sends next, and when it next needs attention.

use super::lifecycle::{Flush, Step};
use super::{Connection, Shared};
use crate::transport::CloseReason;
use crate::transport::channel::Intake;
use crate::transport::framing::Framing;
use crate::transport::handoff;
use crate::transport::path::mtu::FLOOR;
use crate::transport::rate::Load;
use crate::transport::sleep::{self, Needs, Permit, Snapshot};
use crate::transport::time::{NEVER, Time, nanos};
use crate::transport::wire::{Challenge, Close, Header, Keepalive, Type};

impl Connection {
    /// Runs the timers, then writes the next datagram into `out`, if one is due. If it does, it says
    /// when the next turn is, besides at the times already given. With `only_sent`, nothing has
    /// happened since the last turn except that the game has sent.
    #[inline(always)]
    pub fn transmit(
        &mut self,
        shared: &mut Shared,
        only_sent: bool,
        out: &mut Vec<u8>,
    ) -> Option<Time> {
        let is_short =
            only_sent && self.is_free(shared.now) && self.write_records(shared, Load::Bulk, out);
        let sent = is_short
            || match self.sleep.is_off() {
                true => self.transmit_awake(shared, out),
                false => self.transmit_on_schedule(shared, out),
            };
        if !sent {
            return None;
        }
        self.path.rate.sent(shared.now, out.len());
        self.channels.stats.sent.count_datagram(out);
        let (inbox, outbox) = (self.channels.inbox(), self.channels.outbox());
        Some(match is_short {
            true if outbox.is_spent() => (outbox.receipts_at().min(self.path.mtu.probe_at))
                .min(outbox.deadline())
                .min(inbox.deadline()),
            true => 0,
            false => self.next_turn(shared),
        })
    }

    /// Whether it is open, with nothing special going on.
    #[inline]
    pub(super) fn is_usual(&self) -> bool {
        self.lifecycle.is_open() && self.sleep.is_off() && !self.hand_off.is_active()
    }

    /// Whether what the game has just sent may leave with no further thought.
    #[inline(always)]
    fn is_free(&mut self, now: Time) -> bool {
        self.is_usual()
            && !self.channels.flow().peer_full
            && self.path.rate.is_free(now, &self.path.estimate)
            && !self.path.prober.is_due(now, &self.framer)
            && !self.channels.outbox().has_backlog()
    }

    /// The length of the segments that the datagram just written must be cut into, if it must.
    pub fn segment_length(&self, datagram: &[u8]) -> Option<usize> {
        let length = match self.lifecycle.doubts_path_size() {
            true => FLOOR,
            false if datagram[0] >> 4 == Type::Padding as u8 => return None,
            false => self.path.mtu.size,
        };
        (datagram.len() > length).then_some(length)
    }

    fn snapshot(&self) -> Snapshot {
        let (outbox, may_have_moved) = (self.channels.outbox(), self.migration.is_announcing());
        Snapshot {
            carries_messages: self.lifecycle.carries_messages(),
            is_steady: self.lifecycle.is_open() && !self.hand_off.is_active() && !may_have_moved,
            may_have_moved,
            is_idle: outbox.is_idle(),
            is_backlogged: outbox.waiting() > 0 || self.path.rate.wake_at != NEVER,
            waiting: outbox.waiting(),
            unsent: outbox.charge(),
            ack_at: self.channels.inbox().deadline(),
            sent: self.framer.sent(),
            received: self.framer.received,
            send_rate: self.send_rate(),
            path: self.path.estimate,
        }
    }

    /// What this connection asks of the radio.
    pub fn needs(&self) -> Needs {
        self.sleep.needs(&self.snapshot())
    }

    #[inline(never)]
    fn transmit_on_schedule(&mut self, shared: &mut Shared, out: &mut Vec<u8>) -> bool {
        let now = shared.now;
        self.channels.excuse_backlog(now);
        let permit = self.sleep.permit(now, &self.snapshot(), &shared.radio);
        self.path.estimate.hold = self.sleep.hold();
        match permit {
            Permit::Nothing => return false,
            Permit::Schedule => return self.write_sleep(shared, out),
            Permit::Woken(time) => {
                (self.lifecycle).excuse_silence(time, nanos(shared.config.keepalive))
            }
            Permit::Everything => {}
        }
        let sent = self.transmit_awake(shared, out);
        self.sleep.on_turn(now, sent, &self.snapshot());
        sent || self.write_sleep(shared, out)
    }

    /// Writes what the sleep schedule has to say, if anything.
    fn write_sleep(&mut self, shared: &mut Shared, out: &mut Vec<u8>) -> bool {
        let (now, mut snapshot) = (shared.now, self.snapshot());
        while let Some(action) = self.sleep.poll(now, &snapshot, &mut shared.radio) {
            match action {
                sleep::Action::Acknowledge if self.write_records(shared, Load::Nothing, out) => {}
                sleep::Action::Acknowledge => {
                    snapshot.ack_at = NEVER;
                    continue;
                }
                sleep::Action::Announce {
                    announcement,
                    may_have_moved,
                } => {
                    if may_have_moved {
                        self.announce_address();
                    }
                    self.write_control(now, Type::Sleep, false, out, |out| announcement.write(out));
                }
                sleep::Action::Mark(marker) => {
                    self.write_control(now, Type::Sleep, true, out, |out| marker.write(out));
                }
            }
            return true;
        }
        false
    }

    #[inline(never)]
    fn transmit_awake(&mut self, shared: &mut Shared, out: &mut Vec<u8>) -> bool {
        let now = shared.now;
        self.channels.give_receipts(shared);
        if self.lifecycle.is_due(now) {
            self.poll_lifecycle(now);
            if !self.lifecycle.is_live() {
                return self.transmit_closing(shared, out);
            }
        }
        if let Some(challenge) = self.migration.take_echo() {
            self.write_path(challenge, out);
            return true;
        }
        if self.channels.update_flow(shared) {
            self.path.prober.restart();
        }
        if self.migration.deadline(self.path.estimate.hold) <= now {
            self.announce_address();
        }
        let closes = self.lifecycle.carries_messages() && !self.lifecycle.is_open();
        let (wanted, allowed) = self.channels.poll(shared, &mut self.path, closes);
        if self.hand_off.is_active() {
            match self
                .hand_off
                .poll(now, shared.stall_deadline(), self.progress())
            {
                Some(handoff::Action::Probe) => self.path.prober.restart(),
                Some(handoff::Action::GiveUp) => self.stall("it did not drain for a hand-off"),
                None => {}
            }
        }
        if self.channels.outbox().longest_stall >= shared.stall_timeout() {
            self.stall("it answers probes but acknowledges no data");
        }
        if !self.lifecycle.is_live() {
            return self.transmit_closing(shared, out);
        }
        let (path, sends) = (&mut self.path, wanted != Load::Nothing && wanted <= allowed);
        let measures = sends && allowed > Load::Rest && path.rate.wants_probe(now, &path.estimate);
        let is_due = path.mtu.probe_at <= now || path.prober.is_due(now, &self.framer);
        if measures || is_due || path.prober.owes_answer() {
            self.write_keepalive(shared, out);
            return true;
        }
        let allowed = if wanted <= allowed {
            allowed
        } else {
            Load::Nothing
        };
        let is_due = sends || self.channels.inbox().deadline() <= now;
        let sent = is_due && self.write_records(shared, allowed, out);
        if sends && !sent {
            // What was first has been dropped or moved, and the next may have to wait for the rate.
            self.channels.poll(shared, &mut self.path, closes);
        }
        sent
    }

    fn stall(&mut self, how: &str) {
        self.fail(how, CloseReason::Stalled);
    }

    #[inline(never)]
    fn poll_lifecycle(&mut self, now: Time) {
        let flush = Flush {
            is_done: self.channels.outbox().is_idle(),
            peer_stopped: self.channels.flow().peer_stopped,
            progress_at: self.channels.outbox().progress_at(),
        };
        match self.lifecycle.poll(now, flush) {
            Some(Step::Close(mut close)) => {
                if let (Close::HandOff(redirect), Some(binding)) =
                    (&mut close, self.framer.binding(true))
                {
                    redirect.ticket = self.hand_off.ticket(now, &binding).unwrap_or_default();
                }
                self.start_closing(close, CloseReason::Local);
            }
            Some(Step::Stall(how)) => self.stall(how),
            None => {}
        }
    }

    /// Last acknowledgements go first, so that the peer knows what has arrived.
    #[inline(never)]
    fn transmit_closing(&mut self, shared: &mut Shared, out: &mut Vec<u8>) -> bool {
        let (now, owes_acks) = (shared.now, self.channels.inbox().deadline() != NEVER);
        if !self.lifecycle.is_close_due(now) {
            return false;
        }
        if let Some(challenge) = self.migration.take_echo() {
            self.write_path(challenge, out);
        } else if !(owes_acks && self.write_records(shared, Load::Nothing, out)) {
            let close = self.lifecycle.take_close(now, &self.path.estimate);
            if close.is_some() {
                self.channels.hurry_acks(true);
            }
            let body = |out: &mut _| close.iter().for_each(|close| close.write(out));
            self.write_control(now, Type::Close, close.is_none(), out, body);
        }
        true
    }

    /// How to frame the next datagram.
    #[inline]
    fn framing(&self, now: Time) -> Framing {
        let (overdue, hold) = (self.path.prober.is_overdue(), self.path.estimate.hold);
        match overdue {
            _ if self.migration.shows_id(now, hold, overdue) => Framing::Identified,
            true => Framing::Sure,
            false => Framing::Brief,
        }
    }

    /// Writes a datagram that is neither DATA nor ACK.
    fn write_control(
        &mut self,
        now: Time,
        kind: Type,
        answer: bool,
        out: &mut Vec<u8>,
        body: impl FnOnce(&mut Vec<u8>),
    ) {
        let with_id = self.framing(now) == Framing::Identified;
        if kind == Type::Close {
            self.migration.on_sent(now, with_id);
        }
        (self.framer).write_control(Header::control(kind, answer), with_id, out, body);
    }

    /// Writes a server's challenge, or a client's echo of it.
    pub fn write_path(&mut self, challenge: Challenge, out: &mut Vec<u8>) {
        let header = Header::control(Type::Path, !self.is_server());
        (self.framer).write_control(header, header.ack, out, |out| challenge.write(out));
    }

    /// Writes an answer, a probe, or the padding that a probe is to ask about.
    #[inline(never)]
    fn write_keepalive(&mut self, shared: &Shared, out: &mut Vec<u8>) {
        let now = shared.now;
        if self.path.prober.is_routine(now) {
            self.channels.trim(now);
        }
        let mut keepalive = Keepalive {
            admitted: self.is_server() && !self.lifecycle.is_waiting(),
            full: self.channels.flow().full,
            leaving: self.hand_off.says_leaving(),
            stopped: shared.intake == Intake::None,
            ..Keepalive::default()
        };
        if let Some((id, echo)) = self.path.prober.take_answer(now) {
            (keepalive.probe, keepalive.echo) = (id, Some(echo));
        } else if let Some(length) = self.path.mtu.take_padding(now) {
            let length = length - self.framer.tag_length();
            return self.write_control(now, Type::Padding, false, out, |out| out.resize(length, 0));
        } else {
            (keepalive.probe, keepalive.wants_detail) = self.path.launch_probe(now, &self.framer);
            keepalive.token = self.reset.untold;
        }
        let answer = keepalive.echo.is_some();
        self.write_control(now, Type::Keepalive, answer, out, |out| {
            keepalive.write(out)
        });
        if !answer {
            self.path.rate.sent_for_game(now, out.len(), 0);
        }
    }

    /// Writes the acknowledgements that are owed, and as much else as is allowed.
    #[inline]
    fn write_records(&mut self, shared: &mut Shared, allowed: Load, out: &mut Vec<u8>) -> bool {
        let (now, framing) = (shared.now, self.framing(shared.now));
        let body_at = self.framer.begin(Type::Data, framing, out);
        let Some((header, bulk)) =
            (self.channels).write(shared, (&self.framer, &self.path), allowed, out)
        else {
            return false;
        };
        self.framer.finish(header, body_at, out);
        if header.kind == Type::Data || framing == Framing::Identified {
            self.migration.on_sent(now, framing == Framing::Identified);
        }
        if header.kind == Type::Data {
            self.path.rate.sent_for_game(now, out.len(), bulk);
        }
        self.path.mtu.sent(now, out.len());
        true
    }

    /// When `transmit` should be called, after a datagram has come or gone. In the usual case this
    /// saves a call that would find nothing.
    #[inline]
    pub(super) fn next_turn(&self, shared: &Shared) -> Time {
        let usual = self.is_usual()
            && !self.path.prober.owes_answer()
            && !self.channels.is_flow_changing(shared);
        match usual && self.channels.outbox().is_spent() {
            true => self.deadline_awake(),
            false => 0,
        }
    }

    /// When `transmit` should be called again, after it has had nothing to send.
    #[inline]
    pub fn deadline(&self) -> Time {
        (self.sleep).deadline(self.lifecycle.carries_messages(), self.deadline_awake())
    }

    #[inline(always)]
    fn deadline_awake(&self) -> Time {
        let (path, outbox) = (&self.path, self.channels.outbox());
        let phase = self.lifecycle.deadline(|| outbox.is_idle());
        if !self.lifecycle.is_live() {
            return phase;
        }
        let sending = match self.channels.flow().peer_full {
            true => NEVER,
            false => outbox.deadline().min(path.rate.wake_at),
        };
        phase
            .min(self.migration.deadline(path.estimate.hold))
            .min(path.prober.next_at)
            .min(path.mtu.probe_at)
            .min(outbox.receipts_at())
            .min(sending)
            .min(self.channels.inbox().deadline())
    }
}
