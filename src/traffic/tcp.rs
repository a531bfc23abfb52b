//! Puts one direction of a TCP connection in order, each byte once.

use std::collections::BTreeMap;
use std::time::Duration;

use super::frame::{Segment, TcpFields};
use super::packet::{Arrival, Span};

/// How long to wait for bytes that the receiver has acknowledged. They will not be sent again, but
/// the capture may hold them out of order.
const WAIT_IF_ACKED: Duration = Duration::from_secs(2);
/// How long to wait for a retransmission: TCP's longest timeout.
const WAIT: Duration = Duration::from_secs(120);
/// Data further off than this belongs to a later connection whose handshake the capture lacks.
const PLAUSIBLE: std::ops::Range<i32> = -(1 << 26)..1 << 30;
/// A SYN that was captured late lies at most this far before the first byte seen.
const LATE_SYN: u32 = 1 << 16;
/// The memory that holding a segment takes, besides its bytes.
const HELD_OVERHEAD: usize = 160;

/// What all streams of a capture hold and have missed.
#[derive(Default)]
pub(super) struct Counters {
    /// Bytes of memory in segments that wait behind a gap.
    pub held: usize,
    /// The same, never reduced: a clock that tells how long a segment has waited.
    pub ever_held: u64,
    pub gaps: u64,
    pub missing_bytes: u64,
    /// Segments without a new byte.
    pub resent: u64,
}

struct Held {
    bytes: Box<[u8]>,
    length: usize,
    arrival: Arrival,
    since: u64,
}

/// Positions are sequence numbers widened so that they never wrap.
#[derive(Default)]
pub(super) struct Stream {
    /// The sequence number of the first byte: exact after a SYN, or else the first seen.
    origin: Option<u32>,
    syn: bool,
    /// False while a stream that was joined midway waits for bytes before the first one seen.
    flowing: bool,
    next: i64,
    /// Whether bytes were skipped since the last delivery.
    after_gap: bool,
    fin: Option<i64>,
    /// The receiver's latest acknowledgment.
    pub acked: Option<u32>,
    held: BTreeMap<i64, Held>,
}

impl Stream {
    /// Whether this segment cannot be part of the stream.
    pub fn is_foreign(&self, tcp: TcpFields, length: usize) -> bool {
        let Some(origin) = self.origin else {
            return false;
        };
        if tcp.syn {
            let before_origin = origin.wrapping_sub(tcp.sequence.wrapping_add(1));
            return before_origin > if self.syn { 0 } else { LATE_SYN };
        }
        length > 0 && !tcp.rst && !PLAUSIBLE.contains(&self.distance(tcp.sequence))
    }

    fn distance(&self, sequence: u32) -> i32 {
        sequence.wrapping_sub(self.next as u32) as i32
    }

    fn position(&self, sequence: u32) -> i64 {
        self.next + i64::from(self.distance(sequence))
    }

    /// Takes a segment, and delivers whatever is now in order.
    pub fn add(
        &mut self,
        segment: &Segment<'_>,
        tcp: TcpFields,
        counters: &mut Counters,
        deliver: &mut impl FnMut(Span<'_>, Arrival),
    ) {
        let (payload, arrival) = (segment.payload, segment.arrival);
        let sequence = tcp.sequence.wrapping_add(tcp.syn.into());
        let has_data = payload.length > 0 && !tcp.rst && !self.is_keep_alive(sequence, payload);
        if self.origin.is_none() {
            if !has_data && !tcp.syn {
                return;
            }
            (self.origin, self.next) = (Some(sequence), sequence.into());
        }
        let start = self.position(sequence);
        if tcp.syn && !self.flowing {
            (self.origin, self.next) = (Some(sequence), start);
            (self.syn, self.flowing) = (true, true);
        }
        if has_data && self.flowing && start <= self.next {
            self.deliver_new(start, payload, arrival, counters, deliver);
        } else if has_data {
            self.hold(start, payload, arrival, counters);
        }
        if tcp.fin && PLAUSIBLE.contains(&self.distance(sequence)) {
            self.fin = Some(start + payload.length as i64);
        }
        self.release(counters, deliver, |stream, start, held| {
            let acked = stream
                .acked
                .is_some_and(|ack| stream.position(ack) >= start);
            arrival.time.saturating_sub(held.arrival.time)
                > if acked { WAIT_IF_ACKED } else { WAIT }
        });
    }

    /// A keep-alive is one byte of no meaning, just before what the receiver expects.
    fn is_keep_alive(&self, sequence: u32, payload: Span<'_>) -> bool {
        let is_due = self.flowing && self.distance(sequence) == 0 && self.fin != Some(self.next);
        payload.length == 1 && self.acked == Some(sequence.wrapping_add(1)) && !is_due
    }

    fn deliver_new(
        &mut self,
        start: i64,
        payload: Span<'_>,
        mut arrival: Arrival,
        counters: &mut Counters,
        deliver: &mut impl FnMut(Span<'_>, Arrival),
    ) {
        let new = payload.after((self.next - start) as usize);
        if let Some(new) = new.filter(|new| new.length > 0) {
            self.next += new.length as i64;
            arrival.after_gap = std::mem::take(&mut self.after_gap);
            deliver(new, arrival);
        } else {
            counters.resent += 1;
        }
    }

    fn hold(&mut self, start: i64, payload: Span<'_>, arrival: Arrival, counters: &mut Counters) {
        if self.held.get(&start).map(|held| held.length) >= Some(payload.length) {
            counters.resent += 1;
            return;
        }
        // A map's first entry allocates a whole node.
        let memory = payload.captured.len() + HELD_OVERHEAD + self.node_memory();
        counters.held += memory;
        counters.ever_held += memory as u64;
        let bytes = payload.captured.into();
        let held = Held {
            bytes,
            length: payload.length,
            arrival,
            since: counters.ever_held,
        };
        if let Some(shorter) = self.held.insert(start, held) {
            counters.held -= shorter.bytes.len() + HELD_OVERHEAD;
        }
    }

    pub fn held_segments(&self) -> u64 {
        self.held.len() as u64
    }

    fn node_memory(&self) -> usize {
        usize::from(self.held.is_empty()) * 11 * size_of::<(i64, Held)>()
    }

    /// Delivers the held segments that are in order, and those before which `give_up` accepts a gap.
    fn release(
        &mut self,
        counters: &mut Counters,
        deliver: &mut impl FnMut(Span<'_>, Arrival),
        give_up: impl Fn(&Self, i64, &Held) -> bool,
    ) {
        while let Some((&start, held)) = self.held.first_key_value() {
            if !self.flowing || start > self.next {
                if !give_up(self, start, held) {
                    return;
                }
                self.skip_to(start, counters);
            }
            let Some((_, held)) = self.held.pop_first() else {
                return;
            };
            counters.held -= held.bytes.len() + HELD_OVERHEAD + self.node_memory();
            let payload = Span::new(&held.bytes, held.length);
            self.deliver_new(start, payload, held.arrival, counters, deliver);
            if self.held.is_empty() {
                // An emptied map keeps its node.
                self.held = BTreeMap::new();
            }
        }
    }

    fn skip_to(&mut self, position: i64, counters: &mut Counters) {
        if self.flowing {
            self.after_gap = true;
            counters.gaps += 1;
            counters.missing_bytes += (position - self.next) as u64;
        }
        (self.flowing, self.next) = (true, position);
    }

    /// Stops waiting for whatever precedes a segment held since `cutoff` or before.
    pub fn release_older(
        &mut self,
        cutoff: u64,
        counters: &mut Counters,
        deliver: &mut impl FnMut(Span<'_>, Arrival),
    ) {
        if let Some((&last, _)) = self.held.iter().rfind(|(_, held)| held.since <= cutoff) {
            self.release(counters, deliver, |_, start, _| start <= last);
        }
    }

    /// Delivers all that is held.
    pub fn finish(&mut self, counters: &mut Counters, mut deliver: impl FnMut(Span<'_>, Arrival)) {
        self.release(counters, &mut deliver, |_, _, _| true);
        if let Some(fin) = self.fin.filter(|&fin| fin > self.next) {
            self.skip_to(fin, counters);
        }
    }
}
