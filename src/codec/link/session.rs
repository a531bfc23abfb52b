//! Packet numbers and acks between two ends that have found each other.
//!
//! A number or an ack is shortened only where it can be restored in exactly one way.

use super::agreement::{Agreement, Coders};
use super::error::LinkError;
use super::wire::{ACK_MODULUS, Ack, Full, MODULUS, Origin, Short};
use crate::codec::{AckedDecoder, AckedEncoder, Error};
use crate::common::ReplayWindow;

/// How far a short header may run ahead of the newest acknowledged packet.
const REACH: u64 = 120;
/// Headers are full until this packet has arrived, so that an earlier connection's strays die out.
/// It is above [`REACH`], so that strays from the session before map below it.
const FULL_UNTIL: u64 = 128;
/// How many packets an ack waits for. With more, older history costs what the fewer acks save.
const ACK_EVERY: u32 = 2;

pub(super) struct Session {
    pub(super) own_id: u32,
    pub(super) peer_id: u32,
    pub(super) agreement: Agreement,
    encoder: Box<dyn AckedEncoder>,
    decoder: Box<dyn AckedDecoder>,
    /// Known once the peer is bound to this session too.
    origin: Option<Origin>,
    last_sent: u64,
    acknowledged: Window,
    floor: Floor,
    received: Window,
    unreported: u32,
    owes_full_ack: bool,
}

/// The peer's acks only rise, so those in its packets from `from` on are at least `ack`.
#[derive(Clone, Copy, Default)]
struct Floor {
    from: u64,
    ack: u64,
}

impl Session {
    pub(super) fn new(own_id: u32, peer_id: u32, agreement: Agreement, coders: Coders) -> Self {
        Self {
            own_id,
            peer_id,
            agreement,
            encoder: coders.0,
            decoder: coders.1,
            origin: None,
            last_sent: 0,
            acknowledged: holding_zero(),
            floor: Floor::default(),
            received: holding_zero(),
            unreported: 0,
            owes_full_ack: false,
        }
    }

    pub(super) fn is_established(&self) -> bool {
        self.origin.is_some()
    }

    /// Settles on one end's proposal: that of an end that remembers a session, if there is one.
    pub(super) fn establish(&mut self, own: Origin, peer: Origin) {
        let (send, receive) = if (own.continues, self.own_id) > (peer.continues, self.peer_id) {
            (own.send, own.receive)
        } else {
            (peer.receive, peer.send)
        };
        self.origin.get_or_insert(Origin {
            send,
            receive,
            continues: true,
            full_headers: own.full_headers || peer.full_headers,
        });
    }

    /// A proposal that counts on from where this session stops, so that its strays are just late.
    pub(super) fn next_origin(&self, own: Origin) -> Option<Origin> {
        self.origin.map(|origin| Origin {
            send: residue(origin.send, self.last_sent),
            receive: residue(origin.receive, self.newest()),
            continues: true,
            ..own
        })
    }

    pub(super) fn send(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        let (start, number) = (out.len(), self.last_sent + 1);
        let may_shorten = self.floor.ack >= FULL_UNTIL && !self.is_out_of_reach();
        match self.short_origin() {
            Some(origin) if may_shorten && !self.owes_full_ack => {
                let ack = (self.unreported >= ACK_EVERY).then(|| self.take_ack());
                let residue = residue(origin.send, number);
                Short { residue, ack }.write(out);
            }
            _ => self.write_full(true, out),
        }
        self.last_sent = number;
        let encoded = self.encoder.encode(number, packet, out);
        encoded.inspect_err(|_| out.truncate(start))
    }

    pub(super) fn send_ack(&mut self, out: &mut Vec<u8>) -> bool {
        let is_due = self.is_established() && (self.unreported > 0 || self.owes_full_ack);
        if is_due {
            self.write_full(false, out);
        }
        is_due
    }

    pub(super) fn receive_short(&mut self, header: Short, body: &[u8], out: &mut [u8]) -> Received {
        let origin = self.short_origin().ok_or(LinkError::EarlierConnection)?;
        let highest = self.newest() + REACH;
        let below = (residue(origin.receive, highest) + MODULUS - header.residue) % MODULUS;
        let number = highest.saturating_sub(below.into());
        if number <= FULL_UNTIL || self.newest() < FULL_UNTIL {
            return Err(LinkError::EarlierConnection);
        }
        self.check_new(number)?;
        if let Some(ack) = header.ack.and_then(|ack| self.restore(ack, number)) {
            self.apply(ack, number + 1);
        }
        self.decode(number, body, out)
    }

    pub(super) fn receive_full(&mut self, header: Full, body: &[u8], out: &mut [u8]) -> Received {
        if header.to != self.own_id {
            return Err(LinkError::EarlierConnection);
        }
        if header.ack.newest > self.last_sent {
            return Err(LinkError::Malformed);
        }
        self.apply(header.ack, header.number + u64::from(header.has_packet));
        if !header.has_packet {
            return Ok(None);
        }
        self.check_new(header.number)?;
        self.owes_full_ack |= header.wants_full_ack;
        self.decode(header.number, body, out)
    }

    fn short_origin(&self) -> Option<Origin> {
        self.origin.filter(|origin| !origin.full_headers)
    }

    /// Whether so many packets are unacknowledged that short numbers and acks could be mistaken.
    fn is_out_of_reach(&self) -> bool {
        self.last_sent - self.floor.ack >= REACH
    }

    fn write_full(&mut self, has_packet: bool, out: &mut Vec<u8>) {
        self.owes_full_ack = false;
        let header = Full {
            has_packet,
            wants_full_ack: self.is_out_of_reach(),
            to: self.peer_id,
            number: self.last_sent + 1,
            ack: self.take_ack(),
        };
        header.write(out);
    }

    fn take_ack(&mut self) -> Ack {
        self.unreported = 0;
        Ack {
            newest: self.newest(),
            earlier: (0..self.newest().min(8)).fold(0, |bits, age| {
                bits | u8::from(self.received.contains(self.newest() - 1 - age)) << age
            }),
        }
    }

    /// The whole of the short ack in packet `number`, if only one value lies between the floor and
    /// the last packet sent.
    fn restore(&self, ack: Ack, number: u64) -> Option<Ack> {
        let newest = self.floor.ack + ack.newest.wrapping_sub(self.floor.ack) % ACK_MODULUS;
        let is_certain =
            number >= self.floor.from && (newest..newest + ACK_MODULUS).contains(&self.last_sent);
        is_certain.then_some(Ack { newest, ..ack })
    }

    /// Takes in an ack that the peer wrote before its packet `next`.
    fn apply(&mut self, ack: Ack, next: u64) {
        if ack.newest > self.floor.ack {
            self.floor = Floor {
                from: next.max(self.floor.from),
                ack: ack.newest,
            };
        }
        for number in ack.numbers() {
            if self.acknowledged.is_new(number) {
                self.acknowledged.insert(number);
                self.encoder.acknowledge(number);
            }
        }
    }

    fn check_new(&self, number: u64) -> Result<(), LinkError> {
        match self.received.contains(number) {
            true => Err(LinkError::Duplicate),
            false if self.received.is_forgotten(number) => Err(LinkError::TooLate),
            false => Ok(()),
        }
    }

    /// The highest number received.
    fn newest(&self) -> u64 {
        self.received.end() - 1
    }

    fn decode(&mut self, number: u64, body: &[u8], out: &mut [u8]) -> Received {
        let length = self.decoder.decode(number, body, out)?;
        self.received.insert(number);
        self.unreported = self.unreported.saturating_add(1);
        Ok(Some(length))
    }
}

/// What a short header carries for this number.
fn residue(origin: u16, number: u64) -> u16 {
    ((u64::from(origin) + number) % u64::from(MODULUS)) as u16
}

/// A packet's length, unless the datagram has none.
type Received = Result<Option<usize>, LinkError>;

/// The last 128 numbers.
type Window = ReplayWindow<3>;

/// Packets are numbered from 1.
fn holding_zero() -> Window {
    let mut window = Window::starting_at(0);
    window.insert(0);
    window
}

const _: () = assert!(REACH < FULL_UNTIL && REACH < ACK_MODULUS && REACH < Window::SPAN);

#[cfg(test)]
mod tests {
    use super::super::agreement::uncompressed;
    use super::*;

    #[test]
    fn a_short_ack_is_used_only_if_it_has_one_meaning() {
        let mut session = Session::new(1, 2, Agreement::NothingInCommon, uncompressed());
        session.floor = Floor { from: 50, ack: 250 };
        let mut restore = |last_sent, packet| {
            session.last_sent = last_sent;
            let ack = Ack {
                newest: 260 % ACK_MODULUS,
                earlier: 0,
            };
            session.restore(ack, packet).map(|ack| ack.newest)
        };
        assert_eq!(restore(260, 50), Some(260));
        assert_eq!(restore(387, 50), Some(260));
        assert_eq!(restore(388, 50), None, "it could be 388");
        assert_eq!(restore(260, 49), None, "it could be 132");
        assert_eq!(restore(259, 50), None, "it was not sent");
    }
}
