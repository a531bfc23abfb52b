//! Hands payloads over once they are in order, and counts them.

use super::Packet;
use super::packet::{Arrival, Span};
use super::relays::Relays;
use super::summary::Connection;
use super::websocket::{self, Decoder, Sink};

/// The longest IP datagram that Ethernet and Wi-Fi carry whole.
const USUAL_MTU: usize = 1500;

pub(super) struct Delivery<'v> {
    visit: &'v mut dyn FnMut(&Packet<'_>),
    pub cut_packets: u64,
    pub relays: Relays,
    pub websockets: websocket::Counters,
}

impl<'v> Delivery<'v> {
    pub fn new(visit: &'v mut dyn FnMut(&Packet<'_>)) -> Self {
        Self {
            visit,
            cut_packets: 0,
            relays: Relays::default(),
            websockets: websocket::Counters::default(),
        }
    }

    /// Takes the segments of one sender, as they are or for a WebSocket decoder.
    pub fn stream<'a>(
        &'a mut self,
        connection: &'a mut Connection,
        sender: usize,
        mut decoder: Option<&'a mut Decoder>,
    ) -> impl FnMut(Span<'_>, Arrival) {
        move |payload, arrival| {
            let Some(decoder) = &mut decoder else {
                return self.payload(connection, sender, payload, arrival);
            };
            let mut counters = std::mem::take(&mut self.websockets);
            if arrival.after_gap {
                decoder.lose(&mut counters);
            }
            let mut deliver = |message: &[u8], headers| {
                let message = Span::new(message, message.len());
                self.payload(connection, sender, message, Arrival { headers, ..arrival });
            };
            decoder.add(
                payload.captured,
                arrival.headers,
                Sink {
                    counters: &mut counters,
                    deliver: &mut deliver,
                },
            );
            if !payload.is_whole() {
                self.cut_packets += 1;
                decoder.lose(&mut counters);
            }
            self.websockets = counters;
        }
    }

    #[inline]
    pub fn payload(
        &mut self,
        connection: &mut Connection,
        sender: usize,
        payload: Span<'_>,
        arrival: Arrival,
    ) {
        if !connection.is_recorded() && !connection.generated {
            let (flow, place) = ((connection.number, sender), connection.sent[sender].packets);
            self.relays.add(flow, place, arrival.time, payload.captured);
            if !connection.websocket {
                (connection.sniffer).add(connection.protocol, sender, payload.captured);
                let is_oversized = payload.length + arrival.headers > USUAL_MTU
                    && !arrival.fragmented
                    && !connection.ends[0].address.is_loopback();
                connection.oversized += u64::from(is_oversized);
            }
        }
        let totals = &mut connection.sent[sender];
        totals.packets += 1;
        totals.bytes += payload.length as u64;
        totals.captured_bytes += payload.captured.len() as u64;
        connection.first = connection.first.min(arrival.time);
        connection.last = connection.last.max(arrival.time);
        connection.rhythm[sender].add(arrival.time, payload.length);
        self.cut_packets += u64::from(!payload.is_whole());
        (self.visit)(&Packet {
            time: arrival.time,
            connection: connection.number,
            protocol: connection.protocol,
            source: connection.ends[sender],
            destination: connection.ends[1 - sender],
            payload: payload.captured,
            length: payload.length,
            headers: arrival.headers,
            link_header: arrival.link_header,
            flow_label: arrival.flow_label,
        });
    }
}
